package redislink_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"vikingbot/internal/standin"
	"vikingbot/internal/standin/redistest"
)

func TestASubscriptionOutlastsARestart(t *testing.T) {
	server := redistest.New(t)
	link := redistest.Link(t, server.URL+"/2", "a")
	ctx, stop := context.WithCancel(t.Context())
	var heard atomic.Value
	var listening sync.WaitGroup
	defer listening.Wait()
	defer stop()
	listening.Go(func() { link.Subscribe(ctx, func(payload string) { heard.Store(payload) }, "one", "two") })
	for _, news := range []string{"before", "after"} {
		standin.Await(t, "the news from "+news, func() bool {
			server.Do("PUBLISH", "two", news)
			return heard.Load() == news
		})
		standin.Await(t, "an answer", func() bool { return link.Do("ECHO", news) != nil })
		server.Stop()
		server.Start()
	}
}
