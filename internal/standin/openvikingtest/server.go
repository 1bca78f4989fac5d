// Package openvikingtest runs the real OpenViking server on loopback, with a
// scripted model and embeddings that count words.
package openvikingtest

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
)

// RootKey is the root key of every server that has one.
const RootKey = "root-5ecret-key"

// startPatience allows for Python's first start on a loaded machine.
const startPatience = 8 * time.Minute

// Object is a JSON object.
type Object = map[string]any

// A Server is one process, on one address and data folder across restarts.
type Server struct {
	URL string
	// Config is its ov.conf, Data its workspace, and Home the HOME that it runs with.
	Config, Data, Home string
	Model              *Model
	// Args and Path, if set before Start, are more arguments, and a folder to put first on its PATH.
	Args []string
	Path string

	tb      testing.TB
	program string
	process *exec.Cmd
	ended   chan struct{}
	// settings are what Config holds, and section is their "server".
	settings, section Object
}

// New writes the settings of a server in an auth mode, with more top-level
// sections. It is stopped when the test ends. Its defaults listen on loopback and
// send no telemetry; it gets an environment of its own, in which nothing is downloaded.
func New(tb testing.TB, mode string, more Object) *Server {
	tb.Helper()
	s := &Server{tb: tb, program: standin.Program(tb, "openviking-server"), Model: new(Model), Home: tb.TempDir()}
	address, model := standin.FreeAddress(tb), modeltest.Start(tb, s.Model.answer, modeltest.Forget, modeltest.Lenient)
	s.URL, s.Config, s.Data = "http://"+address.String(), filepath.Join(s.Home, "ov.conf"), filepath.Join(s.Home, "data")
	s.section = Object{"host": "127.0.0.1", "port": address.Port, "agent_evolution": Object{"enabled": true}}
	s.settings = Object{
		"server": s.section, "storage": Object{"workspace": s.Data},
		"vlm": Object{"provider": "openai", "model": "scripted", "api_key": "test-key", "api_base": model.URL, "max_retries": 0},
		"embedding": Object{"dense": Object{
			"provider": "openai", "model": "words", "api_key": "test-key", "api_base": model.URL, "dimension": dimensions, "input": "text", "encoding_format": "float",
		}},
	}
	maps.Copy(s.settings, more)
	s.SetMode(mode)
	tb.Cleanup(func() {
		if s.Stop(); tb.Failed() {
			log := s.Logged()
			tb.Log(log[max(len(log)-6000, 0):])
		}
	})
	return s
}

// SetMode chooses the auth mode of the next Start.
func (s *Server) SetMode(mode string) {
	s.tb.Helper()
	if s.section["auth_mode"], s.section["root_api_key"] = mode, RootKey; mode == "dev" {
		delete(s.section, "root_api_key")
	}
	text, err := json.Marshal(s.settings)
	s.must(err)
	s.must(os.WriteFile(s.Config, text, 0o600))
}

func (s *Server) must(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

// Start returns once the server is ready.
func (s *Server) Start() *Server {
	s.tb.Helper()
	log, err := os.OpenFile(filepath.Join(s.Home, "server.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	s.must(err)
	defer log.Close()
	process, ended := exec.Command(s.program, append([]string{"--config", s.Config}, s.Args...)...), make(chan struct{})
	process.Dir, process.Stdout, process.Stderr = s.Home, log, log
	process.Env = []string{"HOME=" + s.Home, "PATH=" + strings.TrimPrefix(s.Path+":/usr/bin:/bin", ":"), "LITELLM_LOCAL_MODEL_COST_MAP=True", "HF_HUB_OFFLINE=1"}
	s.must(process.Start())
	s.process, s.ended = process, ended
	go func() { _ = process.Wait(); close(ended) }() // its log says how it ended
	for deadline := time.After(startPatience); ; {
		if status, _ := s.Call(nil, http.MethodGet, "/ready", nil); status == http.StatusOK {
			return s
		}
		select {
		case <-ended:
			s.tb.Fatal("the OpenViking server ended")
		case <-deadline:
			s.tb.Fatal("the OpenViking server did not start")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop shuts the server down, and with it any bot that it started.
func (s *Server) Stop() { s.end(syscall.SIGTERM) }

// Kill ends the server as a crash would.
func (s *Server) Kill() { s.end(os.Kill) }

func (s *Server) end(signal os.Signal) {
	if s.process == nil {
		return
	}
	_ = s.process.Process.Signal(signal) // fails only if it has ended
	select {
	case <-s.ended:
	case <-time.After(time.Minute):
		_ = s.process.Process.Kill()
		<-s.ended
	}
	s.process = nil
}

// Logged is all that the server has written, across restarts.
func (s *Server) Logged() string {
	text, _ := os.ReadFile(filepath.Join(s.Home, "server.log")) // there is none before it starts
	return string(text)
}

// Call makes a request. The status is zero if there is no answer.
func (s *Server) Call(header http.Header, method, path string, body any) (status int, answer string) {
	text, _ := json.Marshal(body) // tests' values always encode
	request, _ := http.NewRequestWithContext(context.Background(), method, s.URL+path, bytes.NewReader(text))
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ = io.ReadAll(response.Body) // a test finds what is missing
	return response.StatusCode, string(text)
}

// As is the headers of a user of a trusted server.
func As(account, user string) http.Header {
	return http.Header{"X-Api-Key": {RootKey}, "X-Openviking-Account": {account}, "X-Openviking-User": {user}}
}

// Write stores a file, and returns once it can be found.
func (s *Server) Write(tb testing.TB, header http.Header, uri, text string) {
	tb.Helper()
	if status, answer := s.Call(header, http.MethodPost, "/api/v1/content/write", Object{"uri": uri, "content": text, "mode": "create", "wait": true}); status != http.StatusOK {
		tb.Fatalf("write %s: %d %s", uri, status, answer)
	}
}

// Held is the paths and texts of all files of an account's users on the server's disk, hidden ones too.
func (s *Server) Held(tb testing.TB, account string) string {
	tb.Helper()
	var all strings.Builder
	root := filepath.Join(s.Data, "viking", account, "user")
	_ = filepath.WalkDir(root, func(path string, _ os.DirEntry, _ error) error { // the server may be deleting meanwhile
		text, _ := os.ReadFile(path)
		all.WriteString(strings.TrimPrefix(path, root) + "\n" + string(text) + "\n")
		return nil
	})
	return all.String()
}
