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
	for began := time.Now(); ; {
		asked := time.Now()
		if done() {
			return
		} else if asked.Sub(began) > patience {
			tb.Fatalf("gave up waiting for %s", what)
		}
		// A costly condition is asked less often, or it would starve what it waits
		// for. Benchmarks wait here too, so a pause stays a small share of the wait.
		time.Sleep(max(2*time.Millisecond, min(20*time.Since(asked), time.Since(began)/16, 100*time.Millisecond)))
	}
}
