package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// An index is one room's segments as of a head and a revision. It is immutable.
type index struct {
	head     identity.Seq
	revision int64
	segments []*segment
	// bearers are the speakers with each word in their name.
	bearers map[term][]identity.PeerID
	// nameChars is the length of each speaker's name.
	nameChars map[identity.PeerID]int
}

// noIndex is that of a room without messages.
var noIndex = &index{}

// at finds a message's segment and its place there.
func (x *index) at(seq identity.Seq) (*segment, int) {
	return x.segments[(seq-1)/segmentSize], int((seq - 1) % segmentSize)
}

// index returns a room's index, at least as new as room itself.
func (s *Store) index(ctx context.Context, room identity.Room) (*index, error) {
	slot := s.cache.slot(room.ID)
	slot.Lock()
	defer slot.Unlock()
	slot.value = cmp.Or(slot.value, noIndex)
	if old := slot.value; old.head < room.Head || old.revision < room.Revision {
		next, err := s.refresh(ctx, room, old)
		if err != nil {
			return nil, fmt.Errorf("index room %d: %w", room.ID, err)
		}
		slot.value = next
		s.cache.weigh(room.ID, slot, next.bytes())
	}
	return slot.value, nil
}

func (s *Store) refresh(ctx context.Context, room identity.Room, old *index) (*index, error) {
	x := &index{head: max(old.head, room.Head), revision: max(old.revision, room.Revision), bearers: old.bearers, nameChars: old.nameChars}
	x.segments = make([]*segment, (x.head+segmentSize-1)/segmentSize)
	copy(x.segments, old.segments)
	if x.revision > old.revision && old.head > 0 {
		revised, err := s.journal.Revised(room.ID, old.revision)
		if err != nil {
			return nil, err
		}
		for _, id := range revised {
			if id.Seq() <= x.head {
				x.segments[(id.Seq()-1)/segmentSize] = nil
			}
		}
	}

	strangers := x.revision > old.revision
	for n, seg := range x.segments {
		known := seg.len()
		seg, err := s.complete(ctx, room.ID, x.revision, seg, identity.Seq(n)*segmentSize, x.head)
		if err != nil {
			return nil, err
		}
		// A stored segment may reach past the head that was asked for.
		x.segments[n], x.head = seg, max(x.head, identity.Seq(n*segmentSize+seg.len()))
		strangers = strangers || slices.ContainsFunc(seg.speakers[known:], func(p int64) bool {
			_, named := x.nameChars[identity.PeerID(p)]
			return !named
		})
	}
	if !strangers {
		return x, nil
	}
	speakers, err := s.journal.Speakers(room.ID)
	x.bearers, x.nameChars = map[term][]identity.PeerID{}, make(map[identity.PeerID]int, len(speakers))
	for _, p := range speakers {
		x.nameChars[p.ID] = utf8.RuneCountInString(p.Name)
		for _, name := range names(p.Name) {
			x.bearers[name] = append(x.bearers[name], p.ID)
		}
	}
	return x, err
}

// complete brings the segment that starts after a place up to head: from seg,
// else from the stored one, and then from the messages. It stores what it fills.
func (s *Store) complete(ctx context.Context, room identity.RoomID, revision int64, seg *segment, after, head identity.Seq) (*segment, error) {
	last := min(after+segmentSize, head)
	if after+identity.Seq(seg.len()) >= last {
		return seg, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if seg == nil && last-after >= worthStoring {
		data, err := s.journal.Segment(room.At(after + 1))
		if journal.IgnoreMissing(err) != nil {
			return nil, err
		}
		if seg, _ = decodeSegment(data); after+identity.Seq(seg.len()) >= last {
			return seg, nil
		}
	}
	messages, err := s.journal.Range(room, after+identity.Seq(seg.len()), last)
	if err != nil {
		return nil, err
	}
	if after+identity.Seq(seg.len()+len(messages)) != last {
		return nil, fmt.Errorf("messages up to %d: %w", last, journal.ErrNotFound) // the room was deleted meanwhile
	}
	b := s.benches.Get().(*bench)
	seg = seg.extend(b.analyzer, messages)
	s.benches.Put(b)
	if seg.len() == segmentSize || len(messages) >= worthStoring {
		data, err := seg.encode()
		if err == nil {
			err = s.journal.SaveSegment(ctx, journal.Segment{First: room.At(after + 1), Last: room.At(last), Data: data}, revision)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn("could not store part of the search index; it will be made again", "error", err)
		}
	}
	return seg, nil
}

// worthStoring is the number of messages that take longer to index than their
// unfilled segment takes to store.
const worthStoring = 128

// cacheBytes bounds the indexes in memory: about a million and a half messages.
const cacheBytes = 256 << 20

func (x *index) bytes() int {
	bytes := 1024 + 128*len(x.nameChars)
	for _, seg := range x.segments {
		bytes += seg.bytes()
	}
	return bytes
}
