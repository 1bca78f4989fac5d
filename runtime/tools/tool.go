// Package tools holds what a model may do besides write.
package tools

import (
	"context"
	"encoding/json"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
)

// A Tool acts within a turn's rights. It is safe for concurrent use.
type Tool interface {
	Spec() llm.Tool
	Effect() Effect
	// Run is called at most once for a call. Its error is shown to the model.
	Run(ctx context.Context, turn identity.Turn, call Call) (Result, error)
}

// A Topical tool changes something, and has lessons from earlier work recalled first.
type Topical interface {
	// Topic is what to recall lessons for.
	Topic(call Call) string
}

// A Call is one use of a tool.
type Call struct {
	// Arguments are a JSON object.
	Arguments json.RawMessage
	// Asked is when the turn's question was, in the asker's zone.
	Asked time.Time
	// Transcript is the call's alone while it runs. Tools named openviking_* get
	// the turn's own, and so run one at a time.
	Transcript *memoryclient.Transcript
	// Sources are the other rooms that have gone into the turn so far.
	Sources []identity.RoomID
	// Seen reports whether the model has been shown text, word for word, by a
	// person, the operator or a server, and did not write it first.
	Seen func(text string) bool
	// Question is the message that the turn answers.
	Question identity.MessageID
	// Desk is the turn's own conversation.
	Desk Desk
	// Tab is the turn's. It is only for tools that do not run side by side.
	Tab *budget.Tab
}

// A Desk acts in a turn's own conversation.
type Desk interface {
	// Post sends a message ahead of the reply. Files have a Name, a Type and Data.
	Post(ctx context.Context, markdown string, files []identity.File) error
	// Errand is the turn's right to have a task done later, as its speaker.
	Errand(task string) journal.Errand
	// Spawn has a task done in the background now, and reported here.
	Spawn(ctx context.Context, task string) error
}

// An Effect is what running a tool may do.
type Effect int

// The effects of a tool.
const (
	// Reads changes nothing. Such calls run side by side, and only they are
	// offered to guests, in read-only mode and in a turn that nobody asked for.
	Reads Effect = iota
	// Acts changes something within the turn's own room or workspace.
	Acts
	// Reaches may change something outside, so by default an admin approves each call.
	Reaches
)

// A Source offers tools that come and go.
type Source interface {
	// Tools returns those on offer now, in a stable order. It never blocks.
	Tools() []Tool
}

// MaxImageBytes is the largest image that every model API accepts: 5 MB in base64.
const MaxImageBytes = 3_750_000

// A Result is what the model is told.
type Result struct {
	Text string
	// Given are the stored messages that Text draws on.
	Given []identity.Message
	// Memories are the stored memories that it draws on.
	Memories []identity.Memory
	// Images are shown to the model with it.
	Images []llm.Image
	// Topic, if set, is what lessons from earlier work are recalled for and added.
	Topic string
}
