package markup

import (
	"strings"

	"vikingbot/internal/lazy"
)

// markdownSigns are those that mean something in the middle of a line. An
// underscore inside a word does not.
var markdownSigns = lazy.Regexp("[\\\\*`~\\[<]|\\b_|_\\b|&#?\\w+;")

// Literal is people's text as one line of Markdown that shows just that.
func Literal(text string) string {
	return markdownSigns().ReplaceAllString(strings.Join(strings.Fields(text), " "), `\$0`)
}
