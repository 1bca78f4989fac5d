package gateway

import (
	"context"
	"sync"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// maxLanes bounds the conversations that an agent works on at once, and
// maxRoomLanes those of one room, so that its threads cannot take them all.
// Others wait their turn, and their backlog stays in the journal.
const maxLanes, maxRoomLanes = 4096, 256

// lanes gives each conversation with work one goroutine, and idle ones nothing.
type lanes struct {
	mu sync.Mutex
	// step does a conversation's next piece of work, and reports whether there
	// was any. It is nil unless the lanes are running.
	step    func(journal.Queue) bool
	active  map[journal.Queue]*lane
	waiting []journal.Queue
	// busy counts each room's steps in progress, and held are the queues that wait for one to end.
	busy map[identity.RoomID]int
	held map[identity.RoomID][]journal.Queue
	// alarms holds the queues that a timer is about to wake.
	alarms  map[journal.Queue]bool
	workers int
	done    sync.WaitGroup
}

type lane struct {
	// woken is set if work was stored since the last step began.
	woken bool
	// leased is set while this replica has the queue's lease. offered is set if
	// it is to take that, rather than pass the work on.
	leased, offered bool

	turn   journal.TurnID
	cancel context.CancelCauseFunc
	// failures counts the steps in a row that have failed, all of the turn failing.
	failures int
	failing  journal.TurnID
}

func (ls *lanes) start(step func(journal.Queue) bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.step = step
	for _, l := range ls.active {
		l.leased = false // those were an earlier term's
	}
	for range ls.waiting {
		ls.hire()
	}
}

// stop returns once the steps that have begun are over.
func (ls *lanes) stop() {
	ls.mu.Lock()
	ls.step = nil
	ls.mu.Unlock()
	ls.done.Wait()
}

// wake says that a conversation has stored work. It never blocks.
func (ls *lanes) wake(c journal.Queue) { ls.rouse(c, false) }

// offer is wake for work that is not to be passed to another replica.
func (ls *lanes) offer(c journal.Queue) { ls.rouse(c, true) }

func (ls *lanes) rouse(c journal.Queue, offered bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.active[c]; l != nil {
		l.woken, l.offered = true, l.offered || offered
		return
	}
	if ls.active == nil {
		ls.active, ls.busy, ls.held = map[journal.Queue]*lane{}, map[identity.RoomID]int{}, map[identity.RoomID][]journal.Queue{}
	}
	ls.active[c], ls.waiting = &lane{offered: offered}, append(ls.waiting, c)
	ls.hire()
}

// lookEvery is how often a queue whose turn is not due is looked at, since
// another process may have let it go on.
const lookEvery = 2 * time.Second

// alarm wakes a queue at a time, or sooner.
func (ls *lanes) alarm(q journal.Queue, at time.Time) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.alarms[q] {
		return
	} else if ls.alarms == nil {
		ls.alarms = map[journal.Queue]bool{}
	}
	ls.alarms[q] = true
	time.AfterFunc(min(time.Until(at), lookEvery), func() {
		ls.mu.Lock()
		delete(ls.alarms, q)
		ls.mu.Unlock()
		ls.wake(q)
	})
}

func (ls *lanes) hire() {
	if ls.step != nil && ls.workers < maxLanes {
		ls.workers++
		ls.done.Go(ls.work)
	}
}

func (ls *lanes) work() {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for ls.step != nil && len(ls.waiting) > 0 {
		c, step := ls.waiting[0], ls.step
		l := ls.active[c]
		if ls.waiting, l.woken = ls.waiting[1:], false; ls.busy[c.Room] == maxRoomLanes {
			ls.held[c.Room] = append(ls.held[c.Room], c)
			continue
		}
		ls.busy[c.Room]++
		ls.mu.Unlock()
		worked := step(c)
		ls.mu.Lock()
		ls.release(c.Room)
		if l.cancel = nil; worked || l.woken {
			ls.waiting = append(ls.waiting, c)
		} else {
			delete(ls.active, c)
		}
	}
	ls.workers--
}

// release ends one of a room's steps, and lets the queue that was held longest go on.
func (ls *lanes) release(room identity.RoomID) {
	if ls.busy[room]--; ls.busy[room] == 0 {
		delete(ls.busy, room)
	}
	if held := ls.held[room]; len(held) > 0 {
		if ls.waiting, ls.held[room] = append(ls.waiting, held[0]), held[1:]; len(held) == 1 {
			delete(ls.held, room)
		}
	}
}

// running notes how to cancel the turn of the step in progress.
func (ls *lanes) running(t journal.Turn, cancel context.CancelCauseFunc) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.active[t.Queue()]
	l.turn, l.cancel = t.ID, cancel
}

// tally notes how the step in progress went, and returns how many of its turn's
// have failed in a row.
func (ls *lanes) tally(q journal.Queue, turn journal.TurnID, failed bool) int {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.active[q]
	if !failed || l.failing != turn {
		l.failures, l.failing = 0, turn
	}
	if failed {
		l.failures++
	}
	return l.failures
}

// interrupt cancels a turn that has been stopped, if it is running here.
func (ls *lanes) interrupt(q journal.Queue, turn journal.TurnID) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.active[q]; l != nil && l.cancel != nil && l.turn == turn {
		l.cancel(errStopped)
	}
}

// turns lists those that are running.
func (ls *lanes) turns() (ids []journal.TurnID) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.active {
		if l.cancel != nil {
			ids = append(ids, l.turn)
		}
	}
	return ids
}

// standing is that of the queue whose step is in progress. It uses up an offer.
func (ls *lanes) standing(q journal.Queue) (leased, offered bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.active[q]
	offered, l.offered = l.offered, false
	return l.leased, offered
}

func (ls *lanes) setLeased(q journal.Queue, leased bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.active[q].leased = leased
}
