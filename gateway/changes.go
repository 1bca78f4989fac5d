package gateway

import (
	"cmp"
	"context"
	"errors"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

func (in *intake) find(room identity.Alias, key identity.MessageKey) (identity.Message, error) {
	stored, err := in.tx.Room(room)
	if err != nil {
		return identity.Message{}, err
	}
	return in.tx.MessageByKey(stored.ID, key)
}

func (in *intake) edit(e channels.Edit) error {
	m, err := in.find(e.Room, e.Key)
	if err != nil {
		return err
	}
	content := tidy(e.Content)
	alias, err := in.tx.Alias(m.Speaker.ID)
	if err != nil {
		return err
	}
	// The new words of someone who has opted out are not kept, and the old are taken back.
	if wish, err := in.tx.Wish(alias); err != nil || wish.OptedOut && content.Text == m.Text {
		return err
	} else if wish.OptedOut {
		return in.delete(channels.Deletion{Room: e.Room, Key: e.Key})
	}
	if len(content.Files) == len(m.Files) {
		for i, old := range m.Files {
			if content.Files[i].Name == old.Name && content.Files[i].Size == old.Size {
				content.Files[i].Speech = old.Speech
			}
		}
	}
	changed, err := in.tx.Edit(m, content, cmp.Or(e.Time, in.tx.Now))
	if changed {
		in.forget(m)
	}
	return err
}

func (in *intake) delete(e channels.Deletion) error {
	room, err := in.tx.Room(e.Room)
	if err != nil {
		return err
	}
	m, err := in.tx.Delete(room, e.Key)
	if err != nil {
		return err
	}
	in.forget(m)
	turn, err := in.tx.TurnFor(m.ID, in.id)
	if err != nil || turn.State != journal.Waiting {
		return err
	}
	return in.stop(turn, "it was deleted")
}

// forget takes a message that has changed out of the caches.
func (in *intake) forget(m identity.Message) {
	in.after(func() {
		in.g.uncacheConversation(context.Background(), identity.Conversation{Room: m.ID.Room(), Thread: m.Thread})
	})
}

func (g *Gateway) uncacheConversation(ctx context.Context, c identity.Conversation) {
	g.agent.Window.Forget(ctx, c)
	g.local.minds.Remove(c.Room)
	for _, l := range g.links {
		if l.channel != nil {
			l.minds.Remove(c.Room)
		}
	}
}

// uncache takes all that was said in rooms out of the caches.
func (g *Gateway) uncache(ctx context.Context, rooms ...identity.RoomID) error {
	for _, room := range rooms {
		threads, err := g.journal.Threads(room, time.Time{})
		if err != nil {
			return err
		}
		for _, thread := range append(threads, "") {
			g.uncacheConversation(ctx, identity.Conversation{Room: room, Thread: thread})
		}
	}
	return nil
}

var errStopped = errors.New("stopped")

// stop ends an unfinished turn, even one that is running. note says why.
func (in *intake) stop(t journal.Turn, note string) error {
	t.State, t.Trace.Note = journal.Stopped, note
	in.after(func() { in.g.interrupt(t) })
	return in.tx.End(t)
}

// interrupt tells whoever runs or awaits a turn that it has been stopped.
func (g *Gateway) interrupt(t journal.Turn) {
	if g.lanes.interrupt(t.Queue(), t.ID); g.crew != nil {
		g.crew.TellAll(g.config.ID(), news{Stop: t.ID, Queue: t.Queue()}.encode())
	}
	g.watchers.finish(t, Outcome{State: journal.Stopped})
}

func (in *intake) react(e channels.Reaction) error {
	m, err := in.find(e.Room, e.Key)
	if err != nil || !m.Kind.Ours() {
		return err
	}
	feedback := journal.Feedback{Reply: m.ID, Giver: e.From, Verdict: journal.ThumbDown}
	if e.Up {
		feedback.Verdict = journal.ThumbUp
	}
	if e.Removed {
		return in.tx.WithdrawFeedback(feedback)
	}
	return in.tx.GiveFeedback(feedback)
}

func (in *intake) redescribe(room channels.Room) error {
	stored, err := in.tx.Room(room.Alias)
	if err == nil {
		_, err = in.describe(room, stored.With)
	}
	return err
}

func (in *intake) membership(e channels.Membership) error {
	room, err := in.tx.Room(e.Room)
	if err != nil {
		return err
	}
	e.Time = cmp.Or(e.Time, in.tx.Now)
	if wish, err := in.tx.Wish(e.Person.Alias); err != nil {
		return err
	} else if wish.OptedOut || !wish.Until.IsZero() {
		e.Person.Name = "" // it comes back with a message that may be kept
	}
	peer, err := in.tx.Meet(sighting(e.Person))
	if err != nil {
		return err
	}
	return in.tx.SetPresence(room.ID, peer.ID, !e.Left, e.Time)
}
