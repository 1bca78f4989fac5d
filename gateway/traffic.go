package gateway

import (
	"context"
	"time"

	"vikingbot/internal/journal"
)

// countEvery is by how much a message near midnight may be counted on the wrong day.
const countEvery = 5 * time.Minute

// countTraffic notes how many messages there are, now and then and when ctx
// ends. Counting each as it is stored would cost every commit a write.
func (g *Gateway) countTraffic(ctx context.Context) {
	for running := true; running; {
		running = sleep(ctx, countEvery)
		today := time.Now().In(g.agent.Zone)
		census, err := g.journal.Census()
		if last, _ := g.journal.Counted(today); err == nil && last != census.Messages {
			err = g.journal.Write(context.WithoutCancel(ctx), func(tx *journal.Tx) error { return tx.NoteCount(today, census.Messages) })
		}
		if err != nil {
			g.log.Warn("could not count the day's messages", "error", err)
		}
	}
}
