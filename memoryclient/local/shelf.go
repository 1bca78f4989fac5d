package local

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"vikingbot/identity"
)

// passageChars is about the length of the pieces in which a resource is searched.
const passageChars = 700

// About what a memory takes beside its text, and a term beside its holders.
const memoryBytes, termBytes = 700, 64

// A shelf is some of one room's memories or of its documents, indexed. It is immutable.
type shelf struct {
	memories []identity.Memory
	passages []passage
	// holders lists, for each term, the passages that hold it, once for each time.
	holders map[term][]int32
	// audiences are few, so the rule is asked once for each and not for each memory.
	audiences  []audience
	audienceOf []int // by memory
	// personal lists each peer's profile and preferences.
	personal map[identity.PeerID][]int
	// bytes is about how much memory it takes, with its part of a rack's branches.
	bytes int
}

// An audience is memories that the same turns may read.
type audience struct {
	example  *identity.Memory
	passages int
}

// A view is a shelf as one turn may read it.
type view struct {
	*shelf
	readable []bool // by audience
	size     int    // in passages
}

func (s *shelf) view(turn identity.Turn) view {
	v := view{shelf: s, readable: make([]bool, len(s.audiences))}
	for i, a := range s.audiences {
		if v.readable[i] = turn.MayReadMemory(*a.example); v.readable[i] {
			v.size += a.passages
		}
	}
	return v
}

func (v view) shows(memory int) bool { return v.readable[v.audienceOf[memory]] }

// holding yields the readable passages that hold a term, and how often.
func (v view) holding(t term) iter.Seq2[int32, float64] {
	return func(yield func(int32, float64) bool) {
		holders, count := v.holders[t], 0.0
		for i, p := range holders {
			if count++; i+1 < len(holders) && holders[i+1] == p {
				continue
			}
			if v.shows(v.passages[p].memory) && !yield(p, count) {
				return
			}
			count = 0
		}
	}
}

// A passage is a whole memory, or a piece of a resource.
type passage struct {
	memory int
	text   string
	length int // in terms
}

func newShelf(memories []identity.Memory) *shelf {
	s := &shelf{memories: memories, holders: map[term][]int32{}, personal: map[identity.PeerID][]int{}}
	a := newAnalyzer()
	var terms []term
	add := func(memory int, text, about string) {
		terms = a.terms(a.terms(terms[:0], about), text)
		for _, t := range terms {
			s.holders[t] = append(s.holders[t], int32(len(s.passages)))
		}
		s.passages = append(s.passages, passage{memory, text, len(terms)})
		s.audiences[s.audienceOf[memory]].passages++
	}
	for i, m := range memories {
		s.bytes += memoryBytes + len(m.Abstract) + len(m.Text)
		at := slices.IndexFunc(s.audiences, func(a audience) bool { return a.example.SameReaders(m) })
		if at < 0 {
			at, s.audiences = len(s.audiences), append(s.audiences, audience{example: &memories[i]})
		}
		if s.audienceOf = append(s.audienceOf, at); m.Type.Personal() {
			s.personal[m.Peer.ID] = append(s.personal[m.Peer.ID], i)
		}
		if m.Type != identity.Resource {
			add(i, m.Text, m.Name+" "+m.Abstract+" "+m.Peer.Name)
			continue
		}
		heading := ""
		for _, piece := range pieces(m.Text) {
			if strings.HasPrefix(piece, "#") {
				heading, _, _ = strings.Cut(piece, "\n")
			}
			add(i, piece, m.Name+" "+heading)
		}
	}
	for _, holders := range s.holders {
		s.bytes += termBytes + 4*cap(holders)
	}
	return s
}

// pieces cuts a document before headings, and otherwise at the best break near
// each passageChars.
func pieces(text string) (all []string) {
	for text = strings.TrimSpace(text); text != ""; {
		end := 0
		for chars := 0; end < len(text) && chars < passageChars; chars++ {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		if heading := strings.Index(text[end/8:end], "\n#"); heading >= 0 {
			end = end/8 + heading
		} else if end < len(text) {
			for _, pause := range []string{"\n\n", "\n", ". ", "。", " "} {
				if at := strings.LastIndex(text[end/2:end], pause); at >= 0 {
					end = end/2 + at + len(pause)
					break
				}
			}
		}
		all, text = append(all, strings.TrimSpace(text[:end])), strings.TrimSpace(text[end:])
	}
	return all
}
