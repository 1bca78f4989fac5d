package gateway

import (
	"slices"
	"strings"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime/engage"
)

// A mind is what a link remembers of a room's latest messages, up to head. It
// belongs to the journal's writer, and may be ahead of a change that was undone.
type mind struct {
	head identity.Seq
	// revision is the room's, which another process may have raised by erasing.
	revision int64
	recent   []engage.Heard
}

// self is the bot by its names.
func (l *link) self() engage.Self {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.named
}

// learnName keeps the name by which the bot was last mentioned, across restarts.
func (in *intake) learnName(mention string) error {
	const cursor = "name"
	own, name := in.id+" self", strings.TrimPrefix(mention, "@") // apart from the channel's cursors
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.names != nil && (name == "" || slices.Contains(in.names, name)) {
		return nil
	} else if name == "" {
		cursors, err := in.tx.Cursors(own)
		if err != nil {
			return err
		}
		name = cursors[cursor]
	} else if err := in.tx.SetCursor(own, cursor, name); err != nil {
		return err
	}
	in.names = append(slices.Clone(in.g.config.Unasked.Names), in.g.name(), "bot", name)
	if in.g.name() == configs.DefaultName {
		in.names = append(in.names, "Viking")
	}
	in.named = engage.Named(in.names...)
	return nil
}

// overhear adds stored messages to recent.
func (l *link) overhear(r journal.Reader, recent []engage.Heard, room identity.Room, messages []identity.Message) ([]engage.Heard, error) {
	self := l.self()
	for _, m := range messages {
		if !m.Kind.Dialogue() {
			continue
		}
		heard := engage.Message{
			Key: m.Key, Speaker: m.Speaker, Time: m.Time.In(l.g.agent.Zone), Thread: m.Thread, ReplyTo: m.ReplyTo, Text: m.Text,
			Direct: room.Direct(), ToBot: m.Kind == identity.Asked, Own: m.Kind == identity.Answered,
		}
		if heard.Own && m.Answers != 0 && !heard.Direct {
			question, err := r.Message(room.ID.At(m.Answers))
			if journal.IgnoreMissing(err) != nil {
				return nil, err
			}
			heard.Answers = question.Speaker.ID
		}
		recent = engage.Keep(recent, engage.Hear(self, recent, heard))
	}
	return recent, nil
}

// recent returns what led up to a message: in its room, or in its thread where
// that has been still for long.
func (in *intake) recent(a *arrival) ([]engage.Heard, error) {
	m, _ := in.minds.Get(a.room.ID)
	if m.head > a.room.Head || m.revision != a.room.Revision {
		m = mind{revision: a.room.Revision}
	}
	if m.head < a.room.Head {
		missed, err := in.tx.Latest(identity.Conversation{Room: a.room.ID}, m.head, a.room.Head, engage.Recent)
		if err != nil {
			return nil, err
		}
		if m.recent, err = in.overhear(in.tx.Reader, m.recent, a.room, missed); err != nil {
			return nil, err
		}
		m.head = a.room.Head
	}
	a.mind = m
	if a.Thread == "" || a.room.Head <= engage.Recent || slices.ContainsFunc(m.recent, func(h engage.Heard) bool { return h.Thread() == a.Thread }) {
		return m.recent, nil
	}
	const enough = 8
	thread, err := in.tx.Latest(identity.Conversation{Room: a.room.ID, Thread: a.Thread}, 0, a.room.Head, enough)
	if len(thread) == 0 {
		return m.recent, err
	}
	return in.overhear(in.tx.Reader, nil, a.room, thread)
}

// listen hears a message in the light of those before it.
func (in *intake) listen(a *arrival) (err error) {
	if err := in.learnName(a.Mention); err != nil {
		return err
	}
	if a.before, err = in.recent(a); err == nil {
		a.heard = engage.Hear(in.self(), a.before, engage.Message{
			Key: a.Key, Speaker: a.speaker, Time: a.Time.In(in.g.agent.Zone), Thread: a.Thread, ReplyTo: a.ReplyTo, Text: a.Text,
			Direct: a.Room.Direct, Mention: a.Mention != "" || a.addressed && a.ReplyTo == "", ToBot: a.addressed && a.Mention == "" && a.ReplyTo != "",
		})
		a.judged = engage.Decide(a.before, a.heard)
	}
	return err
}
