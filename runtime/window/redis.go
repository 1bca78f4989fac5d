package window

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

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
	if data, ok := r.link.Do("GET", r.key(c)).([]byte); !ok || json.Unmarshal(data, &s) != nil {
		return Snapshot{}
	}
	return s
}

func (r onRedis) Put(_ context.Context, c identity.Conversation, s Snapshot) {
	if data, err := json.Marshal(s); err == nil {
		r.link.Do("SET", r.key(c), data, "EX", int(redisLifetime.Seconds()))
	}
}

func (r onRedis) Drop(_ context.Context, c identity.Conversation) { r.link.Do("DEL", r.key(c)) }
