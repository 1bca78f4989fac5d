package gateway

import (
	"context"
	"errors"
	"fmt"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// Import stores a platform's past messages and deletions under a channel, all
// or none, and answers nothing. An export may be old, so it adds rooms and
// people but changes no stored one, admits nobody, and grants nothing: a new
// room is read from elsewhere only once the live channel has described it.
func (g *Gateway) Import(ctx context.Context, channel identity.ChannelID, batch ...Submission) ([]Receipt, error) {
	l := g.link(channel)
	if l == nil {
		return nil, fmt.Errorf("there is no working channel %q", channel)
	}
	var in importing
	receipts := make([]Receipt, len(batch))
	err := g.journal.Write(ctx, func(tx *journal.Tx) (err error) {
		in = importing{intake{link: l, tx: tx}, map[identity.Alias]identity.Peer{}}
		for i := 0; i < len(batch) && err == nil; i++ {
			switch e := batch[i].Event.(type) {
			case channels.Message:
				receipts[i].ID, err = in.past(e)
			case channels.Deletion:
				err = journal.IgnoreMissing(in.delete(e))
			default:
				err = fmt.Errorf("a %T cannot be imported", e)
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

// An importing is an intake of history.
type importing struct {
	intake
	peers map[identity.Alias]identity.Peer
}

func (in *importing) past(m channels.Message) (identity.MessageID, error) {
	if m.Key == "" || m.Room.Alias.ID == "" || m.From.Alias.ID == "" || m.Time.IsZero() {
		return 0, errors.New("a message lacks a key, a room, a speaker or a time")
	}
	m.Content = tidy(m.Content)
	if withheld, err := in.withholds(m); withheld || m.Empty() || err != nil {
		return 0, err
	}
	speaker, err := in.peer(m.From)
	if err == nil {
		err = in.addRoom(m.Room, speaker.ID)
	}
	if err != nil {
		return 0, err
	}
	return in.tx.AppendPast(m.Room.Alias, identity.Message{Key: m.Key, Thread: m.Thread, Speaker: speaker, Time: m.Time, ReplyTo: m.ReplyTo, Content: m.Content})
}

// peer finds or adds a person, and never renames one.
func (in *importing) peer(p channels.Person) (identity.Peer, error) {
	if peer, ok := in.peers[p.Alias]; ok {
		return peer, nil
	}
	peer, err := in.tx.Peer(p.Alias)
	if errors.Is(err, journal.ErrNotFound) {
		peer, err = in.tx.Meet(sighting(p))
	}
	in.peers[p.Alias] = peer
	return peer, err
}

// addRoom stores a room if it is new. Of its audience, only outsiders are believed.
func (in *importing) addRoom(r channels.Room, speaker identity.PeerID) error {
	if _, err := in.tx.Room(r.Alias); !errors.Is(err, journal.ErrNotFound) {
		return err
	}
	claimed := r.Audience.Makeup
	if r.Audience = (identity.Audience{}); claimed == identity.WithOutsiders {
		r.Audience.Makeup = claimed
	}
	_, err := in.describe(r, speaker)
	return err
}
