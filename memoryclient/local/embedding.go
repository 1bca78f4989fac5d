package local

import (
	"context"
	"fmt"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/embed"
	"vikingbot/internal/journal"
)

const (
	// embedBatch messages are embedded and stored at a time.
	embedBatch = 64
	// embedPause lets a busy room's messages gather into one batch.
	embedPause = time.Second
	// embedPeriod is the wait after a failure, and for changes that nobody
	// announces: edits, and another process's messages.
	embedPeriod = time.Minute
)

// UseEmbedder has recall go by meaning as well as by words. Call it before any
// other method.
func (s *Store) UseEmbedder(e embed.Embedder) {
	s.embedder, s.blocks, s.said = e, newCache[identity.MessageID, block](blockCacheBytes), make(chan struct{}, 1)
}

// KeepEmbedding embeds what is said until ctx ends. It is the half of Run that one replica does for all.
func (s *Store) KeepEmbedding(ctx context.Context) {
	for s.embedder != nil && ctx.Err() == nil {
		said := s.said
		if err := s.Embed(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("could not embed messages; until it works, they are recalled by their words", "error", err)
			said = nil
		}
		select {
		case <-ctx.Done():
		case <-time.After(embedPeriod):
		case <-said:
			select {
			case <-ctx.Done():
			case <-time.After(embedPause):
			}
		}
	}
}

// Embed returns when every message stored so far has its vector, and at once if
// there is no embedder. What it has done when it fails is kept.
func (s *Store) Embed(ctx context.Context) error {
	if s.embedder == nil {
		return nil
	}
	cursors, err := s.journal.Unembedded(s.embedder.Name())
	if err != nil {
		return err
	}
	// One room's trouble must not hold up the rest, but a few mean that the embedder is down.
	const mostFailures = 3
	var failures []error
	for _, c := range cursors {
		if err := s.embedRoom(ctx, c); err != nil {
			if failures = append(failures, err); len(failures) == mostFailures {
				break
			}
		}
	}
	if len(failures) > 0 {
		return fmt.Errorf("embed messages: %w", failures[0])
	}
	return nil
}

// embedRoom moves a cursor over the room's edits, and then over its new messages.
func (s *Store) embedRoom(ctx context.Context, c journal.VectorCursor) error {
	room, err := s.journal.RoomByID(c.Room)
	if err != nil {
		return err
	}
	revised, err := s.journal.Revised(room.ID, c.Revision)
	if err != nil {
		return err
	}
	revised = slices.DeleteFunc(revised, func(id identity.MessageID) bool { return id.Seq() > c.Seq })
	for ids := range slices.Chunk(revised, embedBatch) {
		messages, err := s.journal.Messages(ids)
		if err == nil {
			err = s.embedMessages(ctx, messages, room.Revision, c)
		}
		if err != nil {
			return err
		}
	}
	for c.Revision = room.Revision; ; {
		after := c.Seq
		c.Seq = min(after+embedBatch, room.Head)
		messages, err := s.journal.Range(room.ID, after, c.Seq)
		if err == nil {
			err = s.embedMessages(ctx, messages, room.Revision, c)
		}
		if err != nil || c.Seq == room.Head {
			return err
		}
	}
}

// embedMessages stores the vectors of those messages that have a term, and c.
func (s *Store) embedMessages(ctx context.Context, messages []identity.Message, revision int64, c journal.VectorCursor) error {
	var texts []string
	var vectors []journal.Vector
	b := s.benches.Get().(*bench)
	for _, m := range messages {
		if body := m.Body(); m.Kind.Dialogue() && len(b.terms(nil, body)) > 0 {
			texts, vectors = append(texts, m.Speaker.Name+": "+body), append(vectors, journal.Vector{Message: m.ID})
		}
	}
	s.benches.Put(b)
	if len(texts) > 0 {
		embedded, err := s.embedder.Embed(ctx, texts, embed.Passage)
		if err != nil {
			return err
		}
		for i := range vectors {
			vectors[i].Data = quantize(embedded[i])
		}
	}
	return s.journal.SaveVectors(ctx, s.embedder.Name(), vectors, revision, c)
}
