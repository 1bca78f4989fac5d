package table

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"vikingbot/cmd/werewolf/rules"
)

// Run plays whatever there is to play, until ctx ends.
func (t *Table) Run(ctx context.Context) {
	for ctx.Err() == nil {
		_, changed := t.Watch()
		_ = t.Play(ctx) // the view shows what went wrong
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// Play returns once the order is done, paused, or waits for a person. An error
// pauses it with nothing lost: a model that is down, or a budget that is spent,
// must not decide a game.
func (t *Table) Play(ctx context.Context) error {
	for {
		more, err := t.Step(ctx)
		if !more || err != nil {
			return err
		}
	}
}

// Step takes the game one step further, and reports whether it could. Only one
// may run at a time.
func (t *Table) Step(ctx context.Context) (bool, error) {
	step, cancel := context.WithCancel(ctx)
	defer cancel()
	t.mu.Lock()
	r, idle, pace := t.game, t.paused || !t.busy(), t.pace
	t.interrupt = cancel
	t.mu.Unlock()
	if idle {
		return false, ctx.Err()
	}
	game := r.play()
	asks := slices.DeleteFunc(slices.Clone(game.Asks), func(a rules.Ask) bool { return a.Seat == r.Human })
	if r.Stage == Playing && len(asks) == 0 && len(game.Asks) > 0 {
		return false, ctx.Err()
	}

	rest, spent, next := time.After(pace), t.club.Meter(), r.Stage
	var failure error
	switch {
	case r.Stage == Seating:
		next, failure = Playing, t.club.Seat(step)
	case r.Stage == Playing && len(asks) > 0:
		failure = t.ask(step, r, game.Log, asks)
	case r.Stage == Playing:
		next = Remembering
	case r.Stage == Remembering:
		next, failure = Finished, t.club.Remember(step, r.Script, r.Deal, game.Log)
	}
	tokens, err := spent()
	stopped := false
	failure = t.change(func() error {
		if stopped = t.game.Game != r.Game || !t.busy(); stopped {
			return nil
		}
		now := *t.game
		if now.Tokens += tokens; failure == nil {
			now.Stage = next
		}
		if r.over() {
			err = errors.Join(err, t.deal(r.Script, r.Following-1))
		} else {
			err = errors.Join(err, t.store(now))
		}
		if err = errors.Join(failure, err); err != nil {
			t.paused, t.trouble = true, err
		}
		return err
	})
	if stopped { // so that nothing more is spent on it; the next game clears it in any case
		return true, t.club.Clear(ctx)
	}
	select {
	case <-rest:
	case <-ctx.Done():
	}
	return true, failure
}

// ask has agents move at once, and stores each reply as it comes.
func (t *Table) ask(ctx context.Context, r *record, log rules.Log, asks []rules.Ask) error {
	var seats errgroup.Group
	seats.Go(func() error { return t.club.Record(ctx, r.Script, log) })
	for _, a := range asks {
		seats.Go(func() error {
			answer, err := t.club.Ask(ctx, r.Script, log, a)
			if err != nil {
				return err
			}
			return t.change(func() error { return t.answer(r.Game, a.Seat, a.Turn, false, answer) })
		})
	}
	return seats.Wait()
}
