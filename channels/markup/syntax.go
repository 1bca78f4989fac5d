package markup

import (
	"bytes"
	"math"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	east "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"

	"vikingbot/internal/lazy"
)

// syntax is GitHub's Markdown without raw HTML and link definitions, which
// therefore show as they were typed.
var syntax = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(inOrder[parser.BlockParser](
			parser.NewSetextHeadingParser(),
			parser.NewThematicBreakParser(),
			shallow{parser.NewListParser()},
			parser.NewListItemParser(),
			parser.NewCodeBlockParser(),
			parser.NewATXHeadingParser(),
			parser.NewFencedCodeBlockParser(),
			shallow{parser.NewBlockquoteParser()},
			parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(inOrder[parser.InlineParser](
			rationed{parser.NewCodeSpanParser()},
			rationed{parser.NewLinkParser()},
			rationed{parser.NewAutoLinkParser()},
			rationed{parser.NewEmphasisParser(parser.WithParseDelimiterFunc(cjkFriendly))},
			rationed{doubleTilde{}},
			rationed{bareURL{}},
		)...),
		parser.WithExtensions(
			extension.NewTaskListItemParser(),
			extension.NewTableParser(),
			// For www. and mail.
			extension.NewLinkifyParser(extension.WithAllowedProtocols([]string{"mailto:"}), extension.WithWWWRegexp(wwwAddress())),
		),
		parser.WithParagraphTransformers(
			util.Prioritized[parser.ParagraphTransformer](hideUnfitTable{}, math.MinInt32),
			util.Prioritized[parser.ParagraphTransformer](showUnfitTable{}, math.MaxInt32),
		),
	)
})

// inOrder ranks parsers after the one for a task's box, and before the one for www.
func inOrder[T any](values ...T) []util.PrioritizedValue[T] {
	ranked := make([]util.PrioritizedValue[T], len(values))
	for i, v := range values {
		ranked[i] = util.Prioritized(v, 100+i)
	}
	return ranked
}

// isPlainLine reports whether s is certainly one line that holds no Markdown.
func isPlainLine(s string) bool {
	first, _ := utf8.DecodeRuneInString(s)
	last, _ := utf8.DecodeLastRuneInString(s)
	if !unicode.IsLetter(first) || unicode.IsSpace(last) {
		return false
	}
	for _, r := range s {
		switch r {
		case '\\', '*', '_', '`', '[', '<', '&', '~', '@', utf8.RuneError:
			return false
		}
		if unicode.IsControl(r) {
			return false
		}
	}
	return !strings.Contains(s, "://") && !strings.Contains(s, "www.")
}

// cjkFriendly lets emphasis begin and end at punctuation in scripts that put
// no space after it, as in **注意：**这里.
func cjkFriendly(block text.Reader, minimum int, processor parser.DelimiterProcessor, pc parser.Context) ast.Node {
	line, _ := block.PeekLine()
	after, _ := utf8.DecodeRune(bytes.TrimLeft(line, string(line[:1])))
	if line[0] != '_' && (isCJK(block.PrecedingCharacter()) || isCJK(after)) {
		return parser.ParseDelimiterSimple(block, minimum, processor, pc)
	}
	return parser.ParseDelimiter(block, minimum, processor, pc)
}

func isCJK(r rune) bool {
	const punctuation, fullWidth = 0x3000, 0xFF00
	return r&^0x3F == punctuation || r&^0x7F == fullWidth ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

// doubleTilde is strikethrough that leaves a single tilde as text, as in "3~5 days".
type doubleTilde struct{}

func (doubleTilde) Trigger() []byte { return []byte{'~'} }

func (d doubleTilde) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, _ := block.PeekLine()
	if block.PrecedingCharacter() == '~' || !bytes.HasPrefix(line, []byte("~~")) || bytes.HasPrefix(line, []byte("~~~")) {
		return nil
	}
	return cjkFriendly(block, 2, d, pc)
}

func (doubleTilde) IsDelimiter(b byte) bool                   { return b == '~' }
func (doubleTilde) CanOpenCloser(a, b *parser.Delimiter) bool { return a.Char == b.Char }
func (doubleTilde) OnMatch(int) ast.Node                      { return east.NewStrikethrough() }

// bareURL finds web addresses in text. Unlike goldmark's own parser, it takes
// any host, letters of any script, and an address with no space before it.
type bareURL struct{}

// afterHost matches the rest of an address. Letters of a script with no spaces
// count only where a word of the path starts, as they may be the next word of the sentence.
const afterHost = `(?:[/?#][^\w\PL]*(?:[/=#_(-][^\w\PL]+|[\w\p{Latin}\p{Cyrillic}\p{Greek}!#$%&'()+,./:;=?@~-])*)?`

var (
	afterScheme = lazy.Regexp(`^://\w[\w.:@-]*` + afterHost)
	wwwAddress  = lazy.Regexp(`^www\.[\w.-]{1,253}\.[a-z]+(?::\d+)?` + afterHost)
)

func (bareURL) Trigger() []byte { return []byte{':'} }

func (bareURL) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	line, at := block.PeekLine()
	before, ok := parent.LastChild().(*ast.Text)
	if !ok || before.Value.Index().Stop != at.Start || pc.IsInLinkLabel() {
		return nil
	}
	head, ok := bytes.CutSuffix(bytes.TrimSuffix(before.Value.Bytes(block.Source()), []byte("s")), []byte("http"))
	if !ok {
		return nil
	}
	rest := afterScheme().Find(line)
	// Punctuation at the end belongs to the sentence, but for a bracket that the address opened.
	for extra := bytes.Count(rest, []byte(")")) - bytes.Count(rest, []byte("(")); ; extra-- {
		rest = bytes.TrimRight(rest, "?!.,:;'_~")
		if extra <= 0 || !bytes.HasSuffix(rest, []byte(")")) {
			break
		}
		rest = rest[:len(rest)-1]
	}
	if len(rest) <= len("://") {
		return nil
	}
	start := before.Value.Index().Start + len(head)
	before.Value = before.Value.WithStop(start)
	block.Advance(len(rest))
	url := text.NewSingleLineValueFromIndex(text.NewIndex(start, at.Start+len(rest)), text.IdentityDecoder)
	return ast.NewAutoLink(url, url)
}
