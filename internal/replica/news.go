package replica

import (
	"context"
	"strings"
	"time"
)

const (
	// freed is the topic of the news that leases have come free.
	freed = "freed"
	// everyone is the address of all replicas.
	everyone Address = "all"
	// shareLasts clears away the shares of replicas that are gone.
	shareLasts = time.Hour
)

// Listen has receive called with other replicas' news on a topic, which is one
// line. It is called in order, and must not block.
func (c *Crew) Listen(topic string, receive func(news []byte)) { c.topics.Store(topic, receive) }

func (c *Crew) inbox(of Address) string { return c.Redis.Key("news:" + string(of)) }

func (c *Crew) listen(ctx context.Context) {
	c.Listen(freed, func([]byte) { c.signal() })
	c.Redis.Subscribe(ctx, func(payload string) {
		from, rest, _ := strings.Cut(payload, "\n")
		topic, news, _ := strings.Cut(rest, "\n")
		if receive, ok := c.topics.Load(topic); ok && Address(from) != c.address {
			receive.(func([]byte))([]byte(news))
		}
	}, c.inbox(c.address), c.inbox(everyone))
}

// Tell sends news to another replica, and reports whether that one is listening.
// Any news may be lost, so it must say nothing that the database does not.
func (c *Crew) Tell(to Address, topic string, news []byte) bool {
	if c.Redis == nil {
		return false
	}
	listeners, _ := c.Redis.Do("PUBLISH", c.inbox(to), string(c.address)+"\n"+topic+"\n"+string(news)).(int64)
	return listeners > 0
}

// TellAll is Tell for every other replica.
func (c *Crew) TellAll(topic string, news []byte) { c.Tell(everyone, topic, news) }

// share takes an address, its part, how long that lasts, and the addresses to sum.
const share = `
	if ARGV[2] == '0' then
		redis.call('HDEL', KEYS[1], ARGV[1])
	else
		redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
		redis.call('EXPIRE', KEYS[1], ARGV[3])
	end
	local sum = 0
	for i = 4, #ARGV do sum = sum + (redis.call('HGET', KEYS[1], ARGV[i]) or 0) end
	return sum`

// Share posts this replica's part of a sum, and returns what the others' come
// to. Without Redis, that is zero.
func (c *Crew) Share(name string, own int64) (others int64) {
	if c.Redis == nil {
		return 0
	}
	args := []any{share, 1, c.Redis.Key("sum:" + name), string(c.address), own, int(shareLasts.Seconds())}
	for _, m := range c.known() {
		if Address(m.Address) != c.address {
			args = append(args, m.Address)
		}
	}
	others, _ = c.Redis.Do("EVAL", args...).(int64)
	return others
}
