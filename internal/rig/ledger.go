//go:build linux

package rig

import (
	"slices"
	"sync"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// A question is a message that should get exactly one reply.
type question struct {
	marker   marker
	chat     identity.Alias
	offered  time.Time
	answered chan struct{}         // closed by the first reply
	replied  time.Time             // set before answered is closed
	replies  []identity.MessageKey // messages that held the marker; guarded by the ledger
}

func (q *question) isAnswered() bool {
	select {
	case <-q.answered:
		return true
	default:
		return false
	}
}

// latency is valid once the question is answered.
func (q *question) latency() time.Duration { return q.replied.Sub(q.offered) }

// ledger matches what the bot posts to the questions it was asked.
type ledger struct {
	mu        sync.Mutex
	questions map[marker]*question
	posted    map[identity.Alias]map[identity.MessageKey]bool
	lastText  map[identity.Alias]string
	lastPost  time.Time
	misrouted int
}

func newLedger() *ledger {
	return &ledger{questions: map[marker]*question{}, posted: map[identity.Alias]map[identity.MessageKey]bool{}, lastText: map[identity.Alias]string{}}
}

func (l *ledger) open(chat identity.Alias) *question {
	q := &question{marker: newMarker(), chat: chat, offered: time.Now(), answered: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.questions[q.marker] = q
	return q
}

// record notes a send or an edit. Edits of one message count as one reply, and
// a preview, which fades, as none.
func (l *ledger) record(chat identity.Alias, post standin.Post) {
	if post.Draft || post.Files != nil {
		return
	}
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.posted[chat] == nil {
		l.posted[chat] = map[identity.MessageKey]bool{}
	}
	l.posted[chat][post.Key] = true
	l.lastText[chat], l.lastPost = post.Text, now
	for _, m := range findMarkers(post.Text) {
		switch q := l.questions[m]; {
		case q == nil || slices.Contains(q.replies, post.Key):
		case q.chat != chat:
			l.misrouted++
		default:
			if q.replies = append(q.replies, post.Key); len(q.replies) == 1 {
				q.replied = now
				close(q.answered)
			}
		}
	}
}

// outcome sums up a set of questions.
type outcome struct {
	Asked   int `json:"asked"`
	Lost    int `json:"lost"`
	Doubled int `json:"doubled"`
	// LostSaw is the last text in one chat that never got its reply: an error
	// notice, say, or a placeholder left behind.
	LostSaw string `json:"lost_saw,omitempty"`
}

func (l *ledger) outcome(questions []*question) outcome {
	l.mu.Lock()
	defer l.mu.Unlock()
	o := outcome{Asked: len(questions)}
	for _, q := range questions {
		if len(q.replies) > 1 {
			o.Doubled++
		}
		if len(q.replies) == 0 {
			o.Lost++
			if o.LostSaw == "" {
				text := []rune(l.lastText[q.chat])
				o.LostSaw = string(text[:min(len(text), 100)])
			}
		}
	}
	return o
}

// oldestDoubled is how long before a time the first doubled reply first came. It
// is zero if none came before.
func (l *ledger) oldestDoubled(questions []*question, before time.Time) (oldest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, q := range questions {
		if len(q.replies) > 1 {
			oldest = max(oldest, before.Sub(q.replied))
		}
	}
	return oldest
}

// unasked counts the bot's messages in q's chat that were not replies to q.
func (l *ledger) unasked(q *question) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.posted[q.chat]) - len(q.replies)
}

func (l *ledger) sinceLastPost() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Since(l.lastPost)
}

// misroutedCount counts posts that held another chat's question marker.
func (l *ledger) misroutedCount() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.misrouted
}
