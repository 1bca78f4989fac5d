package document

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Emphasis says what becomes of such tags as <b> and <font>.
type Emphasis bool

// The choices of Emphasis.
const (
	DropEmphasis Emphasis = false
	KeepEmphasis Emphasis = true
)

const (
	maxTokens = 500_000
	// maxCopied bounds the bytes of the tags that a parser may be left to copy,
	// where each tag counts for nodeBytes more than its length.
	maxCopied, nodeBytes = 4 << 20, 32
	// maxJoined bounds the pieces in a run of text times its length.
	maxJoined = 1 << 20
	// disguise makes a tag one that a parser does not know.
	disguise = "vikingbot-"
)

// repeated are the tags that a parser copies into each later paragraph while
// they are unclosed, so that a small page could make a huge tree.
var repeated = []atom.Atom{atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr,
	atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U}

// literal are the tags inside which a parser sees no others.
var literal = []atom.Atom{atom.Iframe, atom.Noembed, atom.Noframes, atom.Noscript, atom.Plaintext,
	atom.Script, atom.Style, atom.Textarea, atom.Title, atom.Xmp}

// ParseHTML builds a tree in time and memory in proportion to its UTF-8 source.
// In a large page, an unclosed link or emphasis ends with its paragraph.
func ParseHTML(source io.Reader, emphasis Emphasis) (*html.Node, error) {
	t, tokens := tamer{emphasis: emphasis}, html.NewTokenizer(source)
	var raw []byte
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if t.tokens++; t.tokens == maxTokens {
			return nil, errTooLarge
		}
		raw = append(raw[:0], tokens.Raw()...) // which TagName changes
		if name, _ := tokens.TagName(); kind == html.TextToken {
			t.text(bytes.TrimPrefix(raw, []byte("\ufeff")))
		} else {
			t.tag(raw, atom.Lookup(name), kind != html.EndTagToken)
		}
	}
	if !errors.Is(tokens.Err(), io.EOF) {
		return nil, tokens.Err()
	}
	markup := &t.plain
	if t.copied > maxCopied/max(t.tokens, 1) {
		markup = &t.disguised
	}
	root, err := html.Parse(markup)
	if err != nil {
		return nil, errDamaged
	}
	for n := range root.Descendants() {
		if name, ok := strings.CutPrefix(n.Data, disguise); ok && n.Type == html.ElementNode {
			n.Data, n.DataAtom = name, atom.Lookup([]byte(name))
		}
	}
	return root, nil
}

// A tamer copies a page, less what would cost a parser more than linear time.
type tamer struct {
	emphasis Emphasis
	// disguised is plain, with other names for the repeated tags.
	plain, disguised      bytes.Buffer
	tokens, copied, roots int
	// pieces and length are those of the text since the last break.
	pieces, length int
	inLiteral      bool
}

func (t *tamer) write(markup []byte) {
	t.plain.Write(markup)
	t.disguised.Write(markup)
}

// text breaks a long run of pieces, which would be joined one copy at a time.
// A break in mere spacing could become a list's item, so that may run longer.
func (t *tamer) text(raw []byte) {
	t.pieces, t.length = t.pieces+1, t.length+len(raw)
	if cost := t.pieces * t.length; !t.inLiteral && cost > maxJoined && (cost > 64*maxJoined || len(bytes.TrimSpace(raw)) > 0) {
		t.write([]byte("<wbr/>"))
		t.pieces, t.length = 0, 0
	}
	t.write(raw)
}

func (t *tamer) tag(raw []byte, name atom.Atom, opens bool) {
	const maxRoots = 16 // Each one's attributes are merged with all before.
	t.inLiteral = opens && slices.Contains(literal, name)
	isRoot, isRepeated := opens && (name == atom.Html || name == atom.Body), slices.Contains(repeated, name)
	if isRoot {
		t.roots++
	}
	switch {
	case isRoot && t.roots > maxRoots, isRepeated && name != atom.A && t.emphasis == DropEmphasis:
		t.write([]byte("</>")) // parsed as nothing; keeps its neighbours from forming a tag
	case !isRepeated:
		t.write(raw)
	case !opens:
		t.plain.Write(raw)
		t.disguised.WriteString("</" + disguise)
		t.disguised.Write(raw[2:])
	default:
		if t.copied += len(raw) + nodeBytes; name == atom.A { // which ends the link before it
			t.disguised.WriteString("</" + disguise + "a>")
		}
		t.plain.Write(raw)
		t.disguised.WriteString("<" + disguise)
		t.disguised.Write(raw[1:])
	}
}
