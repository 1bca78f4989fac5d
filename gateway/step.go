package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
)

const (
	// maxAttempts is how many crashes a turn may be running at before it is set aside.
	maxAttempts = 3
	// maxFailures is how often in a row a step may fail, unless the storage is at
	// fault, before its turn is given up. It comes to about two minutes.
	maxFailures = 10
)

var (
	errSetAside = fmt.Errorf("set aside after %d unfinished attempts", maxAttempts)
	errStuck    = fmt.Errorf("a step failed %d times in a row", maxFailures)
)

// contain turns a panic into an error, so that it costs one piece of work.
func contain(err *error, log *slog.Logger) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
		log.Error("this is a bug; please report it", "error", *err, "stack", string(debug.Stack()))
	}
}

// A task is a stored turn, in hand.
type task struct {
	*link
	journal.Turn
	shift shift
	room  identity.Room
	sign  *sign
	// tab is set until what the turn's thinking has cost is stored, and usage after.
	tab   *budget.Tab
	usage llm.Usage
	// answer is set if this process has just worked it out.
	answer *runtime.Answer
}

// step takes a conversation's next turn as far as it can go, and reports
// whether there may be more to do.
func (g *Gateway) step(s shift, c journal.Queue) bool {
	turn, err := g.nextTurn(c)
	t := &task{link: g.link(turn.Channel), Turn: turn, shift: s}
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return false
	case err != nil:
	case g.dormant(turn):
		return false
	default:
		err = t.advance()
	}
	failures := g.lanes.tally(c, turn.ID, err != nil)
	if err == nil || s.open.Err() != nil {
		return true
	}
	if turn.ID != 0 && (errors.Is(err, errStuck) || failures >= maxFailures && !journal.Passing(err)) && t.abandon(err) == nil {
		g.log.Error("a turn keeps failing and was given up; `vikingbot status` lists it", "room", c.Room, "turn", turn.ID, "error", err)
		return true
	}
	if worthLogging(failures) {
		g.log.Error("a turn is held up and will be tried again", "room", c.Room, "error", err)
	}
	sleep(s.open, pause(err, failures))
	return true
}

// dormant reports whether a turn waits: for its time, at which its queue is
// woken, or for a run that answers.
func (g *Gateway) dormant(turn journal.Turn) bool {
	if turn.State == journal.Waiting && g.config.Mode == configs.Debug {
		return true
	}
	early := turn.Due.After(time.Now())
	if early {
		g.lanes.alarm(turn.Queue(), turn.Due)
	}
	return early
}

// nextTurn passes over turns that wait for a run that has their channel, so
// that they hold up no other login in the room.
func (g *Gateway) nextTurn(c journal.Queue) (journal.Turn, error) {
	if turn, err := g.journal.NextTurn(c); err != nil || g.link(turn.Channel) != nil {
		return turn, err
	}
	unfinished, err := g.journal.Unfinished(identity.Conversation{Room: c.Room})
	for _, turn := range unfinished {
		if turn.Queue() == c && g.link(turn.Channel) != nil {
			return turn, nil
		}
	}
	return journal.Turn{}, cmp.Or(err, journal.ErrNotFound)
}

func (t *task) advance() (err error) {
	defer contain(&err, t.log)
	if t.room, err = t.g.journal.RoomByID(t.Conversation.Room); err != nil {
		return err
	}
	defer t.endSpan(t.startSpan(), &err)
	t.sign = t.newSign()
	defer t.sign.end()
	if t.State == journal.Waiting {
		if err := t.think(); err != nil {
			return err
		}
	}
	if t.State == journal.InOutbox {
		return t.deliver()
	}
	t.sign.discard()
	return nil
}

// write stores a step of the turn. It outlasts a shutdown and waits out a full
// disk, since the work that it records has been done.
func (t *task) write(change func(*journal.Tx) error) error {
	for failures := 1; ; failures++ {
		err := t.g.journal.Write(context.WithoutCancel(t.shift), change)
		if err == nil || t.shift.open.Err() != nil {
			return err
		} else if failures >= maxFailures && !journal.Passing(err) {
			return fmt.Errorf("%w: %w", errStuck, err)
		}
		if worthLogging(failures) {
			t.log.Error("cannot write to the journal; trying again", "error", err)
		}
		sleep(t.shift.open, pause(err, failures))
	}
}

// reconnected waits for the task's channel to be connected, or for a shutdown.
func (t *task) reconnected() error {
	for !t.awaitConnection(t.shift.open, time.Minute) {
		if err := t.shift.open.Err(); err != nil {
			return err
		}
	}
	return nil
}

// isolate has a turn that is down to its last attempt make it while no other
// such turn does.
func (t *task) isolate(last int) (release func(), err error) {
	if t.Attempts != last {
		return func() {}, nil
	}
	select {
	case t.g.suspects <- struct{}{}:
		return func() { <-t.g.suspects }, nil
	case <-t.shift.open.Done():
		return nil, t.shift.open.Err()
	}
}

// count stores the turn's attempts, and brings its asker's role up to date. It
// fails with ErrEnded if the turn was stopped.
func (t *task) count(attempts int) error {
	ongoing, role := false, t.Request.Role
	err := t.write(func(tx *journal.Tx) (err error) {
		if ongoing, err = tx.SetAttempts(t.ID, attempts); err == nil && t.State == journal.Waiting && t.Asker != 0 {
			role, err = t.roleNow(tx, t.Turn)
		}
		return err
	})
	if t.Request.Role = role; !ongoing && err == nil {
		return journal.ErrEnded
	}
	return err
}
