package standin

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"vikingbot/identity"
)

// A Clerk keeps the books that every Platform must, and is embedded in each.
// The zero value is ready, and its lock is its own.
type Clerk struct {
	mu         sync.Mutex
	violations []string
	listeners  []func(identity.Alias, Post)
	slowUntil  time.Time
}

// Violate records a request that no correct client makes.
func (c *Clerk) Violate(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.violations = append(c.violations, fmt.Sprintf(format, args...))
}

// Violations implements Platform.
func (c *Clerk) Violations() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.violations)
}

// OnPost implements Platform.
func (c *Clerk) OnPost(f func(room identity.Alias, post Post)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listeners = append(c.listeners, f)
}

// Posted tells OnPost's callers of a new or changed post.
func (c *Clerk) Posted(room identity.Alias, post Post) {
	c.mu.Lock()
	listeners := c.listeners
	c.mu.Unlock()
	for _, f := range listeners {
		f(room, post)
	}
}

// Throttle implements Platform.
func (c *Clerk) Throttle(wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slowUntil = time.Now().Add(wait)
}

// Throttled is how much longer sends are to be refused.
func (c *Clerk) Throttled() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return max(time.Until(c.slowUntil), 0)
}
