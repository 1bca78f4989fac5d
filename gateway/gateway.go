// Package gateway admits what channels hear, stores it, runs each
// conversation's turns in order, and delivers their replies.
//
// The journal holds all work, so the gateway can be killed at any point. What
// it keeps in memory only says which conversations are worth a look.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/replica"
	"vikingbot/internal/scratch"
	"vikingbot/runtime"
)

const (
	// grace is how long running turns may go on once a shutdown has begun.
	grace      = 5 * time.Second
	scrubEvery = 2 * time.Second
)

// Options are a Gateway's parts.
type Options struct {
	Config *configs.Config
	Agent  *runtime.Agent
	Logins []Login
	// Observe is told of each stored message, and must not block.
	Observe func(identity.MessageID)
	// Forget erases what is kept of a room outside the journal.
	Forget func(identity.RoomID) error
	// Unwrite removes the files that erased turns wrote.
	Unwrite func(erased func(journal.TurnID) (bool, error)) error
	// Distil, if anything distils, says that a room has asked for it. It must not block.
	Distil func()
	// Colleagues finds the gateway of another agent in the account, or nil. It is
	// itself nil for an agent that is alone there.
	Colleagues func(identity.AgentID) *Gateway
	// Leases and Limits are nil for a gateway that shares with no other.
	Leases replica.Leases
	Limits replica.Limits
	Log    *slog.Logger
}

// A Login is a configured channel, or the reason why there is none.
type Login struct {
	Settings configs.Channel
	Channel  channels.Channel
	Err      error
}

// A Gateway is safe for concurrent use. It stores messages from the moment it
// is made, and answers them while Run runs.
type Gateway struct {
	config     *configs.Config
	agent      *runtime.Agent
	journal    *journal.Journal
	observe    func(identity.MessageID)
	forgetRoom func(identity.RoomID) error
	unwrite    func(erased func(journal.TurnID) (bool, error)) error
	distil     func()
	colleagues func(identity.AgentID) *Gateway
	log        *slog.Logger

	leases replica.Leases
	limits replica.Limits
	// crew is nil unless there may be other replicas.
	crew *replica.Crew

	links     []*link
	local     *link
	lanes     lanes
	watchers  watchers
	adminCode atomic.Pointer[string]
	// suspects is held by a turn that has been running at more than one crash,
	// so that the next crash is counted against the guilty one alone.
	suspects chan struct{}
	// petitioned says that a petition has been stored.
	petitioned chan struct{}
}

// New returns a gateway. It does no I/O.
func New(o Options) *Gateway {
	g := &Gateway{
		config: o.Config, agent: o.Agent, journal: o.Agent.Journal, observe: o.Observe, forgetRoom: o.Forget, unwrite: o.Unwrite, distil: o.Distil, colleagues: o.Colleagues, log: o.Log,
		leases: cmp.Or(o.Leases, replica.Alone()), limits: cmp.Or(o.Limits, replica.LimitsInProcess()),
		suspects: make(chan struct{}, 1), petitioned: make(chan struct{}, 1),
	}
	g.adminCode.Store(new(rand.Text()[:12]))
	if g.crew, _ = o.Leases.(*replica.Crew); g.crew != nil {
		g.watchers.self, g.watchers.tell = g.crew.Self(), g.tell
		g.crew.Listen(g.config.ID(), g.hear)
	}
	if g.local = g.newLink(localLogin); g.playground() {
		g.local = g.newLink(playgroundLogin)
	}
	for _, login := range o.Logins {
		g.links = append(g.links, g.newLink(login))
	}
	return g
}

// Run connects the channels and works off the journal until ctx ends. It then
// lets running turns finish, for a few seconds; the rest wait for the next run.
// Among replicas ctx is a term, and if that is lost Run ends at once.
func (g *Gateway) Run(ctx context.Context) error {
	var background sync.WaitGroup
	step := g.step
	if g.crew == nil {
		backlogs, err := g.journal.Backlogs()
		if err != nil {
			return fmt.Errorf("read unfinished turns: %w", err)
		}
		for _, b := range backlogs {
			g.lanes.wake(b.Queue)
		}
		background.Go(func() { g.takeUpRetries(ctx) })
	} else {
		for g.shareAdminCode(ctx) != nil && sleep(ctx, sweepEvery) {
			continue
		}
		step = g.stepShared
		background.Go(func() { g.sweep(ctx) })
	}
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	g.lanes.start(func(q journal.Queue) bool { return step(shift{work, ctx}, q) })

	for _, l := range g.links {
		if l.channel != nil {
			background.Go(func() { g.leases.Lead(ctx, l.lease(), l.supervise) })
		}
	}
	background.Go(func() { g.leases.Lead(ctx, "scrubbing", g.scrub) }) // one agent does it for all
	background.Go(func() { g.lead(ctx, "petitions", g.heed) })
	background.Go(func() { g.lead(ctx, "retention", g.retain) })
	background.Go(func() { g.lead(ctx, "traffic", g.countTraffic) })
	<-ctx.Done()
	if errors.Is(context.Cause(ctx), replica.ErrDeposed) {
		abandon() // callers go on waiting, for the replicas that have taken over
	} else if !errors.Is(context.Cause(ctx), ErrReplaced) {
		defer g.watchers.close()
	}
	defer time.AfterFunc(grace, abandon).Stop()
	g.lanes.stop()
	background.Wait()
	return nil
}

// A shift is the life of one Run, as the context that work is done under. That
// ends a little after open does, which is when no more work or waiting begins.
type shift struct {
	context.Context
	open context.Context
}

// scrub clears away what edits and deletions leave behind, until ctx ends.
func (g *Gateway) scrub(ctx context.Context) {
	scrubber := g.journal.Scrubber()
	for wait, running := scrubEvery, true; running; {
		running = sleep(ctx, wait)
		wait = scrubEvery
		scratch.Sweep(g.config.DataDir)
		if err := scrubber.Scrub(context.WithoutCancel(ctx), time.Now()); err != nil {
			g.log.Warn("could not yet clear deleted text from the database's files", "error", err)
			wait = time.Minute
		}
	}
}

// name is what the agent is called where no platform says.
func (g *Gateway) name() string { return cmp.Or(g.config.Name, configs.DefaultName) }

// Serves reports whether this gateway runs a channel.
func (g *Gateway) Serves(id identity.ChannelID) bool { return g.link(id) != nil }

// link finds a channel that can send, or returns nil.
func (g *Gateway) link(id identity.ChannelID) *link {
	if id == LocalChannel {
		return g.local
	}
	for _, l := range g.links {
		if l.id == id && l.channel != nil {
			return l
		}
	}
	return nil
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// backoff is the wait after so many failures in a row.
func backoff(failures int) time.Duration {
	return min(125*time.Millisecond<<min(failures, 10), time.Minute)
}

// pause is backoff, but short where the storage is at fault: trying that again
// costs little, and all work waits for it.
func pause(err error, failures int) time.Duration {
	if journal.Passing(err) {
		return min(backoff(failures), time.Second)
	}
	return backoff(failures)
}

// worthLogging thins out the reports of failures in a row, to each power of two.
func worthLogging(failures int) bool { return failures&(failures-1) == 0 }

// signal leaves a mark in a channel that has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
