package runtime

import (
	"context"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/runtime/window"
)

// promptContext is all that a model is shown besides the question and its own steps.
type promptContext struct {
	recent []identity.Message
	// repliedTo holds the message that the question points at, if any.
	repliedTo   []identity.Message
	recalled    Recalled
	attachments []attachment
}

// gather reads the window, memory and the attachments.
func (w *work) gather(ctx context.Context) error {
	c := &w.context
	if w.Errand != nil {
		w.answer.Provenance, w.vouched = Provenance{w.Errand.Given, w.Errand.Memories, w.Errand.Sources}, slices.Clone(w.Errand.Links)
	} else if err := w.readDialogue(ctx); err != nil {
		return err
	} else {
		c.attachments = w.readAttachments(ctx)
		w.give(slices.Concat(c.recent, c.repliedTo, w.fragments, []identity.Message{w.Question}), nil)
	}
	for _, a := range c.attachments {
		w.vouched = append(w.vouched, a.text)
	}
	c.attachments = append(c.attachments, w.readPinned(ctx)...) // the model may have written these, so they vouch for nothing
	if !w.NoRecall {
		w.recall(ctx)
	}
	return ctx.Err()
}

// recall adds what memory has, if it answers in time.
func (w *work) recall(ctx context.Context) {
	c, q := &w.context, w.query(w.RecallChars, w.context.recent)
	patience, cancel := context.WithTimeout(ctx, recallPatience)
	defer cancel()
	var err error
	if c.recalled, err = w.watchedRecall(patience, q); err != nil && ctx.Err() == nil {
		w.Log.Warn("recall failed; answering from recent dialogue", "error", err)
	}
	w.give(c.recalled.Messages, c.recalled.Memories)
	if w.answer.Recalled = c.recalled.Text; c.recalled.Text != "" && w.Report != nil {
		w.report(ToolCall, `auto_memory_search({"query":`+jsonText(memoryclient.Clip(q.Text, 200))+"})")
		w.report(ToolResult, c.recalled.Text)
	}
}

// readDialogue reads the window, and what the question points at.
func (w *work) readDialogue(ctx context.Context) error {
	c, question := &w.context, w.Question
	recent, err := w.Window.Recent(ctx, w.Turn, time.Now())
	if err != nil {
		return err
	}
	// What people said later is for later turns; replies to earlier questions are not.
	c.recent = slices.DeleteFunc(recent, func(m identity.Message) bool { return m.ID >= question.ID && m.Kind != identity.Answered })
	if w.Turn.Room().Head-question.ID.Seq() > window.MaxMessages/2 {
		// The question has waited, and later talk has pushed out what led up to it.
		before, err := w.Window.Before(ctx, w.Turn, question.ID.Seq(), time.Now())
		if err != nil {
			return err
		}
		c.recent = append(before, slices.DeleteFunc(c.recent, func(m identity.Message) bool { return m.ID < question.ID })...)
	}

	thread := w.Turn.Conversation().Thread
	if root, err := w.pointedAt(identity.MessageKey(thread)); err != nil {
		return err
	} else if len(root) > 0 {
		root[0].Thread = thread
		c.recent = append(slices.DeleteFunc(c.recent, func(m identity.Message) bool { return m.ID == root[0].ID }), root[0])
		slices.SortFunc(c.recent, identity.InOrder)
	}
	if question.ReplyTo != identity.MessageKey(thread) {
		if c.repliedTo, err = w.pointedAt(question.ReplyTo); err != nil {
			return err
		}
	}
	for i, m := range c.repliedTo {
		c.repliedTo[i] = w.hear(ctx, m)
	}
	c.recent = slices.DeleteFunc(c.recent, func(m identity.Message) bool { return slices.Contains(w.Fragments, m.ID) })
	return nil
}

// pointedAt returns the room's message with a key, if it is another than the question.
func (w *work) pointedAt(key identity.MessageKey) ([]identity.Message, error) {
	if key == "" || key == w.Question.Key {
		return nil, nil
	}
	m, err := w.Journal.MessageByKey(w.Turn.Room().ID, key)
	if err != nil || m.Kind == identity.Deleted {
		return nil, journal.IgnoreMissing(err)
	}
	m.Text = memoryclient.Clip(m.Text, maxMessageChars)
	return []identity.Message{m}, nil
}
