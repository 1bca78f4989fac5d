package gateway

import (
	"errors"
	"fmt"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
)

// notice is what the asker is told of a failure. It never holds the error's text.
func notice(failure error) string {
	switch {
	case errors.Is(failure, budget.ErrPersonSpent):
		return "You have used up your token budget for today. I am still listening, and can answer you again tomorrow."
	case errors.Is(failure, budget.ErrSpent):
		return "I have used up today's token budget. I am still listening, and can answer again tomorrow."
	case errors.Is(failure, llm.ErrOverflow):
		return "That is more than I can take in at once. Please try a shorter message."
	case errors.Is(failure, runtime.ErrAudienceChanged):
		return "Who can read what changed while I was working, so I have dropped my answer. Please ask again."
	}
	return "Sorry, I could not answer that. Please try again in a moment."
}

// conclude stores an answer, or the notice of a failure, in the outbox. Silence,
// and a failure where nobody waits, end the turn instead.
func (t *task) conclude(answer runtime.Answer, failure error) error {
	t.answer, t.Sent = &answer, nil
	t.Trace = journal.Trace{Tools: answer.Tools, Memories: answer.Memories}
	reply := journal.Reply{Text: answer.Text, Kind: answer.Kind, Time: time.Now(), Acted: answer.Acted, Sources: answer.Sources, Given: answer.Given}
	if reason, ok := errors.AsType[standDown](failure); ok {
		reply.Text, t.Trace.Note, failure = "", string(reason), nil
	} else if failure != nil {
		reply, t.Trace.Memories, t.Failure = journal.Reply{Kind: identity.Notice, Time: reply.Time}, nil, failure.Error()
		if errors.Is(failure, budget.ErrSpent) {
			t.Trace.Note = "the day's token budget is spent"
		}
	} else if reply.Text == "" {
		t.Trace.Note = "there was nothing worth saying"
	}

	var open bool
	err := t.write(func(tx *journal.Tx) (err error) {
		if t.Reply = reply; failure != nil {
			if t.Reply.Text, err = t.apology(tx, failure); err != nil {
				return err
			}
		} else if reply.Text != "" && t.Cue.Volunteered() {
			// Another thread's reply may have reached the outbox only now.
			err = t.checkLimits(tx)
			if reason, ok := errors.AsType[standDown](err); ok {
				t.Reply.Text, t.Trace.Note = "", string(reason)
			} else if err != nil {
				return err
			}
		}
		if open, err = tx.Answer(t.Turn); open && t.Reply.Text == "" {
			silent := t.Turn
			silent.State = journal.Silent
			err = errors.Join(err, tx.End(silent))
		}
		return errors.Join(err, t.settle(tx))
	})
	if err != nil {
		return err
	} else if t.tab != nil {
		t.usage = t.tab.Usage
		t.tab.Close()
		t.tab = nil
	}
	switch {
	case !open:
		t.State = journal.Stopped
		return nil
	case t.Reply.Text == "":
		t.finish(journal.Silent, identity.Message{})
	default:
		t.State = journal.InOutbox
	}
	if failure != nil {
		t.log.Error("a turn failed", "room", t.room.Alias, "turn", t.ID, "error", failure)
	}
	return nil
}

// apology is the notice of a failure, if one is due. A room hears only once a
// day that a budget is spent.
func (t *task) apology(tx *journal.Tx, failure error) (string, error) {
	if t.Cue != journal.Addressed && t.Cue != journal.Spawned {
		return "", nil
	} else if !errors.Is(failure, budget.ErrSpent) || t.link == t.g.local {
		return notice(failure), nil
	}
	told := journal.ToldSpent
	if errors.Is(failure, budget.ErrPersonSpent) {
		told += journal.Manner(fmt.Sprint(" by ", t.Asker))
	}
	if already, err := tx.Holds(t.room.ID, told, tx.Now); already || err != nil {
		return "", err
	}
	year, month, day := t.g.agent.Meter.Today().Date()
	return notice(failure), tx.Hold(t.room.ID, told, time.Date(year, month, day+1, 0, 0, 0, 0, t.g.agent.Zone))
}

// finish tells whoever waits that the turn has reached a final state.
func (t *task) finish(state journal.State, reply identity.Message) {
	t.State = state
	t.countEnd()
	outcome := Outcome{State: state, Reply: reply, Failed: t.Failure != "", Usage: t.usage}
	if t.answer != nil {
		outcome.Recalled = t.answer.Recalled
	}
	t.g.watchers.finish(t.Turn, outcome)
}
