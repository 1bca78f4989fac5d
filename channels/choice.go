package channels

import (
	"cmp"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/lazy"
)

// A Choice is a button. Its Command is a slash, a name and at most one word, in
// 64 bytes. A press on one of the bot's own messages is reported with Pressed.
type Choice struct{ Label, Command string }

var choiceCommand = lazy.Regexp(`^/[a-z]{1,20}( [\w-]{1,42})?$`)

// Pressed is the message that a press stands for, without its room, thread and
// speaker. id is the platform's for the press. It reports whether value, which
// the presser's program may have changed, has the form of a Choice's Command.
func Pressed(id, value string) (m Message, ok bool) {
	m = Message{Key: identity.MessageKey("press:" + id), Time: time.Now(), Content: identity.Content{Text: value}, ToBot: true}
	return m, id != "" && choiceCommand().MatchString(value)
}

// Slashed is the text of a message for the words after an app's one slash
// command: "quiet 30m", from "/viking quiet 30m", becomes "/quiet 30m".
func Slashed(words string) string {
	return "/" + cmp.Or(strings.TrimLeft(strings.TrimSpace(words), "/!"), "help")
}
