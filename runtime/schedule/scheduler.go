package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const (
	// lookEvery bounds how long a change to the schedules, or to the machine's
	// clock, goes unnoticed. A look is one indexed read.
	lookEvery = 2 * time.Second
	// maxFailures in a row pause a schedule.
	maxFailures = 3
	// lateAfter is the delay from which a run is told of it.
	lateAfter = 5 * time.Minute
	// writers is how many schedules may share one commit. Many are set for the same minute.
	writers = 64
)

// A Dispatcher turns errands into turns.
type Dispatcher interface {
	// Dispatch queues an errand's turn inside tx, with its owner's current rights,
	// in a lane of its own, with a small context (no window), charged to the budget.
	// A reply of NO_REPLY or HEARTBEAT_OK posts nothing, and neither does a failure.
	// It returns 0 if the owner is no longer admitted or the room is gone.
	Dispatch(tx *journal.Tx, e journal.Errand) (journal.TurnID, error)
	// Notify queues a notice where the errand was left.
	Notify(tx *journal.Tx, e journal.Errand, markdown string) error
	// Wake is called after the transaction that queued either.
	Wake(e journal.Errand)
}

// A Scheduler starts the runs that are due, and records how they went. A run
// is queued in the transaction that sets the next, so none is lost or repeated.
type Scheduler struct {
	Journal    *journal.Journal
	Dispatcher Dispatcher
	// Serves reports whether this process runs a channel. The schedules of any
	// other wait for one that does.
	Serves    func(identity.ChannelID) bool
	Heartbeat Heartbeat
	Log       *slog.Logger

	// lookEvery replaces the constant in tests that span weeks.
	lookEvery time.Duration
}

// Run works until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	var beats <-chan time.Time
	if s.Heartbeat.Every > 0 {
		beats = time.Tick(s.Heartbeat.Every)
	}
	var logged string
	for timer := time.NewTimer(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-beats:
			if err := s.beat(ctx); err != nil && ctx.Err() == nil {
				s.Log.Warn("could not check every "+FileName, "error", err)
			}
			timer.Reset(0)
		case <-timer.C:
			again, err := s.look(ctx)
			if err != nil && ctx.Err() == nil && err.Error() != logged {
				s.Log.Error("could not run every schedule; trying again", "error", err)
			}
			logged = fmt.Sprint(err)
			timer.Reset(time.Until(again))
		}
	}
}

// look attends to the schedules that need it, and returns when to look again.
func (s *Scheduler) look(ctx context.Context) (again time.Time, err error) {
	now := time.Now()
	again = now.Add(cmp.Or(s.lookEvery, lookEvery))
	pending, err := s.Journal.PendingSchedules(again)
	var changes errgroup.Group
	changes.SetLimit(writers)
	failures := make([]error, len(pending))
	var changed atomic.Bool
	byRoom := map[identity.RoomID][]int{}
	for i, job := range pending {
		if !s.Serves(job.Errand.Channel) {
			continue
		}
		if job.Next.After(now) && job.Next.Before(again) {
			again = job.Next
		}
		var ended bool
		if _, ended, failures[i] = outcome(s.Journal.Reader, job); ended || due(job, now) || job.Requested && job.Turn == 0 {
			byRoom[job.Errand.Room] = append(byRoom[job.Errand.Room], i)
		}
	}
	for _, inOrder := range byRoom { // rooms go side by side, and so share commits
		changes.Go(func() error {
			for _, i := range inOrder {
				failures[i] = s.change(ctx, func(tx *journal.Tx) (journal.Schedule, error) { return tx.Schedule(pending[i].ID) }, (*step).advance)
				changed.CompareAndSwap(false, failures[i] == nil)
			}
			return nil
		})
	}
	_ = changes.Wait() // each failure is kept beside its schedule
	if changed.Load() {
		again = now // a next time is new
	}
	all := []error{err}
	for i, failure := range failures {
		if failure != nil {
			all = append(all, fmt.Errorf("schedule %d: %w", pending[i].ID, failure))
		}
	}
	return again, errors.Join(all...)
}

// due reports whether a schedule's time has come. A single time waits for a
// run in flight, since it has no other.
func due(job journal.Schedule, now time.Time) bool {
	return job.Pause == "" && !job.Next.IsZero() && !job.Next.After(now) && (job.Turn == 0 || !once(job.Timing))
}

