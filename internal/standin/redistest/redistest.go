// Package redistest runs a real Redis on loopback for one test.
package redistest

import (
	"context"
	"log/slog"
	"net"
	"os/exec"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"vikingbot/internal/redislink"
	"vikingbot/internal/standin"
)

// A Server keeps nothing across a restart. It is for one goroutine.
type Server struct {
	URL string

	tb      testing.TB
	address *net.TCPAddr
	process *exec.Cmd
}

// New starts a server that lasts as long as the test.
func New(tb testing.TB) *Server {
	tb.Helper()
	address := standin.FreeAddress(tb)
	s := &Server{URL: "redis://" + address.String(), tb: tb, address: address}
	tb.Cleanup(s.Stop)
	s.Start()
	return s
}

// Start returns once a stopped server answers again.
func (s *Server) Start() {
	s.tb.Helper()
	s.process = exec.CommandContext(s.tb.Context(), standin.Program(s.tb, "redis-server"),
		"--bind", "127.0.0.1", "--port", strconv.Itoa(s.address.Port), "--save", "", "--dir", s.tb.TempDir())
	if err := s.process.Start(); err != nil {
		s.tb.Fatal(err)
	}
	standin.Await(s.tb, "Redis", func() bool { return s.Do("PING").Err() == nil })
}

// Stop kills the server.
func (s *Server) Stop() {
	if s.process != nil && s.process.Process != nil {
		_, _ = s.process.Process.Kill(), s.process.Wait() // it may have gone with the test's context
	}
	s.process = nil
}

// Do runs one command, such as FLUSHALL.
func (s *Server) Do(command ...any) *redis.Cmd {
	client := redis.NewClient(&redis.Options{Addr: s.address.String(), MaxRetries: -1, DialerRetries: 1})
	defer client.Close()
	return client.Do(context.Background(), command...)
}

// Link returns an installation's link to a URL, which lasts as long as the test.
func Link(tb testing.TB, url, installation string) *redislink.Link {
	tb.Helper()
	link, err := redislink.New(url, installation, slog.New(slog.DiscardHandler))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = link.Close() })
	return link
}
