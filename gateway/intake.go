package gateway

import (
	"context"
	"fmt"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// An intake applies one batch of events inside one transaction.
type intake struct {
	*link
	tx *journal.Tx
	// admitted remembers the groups that were checked.
	admitted map[identity.Alias]bool
	// afterwards is what follows once the transaction is durable.
	afterwards []func()
}

// take stores a batch of events, and then sets off the work that they bring.
func (l *link) take(ctx context.Context, batch []Submission) ([]Receipt, error) {
	var in intake
	receipts := make([]Receipt, len(batch))
	err := l.g.journal.Write(ctx, func(tx *journal.Tx) (err error) {
		defer contain(&err, l.log)
		in = intake{link: l, tx: tx, admitted: map[identity.Alias]bool{}}
		for i := 0; i < len(batch) && err == nil; i++ {
			if m, ok := batch[i].Event.(channels.Message); ok {
				if receipts[i], err = in.message(m, batch[i]); err == nil {
					err = in.relay(m.Room.Alias, receipts[i].ID, m.Files)
				}
			} else if err = journal.IgnoreMissing(in.change(batch[i].Event)); err == nil {
				err = in.relayChange(batch[i].Event)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	in.followUp(receipts...)
	return receipts, nil
}

// followUp is called once the transaction is durable, with what it has stored.
func (in *intake) followUp(receipts ...Receipt) {
	for _, r := range receipts {
		if r.ID != 0 {
			in.g.observe(r.ID)
		}
	}
	for _, f := range in.afterwards {
		f()
	}
}

func (in *intake) after(f func()) { in.afterwards = append(in.afterwards, f) }

// describe stores a room as the channel sees it. speaker is a DM's reader.
func (in *intake) describe(room channels.Room, speaker identity.PeerID) (identity.Room, error) {
	described := identity.Room{Alias: room.Alias, Channel: in.id, Name: room.Name, Audience: room.Audience}
	if room.Direct {
		described.With, described.Audience = speaker, identity.Audience{}
	} else if in.traits.AdmitsMembers && room.Audience.Makeup == identity.UnknownMakeup {
		// Such a platform says who is in a room, so its look-up has failed.
		described.Audience.Makeup = identity.WithOutsiders
	}
	if in.link == in.g.local {
		if outside, err := in.guestsOwn(room.Alias); err != nil {
			return described, err
		} else if outside {
			described.Audience.Makeup = identity.WithOutsiders
		}
	}
	return in.tx.Describe(described)
}

// queue adds a turn to its conversation's lane, unless its question has one.
func (in *intake) queue(t journal.Turn) (bool, error) {
	t.Agent, t.Lane = in.g.agent.ID, string(t.Conversation.Thread)
	id, err := in.tx.Enqueue(t)
	if id != 0 && t.Channel == LocalChannel {
		in.after(func() { in.g.watchers.bind(t.Request.Route, id, t.Queue()) })
	}
	if id != 0 {
		in.after(func() { in.g.lanes.wake(t.Queue()) })
	}
	return id != 0, err
}

// change applies any event but a message. One about something that was never
// stored gives journal.ErrNotFound.
func (in *intake) change(event channels.Event) error {
	switch e := event.(type) {
	case channels.Edit:
		return in.edit(e)
	case channels.Deletion:
		return in.delete(e)
	case channels.Reaction:
		return in.react(e)
	case channels.RoomChange:
		return in.redescribe(e.Room)
	case channels.RoomMove:
		return in.tx.Move(e.From, e.To)
	case channels.Invitation:
		_, err := in.invited(e)
		return err
	case channels.Membership:
		return in.membership(e)
	case channels.Cursor:
		return in.tx.SetCursor(in.id, e.Name, e.Value)
	}
	return fmt.Errorf("unknown event %T", event)
}
