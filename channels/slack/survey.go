package slack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"vikingbot/channels"
	"vikingbot/identity"
)

// A venue is a conversation that the bot is in.
type venue struct {
	id string
	// stored is set if the gateway has the room, and then threads are its recent ones.
	stored  bool
	threads []identity.ThreadID
}

// survey stores every known group's audience as it is now, and lists where the bot is.
func (s *session) survey(ctx context.Context) ([]venue, error) {
	began := time.Now()
	known, err := s.sink.Rooms(ctx)
	if err != nil {
		return nil, fmt.Errorf("list stored rooms: %w", err)
	}
	if err := s.learnEveryone(ctx); err != nil {
		s.log.Warn("people on Slack will be looked up one by one", "error", err)
	}
	var joined map[string]*slack.Channel
	if err := channels.Patiently(ctx, func() (err error) {
		joined, err = s.conversations(ctx, s.self, s.self.UserID, "public_channel", "private_channel", "mpim", "im")
		return err
	}); err != nil {
		return nil, err
	}

	venues := map[string]venue{}
	for id := range joined {
		venues[id] = venue{id: id}
	}
	for _, room := range known {
		id := room.Alias.ID
		if room.Direct || joined[id] != nil {
			venues[id] = venue{id, true, room.Threads}
		}
		if room.Direct {
			continue
		}
		if err := channels.Patiently(ctx, func() error { return s.redescribe(ctx, id, joined[id], began) }); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.groups, func(_ string, g group) bool { return g.at.Before(began) })
	return slices.Collect(maps.Values(venues)), nil
}

// learnEveryone reads the workspace's list of users.
func (s *session) learnEveryone(ctx context.Context) error {
	for page := s.api.GetUsersPaginated(slack.GetUsersOptionLimit(pageSize)); ; {
		err := channels.Patiently(ctx, func() (err error) {
			page, err = page.Next(ctx)
			return explain("list users", err)
		})
		if err != nil {
			return err
		}
		s.mu.Lock()
		for i := range page.Users {
			s.learn(&page.Users[i])
		}
		s.mu.Unlock()
		if page.Cursor == "" {
			return nil
		}
	}
}

// redescribe stores a group's audience, from info that was listed at a time,
// or nil if the bot is not in it. If the group has been described since, info
// may be stale. Of failed look-ups, it returns only a rate limit.
func (s *session) redescribe(ctx context.Context, id string, info *slack.Channel, listed time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	looking, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	switch {
	case s.groups[id].at.After(listed):
		s.refresh(ctx, id)
	case info == nil:
		s.doubt(id, errNotInChannel)
	default:
		s.assess(looking, info)
	}
	g := s.groups[id]
	if err := s.sink.Store(ctx, channels.RoomChange{Room: g.Room}); err != nil {
		return err
	}
	if limit, ok := errors.AsType[*channels.RateLimit](g.err); ok {
		return limit
	}
	return nil
}
