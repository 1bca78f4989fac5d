package databasetest

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"vikingbot/internal/standin"
)

// A Server is a real PostgreSQL. It listens only on a socket in its own folder,
// and goes when the test's process does.
type Server struct {
	URL string
	// Dir holds its files, and Socket is the path that it listens on.
	Dir, Socket string

	options  string
	watchdog *exec.Cmd
	lifeline io.Closer
}

// NewServer starts a server for one test, which may stop it or read its files.
// It syncs each commit, as a real one does.
func NewServer(tb testing.TB) *Server {
	tb.Helper()
	standin.Program(tb, "initdb")
	s, err := start("")
	standin.Must(tb, err)
	tb.Cleanup(func() { standin.Must(tb, errors.Join(s.lifeline.Close(), s.watchdog.Wait())) })
	return s
}

func start(options string) (*Server, error) {
	dir, err := os.MkdirTemp("", "vikingbot-pg") // a test's own folder is too deep for a socket
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL: "postgres:///postgres?user=test&port=5432&host=" + url.QueryEscape(dir), Dir: dir, Socket: filepath.Join(dir, ".s.PGSQL.5432"),
		options: "-p 5432 -c listen_addresses= -c max_connections=400 -k " + dir + " " + options,
	}
	s.watchdog = s.command("sh", "-c", `trap "" INT TERM; read -r _; pg_ctl stop -s -m immediate -D data; rm -rf "$0"`, dir)
	if s.lifeline, err = s.watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if err := errors.Join(handOver(dir), s.watchdog.Start()); err != nil {
		return nil, err
	}
	if err := s.run("initdb", "-D", "data", "-U", "test", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"); err != nil {
		return nil, err
	}
	return s, s.Start()
}

// Start returns once a stopped server takes connections again.
func (s *Server) Start() error {
	return s.run("pg_ctl", "start", "-w", "-t", "300", "-D", "data", "-l", "log", "-o", s.options)
}

// Stop shuts the server down, cutting off its clients.
func (s *Server) Stop() error { return s.run("pg_ctl", "stop", "-m", "fast", "-D", "data") }

// Crash ends the server at once, so that it must recover from its log.
func (s *Server) Crash() error { return s.run("pg_ctl", "stop", "-m", "immediate", "-D", "data") }

func (s *Server) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...) //nolint:noctx // it may outlive the test that starts it
	cmd.Dir, cmd.SysProcAttr = s.Dir, unprivileged()
	return cmd
}

func (s *Server) run(name string, args ...string) error {
	if output, err := s.command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return nil
}
