package discord

import (
	"strings"

	"vikingbot/channels/markup"
	"vikingbot/internal/lazy"
)

// format breaks up no mentions, since every request switches them all off.
var format = markup.Format{
	Limit: 2000,
	Size:  func(p markup.Part) int { return max(markup.UTF16Len(p.Text), markup.UTF16Len(p.Plain)) },
	Dialect: &markup.Dialect{
		Escape: escape,
		Bold:   markup.Wrap("**", "**"),
		Italic: markup.Wrap("*", "*"),
		Strike: markup.Wrap("~~", "~~"),
		Code:   code,
		Link:   link,
		Heading: func(level int, text string) string {
			return strings.Repeat("#", min(level, 3)) + " " + text
		},
		CodeBlock: func(language, code string) string {
			return "```" + language + "\n" + breakRuns(code, "```") + "\n```"
		},
		Quote:        markup.Prefix("> "),
		Bullet:       "- ",
		WebLinksOnly: true,
	},
}

// special matches what might be read as markup, and bare URLs, inside which
// Discord reads neither markup nor a backslash.
var special = lazy.Regexp("^ *(?:[#>-]|\\d+\\.(?: |$))|[\\\\*_~|`<\\[\\]]|https?://[^\\s<]*[^\\s<.,:;\"')\\]]")

func escape(text string) string {
	return special().ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == 'h' {
			return match
		}
		at := len(strings.TrimRight(match, " ")) - 1
		return match[:at] + `\` + match[at:]
	})
}

func code(text string) string {
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	return "`` " + breakRuns(text, "``") + " ``"
}

// breakRuns keeps code from holding the backticks that would end it, for which there is no escape.
func breakRuns(code, fence string) string {
	for strings.Contains(code, fence) {
		code = strings.ReplaceAll(code, fence, fence[1:]+markup.ZeroWidth+"`")
	}
	return code
}

func link(label, url string) string {
	if label == "" {
		return "<" + url + ">"
	}
	return "[" + label + "](<" + url + ">)"
}
