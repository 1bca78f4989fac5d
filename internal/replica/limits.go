package replica

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"vikingbot/internal/redislink"
)

// Limits keep the timers behind rate limits. A timer that was never set, or has
// been forgotten, has run out. They never fail, never block for long, and are
// safe for concurrent use.
type Limits interface {
	// Extend adds to a timer, and returns what is then left of it.
	Extend(key string, by time.Duration) time.Duration
	// Raise makes a timer last at least so long, and returns what is then left of it.
	Raise(key string, to time.Duration) time.Duration
}

// timersInProcess is above the conversations and people that are served at once.
const timersInProcess = 1 << 15

type inProcess struct {
	mu   sync.Mutex
	ends *simplelru.LRU[string, time.Time]
}

// LimitsInProcess returns the limits of a process that shares with no other.
func LimitsInProcess() Limits {
	ends, _ := simplelru.NewLRU[string, time.Time](timersInProcess, nil) // fails only without a size
	return &inProcess{ends: ends}
}

func (p *inProcess) Extend(key string, by time.Duration) time.Duration { return p.set(key, by, 0) }

func (p *inProcess) Raise(key string, to time.Duration) time.Duration { return p.set(key, 0, to) }

func (p *inProcess) set(key string, by, to time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	end, _ := p.ends.Get(key)
	left := max(max(end.Sub(now), 0)+by, to)
	if by+to > 0 {
		p.ends.Add(key, now.Add(left))
	}
	return left
}

// A key's time to live is its timer, by the server's clock.
const setTimer = `
	local left = math.max(math.max(redis.call('PTTL', KEYS[1]), 0) + ARGV[1], tonumber(ARGV[2]))
	if ARGV[1] + ARGV[2] > 0 then redis.call('SET', KEYS[1], '', 'PX', left) end
	return left`

type onRedis struct {
	link *redislink.Link
	own  Limits
}

// LimitsOnRedis returns limits that all replicas share. What this process has
// set holds for it even if Redis is away, or has forgotten.
func LimitsOnRedis(link *redislink.Link) Limits { return onRedis{link, LimitsInProcess()} }

func (r onRedis) Extend(key string, by time.Duration) time.Duration {
	return max(r.own.Extend(key, by), r.set(key, by, 0))
}

func (r onRedis) Raise(key string, to time.Duration) time.Duration {
	return max(r.own.Raise(key, to), r.set(key, 0, to))
}

func (r onRedis) set(key string, by, to time.Duration) time.Duration {
	left, _ := r.link.Do("EVAL", setTimer, 1, r.link.Key("timer:"+key), by.Milliseconds(), to.Milliseconds()).(int64)
	return time.Duration(left) * time.Millisecond
}
