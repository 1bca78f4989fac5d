package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/replica"
	"vikingbot/runtime/engage"
)

// steady is how long a connection must last for its end to count as a first failure.
const steady = 30 * time.Second

// A link is the gateway's end of one channel: its connection, its pace and its status.
type link struct {
	g        *Gateway
	id       identity.ChannelID
	settings configs.Channel
	// channel is nil if it could not be made.
	channel channels.Channel
	traits  channels.Traits
	pacer   pacer
	door    door
	log     *slog.Logger
	minds   *lru.Cache[identity.RoomID, mind]
	asks    *lru.Cache[asker, ask]
	// absent holds when the platform last said that someone cannot read a group.
	absent  *lru.Cache[asker, time.Time]
	typists chan struct{}

	mu     sync.Mutex
	names  []string
	named  engage.Self
	status ChannelStatus
	// fault is the operator's problem that the latest sends ran into, if any.
	fault *channels.Problem
	// up is closed while the channel is connected.
	up chan struct{}
	// changed says that the state has.
	changed chan struct{}
}

func (g *Gateway) newLink(login Login) *link {
	l := &link{g: g, id: identity.ChannelID(login.Settings.ID), settings: login.Settings, up: make(chan struct{}), changed: make(chan struct{}, 1)}
	l.log = g.log.With("channel", l.id)
	l.status = ChannelStatus{ID: l.id, Type: login.Settings.Type, State: channels.Connecting}
	if login.Err != nil {
		l.status.State = channels.Misconfigured
		l.status.Problems = []channels.Problem{asProblem(login.Err, channels.Misconfigured)}
		return l
	}
	l.channel, l.traits = login.Channel, login.Channel.Traits()
	l.pacer, l.door = pacer{g.limits, l.lease(), l.traits, login.Settings.Pacing}, newDoor(login.Settings.AllowFrom)
	l.minds, _ = lru.New[identity.RoomID, mind](roomsInMind) // fails only without a size
	l.asks, _ = lru.New[asker, ask](roomsInMind)
	l.typists = make(chan struct{}, maxTypists)
	l.absent, _ = lru.New[asker, time.Time](16 * roomsInMind)
	if l.id == LocalChannel {
		close(l.up)
		l.pacer.limits = replica.LimitsInProcess() // no platform sets any
	}
	return l
}

func (l *link) lease() string { return l.g.lease("channel " + string(l.id)) }

func asProblem(err error, otherwise channels.State) channels.Problem {
	if problem, ok := errors.AsType[channels.Problem](err); ok {
		return problem
	}
	return channels.Problem{State: otherwise, What: err.Error()}
}

// supervise keeps the channel running until ctx ends.
func (l *link) supervise(ctx context.Context) {
	if l.g.crew != nil {
		var announcing sync.WaitGroup
		defer announcing.Wait()
		announcing.Go(func() { l.announce(ctx) })
	}
	for failures := 1; ; failures++ {
		began := time.Now()
		err := l.connect(ctx)
		problem := asProblem(err, channels.Connecting)
		l.disconnected(problem)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > steady || errors.Is(err, errResumed) {
			failures = 1
		}
		wait := pause(err, failures)
		if limit, ok := errors.AsType[*channels.RateLimit](err); ok {
			wait = max(wait, limit.Wait)
		} else if problem.State != channels.Connecting {
			wait = min(8*wait, 5*time.Minute) // only the operator can mend it, and platforms count refused logins
		}
		l.log.Warn("channel is down", "state", problem.State, "error", err, "retry_in", wait)
		if !sleep(ctx, wait) {
			return
		}
	}
}

// connect runs the channel once, and says why that ended.
func (l *link) connect(ctx context.Context) (err error) {
	defer contain(&err, l.log)
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	err = l.channel.Run(ctx, sink{l, ctx, hangUp})
	return cmp.Or(context.Cause(ctx), err, errors.New("the connection ended"))
}

func (l *link) disconnected(problem channels.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.status.State == channels.Connected {
		l.up = make(chan struct{})
	}
	l.status.State, l.status.Problems = problem.State, []channels.Problem{problem}
	if problem.State == channels.Connected || problem.State == "" {
		l.status.State = channels.Connecting
	}
	signal(l.changed)
}

// Connected implements channels.Sink.
func (l *link) Connected(problems ...channels.Problem) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.status.State != channels.Connected {
		close(l.up)
		l.log.Info("channel connected")
	}
	for _, p := range problems {
		l.log.Warn(p.What, "fix", p.Fix)
	}
	l.status.State, l.status.Problems, l.status.LastAlive = channels.Connected, problems, time.Now()
	signal(l.changed)
}

// Alive implements channels.Sink.
func (l *link) Alive() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.LastAlive = time.Now()
}

// awaitConnection reports whether the channel is connected, or becomes so in time.
func (l *link) awaitConnection(ctx context.Context, patience time.Duration) bool {
	if l.g.crew != nil && l != l.g.local {
		deadline := time.Now().Add(patience)
		for l.connection().State != channels.Connected {
			if !time.Now().Before(deadline) || !sleep(ctx, askEvery) {
				return false
			}
		}
		return true
	}
	l.mu.Lock()
	up := l.up
	l.mu.Unlock()
	select {
	case <-up:
		return true
	default:
	}
	select {
	case <-up:
		return true
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return false
}

// noteOutcome keeps a send's Problem in the status until a send succeeds.
func (l *link) noteOutcome(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if problem, ok := errors.AsType[channels.Problem](err); ok {
		l.fault = &problem
	} else if err == nil {
		l.fault = nil
	}
}
