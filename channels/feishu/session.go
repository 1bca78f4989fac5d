package feishu

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	larkws "github.com/larksuite/oapi-sdk-go/v3/ws"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"vikingbot/channels"
)

const (
	// maxWaiting is the most events that are read and not yet stored.
	maxWaiting = 1024
	// upkeepEvery is the time between tries at whatever failed or has grown old.
	upkeepEvery = time.Minute
	// parallelLookups is the most rooms that are asked about at once.
	parallelLookups = 4
)

// A session is one call of Run. One goroutine reads events and queues each in
// its room; one for each busy room stores that room's queue, in batches.
type session struct {
	*Channel
	sink  channels.Sink
	link  *link
	tasks *errgroup.Group
	bot   bot
	// tenant is the app's own organisation, or empty if that cannot be learnt.
	tenant string
	// heard is the value of heardCursor. The reader owns it.
	heard time.Time
	// waiting holds a token for each event that is read and not yet answered.
	waiting chan struct{}

	mu    sync.Mutex
	rooms map[string]*room
}

// A delivery is an event that awaits its acknowledgement.
type delivery struct {
	frame    *larkws.Frame
	received time.Time
	event    event
	// stored, if set, is closed once the event has been.
	stored chan struct{}
}

// Run implements channels.Channel.
func (c *Channel) Run(ctx context.Context, sink channels.Sink) error {
	defer c.api.client.CloseIdleConnections()
	s := &session{Channel: c, sink: sink, waiting: make(chan struct{}, maxWaiting), rooms: map[string]*room{}}
	err := s.run(ctx)
	return cmp.Or(ctx.Err(), err)
}

func (s *session) run(ctx context.Context) (err error) {
	if s.bot, err = s.whoAmI(ctx); err != nil {
		return err
	}
	groups, err := s.groups(ctx)
	if passing(err) {
		return fmt.Errorf("list groups: %w", err)
	}
	if s.tenant, err = s.ownTenant(ctx, groups); err != nil {
		return err
	}
	problems, err := s.missingScopes(ctx)
	if err != nil {
		s.log.Warn("cannot check the app's scopes", "error", err)
	}
	endpoint, err := s.api.endpoint(ctx)
	if err != nil {
		return fmt.Errorf("ask for a long connection: %w", err)
	}
	dialer := &websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: writeTimeout}
	if s.link, err = dial(ctx, dialer, endpoint); err != nil {
		return err
	}
	defer s.link.socket.Close()
	if err := s.openGaps(ctx, groups); err != nil {
		return err
	}

	s.tasks, ctx = errgroup.WithContext(ctx)
	s.tasks.Go(func() error { return s.read(ctx) })
	s.tasks.Go(func() error { return s.link.ping(ctx) })
	s.tasks.Go(func() error { return s.keepUp(ctx, problems) })
	<-ctx.Done()
	s.link.socket.Close()
	return s.tasks.Wait()
}

func (s *session) read(ctx context.Context) error {
	for {
		frame, err := s.link.next()
		if err != nil {
			return err
		}
		if frame == nil {
			s.sink.Alive()
			if err := s.markHeard(ctx); err != nil {
				return err
			}
			continue
		}
		d := &delivery{frame: frame, received: time.Now()}
		if json.Unmarshal(frame.Payload, &d.event) != nil {
			s.log.Warn("skipped an event of unexpected shape", "type", d.event.Header.Type)
			d.event = event{}
		}
		if err := s.take(ctx, d); err != nil {
			return err
		}
	}
}

// take queues an event. Other rooms read a public one, so if the event may end
// that, take also waits until it is stored: no later question can overtake it.
func (s *session) take(ctx context.Context, d *delivery) error {
	if s.openHistory && d.event.mayNarrow() {
		d.stored = make(chan struct{})
	}
	select {
	case s.waiting <- struct{}{}:
		s.enqueue(ctx, d)
	case <-ctx.Done():
	}
	if d.stored != nil {
		select {
		case <-d.stored:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// room returns the chat's state. Events that name no chat share the room "".
// The caller holds s.mu, or is still alone.
func (s *session) room(chat string) *room {
	r := s.rooms[chat]
	if r == nil {
		r = &room{id: chat}
		s.rooms[chat] = r
	}
	return r
}

func (s *session) enqueue(ctx context.Context, d *delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.room(d.event.chat())
	r.queue = append(r.queue, d)
	if r.busy {
		return
	}
	r.busy = true
	s.tasks.Go(func() error {
		for batch := s.dequeue(r); len(batch) > 0; batch = s.dequeue(r) {
			if err := s.deliver(ctx, r, batch); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *session) dequeue(r *room) []*delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch := r.queue
	r.queue, r.busy = nil, len(batch) > 0
	return batch
}

// deliver stores a room's events, after whatever was missed there, and then acknowledges them.
func (s *session) deliver(ctx context.Context, r *room, batch []*delivery) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.gap.tried {
		if err := s.fill(ctx, r); err != nil {
			return err
		}
	}
	events, statuses := make([]channels.Event, 0, len(batch)), make([]int, len(batch))
	for i, d := range batch {
		translated, err := s.translate(ctx, r, &d.event)
		events, statuses[i] = append(events, translated...), http.StatusOK
		if err != nil && ctx.Err() == nil {
			s.log.Warn("asked for an event to be sent again", "type", d.event.Header.Type, "error", err)
			statuses[i] = http.StatusInternalServerError
		}
	}
	if err := s.store(ctx, events...); err != nil {
		return err
	}
	for i, d := range batch {
		if d.stored != nil {
			close(d.stored)
		}
		if err := s.link.answer(d, statuses[i]); err != nil {
			return err
		}
		<-s.waiting
	}
	return nil
}

// store refuses once ctx has ended, since look-ups for events may have been cut short.
func (s *session) store(ctx context.Context, events ...channels.Event) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.sink.Store(ctx, events...)
}

// keepUp describes the stored groups, fills the gaps, and then does so again wherever that is due.
func (s *session) keepUp(ctx context.Context, problems []channels.Problem) error {
	if err := s.eachRoom(ctx, s.review); err != nil {
		return err
	}
	s.sink.Connected(problems...)
	// Quiet rooms leave most of the app's allowance of history calls to busy ones.
	pace := rate.NewLimiter(8, 200)
	fill := func(ctx context.Context, r *room) error {
		if r.gap.since.IsZero() {
			return nil
		}
		return cmp.Or(pace.Wait(ctx), s.fill(ctx, r))
	}
	for {
		if err := s.eachRoom(ctx, fill); err != nil {
			return err
		}
		select {
		case <-time.After(upkeepEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
		s.removeStuckSigns(ctx)
		if err := s.eachRoom(ctx, s.review); err != nil {
			return err
		}
	}
}

// eachRoom calls do for every room, holding its lock.
func (s *session) eachRoom(ctx context.Context, do func(context.Context, *room) error) error {
	s.mu.Lock()
	rooms := slices.Collect(maps.Values(s.rooms))
	s.mu.Unlock()
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(parallelLookups)
	for _, r := range rooms {
		calls.Go(func() error {
			r.mu.Lock()
			defer r.mu.Unlock()
			return do(ctx, r)
		})
	}
	return calls.Wait()
}
