package markup

import (
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"
	"github.com/yuin/goldmark/v2/ast"
	east "github.com/yuin/goldmark/v2/extension/ast"
)

// maxPadded is the widest that a column is padded. A wider cell sticks out.
const maxPadded = 60

// A table is the cells behind a leaf of aligned text.
type table struct {
	// rows begin with the header.
	rows [][]line
	// starts holds where each row's text begins, and then where the next leaf does.
	starts []int
	align  []Alignment
}

// table writes n as aligned text, and returns its cells.
func (b *builder) table(n *east.Table) *table {
	t := &table{}
	rows := []ast.Node{n.FirstChild()}
	if body := rows[0].NextSibling(); body != nil {
		rows = slices.AppendSeq(rows, body.Children())
	}
	for cell := range rows[0].Children() {
		t.align = append(t.align, alignment(cell.(*east.TableCell).Alignment))
	}
	widths := make([]int, len(t.align))
	var shown [][]string
	for _, row := range rows {
		cells, texts := make([]line, len(widths)), make([]string, len(widths))
		for i, c := 0, row.FirstChild(); c != nil && i < len(widths); i, c = i+1, c.NextSibling() {
			cell := builder{source: b.source, maxURL: b.maxURL}
			cell.inlines(c, span{})
			cells[i] = line{string(cell.text), cell.spans}
			texts[i] = plain.line(cells[i])
			widths[i] = max(widths[i], min(displaywidth.String(texts[i]), maxPadded))
		}
		t.rows, shown = append(t.rows, cells), append(shown, texts)
	}
	lines := make([]string, len(shown))
	at := len(b.text)
	for i, texts := range shown {
		lines[i] = t.aligned(texts, widths)
		if i == 0 {
			lines[i] += "\n" + underline(widths)
		}
		t.starts = append(t.starts, at)
		at += len(lines[i]) + 1
	}
	t.starts = append(t.starts, at)
	b.text = append(b.text, strings.Join(lines, "\n")...)
	return t
}

func alignment(a east.Alignment) Alignment {
	switch a {
	case east.AlignRight:
		return Right
	case east.AlignCenter:
		return Center
	}
	return Left
}

func (t *table) aligned(cells []string, widths []int) string {
	for len(cells) > 1 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	padded := make([]string, len(cells))
	for i, cell := range cells {
		gap, before := max(widths[i]-displaywidth.String(cell), 0), 0
		switch t.align[i] {
		case Right:
			before = gap
		case Center:
			before = gap / 2
		}
		padded[i] = strings.Repeat(" ", before) + cell + strings.Repeat(" ", gap-before)
	}
	return strings.TrimRight(strings.Join(padded, " | "), " ")
}

func underline(widths []int) string {
	dashes := make([]string, len(widths))
	for i, width := range widths {
		dashes[i] = strings.Repeat("-", width)
	}
	return strings.Join(dashes, "-+-")
}

// native renders the rows in text[from:to], unless that cuts a row in two.
func (t *table) native(d *Dialect, from, to int) (markup string, ok bool) {
	first, startsRow := slices.BinarySearch(t.starts, from)
	last, endsRow := slices.BinarySearch(t.starts, to+1)
	if !startsRow || !endsRow {
		return "", false
	}
	render := func(cells []line) []string {
		row := make([]string, len(cells))
		for i, cell := range cells {
			row[i] = d.line(cell)
		}
		return row
	}
	native := Table{Header: render(t.rows[0]), Align: t.align}
	for _, cells := range t.rows[max(first, 1):last] {
		native.Rows = append(native.Rows, render(cells))
	}
	return d.Table(native), true
}
