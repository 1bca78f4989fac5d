package llm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// maxStream and maxDuration stop an answer that never ends.
	maxStream   = 64 << 20
	maxDuration = time.Hour
	maxRefusal  = 64 << 10
	// drainTime is how long to wait for a body's end, so as to keep its connection.
	drainTime = 500 * time.Millisecond
)

// web carries every call to a model. It follows no redirect, since the key would go along.
var web = &http.Client{
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 1024,
		IdleConnTimeout:     90 * time.Second,
		DisableCompression:  true,
	},
}

// A server is a URL to post to, and the right to do so.
type server struct {
	name, key, url string
	header         http.Header
	// silence is how long the server may send nothing.
	silence time.Duration
	web     *http.Client
}

func newServer(name, key string, silence time.Duration) server {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"vikingbot"}}
	// This is not sent. It lets net/http resend at once when a kept connection turns out to be closed.
	header["Idempotency-Key"] = nil
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	return server{name: name, key: key, header: header, silence: cmp.Or(silence, defaultTimeout), web: web}
}

// post sends body once, and gives a successful answer to read.
func (s server) post(ctx context.Context, body []byte, read func(io.Reader) error) *Failure {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return s.blame(&Failure{Problem: "api_base is not a URL"})
	}
	req.Header = s.header
	watchdog := time.AfterFunc(s.silence, cancel)
	defer watchdog.Stop()

	res, err := s.web.Do(req)
	if err != nil {
		return s.broken(ctx, "cannot reach the server: check api_base and the network", err)
	}
	defer res.Body.Close()
	answer := &watched{body: res.Body, watchdog: watchdog, silence: s.silence, left: maxStream, deadline: time.Now().Add(maxDuration)}
	if res.StatusCode >= 300 {
		said, _ := io.ReadAll(io.LimitReader(answer, maxRefusal))
		failure := refusal(res.StatusCode, said)
		failure.wait = retryAfter(res.Header)
		return s.blame(failure)
	}
	if err := read(answer); err != nil {
		return s.broken(ctx, "the answer was cut short", err)
	}
	watchdog.Reset(drainTime)
	_, _ = io.Copy(io.Discard, res.Body)
	return nil
}

// broken is the failure for an error in sending or reading.
func (s server) broken(ctx context.Context, problem string, err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return s.blame(failure)
	}
	if ctx.Err() != nil {
		return s.blame(&Failure{Problem: fmt.Sprintf("the server was silent for %s: raise timeout if the model is that slow", s.silence), Passing: true})
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // The URL may hold a secret.
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return s.blame(&Failure{Problem: problem + ": " + s.redact(err.Error()), Passing: !untrusted && !errors.Is(err, http.ErrSchemeMismatch)})
}

func (s server) blame(f *Failure) *Failure {
	f.Credential, f.code = s.name, s.redact(f.code)
	return f
}

func (s server) redact(text string) string {
	if s.key == "" {
		return text
	}
	return strings.ReplaceAll(text, s.key, "[key]")
}

// A watched body fails when it is silent, too large or endless. Time that the
// reader spends between reads is not silence.
type watched struct {
	body     io.Reader
	watchdog *time.Timer
	silence  time.Duration
	left     int
	deadline time.Time
}

func (w *watched) Read(p []byte) (int, error) {
	if w.left < 0 || time.Now().After(w.deadline) {
		return 0, tooLong()
	}
	w.watchdog.Reset(w.silence)
	n, err := w.body.Read(p)
	w.watchdog.Stop()
	w.left -= n
	return n, err
}

func tooLong() *Failure {
	return &Failure{Problem: "the answer is too long: set max_tokens", ofRequest: true}
}
