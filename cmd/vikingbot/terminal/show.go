package terminal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"vikingbot/channels/markup"
	"vikingbot/internal/lazy"
)

const frameTime = 60 * time.Millisecond

// controls matches the common escape sequences whole, and any control
// character other than newline and tab.
var controls = lazy.Regexp(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b\n]*(?:\a|\x1b\\)|[^\P{Cc}\n\t]`)

// printable is text without anything that a terminal would obey.
func printable(text string) string { return controls().ReplaceAllString(text, "") }

var (
	bold = markup.Wrap("\x1b[1m", "\x1b[22m")
	dim  = markup.Wrap("\x1b[2m", "\x1b[22m")
	cyan = markup.Wrap("\x1b[36m", "\x1b[39m")

	coloured = markup.Dialect{
		Bold: bold, Italic: markup.Wrap("\x1b[3m", "\x1b[23m"), Strike: markup.Wrap("\x1b[9m", "\x1b[29m"),
		Code: cyan, Quote: markup.Prefix(dim("│") + " "),
		CodeBlock: func(_, code string) string { return cyan(strings.ReplaceAll(code, "\n", "\x1b[39m\n\x1b[36m")) },
	}
	// colourless keeps the marks without which the meaning would change.
	colourless = markup.Dialect{Strike: markup.Wrap("~~", "~~"), Code: markup.Wrap("`", "`"), Quote: markup.Prefix("│ ")}
)

// render is a printable reply as the screen shows it.
func (c *chat) render(text string) string {
	if !c.Markdown {
		return text
	}
	dialect := colourless
	if c.screen.colour {
		dialect = coloured
	}
	width, _ := c.screen.size()
	dialect.Paragraph = func(prose string) string { return fold(prose, width-2) } // leaving room for a quote's bar
	if parts := (markup.Format{Dialect: &dialect}).Split(text); len(parts) > 0 {
		return parts[0].Text // with no limit, there is no second
	}
	return ""
}

// fold breaks each line of prose at width, after a space or before a wide
// character, and keeps its indent. A longer word, such as a URL, stays whole.
func fold(prose string, width int) string {
	var out strings.Builder
	for line := range strings.Lines(prose) {
		text := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(text)]
		out.WriteString(indent)
		start, cut, end, used := 0, 0, 0, len(indent)
		for g := measure.StringGraphemes(text); g.Next(); end += len(g.Value()) {
			if g.Width() > 1 && !strings.Contains("，。、；：！？）", g.Value()) {
				cut = end
			}
			if used += g.Width(); g.Value() == " " {
				cut = end + 1
			} else if used > width && cut > start {
				out.WriteString(strings.TrimRight(text[start:cut], " ") + "\n" + indent)
				start, used = cut, len(indent)+measure.String(text[cut:end])+g.Width()
			}
		}
		out.WriteString(text[start:])
	}
	return out.String()
}

// exchange sends a message and shows its reply.
func (c *chat) exchange(ctx context.Context, message string) error {
	if c.screen != nil && !c.JSON {
		return c.stream(ctx, message)
	}
	r, err := c.say(ctx, message, func(_, _ string) {})
	if err != nil {
		return err
	}
	text := strings.TrimRight(r.Message, "\n")
	if c.JSON {
		object, _ := json.Marshal(r) // strings and integers always encode
		text = printable(string(object))
	}
	if c.screen != nil {
		c.screen.print(text)
	} else if text != "" {
		_, err = fmt.Fprintln(c.Out, text)
	}
	return cmp.Or(err, r.failure())
}

func (r reply) failure() error {
	if r.Failed {
		return errFailed
	}
	return nil
}

// stream shows the end of a reply as it is written, in rows that stay on the
// screen and so can be taken back. Only the finished reply enters the scrollback.
func (c *chat) stream(ctx context.Context, message string) error {
	var r reply
	var err error
	events := make(chan [2]string)
	go func() {
		defer close(events)
		r, err = c.say(ctx, message, func(event, text string) { events <- [2]string{event, text} })
	}()
	frames := time.NewTicker(frameTime)
	defer frames.Stop()
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	var draft strings.Builder
	var rendered string
	for frame, stale := 0, false; ; {
		select {
		case e, more := <-events:
			switch event, text := e[0], e[1]; {
			case !more:
				if err != nil {
					r.Message = printable(draft.String()) // what was being read stays
				}
				c.screen.paint(nil, 0, 0)
				if final := strings.TrimRight(c.render(r.Message), "\n"); final != "" {
					c.screen.print(final)
				}
				return cmp.Or(err, r.failure())
			case event == "iteration":
				draft.Reset()
				stale = true
			case event == "content_delta":
				draft.WriteString(text)
				stale = true
			case event == "tool_call":
				width, _ := c.screen.size()
				c.screen.note(measure.TruncateString("· "+strings.Join(strings.Fields(printable(text)), " "), width, "…"))
			}
		case <-frames.C:
			if stale {
				rendered, stale = c.render(printable(draft.String())), false
			}
			width, height := c.screen.size()
			var rows []string
			if rendered != "" {
				rows = wrap(rendered, width)
			}
			rows = append(rows, "  "+c.screen.dim(string(spinner[frame%len(spinner)])+" Ctrl-C stops"))
			rows = rows[max(len(rows)-height, 0):]
			c.screen.paint(rows, len(rows)-1, 0)
			frame++
		}
	}
}
