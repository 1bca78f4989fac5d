//go:build linux

package rig

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"vikingbot/internal/standin/modeltest"
)

// callTotals are running totals of the calls that the model accepted.
type callTotals struct {
	calls        int
	promptBytes  int // whole request bodies, tool schemas included
	embeddings   int
	peakInFlight int
}

// model is the script of the stand-in model, and its record of what reached it.
type model struct {
	delay    atomic.Int64 // a time.Duration
	failWith atomic.Int32 // HTTP status for chat calls; 0 when healthy
	refused  atomic.Int64
	// working makes it call tools and propose memories. Otherwise it does neither.
	working atomic.Bool

	mu       sync.Mutex
	sums     callTotals
	inFlight int
	// seen and prompts are nil until keepPrompts.
	seen    map[marker]bool
	prompts map[marker]string
}

func (m *model) script(req modeltest.Request) modeltest.Reply {
	if req.Inputs != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.sums.embeddings++
		return modeltest.Reply{}
	}
	if status := int(m.failWith.Load()); status != 0 {
		m.refused.Add(1)
		if status == http.StatusTooManyRequests {
			return modeltest.Reply{Status: status, RetryAfter: "1"}
		}
		return modeltest.Reply{Status: status}
	}
	asked := askedIn(req)
	defer m.begin(req.Body, asked)()
	sleep(req.Context, time.Duration(m.delay.Load()))
	if m.working.Load() {
		if reply, ok := work(req, asked); ok {
			return reply
		}
	}
	switch {
	case req.WantsJSON:
		return modeltest.Reply{Text: "{}"}
	case asked == "":
		return modeltest.Reply{Text: "Noted"}
	}
	return modeltest.Reply{Text: "The answer is " + string(asked)}
}

// askedIn is the marker that a request asks about, if any. It looks in the
// last user message and the user messages directly before it.
func askedIn(req modeltest.Request) marker {
	inTurn := false
	for _, message := range slices.Backward(req.Messages) {
		if req.WantsJSON || inTurn && message.Role != "user" {
			break
		}
		if inTurn = message.Role == "user"; inTurn {
			if m := latestMarker(message.Text); m != "" {
				return m
			}
		}
	}
	return ""
}

// begin records a chat call and returns the function that ends it.
func (m *model) begin(body []byte, answers marker) (end func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.prompts != nil {
		prompt := string(body)
		for _, found := range findMarkers(prompt) {
			m.seen[found] = true
		}
		if answers != "" {
			m.prompts[answers] += prompt
		}
	}
	m.inFlight++
	m.sums.calls++
	m.sums.promptBytes += len(body)
	m.sums.peakInFlight = max(m.sums.peakInFlight, m.inFlight)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.inFlight--
	}
}

// keepPrompts makes promptFor and saw work from now on, at a cost in memory.
func (m *model) keepPrompts() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seen, m.prompts = map[marker]bool{}, map[marker]string{}
}

// promptFor joins the request bodies that the model has answered with a marker.
func (m *model) promptFor(answer marker) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.prompts[answer]
}

// saw reports whether a marker was ever part of a chat call.
func (m *model) saw(word marker) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen[word]
}

func (m *model) totals() callTotals {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sums
}
