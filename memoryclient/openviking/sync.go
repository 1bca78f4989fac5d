package openviking

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const (
	// Quiet is how long a room is silent before its last messages are sent. Each
	// batch costs the server thousands of tokens, and recall has the messages meanwhile.
	Quiet = 30 * time.Minute
	// lookEvery is how often the rooms are looked over, and lookAgain how often the server is while it works.
	lookEvery, lookAgain = 30 * time.Second, time.Second
	// claimFor is how long the work stays with a process that has died.
	claimFor = time.Minute
	// holdUpTo is how often a run may fail before later ones of its room go ahead of it.
	holdUpTo = 4
)

// A Meter holds the server's model to the day's tokens.
type Meter interface {
	Allows(journal.Spender) bool
	Today() time.Time
}

// A Syncer sends one agent's rooms to the server, a batch at a time, and carries
// there whatever is edited, forgotten or erased. Any number of processes may run
// one for the same agent. Its fields do not change once it is in use.
type Syncer struct {
	Client  *Client
	Journal *journal.Journal
	// Sends reports whether a room's messages go to the server.
	Sends func(identity.Room) bool
	// Every is how many messages make a busy room due, and the most in a batch.
	Every int
	// OnRequest has Run leave every room until it is asked for.
	OnRequest bool
	Zone      *time.Location
	Meter     Meter
	Log       *slog.Logger
}

// An outcome is what a step has left to do.
type outcome int

const (
	idle outcome = iota
	// moved means that another step can follow at once.
	moved
	// waiting means that the server or another process is at work.
	waiting
)

// Run syncs what is due until ctx ends, and at once when wake is signalled.
func (s *Syncer) Run(ctx context.Context, wake <-chan struct{}) {
	var failures int
	for wait := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		case <-time.After(wait):
		}
		quietSince := time.Now().Add(-Quiet)
		if s.OnRequest {
			quietSince = time.Time{}
		}
		result, err := s.step(ctx, quietSince)
		switch wait = [...]time.Duration{idle: lookEvery, moved: 0, waiting: lookAgain}[result]; {
		case ctx.Err() != nil:
		case err != nil:
			if wait, failures = min(lookAgain<<min(failures, 10), lookEvery), failures+1; failures == 3 {
				s.Log.Warn("syncing with the OpenViking server is behind, and will catch up", "error", err)
			}
		case failures >= 3:
			s.Log.Info("syncing with the OpenViking server goes on")
			fallthrough
		default:
			failures = 0
		}
	}
}

// CatchUp syncs until nothing is due, counting as quiet the rooms that have been
// since a time. It shares the work with any other process that is syncing.
func (s *Syncer) CatchUp(ctx context.Context, quietSince time.Time) error {
	for {
		switch result, err := s.step(ctx, quietSince); {
		case err != nil || result == idle:
			return err
		case result == waiting:
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(lookAgain):
			}
		}
	}
}

// Purge carries deletions to the server and ends any batch that it has, but begins none.
func (s *Syncer) Purge(ctx context.Context) error {
	purger := *s
	purger.Sends = func(identity.Room) bool { return false }
	return purger.CatchUp(ctx, time.Time{})
}

// A shift is one step's hold on the agent's syncing.
type shift struct {
	*Syncer
	holder string
	// home is the URI of the agent's files, with its final slash.
	home string
}

// write changes the journal, unless another process has taken over.
func (s *shift) write(ctx context.Context, change func(*journal.Tx) error) error {
	return s.Journal.Write(ctx, func(tx *journal.Tx) error {
		if err := tx.KeepSync(s.holder, tx.Now.Add(claimFor)); err != nil {
			return err
		}
		return change(tx)
	})
}

func (s *Syncer) sends(id identity.RoomID) bool {
	room, err := s.Journal.RoomByID(id)
	return err == nil && s.Sends(room)
}

