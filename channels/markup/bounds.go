package markup

import (
	"bytes"
	"slices"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

// Past these bounds, which keep goldmark's time linear, markup shows as it was typed.
const (
	// maxDepth bounds the nesting of blocks. A list and its item count as two.
	maxDepth = 12
	// maxMarks bounds the inline marks, such as ** or [, in one paragraph.
	maxMarks   = 4096
	maxColumns = 64
)

// shallow enforces maxDepth.
type shallow struct{ parser.BlockParser }

func (s shallow) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxDepth {
		return nil, parser.NoChildren
	}
	return s.BlockParser.Open(parent, reader, pc)
}

// rationed enforces maxMarks, together with every other rationed parser.
type rationed struct{ parser.InlineParser }

var marksKey = parser.NewContextKey()

func marksSeen(pc parser.Context) *int {
	return pc.ComputeIfAbsent(marksKey, func() any { return new(int) }).(*int)
}

func (r rationed) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	marks := marksSeen(pc)
	if *marks++; *marks > maxMarks {
		return nil
	}
	return r.InlineParser.Parse(parent, block, pc)
}

func (r rationed) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	*marksSeen(pc) = 0
	if closer, ok := r.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

// hideUnfitTable enforces maxColumns. It also leaves as text a table with a row
// longer than its header, of which goldmark would drop the last cells. Goldmark's
// search for a table cannot be called off, so it is shown no lines.
type hideUnfitTable struct{}

// showUnfitTable gives the lines back.
type showUnfitTable struct{}

var hiddenKey = parser.NewContextKey()

func (hideUnfitTable) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	columns := maxColumns
	for i, segment := range node.Source() {
		row := bytes.TrimSpace(segment.Bytes(reader.Source()))
		row = bytes.TrimSuffix(bytes.TrimPrefix(row, []byte("|")), []byte("|"))
		cells := 1 + bytes.Count(row, []byte("|")) - bytes.Count(row, []byte(`\|`))
		if cells > columns {
			pc.Set(hiddenKey, slices.Clone(node.Source()))
			node.SetSource(nil)
			return
		}
		if i > 0 && bytes.ContainsRune(row, '-') && len(bytes.Trim(row, "-:| \t")) == 0 {
			columns = cells
		}
	}
}

func (showUnfitTable) Transform(node *ast.Paragraph, _ text.Reader, pc parser.Context) {
	if lines, ok := pc.Get(hiddenKey).([]text.Segment); ok {
		node.SetSource(lines)
		pc.Set(hiddenKey, nil)
	}
}
