package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"vikingbot/channels"
	"vikingbot/channels/markup"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
)

const (
	sendPatience = time.Minute
	// maxSendFailures comes to about a day. Waits that a platform asks for do not count.
	maxSendFailures = 1440
	// maxParts is the most messages that one reply takes where it can be a file.
	maxParts = 20
)

func (t *task) address() channels.Address {
	return channels.Address{
		Room: t.room.Alias, Direct: t.room.Direct(), Thread: t.Conversation.Thread,
		ReplyTo: t.Request.ReplyTo, Asker: t.Request.Asker, Route: t.Request.Route,
	}
}

// nonce names one part of the turn's reply, the same in every process.
func (t *task) nonce(part int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %d %d", t.ID, t.Created.UnixMilli(), t.Reply.Time.UnixMilli(), part))
	return hex.EncodeToString(sum[:12])
}

// A parcel is one part of a reply, or the whole of a long one as a file.
type parcel struct {
	part markup.Part
	file *identity.File
	// last is set for the end of the text.
	last bool
}

func (t *task) parcels(mayUpload bool) (parcels []parcel) {
	parts := t.traits.Format.Split(t.Reply.Text)
	if t.Reply.Text == "" {
		parts = nil
	} else if len(parts) == 0 {
		parts = t.traits.Format.Split("…")
	}
	if _, ok := t.channel.(channels.Uploader); ok && mayUpload && len(parts) > maxParts && len(t.Reply.Files) == 0 {
		return []parcel{{part: parts[0]}, {file: &identity.File{Name: "reply.md", Type: "text/markdown", Data: []byte(t.Reply.Text)}}}
	}
	for i, part := range parts {
		parcels = append(parcels, parcel{part: part, last: i == len(parts)-1})
	}
	for _, f := range t.Reply.Files {
		parcels = append(parcels, parcel{file: &identity.File{Name: f.Name, Type: f.Type, Data: f.Data}})
	}
	return parcels
}

// deliver sends what is left of a stored reply, and ends its turn.
func (t *task) deliver() error {
	if t.Attempts > maxAttempts { // one of them wrote the reply
		return t.giveUp(errSetAside)
	}
	parcels := t.parcels(len(t.Sent) < 2) // a second stored key is never a file's
	var maybeSent time.Time
	if t.answer == nil {
		maybeSent = t.Reply.Time // another process may have died sending it
	}
	for len(t.Sent) < len(parcels) {
		key, err := t.send(parcels[len(t.Sent)], maybeSent)
		switch {
		case errors.Is(err, journal.ErrEnded):
			t.sign.discard()
			return nil
		case errors.Is(err, runtime.ErrAudienceChanged):
			return t.withhold()
		case errors.Is(err, channels.ErrRefused) && parcels[len(t.Sent)].file != nil && len(t.Reply.Files) == 0:
			parcels = t.parcels(false)
			continue
		case errors.Is(err, channels.ErrRefused):
			return t.giveUp(err)
		case err != nil:
			return err
		}
		t.Sent, t.Draft, maybeSent = append(t.Sent, key), "", time.Time{}
		if len(t.Sent) < len(parcels) {
			if err := t.write(func(tx *journal.Tx) error { return tx.SaveSent(t.Turn) }); err != nil {
				return err
			}
		}
	}
	var reply identity.Message
	var in intake
	err := t.write(func(tx *journal.Tx) error {
		in = intake{link: t.link, tx: tx}
		self, err := tx.Meet(journal.Sighting{Alias: identity.Alias{Realm: "agent", ID: string(t.Agent)}, Name: t.g.name(), Bot: true})
		if err == nil {
			reply, err = tx.Deliver(t.Turn, t.room.Alias, self)
		}
		if err == nil {
			err = in.relay(t.room.Alias, reply.ID, reply.Files)
		}
		return err
	})
	if err == nil {
		in.followUp(Receipt{ID: reply.ID}) // zero if another login has heard it first
		t.finish(journal.Delivered, reply)
	}
	return err
}

