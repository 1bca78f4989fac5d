package markup

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	east "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/util"

	"vikingbot/internal/lazy"
)

// parse reads Markdown for parts of at most limit.
func parse(markdown string, limit int) *document {
	b := builder{source: []byte(clean(markdown)), maxURL: limit / 4}
	b.blocks(syntax().Parse(b.source), nil)
	return &document{text: string(b.text), leaves: b.leaves, spans: b.spans, tables: b.tables}
}

// clean drops control characters other than tab and newline, and mends bad UTF-8.
func clean(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s)
}

// A builder flattens goldmark's tree into a document.
type builder struct {
	source []byte
	// maxURL, unless zero, is the longest live link. A longer one is written
	// as text, which can be cut.
	maxURL int

	text   []byte
	leaves []leaf
	spans  []span
	tables []leaf
}

func (b *builder) blocks(parent ast.Node, path []*container) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		l := leaf{start: len(b.text), path: path}
		switch n := node.(type) {
		case *ast.Blockquote:
			b.quote(n, path)
			continue
		case *ast.List:
			b.list(n, path)
			continue
		case *ast.ThematicBreak:
			l.kind = rule
		case *ast.Heading:
			l.kind, l.level = heading, n.Level
			b.inlines(n, span{})
		case *ast.CodeBlock:
			l.kind, l.language = codeBlock, b.language(n)
			b.text = append(b.text, bytes.TrimRightFunc(n.Value.Bytes(b.source), unicode.IsSpace)...)
		case *east.Table:
			l.kind, l.table = codeBlock, b.table(n)
		default:
			if status, ok := extension.TaskStatusOf(parent); ok && node == parent.FirstChild() {
				b.write(boxes[status], span{})
			}
			b.inlines(n, span{})
		}
		if len(b.text) > l.start || l.kind == rule {
			b.endLeaf(l)
		}
	}
}

var boxes = map[extension.TaskStatus]string{extension.TaskStatusActive: "☐ ", extension.TaskStatusCompleted: "☑ "}

func (b *builder) endLeaf(l leaf) {
	l.end = len(b.text)
	b.leaves = append(b.leaves, l)
	if b.text = append(b.text, '\n'); l.table != nil {
		b.tables = append(b.tables, l)
	}
}

func (b *builder) quote(n ast.Node, path []*container) {
	if !slices.ContainsFunc(path, func(c *container) bool { return c.list == nil }) {
		path = append(slices.Clip(path), &container{})
	}
	b.blocks(n, path)
}

func (b *builder) list(n *ast.List, path []*container) {
	l, number := &list{ordered: n.IsOrdered()}, n.Start
	for item := n.FirstChild(); item != nil; item = item.NextSibling() {
		start := len(b.text)
		inner := append(slices.Clip(path), &container{list: l, number: number, start: start})
		b.blocks(item, inner)
		if len(b.text) == start { // The marker is all there is, as in "42."
			b.endLeaf(leaf{start: start, path: inner})
		}
		number++
	}
}

var languageName = lazy.Regexp(`^[\w+#.-]{1,24}`)

func (b *builder) language(n *ast.CodeBlock) string {
	name, _ := n.Language(b.source)
	return languageName().FindString(name)
}

// inlines writes parent's children in the style of as.
func (b *builder) inlines(parent ast.Node, as span) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			b.write(oneLine(n.Value.Value(b.source)), as)
			if n.SoftLineBreak() || n.HardLineBreak() {
				b.write("\n", as)
			}
		case *ast.CodeSpan:
			b.write(oneLine(n.Value.Value(b.source)), as.with(code))
		case *ast.Emphasis:
			b.inlines(n, as.with(italic))
		case *ast.Strong:
			b.inlines(n, as.with(bold))
		case *east.Strikethrough:
			b.inlines(n, as.with(strike))
		case *ast.Link:
			b.link(oneLine(n.Destination.Value(b.source)), as, func(as span) { b.inlines(n, as) })
		case *ast.Image:
			b.link(oneLine(n.Destination.Value(b.source)), as, func(as span) { b.inlines(n, as) })
		case *ast.AutoLink:
			b.link(n.Destination.Str(b.source), as, func(as span) { b.write(n.Label.Str(b.source), as) })
		default:
			b.inlines(n, as)
		}
	}
}

// oneLine cleans decoded text, in which an entity may have become any character.
func oneLine(s string) string { return strings.ReplaceAll(clean(s), "\n", " ") }

// link writes a label that leads to url: live if that is safe, and else with url after it.
func (b *builder) link(url string, as span, label func(span)) {
	start, inner := len(b.text), as
	target := escapeURL(url)
	live := isLive(target) && as.style&link == 0 && (b.maxURL == 0 || len(target) <= b.maxURL)
	if live {
		inner.style, inner.url = as.style|link, target
	}
	label(inner)
	switch shown := b.text[start:]; {
	case len(bytes.TrimSpace(shown)) == 0:
		b.write(url, inner)
	case !live && url != "" && !spells(string(shown), url):
		b.write(" ("+url+")", as)
	}
}

func isLive(url string) bool {
	scheme, rest, _ := strings.Cut(url, ":")
	switch strings.ToLower(scheme) {
	case "http", "https":
		return len(rest) > 2 && strings.HasPrefix(rest, "//")
	case "mailto":
		return rest != ""
	}
	return false
}

// spells reports whether a link's label tells the reader its whole target.
func spells(label, url string) bool {
	scheme, ok := strings.CutSuffix(escapeURL(url), escapeURL(label))
	return ok && (scheme == "" || scheme == "http://" || scheme == "mailto:")
}

// escapeURL percent-encodes all that a URL may not hold as it is.
func escapeURL(url string) string {
	// Goldmark also makes it fit for HTML, which is each dialect's own affair.
	return strings.ReplaceAll(string(util.URLEscape([]byte(url))), "&amp;", "&")
}

func (b *builder) write(s string, as span) {
	if s == "" {
		return
	}
	as.start = len(b.text)
	b.text = append(b.text, s...)
	as.end = len(b.text)
	if n := len(b.spans) - 1; n >= 0 && b.spans[n].end == as.start && b.spans[n].style == as.style && b.spans[n].url == as.url {
		b.spans[n].end = as.end
		return
	}
	b.spans = append(b.spans, as)
}
