package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"vikingbot/configs"
	"vikingbot/internal/web"
)

var errElsewhere = errors.New("it points to another server; put that one in url")

// A remote carries one link's HTTP requests, with its headers, to its server and no other.
type remote struct {
	ctx      context.Context
	settings configs.MCPServer
	base     *http.Transport
	// failure is why the latest request that mattered failed, if it did.
	failure atomic.Pointer[error]
}

func newRemote(ctx context.Context, settings configs.MCPServer) *remote {
	return &remote{ctx: ctx, settings: settings, base: &http.Transport{Proxy: http.ProxyFromEnvironment}}
}

func (r *remote) transport() sdk.Transport {
	// send refuses another server, and keeps that as the reason.
	client := &http.Client{Transport: r, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		if len(via) >= 10 {
			return errors.New("too many redirects")
		}
		return nil
	}}
	if r.settings.Transport == configs.SSE {
		return &sdk.SSEClientTransport{Endpoint: r.settings.URL, HTTPClient: client}
	}
	return &sdk.StreamableClientTransport{Endpoint: r.settings.URL, HTTPClient: client}
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.send(request)
	failure := err
	switch {
	case request.Method == http.MethodDelete, request.Method == http.MethodGet && r.settings.Transport != configs.SSE:
		return response, err // a server need not support these
	case err == nil && response.StatusCode < http.StatusBadRequest:
		r.failure.Store(nil)
		return response, nil
	case err == nil:
		failure = web.StatusError(response.StatusCode)
	case !errors.Is(err, errElsewhere):
		failure = web.Explain(r.ctx, err)
	}
	r.failure.Store(&failure)
	return response, err
}

func (r *remote) send(request *http.Request) (*http.Response, error) {
	if home, err := url.Parse(r.settings.URL); err != nil || request.URL.Scheme != home.Scheme || !strings.EqualFold(request.URL.Host, home.Host) {
		return nil, errElsewhere
	}
	// The SDK detaches some requests from any context. Only its farewell may outlast the link.
	ctx, cancel := context.WithCancel(request.Context())
	unbind := func() bool { return false }
	if request.Method != http.MethodDelete {
		unbind = context.AfterFunc(r.ctx, cancel)
	}
	release := func() { unbind(); cancel() }
	request = request.Clone(ctx)
	for name, value := range r.settings.Headers {
		if request.Header.Get(name) == "" || http.CanonicalHeaderKey(name) == "Authorization" {
			request.Header.Set(name, value)
		}
	}
	response, err := r.base.RoundTrip(request)
	if err != nil {
		release()
		return nil, err
	}
	// The SDK bounds each event of a stream, but no other body.
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, web.MaxBytes)
	}
	response.Body = body{response.Body, release}
	return response, nil
}

// A body releases its request when it is closed.
type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}
