package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// listing is the flag of every command that lists.
type listing struct {
	JSON bool `help:"Print JSON."`
}

// list prints records as a JSON array if that is wanted, and else their rows as
// a table, or a sentence if there are none.
func list[T any](l listing, records []T, none, header string, rows [][]any) error {
	if l.JSON {
		return printJSON(array(records))
	} else if len(rows) == 0 {
		fmt.Println(none)
	}
	printTable(header, rows)
	return nil
}

// array keeps an empty list from being JSON's null.
func array[T any](records []T) []T {
	if records == nil {
		return []T{}
	}
	return records
}

func printJSON(value any) error { return writeJSON(os.Stdout, value) }

// writeJSON writes one line.
func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func printTable(header string, rows [][]any) {
	if len(rows) == 0 {
		return
	}
	out := bufio.NewWriter(os.Stdout) // the table writes each cell and each gap apart
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n", header)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Join(strings.Fields(printable(fmt.Sprint(cell))), " ")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = errors.Join(table.Flush(), out.Flush()) // as with every print
}

// printable keeps people's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return humanize.Time(t)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
