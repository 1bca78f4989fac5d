package gateway

import (
	"errors"
	"fmt"
	"strconv"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/telemetry"
)

// countDecision counts a message once its transaction is durable.
func (in *intake) countDecision(d decision) {
	probe := in.g.agent.Probe
	in.after(func() {
		probe.Count(telemetry.Decisions, 1, "speak", strconv.FormatBool(d.speak), "reason", string(d.reason))
	})
}

// startSpan begins the trace that all the task's work is then done under. People
// and rooms go by their numbers, since a platform's ID may be an address.
func (t *task) startSpan() (span *telemetry.Span) {
	if t.shift.Context, span = t.g.agent.Probe.Start(t.shift.Context, telemetry.Turn, string(t.Agent)); span == nil {
		return nil
	}
	conversation := fmt.Sprint("room-", t.room.ID)
	span.Bequeath("session.id", conversation)
	if span.Bequeath("gen_ai.conversation.id", conversation); t.Asker != 0 {
		span.Bequeath("user.id", fmt.Sprint("peer-", t.Asker))
	}
	span.SetNumber("vikingbot.turn", int64(t.ID))
	span.Set("vikingbot.platform", t.settings.Type)
	return span
}

func (t *task) endSpan(span *telemetry.Span, failure *error) {
	if span == nil {
		return
	}
	if span.WantsText() {
		question, _ := t.g.journal.Message(t.Question) // an errand has none
		span.Text(question.Text, t.Reply.Text)
	}
	span.Set("vikingbot.outcome", t.outcome())
	if *failure == nil && t.Failure != "" {
		failure = new(errors.New(t.Failure))
	}
	span.End(*failure)
}

func (t *task) outcome() string {
	switch {
	case t.State < journal.Delivered:
		return "unfinished"
	case t.State == journal.Undeliverable:
		return "undeliverable"
	case t.State == journal.Stopped:
		return "stopped"
	case t.Failure != "":
		return "failed"
	case t.State == journal.Silent:
		return "silent"
	}
	return "delivered"
}

// countEnd counts a turn that has reached a final state.
func (t *task) countEnd() {
	probe := t.g.agent.Probe
	probe.Count(telemetry.Turns, 1, "channel", string(t.id), "outcome", t.outcome())
	if t.State == journal.Delivered && t.Cue == journal.Addressed && t.Question != 0 {
		probe.Time(telemetry.ReplyTime, t.Created, "channel", string(t.id))
	}
}

// watchedAttempt is attempt, counted and traced.
func (t *task) watchedAttempt(post channels.Post, file *identity.File) (identity.MessageKey, error) {
	probe := t.g.agent.Probe
	_, span := probe.Start(t.shift.Context, telemetry.Send, "send")
	span.SetNumber("vikingbot.part", int64(post.Index))
	key, err := t.attempt(post, file)
	span.End(err)
	outcome := telemetry.Outcome(err != nil)
	if _, limited := errors.AsType[*channels.RateLimit](err); limited {
		outcome = "rate_limited"
	}
	probe.Count(telemetry.Sends, 1, "channel", string(t.id), "outcome", outcome)
	return key, err
}
