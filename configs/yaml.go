package configs

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

var (
	// spacing matches a line up to its value, where tabs and no-break spaces stand for spaces.
	spacing = pattern(`(?m)^[ \t\x{a0}]*(?:-[ \x{a0}]+)?(?:[\w.-]+:[ \x{a0}]*)?`)
	// byTabs and bySpaces match a line that is so indented, unless it is blank or a comment.
	byTabs, bySpaces = pattern(`(?m)^\t[ \t]*[^\s#]`), pattern(`(?m)^ [ \t]*[^\s#]`)
	// A variable's braces are hidden from YAML, which would read them as a section.
	hideBraces = strings.NewReplacer("{", "\uFDD0", "}", "\uFDD1")
	showBraces = strings.NewReplacer("\uFDD0", "{", "\uFDD1", "}")
)

// maxValues bounds what YAML's aliases may multiply to.
const maxValues = MaxSize

// A yamlParser builds nodes from YAML's syntax tree, and keeps its first error.
type yamlParser struct {
	anchors map[string]*node
	// sizes counts the values in each anchor, and size those in the document so far.
	sizes map[string]int
	size  int
	err   error
}

func parseYAML(text string) (*node, error) {
	if tabbed := byTabs().FindStringIndex(text); tabbed != nil && bySpaces().MatchString(text) { // the nesting depends on a tab's width
		return nil, place{1 + strings.Count(text[:tabbed[0]], "\n"), 1}.errorf("this line is indented with tabs, and others with spaces: replace the tabs with spaces")
	}
	text = spacing().ReplaceAllStringFunc(text, strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace)
	text = variable().ReplaceAllStringFunc(text, hideBraces.Replace)
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n"))
	if t := tooDeep(tokens); t != nil {
		return nil, placeOf(t).errorf("nested too deeply")
	}
	if t := tooWide(tokens); t != nil {
		return nil, placeOf(t).errorf("a section of YAML may have %d keys: write the file as JSON", maxKeys)
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		at, problem := place{1, 1}, "unreadable"
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			at, problem = placeOf(syntax.GetToken()), excerpt().ReplaceAllString(syntax.GetMessage(), "")
		}
		return nil, at.errorf("not valid YAML: %s (check the indentation, and put quotes around text with punctuation)", strings.TrimPrefix(problem, " is "))
	}
	p := yamlParser{anchors: map[string]*node{}, sizes: map[string]int{}}
	root := &node{at: place{1, 1}}
	for _, doc := range file.Docs {
		switch n := p.value(doc.Body); {
		case n.kind == null:
		case root.kind == null:
			root = n
		default:
			return nil, n.at.errorf("a second YAML document starts here: keep one")
		}
	}
	return root, p.err
}

// Tangled reports whether YAML text nests so deeply, or has so many aliases,
// that the library could take time or memory out of all proportion to decode it.
func Tangled(text string) bool {
	const maxAliases = 8
	tokens := lexer.Tokenize(text)
	return tooDeep(tokens) != nil || len(slices.DeleteFunc(tokens, func(t *token.Token) bool { return t.Type != token.AliasType })) > maxAliases
}

const maxDepth = 100

// tooDeep finds nesting for which the parser would need memory out of all proportion.
func tooDeep(tokens token.Tokens) *token.Token {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			return t
		}
	}
	return nil
}

// maxKeys bounds a section, whose keys take the parser quadratic time.
const maxKeys = 5000

// tooWide finds a section's first key past maxKeys.
func tooWide(tokens token.Tokens) *token.Token {
	type run struct{ column, keys int }
	open := []run{{}}
	for _, t := range tokens {
		if t.Type == token.MappingValueType && t.Prev != nil {
			t = t.Prev
		} else if t.Type != token.SequenceEntryType {
			continue
		}
		open = slices.DeleteFunc(open, func(r run) bool { return r.column > max(t.Position.Column, 0) })
		if t.Type == token.SequenceEntryType {
			continue
		} else if open[len(open)-1].column < t.Position.Column && len(open) <= maxDepth {
			open = append(open, run{column: t.Position.Column})
		}
		if open[len(open)-1].keys++; open[len(open)-1].keys > maxKeys {
			return t
		}
	}
	return nil
}

func placeOf(t *token.Token) place {
	if t == nil {
		return place{1, 1}
	}
	return place{t.Position.Line, t.Position.Column}
}

func (p *yamlParser) fail(at place, problem string) {
	if p.err == nil {
		p.err = at.errorf("%s", problem)
	}
}

func (p *yamlParser) value(source ast.Node) *node {
	if source == nil {
		return &node{}
	}
	n := &node{at: placeOf(source.GetToken())}
	if p.size++; p.size > maxValues {
		p.fail(n.at, "YAML aliases repeat too many values")
		return n
	}
	switch source := source.(type) {
	case *ast.NullNode, *ast.DirectiveNode:
	case *ast.MappingNode:
		n.kind, n.items = section, p.pairs(source.Values)
		if len(source.Values) > 0 {
			n.at = placeOf(source.Values[0].Key.GetToken())
		}
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range source.Values {
			n.items = append(n.items, p.value(item))
		}
	case *ast.LiteralNode:
		n.kind, n.text = quoted, showBraces.Replace(source.Value.Value)
	case *ast.AnchorNode:
		name, before := source.Name.GetToken().Value, p.size
		if n = p.value(source.Value); n.kind == null {
			p.fail(placeOf(source.Start), "put quotes around text that starts with &")
		}
		p.anchors[name], p.sizes[name] = n, p.size-before
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if anchor := p.anchors[name]; anchor != nil {
			n.kind, n.text, n.items = anchor.kind, anchor.text, anchor.items
			p.size += p.sizes[name]
		} else {
			p.fail(n.at, "no such YAML anchor: put quotes around text that starts with *")
		}
	case *ast.TagNode, *ast.MappingKeyNode:
		p.fail(n.at, "put quotes around text that starts with ! or ?")
	default:
		t := source.GetToken()
		n.kind, n.text = bare, showBraces.Replace(t.Value)
		if t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType {
			n.kind = quoted
		}
	}
	return n
}

// pairs returns a section's own items, and then those that "<<" adds to them.
func (p *yamlParser) pairs(pairs []*ast.MappingValueNode) (items []*node) {
	var merged []*node
	for _, pair := range pairs {
		switch item := p.value(pair.Value); {
		case !pair.Key.IsMergeKey():
			item.key = p.value(pair.Key)
			items = append(items, item)
		case item.kind == section:
			merged = append(merged, item.items...)
		default:
			p.fail(item.at, "<< takes one section")
		}
	}
	own := map[string]bool{}
	for _, item := range items {
		own[item.key.text] = true
	}
	return append(items, slices.DeleteFunc(merged, func(item *node) bool { return own[item.key.text] })...)
}
