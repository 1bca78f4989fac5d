package local

import (
	"math"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"vikingbot/identity"
)

const (
	// segmentSize is the number of messages in a full segment. The n-th
	// segment of a room starts after its message n*segmentSize.
	segmentSize = 1 << placeBits
	placeBits   = 9
	placeMask   = segmentSize - 1
	countBits   = 16 - placeBits

	// segmentFormat changes with the encoding and with the terms. A stored
	// segment of another format is made again.
	segmentFormat = 2
)

// A segment is the immutable inverted index of a run of one room's messages.
type segment struct {
	// One entry for each message, by its place in the run:
	times    []int64 // Unix milliseconds
	speakers []int64
	chars    []uint16
	lengths  []uint16 // in terms
	traits   []uint8

	// One entry for each term in each message, sorted by term and then place:
	terms    []uint32
	postings []posting

	// One entry for each pair in each message, sorted: the pair plus the place.
	pairs []uint32

	// Derived from the above:
	earliest, latest int64
	evidence         int // messages
	totalLength      int
	anyTraits        uint8
	// starts holds where the terms with each top byte begin.
	starts [257]int32
}

// A posting is the place of a message, and then countBits of how often it holds a term.
type posting uint16

func (p posting) place() int { return int(p >> countBits) }

func (p posting) count() float32 { return float32(p & (1<<countBits - 1)) }

// The traits of a message. Without isEvidence it is only a gap.
const (
	isEvidence = 1 << iota
	isReply    // the agent's own words
	isQuestion // asks the agent something
	isDerived  // draws on other rooms
	isOpen     // ends in a question mark
	isThreaded
)

func traitsOf(m identity.Message) (traits uint8) {
	if !m.Kind.Dialogue() {
		return 0
	}
	if m.Kind == identity.Answered {
		traits |= isReply
	}
	if text := strings.TrimSpace(m.Text); strings.HasSuffix(text, "?") || strings.HasSuffix(text, "？") {
		if traits |= isOpen; m.Kind == identity.Asked {
			traits |= isQuestion
		}
	}
	if m.Thread != "" {
		traits |= isThreaded
	}
	if len(m.Sources) > 0 {
		traits |= isDerived
	}
	return traits | isEvidence
}

func (s *segment) len() int {
	if s == nil {
		return 0
	}
	return len(s.times)
}

// extend returns s, which may be nil, followed by the room's next messages.
func (s *segment) extend(a *analyzer, messages []identity.Message) *segment {
	var next segment
	if s != nil { // clipped, so that appending copies
		next = segment{times: slices.Clip(s.times), speakers: slices.Clip(s.speakers), chars: slices.Clip(s.chars),
			lengths: slices.Clip(s.lengths), traits: slices.Clip(s.traits), terms: s.terms, postings: s.postings, pairs: s.pairs}
	}
	var (
		addedTerms []uint64 // term, then posting
		addedPairs []uint32
		terms      []term
		pairs      []pair
	)
	for _, m := range messages {
		body, traits, place := m.Body(), traitsOf(m), next.len()
		if terms, pairs = terms[:0], pairs[:0]; traits != 0 {
			terms, pairs = a.analyze(append(terms, speakerTerm(m.Speaker.ID)), pairs, body)
		}
		slices.Sort(terms)
		for i, count := 0, 0; i < len(terms); i += count {
			for count = 1; i+count < len(terms) && terms[i+count] == terms[i]; {
				count++
			}
			addedTerms = append(addedTerms, uint64(terms[i])<<16|uint64(place<<countBits|min(count, 1<<countBits-1)))
		}
		for _, p := range pairs {
			addedPairs = append(addedPairs, uint32(p)|uint32(place))
		}
		next.times = append(next.times, m.Time.UnixMilli())
		next.speakers = append(next.speakers, int64(m.Speaker.ID))
		next.chars = append(next.chars, uint16(min(utf8.RuneCountInString(body), math.MaxUint16)))
		next.lengths = append(next.lengths, uint16(min(max(len(terms)-1, 0), math.MaxUint16)))
		next.traits = append(next.traits, traits)
	}
	next.mergeTerms(addedTerms)
	next.mergePairs(addedPairs)
	return next.summed()
}

// mergeTerms replaces the postings with a copy that includes added, which are later places.
func (s *segment) mergeTerms(added []uint64) {
	slices.Sort(added)
	size := len(s.terms) + len(added)
	terms, postings := make([]uint32, 0, size), make([]posting, 0, size)
	taken := 0
	for _, entry := range added {
		from := taken
		for taken < len(s.terms) && s.terms[taken] <= uint32(entry>>16) {
			taken++
		}
		terms = append(append(terms, s.terms[from:taken]...), uint32(entry>>16))
		postings = append(append(postings, s.postings[from:taken]...), posting(entry))
	}
	s.terms, s.postings = append(terms, s.terms[taken:]...), append(postings, s.postings[taken:]...)
}

// mergePairs replaces the pairs with a copy that includes added.
func (s *segment) mergePairs(added []uint32) {
	slices.Sort(added)
	added = slices.Compact(added)
	pairs, rest := make([]uint32, 0, len(s.pairs)+len(added)), s.pairs
	for _, entry := range added {
		before, _ := slices.BinarySearch(rest, entry)
		pairs, rest = append(append(pairs, rest[:before]...), entry), rest[before:]
	}
	s.pairs = append(pairs, rest...)
}

func (s *segment) summed() *segment {
	s.earliest, s.latest = math.MaxInt64, math.MinInt64
	for place, at := range s.times {
		s.earliest, s.latest = min(s.earliest, at), max(s.latest, at)
		s.evidence += int(s.traits[place] & isEvidence)
		s.totalLength += int(s.lengths[place])
		s.anyTraits |= s.traits[place]
	}
	for i, t := range s.terms {
		s.starts[t>>24+1] = int32(i + 1)
	}
	for top := 1; top < len(s.starts); top++ {
		s.starts[top] = max(s.starts[top], s.starts[top-1])
	}
	return s
}

// holders returns a term's postings, by place.
func (s *segment) holders(t term) []posting {
	start, end := s.starts[t>>24], s.starts[t>>24+1]
	from, to := between(s.terms[start:end], uint32(t), uint32(t))
	return s.postings[start:end][from:to]
}

// findPair returns the entries of a pair.
func (s *segment) findPair(p pair) []uint32 {
	from, to := between(s.pairs, uint32(p), uint32(p)|placeMask)
	return s.pairs[from:to]
}

// between is the part of sorted that lies from low to high.
func between(sorted []uint32, low, high uint32) (from, to int) {
	from, _ = slices.BinarySearch(sorted, low)
	if from == len(sorted) || sorted[from] > high {
		return from, from
	}
	return from, from + sort.Search(len(sorted)-from, func(i int) bool { return sorted[from+i] > high })
}

func (s *segment) bytes() int { return 4*len(s.starts) + 21*s.len() + 6*len(s.terms) + 4*len(s.pairs) }
