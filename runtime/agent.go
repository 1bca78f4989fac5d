// Package runtime decides whether to speak, and works out what to say.
package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/telemetry"
	"vikingbot/memoryclient"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
	"vikingbot/runtime/window"
	"vikingbot/sandbox"
)

// recallPatience is how long a reply waits for memory.
const recallPatience = 3 * time.Second

// An Agent is one persona. Its fields do not change once it is in use, and it
// is then safe for concurrent use.
type Agent struct {
	ID identity.AgentID
	// Character, if set, and then Persona open every prompt.
	Character *Character
	Persona   string
	// Skills, if set, returns what follows it and the rules.
	Skills func() string
	// Model is nil for an agent that can only quote. Judge, if set, is a cheaper
	// one that decides whether to speak unasked.
	Model, Judge llm.Model
	// Transcriber is nil for one that cannot hear recordings.
	Transcriber Transcriber
	Tools       []tools.Tool
	Sources     []tools.Source
	Policy      configs.Policy
	// Sandbox, if set, is where attachments are saved for tools.
	Sandbox *sandbox.Sandbox
	// Pinned names files of a turn's workspace there that its prompt holds.
	Pinned []string
	// ReadOnly withholds every tool that changes something.
	ReadOnly bool
	// NoRecall leaves memory out of prompts, though tools can still read it.
	NoRecall bool
	// MaxIterations bounds a turn's model calls, and RecallChars its evidence.
	MaxIterations, RecallChars int
	Zone                       *time.Location

	Journal *journal.Journal
	Window  *window.Window
	Memory  memoryclient.Memory
	Library memoryclient.Library
	Meter   *budget.Meter
	Probe   *telemetry.Probe
	Log     *slog.Logger
}

// A Transcriber turns speech into text.
type Transcriber interface {
	Transcribe(ctx context.Context, name, mediaType string, audio []byte) (string, llm.Usage, error)
}

// A Job is a question to answer.
type Job struct {
	// ID is the stored turn, under which the job's steps are kept.
	ID   journal.TurnID
	Turn identity.Turn
	Cue  journal.Cue
	// Question is a stored message or, for an errand, its task in its owner's name.
	Question identity.Message
	// Fragments are the speaker's messages that Question completes.
	Fragments []identity.MessageID
	Errand    *journal.Errand
	Tab       *budget.Tab
	Office    Office
	// Mention is how the question names the agent, if it does.
	Mention string
	// DisabledTools are hidden from the model, by name.
	DisabledTools []string
	// Fetch downloads an attachment by its Ref.
	Fetch func(ctx context.Context, ref string) ([]byte, error)
	// Report is told of progress, from the goroutine that called Answer.
	Report func(Progress)
}

// Progress is something that happened on the way to an answer.
type Progress struct {
	Stage Stage
	Text  string
}

// A Stage is a kind of progress.
type Stage int

// The stages of a turn.
const (
	// Iteration starts a model call, and voids the content so far.
	Iteration Stage = iota
	// Reasoning and Content carry the next piece of text.
	Reasoning
	Content
	// ToolCall carries a tool's name, then its arguments in parentheses.
	ToolCall
	ToolResult
)

// An Answer is the outcome of a job.
type Answer struct {
	// Text is Markdown, or empty for silence.
	Text string
	// Kind is Answered for a model's words, and otherwise Notice.
	Kind identity.Kind
	Provenance
	// Recalled is the evidence that the model was shown unasked.
	Recalled string
	Tools    []journal.ToolUse
	// Acted is set if a tool may have changed something.
	Acted bool
}

// Answer works out the reply to a job, going on from its stored steps if it has
// any. With a *Wait, the job is to be given again later.
func (a *Agent) Answer(ctx context.Context, job Job) (Answer, error) {
	style, err := a.Journal.Style(job.Turn.Speaker().ID)
	if err != nil {
		return Answer{}, err
	}
	w := &work{Agent: a, Job: job, style: style, zone: style.Zone(a.Zone)}
	w.transcript = memoryclient.NewTranscript(job.Turn, w.zone)
	w.Question = w.hear(ctx, w.Question)
	if w.fragments, err = a.Journal.Messages(job.Fragments); err != nil {
		return Answer{}, err
	}
	w.fragments = slices.DeleteFunc(w.fragments, func(m identity.Message) bool { return !m.Kind.Dialogue() })
	if a.Model == nil {
		return w.quote(ctx)
	}
	if err := w.gather(ctx); err != nil {
		return Answer{}, err
	}
	err = w.converse(ctx)
	return w.answer, err
}

// A Recalled is all that memory adds to a prompt.
type Recalled struct {
	// Text is the memories, and then the evidence.
	Text     string
	Memories []identity.Memory
	Messages []identity.Message
}

// Recall is what a turn is given for a query, within its budget. With an error,
// it holds whatever could be had.
func (a *Agent) Recall(ctx context.Context, turn identity.Turn, q memoryclient.Query) (Recalled, error) {
	if q.Transcript == nil {
		q.Transcript = memoryclient.NewTranscript(turn, q.Asked.Location())
	}
	reminder, remindErr := a.Library.Remind(ctx, turn, q)
	if reminder.Text != "" {
		q.Budget -= utf8.RuneCountInString(reminder.Text) + 1
	}
	found, err := a.Memory.Recall(ctx, turn, q)
	return Recalled{strings.TrimSpace(reminder.Text + "\n" + found.Text), reminder.Memories, found.Messages}, errors.Join(remindErr, err)
}

// work is one job in progress.
type work struct {
	*Agent
	Job
	style      identity.Style
	zone       *time.Location // the speaker's
	transcript *memoryclient.Transcript
	// transcribing is held by the running call that has the transcript.
	transcribing sync.Mutex
	fragments    []identity.Message
	context      promptContext
	steps        []llm.Message
	// events holds the last that happened to each unfinished call of an earlier attempt.
	events map[string]journal.Entry
	hearsay
	answer Answer
}

func (w *work) report(stage Stage, text string) {
	if w.Report != nil {
		w.Report(Progress{stage, text})
	}
}

// query asks about the question, leaving out what came with it or after it, and
// what is shown already.
func (w *work) query(budget int, shown []identity.Message) memoryclient.Query {
	known := append(slices.Clone(w.Fragments), w.Question.ID)
	for i := range shown {
		known = append(known, shown[i].ID)
	}
	first := slices.Min(known)
	var text string
	for _, m := range append(w.fragments[:len(w.fragments):len(w.fragments)], w.Question) {
		text += strings.Replace(m.Body(), w.Mention, "", 1) + "\n"
	}
	return memoryclient.Query{
		Text: strings.TrimSpace(text), Asked: w.Question.Time.In(w.zone), Budget: budget, Transcript: w.transcript,
		Skip: func(id identity.MessageID) bool {
			return id >= first && (id >= w.Question.ID || slices.Contains(known, id))
		},
	}
}

func jsonText(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
