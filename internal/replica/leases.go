// Package replica lets gateways on one PostgreSQL share the work.
//
// Who holds a lease is decided in SQL alone. Redis carries news and rate limits
// between replicas, so losing it costs speed and never an owner.
package replica

import (
	"context"
	"errors"
	"sync"
)

// ErrDeposed is the cause of a term's end when other replicas have taken over.
var ErrDeposed = errors.New("this replica was silent for too long, and others have taken over")

// Leases give each named piece of work one owner at a time. They are safe for
// concurrent use.
type Leases interface {
	// Serve runs work until ctx ends, and returns its error. work is given a
	// term: a context that fences its writes, and that the other methods need.
	// If that ends with ErrDeposed, all leases are lost and work is run anew.
	Serve(ctx context.Context, work func(term context.Context) error) error
	// Take takes a lease, or fails with Held. Whoever has taken one cannot again.
	Take(term context.Context, name string) error
	// Release gives a lease back, also once the term's context has ended.
	Release(term context.Context, name string)
	// Lead runs work whenever the lease can be had, until the term ends or work
	// returns of its own accord. Its context ends before another can have the lease.
	Lead(term context.Context, name string, work func(context.Context))
	// Sure reports whether nobody else can have this process's leases just now.
	Sure() bool
}

// An Address names a process.
type Address string

// Held means that a lease has an owner.
type Held struct{ By Address }

func (Held) Error() string { return "the lease is held" }

// alone are the leases of a process that shares with no other.
type alone struct {
	mu sync.Mutex
	// held has a channel for each lease, which is closed at its release.
	held map[string]chan struct{}
}

// Alone returns leases that are kept in process.
func Alone() Leases { return &alone{} }

func (*alone) Serve(ctx context.Context, work func(context.Context) error) error { return work(ctx) }

func (*alone) Sure() bool { return true }

// take returns nil if it has taken the lease, and otherwise what signals its release.
func (a *alone) take(name string) <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if released, held := a.held[name]; held {
		return released
	} else if a.held == nil {
		a.held = map[string]chan struct{}{}
	}
	a.held[name] = make(chan struct{})
	return nil
}

func (a *alone) Take(_ context.Context, name string) error {
	if a.take(name) != nil {
		return Held{}
	}
	return nil
}

func (a *alone) Release(_ context.Context, name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if released, held := a.held[name]; held {
		close(released)
		delete(a.held, name)
	}
}

func (a *alone) releaseAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, released := range a.held {
		close(released)
	}
	clear(a.held)
}

func (a *alone) Lead(term context.Context, name string, work func(context.Context)) {
	for released := a.take(name); released != nil; released = a.take(name) {
		select {
		case <-released:
		case <-term.Done():
			return
		}
	}
	defer a.Release(term, name)
	work(term)
}
