package local

import (
	"bytes"
	"testing"

	"vikingbot/identity"
)

// FuzzSegment checks that a stored segment which is accepted can be searched,
// and is stored again as it was.
func FuzzSegment(f *testing.F) {
	var empty *segment
	data, err := empty.extend(newAnalyzer(), []identity.Message{
		{Kind: identity.Said, Content: identity.Content{Text: "demo Friday"}}, {Kind: identity.Said, Content: identity.Content{Text: "会议?"}},
	}).encode()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	f.Add(append(bytes.Clone(data[:len(data)-4]), 0xff, 0xff, 0xff, 0xff)) // a pair in a message that is not there
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := decodeSegment(data)
		if err != nil {
			return
		}
		for _, held := range s.terms {
			found := false
			for _, p := range s.holders(term(held)) {
				place := p.place()
				if found = true; place >= s.len() {
					t.Fatalf("a term is in message %d of %d", place, s.len())
				}
			}
			if !found {
				t.Fatalf("term %d is not found", held)
			}
		}
		for _, entry := range s.pairs {
			if int(entry&placeMask) >= s.len() || len(s.findPair(pair(entry&^placeMask))) == 0 {
				t.Fatalf("pair %d is out of place", entry)
			}
		}
		if again, err := s.encode(); err != nil || !bytes.HasPrefix(data, again) {
			t.Errorf("it is stored again as %x, %v", again, err)
		}
	})
}
