package telegram

import (
	"cmp"
	"strings"

	"vikingbot/channels/markup"
	"vikingbot/internal/lazy"
)

// Telegram's limits on one message.
const (
	maxUnits    = 4096    // of UTF-16, after parsing
	maxBytes    = 1 << 15 // before parsing
	maxEntities = 100     // any more lose their formatting
)

var (
	escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	// A link cannot hold code.
	withoutCode = strings.NewReplacer("<code>", "", "</code>", "").Replace
)

var format = markup.Format{
	Limit: maxUnits,
	// The other limits are scaled to the first. Plain holds all that Text shows.
	Size: func(p markup.Part) int {
		return max(markup.UTF16Len(p.Plain), len(p.Text)*maxUnits/maxBytes+1, strings.Count(p.Text, "</")*maxUnits/maxEntities)
	},
	Dialect: &markup.Dialect{
		Escape: escape,
		Bold:   markup.Wrap("<b>", "</b>"),
		Italic: markup.Wrap("<i>", "</i>"),
		Strike: markup.Wrap("<s>", "</s>"),
		Quote:  markup.Wrap("<blockquote>", "</blockquote>"),
		Code:   func(code string) string { return "<code>" + escape(code) + "</code>" },
		Link: func(label, url string) string {
			return `<a href="` + escape(url) + `">` + cmp.Or(withoutCode(label), escape(url)) + "</a>"
		},
		WebLinksOnly: true,
		CodeBlock: func(language, code string) string {
			if language == "" {
				return "<pre>" + escape(code) + "</pre>"
			}
			return `<pre><code class="language-` + language + `">` + escape(code) + "</code></pre>"
		},
		Pings: pings,
	},
}

// urlSoFar matches text that ends inside a URL's path, where Telegram sees no mention.
var urlSoFar = lazy.Regexp(`(^|[\s(])https?://[a-z0-9]+([.-][a-z0-9]+)*\.[a-z]{2,}/([\w.-]+/)*$`)

// pings reports whether text[i] starts an @username. One inside a word, as in
// a mail address, is none.
func pings(text string, i int) bool {
	const longestURL = 200
	switch {
	case text[i] != '@' || i+1 == len(text) || !isNameByte(text[i+1]):
		return false
	case i > 0 && text[i-1] == '/':
		return !urlSoFar().MatchString(text[max(i-longestURL, 0):i])
	}
	return i == 0 || !isNameByte(text[i-1])
}

func isNameByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}
