// Package heap has a gateway collect garbage seldom while it is busy, and give
// memory back once it is not.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// headroom is the least garbage that may gather between collections. Go's own least
	// is goHeadroom, at which a gateway with a small heap spends a fifth of its time collecting.
	headroom, goHeadroom = 16 << 20, 4 << 20
	// A process is at rest if it allocates less than restBytes in restTime.
	restBytes, restTime = 256 << 10, 5 * time.Second
)

// Tune holds for the life of the process. It leaves GOGC alone if that is set.
func Tune() {
	if os.Getenv("GOGC") == "" {
		pace(0)
	}
	go release()
}

func read(name string) int {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// pace sets the collector's percentage by the live heap, now and after each collection.
func pace(was int) {
	percent := max(100, 100*headroom/max(read("/gc/heap/live:bytes"), goHeadroom))
	if percent != was {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*int), pace, percent) // the next collection finds this unreachable
}

// release gives back the garbage of the start, and then of each spell of work. A
// process at rest would keep that, having no cause to collect it.
func release() {
	const allocated = "/gc/heap/allocs:bytes"
	for time.Sleep(time.Second); ; {
		debug.FreeOSMemory()
		released := read(allocated)
		for before, now := released, released; now-released < goHeadroom || now-before > restBytes; before, now = now, read(allocated) {
			time.Sleep(restTime)
		}
	}
}
