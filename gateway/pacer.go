package gateway

import (
	"context"
	"strconv"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/replica"
)

// perPerson slows a flood of questions. None is dropped.
var perPerson = channels.Pace{Every: 3 * time.Second, Burst: 20}

// A pacer keeps one channel within its platform's limits, on all replicas together.
type pacer struct {
	limits replica.Limits
	// name starts the keys of the channel's timers.
	name   string
	traits channels.Traits
	// on is cleared by the pacing setting. Waits that the platform asks for hold regardless.
	on bool
}

// A gate is one limit. Each passage adds an interval to its timer, and may go
// once no more than a burst's worth is left of that.
type gate struct {
	key string
	channels.Pace
}

func (p pacer) gate(of string, pace channels.Pace) gate {
	if !p.on {
		pace = channels.Pace{}
	}
	pace.Burst = max(pace.Burst, 1)
	return gate{p.name + " " + of, pace}
}

// gates are a room's own, and the channel's overall.
func (p pacer) gates(room identity.Room) [2]gate {
	pace := p.traits.PerGroup
	if room.Direct() {
		pace = p.traits.PerDM
	}
	return [2]gate{p.gate(strconv.FormatInt(int64(room.ID), 10), pace), p.gate("all", p.traits.Overall)}
}

// reserve takes a passage, and returns how long it must wait.
func (p pacer) reserve(g gate) time.Duration {
	if g.Every == 0 {
		return 0
	}
	return p.limits.Extend(g.key, g.Every) - time.Duration(g.Burst)*g.Every
}

// shut has a gate stay shut for at least so long, and returns how long it will.
func (p pacer) shut(g gate, wait time.Duration) time.Duration {
	return p.limits.Raise(g.key+" shut", wait)
}

// held is how much longer the platform has asked sends through gates to wait.
func (p pacer) held(gates [2]gate) time.Duration {
	return max(p.shut(gates[0], 0), p.shut(gates[1], 0))
}

// admit waits until a person's next turn may start, and reports whether ctx let it.
func (p pacer) admit(ctx context.Context, person identity.Alias) bool {
	return !p.on || sleep(ctx, p.reserve(p.gate(person.String(), perPerson)))
}

// wait returns once a send to a room may go. It reports false if that would
// mean waiting through a shutdown.
func (p pacer) wait(s shift, room identity.Room) bool {
	gates := p.gates(room)
	for _, g := range gates {
		if delay := p.reserve(g); delay > 0 && !sleep(s.open, delay) {
			return false
		}
	}
	for held := p.held(gates); held > 0; held = p.held(gates) {
		if !sleep(s.open, held) {
			return false
		}
	}
	return s.Err() == nil
}

// spare takes a send for a draft, if that leaves one for a reply.
func (p pacer) spare(room identity.Room) bool {
	gates := p.gates(room)
	for _, g := range gates {
		if g.Every > 0 && p.limits.Raise(g.key, 0) > time.Duration(max(g.Burst-2, 0))*g.Every {
			return false
		}
	}
	return p.held(gates) <= 0 && p.reserve(gates[0]) <= 0 && p.reserve(gates[1]) <= 0
}

// hold obeys a platform's request to wait.
func (p pacer) hold(room identity.Room, limit channels.RateLimit) {
	gates := p.gates(room)
	g := gates[0]
	if limit.Global {
		g = gates[1]
	}
	p.shut(g, max(limit.Wait, backoff(1)))
}
