package heap

import (
	"runtime"
	"runtime/metrics"
	"testing"

	"vikingbot/internal/standin"
)

func TestHeadroomFollowsTheLiveHeap(t *testing.T) {
	await := func(what string, holds func(percent uint64) bool) {
		standin.Await(t, what, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return holds(percent[0].Value.Uint64())
		})
	}
	pace(0)
	large := make([]byte, 2*headroom)
	await("a large heap to double, as usual", func(percent uint64) bool { return percent == 100 })
	runtime.KeepAlive(large)
	await("a small heap to get more", func(percent uint64) bool { return percent > 200 })
}
