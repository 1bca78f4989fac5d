// Package redistest runs a real Redis on loopback for one test.
package redistest

import (
	"log/slog"
	"net"
	"os/exec"
	"strconv"
	"testing"

	"github.com/gomodule/redigo/redis"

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
	standin.Await(s.tb, "Redis", func() bool {
		_, err := s.do("PING")
		return err == nil
	})
}

// Stop kills the server.
func (s *Server) Stop() {
	if s.process != nil && s.process.Process != nil {
		_, _ = s.process.Process.Kill(), s.process.Wait() // it may have gone with the test's context
	}
	s.process = nil
}

// Do runs one command, such as FLUSHALL, and returns its reply if that is text.
func (s *Server) Do(command string, args ...any) string {
	s.tb.Helper()
	reply, err := s.do(command, args...)
	if err != nil {
		s.tb.Fatal(err)
	}
	text, _ := redis.String(reply, nil)
	return text
}

func (s *Server) do(command string, args ...any) (any, error) {
	conn, err := redis.Dial("tcp", s.address.String())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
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
