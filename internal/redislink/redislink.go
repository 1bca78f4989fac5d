// Package redislink is the connection to a Redis or Valkey server, on which
// nothing depends: a call that fails is reported as not made, and soon.
package redislink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"
)

const (
	patience = 250 * time.Millisecond
	// rest is how long the server is left alone after a failure.
	rest = 5 * time.Second
	// beat is how long a connection is trusted without a sign of life.
	beat        = time.Second
	connections = 32
)

// A Link is safe for concurrent use.
type Link struct {
	pool   *redis.Pool
	prefix string
	log    *slog.Logger
	// resting is the Unix time in nanoseconds until which calls are skipped.
	resting atomic.Int64
}

// New returns a link to a redis://, rediss:// or unix:// URL, without
// connecting. installation keeps apart the databases that share a server.
func New(address, installation string, log *slog.Logger) (*Link, error) {
	dial, err := dialer(address)
	if err != nil {
		return nil, fmt.Errorf("bot.redis.url: %w", err)
	}
	pool := &redis.Pool{DialContext: dial, MaxActive: connections, MaxIdle: connections, Wait: true}
	pool.TestOnBorrowContext = func(ctx context.Context, conn redis.Conn, used time.Time) (err error) {
		if time.Since(used) > beat {
			_, err = redis.DoContext(conn, ctx, "PING")
		}
		return err
	}
	return &Link{pool: pool, prefix: "vikingbot:" + installation + ":", log: log}, nil
}

func dialer(address string) (func(context.Context) (redis.Conn, error), error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.Unwrap(err) // the URL may hold a password
	}
	db, err := strconv.Atoi(cmp.Or(u.Query().Get("db"), "0"))
	if err != nil {
		return nil, errors.New("db must be a number")
	}
	options := []redis.DialOption{redis.DialDatabase(db), redis.DialWriteTimeout(rest)}
	switch u.Scheme {
	case "redis", "rediss":
		return func(ctx context.Context) (redis.Conn, error) { return redis.DialURLContext(ctx, address, options...) }, nil
	case "unix":
		password, _ := u.User.Password()
		options = append(options, redis.DialUsername(u.User.Username()), redis.DialPassword(password))
		return func(ctx context.Context) (redis.Conn, error) {
			return redis.DialContext(ctx, "unix", u.Path, options...)
		}, nil
	}
	return nil, errors.New("it must start with redis://, rediss:// or unix://")
}

// Key is the installation's own name for a key or a channel.
func (l *Link) Key(name string) string { return l.prefix + name }

// Do runs a command. Its reply is an int64, a string, a []byte or a []any of
// those; or nil if there is none, or the server did not answer.
func (l *Link) Do(command string, args ...any) (reply any) {
	if time.Now().UnixNano() < l.resting.Load() {
		return nil
	}
	reply, err := l.do(context.Background(), patience, command, args...)
	if err == nil {
		l.resting.Store(0)
		return reply
	}
	if l.resting.Swap(time.Now().Add(rest).UnixNano()) == 0 {
		l.log.Warn("Redis is not answering; going on with the database alone", "error", err)
	}
	return nil
}

func (l *Link) do(ctx context.Context, limit time.Duration, command string, args ...any) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	conn, err := l.pool.GetContext(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return redis.DoContext(conn, ctx, command, args...)
}

// Subscribe passes on, in order, what is published to channels until ctx ends.
// It reconnects, and misses whatever is published meanwhile.
func (l *Link) Subscribe(ctx context.Context, receive func(payload string), channels ...string) {
	for ctx.Err() == nil {
		l.listen(ctx, receive, channels)
		select {
		case <-ctx.Done():
		case <-time.After(patience):
		}
	}
}

// listen is Subscribe for one connection, until that fails or falls silent.
func (l *Link) listen(ctx context.Context, receive func(payload string), channels []string) {
	dialling, cancel := context.WithTimeout(ctx, rest)
	defer cancel()
	conn, err := l.pool.DialContext(dialling)
	if err != nil {
		return
	}
	subscription := redis.PubSubConn{Conn: conn}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer conn.Close() // which ends the loop below
		for err := subscription.Subscribe(redis.Args{}.AddFlat(channels)...); err == nil; err = subscription.Ping("") {
			select {
			case <-ctx.Done():
				return
			case <-time.After(beat):
			}
		}
	}()
	for {
		switch event := subscription.ReceiveWithTimeout(beat + rest).(type) {
		case redis.Message:
			receive(string(event.Data))
		case error:
			return
		}
	}
}

// Ping reports why the server does not answer, if it does not.
func (l *Link) Ping(ctx context.Context) error {
	_, err := l.do(ctx, rest, "PING")
	return err
}

// Close ends the connections.
func (l *Link) Close() error { return l.pool.Close() }
