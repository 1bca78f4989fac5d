//go:build linux

package faults_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/telegramtest"
)

// A ledger asks questions on Telegram, which cannot tell a repeat, and records
// what comes of them.
type ledger struct {
	telegram *telegramtest.Server
	chats    []*chat

	mu        sync.Mutex
	questions []*asked
	answered  int
	faults    []string
}

type chat struct {
	room, person identity.Alias
	// waiting are its unanswered questions, and since is when the first became so.
	waiting []int
	since   time.Time
}

type asked struct {
	chat    *chat
	replies []identity.MessageKey
	// waited is how long it was the first in its chat.
	waited period
	// inFlight counts the faults that struck a replica whose latest send in the chat was this.
	inFlight int
}

type period struct{ from, to time.Time }

func (p period) length() time.Duration { return p.to.Sub(p.from) }

func (p period) overlaps(o period) bool { return p.from.Before(o.to) && o.from.Before(p.to) }

// newLedger makes every fourth chat a group.
func newLedger(tb testing.TB, chats int) *ledger {
	l := &ledger{telegram: telegramtest.Start(tb)}
	for i := range chats {
		person := l.telegram.Person("Person " + strconv.Itoa(i))
		if l.chats = append(l.chats, &chat{room: l.telegram.DM(person), person: person}); i%4 == 3 {
			l.chats[i].room = l.telegram.Group("Group "+strconv.Itoa(i), true, person)
		}
	}
	l.telegram.OnPost(l.record)
	return l
}

// ask is for one goroutine.
func (l *ledger) ask(c *chat) {
	l.mu.Lock()
	n := len(l.questions)
	l.questions = append(l.questions, &asked{chat: c})
	if c.waiting = append(c.waiting, n); len(c.waiting) == 1 {
		c.since = time.Now()
	}
	l.mu.Unlock()
	l.telegram.Say(standin.Speech{Room: c.room, From: c.person, Text: question(n), Mention: c.room != l.telegram.DM(c.person)})
}

func numberIn(text string) (int, bool) {
	n, err := strconv.Atoi(strings.TrimPrefix(tickets.FindString(text), "ticket"))
	return n, err == nil
}

func (l *ledger) record(room identity.Alias, post standin.Post) {
	n, ok := numberIn(post.Text)
	l.mu.Lock()
	defer l.mu.Unlock()
	if post.Draft || post.Text == "…" {
		return
	} else if !ok {
		l.faults = append(l.faults, "a post answers nothing: "+post.Text)
		return
	}
	switch q := l.questions[n]; {
	case q.chat.room != room:
		l.faults = append(l.faults, "in the wrong chat: "+post.Text)
	case slices.Contains(q.replies, post.Key):
	case len(q.replies) > 0:
		q.replies = append(q.replies, post.Key)
	default:
		if q.chat.waiting[0] != n {
			l.faults = append(l.faults, "out of order: "+post.Text)
		}
		q.replies, q.waited = append(q.replies, post.Key), period{q.chat.since, time.Now()}
		q.chat.waiting, q.chat.since = slices.DeleteFunc(q.chat.waiting, func(w int) bool { return w == n }), time.Now()
		l.answered++
	}
}

func (l *ledger) unanswered() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.questions) - l.answered
}

// await returns once all is answered, and fails if a minute passes without an answer.
func (l *ledger) await(tb testing.TB) {
	tb.Helper()
	for left := l.unanswered(); left > 0; left = l.unanswered() {
		standin.Await(tb, strconv.Itoa(left)+" more answers", func() bool { return l.unanswered() < left })
	}
}

// verify fails for a post in the wrong place, and for a repeat that no fault explains.
func (l *ledger) verify(tb testing.TB) (repeats int) {
	tb.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, fault := range append(l.faults, l.telegram.Violations()...) {
		tb.Error(fault)
	}
	for n, q := range l.questions {
		if repeats += max(len(q.replies)-1, 0); len(q.replies) == 0 || len(q.replies) > 1+q.inFlight {
			tb.Errorf("question %d has %d replies, and was in flight at %d faults", n, len(q.replies), q.inFlight)
		}
	}
	return repeats
}

// A tap is one replica's own way to Telegram, which shows what that one does.
type tap struct {
	*ledger
	url string
	// open are the replies whose sends have not been answered for long.
	open   map[int]time.Time
	sends  int
	polled time.Time
}

// recordedWithin is how soon a send that has been answered is taken to be stored.
const recordedWithin = 2 * time.Second

// newTap makes each send take so long.
func (l *ledger) newTap(tb testing.TB, latency time.Duration) *tap {
	target, err := url.Parse(l.telegram.URL)
	must(tb, err)
	t, proxy := &tap{ledger: l, open: map[int]time.Time{}}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		n, reply := numberIn(string(body))
		l.mu.Lock()
		if strings.HasSuffix(r.URL.Path, "/getUpdates") {
			t.polled = time.Now()
		} else if reply {
			t.open[n], t.sends = time.Now(), t.sends+1
		}
		l.mu.Unlock()
		if proxy.ServeHTTP(w, r); reply {
			time.Sleep(latency) // the answer is still in the server's buffer
		}
	}))
	tb.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	t.url = server.URL
	return t
}

// strike notes that the replica was killed or paused at a time. Of what it has
// sent since just before, only the last in each chat can have been in flight.
func (t *tap) strike(at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := map[*chat]int{}
	for n, sent := range t.open {
		if c := t.questions[n].chat; sent.After(at.Add(-recordedWithin)) {
			last[c] = max(last[c], n)
		}
	}
	for _, n := range last {
		t.questions[n].inFlight++
	}
	clear(t.open)
}
