package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"
)

// ErrCancelled means that the user has ended the questions.
var ErrCancelled = errors.New("cancelled; nothing was written")

// A Dialog asks questions in a terminal. After its first error it asks no more,
// and every answer is empty.
type Dialog struct {
	ctx    context.Context
	in     *os.File
	out    io.Writer
	editor *term.Terminal
	err    error
}

// NewDialog returns nil unless in is a terminal. A read of in may outlast ctx.
func NewDialog(ctx context.Context, in *os.File, out io.Writer) *Dialog {
	if !term.IsTerminal(int(in.Fd())) {
		return nil
	}
	return &Dialog{ctx: ctx, in: in, out: out, editor: term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, out}, "")}
}

// read keeps the terminal raw only meanwhile, so that Ctrl-C still stops a test.
func (d *Dialog) read(prompt string, hidden bool) string {
	if d.err == nil && d.ctx.Err() != nil {
		d.err = ErrCancelled
	}
	if d.err != nil {
		return ""
	}
	fd := int(d.in.Fd())
	cooked, err := term.MakeRaw(fd)
	if d.err = err; err != nil {
		return ""
	}
	defer func() { _ = term.Restore(fd, cooked) }() // it fails only if the terminal is gone
	d.editor.SetPrompt(prompt)
	if width, height, _ := term.GetSize(fd); width > 0 {
		_ = d.editor.SetSize(width, height) // as with every print
	}
	typed := make(chan string, 1)
	go func() {
		defer close(typed)
		read := d.editor.ReadLine
		if hidden {
			read = func() (string, error) { return d.editor.ReadPassword(prompt) }
		}
		if line, err := read(); err == nil {
			typed <- line
		}
	}()
	select {
	case line, ok := <-typed:
		if ok {
			return strings.TrimSpace(line)
		}
	case <-d.ctx.Done():
	}
	fmt.Fprint(d.out, "\r\n")
	d.err = ErrCancelled
	return ""
}

// line takes Enter for the suggestion, and asks again for what it must have.
func (d *Dialog) line(prompt, suggestion string, optional bool) (answer string) {
	if suggestion != "" {
		prompt += " [" + suggestion + "]"
	}
	for again := true; again; again = answer == "" && !optional && d.err == nil {
		answer = cmp.Or(d.read(prompt+": ", false), suggestion)
	}
	return answer
}

// secret is line without echo. Enter takes the variable, if that is set.
func (d *Dialog) secret(prompt, variable string, optional bool) (answer string) {
	hint, reference := " (hidden): ", ""
	if os.Getenv(variable) != "" {
		hint, reference = " (hidden; Enter uses $"+variable+"): ", "${"+variable+"}"
	}
	for again := true; again; again = answer == "" && !optional && d.err == nil {
		answer = cmp.Or(d.read(prompt+hint, true), reference)
	}
	return answer
}

// An option is one answer on a menu.
type option struct{ name, meaning string }

// choose returns an option's name, or another that unlisted accepts.
func (d *Dialog) choose(prompt string, options []option, suggestion string, unlisted func(string) bool) string {
	if d.err != nil {
		return ""
	}
	fmt.Fprintf(d.out, "\n%s\n", prompt)
	for i, o := range options {
		fmt.Fprintf(d.out, "  %d. %-10s %s\n", i+1, o.name, o.meaning)
	}
	for {
		answer := strings.ToLower(d.line("Number or name", suggestion, false))
		if n, _ := strconv.Atoi(strings.TrimSuffix(answer, ".")); n >= 1 && n <= len(options) {
			answer = options[n-1].name
		}
		if d.err != nil {
			return ""
		} else if slices.ContainsFunc(options, func(o option) bool { return o.name == answer }) || unlisted != nil && unlisted(answer) {
			return answer
		}
		fmt.Fprintln(d.out, "That is not one of them.")
	}
}

func (d *Dialog) confirm(prompt string) bool {
	for {
		switch strings.ToLower(d.read(prompt+" [y/N]: ", false)) {
		case "y", "yes":
			return true
		case "", "n", "no":
			return false
		}
	}
}
