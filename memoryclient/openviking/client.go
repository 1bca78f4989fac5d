// Package openviking keeps an agent's memory on an OpenViking server.
//
// The server learns from each room apart, into folders of that room's own. What
// it learns is copied into the journal, which knows each memory's room, owner
// and evidence, and so applies the audience rule and people's wishes at once,
// whether the server is up or not. A Syncer then makes the server agree.
package openviking

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"vikingbot/configs"
	"vikingbot/internal/lazy"
)

// The headers by which a server knows its caller.
const (
	KeyHeader     = "X-API-Key"
	AccountHeader = "X-OpenViking-Account"
	UserHeader    = "X-OpenViking-User"
)

const (
	callPatience   = 30 * time.Second
	maxAnswerBytes = 16 << 20
)

// Transport is for all calls to a server, which closes a connection after five idle seconds.
var Transport = func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.IdleConnTimeout, t.MaxIdleConnsPerHost = 3*time.Second, 16
	return t
}()

// A Client calls one server with one set of credentials. It is safe for concurrent use.
type Client struct {
	url       string
	header    http.Header
	transport http.RoundTripper
	// known is who the server last took the caller for, and cleared the same once no rival shares it.
	known, cleared atomic.Pointer[Identity]
	// rivals are other accounts' clients.
	rivals []*Client
}

// NewClient returns a client that has not called the server yet.
func NewClient(o configs.OpenViking) *Client {
	c := &Client{url: o.URL, header: http.Header{}, transport: Transport}
	for name, value := range map[string]string{KeyHeader: o.Key, AccountHeader: o.Account, UserHeader: o.User} {
		if value != "" {
			c.header.Set(name, value)
		}
	}
	return c
}

// A Refusal is a server's error. It leaves out the server's words, which may
// repeat a key or a message.
type Refusal struct {
	Status int
	Code   string
}

func (r *Refusal) Error() string {
	if r.Status == http.StatusUnauthorized {
		return "the OpenViking server does not take the key"
	}
	return fmt.Sprintf("the OpenViking server answered %d %s", r.Status, cmp.Or(r.Code, http.StatusText(r.Status)))
}

// final reports whether the same request would be refused again, for what it holds.
func (r *Refusal) final() bool {
	return r.Status == http.StatusBadRequest || r.Status == http.StatusRequestEntityTooLarge || r.Status == http.StatusUnprocessableEntity
}

// missing reports whether the server itself, and no proxy before it, says that there is no such thing.
func missing(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Code == "NOT_FOUND"
}

func ignoreMissing(err error) error {
	if missing(err) {
		return nil
	}
	return err
}

var (
	errNonsense = errors.New("the answer is not an OpenViking server's")
	errorCode   = lazy.Regexp(`^[A-Z_]{1,32}$`)
)

// send decodes a whole answer. It follows no redirect, which would carry the key elsewhere.
func (c *Client) send(ctx context.Context, method, path string, body, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body, jsontext.AllowInvalidUTF8(true)) // our own types always encode
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(text))
	if err != nil {
		return errors.New("the OpenViking server's address is not a URL")
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := c.transport.RoundTrip(request)
	if err == nil {
		defer response.Body.Close()
		text, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	}
	switch {
	case err != nil:
		return fmt.Errorf("the OpenViking server cannot be reached: %w", cause(ctx, err))
	case response.StatusCode != http.StatusOK:
		var failure struct {
			Error struct {
				Code string `json:"code"`
			} `json:"error"`
		}
		_ = json.Unmarshal(text, &failure) // a proxy's page has no code
		if response.StatusCode == http.StatusUnauthorized {
			c.known.Store(nil)
			c.cleared.Store(nil)
		}
		return &Refusal{response.StatusCode, errorCode().FindString(failure.Error.Code)}
	case json.Unmarshal(text, answer, jsontext.AllowInvalidUTF8(true)) != nil:
		return errNonsense
	}
	return nil
}

// cause is why a call broke off, without any bytes that the other side sent.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	} else if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure
	} else if failure, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure
	}
	return errors.New("the connection broke off")
}

// A page is a result, and whether a listing goes on after it.
type page[T any] struct {
	Status string `json:"status"`
	Result *T     `json:"result"`
	More   bool   `json:"has_more"`
}

// call asks a route below /api/v1.
func call[T any](ctx context.Context, c *Client, method, route string, query url.Values, body any) (result T, more bool, err error) {
	if len(query) > 0 {
		route += "?" + query.Encode()
	}
	var p page[T]
	if err := c.send(ctx, method, "/api/v1/"+route, body, &p); err != nil {
		return result, false, err
	} else if p.Status != "ok" || p.Result == nil {
		return result, false, errNonsense
	}
	return *p.Result, p.More, nil
}
