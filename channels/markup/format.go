// Package markup renders Markdown in each platform's own formatting, and
// splits it within the platform's limit.
package markup

import (
	"encoding/json"
	"unicode/utf16"
	"unicode/utf8"
)

// A Part is one message's worth of a reply. It renders alone.
type Part struct {
	// Text is in the platform's own markup.
	Text string
	// Plain is the same content without markup. It fits the same limit, and
	// notifies nobody.
	Plain string
}

// A Format is one platform's markup and size limit. The zero Format passes
// Markdown through whole.
type Format struct {
	Dialect *Dialect
	// Limit is the greatest Size of a part; zero is no limit.
	Limit int
	// Size measures the larger of a part's two forms as the platform will.
	// If nil, it is the number of characters.
	Size func(Part) int
	// MaxTables is the most native tables in one part; zero is no limit.
	MaxTables int
}

// Split renders markdown as ordered parts, each within the limit. It cuts
// between blocks if it can, and else between lines, sentences, words or
// graphemes. Markdown that shows nothing has no parts, except in the zero Format.
func (f Format) Split(markdown string) []Part {
	if f.Dialect == nil {
		return []Part{{Text: markdown, Plain: markdown}}
	}
	if isPlainLine(markdown) {
		if part := f.Dialect.plainLine(markdown); f.holds(f.size(part)) {
			return []Part{part}
		}
	}
	return splitter{f, parse(markdown, f.Limit)}.parts()
}

func (f Format) size(p Part) int {
	if f.Size != nil {
		return f.Size(p)
	}
	return max(utf8.RuneCountInString(p.Text), utf8.RuneCountInString(p.Plain))
}

func (f Format) holds(size int) bool { return f.Limit == 0 || size <= f.Limit }

// UTF16Len is the length of s in UTF-16 code units.
func UTF16Len(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// JSONLen is the length in bytes of s as encoding/json writes it.
func JSONLen(s string) int {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return len(quoted)
}
