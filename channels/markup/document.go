package markup

import "sort"

// A document is a reply's visible text, with its formatting kept beside it as
// ranges of bytes, so that any range of the text can be rendered alone.
type document struct {
	// text holds each leaf's text followed by a newline.
	text   string
	leaves []leaf
	// spans cover the text of paragraphs and headings, in order.
	spans []span
	// tables are the leaves that are tables.
	tables []leaf
}

// A leaf is a block that holds no other.
type leaf struct {
	kind       leafKind
	start, end int
	// path is the containers around it, outermost first.
	path     []*container
	level    int    // of a heading
	language string // of code
	table    *table
}

type leafKind uint8

const (
	paragraph leafKind = iota
	heading
	codeBlock
	rule
)

// A container is a quote, or an item of a list.
type container struct {
	list   *list // nil for a quote
	number int
	start  int
}

type list struct{ ordered bool }

// A span is a run of text in one style.
type span struct {
	start, end int
	style      style
	url        string
}

func (s span) with(more style) span {
	s.style |= more
	return s
}

type style uint8

const (
	bold style = 1 << iota
	italic
	strike
	link
	code
)

// leavesIn returns the leaves that reach into text[from:to].
func (d *document) leavesIn(from, to int) []leaf {
	first := sort.Search(len(d.leaves), func(i int) bool {
		l := d.leaves[i]
		return l.end > from || l.start >= from
	})
	last := sort.Search(len(d.leaves), func(i int) bool { return d.leaves[i].start >= to })
	return d.leaves[first:last]
}

// afterTables is how far text can be read from a place and meet at most n
// tables. Zero is no limit.
func (d *document) afterTables(from, n int) int {
	i := n + sort.Search(len(d.tables), func(i int) bool { return d.tables[i].end > from })
	if n == 0 || i >= len(d.tables) {
		return len(d.text)
	}
	return d.tables[i].start
}

// line returns text[from:to] with its spans.
func (d *document) line(from, to int) line {
	l := line{text: d.text[from:to]}
	first := sort.Search(len(d.spans), func(i int) bool { return d.spans[i].end > from })
	for _, s := range d.spans[first:] {
		if s.start >= to {
			break
		}
		s.start, s.end = max(s.start, from)-from, min(s.end, to)-from
		l.spans = append(l.spans, s)
	}
	return l
}

// A line is styled text with no newline.
type line struct {
	text  string
	spans []span
}
