package gateway

import (
	"context"
	"errors"

	"vikingbot/internal/journal"
)

// ErrReplaced is the cause with which to end a Run that another gateway in this
// process is to follow. Callers then go on waiting, for HandOver to serve them.
var ErrReplaced = errors.New("the settings have been reloaded")

// Succeed takes on what a gateway with older settings has told the operator. Call it before Run.
func (g *Gateway) Succeed(old *Gateway) { g.adminCode.Store(old.adminCode.Load()) }

// HandOver serves the callers of a replaced gateway, until ctx ends or it has no
// successor. That runs what they still submit, and the journal says how it ended.
func (g *Gateway) HandOver(ctx context.Context, successor func() *Gateway) {
	defer g.watchers.close()
	for open := true; open; {
		open = sleep(ctx, askEvery)
		next := successor()
		if next == nil {
			return
		}
		for _, q := range g.lanes.abandon() {
			next.lanes.wake(q)
		}
		if err := g.catchUp(); err != nil {
			g.log.Debug("could not look for the outcomes that callers wait for", "error", err)
		}
	}
}

// abandon takes the queues that wait from lanes that have stopped.
func (ls *lanes) abandon() (queues []journal.Queue) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for q := range ls.active {
		queues = append(queues, q)
	}
	ls.active, ls.waiting = nil, nil
	return queues
}
