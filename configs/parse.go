package configs

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A node is a value as the file spells it, before variables are filled in. So
// no variable can change the shape of the document.
type node struct {
	kind kind
	at   place
	text string
	// key is set on the items of a section.
	key   *node
	items []*node
}

type kind int

const (
	null kind = iota
	bare      // a number, a truth value, or text without quotes
	quoted
	list
	section
)

// A place counts lines and characters from one.
type place struct{ line, column int }

// errorf makes an error for Load to put the file's name in front of. No
// argument may come from a value in the file, since any might be a secret.
func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("%d:%d: %s", p.line, p.column, fmt.Sprintf(format, args...))
}

// parse reads JSON strictly, because YAML would take a missing comma or a
// comment in it for part of a value.
func parse(text string) (*node, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return nil, place{1, 1}.errorf("remove the lines of ``` around the settings")
	}
	if strings.IndexAny(strings.TrimSpace(text), "{[/") == 0 {
		return parseJSON(text)
	}
	return parseYAML(text)
}

var (
	stringOrVariable = pattern(`"(?:[^"\\]|\\.)*"|` + variableSyntax)
	// excerpt matches the source text that the parsers quote in their messages.
	excerpt = pattern(` ?(?:'(?:[^'\\]|\\.)+'|".*")`)
)

// A jsonParser builds nodes from a valid document.
type jsonParser struct {
	tokens *json.Decoder
	text   string
	// offset and at are the start of the last token.
	offset int
	at     place
}

// maskVariables has each unquoted one stand in as a number of the same length.
func maskVariables(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return stringOrVariable().ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		return strings.Repeat("1", len(match))
	})
}

func parseJSON(text string) (*node, error) {
	masked := maskVariables(text)
	p := jsonParser{tokens: json.NewDecoder(strings.NewReader(masked)), text: text, at: place{1, 1}}
	p.tokens.UseNumber()
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(masked), new(json.RawMessage))); ok {
		p.advance(int(syntax.Offset) - 1)
		return nil, p.at.errorf("not valid JSON: %s (check the commas, quotes and brackets; write a backslash twice; only YAML allows comments)",
			excerpt().ReplaceAllString(syntax.Error(), ""))
	}
	return p.value(), nil
}

func (p *jsonParser) advance(offset int) {
	passed := p.text[p.offset:offset]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		p.at = place{p.at.line + strings.Count(passed, "\n"), 1}
		passed = passed[last+1:]
	}
	p.at.column += utf8.RuneCountInString(passed)
	p.offset = offset
}

func (p *jsonParser) value() *node {
	p.advance(len(p.text) - len(strings.TrimLeft(p.text[p.tokens.InputOffset():], " \t\r\n,:")))
	n := &node{at: p.at}
	next, _ := p.tokens.Token()
	switch next := next.(type) {
	case string:
		n.kind, n.text = quoted, next
	case json.Number, bool:
		n.kind, n.text = bare, p.text[p.offset:p.tokens.InputOffset()]
	case json.Delim:
		n.kind = list
		if next == '{' {
			n.kind = section
		}
		for p.tokens.More() {
			var key *node
			if n.kind == section {
				key = p.value()
			}
			item := p.value()
			item.key = key
			n.items = append(n.items, item)
		}
		_, _ = p.tokens.Token()
	}
	return n
}
