package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

const (
	// maxResultChars caps one tool result. It is above the size of any tool's own pages.
	maxResultChars = 24_000
	maxSideBySide  = 8
	auditedChars   = 2000
	maxNameChars   = 64
	// memoryTools starts the names of the tools that write with the turn's transcript.
	memoryTools = "openviking_"
	// heldBack starts the error of a call that is to be thought over.
	heldBack = "not done yet. "
)

var errInterrupted = errors.New("the call was interrupted, and may or may not have taken effect")

// A call is one that the model has asked for, and that has no result yet.
type call struct {
	llm.Call
	// key names it in the audit log.
	key string
	// tool is nil if it is not to run. err then says why.
	tool   tools.Tool
	result tools.Result
	err    error
}

// pending lists the calls of the model's last message that have no result.
func (w *work) pending() (calls []*call) {
	for i, step := range slices.Backward(w.steps) {
		if step.Role == llm.Assistant {
			for n, c := range step.Calls[len(w.steps)-1-i:] {
				calls = append(calls, &call{Call: c, key: fmt.Sprint(i, ".", len(w.steps)-1-i+n)})
			}
			break
		}
	}
	return calls
}

// runCalls gives each pending call a result, in order. Neighbours that only
// read run side by side. Each start is stored first, so none runs twice.
func (w *work) runCalls(ctx context.Context, offered []tools.Tool) error {
	for calls := w.pending(); len(calls) > 0; calls = w.pending() {
		var group []*call
		for _, c := range calls[:min(len(calls), maxSideBySide)] {
			c.tool = named(offered, c.Name)
			alone := c.tool != nil && (c.tool.Effect() != tools.Reads || w.supervised(c))
			if alone && len(group) > 0 {
				break
			}
			if err := w.vet(ctx, c); err != nil {
				return err
			}
			if group = append(group, c); alone {
				break
			}
		}
		if err := w.runGroup(ctx, group); err != nil {
			return err
		}
	}
	return nil
}

// vet takes the tool from a call that must not run. It fails with a Wait if an
// admin has yet to decide.
func (w *work) vet(ctx context.Context, c *call) (err error) {
	switch {
	case w.events[c.key].Event == journal.Started:
		c.err = errInterrupted
	case c.tool == nil:
		c.err = errors.New("there is no such tool")
	case !strings.HasPrefix(strings.TrimSpace(c.Arguments), "{") || !json.Valid([]byte(c.Arguments)):
		c.err = errors.New("the arguments are not a JSON object, so the tool was not run")
	case w.events[c.key].Event == "" && w.forewarn(ctx, c):
	case w.supervised(c):
		err = w.seekApproval(ctx, c)
	}
	if c.err == nil && err == nil {
		c.err = w.unpack(c)
	}
	if c.err != nil {
		c.tool = nil
	}
	return err
}

// supervised reports whether a call is an admin's to decide. One that has been
// put to them stays so, whatever the settings say by now.
func (w *work) supervised(c *call) bool {
	return w.needsApproval(c.tool) || w.events[c.key].Code != ""
}

// forewarn holds back a write for which there are lessons that the model has not
// seen, once in a turn, and with it the changes that were to follow it.
func (w *work) forewarn(ctx context.Context, c *call) bool {
	warned := slices.IndexFunc(w.steps, func(m llm.Message) bool { return m.Failed && strings.HasPrefix(m.Text, "Error: "+heldBack) })
	if warned >= 0 {
		if c.tool.Effect() != tools.Reads && !slices.ContainsFunc(w.steps[warned:], func(m llm.Message) bool { return m.Role == llm.Assistant }) {
			c.err = errors.New(heldBack + "It follows a call that was held back")
		}
	} else if topical, ok := c.tool.(tools.Topical); ok {
		if lessons := w.lessons(ctx, topical.Topic(w.toolCall(c))); lessons != "" {
			c.err = errors.New(heldBack + "First weigh these, and then call again:\n" + lessons)
		}
	}
	return c.err != nil
}

