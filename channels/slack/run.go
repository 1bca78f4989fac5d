package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"vikingbot/channels"
)

// The cursors, both in seconds by Slack's clock. Everything before heard has
// been stored, apart from what followed gap, while that is set.
const (
	heardCursor = "heard"
	gapCursor   = "gap"
)

const (
	// disorder is how far heard stays behind, as Slack keeps no strict order.
	disorder = 60
	// heardStep is the least advance of heard that is worth a write.
	heardStep = 10
	maxBatch  = 256
)

// A session is the state of one Run.
type session struct {
	*Channel
	self  *login
	sink  channels.Sink
	tasks *errgroup.Group
	live  chan *envelope
	heard int64

	// mu guards directory. It is held until what was read there is stored, so
	// that an older audience never overwrites a newer one.
	mu sync.Mutex
	directory
}

// Run implements channels.Channel.
func (c *Channel) Run(ctx context.Context, sink channels.Sink) error {
	defer c.http.CloseIdleConnections()
	self, err := c.logIn(ctx)
	if err != nil {
		return err
	}
	s := &session{Channel: c, self: self, sink: sink, live: make(chan *envelope, 4*maxBatch), directory: newDirectory(c, self)}
	gap, err := s.openGap(ctx)
	if err != nil {
		return err
	}
	first, err := c.dial(ctx)
	if err != nil {
		return err
	}
	tasks, running := errgroup.WithContext(ctx)
	s.tasks = tasks
	caughtUp := make(chan struct{})
	tasks.Go(func() error { return s.listen(running, first, false) })
	tasks.Go(func() error { return s.absorb(running, caughtUp) })
	tasks.Go(func() error { return s.keepUp(running, gap, caughtUp) })
	err = tasks.Wait()
	return cmp.Or(ctx.Err(), err)
}

// openGap stores the time from which messages may have been missed, and
// returns it. On the first run it is zero: the bot hears from now on.
func (s *session) openGap(ctx context.Context) (gap int64, err error) {
	cursors, err := s.sink.Cursors(ctx)
	if err != nil {
		return 0, fmt.Errorf("read cursors: %w", err)
	}
	s.heard, _ = strconv.ParseInt(cursors[heardCursor], 10, 64)
	if s.heard == 0 {
		now, _ := http.ParseTime(s.self.Header.Get("Date"))
		s.heard = cmp.Or(now, time.Now()).Unix()
		return 0, s.sink.Store(ctx, cursor(heardCursor, s.heard))
	}
	gap, _ = strconv.ParseInt(cursors[gapCursor], 10, 64)
	gap = cmp.Or(gap, s.heard)
	return gap, s.sink.Store(ctx, cursor(gapCursor, gap))
}

func cursor(name string, seconds int64) channels.Cursor {
	return channels.Cursor{Name: name, Value: strconv.FormatInt(seconds, 10)}
}

// listen queues a socket's envelopes. Slack renews a socket every few hours,
// with notice; the successor opens before it closes, so nothing is missed.
func (s *session) listen(ctx context.Context, k *socket, isSuccessor bool) error {
	retired := false
	err := k.read(ctx, s.sink.Alive, func(frame []byte) error {
		e := &envelope{from: k}
		if err := json.Unmarshal(frame, e); err != nil {
			// A field of an unexpected type leaves the others decoded.
			s.log.Warn("part of an event from Slack could not be read", "type", e.Payload.Event.Type)
		}
		switch {
		case e.ID != "":
			select {
			case s.live <- e:
			case <-ctx.Done():
				return ctx.Err()
			}
		case e.Type == "hello" && e.Connections > 1 && !isSuccessor:
			s.log.Warn("the app has another socket open; if another program uses its app_token, each gets only some of the messages")
		case e.Type == "disconnect" && e.Reason == "link_disabled":
			return socketModeOff
		case e.Type == "disconnect" && !retired:
			next, err := s.dial(ctx)
			if err != nil {
				return err
			}
			retired = true
			s.tasks.Go(func() error { return s.listen(ctx, next, true) })
		}
		return nil
	})
	if retired {
		return nil
	}
	return err
}

// absorb stores live events in order, as many at a time as are waiting.
func (s *session) absorb(ctx context.Context, caughtUp <-chan struct{}) error {
	select {
	case <-caughtUp:
	case <-time.After(s.hold):
	case <-ctx.Done():
	}
	for {
		var batch []*envelope
		select {
		case e := <-s.live:
			batch = append(batch, e)
		case <-ctx.Done():
			return ctx.Err()
		}
		for len(batch) < maxBatch && len(s.live) > 0 {
			batch = append(batch, <-s.live)
		}
		if err := s.storeBatch(ctx, batch); err != nil {
			return err
		}
		var interruption error
		for _, e := range batch {
			e.acknowledge()
			interruption = cmp.Or(interruption, e.interruption())
		}
		if interruption != nil {
			return interruption
		}
	}
}

func (s *session) storeBatch(ctx context.Context, batch []*envelope) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	events, heard := make([]channels.Event, 0, len(batch)+1), s.heard
	for _, e := range batch {
		translated, err := s.translate(ctx, e)
		if err != nil {
			return err
		}
		events, heard = append(events, translated...), max(heard, e.Payload.EventTime-disorder)
	}
	if heard >= s.heard+heardStep {
		s.heard, events = heard, append(events, cursor(heardCursor, heard))
	}
	return s.sink.Store(ctx, events...)
}

// interruption is why e calls for a new Run, which tests the tokens and
// fetches what was missed; or nil.
func (e *envelope) interruption() error {
	switch kind := cmp.Or(e.Payload.Event.Type, e.Payload.Type); kind {
	case "app_rate_limited":
		return errors.New("events are being dropped, as the app is over Slack's hourly limit")
	case "tokens_revoked", "app_uninstalled":
		return errors.New("the app's access has changed (" + kind + ")")
	}
	return nil
}

// keepUp does the slow work beside live events. It describes every room, fills
// the gap and closes caughtUp; then it retries what failed, and keeps the
// descriptions fresh.
func (s *session) keepUp(ctx context.Context, gap int64, caughtUp chan<- struct{}) error {
	rooms, err := s.survey(ctx)
	if err != nil {
		return err
	}
	s.sink.Connected(s.self.missingScopes()...)
	release := sync.OnceFunc(func() { close(caughtUp) })
	retry, resurvey := time.Tick(s.retry), time.Tick(s.resurvey)
	for {
		if gap != 0 {
			if rooms = s.backfill(ctx, rooms, gap); len(rooms) == 0 {
				gap, err = 0, s.sink.Store(ctx, channels.Cursor{Name: gapCursor})
			}
		}
		if err != nil {
			return err
		}
		release()
		s.removeStraySigns(ctx)
		select {
		case <-retry:
		case <-resurvey:
			_, err = s.survey(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
