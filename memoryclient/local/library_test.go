package local

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/memorytest"
)

func openLibrary(_ testing.TB, j *journal.Journal) memoryclient.Library { return NewLibrary(j, nil) }

func TestLibraryConformance(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) { memorytest.RunLibrary(t, openLibrary) })
}

// BenchmarkRemind has 200 rooms of 200 memories, with words as skewed as a language's.
func BenchmarkRemind(b *testing.B) {
	s := memorytest.NewStacks(b, openLibrary)
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 20, 20_000)
	text := func(n int) string {
		var words strings.Builder
		for range n {
			fmt.Fprintf(&words, "w%d ", zipf.Uint64())
		}
		return words.String()
	}
	var rooms []string
	for i := range 200 {
		rooms = append(rooms, fmt.Sprint("room", i))
		first := s.Learn(rooms[i], fmt.Sprint("person", i%20), identity.Memory{Type: identity.Profile, Abstract: text(12)})
		if err := s.Journal.Write(b.Context(), func(tx *journal.Tx) (err error) {
			for n := 1; n < 200 && err == nil; n++ {
				m := first
				m.ID, m.Type, m.Name, m.Abstract, m.Text = 0, identity.DistilledTypes[n%len(identity.DistilledTypes)], memoryclient.Slug(text(2)), text(12), text(30)
				_, err = tx.Remember(m)
			}
			return err
		}); err != nil {
			b.Fatal(err)
		}
	}
	for _, readable := range []int{1, 200} {
		turn := s.As("person0", identity.Member, rooms[0], rooms[1:readable]...)
		s.Remind(turn, "w1", 4000)
		b.Run(fmt.Sprint(readable, " rooms"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s.Remind(turn, text(6), 4000)
			}
		})
	}
}
