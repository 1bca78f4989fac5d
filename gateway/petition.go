package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"vikingbot/internal/journal"
)

// petitioning is a command that is carried out in the background.
func petitioning(kind journal.PetitionKind) func(*intake, *arrival) (string, error) {
	return func(in *intake, a *arrival) (string, error) { return in.petition(a, kind) }
}

// petition stores a request, with a turn that waits for the outcome.
func (in *intake) petition(a *arrival, kind journal.PetitionKind) (string, error) {
	person, err := in.tx.Person(a.speaker.ID)
	open, readErr := in.tx.Petitions()
	t, turnErr := in.turn(a)
	if err = errors.Join(err, readErr, turnErr); err != nil {
		return "", err
	}
	if kind != journal.Erase && slices.ContainsFunc(open, func(p journal.Petition) bool { return slices.Contains(p.Peers, a.speaker.ID) }) {
		return "I am still working on your last request. Please ask again after that.", nil
	}
	t.Due = in.tx.Now.AddDate(100, 0, 0) // no model is ever to answer it
	if a.answered, err = in.queue(t); err == nil {
		t, err = in.tx.TurnFor(a.id, in.id)
	}
	if err != nil {
		return "", err
	}
	in.after(func() { signal(in.g.petitioned) })
	return "", in.tx.Petition(journal.Petition{Kind: kind, Peers: person.Peers, Turn: t.ID})
}

// heed carries out petitions until ctx ends, also those that another process stores.
func (g *Gateway) heed(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		wait := lookEvery
		if err := g.fulfilAll(ctx, erasePatience); err != nil && ctx.Err() == nil {
			g.log.Error("a person's request is held up and will be tried again", "error", err)
			failures++
			wait += backoff(failures)
		} else {
			failures = 0
		}
		select {
		case <-ctx.Done():
		case <-g.petitioned:
		case <-time.After(wait):
		}
	}
}

// Fulfil carries out the stored petitions, where no gateway runs to do it.
func (g *Gateway) Fulfil(ctx context.Context) error { return g.fulfilAll(ctx, 0) }

func (g *Gateway) fulfilAll(ctx context.Context, patience time.Duration) error {
	open, err := g.journal.Petitions()
	for _, p := range open {
		if failure := g.fulfil(ctx, p, patience); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p.Kind, failure))
		}
	}
	return err
}

func (g *Gateway) fulfil(ctx context.Context, p journal.Petition, patience time.Duration) (err error) {
	defer contain(&err, g.log)
	reply := journal.Reply{Text: erasedNotice}
	if p.Kind == journal.Erase {
		err = g.erase(ctx, p, patience)
	} else {
		reply, err = g.report(ctx, p)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	var waiting journal.Turn
	err = g.journal.Write(ctx, func(tx *journal.Tx) (err error) {
		waiting, err = tx.Fulfil(p, reply)
		return err
	})
	if waiting.ID != 0 {
		g.lanes.wake(waiting.Queue())
	}
	return err
}
