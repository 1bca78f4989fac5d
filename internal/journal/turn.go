package journal

import (
	"time"

	"vikingbot/identity"
)

// A TurnID numbers turns in the order in which they were queued.
type TurnID = identity.TurnID

// A State is how far a turn has come. Those from Delivered on are final.
type State int

// The states of a turn. Their numbers are stored.
const (
	// Waiting has no reply yet.
	Waiting State = iota
	// InOutbox has a stored reply, not yet sent in full.
	InOutbox
	// Delivered has its reply among the room's messages.
	Delivered
	// Silent chose to say nothing.
	Silent
	// Stopped was cancelled, or its question was deleted.
	Stopped
	// Undeliverable has a reply that the platform would not take.
	Undeliverable
)

// A Turn is one piece of work in a conversation's queue, and then its reply in
// the outbox.
type Turn struct {
	ID           TurnID
	Conversation identity.Conversation
	// Lane names the turns of its room that run in order with it.
	Lane string
	// Due is when it may go on, or zero for at once. Others pass it meanwhile.
	Due time.Time
	Cue Cue
	// Asker is zero if nobody asked.
	Asker   identity.PeerID
	Agent   identity.AgentID
	Channel identity.ChannelID
	// Question is zero for a notice that answers no stored message.
	Question identity.MessageID
	Created  time.Time
	State    State
	// Attempts counts the starts, of thinking or of sending again, that neither finished nor were shut down.
	Attempts int
	Request  Request
	Reply    Reply
	// Draft is the channel's handle on the reply as streamed so far.
	Draft string
	// Sent are the keys of the reply's parts that the platform has taken.
	Sent []identity.MessageKey
	// Failure tells the operator what went wrong, if anything did.
	Failure string
	Trace   Trace
	// Drew is what had gone into it by its last step. Unlike Reply's, it outlasts a failure or a stop.
	Drew Provenance
	// Tokens is what it has cost, Answer its reply's message, and Ended when it
	// reached a final state.
	Tokens int
	Answer identity.MessageID
	Ended  time.Time
}

// A Queue is the turns that run in order: a conversation's, or one errand.
type Queue struct {
	Room identity.RoomID
	Lane string
}

// Queue is the one that the turn is in.
func (t Turn) Queue() Queue { return Queue{t.Conversation.Room, t.Lane} }

// Stoppable reports whether /stop ends an unfinished turn. A notice still goes
// out, unless it asks for approval.
func (t Turn) Stoppable() bool {
	return t.State == Waiting || t.Reply.Kind == identity.Answered || t.Reply.Approval != ""
}

// A Cue is what set a turn off.
type Cue int

// The cues of a turn. Their numbers are stored.
const (
	// Addressed is a message that is meant for the bot.
	Addressed Cue = iota
	// Always is any other message, in a room where the bot answers all.
	Always
	// Offer is an open question to the room.
	Offer
	// Unsure is a message that may be meant for the bot.
	Unsure
	// Spawned and Scheduled are errands.
	Spawned
	Scheduled
)

// Unasked reports whether nobody expects an answer to such a turn.
func (c Cue) Unasked() bool { return c == Always || c.Volunteered() }

// Volunteered reports whether the bot itself chose to consider speaking.
func (c Cue) Volunteered() bool { return c == Offer || c == Unsure }

// A Trace is how a turn came to its end. It holds nobody's words.
type Trace struct {
	// Note says why there was no reply.
	Note     string              `json:"note,omitempty"`
	Tools    []ToolUse           `json:"tools,omitempty"`
	Memories []identity.MemoryID `json:"memories,omitempty"`
}

// Provenance is what went into a piece of work.
type Provenance struct {
	Given    []identity.MessageID `json:"given,omitempty"`
	Memories []identity.MemoryID  `json:"memories,omitempty"`
	// Sources are the other rooms that those came from or drew on.
	Sources []identity.RoomID `json:"sources,omitempty"`
}

// A ToolUse is one call of a tool.
type ToolUse struct {
	Tool   string `json:"tool"`
	Failed bool   `json:"failed,omitempty"`
}

// A Request is who asked, and how to reach them.
type Request struct {
	Asker         identity.Alias      `json:"asker"`
	Role          identity.Role       `json:"role"`
	ReplyTo       identity.MessageKey `json:"reply_to,omitempty"`
	Route         string              `json:"route,omitempty"`
	DisabledTools []string            `json:"disabled_tools,omitempty"`
	// Mention is how the question names the bot.
	Mention string `json:"mention,omitempty"`
	// Member is set if the platform called the asker a full member.
	Member bool `json:"member,omitempty"`
	// Fragments are the asker's messages just before the question, which it completes.
	Fragments []identity.MessageID `json:"fragments,omitempty"`
	// Aside is set for something that another turn posts on its way.
	Aside bool `json:"aside,omitempty"`
	// Errand stands in for the question of a turn that has none.
	Errand *Errand `json:"errand,omitempty"`
}

// A Reply is a turn's answer, in Markdown.
type Reply struct {
	Text string        `json:"text"`
	Kind identity.Kind `json:"kind"`
	Time time.Time     `json:"time"`
	// Files follow the text.
	Files []Upload `json:"files,omitempty"`
	// Approval is the code of the request that it puts, if any.
	Approval string `json:"approval,omitempty"`
	// Acted is set if tools ran for it, so that its turn must not start over.
	Acted bool `json:"acted,omitempty"`
	// Sources are the other rooms that went into it, and Given every message
	// that the model was shown.
	Sources []identity.RoomID    `json:"sources,omitempty"`
	Given   []identity.MessageID `json:"-"`
}

// An Upload is a file to post.
type Upload struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// Empty reports whether there is nothing to post.
func (r Reply) Empty() bool { return r.Text == "" && len(r.Files) == 0 }

// Quotes reports whether the reply copies people's words. Its text is not kept
// past the outbox, where it would outlast their edits and deletions.
func (r Reply) Quotes() bool { return r.Kind == identity.Notice && len(r.Given) > 0 }
