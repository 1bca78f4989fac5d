package local

import (
	"reflect"
	"slices"
	"sync"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

// shelfBytes is about the most text on one shelf, and so what a change has indexed again.
const shelfBytes = 256 << 10

// A rack is one room's memories or its documents, on shelves in the order of
// their IDs. It is immutable.
type rack struct {
	shelves []*shelf
	// branches are arranged when they are first browsed.
	branches func() []branch
}

// A branch is the files of one audience.
type branch struct {
	example identity.Memory
	tree    memoryclient.Tree
}

// restock returns a rack of held, with those of r's shelves that are unchanged.
func (r rack) restock(held []identity.Memory) rack {
	earlier := map[identity.MemoryID]*shelf{}
	for _, s := range r.shelves {
		earlier[s.memories[0].ID] = s
	}
	var shelves []*shelf
	var loose []identity.Memory
	size := 0
	shelve := func() {
		if len(loose) > 0 {
			shelves, loose, size = append(shelves, newShelf(loose)), nil, 0
		}
	}
	for len(held) > 0 {
		// The last shelf takes in what is new, or each change would add a small one.
		if s := earlier[held[0].ID]; s != nil && s.begins(held) && (s != r.shelves[len(r.shelves)-1] || len(s.memories) == len(held)) {
			shelve()
			shelves, held = append(shelves, s), held[len(s.memories):]
			continue
		}
		if loose, size, held = append(loose, held[0]), size+len(held[0].Abstract)+len(held[0].Text), held[1:]; size >= shelfBytes {
			shelve()
		}
	}
	if shelve(); r.branches != nil && slices.Equal(shelves, r.shelves) {
		return r
	}
	return rack{shelves, sync.OnceValue(func() []branch { return arrange(shelves) })}
}

// begins reports whether held starts with just what the shelf has.
func (s *shelf) begins(held []identity.Memory) bool {
	return len(held) >= len(s.memories) && reflect.DeepEqual(s.memories, held[:len(s.memories)])
}

func arrange(shelves []*shelf) (branches []branch) {
	var audiences [][]identity.Memory
	for _, s := range shelves {
		for _, m := range s.memories {
			at := slices.IndexFunc(audiences, func(a []identity.Memory) bool { return a[0].SameReaders(m) })
			if at < 0 {
				at, audiences = len(audiences), append(audiences, nil)
			}
			audiences[at] = append(audiences[at], m)
		}
	}
	for _, memories := range audiences {
		branches = append(branches, branch{memories[0], memoryclient.NewTree("", memories)})
	}
	return branches
}
