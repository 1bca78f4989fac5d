package discord

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"vikingbot/channels/markup"
	"vikingbot/identity"
	"vikingbot/internal/lazy"
)

// content is what a message says, and how its own words name the bot, if they
// do. g is nil in a DM.
func (m *message) content(g *guild, self id) (content identity.Content, mention string) {
	own, quoted := markup.SplitQuotes(m.Content, "> ", ">>> ")
	// A person's embeds are previews of their links, and not their words.
	content.Text, mention = m.resolve(m.words(own, m.Author.Bot || m.Webhook != 0), g, self)
	for _, quote := range quoted {
		text, _ := m.resolve(quote, g, self)
		content.Quotes = append(content.Quotes, identity.Quote{Text: text})
	}
	for _, forward := range m.Forwards { // Discord does not say whose words they were.
		b := forward.Message
		if text, _ := b.resolve(b.words(b.Content, true), g, self); text != "" {
			content.Quotes = append(content.Quotes, identity.Quote{Text: text})
		}
	}
	for _, a := range m.files() {
		mediaType, _, _ := strings.Cut(a.Type, ";")
		ref := fmt.Sprintf("%s/%s/%s", m.Channel, m.ID, a.ID)
		content.Files = append(content.Files, identity.File{Name: a.Name, Type: mediaType, Size: a.Size, Ref: ref})
	}
	return content, mention
}

func (m *message) files() []attachment {
	files := m.Attachments
	for _, forward := range m.Forwards {
		files = slices.Concat(files, forward.Message.Attachments)
	}
	return files
}

// words is text followed by whatever else in the body can be read.
func (b *body) words(text string, embeds bool) string {
	lines := []string{text}
	if embeds {
		for _, e := range b.Embeds {
			lines = append(lines, e.Title, e.Description)
			for _, field := range e.Fields {
				lines = append(lines, field.Name+": "+field.Value)
			}
		}
	}
	lines = appendComponents(lines, b.Components)
	if b.Poll != nil {
		lines = append(lines, "[poll: "+b.Poll.Question.Text+"]")
		for _, answer := range b.Poll.Answers {
			lines = append(lines, "- "+answer.Media.Text)
		}
	}
	for _, sticker := range b.Stickers {
		lines = append(lines, "[sticker: "+sticker.Name+"]")
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func appendComponents(lines []string, components []component) []string {
	for _, c := range components {
		lines = appendComponents(append(lines, c.Content), c.Children)
	}
	return lines
}

// tag matches code, which stays as typed, or else a mention, a command, a
// custom emoji or a time: its sigil, its name and its number.
var tag = lazy.Regexp("(?s)```.*?```|`[^`]+`|<(@[!&]?|#|t:|/|a?:)(?:([\\pL\\pN_ -]+):)??(\\d+)(?::[a-zA-Z])?>")

// resolve turns tags into what a reader sees, and returns how one names the bot.
func (b *body) resolve(text string, g *guild, self id) (resolved, mention string) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "<") {
		return text, ""
	}
	if g == nil {
		g = &guild{}
	}
	resolved = tag().ReplaceAllStringFunc(text, func(match string) string {
		parts := tag().FindStringSubmatch(match)
		name, target := parts[2], parseID(parts[3])
		switch parts[1] {
		case "@", "@!":
			i := slices.IndexFunc(b.Mentions, func(u user) bool { return u.ID == target })
			if i < 0 {
				return "@someone"
			}
			if name = "@" + b.Mentions[i].person(b.Mentions[i].Member).Name; target == self {
				mention = name
			}
			return name
		case "@&":
			r := g.role(target)
			if r.ID == 0 {
				return "@role"
			}
			// The bot's own role has its name, and sits beside it in the picker.
			if name = "@" + strings.TrimPrefix(r.Name, "@"); r.Tags.Bot == self {
				mention = name
			}
			return name
		case "#":
			// A name is given only where everyone could read it.
			if p := g.places[target]; p != nil && g.describe(p).Audience.Public {
				return "#" + p.Name
			}
			return "#channel"
		case "t:":
			seconds, _ := strconv.ParseInt(parts[3], 10, 64)
			return time.Unix(seconds, 0).UTC().Format("2006-01-02 15:04 UTC")
		}
		switch {
		case name == "":
			return match
		case parts[1] == "/":
			return "/" + name
		}
		return ":" + name + ":"
	})
	return resolved, mention
}
