package gateway

import (
	"strings"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/runtime/engage"
)

// MaxTextChars is the longest message. A platform's is cut there.
const MaxTextChars = 200_000

// An arrival is a message on its way in, with all that has been found out about it.
type arrival struct {
	channels.Message
	Submission Submission
	// addressed is the platform's word that it is for the bot.
	addressed bool
	command   command
	argument  string

	id      identity.MessageID
	room    identity.Room
	speaker identity.Peer

	mind      mind
	before    []engage.Heard
	heard     engage.Heard
	judged    engage.Decision
	continues *journal.Turn
	// answered is set once it has a turn.
	answered bool
}

// message admits, judges and stores one message, and queues its turn if it has one.
func (in *intake) message(m channels.Message, s Submission) (Receipt, error) {
	if room := m.Room.Alias; m.Key == "" || room.ID == "" || m.From.Alias.ID == "" {
		in.after(func() { in.log.Warn("dropped a message without a key, a room or a speaker", "room", room) })
		return Receipt{}, nil
	}
	if m.Time.IsZero() {
		m.Time = in.tx.Now
	}
	m.Content = tidy(m.Content)
	a := &arrival{Message: m, Submission: s}
	if !m.Passive && !m.From.Bot {
		if c, argument := in.parseCommand(m); c.binding || in.mode(m.Room) != configs.Silent {
			a.command, a.argument = c, argument
		}
	}
	a.addressed = !m.Passive && (m.Room.Direct || m.Mention != "" || m.ToBot || a.command.run != nil)
	if ok, err := in.admit(a); !ok || m.Empty() {
		return Receipt{}, err
	}
	if ok, err := in.respect(a); !ok {
		return Receipt{}, err
	}
	if busy, err := in.locate(a); busy || err != nil {
		return Receipt{Busy: busy}, err
	}
	stored := identity.Message{Key: m.Key, Thread: m.Thread, Speaker: a.speaker, Time: m.Time, ReplyTo: m.ReplyTo, Content: m.Content}
	if m.Passive {
		id, err := in.tx.Append(m.Room.Alias, stored)
		return Receipt{ID: id}, err
	}
	d, err := in.judge(a)
	switch {
	case err != nil:
		return Receipt{}, err
	case a.command.run != nil:
		return in.obey(a, stored, d.speak)
	}
	return in.converse(a, stored, d)
}

// locate stores a message's speaker and room. It reports a room that is too
// busy for a submission that must be alone.
func (in *intake) locate(a *arrival) (busy bool, err error) {
	if a.speaker, err = in.tx.Meet(sighting(a.From)); err != nil {
		return false, err
	}
	if room, err := in.tx.Room(a.Room.Alias); a.Submission.Alone && err == nil && !a.command.urgent {
		if busy, err := in.tx.Busy(room.ID); busy || err != nil {
			return busy, err
		}
	}
	if a.room, err = in.describe(a.Room, a.speaker.ID); err != nil {
		return false, err
	}
	if !a.addressed && !a.Passive && a.ReplyTo != "" && a.ReplyTo != identity.MessageKey(a.Thread) {
		earlier, err := in.tx.MessageByKey(a.room.ID, a.ReplyTo)
		a.addressed = earlier.Kind.Ours()
		return false, journal.IgnoreMissing(err)
	}
	return false, nil
}

// judge decides on a message. A request to be quiet becomes a command.
func (in *intake) judge(a *arrival) (d decision, err error) {
	if a.command.run == nil {
		if err := in.listen(a); err != nil {
			return d, err
		}
		if length, _ := a.heard.AsksQuiet(); a.judged.Reason == engage.Hushed && !a.Room.Direct && !a.From.Bot && (a.addressed || in.mode(a.Room) != configs.Mention) {
			a.command.run = func(in *intake, a *arrival) (string, error) { return in.hush(a, length) }
		} else if a.continues, err = in.continued(a); err != nil {
			return d, err
		}
	}
	if d, err = in.decide(a); d.speak && d.reason == reasonFragment {
		d.cue = a.continues.Cue
	}
	return d, err
}

