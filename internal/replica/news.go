package replica

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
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
	var listeners int64
	return c.Redis.Call(func(ctx context.Context, client *redis.Client) (err error) {
		listeners, err = client.Publish(ctx, c.inbox(to), string(c.address)+"\n"+topic+"\n"+string(news)).Result()
		return err
	}) && listeners > 0
}

// TellAll is Tell for every other replica.
func (c *Crew) TellAll(topic string, news []byte) { c.Tell(everyone, topic, news) }

// Share posts this replica's part of a sum, and returns what the others' come
// to. Without Redis, that is zero.
func (c *Crew) Share(name string, own int64) (others int64) {
	c.Redis.Call(func(ctx context.Context, client *redis.Client) error {
		key, commands := c.Redis.Key("sum:"+name), client.Pipeline()
		if own == 0 {
			commands.HDel(ctx, key, string(c.address))
		} else {
			commands.HSet(ctx, key, string(c.address), own)
			commands.Expire(ctx, key, shareLasts)
		}
		parts := commands.HGetAll(ctx, key)
		_, err := commands.Exec(ctx)
		for _, m := range c.known() {
			if part, _ := strconv.ParseInt(parts.Val()[m.Address], 10, 64); Address(m.Address) != c.address {
				others += part
			}
		}
		return err
	})
	return others
}
