package openviking

import (
	"context"
	"errors"
	"fmt"
	"time"

	"vikingbot/memoryclient"
)

// Backlog is what the server has yet to hear of.
type Backlog struct {
	// Messages wait to be sent, or to be learnt from. Of those, Failed are in runs that the server failed on.
	Messages, Failed int
	// Deletions are files and people that the server still holds, and should not.
	Deletions int
}

// Backlog counts what waits.
func (s *Syncer) Backlog() (b Backlog, err error) {
	rooms, roomsErr := s.Journal.Unsynced()
	reruns, rerunsErr := s.Journal.Reruns()
	for _, u := range rooms {
		if s.sends(u.Room) {
			b.Messages += u.New
		}
	}
	for _, r := range reruns {
		if b.Messages += int(r.Last-r.First) + 1; r.Failures > 0 {
			b.Failed += int(r.Last-r.First) + 1
		}
	}
	outdated, outdatedErr := s.Journal.Outdated()
	erasures, err := s.Journal.Erasures()
	b.Deletions = len(outdated) + len(erasures)
	return b, errors.Join(roomsErr, rerunsErr, outdatedErr, err)
}

// Check tests that the server can search, and has not failed to learn.
func (s *Syncer) Check(ctx context.Context) error {
	if _, err := s.Client.find(ctx, "hello", []string{memoryclient.Resources}, 1, false); err != nil {
		return fmt.Errorf("a search failed, so check the server's embedding model: %w", err)
	}
	if b, err := s.Journal.Batch(); err != nil {
		return err
	} else if b != nil && time.Since(b.Began) > stuckAfter {
		return fmt.Errorf("it has had one batch since %s, and no more is sent until that ends; check its log, and restart it", b.Began.In(s.Zone).Format("2 Jan 15:04"))
	}
	backlog, err := s.Backlog()
	if backlog.Failed > 0 {
		return fmt.Errorf("it failed to learn from %d messages, so check its vlm and its log; `vikingbot memory distil --retry` sends them again now", backlog.Failed)
	}
	return err
}