// converse stores a message that is no command.
func (in *intake) converse(a *arrival, stored identity.Message, d decision) (receipt Receipt, err error) {
	typedIn := a.Thread
	if a.addressed || d.speak && d.cue == journal.Addressed {
		stored.Kind = identity.Asked
	}
	if d.speak && a.continues != nil {
		a.Thread = a.continues.Conversation.Thread
	} else if d.speak && in.traits.AnswersInThread && !a.Room.Direct && a.Thread == "" {
		a.Thread = identity.ThreadID(a.Key)
	}
	if stored.Kind == identity.Asked {
		stored.Thread = a.Thread
	}
	if a.id, err = in.tx.Append(a.Room.Alias, stored); err != nil {
		return receipt, err
	}
	if receipt.ID = a.id; a.id == 0 {
		// A repeat may be the first copy to show that it is addressed to this login.
		first, err := in.tx.MessageByKey(a.room.ID, a.Key)
		if err != nil || !d.speak || !a.addressed && first.Time.Before(in.tx.Now.Add(-fragmentGap)) || first.Kind != identity.Said && first.Kind != identity.Asked {
			return receipt, err
		}
		a.id, a.continues = first.ID, nil
	} else if stored.Thread == typedIn {
		in.minds.Add(a.room.ID, mind{a.id.Seq(), a.mind.revision, engage.Keep(a.mind.recent, a.heard)})
	}
	if in.countDecision(d); d.speak {
		if receipt.Queued, err = in.start(a, d); !receipt.Queued || err != nil {
			return receipt, err
		}
		in.asks.Add(asker{a.room.ID, a.speaker.ID}, ask{a.id, typedIn, a.Time, engage.Whole(a.Text), a.Mention != ""})
	}
	if !in.usual(a, d.reason) {
		err = in.tx.SetReason(a.id, string(d.reason))
	}
	if err == nil && stored.Kind == identity.Asked {
		err = in.noteObjection(a)
	}
	return receipt, err
}

// turn is a message's turn, with its speaker's role as it is now.
func (in *intake) turn(a *arrival) (journal.Turn, error) {
	role, err := in.role(a.From)
	return journal.Turn{
		Conversation: identity.Conversation{Room: a.room.ID, Thread: a.Thread}, Channel: in.id, Question: a.id, Asker: a.speaker.ID,
		Request: journal.Request{
			Asker: a.From.Alias, Role: role, Member: a.From.Member, ReplyTo: a.Key, Route: a.Route, Mention: a.Mention, DisabledTools: a.Submission.DisabledTools,
		},
	}, err
}

// start queues a message's turn. One that nobody asked for leaves people time to answer.
func (in *intake) start(a *arrival, d decision) (bool, error) {
	t, err := in.turn(a)
	if t.Cue = d.cue; d.cue.Volunteered() {
		t.Due = in.tx.Now.Add(in.g.config.Unasked.Wait)
	}
	if a.continues != nil && err == nil {
		err = in.takeOver(&t, *a.continues)
	}
	if err != nil {
		return false, err
	}
	return in.queue(t)
}

// answer queues a ready reply to a message.
func (in *intake) answer(a *arrival, reply journal.Reply) (_ bool, err error) {
	t, err := in.turn(a)
	if t.Reply = reply; err == nil {
		a.answered, err = in.queue(t)
	}
	return a.answered, err
}

func sighting(p channels.Person) journal.Sighting {
	return journal.Sighting{Alias: p.Alias, Name: p.Name, Bot: p.Bot}
}

// tidy makes content storable in any database, and bounds it.
func tidy(c identity.Content) identity.Content {
	clean := func(text string) string {
		return memoryclient.Clip(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", ""), MaxTextChars)
	}
	tidied := identity.Content{Text: clean(c.Text), Files: c.Files}
	for _, q := range c.Quotes {
		tidied.Quotes = append(tidied.Quotes, identity.Quote{Author: q.Author, Text: clean(q.Text)})
	}
	return tidied
}
