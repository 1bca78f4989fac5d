package standin

import (
	"runtime"
	"testing"
)

// Frugal fails the test if work allocates more than so many megabytes in all.
// Nothing else may run meanwhile.
func Frugal(tb testing.TB, megabytes uint64, work func()) {
	tb.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > megabytes {
		tb.Errorf("it allocated %d MB, want at most %d", used, megabytes)
	}
}
