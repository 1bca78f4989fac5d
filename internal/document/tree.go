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
const DropEmphasis, KeepEmphasis Emphasis = false, true

const (
	maxTokens = 500_000
	// maxCopied bounds the bytes of the tags that a parser may be left to copy,
	// where each tag counts for nodeBytes more than its length.
	maxCopied, nodeBytes = 4 << 20, 32
	// disguise makes a tag one that a parser does not know.
	disguise = "vikingbot-"
)

// repeated are the tags that a parser copies into each later paragraph while
// they are unclosed, so that a small page could make a huge tree.
var repeated = []atom.Atom{atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr,
	atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U}

// ParseHTML builds a tree in proportion to its UTF-8 source. In a large page,
// an unclosed link or emphasis ends with its paragraph.
func ParseHTML(source io.Reader, emphasis Emphasis) (*html.Node, error) {
	var plain, disguised bytes.Buffer
	tokens, count, copied := html.NewTokenizer(source), 0, 0
	for tokens.Next() != html.ErrorToken {
		if count++; count == maxTokens {
			return nil, errTooLarge
		}
		start := plain.Len()
		plain.Write(bytes.TrimPrefix(tokens.Raw(), []byte("\ufeff")))
		raw := plain.Bytes()[start:]
		name, _ := tokens.TagName()
		switch tag := atom.Lookup(name); {
		case !slices.Contains(repeated, tag):
			disguised.Write(raw)
		case tag != atom.A && emphasis == DropEmphasis:
			const nothing = "</>" // which still keeps its neighbours from forming a tag
			plain.Truncate(start)
			plain.WriteString(nothing)
			disguised.WriteString(nothing)
		case raw[1] == '/':
			disguised.WriteString("</" + disguise)
			disguised.Write(raw[2:])
		default:
			if copied += len(raw) + nodeBytes; tag == atom.A { // which ends the link before it
				disguised.WriteString("</" + disguise + "a>")
			}
			disguised.WriteString("<" + disguise)
			disguised.Write(raw[1:])
		}
	}
	if !errors.Is(tokens.Err(), io.EOF) {
		return nil, tokens.Err()
	}
	markup := &plain
	if copied > maxCopied/max(count, 1) {
		markup = &disguised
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
