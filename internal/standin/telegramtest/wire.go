package telegramtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// A refusal is the Bot API's answer to a call that fails.
type refusal struct {
	OK          bool   `json:"ok"`
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  object `json:"parameters,omitempty"`

	// violation is set when the bot should have known better.
	violation bool
}

// cannot refuses a call for a reason that the bot could not have known.
func cannot(reason string) *refusal {
	return &refusal{Code: http.StatusBadRequest, Description: "Bad Request: " + reason}
}

// violation refuses a call that breaks the API's rules.
func violation(reason string) *refusal {
	r := cannot(reason)
	r.violation = true
	return r
}

// slowDown refuses a call for so many seconds.
func slowDown(seconds int) *refusal {
	return &refusal{
		Code:        http.StatusTooManyRequests,
		Description: fmt.Sprint("Too Many Requests: retry after ", seconds),
		Parameters:  object{"retry_after": seconds},
	}
}

// A call is one request to the Bot API.
type call struct {
	*http.Request
	lenient bool
	params  map[string]string
	file    *identity.File
	// posted is what the call showed in room, if anything.
	posted *standin.Post
	room   identity.Alias
}

func (c *call) integer(name string) int64 {
	n, _ := strconv.ParseInt(c.params[name], 10, 64)
	return n
}

// ServeHTTP serves the Bot API. It is exported for tests that stand in front of it.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/file/bot"+s.Token+"/") {
		s.download(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	result, refused := s.serve(r)
	if refused != nil {
		if wait, ok := refused.Parameters["retry_after"]; ok {
			w.Header().Set("Retry-After", fmt.Sprint(wait))
		}
		w.WriteHeader(refused.Code)
		_, _ = w.Write(encode(refused))
		return
	}
	fmt.Fprintf(w, `{"ok":true,"result":%s}`, result)
}

func (s *Server) serve(r *http.Request) ([]byte, *refusal) {
	name, ok := strings.CutPrefix(r.URL.Path, "/bot"+s.Token+"/")
	if !ok {
		return nil, &refusal{Code: http.StatusUnauthorized, Description: "Unauthorized"}
	}
	c := &call{Request: r, lenient: s.lenient, params: map[string]string{}}
	if err := c.read(); err != nil {
		return nil, cannot("unreadable request")
	}
	s.mu.Lock()
	result, refused := s.dispatch(name, c)
	if refused != nil && refused.violation {
		s.Violate("%s: %s", name, refused.Description)
	}
	encoded := encode(result)
	s.mu.Unlock()
	if c.posted != nil {
		s.Posted(c.room, *c.posted)
	}
	return encoded, refused
}

func (s *Server) dispatch(name string, c *call) (any, *refusal) {
	s.calls[name]++
	m, ok := methods[name]
	if !ok && s.lenient {
		return s.humour(name, c), nil
	} else if !ok {
		return nil, &refusal{Code: http.StatusNotFound, Description: "Not Found", violation: true}
	}
	for param := range c.params {
		if !s.lenient && !slices.Contains(m.params, param) {
			return nil, violation("unexpected parameter " + param)
		}
	}
	if failure := s.failures[name]; failure.Code != 0 {
		s.refused++
		return nil, &failure
	}
	return m.serve(s, c)
}

// read takes parameters from the query, and from a form, JSON or multipart body.
func (c *call) read() error {
	if err := c.ParseForm(); err != nil {
		return err
	}
	for name, values := range c.Form {
		c.params[name] = values[0]
	}
	switch kind := c.Header.Get("Content-Type"); {
	case c.ContentLength == 0, strings.HasPrefix(kind, "application/x-www-form-urlencoded"):
		return nil
	case strings.HasPrefix(kind, "application/json"):
		return c.readJSON()
	}
	return c.readParts()
}

func (c *call) readJSON() error {
	var fields map[string]json.RawMessage
	body, err := io.ReadAll(c.Body)
	if err != nil || len(body) == 0 {
		return err
	}
	if err := json.Unmarshal(body, &fields); err != nil {
		return err
	}
	for name, raw := range fields {
		text := string(raw)
		if raw[0] == '"' { // Anything but a string stays JSON.
			_ = json.Unmarshal(raw, &text)
		}
		c.params[name] = text
	}
	return nil
}

func (c *call) readParts() error {
	parts, err := c.MultipartReader()
	if err != nil {
		return err
	}
	for {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			// Only a request that is read to its end is told when its client leaves.
			_, err = io.Copy(io.Discard, c.Body)
			return err
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return err
		}
		if part.FileName() != "" {
			c.file = &identity.File{Name: part.FileName(), Size: int64(len(data)), Data: data}
			data = nil
		}
		c.params[part.FormName()] = string(data)
	}
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	data, ok := s.files[path.Base(r.URL.Path)]
	s.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	_, _ = w.Write(data)
}
