package openviking

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	// tripAfter failures in a row, the server is left alone for restFor.
	tripAfter = 3
	restFor   = 30 * time.Second
)

var errResting = errors.New("the OpenViking server is not answering")

// A breaker keeps a server that is down from costing every reply its deadline.
type breaker struct {
	log *slog.Logger

	mu       sync.Mutex
	failures int
	until    time.Time
}

// guard runs ask within a deadline. While the breaker is open it does not, but
// for one trial after each rest.
func (b *breaker) guard(ctx context.Context, patience time.Duration, ask func(context.Context) error) error {
	if !b.admits() {
		return errResting
	}
	patient, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := ask(patient)
	if !errors.Is(ctx.Err(), context.Canceled) {
		b.record(err)
	}
	return err
}

func (b *breaker) admits() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failures < tripAfter {
		return true
	} else if time.Now().Before(b.until) {
		return false
	}
	b.until = time.Now().Add(restFor)
	return true
}

func (b *breaker) record(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil {
		if b.failures >= tripAfter {
			b.log.Info("the OpenViking server answers again")
		}
		b.failures = 0
	} else if b.failures++; b.failures == tripAfter {
		b.until = time.Now().Add(restFor)
		b.log.Warn("recall goes on without the OpenViking server, from the bot's own database", "error", err)
	}
}
