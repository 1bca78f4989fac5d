// Package hook answers Claude Code's hooks: it recalls before a prompt, captures
// after a turn, and hands over at a compaction.
//
// A hook that Claude Code waits for gives up after Patience. One that runs in
// the background beside it then does, without haste, whatever is left undone.
package hook

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"vikingbot/gateway/mcp"
	"vikingbot/internal/secret"
)

const (
	// Patience leaves 100 ms enough room to start and end the process.
	Patience = 60 * time.Millisecond
	// A hook in the background first lets the other end, and the transcript be written.
	pause, longPatience = 300 * time.Millisecond, 25 * time.Second

	maxEventBytes = 32 << 20
	// The most characters that are sent of each part of a session.
	maxWords, maxHandover = 4000, 16_000
	// maxContext keeps within the 10,000 characters that Claude Code takes from a hook.
	maxContext = 9500
)

// A Hook handles one event.
type Hook struct {
	Perform mcp.Performer
	// Dir holds how far each transcript is captured, and which turns never may be.
	Dir string
	// Background is set where Claude Code does not wait.
	Background bool
	// NoCapture passes over what is said, for good.
	NoCapture bool
	// Credentials are kept out of all that is sent, like those that can be recognised.
	Credentials []string
}

// An event is what Claude Code writes to a hook's standard input.
type event struct {
	Name       string `json:"hook_event_name"`
	Session    string `json:"session_id"`
	Transcript string `json:"transcript_path"`
	Dir        string `json:"cwd"`
	Root       string `json:"session_root_dir"`
	// Subagent is set for work that is not the person's own conversation.
	Subagent  string `json:"agent_id"`
	Source    string `json:"source"`
	Prompt    string `json:"prompt"`
	LastReply string `json:"last_assistant_message"`

	digest string
}

// An answer is a recall for an event. Its text may be empty.
type answer struct {
	event
	text string
}

// lenient reads what JavaScript writes, which may hold half a character.
var lenient = jsontext.AllowInvalidUTF8(true)

// Run handles the event on in. It returns in time whatever it is waiting for,
// and writes to out only a whole answer. Its error must not stop the agent.
func (h Hook) Run(ctx context.Context, in io.Reader, out io.Writer) error {
	patience := Patience
	if h.Background {
		patience = longPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var a answer
	done := make(chan error, 1)
	go func() {
		defer func() {
			if recover() != nil { // a panic's exit status would block the prompt
				done <- errors.New("the hook failed")
			}
		}()
		var err error
		a, err = h.handle(ctx, in)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return fmt.Errorf("memory did not answer within %v", patience)
	case err := <-done:
		if err != nil || a.Name == "" {
			return err
		}
		return h.give(a, out)
	}
}

func (h Hook) handle(ctx context.Context, in io.Reader) (none answer, _ error) {
	var e event
	input, err := io.ReadAll(io.LimitReader(in, maxEventBytes))
	if err != nil || json.Unmarshal([]byte(strings.TrimPrefix(string(input), "\ufeff")), &e, lenient) != nil || e.Session == "" {
		return none, errors.New("standard input must be one of Claude Code's hook events, as JSON")
	} else if e.digest = digest(string(input)); e.Subagent != "" {
		return none, nil
	}
	if h.Background {
		time.Sleep(pause)
	}
	switch e.Name {
	case "UserPromptSubmit":
		if e.Source == "system" || !typed(e.Prompt) {
			return none, nil
		}
		return h.recall(ctx, e, func() (mcp.Recall, error) { return mcp.Recall{Prompt: e.Prompt, Session: e.Session}, nil })
	case "SessionStart":
		if e.Source != "compact" {
			return none, nil
		}
		// What was recalled has left the context, and so have the session's own words.
		return h.recall(ctx, e, func() (mcp.Recall, error) {
			prompts, err := lastPrompts(ctx, e.Transcript)
			return mcp.Recall{Prompt: prompts}, err
		})
	case "Stop", "PreCompact", "PostCompact":
		return none, h.capture(ctx, e)
	case "SessionEnd":
		return none, errors.Join(h.capture(ctx, e), h.sweep())
	}
	return none, nil
}

func (h Hook) recall(ctx context.Context, e event, ask func() (mcp.Recall, error)) (none answer, _ error) {
	if h.Background && load[given](h, e.Session).Event == e.digest {
		return none, nil
	}
	question, err := ask()
	if question.Prompt = h.clean(question.Prompt, maxWords); err != nil || question.Prompt == "" {
		return none, err
	}
	text, err := h.perform(ctx, mcp.RecallOperation, question)
	return answer{e, fmt.Sprintf("%.*s", maxContext, text)}, err
}

// give adds a recall to the agent's context, unless that ends with the same one.
func (h Hook) give(a answer, out io.Writer) error {
	last := load[given](h, a.Session)
	if a.Name == "SessionStart" && last.Event != a.digest {
		last.Text = ""
	}
	if a.text == "" || digest(a.text) == last.Text {
		return save(h, a.Session, given{a.digest, last.Text})
	}
	type context struct {
		Event string `json:"hookEventName"`
		Text  string `json:"additionalContext"`
	}
	return errors.Join(save(h, a.Session, given{a.digest, digest(a.text)}), json.MarshalWrite(out, struct {
		Output context `json:"hookSpecificOutput"`
	}{context{a.Name, a.text}}, lenient))
}

func (h Hook) perform(ctx context.Context, operation string, arguments any) (string, error) {
	encoded, err := json.Marshal(arguments, lenient)
	if err != nil {
		return "", err
	}
	return h.Perform(ctx, operation, encoded)
}

// clean is the start of a text, without credentials. It looks past the cut, so
// as to leave no part of one.
func (h Hook) clean(text string, chars int) string {
	text = strings.TrimSpace(secret.Redact(fmt.Sprintf("%.*s", chars+2000, text), h.Credentials...))
	if start := fmt.Sprintf("%.*s", chars, text); len(start) < len(text) {
		return start + "…"
	}
	return text
}

// project is the name of the folder that is worked in.
func (e event) project() string {
	if e.Root != "" {
		return filepath.Base(e.Root)
	}
	return filepath.Base(e.Dir)
}