// outcome returns a schedule's run, and whether it has one that has ended.
func outcome(r journal.Reader, job journal.Schedule) (turn journal.Turn, ended bool, err error) {
	if job.Turn == 0 {
		return turn, false, nil
	}
	if turn, err = r.Turn(job.Turn); errors.Is(err, journal.ErrNotFound) {
		return journal.Turn{State: journal.Stopped}, true, nil
	}
	return turn, err == nil && turn.State >= journal.Delivered, err
}

// A step is one transaction's work on one schedule.
type step struct {
	journal.Schedule
	tx         *journal.Tx
	dispatcher Dispatcher
	// queued is set once the step has queued a turn or a notice, and paused once it has paused.
	queued, paused bool
	// finished has the schedule deleted.
	finished bool
}

// change loads a schedule, records its last run, applies act and stores it.
func (s *Scheduler) change(ctx context.Context, load func(*journal.Tx) (journal.Schedule, error), act func(*step) error) error {
	var st step
	err := s.Journal.Write(ctx, func(tx *journal.Tx) (err error) {
		st = step{tx: tx, dispatcher: s.Dispatcher}
		if st.Schedule, err = load(tx); err != nil {
			return journal.IgnoreMissing(err)
		}
		if room, err := tx.RoomByID(st.Errand.Room); journal.IgnoreMissing(err) != nil {
			return err
		} else if erased(room) {
			return tx.DeleteSchedules(st.Errand.Room)
		}
		if err := st.settle(); err != nil {
			return err
		}
		if st.finished {
			return tx.DeleteSchedule(st.ID)
		}
		if err := act(&st); err != nil {
			return err
		}
		return tx.SaveSchedule(st.Schedule)
	})
	if err == nil && st.paused {
		s.Log.Warn("paused a schedule; `vikingbot cron list -a` tells more", "schedule", st.ID, "reason", st.Pause)
	}
	if err == nil && st.queued {
		s.Dispatcher.Wake(st.Errand)
	}
	return err
}

func erased(room identity.Room) bool { return room.Alias.ID == "" }

// settle records the outcome of a run that has ended.
func (st *step) settle() error {
	turn, ended, err := outcome(st.tx.Reader, st.Schedule)
	if !ended {
		return err
	}
	st.Turn = 0
	last := once(st.Timing) && st.Next.IsZero()
	switch {
	case turn.State == journal.Undeliverable || turn.State != journal.Delivered && turn.Failure != "":
		st.Failure = cmp.Or(turn.Failure, "the reply could not be delivered")
		if st.Failures++; last {
			return st.pause(journal.Failing, "its run failed")
		} else if st.Failures >= maxFailures && !once(st.Timing) {
			return st.pause(journal.Failing, fmt.Sprintf("its last %d runs failed", st.Failures))
		}
		return nil
	case turn.State == journal.Silent:
		st.Failure, st.Failures, st.Silences = "", 0, st.Silences+1
	case turn.State == journal.Delivered:
		st.Failure, st.Failures, st.Silences = "", 0, 0
	}
	st.finished = last
	return nil
}

// advance starts the run that is due or requested. However many times have
// passed, they make one run, and none while another is in flight.
func (st *step) advance() (err error) {
	errand, wanted := st.Errand, st.Requested
	if due(st.Schedule, st.tx.Now) {
		if wanted = true; st.tx.Now.Sub(st.Next) >= lateAfter {
			errand.Task += "\n\n(This is running late. It was due on " + inZone(st.Next, st.Timing) + ".)"
		}
		if st.Next, err = next(st.Timing, st.tx.Now); err != nil {
			return err
		}
	}
	if !wanted || st.Turn != 0 {
		return nil
	}
	st.Requested = false
	return st.dispatch(errand)
}

func (st *step) dispatch(errand journal.Errand) (err error) {
	if st.Turn, err = st.dispatcher.Dispatch(st.tx, errand); err != nil {
		return err
	} else if st.Turn == 0 {
		return st.pause(journal.Denied, "it no longer has the right to run here")
	}
	st.Last, st.queued = st.tx.Now, true
	return nil
}

// pause stops a schedule and says why, unless it is paused already.
func (st *step) pause(reason journal.Pause, why string) error {
	if st.Pause != "" {
		return nil
	}
	st.Pause, st.paused, st.queued = reason, true, true
	notice := fmt.Sprintf("I have paused schedule %d, `%s`, because %s. It can be set up afresh, or an operator can resume it with `vikingbot cron enable %[1]d`.",
		st.ID, strings.ReplaceAll(st.Name, "`", "'"), why)
	if st.Checklist != "" {
		notice = fmt.Sprintf("I have stopped checking `%s`, because %s. Changing the file starts it again.", FileName, why)
	}
	return st.dispatcher.Notify(st.tx, st.Errand, notice)
}
