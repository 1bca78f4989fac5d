package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vikingbot/channels/markup"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime/engage"
)

// A Verdict is how far the bot took a message up.
type Verdict string

// The verdicts on a message.
const (
	Observed Verdict = "stayed quiet"
	Obeyed   Verdict = "command"
	// Considering has an unfinished turn, and the rest a finished one.
	Considering Verdict = "considering"
	Spoke       Verdict = "spoke"
	StoodDown   Verdict = "held back"
	Failed      Verdict = "failed"
)

// A Decision is whether the bot spoke on a message, and why. It holds nobody's words.
type Decision struct {
	Verdict Verdict
	Reason  string

	received time.Time
	// inclined is why it was or was not taken up.
	inclined string
	turns    []journal.Turn
}

// Decision is that on someone's message.
func (g *Gateway) Decision(r journal.Reader, m identity.Message, room identity.Room) (d Decision, err error) {
	if d.received, d.inclined, err = r.Arrival(m.ID); err != nil {
		return d, err
	}
	d.turns, err = r.TurnsFor(m.ID)
	switch {
	case m.Kind == identity.Command || m.Kind == identity.Reset:
		d.Verdict, d.Reason = Obeyed, "read without asking a model"
	case len(d.turns) == 0:
		d.Verdict, d.Reason = Observed, cmp.Or(d.inclined, string(g.usualReason(m, d.received, room)))
	default:
		d.inclined = cmp.Or(d.inclined, "it was addressed to the bot")
		switch d.Verdict, d.Reason = Spoke, d.inclined; d.turns[len(d.turns)-1].State {
		case journal.Waiting, journal.InOutbox:
			d.Verdict = Considering
		case journal.Silent, journal.Stopped:
			d.Verdict = StoodDown
		}
		if last := d.turns[len(d.turns)-1]; last.Trace.Note != "" {
			d.Verdict, d.Reason = StoodDown, d.inclined+", but "+last.Trace.Note
		} else if last.Failure != "" || last.State == journal.Undeliverable {
			d.Verdict = Failed
		}
	}
	return d, err
}

// Trace tells, line by line, what became of a message. It holds nobody's words
// and names no other room and no tool, so the message's own room may be shown it.
func (g *Gateway) Trace(r journal.Reader, m identity.Message, room identity.Room) ([]string, error) {
	d, err := g.Decision(r, m, room)
	lines := []string{"Received and admitted " + d.received.In(g.agent.Zone).Format("on 2 Jan at 15:04:05") + "."}
	switch d.Verdict {
	case Obeyed:
		lines = append(lines, "Read as a command, without asking a model.")
	case Observed:
		lines = append(lines, "Stayed silent, without asking a model: "+d.Reason+".")
	default:
		lines = append(lines, "Taken up: "+d.inclined+".")
	}
	for _, turn := range d.turns {
		if given := turn.Reply.Given; len(given) > 0 {
			here := len(slices.DeleteFunc(slices.Clone(given), func(id identity.MessageID) bool { return id.Room() != room.ID }))
			lines = append(lines, fmt.Sprintf("Drew on messages from here (%d), from other rooms that its readers could read (%d), and memories (%d).",
				here, len(given)-here, len(turn.Trace.Memories)))
		}
		if calls := len(turn.Trace.Tools); calls > 0 {
			lines = append(lines, fmt.Sprintf("Called tools (%d).", calls))
		}
		if turn.Tokens > 0 {
			lines = append(lines, fmt.Sprintf("Spent %d tokens.", turn.Tokens))
		}
		lines = append(lines, ending(turn, d.received))
	}
	return lines, err
}

// Workings are a turn with all that it was given. They are for the operator alone.
type Workings struct {
	Turn journal.Turn
	// Given leaves out the question.
	Given    []identity.Message
	Memories []identity.Memory
}

// Workings are those of each turn that a message started.
func (g *Gateway) Workings(question identity.MessageID) (all []Workings, err error) {
	turns, err := g.journal.TurnsFor(question)
	for _, turn := range turns {
		given, givenErr := g.journal.Messages(slices.DeleteFunc(slices.Clone(turn.Reply.Given), func(id identity.MessageID) bool { return id == question }))
		memories, memoriesErr := g.journal.Memories(turn.Trace.Memories)
		all, err = append(all, Workings{turn, given, memories}), errors.Join(err, givenErr, memoriesErr)
	}
	return all, err
}

