// Package modeltest is a scripted model server on loopback. It speaks OpenAI's
// chat completions, transcriptions and embeddings and Anthropic's messages, and
// refuses what they refuse. It proves plumbing, never the quality of an answer.
package modeltest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Name is the one model that a Server lists. It answers to any name.
const Name = "scripted"

const (
	openAI    = "openai"
	anthropic = "anthropic"
)

// A Mode is a habit of some real servers.
type Mode int

// The modes of a server.
const (
	// DemandReasoning refuses tool calls that come back without their reasoning.
	DemandReasoning Mode = iota
	// RejectReasoning refuses any reasoning that comes back.
	RejectReasoning
	// Alternate refuses a dialogue unless user and assistant take turns, user first.
	Alternate
	// Forget keeps no requests, for benchmarks.
	Forget
	// Lenient answers any request that it can read, streamed or not, for
	// measuring bots that are not ours.
	Lenient
)

// A Server answers each valid request by its script. It is safe for concurrent use.
type Server struct {
	// URL is the API's root, which ends in /v1.
	URL string

	// Close ends the requests in progress, and stops serving.
	Close func()

	script             func(Request) Reply
	modes              []Mode
	calls, connections atomic.Int64

	mu         sync.Mutex
	requests   []Request
	violations []string
}

// Start serves until the test ends. The script runs concurrently, once a
// request, and may block until the request's Context ends.
func Start(tb testing.TB, script func(Request) Reply, modes ...Mode) *Server {
	s := Serve(script, modes...)
	tb.Cleanup(s.Close)
	return s
}

// Serve is Start outside a test.
func Serve(script func(Request) Reply, modes ...Mode) *Server {
	s := &Server{script: script, modes: modes}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handle(openAI, readCompletion, writeCompletion))
	mux.Handle("POST /v1/audio/transcriptions", s.handle(openAI, readAudio, writeTranscript))
	mux.Handle("POST /v1/embeddings", s.handle(openAI, readEmbeddings, writeEmbeddings))
	mux.Handle("POST /v1/messages", s.handle(anthropic, readMessages, writeMessage))
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": Name, "object": "model"}}})
	})

	ctx, cancel := context.WithCancel(context.Background())
	server := httptest.NewUnstartedServer(mux)
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	server.Start()
	s.URL, s.Close = server.URL+"/v1", func() { cancel(); server.Close() }
	return s
}

// Requests are those that reached the script, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Violations says why each invalid request was refused.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

// Connections counts those that clients have opened so far.
func (s *Server) Connections() int { return int(s.connections.Load()) }

func (s *Server) handle(dialect string, read func(*Request) error, write func(http.ResponseWriter, Request, Reply)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
		if _, err := body.ReadFrom(r.Body); err != nil {
			return
		}
		req := Request{Context: r.Context(), Dialect: dialect, Header: r.Header, Body: body.Bytes()}
		req.Key = cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		err := read(&req)
		if _, readable := errors.AsType[breach](err); readable && s.is(Lenient) {
			err = nil
		} else if err == nil && !s.is(Lenient) {
			err = s.check(req)
		}
		s.record(req, err)
		if err != nil {
			writeError(w, dialect, Reply{Status: http.StatusBadRequest, Error: err.Error()})
			return
		}

		reply := s.script(req)
		maps.Copy(w.Header(), reply.Header)
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		switch {
		case reply.Raw != "":
			w.Header().Set("Content-Type", "text/event-stream")
			if strings.ContainsAny(reply.Raw[:1], "{[") {
				w.Header().Set("Content-Type", "application/json")
			}
			w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
			_, _ = io.WriteString(w, reply.Raw)
		case reply.Status != 0:
			writeError(w, dialect, reply)
		default:
			reply.Calls = slices.Clone(reply.Calls)
			for i, c := range reply.Calls {
				reply.Calls[i] = Call{cmp.Or(c.ID, fmt.Sprint("call_", s.calls.Add(1))), c.Name, cmp.Or(c.Arguments, "{}")}
			}
			write(w, req, reply)
		}
	}
}

func (s *Server) record(req Request, violation error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if violation != nil {
		s.violations = append(s.violations, violation.Error())
	} else if !s.is(Forget) {
		s.requests = append(s.requests, req)
	}
}

func (s *Server) is(m Mode) bool { return slices.Contains(s.modes, m) }

// check applies the rules that the dialects share.
func (s *Server) check(req Request) error {
	if req.Model == "" {
		return errors.New("model: field required")
	}
	if len(req.Messages) == 0 && req.Audio == nil && req.Inputs == nil {
		return errors.New("messages: at least one message is required")
	}
	var open []string
	seen := map[string]bool{}
	previous := "assistant"
	for i, m := range req.Messages {
		var fault string
		switch {
		case m.Role == "tool" && !slices.Contains(open, m.CallID):
			fault = "a tool result must answer a call of the preceding message"
		case m.Role != "tool" && len(open) > 0:
			fault = "each tool call must be followed by its result"
		case s.is(DemandReasoning) && len(m.Calls) > 0 && m.Reasoning == "":
			fault = "the reasoning_content in the thinking mode must be passed back to the API"
		case s.is(RejectReasoning) && m.Reasoning != "":
			fault = "property 'reasoning_content' is unsupported"
		case s.is(Alternate) && m.Role != "tool" && m.Role == previous:
			fault = "conversation roles must alternate user/assistant/user/assistant"
		}
		open = slices.DeleteFunc(open, func(id string) bool { return id == m.CallID })
		for _, c := range m.Calls {
			if c.ID == "" || seen[c.ID] || c.Name == "" || !isObject([]byte(c.Arguments)) {
				fault = "a tool call needs a unique ID, a name and a JSON object"
			}
			open, seen[c.ID] = append(open, c.ID), true
		}
		if fault != "" {
			return fmt.Errorf("messages.%d: %s", i, fault)
		}
		previous = m.Role
	}
	if len(open) > 0 {
		return errors.New("messages: each tool call must be followed by its result")
	}
	return nil
}

func isObject(text []byte) bool {
	return json.Valid(text) && bytes.TrimSpace(text)[0] == '{'
}

// An object is a piece of a JSON answer.
type object = map[string]any

func writeError(w http.ResponseWriter, dialect string, reply Reply) {
	kind := map[int]string{401: "authentication_error", 403: "permission_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}[reply.Status]
	if kind == "" && reply.Status >= 500 {
		kind = "api_error"
	}
	body := object{"error": object{"type": cmp.Or(kind, "invalid_request_error"), "message": cmp.Or(reply.Error, http.StatusText(reply.Status))}}
	if dialect == anthropic {
		body["type"] = "error"
	}
	writeJSON(w, reply.Status, body)
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// writeEvent sends one server-sent event.
func writeEvent(w http.ResponseWriter, name string, data object) {
	data["type"] = name
	text, _ := json.Marshal(data)
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, text)
}

// streamText passes on each piece of the reply's text, and returns its length.
func streamText(w http.ResponseWriter, req Request, reply Reply, send func(string)) (written int) {
	for piece := range reply.pieces {
		send(piece)
		written += len(piece)
		if reply.Chunks != nil || reply.Cut {
			_ = http.NewResponseController(w).Flush()
		}
		if req.Context.Err() != nil {
			break
		}
	}
	if reply.Cut || req.Context.Err() != nil {
		panic(http.ErrAbortHandler)
	}
	return written
}

// halves splits a tool's arguments between characters, as a stream would.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
