// Package window keeps each conversation's recent dialogue at hand.
//
// The journal is the truth. A cached snapshot is used only as far as the room's
// head and revision vouch for it, so a lost or failing cache costs only speed.
package window

import (
	"context"
	"slices"
	"time"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

// The bounds of a window.
const (
	MaxMessages = 40
	MaxAge      = 7 * 24 * time.Hour
	MaxChars    = 12_000
	// MaxMessageChars is where one message is cut.
	MaxMessageChars = 6_000
)

// A Snapshot is the end of a conversation as of its room's head and revision.
// It is immutable.
type Snapshot struct {
	Head     identity.Seq
	Revision int64
	Messages []identity.Message
}

// A Cache holds snapshots. It may forget any of them at any time, never fails,
// and never blocks for long. It is safe for concurrent use.
type Cache interface {
	// Get returns the zero Snapshot if it has none.
	Get(ctx context.Context, c identity.Conversation) Snapshot
	Put(ctx context.Context, c identity.Conversation, s Snapshot)
	Drop(ctx context.Context, c identity.Conversation)
}

// A Window reads recent dialogue through a cache.
type Window struct {
	journal *journal.Journal
	cache   Cache
}

// New returns the window onto a journal.
func New(j *journal.Journal, cache Cache) *Window { return &Window{j, cache} }

// Recent returns the dialogue at the end of the turn's room, oldest first. For
// a turn in a thread, the thread has bounds of its own, so that other talk
// cannot push it out.
func (w *Window) Recent(ctx context.Context, turn identity.Turn, now time.Time) ([]identity.Message, error) {
	return w.recent(ctx, turn.Room(), turn.Conversation().Thread, now)
}

// Before is Recent as it stood just before one of the room's messages.
func (w *Window) Before(ctx context.Context, turn identity.Turn, seq identity.Seq, now time.Time) ([]identity.Message, error) {
	room := turn.Room()
	room.Head = min(room.Head, seq-1)
	return New(w.journal, uncached{}).recent(ctx, room, turn.Conversation().Thread, now)
}

func (w *Window) recent(ctx context.Context, room identity.Room, thread identity.ThreadID, now time.Time) ([]identity.Message, error) {
	recent, err := w.read(ctx, room, "", now)
	if err != nil || thread == "" {
		return recent, err
	}
	inThread, err := w.read(ctx, room, thread, now)
	recent = append(slices.DeleteFunc(recent, func(m identity.Message) bool { return m.Thread == thread }), inThread...)
	slices.SortFunc(recent, identity.InOrder)
	return recent, err
}

// Forget removes cached copies of a message that was edited or deleted.
func (w *Window) Forget(ctx context.Context, in identity.Conversation) {
	w.cache.Drop(ctx, in)
	if in.Thread != "" {
		w.cache.Drop(ctx, identity.Conversation{Room: in.Room})
	}
}

func (w *Window) read(ctx context.Context, room identity.Room, thread identity.ThreadID, now time.Time) ([]identity.Message, error) {
	c := identity.Conversation{Room: room.ID, Thread: thread}
	s := w.cache.Get(ctx, c)
	if s.Revision != room.Revision || s.Head > room.Head {
		s = Snapshot{}
	}
	if s.Head < room.Head {
		added, err := w.journal.Latest(c, s.Head, room.Head, MaxMessages)
		if err != nil {
			return nil, err
		}
		for i := range added {
			if body := added[i].Body(); len(body) > MaxMessageChars && utf8.RuneCountInString(body) > MaxMessageChars {
				added[i].Content = identity.Content{Text: memoryclient.Clip(body, MaxMessageChars)}
			}
		}
		s = Snapshot{room.Head, room.Revision, bounded(slices.Concat(s.Messages, added))}
		w.cache.Put(ctx, c, s)
		// An edit or an erasure may have had the cache emptied just before that.
		if revision, err := w.journal.Revision(room.ID); err != nil || revision != room.Revision {
			w.cache.Drop(ctx, c)
		}
	}
	return dialogue(s.Messages, thread, now.Add(-MaxAge)), nil
}

// bounded is the end of messages that fits the count and the size.
func bounded(messages []identity.Message) []identity.Message {
	chars := 0
	for i, m := range slices.Backward(messages) {
		if chars += utf8.RuneCountInString(m.Body()); chars > MaxChars || len(messages)-i > MaxMessages {
			return slices.Clone(messages[i+1:])
		}
	}
	return messages
}

// dialogue copies the talk since a time and since the conversation's last
// reset, without late answers to what came before that.
func dialogue(messages []identity.Message, thread identity.ThreadID, since time.Time) []identity.Message {
	kept := make([]identity.Message, 0, len(messages))
	var reset identity.Seq
	for _, m := range messages {
		switch {
		case m.Kind == identity.Reset && m.Thread == thread:
			kept, reset = kept[:0], m.ID.Seq()
		case m.Kind.Dialogue() && !m.Time.Before(since) && (m.Answers == 0 || m.Answers > reset):
			kept = append(kept, m)
		}
	}
	return kept
}
