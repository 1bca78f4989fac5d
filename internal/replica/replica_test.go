package replica_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/internal/database"
	"vikingbot/internal/journal"
	"vikingbot/internal/redislink"
	"vikingbot/internal/replica"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/redistest"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// A member is one holder of leases, while it serves.
type member struct {
	replica.Leases
	terms chan context.Context
	term  context.Context
	leave func()
}

func serve(t *testing.T, leases replica.Leases) *member {
	m := &member{Leases: leases, terms: make(chan context.Context, 9)}
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		must(t, leases.Serve(ctx, func(term context.Context) error { m.terms <- term; <-term.Done(); return nil }))
	})
	m.term, m.leave = <-m.terms, func() { stop(); serving.Wait() }
	t.Cleanup(m.leave)
	return m
}

func newCrew(t *testing.T, url string, redis *redislink.Link, beat time.Duration) *replica.Crew {
	db, err := database.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return replica.New(replica.Options{DB: db, Redis: redis, Beat: beat, Log: slog.New(slog.DiscardHandler)})
}

func isHeld(err error) bool {
	_, held := errors.AsType[replica.Held](err)
	return held
}

func TestLeasesInProcess(t *testing.T) {
	leases := replica.Alone()
	conform(t, func() replica.Leases { return leases }, func() {})
}

func TestLeasesAmongReplicas(t *testing.T) {
	t.Parallel()
	on := func(t *testing.T, redis *redislink.Link) func() replica.Leases {
		url := databasetest.PostgresURL(t, t.TempDir())
		return func() replica.Leases { return newCrew(t, url, redis, 0) }
	}
	t.Run("with Redis, which is flushed", func(t *testing.T) {
		redis := redistest.New(t)
		conform(t, on(t, redistest.Link(t, redis.URL, "a")), func() { redis.Do("FLUSHALL") })
	})
	t.Run("with Redis away", func(t *testing.T) {
		conform(t, on(t, redistest.Link(t, "redis://"+standin.FreeAddress(t).String(), "a")), func() {})
	})
}

// conform is the suite of Leases. disturb does what must not free one.
func conform(t *testing.T, open func() replica.Leases, disturb func()) {
	a, b := serve(t, open()), serve(t, open())
	standin.Await(t, "both to be sure", func() bool { return a.Sure() && b.Sure() })

	must(t, errors.Join(a.Take(a.term, "one"), b.Take(b.term, "two")))
	disturb()
	if others, own := b.Take(b.term, "one"), a.Take(a.term, "one"); !isHeld(others) || !isHeld(own) {
		t.Errorf("a lease that is held gave %v to another, and %v to its holder", others, own)
	}
	a.Release(a.term, "one")
	must(t, b.Take(b.term, "one"))

	var holders, turns atomic.Int32
	var racing sync.WaitGroup
	for _, m := range []*member{a, b, a, b} {
		racing.Go(func() {
			for turns.Load() < 20 && !t.Failed() {
				if err := m.Take(m.term, "raced"); err == nil {
					if turns.Add(1); holders.Add(1) > 1 {
						t.Error("a lease has two holders")
					}
					time.Sleep(time.Millisecond)
					holders.Add(-1)
					m.Release(m.term, "raced")
				} else if !isHeld(err) {
					t.Error(err)
				}
			}
		})
	}
	racing.Wait()

	leader := make(chan *member, 2)
	lead := func(m *member) {
		racing.Go(func() {
			m.Lead(m.term, "led", func(ctx context.Context) {
				if holders.Add(1) > 1 {
					t.Error("work has two leaders")
				}
				leader <- m
				<-ctx.Done()
				holders.Add(-1)
			})
		})
	}
	lead(a)
	<-leader
	lead(b)
	disturb()
	if err := b.Take(b.term, "led"); !isHeld(err) {
		t.Errorf("a lease that is led gave %v", err)
	}
	if a.term.Err() != nil || len(leader) > 0 {
		t.Error("the lead has passed")
	}
	a.leave()
	standin.Await(t, "the lead to pass", func() bool { return len(leader) > 0 })
	b.leave()
	racing.Wait()
}

func TestASilentReplicaIsFencedAndReplaced(t *testing.T) {
	t.Parallel()
	const beat = 200 * time.Millisecond
	url := databasetest.PostgresURL(t, t.TempDir())
	var cable sync.RWMutex
	cutOff := newCrew(t, databasetest.Relay(t, url, func(net.Addr, []byte) databasetest.Fate {
		cable.RLock()
		defer cable.RUnlock()
		return databasetest.Passed
	}), nil, beat)
	other := newCrew(t, url, nil, beat)
	a, b := serve(t, cutOff), serve(t, other)
	var leading sync.WaitGroup
	defer leading.Wait()
	defer a.leave()
	var led atomic.Bool
	leading.Go(func() {
		a.Lead(a.term, "channel", func(ctx context.Context) {
			_ = cutOff.Annotate(ctx, "channel", "connected") // it is waited for
			led.Store(true)
			<-ctx.Done()
			led.Store(false)
		})
	})
	standin.Await(t, "the note", func() bool { return other.Note("channel") == "connected" && led.Load() })

	cable.Lock()
	standin.Await(t, "the lease to come free", func() bool { return b.Take(b.term, "channel") == nil })
	if a.Sure() || other.Choose("room") != other.Self() || other.Note("channel") != "" {
		t.Error("the silent replica is still counted on")
	}
	standin.Await(t, "its work to end", func() bool { return !led.Load() })
	cable.Unlock()
	write := func(term context.Context) error {
		return cutOff.DB.Write(context.WithoutCancel(term), func(tx database.Tx) error { return tx.Do("DELETE FROM reasons") })
	}
	if err := write(a.term); !errors.Is(err, database.ErrFenced) {
		t.Errorf("its write gave %v", err)
	}
	next := <-a.terms
	if must(t, write(next)); !errors.Is(context.Cause(a.term), replica.ErrDeposed) || !isHeld(a.Take(next, "channel")) {
		t.Errorf("its term ended with %v, or it has its lease back", context.Cause(a.term))
	}
}

