package local

import (
	"cmp"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

const shelvesInCache = 2048

// A bookcase is a room's two racks. Its documents change far less often than
// its memories, and take far longer to index.
type bookcase struct{ memories, documents rack }

// restock returns a bookcase of held, with all of c that is unchanged.
func (c bookcase) restock(held []identity.Memory) bookcase {
	var memories, documents []identity.Memory
	for _, m := range held {
		if m.Type == identity.Resource {
			documents = append(documents, m)
		} else {
			memories = append(memories, m)
		}
	}
	return bookcase{c.memories.restock(memories), c.documents.restock(documents)}
}

// A stock is a room's bookcase as of a revision, loaded when it is first needed.
type stock struct {
	revision int64
	load     func() (bookcase, error)
}

// shelves caches the shelves that were used last. One query tells it which have
// changed, in this process or another, so a room without memories costs nothing.
type shelves struct {
	journal *journal.Journal

	mu       sync.Mutex
	revision int64
	// stocked holds the rooms that have ever had a memory, with their latest revision.
	stocked map[identity.RoomID]int64
	cached  *lru.Cache[identity.RoomID, stock]
}

func newShelves(j *journal.Journal) *shelves {
	cached, _ := lru.New[identity.RoomID, stock](shelvesInCache) // fails only without a size
	return &shelves{journal: j, stocked: map[identity.RoomID]int64{}, cached: cached}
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
	for room, stock := range s.stocks(turn, changes) {
		c, err := stock.load()
		if err != nil {
			s.cached.Remove(room)
			return nil, err
		}
		racks = append(racks, c.memories, c.documents)
	}
	return racks, nil
}

func (s *shelves) stocks(turn identity.Turn, changes []journal.ShelfChange) map[identity.RoomID]stock {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range changes {
		s.stocked[c.Room], s.revision = max(s.stocked[c.Room], c.Revision), max(s.revision, c.Revision)
	}
	stocks := map[identity.RoomID]stock{}
	want := func(room identity.RoomID) {
		if s.stocked[room] == 0 {
			return
		}
		current, _ := s.cached.Get(room)
		if earlier := current.load; current.revision != s.stocked[room] {
			current = stock{s.stocked[room], sync.OnceValues(func() (c bookcase, err error) {
				if earlier != nil {
					c, _ = earlier() // only a head start
				}
				held, err := s.journal.Shelf(room)
				return c.restock(held), err
			})}
			s.cached.Add(room, current)
		}
		stocks[room] = current
	}
	want(0)
	for grant := range turn.Grants() {
		want(grant.Room.ID)
	}
	for room := range turn.Lent() {
		want(room)
	}
	return stocks
}
