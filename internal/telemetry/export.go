package telemetry

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"vikingbot/configs"
	"vikingbot/internal/build"
)

const (
	// maxWaitingBytes bounds the spans that are kept for a slow collector.
	maxWaitingBytes = 16 << 20
	maxBatchBytes   = 1 << 20
	// gather is how long a span waits for others.
	gather       = time.Second
	postPatience = 10 * time.Second
	maxPosts     = 4
	maxRetryWait = 30 * time.Second
	// closePatience is how long a shutdown waits for the collector.
	closePatience = 3 * time.Second
)

// An exporter sends spans to one collector, as OTLP/HTTP in JSON. It has a
// goroutine only while spans wait.
type exporter struct {
	configs.Collector
	resource []attribute
	log      *slog.Logger
	dropped  func(spans int)
	client   http.Client
	// closing ends waits, and ctx requests.
	closing chan struct{}
	ctx     context.Context
	abandon func()
	running sync.WaitGroup
	// failing belongs to the goroutine.
	failing bool

	mu             sync.Mutex
	waiting        []*record
	bytes          int
	active, closed bool
}

func newExporter(collector configs.Collector, log *slog.Logger, dropped func(int)) *exporter {
	host, _ := os.Hostname() // a nameless one still sends
	e := &exporter{
		Collector: collector, log: log, dropped: dropped, closing: make(chan struct{}),
		resource: []attribute{text("service.name", "vikingbot"), text("service.version", build.Version), text("host.name", host)},
		// A redirect would carry the headers' secrets, or turn the POST into a GET.
		client: http.Client{Timeout: postPatience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	e.ctx, e.abandon = context.WithCancel(context.Background())
	return e
}

func (e *exporter) add(r *record) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed || e.bytes > maxWaitingBytes {
		e.dropped(1)
		return
	}
	if e.waiting, e.bytes = append(e.waiting, r), e.bytes+r.size(); !e.active {
		e.active = true
		e.running.Go(e.run)
	}
}

func (e *exporter) run() {
	e.pause(gather)
	for batch := e.take(); len(batch) > 0; batch = e.take() {
		err := e.ctx.Err()
		if err == nil {
			err = e.send(batch)
		}
		if err != nil {
			e.dropped(len(batch))
		}
		e.note(err)
	}
}

// take returns the next batch. After an empty one, the goroutine must end.
func (e *exporter) take() (batch []*record) {
	e.mu.Lock()
	defer e.mu.Unlock()
	n, size := 0, 0
	for ; n < len(e.waiting) && size < maxBatchBytes; n++ {
		size += e.waiting[n].size()
	}
	batch, e.waiting = e.waiting[:n], slices.Clone(e.waiting[n:])
	e.bytes, e.active = e.bytes-size, n > 0
	return batch
}

// pause reports whether d passed before the exporter began to close.
func (e *exporter) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-e.closing:
		return false
	}
}

// note logs only the changes in how the collector is doing.
func (e *exporter) note(err error) {
	if err != nil && !e.failing {
		e.log.Warn("traces are being dropped; check bot.traces or bot.langfuse", "error", err)
	} else if err == nil && e.failing {
		e.log.Info("traces are being taken again")
	}
	e.failing = err != nil
}

func (e *exporter) send(batch []*record) error {
	type object = map[string]any
	body, err := json.Marshal(object{"resourceSpans": []object{{
		"resource":   object{"attributes": e.resource},
		"scopeSpans": []object{{"scope": object{"name": "vikingbot"}, "spans": batch}},
	}}})
	for posts := 1; body != nil; posts++ {
		var asked time.Duration
		var passing bool
		if asked, passing, err = e.post(body); !passing || posts == maxPosts || !e.pause(min(max(asked, gather<<posts), maxRetryWait)) {
			break
		}
	}
	return err
}

// post also reports whether OTLP lets a failure be retried, and any wait that was asked for.
func (e *exporter) post(body []byte) (wait time.Duration, passing bool, err error) {
	request, err := http.NewRequestWithContext(e.ctx, http.MethodPost, e.URL, bytes.NewReader(body))
	if err != nil {
		return 0, false, errors.New("the collector's address is not valid")
	}
	for name, value := range e.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return 0, true, fmt.Errorf("%s: %w", request.URL.Host, failure.Err) // the rest of a URL may be secret
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<16) // so that the connection is used again
	if response.StatusCode/100 == 2 {
		return 0, false, nil
	}
	after, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	passing = slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, response.StatusCode)
	return time.Duration(after) * time.Second, passing, fmt.Errorf("%s answered HTTP %d", request.URL.Host, response.StatusCode)
}

func (e *exporter) close() {
	e.mu.Lock()
	if !e.closed {
		e.closed = true
		close(e.closing)
	}
	e.mu.Unlock()
	defer e.abandon()
	defer time.AfterFunc(closePatience, e.abandon).Stop()
	e.running.Wait()
}