func TestAnOutageDeposesNobody(t *testing.T) {
	t.Parallel()
	server := databasetest.NewServer(t)
	a, b := serve(t, newCrew(t, server.URL, nil, 0)), serve(t, newCrew(t, server.URL, nil, 0))
	must(t, errors.Join(a.Take(a.term, "a"), b.Take(b.term, "b"), server.Stop()))
	standin.Await(t, "both to doubt", func() bool { return !a.Sure() && !b.Sure() })
	time.Sleep(2 * time.Second) // beyond what a silent replica is given
	must(t, server.Start())
	standin.Await(t, "both to be sure", func() bool { return a.Sure() && b.Sure() })
	if !isHeld(a.Take(a.term, "b")) || !isHeld(b.Take(b.term, "a")) {
		t.Error("a lease was lost")
	}
}

func TestWorkNewsAndSumsAreShared(t *testing.T) {
	t.Parallel()
	url, redis := databasetest.PostgresURL(t, t.TempDir()), redistest.Link(t, redistest.New(t).URL, "a")
	a, b, guest := newCrew(t, url, redis, 0), newCrew(t, url, redis, 0), newCrew(t, url, redis, 0)
	guest.Guest = true
	var heard atomic.Value
	b.Listen("topic", func(news []byte) { heard.Store(string(news)) })
	serve(t, a)
	serve(t, b)
	visit := serve(t, guest)
	standin.Await(t, "the news", func() bool { return a.Tell(b.Self(), "topic", []byte("two\nlines")) && heard.Load() == "two\nlines" })
	standin.Await(t, "the sum", func() bool { a.Share("tokens", 3); return b.Share("tokens", 4) == 3 && a.Share("tokens", 3) == 4 })
	standin.Await(t, "even shares", func() bool {
		shares := map[replica.Address]int{}
		for room := range 1000 {
			if chosen := a.Choose(fmt.Sprint(room)); chosen == b.Choose(fmt.Sprint(room)) {
				shares[chosen]++
			}
		}
		return shares[a.Self()] > 400 && shares[b.Self()] > 400 && shares[a.Self()]+shares[b.Self()] == 1000
	})
	if a.Tell("nobody", "topic", nil) {
		t.Error("news reached a replica that there is not")
	}
	brief, cancel := context.WithTimeout(visit.term, time.Second)
	defer cancel()
	guest.Lead(brief, "work", func(context.Context) { t.Error("a guest leads") })
	standin.Await(t, "three to be seen alive", func() bool { alive, _ := a.Alive(t.Context()); return len(alive) == 3 })
}

func TestLimits(t *testing.T) {
	near := func(t *testing.T, got, want time.Duration) {
		if t.Helper(); got > want || got < want-10*time.Minute {
			t.Errorf("%v is left, want %v", got, want)
		}
	}
	conform := func(t *testing.T, a, b replica.Limits) {
		near(t, a.Raise("key", 0), 0)
		near(t, a.Extend("key", time.Hour), time.Hour)
		near(t, b.Extend("key", time.Hour), 2*time.Hour)
		near(t, a.Raise("key", time.Hour), 2*time.Hour)
		near(t, a.Raise("key", 3*time.Hour), 3*time.Hour)
		near(t, b.Raise("key", 0), 3*time.Hour)
		a.Extend("brief", 20*time.Millisecond)
		standin.Await(t, "a timer to run out", func() bool { return b.Raise("brief", 0) == 0 })
	}
	t.Run("in process", func(t *testing.T) {
		limits := replica.LimitsInProcess()
		conform(t, limits, limits)
	})
	t.Run("on Redis", func(t *testing.T) {
		server := redistest.New(t)
		link := redistest.Link(t, server.URL, "a")
		a := replica.LimitsOnRedis(link)
		conform(t, a, replica.LimitsOnRedis(link))
		near(t, replica.LimitsOnRedis(redistest.Link(t, server.URL, "b")).Raise("key", 0), 0)
		server.Do("FLUSHALL")
		near(t, a.Raise("key", 0), 3*time.Hour)
	})
	t.Run("with Redis away", func(t *testing.T) {
		limits := replica.LimitsOnRedis(redistest.Link(t, "redis://"+standin.FreeAddress(t).String(), "a"))
		conform(t, limits, limits)
	})
}

func TestANewcomerBelievesNoNoteOfTheDead(t *testing.T) {
	t.Parallel()
	crew := newCrew(t, databasetest.PostgresURL(t, t.TempDir()), nil, time.Minute)
	roll, dead := journal.RollOf(crew.DB), database.Fenced(t.Context(), "dead")
	must(t, roll.Join(t.Context(), journal.Replica{ID: "dead", Address: "gone"}))
	_, err := roll.Take(dead, "channel")
	must(t, errors.Join(err, roll.Annotate(dead, "channel", "connected")))
	serve(t, crew)
	if note := crew.Note("channel"); note != "" || !crew.Sure() {
		t.Errorf("it believes %q, and is sure: %v", note, crew.Sure())
	}
}
