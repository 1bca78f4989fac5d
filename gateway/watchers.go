package gateway

import (
	"crypto/rand"
	"strings"
	"sync"

	"vikingbot/internal/journal"
	"vikingbot/internal/replica"
	"vikingbot/runtime"
)

// A watcher is a local caller who waits for a turn, which names it as its Route.
type watcher struct {
	route  string
	report func(runtime.Progress)
	done   chan Outcome

	// The rest is for a turn that another replica, or a successor, may run.
	turn  journal.TurnID
	queue journal.Queue
	// next is the place of the progress that is to come from there.
	next int
	// halted is set once a sweep has found that the turn no longer runs.
	halted bool
}

type watchers struct {
	// self and tell are set among replicas. A route starts with its watcher's address.
	self replica.Address
	tell func(replica.Address, news) bool

	mu      sync.Mutex
	byRoute map[string]*watcher
	byTurn  map[journal.TurnID]*watcher
	closed  bool
}

func (ws *watchers) add(report func(runtime.Progress)) *watcher {
	w := &watcher{route: string(ws.self) + " " + rand.Text(), report: report, done: make(chan Outcome, 1)}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byRoute == nil {
		ws.byRoute, ws.byTurn = map[string]*watcher{}, map[journal.TurnID]*watcher{}
	}
	if ws.closed {
		w.done <- Outcome{}
	} else {
		ws.byRoute[w.route] = w
	}
	return w
}

// bind notes which turn a watcher waits for.
func (ws *watchers) bind(route string, turn journal.TurnID, q journal.Queue) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.byRoute[route]; w != nil {
		w.turn, w.queue, ws.byTurn[turn] = turn, q, w
	}
}

func (ws *watchers) remove(route string) *watcher {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.byRoute[route]
	if w != nil {
		delete(ws.byRoute, route)
		delete(ws.byTurn, w.turn)
	}
	return w
}

// elsewhere returns the other replica at which a turn's caller waits, if there is one.
func (ws *watchers) elsewhere(t journal.Turn) (replica.Address, bool) {
	at, _, _ := strings.Cut(t.Request.Route, " ")
	return replica.Address(at), ws.tell != nil && t.Channel == LocalChannel && at != "" && replica.Address(at) != ws.self
}

// reporter is where a turn's progress goes, or nil.
func (ws *watchers) reporter(t journal.Turn) func(runtime.Progress) {
	if at, ok := ws.elsewhere(t); ok {
		place, heard := 0, true
		return func(p runtime.Progress) {
			heard = heard && ws.tell(at, news{Route: t.Request.Route, Place: place, Progress: &p})
			place++
		}
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.byRoute[t.Request.Route]; w != nil {
		return w.report
	}
	return nil
}

// relay passes on progress from another replica. After a gap it passes on no
// more of that attempt, so that a caller is never shown text with a hole in it.
func (ws *watchers) relay(route string, place int, p runtime.Progress) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.byRoute[route]; w != nil && w.report != nil && (place == 0 || place == w.next) {
		w.next = place + 1
		w.report(p)
	}
}

// finish tells whoever waits for a turn how it ended.
func (ws *watchers) finish(t journal.Turn, outcome Outcome) {
	if at, ok := ws.elsewhere(t); ok {
		ws.tell(at, news{Route: t.Request.Route, Outcome: &outcome})
	} else {
		ws.settle(t.Request.Route, outcome)
	}
}

func (ws *watchers) settle(route string, outcome Outcome) {
	if w := ws.remove(route); w != nil {
		w.done <- outcome
	}
}

// turns lists those that are waited for.
func (ws *watchers) turns() (ids []journal.TurnID) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for id := range ws.byTurn {
		ids = append(ids, id)
	}
	return ids
}

// queues holds those of the turns that are waited for.
func (ws *watchers) queues() map[journal.Queue]bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	queues := map[journal.Queue]bool{}
	for _, w := range ws.byTurn {
		queues[w.queue] = true
	}
	return queues
}

// overdue returns the route of a halted turn's watcher, from the second call on.
// Until then, the fuller outcome may be on its way.
func (ws *watchers) overdue(turn journal.TurnID) (route string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.byTurn[turn]; w != nil {
		if w.halted {
			route = w.route
		}
		w.halted = true
	}
	return route
}

func (ws *watchers) close() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byRoute {
		w.done <- Outcome{}
	}
	ws.byRoute, ws.byTurn, ws.closed = nil, nil, true
}
