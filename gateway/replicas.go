package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/replica"
	"vikingbot/runtime"
)

const (
	// sweepEvery bounds how long lost news goes unnoticed.
	sweepEvery = time.Second
	// askEvery is how often a wait on another replica, or on a lease, looks again.
	askEvery = 100 * time.Millisecond
)

// news is what one replica tells another. The journal says the same, but for
// Progress and the details of an Outcome.
type news struct {
	// Offer has work.
	Offer *journal.Queue `json:",omitempty"`
	// Stop has been stopped in Queue.
	Stop  journal.TurnID `json:",omitempty"`
	Queue journal.Queue  `json:",omitzero"`
	// Route is the watcher of a Progress, which has a Place in its attempt, or of an Outcome.
	Route    string            `json:",omitempty"`
	Place    int               `json:",omitempty"`
	Progress *runtime.Progress `json:",omitempty"`
	Outcome  *Outcome          `json:",omitempty"`
}

func (n news) encode() []byte {
	data, _ := json.Marshal(n) // what fails is lost, as any news may be
	return data
}

// tell reports whether another replica has heard.
func (g *Gateway) tell(to replica.Address, n news) bool {
	return to != g.crew.Self() && g.crew.Tell(to, g.config.ID(), n.encode())
}

func (g *Gateway) hear(data []byte) {
	var n news
	switch err := json.Unmarshal(data, &n); {
	case err != nil:
	case n.Offer != nil:
		g.lanes.offer(*n.Offer)
	case n.Stop != 0:
		g.lanes.interrupt(n.Queue, n.Stop)
	case n.Progress != nil:
		g.watchers.relay(n.Route, n.Place, *n.Progress)
	case n.Outcome != nil:
		g.watchers.settle(n.Route, *n.Outcome)
	}
}

// lead runs work that is for one replica at a time, whenever that is this one.
func (g *Gateway) lead(term context.Context, what string, work func(context.Context)) {
	g.leases.Lead(term, g.lease(what), work)
}

func (g *Gateway) lease(what string) string { return g.config.ID() + " " + what }

func queueLease(q journal.Queue) string {
	return fmt.Sprint("room ", q.Room, " ", strconv.Quote(q.Lane))
}

// stepShared is step under the queue's lease, which is held while there is work.
func (g *Gateway) stepShared(s shift, q journal.Queue) bool {
	leased, offered := g.lanes.standing(q)
	if !leased {
		leased = g.claim(s, q, offered)
	} else if leased = g.step(s, q) && s.open.Err() == nil; !leased {
		g.leases.Release(s, queueLease(q))
	}
	g.lanes.setLeased(q, leased)
	return leased
}

// claim takes a queue that has work, unless it passes it to another replica: the
// one that has it, or else the room's own, whose caches are warm. A turn with a
// Route stays where it was heard, since a caller or an adapter waits there.
// Whatever goes wrong here, a sweep comes back to the queue.
func (g *Gateway) claim(s shift, q journal.Queue, offered bool) bool {
	turn, err := g.nextTurn(q)
	if err != nil || g.dormant(turn) {
		return false
	} else if at, awaited := g.watchers.elsewhere(turn); awaited && !offered {
		g.tell(at, news{Offer: &q})
		return false
	} else if !offered && turn.Request.Route == "" && g.tell(g.chosen(q.Room), news{Offer: &q}) {
		return false
	}
	err = g.leases.Take(s, queueLease(q))
	if held, ok := errors.AsType[replica.Held](err); ok {
		g.tell(held.By, news{Offer: &q})
	}
	return err == nil
}

func (g *Gateway) chosen(room identity.RoomID) replica.Address {
	return g.crew.Choose(strconv.FormatInt(int64(room), 10))
}

// sweep finds in the journal what no news has told of, until ctx ends: work
// that nobody has, stopped turns, and the outcomes of those that others ran.
func (g *Gateway) sweep(ctx context.Context) {
	var idle map[journal.Queue]int
	for takeover := true; ctx.Err() == nil; {
		changed := g.crew.Changed()
		var err error
		if idle, err = g.adopt(idle, takeover); err == nil {
			err = g.catchUp()
		}
		if err != nil {
			g.log.Debug("could not look for work that is left over", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-changed:
			takeover = true
		case <-time.After(sweepEvery):
			takeover = false
		}
	}
}

// adopt takes on queues that are due and that no other replica has, and returns
// at how many sweeps in a row each has been so. Most are about to be claimed, so
// unless a caller waits here, the room's own replica waits for the second, and
// the others for the third.
func (g *Gateway) adopt(before map[journal.Queue]int, takeover bool) (map[journal.Queue]int, error) {
	backlogs, err := g.journal.Backlogs()
	if err != nil || len(backlogs) == 0 || g.config.Mode == configs.Debug {
		return nil, err
	}
	holders, err := g.crew.Holders()
	if err != nil {
		return nil, err
	}
	idle, awaited := map[journal.Queue]int{}, g.watchers.queues()
	for _, b := range backlogs {
		q := b.Queue
		if holder, held := holders[queueLease(q)]; held && holder != g.crew.Self() || b.Due.After(time.Now()) {
			continue
		}
		if idle[q] = before[q] + 1; idle[q] > 2 || awaited[q] || (idle[q] > 1 || takeover) && g.chosen(q.Room) == g.crew.Self() {
			g.lanes.offer(q)
		}
	}
	return idle, nil
}

// catchUp acts on the turns that run or are awaited here, and that have ended or
// been put off elsewhere.
func (g *Gateway) catchUp() error {
	turns, err := g.journal.Halted(append(g.lanes.turns(), g.watchers.turns()...))
	for _, t := range turns {
		if t.State >= journal.Delivered {
			g.lanes.interrupt(t.Queue(), t.ID)
		}
		if route := g.watchers.overdue(t.ID); route != "" {
			err = errors.Join(err, g.settleStored(route, t))
		}
	}
	return err
}

// settleStored gives a watcher the outcome that the journal has, if it has one.
func (g *Gateway) settleStored(route string, t journal.Turn) (err error) {
	if t.State < journal.Delivered {
		if t, err = g.journal.AsideOf(t); err != nil { // its request for approval
			return journal.IgnoreMissing(err)
		}
	}
	outcome := Outcome{State: t.State, Failed: t.Failure != ""}
	if t.Answer != 0 {
		if outcome.Reply, err = g.journal.Message(t.Answer); journal.IgnoreMissing(err) != nil {
			return err
		}
	}
	g.watchers.settle(route, outcome)
	return nil
}

// awaitLease returns once this replica is sure of its leases. It reports false
// if that would mean waiting through a shutdown.
func (t *task) awaitLease() bool {
	for !t.g.leases.Sure() {
		if !sleep(t.shift.open, askEvery) {
			return false
		}
	}
	return true
}