// send posts one parcel, however long that takes. It fails with ErrRefused if
// it never will, and otherwise for a changed audience, a stop or a shutdown.
func (t *task) send(p parcel, maybeSent time.Time) (identity.MessageKey, error) {
	post := channels.Post{Index: len(t.Sent), Part: p.part, Nonce: t.nonce(len(t.Sent)), MaybeSent: maybeSent, Draft: t.Draft}
	if p.last {
		post.Choices = choices(t.Reply)
	}
	for failures := 0; ; {
		if !t.pacer.wait(t.shift, t.room) || !t.awaitLease() {
			return "", t.shift.open.Err()
		}
		if err := cmp.Or(t.checkAudience(), t.g.journal.Ongoing(t.ID)); err != nil {
			return "", err
		}
		uncount, err := t.countSend()
		if err != nil {
			return "", err
		}
		if !t.g.leases.Sure() { // this process may have been paused since
			uncount()
			continue
		}
		began := time.Now()
		post.To = t.address()
		key, err := t.watchedAttempt(post, p.file)
		uncount()
		t.noteOutcome(err)
		limit, limited := errors.AsType[*channels.RateLimit](err)
		switch {
		case err == nil, errors.Is(err, channels.ErrRefused):
			return key, err
		case limited:
			t.pacer.hold(t.room, *limit)
			continue
		case errors.Is(err, channels.ErrBadMarkup) && !post.Plain:
			post.Plain = true
			continue
		}
		if failures++; failures == maxSendFailures || errors.Is(err, channels.ErrBadMarkup) {
			return "", fmt.Errorf("%w: %w", channels.ErrRefused, err)
		}
		if post.MaybeSent.IsZero() {
			post.MaybeSent = began
		}
		t.log.Warn("a send failed and will be tried again", "room", t.room.Alias, "turn", t.ID, "failures", failures, "error", err)
		if !sleep(t.shift.open, backoff(failures)) {
			return "", t.shift.open.Err()
		}
	}
}

// countSend counts a send as an attempt for as long as it is in flight, unless
// this process has just written the reply. A crash while a reply merely waits
// is not held against it.
func (t *task) countSend() (uncount func(), err error) {
	if t.answer != nil {
		return func() {}, nil
	}
	release, err := t.isolate(maxAttempts)
	if err != nil {
		return nil, err
	}
	if err := t.count(t.Attempts + 1); err != nil {
		release()
		return nil, err
	}
	return func() {
		_ = t.count(t.Attempts) // at worst, one attempt too many stays counted
		release()
	}, nil
}

func (t *task) attempt(post channels.Post, file *identity.File) (key identity.MessageKey, err error) {
	defer contain(&err, t.log)
	ctx, cancel := context.WithTimeout(t.shift, sendPatience)
	defer cancel()
	if file != nil {
		key, err = t.channel.(channels.Uploader).Upload(ctx, post, *file)
	} else {
		key, err = t.channel.Send(ctx, post)
	}
	if key == "" {
		key = identity.MessageKey(post.Nonce)
	}
	return key, err
}

// checkAudience applies the audience rule again, to a reply that draws on other rooms.
func (t *task) checkAudience() error {
	outside, err := t.g.agent.Outside(t.room.ID, runtime.Provenance{Given: t.Reply.Given, Memories: t.Trace.Memories, Sources: t.Reply.Sources})
	if err != nil || outside.Empty() && (t.Request.Errand == nil || len(t.Request.Errand.Sources) == 0 || t.Reply.Kind != identity.Answered && t.Reply.Approval == "") {
		return err
	}
	if err := t.reconnected(); err != nil {
		return err
	}
	s, err := t.survey(identity.Peer{})
	if err != nil {
		return err
	}
	if len(t.Trace.Memories) == 0 { // a team's document is read by right of any of its rooms
		s.only = append([]identity.RoomID{}, t.Reply.Sources...)
	}
	turn, err := s.turn(t.shift)
	if err != nil {
		return err
	}
	return cmp.Or(outside.Check(turn), checkErrand(turn, t.Request.Errand))
}

// withhold drops a reply that its audience may no longer read. The question is
// answered afresh, unless that would repeat what has been done or sent.
func (t *task) withhold() error {
	t.log.Info("withheld a reply because the audience changed", "room", t.room.Alias, "turn", t.ID)
	t.sign.discard()
	if t.Request.Aside { // the turn that posted it will say so
		return t.conclude(runtime.Answer{}, standDown("the audience changed"))
	} else if t.Reply.Acted || len(t.Sent) > 0 {
		return t.conclude(runtime.Answer{}, runtime.ErrAudienceChanged)
	}
	return t.write(func(tx *journal.Tx) error { return errors.Join(tx.Withdraw(t.ID), tx.SaveDraft(t.ID, "")) })
}

func (t *task) giveUp(cause error) error {
	t.log.Error("a reply cannot be delivered; `vikingbot outbox` lists it", "room", t.room.Alias, "turn", t.ID, "error", cause)
	t.sign.discard()
	return t.abandon(cause)
}

// abandon ends a turn without a reply, where the operator sees it.
func (t *task) abandon(cause error) error {
	err := t.write(func(tx *journal.Tx) error {
		if t.Reply.Quotes() {
			if err := tx.Withdraw(t.ID); err != nil {
				return err
			}
		}
		t.State, t.Failure = journal.Undeliverable, "not delivered: "+cause.Error()
		return tx.End(t.Turn)
	})
	if err == nil {
		t.finish(journal.Undeliverable, identity.Message{})
	}
	return err
}
