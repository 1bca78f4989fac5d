package runtime

import (
	"context"
	"encoding/json"
	"errors"

	"vikingbot/internal/journal"
	"vikingbot/runtime/llm"
)

// A step is a stored message of a turn, with all that had gone into the turn by then.
type step struct {
	llm.Message
	Provenance
	Tools []journal.ToolUse `json:"tools,omitempty"`
}

// record stores a step, so that a restart goes on after it.
func (w *work) record(ctx context.Context, m llm.Message, audit ...journal.Entry) error {
	encoded, err := json.Marshal(step{m, w.answer.Provenance, w.answer.Tools})
	if err != nil {
		return err
	}
	// A result that is in hand is kept, even by a turn that is being shut down.
	err = w.Journal.Write(context.WithoutCancel(ctx), func(tx *journal.Tx) error {
		err := tx.AddStep(w.Job.ID, len(w.steps), encoded, journal.Provenance(w.answer.Provenance))
		for _, entry := range audit {
			err = errors.Join(err, tx.Audit(entry))
		}
		return err
	})
	w.steps = append(w.steps, m)
	return err
}

// resume loads the steps of an earlier attempt, and what became of their calls.
func (w *work) resume() error {
	stored, err := w.Journal.Steps(w.Job.ID)
	if err != nil || len(stored) == 0 {
		return err
	}
	var last step
	for _, encoded := range stored {
		last = step{}
		if err := json.Unmarshal(encoded, &last); err != nil {
			return err
		}
		w.steps = append(w.steps, last.Message)
	}
	w.answer.merge(w.Turn.Room().ID, last.Provenance)
	w.answer.Tools = last.Tools

	entries, err := w.Journal.AuditOf(w.Job.ID)
	if err != nil {
		return err
	}
	w.events = map[string]journal.Entry{}
	for _, e := range entries {
		// Calls are numbered afresh by a turn that has started over.
		if e.Event == journal.Done || e.Event == journal.Failed || e.Event == journal.Skipped {
			delete(w.events, e.Call)
		} else if e.Event != journal.Refused {
			w.events[e.Call] = e
		}
		w.answer.Acted = w.answer.Acted || e.Event == journal.Started && e.Arguments != ""
	}
	outside, err := w.Outside(w.Turn.Room().ID, last.Provenance)
	if err != nil {
		return err
	}
	return outside.Check(w.Turn)
}
