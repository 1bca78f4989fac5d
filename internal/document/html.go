package document

import (
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"golang.org/x/net/html"
)

// maxIndents is how deep lists and quotations are indented.
const maxIndents = 8

// readHTML reads a page as Markdown.
func readHTML(source io.Reader, out *excerpt) error {
	page, err := ParseHTML(source, DropEmphasis)
	if err != nil {
		return err
	}
	text, err := markdown(page, out.room)
	out.add(text)
	return err
}

var unescape = strings.NewReplacer("&lt;", "<", "&gt;", ">", "  \n", "\n")

// Markdown writes a page for a model to read, so nothing in it is escaped.
// It changes the page.
func Markdown(page *html.Node) (string, error) { return markdown(page, math.MaxInt) }

// markdown is Markdown for about the first room characters.
func markdown(page *html.Node, room int) (string, error) {
	simplify(page, 0, room)
	text, err := converter.NewConverter(
		converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(commonmark.WithListEndComment(false))),
		converter.WithEscapeMode(converter.EscapeModeDisabled),
	).ConvertNode(page)
	if err != nil {
		return "", errDamaged
	}
	return unescape.Replace(string(text)), nil
}

// simplify turns tables into rows, and removes what is not text or comes after
// room characters. It returns the room that is left.
func simplify(parent *html.Node, indents, room int) int {
	cells := 0
	for _, n := range slices.Collect(parent.ChildNodes()) {
		if room < 0 {
			parent.RemoveChild(n)
			continue
		}
		if n.Type == html.TextNode {
			for word := range strings.FieldsSeq(n.Data) {
				room -= utf8.RuneCountInString(word)
			}
		}
		if n.Type != html.ElementNode {
			continue
		}
		depth := indents
		switch n.Data {
		case "head", "script", "style", "noscript", "template", "iframe", "textarea", "svg", "img":
			parent.RemoveChild(n)
			continue
		case "blockquote", "ul", "ol":
			if depth++; depth > maxIndents {
				n.Data = "div"
			}
		case "tr":
			n.Data = "div"
		case "td", "th":
			if cells++; cells > 1 {
				parent.InsertBefore(&html.Node{Type: html.TextNode, Data: " | "}, n)
			}
		}
		room = simplify(n, depth, room)
	}
	return room
}
