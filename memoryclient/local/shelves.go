package local

import (
	"cmp"
	"slices"
	"sync"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

const shelfCacheBytes = 256 << 20

// A bookcase is a room's two racks. Its documents change far less often than
// its memories, and take far longer to index.
type bookcase struct {
	revision            int64
	memories, documents rack
}

// restock returns a bookcase of held, with all of c that is unchanged.
func (c bookcase) restock(held []identity.Memory, revision int64) bookcase {
	var memories, documents []identity.Memory
	for _, m := range held {
		if m.Type == identity.Resource {
			documents = append(documents, m)
		} else {
			memories = append(memories, m)
		}
	}
	return bookcase{revision, c.memories.restock(memories), c.documents.restock(documents)}
}

// bytes is about how much memory it takes.
func (c bookcase) bytes() int {
	bytes := 512
	for _, s := range slices.Concat(c.memories.shelves, c.documents.shelves) {
		bytes += s.bytes
	}
	return bytes
}

// shelves caches the shelves that were used last. One query tells it which have
// changed, in this process or another, so a room without memories costs nothing.
type shelves struct {
	journal *journal.Journal

	mu       sync.Mutex
	revision int64
	// stocked holds the rooms that have ever had a memory, with their latest revision.
	stocked map[identity.RoomID]int64
	cached  *cache[identity.RoomID, bookcase]
}

func newShelves(j *journal.Journal) *shelves {
	return &shelves{journal: j, stocked: map[identity.RoomID]int64{}, cached: newCache[identity.RoomID, bookcase](shelfCacheBytes)}
}

// of returns the shelves of a turn's racks, as it may read them.
func (s *shelves) of(turn identity.Turn) (found []view, err error) {
	racks, err := s.racks(turn)
	for _, r := range racks {
		for _, loaded := range r.shelves {
			if v := loaded.view(turn); v.size > 0 {
				found = append(found, v)
			}
		}
	}
	slices.SortFunc(found, func(a, b view) int { return cmp.Compare(a.memories[0].ID, b.memories[0].ID) })
	return found, err
}

// trees returns the files of a turn's racks that it may read.
func (s *shelves) trees(turn identity.Turn) (shown []memoryclient.Tree, err error) {
	racks, err := s.racks(turn)
	for _, r := range racks {
		for _, b := range r.branches() {
			if turn.MayReadMemory(b.example) {
				shown = append(shown, b.tree)
			}
		}
	}
	return shown, err
}

// racks returns the current ones of a turn's rooms, and those of the shared resources.
func (s *shelves) racks(turn identity.Turn) (racks []rack, err error) {
	s.mu.Lock()
	known := s.revision
	s.mu.Unlock()
	changes, err := s.journal.ShelvesChanged(known)
	if err != nil {
		return nil, err
	}
	for room, revision := range s.revisions(turn, changes) {
		c, err := s.bookcase(room, revision)
		if err != nil {
			return nil, err
		}
		racks = append(racks, c.memories, c.documents)
	}
	return racks, nil
}

// revisions takes in changes, and returns the latest of each room that a turn reads and that has had a memory.
func (s *shelves) revisions(turn identity.Turn, changes []journal.ShelfChange) map[identity.RoomID]int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range changes {
		s.stocked[c.Room], s.revision = max(s.stocked[c.Room], c.Revision), max(s.revision, c.Revision)
	}
	revisions := map[identity.RoomID]int64{}
	want := func(room identity.RoomID) {
		if revision := s.stocked[room]; revision != 0 {
			revisions[room] = revision
		}
	}
	want(0)
	for grant := range turn.Grants() {
		want(grant.Room.ID)
	}
	for room := range turn.Lent() {
		want(room)
	}
	return revisions
}

// bookcase returns a room's, as of a revision or later.
func (s *shelves) bookcase(room identity.RoomID, revision int64) (bookcase, error) {
	slot := s.cached.slot(room)
	slot.Lock()
	defer slot.Unlock()
	if slot.value.revision < revision {
		held, err := s.journal.Shelf(room)
		if err != nil {
			return bookcase{}, err
		}
		slot.value = slot.value.restock(held, revision)
		s.cached.weigh(room, slot, slot.value.bytes())
	}
	return slot.value, nil
}
