package gateway

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
	"vikingbot/runtime/llm"
)

// LocalChannel is each agent's channel for the HTTP API, the terminal and
// imports. Its callers name people and rooms in the realms below, each Within
// their own credentials, and so can never name a chat platform's or one another's.
const LocalChannel identity.ChannelID = "api"

// The realms of the local channel.
const (
	// Sessions are chats with one caller, and Groups are rooms with many speakers.
	Sessions identity.Realm = "session"
	Groups   identity.Realm = "room"
	Users    identity.Realm = "user"
)

var localLogin = Login{
	Settings: configs.Channel{Type: "api", ID: string(LocalChannel), AllowFrom: []string{"*"}, Engage: configs.Mention},
	Channel:  localChannel{},
}

// localChannel has no platform: a reply is posted by being stored.
type localChannel struct{}

func (localChannel) Run(ctx context.Context, _ channels.Sink) error { <-ctx.Done(); return ctx.Err() }

func (localChannel) Traits() channels.Traits { return channels.Traits{} }

func (localChannel) Send(context.Context, channels.Post) (identity.MessageKey, error) {
	return NewKey(), nil
}

// NewKey is a random message key, of 32 hexadecimal digits.
func NewKey() identity.MessageKey {
	var key [16]byte
	rand.Read(key[:])
	return identity.MessageKey(hex.EncodeToString(key[:]))
}

// A Submission is an event on the local channel. The other fields are for a message.
type Submission struct {
	Event channels.Event
	// DisabledTools are hidden from its turn.
	DisabledTools []string
	// Alone refuses it while its room has an unfinished turn. /stop is always taken.
	Alone bool
	// Report is told of its turn's progress, and must not block.
	Report func(runtime.Progress)
}

// A Receipt is what became of a submitted message.
type Receipt struct {
	// ID is zero if it was not stored: it is a repeat, empty, withheld, or refused as Busy.
	ID   identity.MessageID
	Busy bool
	// Queued is set if it has a turn, whose one Outcome then arrives on Done.
	Queued bool
	Done   <-chan Outcome
}

// An Outcome is how a turn ended.
type Outcome struct {
	// State is Waiting if the gateway shut down first. The turn then goes on
	// after the restart.
	State journal.State
	// Reply is set when State is Delivered.
	Reply identity.Message
	// Failed is set if Reply is the notice of a failure.
	Failed   bool
	Recalled string
	Usage    llm.Usage
}

// Submit stores events on the local channel, all or none, as a Sink does.
// Their turns go on whether or not anyone waits for them.
func (g *Gateway) Submit(ctx context.Context, batch ...Submission) ([]Receipt, error) {
	batch = append([]Submission(nil), batch...)
	watching := make([]*watcher, len(batch))
	for i, s := range batch {
		if m, ok := s.Event.(channels.Message); ok && !m.Passive {
			watching[i] = g.watchers.add(s.Report)
			m.Route = watching[i].route
			batch[i].Event = m
		}
	}
	receipts, err := g.local.take(ctx, batch)
	for i, w := range watching {
		if err == nil && receipts[i].Queued {
			receipts[i].Done = w.done
		} else if w != nil {
			g.watchers.remove(w.route)
		}
	}
	return receipts, err
}

// ErrBusy means that a room has an unfinished turn.
var ErrBusy = errors.New("a turn is in flight")

// CreateRoom stores an empty room on the local channel, if it is new.
func (g *Gateway) CreateRoom(ctx context.Context, alias identity.Alias) error {
	return g.journal.Write(ctx, func(tx *journal.Tx) error {
		_, err := tx.Room(alias)
		if errors.Is(err, journal.ErrNotFound) {
			_, err = tx.Describe(identity.Room{Alias: alias, Channel: LocalChannel})
		}
		return err
	})
}

// DeleteRoom erases a room and all that was said in it, or returns ErrBusy.
func (g *Gateway) DeleteRoom(ctx context.Context, room identity.RoomID) error {
	var busy bool
	var threads []identity.ThreadID
	err := g.journal.Write(ctx, func(tx *journal.Tx) (err error) {
		unfinished, err := tx.Unfinished(identity.Conversation{Room: room})
		if busy = len(unfinished) > 0; busy || err != nil {
			return err
		}
		if threads, err = tx.Threads(room, time.Time{}); err != nil {
			return err
		}
		return tx.DeleteRoom(room)
	})
	if err != nil {
		return err
	} else if busy {
		return ErrBusy
	}
	for _, thread := range append(threads, "") {
		g.uncacheConversation(ctx, identity.Conversation{Room: room, Thread: thread})
	}
	return g.forgetRoom(room)
}
