// Package channeltest stands in for the gateway in an adapter's tests.
package channeltest

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// A Sink records what a channel reports. It does not remove repeats. The zero
// value is ready, and may serve several runs, as a journal does.
type Sink struct {
	mu        sync.Mutex
	events    []channels.Event
	cursors   map[string]string
	failure   error
	refused   int
	connected int
	alive     int
	problems  []channels.Problem
}

// Run runs channel until stop is called or the test ends. ended yields Run's result.
func (s *Sink) Run(tb testing.TB, channel channels.Channel) (stop func(), ended <-chan error) {
	ctx, cancel := context.WithCancel(tb.Context())
	result := make(chan error, 1)
	var running sync.WaitGroup
	running.Go(func() { result <- channel.Run(ctx, s) })
	stop = func() { cancel(); running.Wait() }
	tb.Cleanup(stop)
	return stop, result
}

// Connect is Run, but returns once the channel has connected.
func (s *Sink) Connect(tb testing.TB, channel channels.Channel) (stop func(), ended <-chan error) {
	tb.Helper()
	before := s.Stats().Connected
	stop, ended = s.Run(tb, channel)
	standin.Await(tb, "the channel to connect", func() bool { return len(ended) > 0 || s.Stats().Connected > before })
	if s.Stats().Connected == before {
		tb.Fatalf("the channel did not connect: %v", <-ended)
	}
	return stop, ended
}

// Fail makes Store return err, until it is called with nil.
func (s *Sink) Fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

// Store implements channels.Sink.
func (s *Sink) Store(_ context.Context, events ...channels.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil && len(events) > 0 {
		s.refused++
		return s.failure
	}
	if s.cursors == nil {
		s.cursors = map[string]string{}
	}
	s.events = append(s.events, events...)
	for _, event := range events {
		if c, ok := event.(channels.Cursor); ok && c.Value == "" {
			delete(s.cursors, c.Name)
		} else if ok {
			s.cursors[c.Name] = c.Value
		}
	}
	return nil
}

// Cursors implements channels.Sink.
func (s *Sink) Cursors(context.Context) (map[string]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.cursors), nil
}

// Rooms implements channels.Sink.
func (s *Sink) Rooms(context.Context) ([]channels.KnownRoom, error) {
	var rooms []channels.KnownRoom
	know := func(room channels.Room, thread identity.ThreadID) {
		i := slices.IndexFunc(rooms, func(r channels.KnownRoom) bool { return r.Alias == room.Alias })
		if i < 0 {
			i, rooms = len(rooms), append(rooms, channels.KnownRoom{Alias: room.Alias, Direct: room.Direct})
		}
		if thread != "" && !slices.Contains(rooms[i].Threads, thread) {
			rooms[i].Threads = append(rooms[i].Threads, thread)
		}
	}
	for _, invitation := range Events[channels.Invitation](s) {
		know(invitation.Room, "")
	}
	for _, m := range Events[channels.Message](s) {
		know(m.Room, m.Thread)
	}
	return rooms, nil
}

// Connected implements channels.Sink.
func (s *Sink) Connected(problems ...channels.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connected, s.problems = s.connected+1, problems
}

// Alive implements channels.Sink.
func (s *Sink) Alive() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.alive++
}

// Stats counts a Sink's calls.
type Stats struct {
	Connected, Alive, Refused int
	// Problems are those of the latest Connected.
	Problems []channels.Problem
}

// Stats are the counts so far.
func (s *Sink) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{s.connected, s.alive, s.refused, s.problems}
}

// Events are the stored events of one type, in order.
func Events[E channels.Event](s *Sink) []E {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []E
	for _, event := range s.events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// Await returns the stored events of one type, once there are at least n.
func Await[E channels.Event](tb testing.TB, s *Sink, n int) []E {
	tb.Helper()
	standin.Await(tb, "events to be stored", func() bool { return len(Events[E](s)) >= n })
	return Events[E](s)
}
