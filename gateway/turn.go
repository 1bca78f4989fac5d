package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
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

// think works out a waiting turn's reply and stores it, or ends the turn.
func (t *task) think() error {
	t.tab = t.g.agent.Meter.Open(journal.Spender{Room: t.room.ID, Peer: t.Asker, Background: t.Cue.Volunteered()})
	defer t.tab.Close()
	if t.Attempts >= maxAttempts {
		return t.conclude(runtime.Answer{}, errSetAside)
	} else if t.Cue.Volunteered() {
		if err := t.hesitate(); journal.Passing(err) {
			return err
		} else if err != nil {
			return t.conclude(runtime.Answer{}, err)
		}
	}
	if !t.pacer.admit(t.shift.open, t.Request.Asker) {
		return t.shift.open.Err()
	}
	if err := t.prepare(); err != nil {
		return err
	}
	release, err := t.isolate(maxAttempts - 1)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithCancelCause(t.shift)
	defer cancel(nil)
	t.g.lanes.running(t.Turn, cancel)
	if err := t.count(t.Attempts + 1); err != nil {
		return ignoreEnded(err)
	}
	if t.Request.Errand != nil && t.Asker != 0 && t.Request.Role == identity.Guest {
		return t.conclude(runtime.Answer{}, errOwnerGone)
	}
	t.sign.begin()
	answer, failure := t.ask(ctx)
	t.sign.settle()
	if failure != nil && (t.shift.Err() != nil || journal.Passing(failure)) && !errors.Is(context.Cause(ctx), errStopped) {
		// A shutdown is not a crash, and the storage's trouble is not the turn's.
		return errors.Join(t.count(t.Attempts), t.write(t.settle), cmp.Or(t.shift.Err(), failure))
	} else if wait, ok := errors.AsType[*runtime.Wait](failure); ok {
		return t.park(wait, answer)
	} else if failure == nil && answer.Text != "" && t.Cue.Volunteered() {
		failure = t.hesitate() // things may have changed while the model wrote
	}
	return t.conclude(answer, failure)
}

// prepare brings up to date what an errand, or a turn that goes on from an
// earlier attempt, relies on: the channel's view of its rooms, and of the asker.
func (t *task) prepare() error {
	if t.Request.Errand == nil && t.Attempts == 0 && t.Tokens == 0 {
		return nil
	}
	if t.room.Audience.Workspace != "" {
		if err := t.reconnected(); err != nil {
			return err
		}
	}
	if registrar, ok := t.channel.(channels.Registrar); ok && t.Request.Member {
		ctx, cancel := context.WithTimeout(t.shift, sendPatience)
		defer cancel()
		var err error
		if t.Request.Member, err = registrar.Member(ctx, t.Request.Asker); err != nil {
			t.log.Warn("could not confirm that someone is still a member", "error", err)
		}
	}
	return t.shift.Err()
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

// settle stores what thinking has cost.
func (t *task) settle(tx *journal.Tx) error {
	if t.tab == nil || t.tab.Usage == (llm.Usage{}) {
		return nil
	}
	return errors.Join(t.tab.Settle(tx), tx.Charge(t.ID, t.tab.Usage.Prompt+t.tab.Usage.Completion))
}

// survey starts the gathering of facts for the turn, as its room stands now.
func (t *task) survey(speaker identity.Peer) (s survey, err error) {
	t.room, err = t.g.journal.RoomByID(t.room.ID)
	origin := identity.Origin{ID: t.ID, Agent: t.Agent, Speaker: speaker, Role: t.Request.Role, Room: t.room, Thread: t.Conversation.Thread}
	return survey{Gateway: t.g, origin: origin, link: t.link, asker: t.Request.Asker, member: t.Request.Member}, err
}

func (t *task) ask(ctx context.Context) (answer runtime.Answer, err error) {
	defer contain(&err, t.log)
	job := runtime.Job{
		ID: t.ID, Cue: t.Cue, Fragments: t.Request.Fragments, Errand: t.Request.Errand, Mention: t.Request.Mention,
		DisabledTools: slices.Concat(t.Request.DisabledTools, t.settings.DisabledTools), Tab: t.tab, Office: office{t}, Report: t.sign.reporter(),
	}
	if t.link == t.g.local {
		job.Report, job.DisabledTools = t.g.watchers.reporter(t.Turn), append(job.DisabledTools, tools.MessageName)
	}
	if fetcher, ok := t.channel.(channels.Fetcher); ok {
		job.Fetch = func(ctx context.Context, ref string) ([]byte, error) { return download(ctx, fetcher, ref) }
	}
	if job.Errand != nil {
		job.DisabledTools = append(job.DisabledTools, tools.SpawnName, tools.CronName) // or errands could breed
		job.Question, err = t.errand()
	} else {
		job.Question, err = t.g.journal.Message(t.Question)
	}
	if err != nil {
		return answer, err
	}
	s, err := t.survey(job.Question.Speaker)
	if err != nil {
		return answer, err
	}
	if job.Turn, err = s.turn(ctx); err == nil && t.Cue == journal.Offer {
		err = t.checkEvidence(ctx, job.Turn, job.Question)
	}
	if err = cmp.Or(err, checkErrand(job.Turn, job.Errand)); err != nil {
		return answer, err
	}
	return t.g.agent.Answer(ctx, job)
}

func download(ctx context.Context, fetcher channels.Fetcher, ref string) ([]byte, error) {
	file, err := fetcher.Fetch(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, runtime.MaxFileBytes+1))
	if len(data) > runtime.MaxFileBytes {
		return nil, runtime.ErrFileTooLarge
	}
	return data, err
}
