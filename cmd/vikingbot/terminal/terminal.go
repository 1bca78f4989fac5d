// Package terminal talks to a gateway from a terminal or a pipe.
package terminal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Options says whom to talk to, as whom, and how to show the replies.
type Options struct {
	URL, Token  string // the gateway's root, and its token if it asks for one
	Agent       string // "account/agent"; empty for the gateway's first
	Session     string
	Room        string // a group room to talk in, in place of Session
	Sender      string
	Markdown    bool   // false prints replies as they are
	JSON        bool   // one object a reply: message, response_id, session_id, token_usage
	HistoryFile string // "" keeps none
	// Later, if set, returns what the bot has said here since the last call.
	// What was no direct reply, such as a reminder, is shown at the prompt.
	Later    func() []Said
	In       *os.File
	Out, Err io.Writer
}

// Said is one of the bot's messages.
type Said struct{ ID, Markdown string }

const (
	prompt = "> "
	// maxLine is the longest line of input, and of the gateway's stream.
	maxLine = 32 << 20
)

// A chat is one run of the client.
type chat struct {
	Options
	// screen is nil unless Out is a terminal that can redraw.
	screen *screen
	// shown are the IDs of the replies that came as such.
	shown []string
}

// Ask sends one message and prints the reply. If ctx ends first, the bot is
// told to stop.
func Ask(ctx context.Context, o Options, message string) error {
	return (&chat{Options: o, screen: newScreen(o.Out)}).exchange(ctx, message)
}

// Converse sends each message read from In and prints its reply, until the
// input ends or says "exit" or "quit", or a message fails. A read of In may
// outlast it.
func Converse(ctx context.Context, o Options) error {
	c := &chat{Options: o, screen: newScreen(o.Out)}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	typed := term.IsTerminal(int(o.In.Fd()))
	if typed && c.screen != nil {
		return c.edited(ctx)
	}
	return c.byLine(ctx, typed)
}

func isExit(message string) bool {
	word := strings.ToLower(strings.TrimSpace(message))
	return word == "exit" || word == "quit"
}

// edited converses through the line editor. The terminal stays raw throughout,
// so that Ctrl-C is a key and not a signal that would end the process.
func (c *chat) edited(ctx context.Context) error {
	fd := int(c.In.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return fmt.Errorf("set up the terminal: %w", err)
	}
	defer func() { _ = term.Restore(fd, cooked) }() // it fails only if the terminal is gone
	c.screen.write(markPastes)
	defer c.screen.write(unmarkPastes)

	keys, past := readKeys(ctx, c.In), history{c.HistoryFile, readHistory(c.HistoryFile)}
	if c.Later != nil {
		keys.idle = time.Tick(time.Second)
	}
	for {
		message, ok := edit(c.screen, keys, past.entries, c.showLater)
		if !ok || isExit(message) {
			return nil
		}
		if err := past.add(message); err != nil {
			c.screen.note("History is not being kept: " + err.Error())
		}
		keys.interruptible(ctx, func(ctx context.Context) { err = c.exchange(ctx, message) })
		if errors.Is(err, errStopped) {
			c.screen.note("Stopped.")
		} else if errors.Is(err, errFailed) {
			c.screen.note(err.Error())
		} else if err != nil {
			return err
		}
		c.screen.print("")
	}
}

func (c *chat) showLater() {
	for _, said := range c.Later() {
		if i := slices.Index(c.shown, said.ID); i >= 0 {
			c.shown = slices.Delete(c.shown, i, i+1)
		} else {
			c.screen.print(strings.TrimRight(c.render(printable(said.Markdown)), "\n") + "\n")
		}
	}
}

// byLine takes each line as a message, with a prompt on Err if they are typed.
func (c *chat) byLine(ctx context.Context, typed bool) error {
	lines := bufio.NewScanner(c.In)
	if !typed {
		lines = bufio.NewScanner(transform.NewReader(c.In, unicode.BOMOverride(transform.Nop)))
	}
	lines.Buffer(nil, maxLine)
	scanned := make(chan bool, 1)
	for n := 1; ; n++ {
		if typed {
			fmt.Fprint(c.Err, prompt)
		}
		go func() { scanned <- lines.Scan() }()
		select {
		case <-ctx.Done():
			if typed {
				return nil
			}
			return errStopped
		case more := <-scanned:
			if err := lines.Err(); err != nil {
				return fmt.Errorf("read line %d: %w", n, err)
			} else if !more {
				return nil
			}
		}
		switch line := lines.Text(); {
		case isExit(line):
			return nil
		case !utf8.ValidString(line):
			return fmt.Errorf("line %d is not UTF-8", n)
		case strings.TrimSpace(line) != "":
			if err := c.exchange(ctx, line); err != nil {
				return err
			}
		}
	}
}