// usual reports whether a reason need not be stored. One must be where
// usualReason, which goes by the settings and the clock, would miss it.
func (in *intake) usual(a *arrival, reason engage.Reason) bool {
	return (reason == engage.Chatter || reason == reasonMentionOnly || reason == engage.Direct) &&
		!in.g.playground() && in.mode(a.Room) == in.settings.EngageIn(a.Room.Alias.ID)
}

// usualReason is why a message with no stored reason got no turn. The commonest
// reasons are not stored, which spares most messages a write.
func (g *Gateway) usualReason(m identity.Message, received time.Time, room identity.Room) engage.Reason {
	if received.Sub(m.Time) > staleInGroup || room.Direct() {
		return "it came as history"
	} else if l := g.link(room.Channel); l != nil && (l.traits.Letters || l.settings.EngageIn(room.Alias.ID) == configs.Mention) {
		return reasonMentionOnly
	}
	return engage.Chatter
}

func ending(t journal.Turn, received time.Time) string {
	switch {
	case t.State == journal.Waiting:
		return "Not answered yet."
	case t.State == journal.InOutbox:
		return "The reply is waiting to be sent."
	case t.State == journal.Undeliverable:
		return "The reply could not be delivered."
	case t.Trace.Note != "":
		return "No reply: " + t.Trace.Note + "."
	case t.Failure != "":
		return "It failed; `vikingbot status` gives the operator the cause."
	}
	return fmt.Sprintf("The reply was delivered after %.1f s.", t.Ended.Sub(received).Seconds())
}

// why explains the message that the command replies to. Otherwise it explains
// the last message and, if that is another, the last one that was answered.
func (in *intake) why(a *arrival) (string, error) {
	messages, err := in.tx.Latest(identity.Conversation{Room: a.room.ID, Thread: a.Thread}, 0, a.room.Head, engage.Recent)
	if err != nil {
		return "", err
	}
	if a.ReplyTo != "" && a.ReplyTo != identity.MessageKey(a.Thread) {
		if m, err := in.tx.MessageByKey(a.room.ID, a.ReplyTo); err == nil {
			messages = []identity.Message{m}
		}
	}
	var explained []string
	for _, m := range slices.Backward(messages) {
		reply := m.Kind.Ours() && m.Answers != 0
		if reply {
			if m, err = in.tx.Message(a.room.ID.At(m.Answers)); journal.IgnoreMissing(err) != nil {
				return "", err
			}
		}
		if m.ID == 0 || m.Kind != identity.Said && m.Kind != identity.Asked || !reply && len(explained) > 0 {
			continue
		}
		lines, err := in.g.Trace(in.tx.Reader, m, a.room)
		if err != nil {
			return "", err
		}
		explained = append(explained, fmt.Sprintf("About the message of %s at %s:\n\n- %s",
			markup.Literal(m.Speaker.Name), m.Time.In(in.g.agent.Zone).Format("15:04"), strings.Join(lines, "\n- ")))
		if reply {
			break
		}
	}
	return cmp.Or(strings.Join(explained, "\n\n"), "There is nothing recent to explain."), nil
}

func (in *intake) usage(a *arrival) (string, error) {
	limits := in.g.config.Budget
	var lines []string
	for i, purse := range (journal.Spender{Room: a.room.ID, Peer: a.speaker.ID}).Purses() {
		spent, err := in.tx.Spent(in.g.agent.Meter.Today(), purse)
		if err != nil {
			return "", err
		}
		line := fmt.Sprintf("- %s: %d", []string{"In all", "Here", "For you"}[i], spent)
		if limit := []int64{limits.Account, limits.Room, limits.Person}[i]; limit > 0 {
			line += fmt.Sprintf(" of %d", limit)
		}
		lines = append(lines, line)
	}
	return "Tokens used today:\n\n" + strings.Join(lines, "\n"), nil
}
