package feishu

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"vikingbot/channels"
	"vikingbot/channels/markup"
)

// format is the Markdown of a card: CommonMark with tables and a few tags.
// Feishu takes a request of 30 KB, and counts styles as more than their length.
var format = markup.Format{
	Limit: 24_000,
	// The text is a string in the card's JSON, which is a string in the request's.
	Size:      func(p markup.Part) int { return max(markup.JSONLen(encode(p.Text)), markup.JSONLen(encode(p.Plain))) },
	MaxTables: 3,
	Dialect: &markup.Dialect{
		Escape:       escape,
		Bold:         emphasis("**"),
		Italic:       emphasis("*"),
		Strike:       emphasis("~~"),
		Code:         codeSpan,
		Link:         hyperlink,
		Heading:      func(level int, text string) string { return strings.Repeat("#", min(level+2, 6)) + " " + text },
		CodeBlock:    fenced,
		Quote:        markup.Prefix("> "),
		List:         bulleted,
		Table:        table,
		LineBreak:    "  \n",
		Rule:         "<hr>",
		Pings:        pings,
		PingsInCode:  true,
		WebLinksOnly: true,
	},
}

// card is a message's content that shows markdown. Only a card that declares
// update_multi can be replaced later.
func card(markdown string, choices ...channels.Choice) string {
	elements := []string{`{"tag":"markdown","content":` + encode(markdown) + `}`}
	for _, choice := range choices {
		elements = append(elements, `{"tag":"button","text":{"tag":"plain_text","content":`+encode(choice.Label)+
			`},"behaviors":[{"type":"callback","value":{"command":`+encode(choice.Command)+`}}]}`)
	}
	return `{"schema":"2.0","config":{"update_multi":true},"body":{"elements":[` + strings.Join(elements, ",") + `]}}`
}

// plainText is a message's content that shows text, in which Feishu would
// otherwise find a few styles and links.
func plainText(text string) string {
	for _, markers := range []string{"<b>", "<i>", "<u>", "<s>", "]("} {
		text = strings.ReplaceAll(text, markers, markers[:1]+markup.ZeroWidth+markers[1:])
	}
	return `{"text":` + encode(text) + `}`
}

// encode returns the JSON of a value made of strings, which cannot fail.
func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func pings(text string, i int) bool {
	rest := text[i:]
	if len(rest) >= 3 && strings.EqualFold(rest[:3], "<at") {
		next, _ := utf8.DecodeRuneInString(rest[3:])
		return !unicode.IsLetter(next)
	}
	return strings.HasPrefix(rest, "@_all")
}

// escape writes as entities, which is Feishu's way, the characters that could be markup where they stand.
func escape(text string) string {
	var out strings.Builder
	start := len(text) - len(strings.TrimLeft(text, " \t"))
	afterNumber := len(text) - len(strings.TrimLeft(text[start:], "0123456789"))
	for i := range len(text) {
		c, rest := text[i], text[i+1:]
		switch {
		case strings.IndexByte("\\`*_~[]<>&#|$", c) >= 0,
			i == start && strings.IndexByte("-+=:", c) >= 0,
			i == afterNumber && (c == '.' || c == ')'),
			i == 0 && (start > 1 || c == '\t'),                        // An indent makes code.
			c == '!' && rest == "",                                    // Before a link, it makes an image.
			c == ':' && rest != "" && unicode.IsLetter(rune(rest[0])): // As in :OK:, it makes an emoji.
			out.WriteString("&#" + strconv.Itoa(int(c)) + ";")
		default:
			out.WriteByte(c)
		}
	}
	return out.String()
}

// emphasis pads punctuation at either end, where CommonMark would otherwise
// show the marks in text without spaces, such as **注意：**这里.
func emphasis(mark string) func(string) string {
	pad := func(r rune, _ int) string {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return ""
		}
		return markup.ZeroWidth
	}
	return func(text string) string {
		return mark + pad(utf8.DecodeRuneInString(text)) + text + pad(utf8.DecodeLastRuneInString(text)) + mark
	}
}

// backticks returns a run of at least n that is longer than any in code.
func backticks(code string, n int) string {
	for run := range strings.FieldsFuncSeq(code, func(r rune) bool { return r != '`' }) {
		n = max(n, len(run)+1)
	}
	return strings.Repeat("`", n)
}

func codeSpan(code string) string {
	mark := backticks(code, 1)
	if len(mark) > 1 {
		code = " " + code + " "
	}
	return mark + code + mark
}

func fenced(language, code string) string {
	fence := backticks(code, 3)
	return fence + language + "\n" + code + "\n" + fence
}

func hyperlink(label, url string) string {
	url, label = strings.ReplaceAll(strings.ReplaceAll(url, "(", "%28"), ")", "%29"), cmp.Or(label, escape(url))
	return "[" + label + "](" + url + ")"
}

// bulleted indents by at least the four spaces that Feishu takes for one level.
func bulleted(l markup.List) string {
	items := make([]string, len(l.Items))
	for i, item := range l.Items {
		marker := "- "
		if l.Ordered {
			marker = strconv.Itoa(l.Start+i) + ". "
		}
		indent := max(len(marker), 4)
		items[i] = marker + strings.Repeat(" ", indent-len(marker)) + strings.ReplaceAll(item, "\n", "\n"+strings.Repeat(" ", indent))
	}
	return strings.Join(items, "\n")
}

func table(t markup.Table) string {
	rules := make([]string, len(t.Header))
	for i, align := range t.Align {
		switch rules[i] = "---"; align {
		case markup.Center:
			rules[i] = ":-:"
		case markup.Right:
			rules[i] = "--:"
		}
	}
	var out strings.Builder
	for _, row := range append([][]string{t.Header, rules}, t.Rows...) {
		for _, cell := range row {
			out.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ") // Only code still holds a bar.
		}
		out.WriteString("|\n")
	}
	return strings.TrimSuffix(out.String(), "\n")
}
