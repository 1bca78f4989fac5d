package gateway

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"vikingbot/channels"
	"vikingbot/channels/markup"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
)

const (
	// signAfter spares a reply that is about to arrive anyway.
	signAfter = 250 * time.Millisecond
	// signPatience bounds each call, since the reply waits for the one in flight.
	signPatience = 5 * time.Second
	// maxTypists bounds a channel's calls in flight that start the typing, so that
	// a burst of questions does not open a connection for each.
	maxTypists = 32
	// maxDraftBytes is more than the one message that a draft is, on any platform.
	maxDraftBytes = 64 << 10
)

// A sign shows that a reply is coming: by typing, and then by a draft. All of
// it is best effort.
//
// Between begin and settle its own goroutine owns the task's Draft.
type sign struct {
	task    *task
	room    identity.Room
	to      channels.Address
	typist  channels.Typist
	drafter channels.Drafter
	// typing is set if the sign may be showing.
	typing bool
	// stray is set if a draft may have arrived whose ID never came back.
	stray bool

	timer   *time.Timer
	settled chan struct{}
	shown   chan struct{}

	mu   sync.Mutex
	text strings.Builder
}

func (t *task) newSign() *sign {
	s := &sign{task: t, room: t.room, to: t.address(), typing: t.Attempts > 0, stray: t.Attempts > 0}
	if t.Cue == journal.Addressed {
		s.typist, _ = t.channel.(channels.Typist)
		s.drafter, _ = t.channel.(channels.Drafter)
	}
	return s
}

// reporter collects the reply as it is written, if it can be shown.
func (s *sign) reporter() func(runtime.Progress) {
	if s.drafter == nil {
		return nil
	}
	return func(p runtime.Progress) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch p.Stage {
		case runtime.Iteration:
			s.text.Reset()
		case runtime.Content:
			if s.text.Len() < maxDraftBytes {
				s.text.WriteString(p.Text)
			}
		}
	}
}

func (s *sign) begin() {
	if s.typist != nil || s.drafter != nil {
		s.settled, s.shown = make(chan struct{}), make(chan struct{})
		s.timer = time.AfterFunc(signAfter, s.show)
	}
}

// settle stops updating the sign, and leaves it showing. A stray draft is
// posted again, which finds it by its nonce, so that the reply can replace it.
func (s *sign) settle() {
	if s.timer != nil && !s.timer.Stop() {
		close(s.settled)
		<-s.shown
	}
	if t := s.task; s.stray && t.Draft == "" && s.drafter != nil && t.pacer.wait(t.shift, s.room) {
		s.post(t.traits.Format.Split("…")[0])
	}
}

func (s *sign) show() {
	defer close(s.shown)
	traits := s.task.traits
	var typed, drafted time.Time
	var shown string
	ticker := time.NewTicker(signAfter)
	defer ticker.Stop()
	for first := true; ; first = false {
		if s.typist != nil && (first || traits.TypingLasts > 0 && time.Since(typed) > traits.TypingLasts-2*signAfter) {
			select {
			case s.task.typists <- struct{}{}:
			case <-s.settled:
				return
			}
			typed, s.typing = time.Now(), true
			s.call(func(ctx context.Context) error { return s.typist.Typing(ctx, s.to, true) })
			<-s.task.typists
		}
		s.mu.Lock()
		text := s.text.String()
		s.mu.Unlock()
		if !first && text != shown && time.Since(drafted) >= traits.DraftEvery && s.draft(text) {
			shown, drafted = text, time.Now()
		}
		select {
		case <-s.settled:
			return
		case <-ticker.C:
		}
	}
}

// draft shows the first part of text, and reports whether it tried.
func (s *sign) draft(text string) bool {
	t := s.task
	parts := t.traits.Format.Split(text)
	if room, err := t.g.journal.RoomByID(s.room.ID); err != nil || room.Audience != s.room.Audience || len(parts) == 0 || !t.pacer.spare(s.room) {
		return false
	}
	s.post(parts[0])
	return true
}

func (s *sign) post(part markup.Part) {
	t := s.task
	post := channels.Post{To: s.to, Part: part, Nonce: t.nonce(-1), Draft: t.Draft}
	if s.stray {
		post.MaybeSent = t.Created
	}
	s.call(func(ctx context.Context) error {
		draft, err := s.drafter.Draft(ctx, post)
		if _, limited := errors.AsType[*channels.RateLimit](err); err != nil && !limited &&
			!errors.Is(err, channels.ErrRefused) && !errors.Is(err, channels.ErrBadMarkup) {
			s.stray = true
		}
		if err != nil || draft == t.Draft {
			return err
		}
		t.Draft = draft
		return t.write(func(tx *journal.Tx) error { return tx.SaveDraft(t.ID, draft) })
	})
}

// discard removes a draft that will not become a reply.
func (s *sign) discard() {
	if t := s.task; t.Draft != "" && s.drafter != nil {
		s.call(func(ctx context.Context) error { return s.drafter.Discard(ctx, s.to, t.Draft) })
		t.Draft = ""
	}
}

// end stops the typing.
func (s *sign) end() {
	if s.typing && s.typist != nil {
		s.call(func(ctx context.Context) error { return s.typist.Typing(ctx, s.to, false) })
	}
}

func (s *sign) call(f func(context.Context) error) {
	if !s.task.g.leases.Sure() {
		return // the reply may be another replica's by now
	}
	var err error
	defer contain(&err, s.task.log)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.task.shift), signPatience)
	defer cancel()
	err = f(ctx)
	if limit, ok := errors.AsType[*channels.RateLimit](err); ok {
		s.task.pacer.hold(s.room, *limit)
	} else if err != nil {
		s.task.log.Debug("could not show that a reply is coming", "error", err)
	}
}
