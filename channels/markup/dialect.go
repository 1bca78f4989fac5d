package markup

import (
	"cmp"
	"strings"
)

// A Dialect is how one platform writes each kind of formatting. Parameters
// named markup are already rendered; all others are raw, for the hook to
// escape. No hook sees a control character other than tab and newline. A nil
// hook leaves its content unformatted, unless its comment says otherwise.
type Dialect struct {
	// Escape makes text show literally. It gets a piece of one line, which may
	// or may not start the line.
	Escape func(text string) string
	// Bold, Italic and Strike get a piece of one line with no space at either end.
	Bold, Italic, Strike func(markup string) string
	// Code gets a piece of one line with no space at either end.
	Code func(code string) string
	// Link gets an http, https or mailto URL that holds no space and none of
	// <>"`|\. markup is empty when the URL is its own label. If Link is nil, the
	// URL follows the label in brackets.
	Link func(markup, url string) string
	// WebLinksOnly writes a mailto link as its label and the bare address.
	WebLinksOnly bool

	// Paragraph gets lines joined by LineBreak.
	Paragraph func(markup string) string
	// Heading gets one line and a level from 1 to 6. If nil, headings are bold.
	Heading func(level int, markup string) string
	// CodeBlock gets code with no final newline. language may be empty, and
	// holds only ASCII letters, digits and +#.-_.
	CodeBlock func(language, code string) string
	// Quote gets whole blocks. Quotes never nest.
	Quote func(markup string) string
	// List writes a native list. If nil, items are indented lines that start
	// with Bullet or a number, and code blocks in them are not indented.
	List func(List) string
	// Table writes a native table. If nil, a table is aligned text in a CodeBlock.
	Table func(Table) string

	// LineBreak, BlockBreak, Bullet and Rule are markup. If empty, they are
	// "\n", "\n\n", "• " and "———".
	LineBreak, BlockBreak, Bullet, Rule string

	// Pings reports whether the '@' or '<' at text[i] starts something that
	// would notify people. text is what a reader sees, whatever nodes it came
	// from. ZeroWidth is put after that character, in both Text and Plain.
	Pings func(text string, i int) bool
	// PingsInCode applies Pings to code in Text too. Plain always has it applied.
	PingsInCode bool
}

// ZeroWidth is the invisible character that breaks up a mention.
const ZeroWidth = "\u200b"

// A List is the items of one list that fall in one part.
type List struct {
	Ordered bool
	// Start is the number of the first item.
	Start int
	// Items are markup: whole blocks.
	Items []string
}

// A Table is the rows of one table that fall in one part, under its header.
// Cells are one line of markup, and every row is as long as the header.
type Table struct {
	Header []string
	Rows   [][]string
	Align  []Alignment
}

// An Alignment is a column's alignment, by its name in CSS.
type Alignment string

// The alignments of a column.
const (
	Left   Alignment = "left"
	Center Alignment = "center"
	Right  Alignment = "right"
)

// Wrap returns a hook that puts its argument between before and after.
func Wrap(before, after string) func(string) string {
	return func(markup string) string { return before + markup + after }
}

// Prefix returns a hook that starts each line of its argument with prefix.
func Prefix(prefix string) func(string) string {
	return func(markup string) string { return prefix + strings.ReplaceAll(markup, "\n", "\n"+prefix) }
}

// plain is the dialect of Part.Plain.
var plain = &Dialect{Quote: Prefix("> ")}

// apply calls an optional hook.
func apply(hook func(string) string, s string) string {
	if hook == nil {
		return s
	}
	return hook(s)
}

func (d *Dialect) lineBreak() string { return cmp.Or(d.LineBreak, "\n") }

// mute returns line[from:to] with every mention that starts there broken up.
func (d *Dialect) mute(line string, from, to int) string {
	if d.Pings == nil {
		return line[from:to]
	}
	var muted strings.Builder
	for i := from; i < to; i++ {
		if (line[i] == '@' || line[i] == '<') && d.Pings(line, i) {
			muted.WriteString(line[from : i+1])
			muted.WriteString(ZeroWidth)
			from = i + 1
		}
	}
	if muted.Len() == 0 {
		return line[from:to]
	}
	return muted.String() + line[from:to]
}

// plainLine renders a line that holds no Markdown.
func (d *Dialect) plainLine(line string) Part {
	line = d.mute(line, 0, len(line))
	return Part{Text: apply(d.Paragraph, apply(d.Escape, line)), Plain: line}
}