// step does the next piece of work, if there is any and no other process is at it.
func (s *Syncer) step(ctx context.Context, quietSince time.Time) (result outcome, err error) {
	if err := s.Journal.EnrolSync(ctx); err != nil {
		return idle, err
	} else if due, err := s.due(quietSince); !due || err != nil {
		return idle, err
	}
	self, err := s.Client.Self(ctx)
	if err != nil {
		return idle, err
	}
	work := &shift{Syncer: s, holder: rand.Text(), home: self.Home()}
	if err = s.Journal.Write(ctx, func(tx *journal.Tx) error { return tx.ClaimSync(work.holder, tx.Now.Add(claimFor)) }); err == nil {
		result, err = work.holding(ctx, quietSince)
	}
	if errors.Is(err, journal.ErrNotHeld) {
		return waiting, nil
	}
	return result, err
}

func (s *Syncer) due(quietSince time.Time) (bool, error) {
	batch, batchErr := s.Journal.Batch()
	outdated, outdatedErr := s.Journal.Outdated()
	restored, restoredErr := s.Journal.Restored()
	erasures, err := s.Journal.Erasures()
	if err = errors.Join(err, batchErr, outdatedErr, restoredErr); err != nil || batch != nil || restored != "" || len(outdated)+len(erasures) > 0 {
		return true, err
	}
	run, err := s.next(quietSince)
	return run.Last != 0, err
}

// holding works while it renews the claim, and then gives that up.
func (s *shift) holding(ctx context.Context, quietSince time.Time) (result outcome, err error) {
	working, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan struct{})
	go func() { result, err = s.work(working, quietSince); close(done) }()
	for {
		select {
		case <-done:
			return result, cmp.Or(s.Journal.Write(context.WithoutCancel(ctx), func(tx *journal.Tx) error { return tx.KeepSync(s.holder, time.Time{}) }), err)
		case <-time.After(claimFor / 3):
			if s.write(ctx, func(*journal.Tx) error { return nil }) != nil {
				stop()
			}
		}
	}
}

// work puts deleting first, since no batch may be begun on what should be gone.
func (s *shift) work(ctx context.Context, quietSince time.Time) (outcome, error) {
	if err := cmp.Or(s.rewind(ctx), s.tidy(ctx), s.eraseLegacy(ctx)); err != nil {
		return idle, err
	}
	if batch, err := s.Journal.Batch(); err != nil {
		return idle, err
	} else if batch != nil {
		return s.advance(ctx, batch)
	}
	run, err := s.next(quietSince)
	if err != nil || run.Last == 0 {
		return idle, err
	}
	return moved, s.begin(ctx, run)
}

func spender(room identity.RoomID) journal.Spender {
	return journal.Spender{Room: room, Background: true}
}

// next is the run to send now, or zero. A room's runs go in order, so that older
// words do not overwrite newer ones, unless one fails again and again. With
// the zero time, only rooms that have been asked for are due.
func (s *Syncer) next(quietSince time.Time) (run journal.Run, err error) {
	reruns, rerunsErr := s.Journal.Reruns()
	rooms, err := s.Journal.Unsynced()
	if err = errors.Join(err, rerunsErr); err != nil {
		return run, err
	}
	var held []identity.RoomID
	may := func(room identity.RoomID) bool {
		return !slices.Contains(held, room) && s.sends(room) && s.Meter.Allows(spender(room))
	}
	for _, r := range reruns {
		if ready := !r.Due.After(time.Now()); ready && may(r.First.Room()) {
			return r.Run, nil
		} else if ready || r.Failures <= holdUpTo {
			held = append(held, r.First.Room())
		}
	}
	for _, u := range rooms {
		if due := !quietSince.IsZero() && (u.New >= s.Every || !u.Active.After(quietSince)); !due && !u.Asked || !may(u.Room) {
			continue
		}
		run = journal.Run{First: u.Room.At(u.Cursor + 1), Last: u.Room.At(u.Cursor + identity.Seq(u.New))}
		switch live, err := s.Journal.NextLive(u.Room, u.Cursor); {
		case err != nil:
			return run, journal.IgnoreMissing(err) // all of it is imported history, to be passed over
		case live > run.First:
			run.Last = min(run.Last, live-1)
		default:
			run.Last = min(run.Last, live+identity.MessageID(min(s.Every, maxMessages)-1))
		}
		return run, nil
	}
	return run, nil
}
