package main

import (
	"encoding/json"
	"fmt"
	"os"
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

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
