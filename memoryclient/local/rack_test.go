package local

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"vikingbot/identity"
	"vikingbot/memoryclient/memorytest"
)

func TestAChangeIndexesLittleAndMissesNothing(t *testing.T) {
	random, last := rand.New(rand.NewPCG(1, 2)), identity.MemoryID(0)
	page := func() identity.Memory {
		last++
		return identity.Memory{ID: last, Type: identity.Resource, Name: fmt.Sprint(last), Text: "word" + strings.Repeat(" ", random.IntN(shelfBytes/4))}
	}
	var held []identity.Memory
	for range 60 {
		held = append(held, page())
	}
	r := rack{}.restock(held)
	for range 300 {
		switch at := random.IntN(len(held)); random.IntN(4) {
		case 0:
			held = slices.Delete(held, at, at+1)
		case 1:
			held[at].Sharing.Public = !held[at].Sharing.Public
		case 2:
			held[at].Text = page().Text
		default:
			held = append(held, page())
		}
		next, indexed, files := r.restock(held), 0, 0
		var shelved []identity.Memory
		for _, s := range next.shelves {
			if shelved = append(shelved, s.memories...); !slices.Contains(r.shelves, s) {
				indexed++
			}
		}
		for _, b := range next.branches() {
			files += len(b.tree.Files)
		}
		if r = next; !reflect.DeepEqual(shelved, held) || files != len(held) || indexed > 2 || len(r.shelves) > 30 {
			t.Fatalf("of %d documents, %d are on %d shelves, of which %d are new, and %d in the tree", len(held), len(shelved), len(r.shelves), indexed, files)
		}
	}
}

func TestShelvesPastTheCachesSizeAreReadAgain(t *testing.T) {
	const limit = 100 << 10
	s := memorytest.NewStacks(t, openLibrary)
	cached := s.Library.(*Library).shelves.cached
	cached.limit = limit
	for i := range 20 {
		s.Learn(fmt.Sprint("room", i), "Maya", identity.Memory{Abstract: fmt.Sprintf("The offsite is at site%d.", i), Text: strings.Repeat("more ", 4000)})
	}
	for i := range 40 {
		memorytest.Has(t, s.Remind(s.As("Maya", identity.Member, fmt.Sprint("room", i%20)), "offsite", 4000), fmt.Sprintf("site%d.", i%20))
		if rooms := cached.slots.Len(); rooms*20_000 > limit {
			t.Fatalf("%d rooms are held, as %d bytes", rooms, cached.bytes)
		}
	}
}