// lessons are the agent's on a topic, but for those that the turn has been given.
func (w *work) lessons(ctx context.Context, topic string) string {
	const most, weakest = 3, 0.5
	if topic == "" || w.NoRecall {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, recallPatience)
	defer cancel()
	matches, _ := w.Library.Find(ctx, w.Turn, topic, 10*most) // memory is advisory
	var lines []string
	for _, m := range matches {
		if m.Type.Lesson() && m.Score >= weakest && len(lines) < most && !slices.Contains(w.answer.Memories, m.ID) {
			lines = append(lines, w.transcript.Memory(m.Memory, memoryclient.Full))
			w.answer.add(w.Turn.Room().ID, nil, []identity.Memory{m.Memory})
		}
	}
	return strings.Join(lines, "\n")
}

func (w *work) toolCall(c *call) tools.Call {
	transcript := w.transcript
	if !strings.HasPrefix(c.Name, memoryTools) {
		transcript = memoryclient.NewTranscript(w.Turn, w.zone)
	}
	return tools.Call{
		Arguments: []byte(c.Arguments), Asked: w.Question.Time.In(w.zone), Transcript: transcript,
		Sources: w.answer.Sources, Seen: w.seen, Question: w.Question.ID, Desk: desk{w}, Tab: w.Tab,
	}
}

func (w *work) entry(c *call, event journal.Event) journal.Entry {
	return journal.Entry{
		Room: w.Turn.Room().ID, Sources: w.answer.Sources, Peer: w.Turn.Speaker(),
		Turn: w.Job.ID, Call: c.key, Tool: memoryclient.Clip(c.Name, maxNameChars), Event: event,
	}
}

func (w *work) runGroup(ctx context.Context, group []*call) error {
	if err := w.Journal.Write(ctx, func(tx *journal.Tx) (err error) {
		// A turn is stopped in the journal a moment before its context ends.
		if err := tx.Ongoing(w.Job.ID); err != nil {
			return err
		}
		for _, c := range group {
			if entry := w.entry(c, journal.Started); c.tool != nil {
				if c.tool.Effect() != tools.Reads {
					entry.Arguments = memoryclient.Clip(c.Arguments, auditedChars)
				}
				err = errors.Join(err, tx.Audit(entry))
			}
		}
		return err
	}); err != nil {
		return err
	}
	var running sync.WaitGroup
	for _, c := range group {
		if w.report(ToolCall, c.Name+"("+c.Arguments+")"); c.tool != nil {
			running.Go(func() { w.watchedRun(ctx, c) })
		}
	}
	running.Wait()
	for _, c := range group {
		if err := w.recordResult(ctx, c); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *work) run(ctx context.Context, c *call) {
	if strings.HasPrefix(c.Name, memoryTools) {
		w.transcribing.Lock()
		defer w.transcribing.Unlock()
	}
	defer func() {
		if cause := recover(); cause != nil {
			w.Log.Error("a tool crashed; please report this", "tool", c.Name, "error", cause)
			c.err = errors.New("the tool crashed")
		}
	}()
	if c.result, c.err = c.tool.Run(ctx, w.Turn, w.toolCall(c)); c.err != nil && ctx.Err() != nil {
		c.err = errInterrupted
	}
}

func (w *work) recordResult(ctx context.Context, c *call) error {
	m := llm.Message{Role: llm.ToolResult, CallID: c.ID, Text: memoryclient.Clip(c.result.Text, maxResultChars), Images: c.result.Images}
	entry := w.entry(c, journal.Done)
	if c.err != nil {
		m = llm.Message{Role: llm.ToolResult, CallID: c.ID, Text: memoryclient.Clip("Error: "+c.err.Error(), maxResultChars), Failed: true}
		entry.Event = journal.Failed
	} else if lessons := w.lessons(ctx, c.result.Topic); lessons != "" {
		m.Text = "# What you have learnt about this\n" + lessons + "\n\n" + m.Text
	}
	w.give(c.result.Given, c.result.Memories)
	w.report(ToolResult, m.Text)
	if c.tool == nil {
		if !errors.Is(c.err, errInterrupted) {
			entry.Event = journal.Skipped
		}
		return w.record(ctx, m, entry)
	}
	w.answer.Tools = append(w.answer.Tools, journal.ToolUse{Tool: c.Name, Failed: m.Failed})
	w.answer.Acted = w.answer.Acted || c.tool.Effect() != tools.Reads
	return w.record(ctx, m, entry)
}
