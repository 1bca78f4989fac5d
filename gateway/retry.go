package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

var (
	// ErrNoSuchSend means that a turn is not among the agent's failed sends.
	ErrNoSuchSend = errors.New("no failed send has that number")
	// ErrCannotRetry is wrapped with the reason why a failed send must stay one.
	ErrCannotRetry = errors.New("it cannot be sent again")
)

// A FailedSend is a reply that was given up on. It holds nobody's words.
type FailedSend struct {
	Turn    journal.TurnID     `json:"turn"`
	Channel identity.ChannelID `json:"channel"`
	Room    identity.Room      `json:"-"`
	// Asked is when its turn was queued, and Failed when it was given up.
	Asked  time.Time `json:"asked"`
	Failed time.Time `json:"failed"`
	Cause  string    `json:"cause"`
	// Sent counts the parts that did arrive. A retry leaves them out.
	Sent int `json:"parts_sent"`
	// Obstacle is why Retry would refuse it, or empty.
	Obstacle string `json:"obstacle,omitempty"`
}

// FailedSends lists the agent's latest failed sends, latest first.
func (g *Gateway) FailedSends(limit int) ([]FailedSend, error) {
	turns, err := g.journal.Unsent(g.agent.ID, limit)
	if err != nil {
		return nil, err
	}
	all := make([]FailedSend, len(turns))
	for i, t := range turns {
		all[i] = FailedSend{Turn: t.ID, Channel: t.Channel, Asked: t.Created, Failed: t.Ended, Cause: t.Failure, Sent: len(t.Sent)}
		if all[i].Room, err = g.journal.RoomByID(t.Conversation.Room); err != nil {
			return nil, err
		}
		if all[i].Obstacle, err = g.obstacle(g.journal.Reader, t); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Retry puts a failed send back in the outbox of whichever process runs its
// channel. Like any reply that has waited, it is checked against its room's
// audience before it goes, and answered afresh if that has changed.
func (g *Gateway) Retry(ctx context.Context, id journal.TurnID) error {
	var turn journal.Turn
	var refusal error
	err := g.journal.Write(ctx, func(tx *journal.Tx) (err error) {
		if turn, err = tx.UnsentTurn(g.agent.ID, id); err != nil {
			refusal = ErrNoSuchSend
			return journal.IgnoreMissing(err)
		}
		obstacle, err := g.obstacle(tx.Reader, turn)
		if refusal = nil; obstacle != "" || err != nil {
			refusal = fmt.Errorf("%w: %s", ErrCannotRetry, obstacle)
			return err
		}
		return tx.Revive(id)
	})
	if err != nil {
		return err
	} else if refusal == nil {
		g.lanes.wake(turn.Queue())
	}
	return refusal
}

// obstacle says why an undeliverable turn must not go on, if it must not.
func (g *Gateway) obstacle(r journal.Reader, t journal.Turn) (string, error) {
	if g.link(t.Channel) == nil {
		return "its channel is disabled or cannot start", nil
	}
	if t.Question != 0 {
		if question, err := r.Message(t.Question); err != nil || deleted(question) {
			return "its question has been deleted", journal.IgnoreMissing(err)
		}
	}
	if !t.Reply.Empty() {
		given, err := r.Messages(t.Reply.Given)
		if slices.ContainsFunc(given, deleted) {
			return "a message that it draws on has been deleted", err
		}
		return "", err
	}
	calls, err := r.AuditOf(t.ID)
	if len(calls)+len(t.Sent) > 0 || t.Question == 0 && t.Request.Errand == nil {
		return "its reply was not kept, and starting over would repeat what was done", err
	}
	return "", err
}

func deleted(m identity.Message) bool { return m.Kind == identity.Deleted }

// takeUpRetries wakes the turns that another process has made due, until ctx ends.
func (g *Gateway) takeUpRetries(ctx context.Context) {
	for sleep(ctx, lookEvery) {
		queues, err := g.journal.ComeDue(g.agent.ID, time.Now())
		if err != nil {
			g.log.Warn("could not look for retried sends", "error", err)
		}
		for _, q := range queues {
			g.lanes.wake(q)
		}
	}
}
