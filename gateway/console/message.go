package console

import (
	"slices"
	"strings"
	"time"

	"vikingbot/channels/markup"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

// lineChars is how much of a message is shown among others.
const lineChars = 3000

// A line is a message as the admin may see it.
type line struct {
	ID      identity.MessageID
	Speaker identity.Peer
	Time    time.Time
	Text    string
	Veil    veil
	// Ours is set for the bot's own, and Answers is then the message that it answers, if any.
	Ours    bool
	Answers identity.MessageID
	// Unkept is set for a notice that held people's words.
	Erased, Unkept, Threaded bool

	// In a timeline, Day is set where one begins, and Marked on the message that was sought.
	Day      string
	Marked   bool
	Decision *gateway.Decision
	// Room is set where the message is shown outside its timeline.
	Room *place
}

func (v *visit) line(m identity.Message, chars int) line {
	l := line{
		ID: m.ID, Speaker: m.Speaker, Time: v.Local(m.Time), Veil: v.veil(m.ID.Room(), m.Sources...), Ours: m.Kind.Ours(),
		Erased: m.Kind == identity.Deleted, Unkept: m.Kind == identity.Notice && m.Text == journal.Quotations, Threaded: m.Thread != "",
	}
	if l.Ours {
		if l.Speaker.Name = v.Config.Name; m.Answers != 0 {
			l.Answers = m.ID.Room().At(m.Answers)
		}
	}
	if len(l.Veil) == 0 {
		if l.Text = memoryclient.Clip(m.Body(), chars); l.Ours {
			l.Text = plain(l.Text)
		}
	}
	return l
}

// plain is what the bot's Markdown says, as text.
func plain(markdown string) string {
	var text strings.Builder
	for _, part := range (markup.Format{Dialect: &markup.Dialect{}}).Split(markdown) {
		text.WriteString(part.Plain)
	}
	return text.String()
}

func (v *visit) lines(messages []identity.Message) []line {
	return each(messages, func(m identity.Message) line { return v.line(m, lineChars) })
}

// quoted is lines that say where they are from.
func (v *visit) quoted(messages []identity.Message) []line {
	lines := v.lines(messages)
	for i := range lines {
		lines[i].Room = new(v.place(lines[i].ID.Room()))
	}
	return lines
}

type tracePage struct {
	Room    place
	Message line
	Steps   []string
	Turns   []workings
	// Memories are those that cite it.
	Memories []card
}

// workings are what went into a turn, and what came of it.
type workings struct {
	Given    []line
	Memories []card
	Tools    []journal.ToolUse
	Calls    []call
	Failure  string
	Reply    []line
}

// trace shows all that became of a message or, for a reply, of its question.
func trace(v *visit) (string, any) {
	v.Section, v.Title = "Rooms", "Trace"
	id := v.number[identity.MessageID]("id")
	p := tracePage{Room: v.room(id.Room())}
	m := v.got(v.Journal.Message(id))
	if p.Message = v.line(m, gateway.MaxTextChars); len(p.Message.Veil) > 0 || v.err != nil {
		return "message", p
	}
	p.Memories = v.cards(slices.DeleteFunc(v.got(v.Journal.Citing(id, id)), func(m identity.Memory) bool { return m.SupersededBy != 0 }), memoryclient.Abstract)
	if p.Message.Ours {
		return "message", p
	}
	for _, step := range v.got(v.Gateway.Trace(v.Journal.Reader, m, p.Room.Room)) {
		p.Steps = append(p.Steps, plain(step))
	}
	for _, w := range v.got(v.Gateway.Workings(id)) {
		turn := workings{Given: v.quoted(w.Given), Memories: v.cards(w.Memories, memoryclient.Abstract), Tools: w.Turn.Trace.Tools, Failure: w.Turn.Failure}
		turn.Calls = v.calls(v.got(v.Journal.AuditOf(w.Turn.ID)))
		turn.Reply = v.lines(v.got(v.Journal.Messages([]identity.MessageID{w.Turn.Answer})))
		p.Turns = append(p.Turns, turn)
	}
	return "message", p
}
