package gateway

import (
	"context"
	"errors"
	"fmt"
	"time"

	"vikingbot/channels"
	"vikingbot/internal/database"
	"vikingbot/internal/journal"
)

// threadsKnownFor is how far back KnownRoom.Threads goes.
const threadsKnownFor = 30 * 24 * time.Hour

// errResumed ends a connection that has waited for the storage. The next one
// fetches what was missed, and describes the rooms afresh.
var errResumed = errors.New("messages can be stored again")

// A sink is a link as one connection sees it.
type sink struct {
	*link
	// connection ends with the channel's lease, and carries its fence.
	connection context.Context
	hangUp     context.CancelCauseFunc
}

var _ channels.Sink = sink{}

// Store implements channels.Sink. It waits out a full disk or an absent
// database, so that nothing is acknowledged meanwhile.
func (s sink) Store(ctx context.Context, events ...channels.Event) error {
	if len(events) == 0 {
		return nil
	}
	submissions := make([]Submission, len(events))
	heard := false
	for i, event := range events {
		_, isMessage := event.(channels.Message)
		submissions[i].Event, heard = event, heard || isMessage
	}
	if fence := database.Fence(s.connection); fence != "" {
		ctx = database.Fenced(ctx, fence)
	}
	_, err := s.take(ctx, submissions)
	if journal.Passing(err) {
		s.log.Error("messages cannot be stored, and wait on the platform", "error", err)
		s.disconnected(channels.Problem{State: channels.Connecting, What: "messages cannot be stored: " + err.Error(), Fix: "look at the database, and at the space on its disk"})
		for failures := 1; journal.Passing(err) && sleep(s.connection, pause(err, failures)); failures++ {
			_, err = s.take(ctx, submissions)
		}
		s.hangUp(errResumed)
	}
	if err != nil {
		return fmt.Errorf("store events: %w", err)
	}
	if heard {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.status.LastMessage = time.Now()
	}
	return nil
}

// Cursors implements channels.Sink.
func (s sink) Cursors(context.Context) (map[string]string, error) { return s.g.journal.Cursors(s.id) }

// Rooms implements channels.Sink.
func (s sink) Rooms(context.Context) ([]channels.KnownRoom, error) {
	rooms, err := s.g.journal.Rooms(s.id)
	known := make([]channels.KnownRoom, len(rooms))
	for i := 0; i < len(rooms) && err == nil; i++ {
		known[i] = channels.KnownRoom{Alias: rooms[i].Alias, Direct: rooms[i].Direct()}
		known[i].Threads, err = s.g.journal.Threads(rooms[i].ID, time.Now().Add(-threadsKnownFor))
	}
	return known, err
}
