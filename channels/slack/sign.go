package slack

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/slack-go/slack"

	"vikingbot/channels"
)

// sign is the reaction that shows work. Unlike an assistant's status, it also
// serves outside threads.
const sign = "eyes"

// signs are the messages that may bear the sign, and whether each still should.
type signs struct {
	mu     sync.Mutex
	wanted map[slack.ItemRef]bool
}

func (s *signs) want(item slack.ItemRef, wanted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wanted[item] = wanted
}

// notice takes in a fetched message, on which an earlier process may have left the sign.
func (s *signs) notice(room string, m *slack.Msg, self string) {
	if slices.ContainsFunc(m.Reactions, func(r slack.ItemReaction) bool { return r.Name == sign && slices.Contains(r.Users, self) }) {
		s.mu.Lock()
		defer s.mu.Unlock()
		item := slack.NewRefToMessage(room, m.Timestamp)
		if _, known := s.wanted[item]; !known {
			s.wanted[item] = false
		}
	}
}

func (s *signs) strays() (items []slack.ItemRef) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for item, wanted := range s.wanted {
		if !wanted {
			items = append(items, item)
		}
	}
	return items
}

func (s *signs) removed(item slack.ItemRef) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.wanted[item] {
		delete(s.wanted, item)
	}
}

// Typing implements channels.Typist, with a reaction to the question. Run
// removes any that this fails to, or that a crash has left.
func (c *Channel) Typing(ctx context.Context, to channels.Address, on bool) error {
	if timeOf(string(to.ReplyTo)).IsZero() {
		return nil
	}
	item := slack.NewRefToMessage(to.Room.ID, string(to.ReplyTo))
	c.signs.want(item, on)
	if !on {
		return c.removeSign(ctx, item)
	}
	if err := explain("add a reaction", c.api.AddReactionContext(ctx, sign, item)); !errors.Is(err, refusal("already_reacted")) {
		return err
	}
	return nil
}

func (c *Channel) removeSign(ctx context.Context, item slack.ItemRef) error {
	err := explain("remove a reaction", c.api.RemoveReactionContext(ctx, sign, item))
	if err == nil || channels.Lasting(err) {
		c.signs.removed(item)
	}
	if errors.Is(err, channels.ErrRefused) { // The sign or its message is gone.
		return nil
	}
	return err
}

// removeStraySigns stops at the first failure, and leaves the rest for next time.
func (c *Channel) removeStraySigns(ctx context.Context) {
	for _, item := range c.signs.strays() {
		if c.removeSign(ctx, item) != nil {
			return
		}
	}
}
