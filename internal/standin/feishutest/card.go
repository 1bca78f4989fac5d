package feishutest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/larksuite/oapi-sdk-go/v3/event/dispatcher/callback"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	east "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// maxTables is the lowest of the limits that have been reported.
const maxTables = 3

type card struct {
	Schema string `json:"schema"`
	Config struct {
		Shared bool `json:"update_multi"`
	} `json:"config"`
	Body struct {
		Elements []struct {
			Tag     string `json:"tag"`
			Content string `json:"content"`
			// Text and Behaviors are a button's.
			Text      struct{ Tag, Content string }
			Behaviors []struct {
				Type  string
				Value struct{ Command string }
			}
		} `json:"elements"`
	} `json:"body"`
}

func isShared(content string) bool {
	var c card
	return json.Unmarshal([]byte(content), &c) == nil && c.Config.Shared
}

// readCard knows cards of one Markdown element, and then buttons.
func readCard(content string) (standin.Post, *refusal) {
	var c card
	if json.Unmarshal([]byte(content), &c) != nil || c.Schema != "2.0" || len(c.Body.Elements) == 0 || c.Body.Elements[0].Tag != "markdown" {
		return standin.Post{}, violation(230099, "the card is not one Markdown element of schema 2.0")
	}
	post, err := ReadMarkdown(c.Body.Elements[0].Content)
	if err != nil {
		return post, violation(230099, err.Error())
	}
	for _, e := range c.Body.Elements[1:] {
		if e.Tag != "button" || e.Text.Tag != "plain_text" || e.Text.Content == "" || len(e.Text.Content) > 100 || len(e.Behaviors) != 1 || e.Behaviors[0].Type != "callback" {
			return post, violation(230099, "an element is no button with a callback")
		}
		post.Buttons = append(post.Buttons, standin.Button{Label: e.Text.Content, Value: e.Behaviors[0].Value.Command})
	}
	return post, nil
}

const cardPressed = "card.action.trigger"

// Press implements standin.Presser.
func (s *Server) Press(room identity.Alias, key identity.MessageKey, from identity.Alias, value string) (acknowledged func() bool) {
	defer s.lock()()
	u, before := s.users[from.ID], s.events
	s.emit(cardPressed, callback.CardActionTriggerRequest{
		Operator: &callback.Operator{OpenID: u.id, TenantKey: &u.tenant}, Token: s.newID("c"), Host: "im_message",
		Action:  &callback.CallBackAction{Tag: "button", Value: map[string]any{"command": value}},
		Context: &callback.Context{OpenMessageID: string(key), OpenChatID: room.ID},
	})
	sent := s.events
	return func() bool {
		defer s.lock()()
		return sent > before && s.unanswered[sent] == nil
	}
}

var (
	atTag     = regexp.MustCompile(`(?i)<at\s+(?:id|ids|user_id|email)\s*=\s*["']?([^\s"'>]+)[^>]*>`)
	textStyle = regexp.MustCompile(`<[bius]>(.*?)</[bius]>|\[(.*?)\]\(http.*?\)`)
)

func pings(markup string) (whom []string) {
	for _, tag := range atTag.FindAllStringSubmatch(markup, -1) {
		if tag[1] == "all" {
			tag[1] = "everyone"
		}
		whom = append(whom, tag[1])
	}
	return whom
}

// readText reads a text message, whose links Feishu offers no way to keep from unfurling.
func readText(markup string) standin.Post {
	return standin.Post{Text: textStyle.ReplaceAllString(markup, "$1$2"), Pings: pings(markup), Previews: strings.Contains(markup, "://")}
}

// cardSyntax is CommonMark with tables and strikethrough, and without blocks of HTML.
var cardSyntax = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(ranked(
			parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
			parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(),
			parser.NewParagraphParser(),
		)...),
		parser.WithInlineParsers(ranked(
			parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewRawHTMLParser(), parser.NewEmphasisParser(),
		)...),
		parser.WithParagraphTransformers(ranked(parser.LinkReferenceParagraphTransformer)...),
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser()),
	)
})

func ranked[T any](parsers ...T) (ranks []util.PrioritizedValue[T]) {
	for i, p := range parsers {
		ranks = append(ranks, util.Prioritized(p, i))
	}
	return ranks
}

// ReadMarkdown returns what people see of a card's Markdown, and whom it
// notifies. It fails if Feishu would refuse the card. Tags show nothing.
func ReadMarkdown(markdown string) (post standin.Post, err error) {
	source, tables := []byte(markdown), 0
	var seen strings.Builder
	err = ast.Walk(cardSyntax().Parse(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			if node.Kind() == east.KindTableCell {
				seen.WriteByte('\t')
			} else if _, block := node.(ast.BlockNode); block && !strings.HasSuffix(seen.String(), "\n") {
				seen.WriteByte('\n')
			}
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Text:
			seen.WriteString(n.Value.Value(source))
			if n.SoftLineBreak() || n.HardLineBreak() {
				seen.WriteByte('\n')
			}
		case *ast.CodeSpan:
			seen.WriteString(n.Value.Value(source))
		case *ast.CodeBlock:
			seen.Write(n.Value.Bytes(source))
		case *ast.ListItem:
			if list := n.Parent().(*ast.List); list.IsOrdered() {
				fmt.Fprintf(&seen, "%d. ", list.Start)
				list.Start++
			}
		case *ast.RawHTML:
			post.Pings = append(post.Pings, pings(n.Value.Str(source))...)
		case *ast.Image:
			return ast.WalkStop, errors.New("an image lacks an image_key")
		case *ast.Link:
			if !strings.HasPrefix(strings.ToLower(n.Destination.Value(source)), "http") {
				return ast.WalkStop, errors.New("a link is neither http nor https")
			}
		case *east.Table:
			if tables++; tables > maxTables {
				return ast.WalkStop, errors.New("ErrCode 11310: card table number over limit")
			}
		}
		return ast.WalkContinue, nil
	})
	post.Text = strings.TrimSpace(seen.String())
	return post, err
}
