package gateway

import (
	"context"
	"errors"
	"time"
)

const expireEvery = time.Hour

// retainedFrom is the time from which messages are kept, or zero for all.
func (g *Gateway) retainedFrom(now time.Time) time.Time {
	if days := g.config.Memory.RetentionDays; days > 0 {
		return now.AddDate(0, 0, -days)
	}
	return time.Time{}
}

// retain erases what has grown too old, until ctx ends.
func (g *Gateway) retain(ctx context.Context) {
	for running := g.config.Memory.RetentionDays > 0; running; running = sleep(ctx, expireEvery) {
		if err := g.expire(ctx, g.retainedFrom(time.Now())); err != nil && ctx.Err() == nil {
			g.log.Error("old messages could not be erased; trying again in an hour", "error", err)
		}
	}
}

func (g *Gateway) expire(ctx context.Context, before time.Time) error {
	rooms, err := g.journal.Rooms("")
	for i := 0; i < len(rooms) && err == nil; i++ {
		var changed bool
		if changed, err = g.journal.Expire(ctx, rooms[i].ID, before); changed {
			err = errors.Join(err, g.uncache(ctx, rooms[i].ID))
		}
	}
	return errors.Join(err, g.journal.ExpireTurns(ctx, before))
}
