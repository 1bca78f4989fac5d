package journal

import (
	"context"
	"errors"
	"time"

	"vikingbot/internal/database"
)

// Erased text is overwritten at once, but SQLite can leave copies of a row in
// pages that it has rearranged. Only rewriting the file removes those, and that
// holds up writes, so a larger file is rewritten less often.
const (
	scrubDelayPerMB = time.Minute
	maxScrubDelay   = 24 * time.Hour
)

// ScrubNow rewrites the database's files at once.
func (j *Journal) ScrubNow(ctx context.Context) error { return j.Scrubber().scrub(ctx, time.Now(), 0) }

// A Scrubber removes what edits and deletions leave in the database's files.
// It is for one goroutine.
type Scrubber struct {
	journal *Journal
	flushed int64
}

// Scrubber returns a Scrubber for the whole database.
func (j *Journal) Scrubber() *Scrubber { return &Scrubber{journal: j} }

// Scrub empties the write-ahead log if anything was erased since the last call,
// and rewrites the file if that is due by now.
func (s *Scrubber) Scrub(ctx context.Context, now time.Time) error {
	return s.scrub(ctx, now, maxScrubDelay)
}

func (s *Scrubber) scrub(ctx context.Context, now time.Time, maxDelay time.Duration) error {
	db := s.journal.db
	var count, since int64
	err := database.Each(db, func(row database.Row) error { return row.Scan(&count, &since) }, "SELECT count, since FROM erasures")
	if err != nil || count == 0 {
		return err
	}
	if count != s.flushed {
		if err := db.Flush(); err != nil {
			return err
		}
		s.flushed = count
	}
	size, err := db.Size()
	if err != nil || max(now.Sub(time.UnixMilli(since)), 0) < min(time.Duration(size>>20)*scrubDelayPerMB, maxDelay) {
		return err
	}
	if err := db.Compact(ctx); err != nil {
		return err
	}
	s.flushed = 0
	return s.journal.Write(ctx, func(tx *Tx) error {
		return errors.Join(tx.exec("DELETE FROM erasures WHERE count = $1", count), tx.exec("UPDATE erasures SET since = $1", now.UnixMilli()))
	})
}
