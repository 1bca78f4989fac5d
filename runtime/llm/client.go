package llm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"vikingbot/configs"
)

const (
	defaultTimeout  = time.Minute
	defaultFailback = 10 * time.Minute
)

// New is the model behind the settings' credentials. It retries passing
// failures, and moves to the next credential when one fails. Its errors are
// ctx's, or else hold one Failure for each credential that was tried.
func New(settings configs.Model, log *slog.Logger) Model {
	c := &client{failback: cmp.Or(settings.Failback, defaultFailback), log: log}
	for _, credential := range settings.Credentials {
		c.endpoints = append(c.endpoints, newEndpoint(settings, credential, log))
	}
	return c
}

type client struct {
	endpoints []*endpoint
	failback  time.Duration
	log       *slog.Logger
}

func (c *client) Complete(ctx context.Context, req Request, onDelta func(Delta)) (Response, error) {
	if len(c.endpoints) == 0 {
		return Response{}, errors.New("no model is configured")
	}
	var response Response
	out := &listener{onDelta: onDelta}
	order := c.ranked()
	err := retry(ctx, len(order), func(i int) (failure *Failure) {
		response, failure = order[i].watched(ctx, req, out)
		if ctx.Err() == nil {
			c.note(order[i], failure)
		}
		return failure
	})
	return response, err
}

// ranked is the configured order, with those that failed lately moved last.
func (c *client) ranked() []*endpoint {
	if len(c.endpoints) == 1 {
		return c.endpoints
	}
	var sound, failing []*endpoint
	for _, e := range c.endpoints {
		if at := e.failedAt.Load(); at != nil && time.Since(*at) < c.failback {
			failing = append(failing, e)
		} else {
			sound = append(sound, e)
		}
	}
	return append(sound, failing...)
}

// note records how an endpoint is doing, and logs only the changes.
func (c *client) note(e *endpoint, failure *Failure) {
	switch {
	case failure == nil:
		if e.failedAt.Swap(nil) != nil {
			c.log.Info("model is answering again", "credential", e.name)
		}
	case !failure.ofRequest:
		if e.failedAt.Swap(new(time.Now())) == nil {
			c.log.Warn("model is failing", "credential", e.name, "error", failure)
		}
	}
}

// A listener passes deltas to the caller, across the attempts of one request.
type listener struct {
	onDelta func(Delta)
	heard   bool
}

func (l *listener) send(d Delta) {
	if l.onDelta != nil && d != (Delta{}) {
		l.heard = !d.Restart
		l.onDelta(d)
	}
}

// restart voids what an earlier attempt sent.
func (l *listener) restart() { l.send(Delta{Restart: l.heard}) }
