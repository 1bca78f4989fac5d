package slack

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"vikingbot/channels/markup"
	"vikingbot/identity"
)

// content is what a message says, and how that names the bot if it does.
func (d *directory) content(ctx context.Context, m *slack.Msg) (content identity.Content, mention string) {
	own, quoted := markup.SplitQuotes(m.Text, "&gt; ", "")
	content.Text, mention = d.plain(ctx, own)
	quote := func(author, text string) {
		if text, _ = d.plain(ctx, text); text != "" {
			content.Quotes = append(content.Quotes, identity.Quote{Author: author, Text: text})
		}
	}
	for _, text := range quoted {
		quote("", text)
	}
	for _, a := range m.Attachments {
		switch {
		case a.IsShare:
			quote(cmp.Or(a.AuthorName, a.AuthorSubname), a.Text)
			content.Files = d.appendFiles(ctx, content.Files, a.Files)
		case m.BotID != "" && a.FromURL == "" && a.OriginalURL == "":
			text, _ := d.plain(ctx, cardText(a))
			content.Text = strings.TrimSpace(content.Text + "\n" + text)
		}
	}
	content.Files = d.appendFiles(ctx, content.Files, m.Files)
	return content, mention
}

// cardText is the words of an attachment that an app wrote, such as an alert.
func cardText(a slack.Attachment) string {
	lines := []string{a.Pretext, a.Title, a.Text}
	for _, field := range a.Fields {
		lines = append(lines, field.Title+": "+field.Value)
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	return cmp.Or(strings.Join(lines, "\n"), a.Fallback)
}

func (d *directory) appendFiles(ctx context.Context, to []identity.File, files []slack.File) []identity.File {
	for _, f := range files {
		if f.FileAccess == "check_file_info" { // A shared channel's events give only the ID.
			looking, cancel := context.WithTimeout(ctx, lookupTimeout)
			if full, _, _, err := d.channel.api.GetFileInfoContext(looking, f.ID, 1, 1); err == nil {
				f = *full
			}
			cancel()
		}
		if f.Mode != tombstone {
			to = append(to, identity.File{Name: cmp.Or(f.Name, f.Title), Type: f.Mimetype, Size: int64(f.Size), Ref: f.ID})
		}
	}
	return to
}

var unescaper = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")

// plain spells out the mentions and links that Slack puts in angle brackets.
func (d *directory) plain(ctx context.Context, text string) (plain, mention string) {
	if !strings.ContainsAny(text, "<&") {
		return text, ""
	}
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "<")
		token, after, ok := strings.Cut(rest, ">")
		if !ok {
			return b.String() + unescaper.Replace(text), mention
		}
		target, label, _ := strings.Cut(unescaper.Replace(token), "|")
		word := d.word(ctx, target, label)
		if target == "@"+d.login.UserID {
			mention = word
		}
		b.WriteString(unescaper.Replace(before))
		b.WriteString(word)
		text = after
	}
}

// word is how one bracketed token reads.
func (d *directory) word(ctx context.Context, target, label string) string {
	if target == "" {
		return label
	}
	switch name := target[1:]; target[0] {
	case '@':
		if name == d.login.UserID {
			label = d.login.User
		}
		return "@" + cmp.Or(d.person(ctx, name).Name, label, name)
	case '#':
		if g := d.groups[name]; g.Audience.Public { // A private channel's name is private too.
			label = g.Name
		}
		return "#" + cmp.Or(label, name)
	case '!':
		name, _, _ = strings.Cut(name, "^")
		if name == "date" {
			return label
		}
		return "@" + strings.TrimPrefix(cmp.Or(label, name), "@")
	}
	_, bare, _ := strings.Cut(target, ":")
	if label == "" || label == target || label == strings.TrimPrefix(bare, "//") {
		return cmp.Or(label, target)
	}
	return "[" + label + "](" + target + ")"
}

// timeOf reads a timestamp such as "1700000000.000200". It is zero for anything else.
func timeOf(ts string) time.Time {
	whole, fraction, _ := strings.Cut(ts, ".")
	seconds, err := strconv.ParseInt(whole, 10, 64)
	if err != nil {
		return time.Time{}
	}
	micros, _ := strconv.ParseInt(fraction, 10, 64)
	return time.Unix(seconds, micros*1000)
}

// timestamp writes a time, to the second, as Slack does. Timestamps sort as text.
func timestamp(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) + ".000000" }
