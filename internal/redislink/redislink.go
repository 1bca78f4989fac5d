// Package redislink is the connection to a Redis or Valkey server, on which
// nothing depends: a call that fails is reported as not made, and soon.
package redislink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

const (
	patience = 250 * time.Millisecond
	// rest is how long the server is left alone after a failure.
	rest = 5 * time.Second
)

// A Link is safe for concurrent use.
type Link struct {
	client *redis.Client
	prefix string
	log    *slog.Logger
	// resting is the Unix time in nanoseconds until which calls are skipped.
	resting atomic.Int64
}

// The client would print each failed dial; Call reports once.
func init() { logging.Disable() }

// New returns a link to a redis:// or rediss:// URL, without connecting.
// installation keeps apart the databases that share a server.
func New(address, installation string, log *slog.Logger) (*Link, error) {
	options, err := redis.ParseURL(address)
	if quoted, ok := errors.AsType[*url.Error](err); ok {
		err = quoted.Err // the URL may hold a password
	}
	if err != nil {
		return nil, fmt.Errorf("bot.redis.url: %w", err)
	}
	options.ContextTimeoutEnabled, options.MaxRetries, options.DialerRetries = true, -1, 1
	return &Link{client: redis.NewClient(options), prefix: "vikingbot:" + installation + ":", log: log}, nil
}

// Key is the installation's own name for a key or a channel.
func (l *Link) Key(name string) string { return l.prefix + name }

// Call runs commands, and reports whether the server answered. A nil Link never does.
func (l *Link) Call(commands func(context.Context, *redis.Client) error) bool {
	if l == nil || time.Now().UnixNano() < l.resting.Load() {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := commands(ctx, l.client)
	if err == nil || errors.Is(err, redis.Nil) {
		l.resting.Store(0)
		return true
	}
	if l.resting.Swap(time.Now().Add(rest).UnixNano()) == 0 {
		l.log.Warn("Redis is not answering; going on with the database alone", "error", err)
	}
	return false
}

// Subscribe passes on, in order, what is published to channels until ctx ends.
// It reconnects, and misses whatever is published meanwhile.
func (l *Link) Subscribe(ctx context.Context, receive func(payload string), channels ...string) {
	subscription := l.client.Subscribe(ctx, channels...)
	context.AfterFunc(ctx, func() { _ = subscription.Close() }) // which ends the loop
	for m := range subscription.Channel(redis.WithChannelSize(4096)) {
		receive(m.Payload)
	}
}

// Ping reports why the server does not answer, if it does not.
func (l *Link) Ping(ctx context.Context) error { return l.client.Ping(ctx).Err() }

// Close ends the connections.
func (l *Link) Close() error { return l.client.Close() }
