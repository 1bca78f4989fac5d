// Package distil turns each room's messages into memories, in the background.
//
// The model proposes patches. Code checks their citations, and sets each
// memory's owner from who wrote those and its audience from the room.
package distil

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
)

const (
	// Quiet is how long a room is silent before its last messages are distilled.
	Quiet = 5 * time.Minute
	// recent is the age beyond which a long run of messages waits for spare tokens.
	recent = 7 * 24 * time.Hour
	// lookEvery is how often the rooms are looked over, and lookAgain how often
	// while there is work, so that one which is asked for does not wait long.
	lookEvery, lookAgain = 30 * time.Second, time.Second
	// restAfterFailure spares a model that is down.
	restAfterFailure = 5 * time.Minute
	// claimFor is how long a room stays claimed by a process that has died.
	claimFor = 9 * time.Second
	// maxStale is how often one pass tries a room whose messages keep changing.
	maxStale = 2
)

var (
	errClaimed = errors.New("another process is distilling it")
	errStale   = errors.New("it changed while it was being distilled")
	errModel   = errors.New("the model failed")
)

// A Distiller works for one agent. Its fields do not change once it is in use.
type Distiller struct {
	Agent   identity.AgentID
	Model   llm.Model
	Journal *journal.Journal
	Library memoryclient.Library
	// Every is how many messages make a busy room due, and one batch.
	Every int
	// OnRequest has Run leave every room until it is asked for.
	OnRequest bool
	Zone      *time.Location
	Meter     *budget.Meter
	Log       *slog.Logger
	// Leaves, if set, reports whether an OpenViking server learns from a room.
	Leaves func(identity.Room) bool
}

// Run distils what is due until ctx ends, and at once when wake is signalled.
func (d *Distiller) Run(ctx context.Context, wake <-chan struct{}) {
	for wait := lookEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(wait):
		}
		wait = lookEvery
		if err := d.pass(ctx, time.Now().Add(-Quiet), true); err != nil && ctx.Err() == nil && !errors.Is(err, budget.ErrSpent) {
			d.Log.Warn("remembering is behind, and will catch up", "error", err)
			wait = restAfterFailure
		}
	}
}

// CatchUp distils every room that is due, counting as quiet those that have
// been since a time, and then all old history. It shares the work with any other
// process that is distilling. A room that fails holds up no other.
func (d *Distiller) CatchUp(ctx context.Context, quietSince time.Time) error {
	return d.pass(ctx, quietSince, false)
}

// pass has rooms take turns, a batch each, until none is due. If thrifty, old
// history gets only the tokens that are to spare.
func (d *Distiller) pass(ctx context.Context, quietSince time.Time, thrifty bool) (failures error) {
	served, stale, dropped := map[identity.RoomID]int{}, map[identity.RoomID]int{}, map[identity.RoomID]bool{}
	for {
		rooms, old, err := d.due(quietSince, thrifty, dropped)
		if err != nil || len(rooms) == 0 {
			return errors.Join(failures, err)
		}
		slices.SortStableFunc(rooms, func(a, b journal.Undistilled) int {
			place := func(u journal.Undistilled) int {
				if u.Asked {
					return served[u.Room] - askedAhead
				}
				return served[u.Room]
			}
			return cmp.Compare(place(a), place(b))
		})
		looked, claimed := time.Now(), 0
		for _, u := range rooms {
			served[u.Room]++
			switch err := d.claiming(ctx, u.Room, func() error { return d.step(ctx, u.Room, old) }); {
			case ctx.Err() != nil:
				return ctx.Err()
			case errors.Is(err, errClaimed):
				claimed++
			case errors.Is(err, errStale):
				stale[u.Room]++
				dropped[u.Room] = stale[u.Room] == maxStale
			case errors.Is(err, errModel), errors.Is(err, budget.ErrSpent) && !errors.Is(err, budget.ErrRoomSpent):
				return errors.Join(failures, err)
			case err != nil:
				dropped[u.Room], failures = true, errors.Join(failures, fmt.Errorf("room %d: %w", u.Room, err))
			}
			if old && thrifty || time.Since(looked) > lookAgain {
				break
			}
		}
		if claimed == len(rooms) || claimed > 0 && old && thrifty {
			select {
			case <-ctx.Done():
			case <-time.After(lookAgain):
			}
		}
	}
}

// askedAhead is by how many batches a room that was asked for may lead the others.
const askedAhead = 10

// due lists the rooms with recent messages to distil or, without any, those with old ones.
func (d *Distiller) due(quietSince time.Time, thrifty bool, dropped map[identity.RoomID]bool) (rooms []journal.Undistilled, old bool, err error) {
	waiting, err := d.Journal.Undistilled(d.Agent)
	var later []journal.Undistilled
	for _, u := range waiting {
		switch {
		case dropped[u.Room], thrifty && d.OnRequest && !u.Asked:
		case u.Asked, u.New+u.Again >= d.Every, u.New+u.Again > 0 && !u.Active.After(quietSince):
			rooms = append(rooms, u)
		case u.Old > 0 && (!thrifty || d.Meter.Spare(spender(u.Room))):
			later = append(later, u)
		}
	}
	if len(rooms) > 0 {
		return rooms, false, err
	}
	return later, true, err
}

func spender(room identity.RoomID) journal.Spender {
	return journal.Spender{Room: room, Background: true}
}

// claiming does work on a room that no other process is distilling, so that no
// batch is paid for twice. That none is stored twice does not depend on it.
func (d *Distiller) claiming(ctx context.Context, room identity.RoomID, work func() error) error {
	var ours bool
	if err := d.Journal.Write(ctx, func(tx *journal.Tx) (err error) {
		if ours, err = tx.Claim(room, d.Agent, tx.Now.Add(claimFor)); ours {
			err = errors.Join(err, tx.Defer(room, d.Agent, tx.Now.Add(-recent), d.Every))
		}
		return err
	}); err != nil || !ours {
		return cmp.Or(err, errClaimed)
	}
	keep := func(until time.Time) error {
		return d.Journal.Write(context.WithoutCancel(ctx), func(tx *journal.Tx) error { return tx.KeepClaim(room, d.Agent, until) })
	}
	done := make(chan error)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return errors.Join(err, keep(time.Time{}))
		case <-time.After(claimFor / 3):
			_ = keep(time.Now().Add(claimFor)) // a claim that lapses costs only tokens
		}
	}
}

// step distils a room's next batch. One that the model fails on is tried shorter
// and shorter, and then set aside, unless the model fails on everything.
func (d *Distiller) step(ctx context.Context, room identity.RoomID, old bool) error {
	for shrink := 0; ; shrink++ {
		b, err := d.read(room, old, shrink)
		if err != nil || b.last == 0 {
			return err
		}
		leaves, err := d.divide(ctx, b)
		if err != nil {
			return err
		}
		var r result
		if b.worthAsking() && leaves {
			r, err = d.askOwn(ctx, b)
		} else if b.worthAsking() {
			r, err = d.ask(ctx, b, wholeTask)
		}
		if errors.Is(err, errModel) && d.answers(ctx, b, err) {
			if shrink < maxShrink {
				continue
			}
			r.problem, err = err, nil
		}
		if err == nil {
			err = d.Journal.Write(ctx, func(tx *journal.Tx) error { return b.commit(tx, r) })
		}
		if err == nil && r.problem != nil {
			d.Log.Warn("set aside some messages that the model could not distil; `vikingbot memory status` lists them",
				"room", b.turn.Room().Alias, "from", b.first.Seq(), "to", b.last.Seq(), "cause", r.problem)
		}
		return err
	}
}
