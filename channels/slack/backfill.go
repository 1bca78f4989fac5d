package slack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"vikingbot/channels"
)

// lookBack is how far before a gap the main line is searched for messages that
// were edited, or whose threads grew, during it.
const lookBack = 7 * 24 * time.Hour

// backfill stores what happened in venues since gap, and returns those to try again.
func (s *session) backfill(ctx context.Context, venues []venue, gap int64) []venue {
	return slices.DeleteFunc(venues, func(v venue) bool {
		err := s.fill(ctx, v, time.Unix(gap, 0))
		if err != nil && ctx.Err() == nil {
			s.log.Warn("missed messages could not be fetched from Slack", "room", v.id, "error", err)
		}
		return err == nil || channels.Lasting(err)
	})
}

func (s *session) fill(ctx context.Context, v venue, gap time.Time) error {
	missed, err := s.missed(ctx, v, gap)
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(s.whilePresent(missed, timestamp(gap)), maxBatch) {
		if err := s.storeMissed(ctx, v, timestamp(gap), batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) isInvitation(m *slack.Msg) bool {
	return m.User == s.self.UserID && (m.SubType == slack.MsgSubTypeChannelJoin || m.SubType == slack.MsgSubTypeGroupJoin)
}

func (s *session) isRemoval(m *slack.Msg) bool {
	return m.User == s.self.UserID && (m.SubType == slack.MsgSubTypeChannelLeave || m.SubType == slack.MsgSubTypeGroupLeave)
}

// whilePresent drops what was said since a time while the bot was not in the room.
func (s *session) whilePresent(missed []*slack.Msg, since string) (heard []*slack.Msg) {
	first := slices.IndexFunc(missed, func(m *slack.Msg) bool { return s.isInvitation(m) || s.isRemoval(m) })
	present := first < 0 || s.isRemoval(missed[first])
	for _, m := range missed {
		if present = s.isInvitation(m) || present && !s.isRemoval(m); present || m.Timestamp <= since {
			heard = append(heard, m)
		}
	}
	return heard
}

// missed lists, oldest first, the messages posted, edited or emptied since gap.
func (s *session) missed(ctx context.Context, v venue, gap time.Time) ([]*slack.Msg, error) {
	since, horizon := timestamp(gap), timestamp(gap.Add(-lookBack))
	var missed []*slack.Msg
	var threads []string
	take := func(m slack.Msg) {
		s.signs.notice(v.id, &m, s.self.UserID)
		if m.Timestamp > since || m.Edited != nil && m.Edited.Timestamp > since || m.SubType == tombstone {
			m.Blocks = slack.Blocks{}
			missed = append(missed, &m)
		}
	}
	read := func(thread string, take func(slack.Msg)) error {
		h := history{room: v.id, thread: thread, oldest: horizon}
		return channels.Patiently(ctx, func() error { return h.read(ctx, s.api, take) })
	}
	err := read("", func(m slack.Msg) {
		take(m)
		if m.LatestReply > since {
			threads = append(threads, m.Timestamp)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, thread := range v.threads {
		if root := string(thread); root <= horizon && !timeOf(root).IsZero() {
			threads = append(threads, root)
		}
	}
	for _, root := range threads {
		if err := read(root, take); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(missed, func(a, b *slack.Msg) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
	return slices.CompactFunc(missed, func(a, b *slack.Msg) bool { return a.Timestamp == b.Timestamp }), nil
}

func (s *session) storeMissed(ctx context.Context, v venue, since string, missed []*slack.Msg) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var events []channels.Event
	for _, m := range missed {
		switch {
		case m.SubType == tombstone && v.stored:
			events = append(events, deletion(v.id, m.Timestamp))
		case s.isInvitation(m): // Even a stored room may only have been imported, and not admitted.
			events = append(events, s.invited(ctx, v.id, m.Inviter)...)
		case s.isSpeech(m):
			if m.Timestamp > since {
				said, err := s.said(ctx, v.id, m)
				if err != nil {
					return err
				}
				events = append(events, said)
			}
			if m.Edited != nil {
				events = append(events, s.edit(ctx, v.id, m, m.Edited.Timestamp))
			}
		}
	}
	return s.sink.Store(ctx, events...)
}
