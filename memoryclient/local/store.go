// Package local is the memory that lives in our own database.
//
// Each room has its own inverted index, in segments of a fixed number of
// messages, stored as blobs and ranked in Go. A turn searches only the indexes
// of rooms that it may read, so the audience rule comes before ranking, and a
// search costs nothing for the rooms left out. The index is a cache: whatever
// is missing or outdated is made again from the journal.
package local

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"vikingbot/identity"
	"vikingbot/internal/embed"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

// A Store is safe for concurrent use.
type Store struct {
	journal *journal.Journal
	log     *slog.Logger
	cache   *cache[identity.RoomID, *index]
	benches sync.Pool

	mu     sync.Mutex
	behind map[identity.RoomID]bool
	wake   chan struct{}

	// These are set by UseEmbedder.
	embedder embed.Embedder
	blocks   *cache[identity.MessageID, block] // by their first message
	said     chan struct{}
	// restUntil is when to ask the embedder about a question again, in Unix nanoseconds.
	restUntil atomic.Int64
}

var _ memoryclient.Memory = (*Store)(nil)

// New returns the memory of a journal's messages.
func New(j *journal.Journal, log *slog.Logger) *Store {
	return &Store{
		journal: j, log: log, cache: newCache[identity.RoomID, *index](cacheBytes), benches: sync.Pool{New: func() any { return &bench{analyzer: newAnalyzer()} }},
		behind: map[identity.RoomID]bool{}, wake: make(chan struct{}, 1),
	}
}

// Observe tells Run of a stored message. It never blocks, and recall finds the
// message without it, only later.
func (s *Store) Observe(id identity.MessageID) {
	nudge(s.said)
	if id.Seq()%segmentSize != 0 {
		return
	}
	s.mu.Lock()
	s.behind[id.Room()] = true
	s.mu.Unlock()
	nudge(s.wake)
}

func nudge(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

// Run stores each segment as it fills, and each message's vector, until ctx ends.
func (s *Store) Run(ctx context.Context) {
	var embedding sync.WaitGroup
	defer embedding.Wait()
	embedding.Go(func() { s.KeepEmbedding(ctx) })
	s.KeepIndexing(ctx)
}

// KeepIndexing is the half of Run that each replica does for what it has heard.
func (s *Store) KeepIndexing(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		}
		s.mu.Lock()
		rooms := s.behind
		s.behind = map[identity.RoomID]bool{}
		s.mu.Unlock()
		for room := range rooms {
			if err := s.indexAhead(ctx, room, segmentSize); err != nil && ctx.Err() == nil {
				s.log.Warn("could not index ahead; recall will catch up", "room", room, "error", err)
			}
		}
	}
}

// Index stores the index of a room's newest messages, so that the next recall
// need not make it.
func (s *Store) Index(ctx context.Context, room identity.RoomID) error {
	return s.indexAhead(ctx, room, 1)
}

// indexAhead goes from the last stored segment to the last multiple of step.
func (s *Store) indexAhead(ctx context.Context, id identity.RoomID, step identity.Seq) error {
	room, err := s.journal.RoomByID(id)
	if err != nil {
		return err
	}
	indexed, err := s.journal.Indexed(id)
	head := room.Head - room.Head%step
	if err != nil {
		return err
	}
	// Segments that are made side by side share a commit, and so keep up with an import.
	// Each that is begun is finished, which leaves no gap.
	making, going := errgroup.WithContext(ctx)
	making.SetLimit(8)
	for after := indexed - indexed%segmentSize; after < head && going.Err() == nil; after += segmentSize {
		making.Go(func() error {
			_, err := s.complete(context.WithoutCancel(ctx), id, room.Revision, nil, after, head)
			return err
		})
	}
	return cmp.Or(making.Wait(), ctx.Err())
}
