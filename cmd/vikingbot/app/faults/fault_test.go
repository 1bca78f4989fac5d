//go:build linux

package faults_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/redistest"
)

var (
	questions = flag.Int("questions", 0, "run TestFaults in full, with so many questions")
	seed      = flag.Uint64("seed", 1, "of TestFaults")
)

// A cluster is three replicas, their servers and their platform.
type cluster struct {
	*ledger
	tb       testing.TB
	postgres *databasetest.Server
	redis    *redistest.Server
	replicas [3]replica
	dice     *rand.Rand
	// strikes are the times of kills and pauses, and outages those without PostgreSQL.
	strikes []time.Time
	outages []period
}

type replica struct {
	*process
	tap      *tap
	settings string
}

func newCluster(tb testing.TB, chats int) *cluster {
	c := &cluster{ledger: newLedger(tb, chats), tb: tb, postgres: databasetest.NewServer(tb), redis: redistest.New(tb), dice: rand.New(rand.NewPCG(*seed, 0))}
	model := modeltest.Start(tb, func(r modeltest.Request) modeltest.Reply {
		reply := answer(r)
		n, _ := numberIn(reply.Text)
		time.Sleep(time.Duration(n%20*n%20) * 15 * time.Millisecond) // some take long enough to be shown typing
		return reply
	}, modeltest.Forget)
	dir := tb.TempDir()
	for i := range c.replicas {
		r := &c.replicas[i]
		r.tap = c.newTap(tb, 30*time.Millisecond)
		r.settings = settings(tb, dir, model, apptest.Object{
			"database": at(c.postgres.URL), "redis": at(c.redis.URL), "channels": []any{apptest.Channel(tb, c.telegram, apptest.Object{"api_base": r.tap.url})},
		})
		r.process = spawn(tb, r.settings)
	}
	for _, r := range c.replicas {
		r.awaitConnected()
	}
	return c
}

// victim is the replica with the connection, or else another.
func (c *cluster) victim(connected bool) *replica {
	c.mu.Lock()
	defer c.mu.Unlock()
	owner := 0
	for i, r := range c.replicas {
		if r.tap.polled.After(c.replicas[owner].tap.polled) {
			owner = i
		}
	}
	if !connected {
		owner += 1 + c.dice.IntN(2)
	}
	return &c.replicas[owner%3]
}

func (c *cluster) between(least, most time.Duration) time.Duration {
	return least + time.Duration(c.dice.Int64N(int64(most-least)))
}

// takeoverTakes is how long a struck replica stays away, so that the others must do without it.
const takeoverTakes = 8 * time.Second

func (c *cluster) kill(connected bool) {
	r, now := c.victim(connected), time.Now()
	r.kill()
	time.Sleep(takeoverTakes)
	r.tap.strike(now)
	c.strikes, r.process = append(c.strikes, now), spawn(c.tb, r.settings)
}

func (c *cluster) pause(connected bool, length time.Duration) {
	r, now := c.victim(connected), time.Now()
	r.signal(syscall.SIGSTOP)
	time.Sleep(length)
	r.tap.strike(now) // so what it sends on waking is no excuse
	r.signal(syscall.SIGCONT)
	c.strikes = append(c.strikes, now)
}

func (c *cluster) restartPostgres(stop func() error) {
	began := time.Now()
	must(c.tb, stop())
	time.Sleep(c.between(0, 7*time.Second))
	must(c.tb, c.postgres.Start())
	c.outages = append(c.outages, period{began, time.Now()})
}

type fault struct {
	name   string
	strike func()
}

// faults starts with one of each kind.
func (c *cluster) faults() []fault {
	return []fault{
		{"flush Redis", func() { c.redis.Do("FLUSHALL") }},
		{"kill the connected replica", func() { c.kill(true) }},
		{"restart Redis", func() { c.redis.Stop(); c.redis.Start() }},
		{"pause another replica", func() { c.pause(false, takeoverTakes) }},
		{"crash PostgreSQL", func() { c.restartPostgres(c.postgres.Crash) }},
		{"kill another replica", func() { c.kill(false) }},
		{"pause the connected replica", func() { c.pause(true, takeoverTakes) }},
		{"pause a replica briefly", func() { c.pause(c.dice.IntN(2) == 0, c.between(time.Second, 7*time.Second)) }},
		{"restart PostgreSQL", func() { c.restartPostgres(c.postgres.Stop) }},
		{"kill a replica while Redis is down", func() { c.redis.Stop(); c.kill(c.dice.IntN(2) == 0); c.redis.Start() }},
	}
}

// longestWait is the most that any chat waited for its next reply, of the waits
// that span one of times and no outage.
func (c *cluster) longestWait(times []time.Time) (longest time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range c.questions {
		if !slices.ContainsFunc(c.outages, q.waited.overlaps) &&
			slices.ContainsFunc(times, func(t time.Time) bool { return q.waited.overlaps(period{t, t.Add(takeoverTakes)}) }) {
			longest = max(longest, q.waited.length())
		}
	}
	return longest
}

// TestFaults asks while it breaks things. In full, it has the machine to itself,
// and holds takeover to the promised time.
func TestFaults(t *testing.T) {
	count, every, takeover, first := *questions, 25*time.Millisecond, 10*time.Second, 10
	if count == 0 {
		t.Parallel()
		count, every, takeover, first = 250, 100*time.Millisecond, 40*time.Second, 5
	}
	c := newCluster(t, min(count/20, 200))
	var asking sync.WaitGroup
	var owed atomic.Int32 // faults that must still meet questions
	owed.Store(int32(first))
	done := make(chan struct{})
	defer asking.Wait()
	defer owed.Store(0)
	asking.Go(func() {
		defer close(done)
		dice, tick := rand.New(rand.NewPCG(*seed, 1)), time.Tick(every)
		for i := 0; (i < count || owed.Load() > 0) && !t.Failed(); i++ {
			<-tick
			c.ask(c.chats[dice.IntN(len(c.chats))])
		}
	})
	struck := map[string]int{}
	for i, faults, more := 0, c.faults(), true; more || i < first; i++ {
		time.Sleep(c.between(time.Second, 3*time.Second))
		f := faults[c.dice.IntN(len(faults))]
		if i < first {
			f = faults[i]
		}
		t.Logf("%s: %s, with %d unanswered", time.Now().Format(time.TimeOnly), f.name, c.unanswered())
		f.strike()
		struck[f.name]++
		owed.Add(-1)
		select {
		case <-done:
			more = false
		default:
			more = *questions > 0
		}
	}
	<-done
	c.await(t)
	for _, r := range c.replicas { // a repeat would have come by the end of a clean shutdown
		r.signal(syscall.SIGTERM)
		must(t, r.wait())
	}
	repeats, longest, sends := c.verify(t), c.longestWait(c.strikes), ""
	for _, r := range c.replicas {
		if sends += fmt.Sprint(" ", r.tap.sends); r.tap.sends == 0 && *questions > 0 {
			t.Error("a replica has done none of the work")
		}
	}
	t.Logf("%d answered, %d repeated; sends by replica:%s; longest wait at a kill or pause: %.1f s; faults: %v", len(c.questions), repeats, sends, longest.Seconds(), struck)
	if longest >= takeover {
		t.Errorf("a chat waited %v for another replica", longest)
	}
}
