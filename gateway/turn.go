package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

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
