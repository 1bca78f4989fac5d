package standin

import (
	"testing"
	"time"
)

// patience is far above what any condition needs, even on a loaded machine.
const patience = 60 * time.Second

// Await blocks until done holds, and fails the test if it never does.
func Await(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); ; {
		asked := time.Now()
		if done() {
			return
		} else if asked.After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
		// A costly condition is asked less often, or it would starve what it waits for.
		time.Sleep(min(max(20*time.Since(asked), 2*time.Millisecond), 100*time.Millisecond))
	}
}
