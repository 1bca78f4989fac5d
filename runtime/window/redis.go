package window

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"vikingbot/identity"
	"vikingbot/internal/redislink"
)

// redisLifetime also bounds how long deleted text can outlive a failed Drop.
const redisLifetime = time.Hour

type onRedis struct{ link *redislink.Link }

// OnRedis returns a cache on a Redis or Valkey server.
func OnRedis(link *redislink.Link) Cache { return onRedis{link} }

func (r onRedis) key(c identity.Conversation) string {
	return r.link.Key(fmt.Sprintf("window:1:%d:%s", c.Room, c.Thread))
}

func (r onRedis) Get(_ context.Context, c identity.Conversation) (s Snapshot) {
	r.link.Call(func(ctx context.Context, client *redis.Client) error {
		data, err := client.Get(ctx, r.key(c)).Bytes()
		if err == nil && json.Unmarshal(data, &s) != nil {
			s = Snapshot{}
		}
		return err
	})
	return s
}

func (r onRedis) Put(_ context.Context, c identity.Conversation, s Snapshot) {
	r.link.Call(func(ctx context.Context, client *redis.Client) error {
		data, err := json.Marshal(s)
		if err != nil {
			return err
		}
		return client.Set(ctx, r.key(c), data, redisLifetime).Err()
	})
}

func (r onRedis) Drop(_ context.Context, c identity.Conversation) {
	r.link.Call(func(ctx context.Context, client *redis.Client) error { return client.Del(ctx, r.key(c)).Err() })
}
