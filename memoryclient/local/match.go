package local

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"vikingbot/identity"
)

const (
	// maxKeywords of a question are searched for: those that weigh most.
	maxKeywords = 32
	// maxBearers share a name. A word that stands in more names is none.
	maxBearers = 16
	// burstGap is the distance, in messages, within which a word's uses are one burst.
	burstGap = 16
	// burstSample is how many of a word's uses are enough to tell whether it comes in bursts.
	burstSample = 2048
)

// findNamed turns the speakers whom the question names into keywords. "Ann Lee"
// names her and not Bo Lee, whom "Lee" alone would.
func (s *search) findNamed() {
	spelt := map[identity.PeerID]uint64{} // which of the question's names each bears
	for i, name := range s.names {
		var bearers []identity.PeerID
		for _, sc := range s.scopes {
			bearers = append(bearers, sc.bearers[name]...)
		}
		slices.Sort(bearers)
		if bearers = slices.Compact(bearers); len(bearers) <= maxBearers {
			for _, peer := range bearers {
				spelt[peer] |= 1 << i
			}
		}
	}
	if len(spelt) == 0 {
		return
	}
	ways := slices.Compact(slices.Sorted(maps.Values(spelt)))
	for i, k := range s.keywords {
		name := slices.Index(s.names, k.spelling)
		if name >= 0 && slices.ContainsFunc(ways, func(way uint64) bool { return way>>name&1 != 0 }) {
			s.keywords[i].weight, s.keywords[i].framing = mentionShare, true
		}
	}
	// What is quoted to a person must be about what they asked, if they said.
	anyOfTheirs := !s.strict || !slices.ContainsFunc(s.keywords, func(k keyword) bool { return !k.framing })
	for _, way := range ways {
		if slices.ContainsFunc(ways, func(fuller uint64) bool { return fuller != way && fuller&way == way }) {
			continue
		}
		speakers := keyword{weight: speakerShare, framing: true, speakers: true}
		for peer := range spelt {
			if spelt[peer] == way {
				s.named, speakers.terms = append(s.named, int64(peer)), append(speakers.terms, speakerTerm(peer))
			}
		}
		if anyOfTheirs {
			s.keywords = append(s.keywords, speakers)
		}
	}
}

// measure takes the size of what the scopes may read.
func (s *search) measure() {
	length := 0
	for _, sc := range s.scopes {
		for _, seg := range sc.segments {
			if sc.readsAll(seg) {
				s.messages, length = s.messages+seg.evidence, length+seg.totalLength
				continue
			}
			for place, terms := range seg.lengths {
				if sc.reads(seg, place) {
					s.messages, length = s.messages+1, length+int(terms)
				}
			}
		}
	}
	s.perTerm = saturation * lengthWeight * float32(s.messages) / float32(max(length, 1))
}

// rarity is the weight of what so many of all messages hold.
func rarity(holders, all int) float64 {
	return math.Pow(math.Log(1+(float64(all-holders)+0.5)/(float64(holders)+0.5)), rarityPower)
}

// lookUp finds each keyword's postings, once for all later steps.
func (s *search) lookUp() {
	segments := 0
	for _, sc := range s.scopes {
		sc.before, segments = segments, segments+len(sc.segments)
	}
	size := 0
	for i, k := range s.keywords {
		s.keywords[i].found, size = size, size+segments*len(k.terms)
	}
	s.found = slices.Grow(s.found[:0], size)[:size]
	for _, sc := range s.scopes {
		for n, seg := range sc.segments {
			for _, k := range s.keywords {
				found := s.holders(k, sc, n)
				for i, t := range k.terms {
					found[i] = seg.holders(t)
				}
			}
		}
	}
}

// holders are the postings of each of a keyword's terms in a scope's n-th segment.
func (s *search) holders(k keyword, sc *scope, n int) [][]posting {
	return s.found[k.found+(sc.before+n)*len(k.terms):][:len(k.terms)]
}

// A use is how a keyword stands in the scopes.
type use struct {
	holders int
	// bursts are those of the sampled holders.
	sampled, bursts int
	// recallable is set if any holder may be recalled.
	recallable bool
}

func (s *search) use(k keyword) (u use) {
	for _, sc := range s.scopes {
		for n, seg := range slices.Backward(sc.segments) {
			all, sampling, burst := sc.readsAll(seg), u.sampled < burstSample, -segmentSize
			for _, postings := range s.holders(k, sc, n) {
				if all && !sampling && u.recallable {
					u.holders += len(postings)
					continue
				}
				for _, p := range postings {
					if !all && !sc.reads(seg, p.place()) {
						continue
					}
					if u.holders++; sampling {
						if u.sampled++; p.place()-burst > burstGap {
							u.bursts, burst = u.bursts+1, p.place()
						}
					}
					u.recallable = u.recallable || sc.admits(seqOf(n, p.place()))
				}
			}
		}
	}
	return u
}

// weigh raises the keywords that are rare, and those that come in bursts as a
// topic's words do. It drops the ones that match nothing.
func (s *search) weigh() {
	var kept []keyword
	topical, matched := false, false
	s.routine = len(s.named) == 0 && !s.period.named()
	for _, k := range s.keywords {
		topical = topical || !k.framing
		if u := s.use(k); u.recallable {
			if k.weight *= rarity(u.holders, s.messages); !k.framing {
				k.weight *= math.Pow(float64(u.sampled)/float64(u.bursts), burstPower)
			}
			kept, matched = append(kept, k), matched || !k.framing
			s.routine = s.routine && u.holders > routineHits && 5*u.holders > 2*s.messages
		}
	}
	// To have matched only "said" is to have matched nothing.
	if s.keywords = nil; matched || !topical || len(s.named) > 0 && !s.strict {
		slices.SortStableFunc(kept, func(a, b keyword) int { return cmp.Compare(b.weight, a.weight) })
		s.keywords = kept[:min(len(kept), maxKeywords)]
	}
	s.routine = s.routine && len(s.keywords) > 0
}

// own is BM25's share of a keyword's weight, for a message that holds it so often.
func (s *search) own(count float32, length uint16) float32 {
	return count / (count + saturation*(1-lengthWeight) + s.perTerm*float32(length))
}

// matches returns the best messages by their own words. The better they get, the
// fewer of the lighter keywords' holders need a look.
func (s *search) matches(limit int) []hit {
	top := best{limit: limit}
	// potential is the most that the keywords from each on can add to a score.
	potential := make([]float32, len(s.keywords)+1)
	for i, k := range slices.Backward(s.keywords) {
		potential[i] = potential[i+1] + float32(k.weight)
	}
	t := tally{search: s, touched: make([]int, 0, segmentSize)}
	for _, sc := range slices.Backward(s.scopes) {
		for n, seg := range slices.Backward(sc.segments) {
			ceiling := 1 + (periodBoost-1)*s.period.nearness(seg.earliest, seg.latest)
			if len(s.named) > 0 {
				ceiling *= s.focus.named
			}
			for i, k := range s.keywords {
				needed := top.floor.score/ceiling - potential[i]
				if needed > 0 {
					if t.drop(needed); len(t.touched) == 0 {
						break
					}
				}
				t.add(sc, n, k, needed <= 0)
			}
			for _, place := range t.touched {
				if score, seq := t.scores[place], seqOf(n, place); score*ceiling >= top.floor.score && sc.admits(seq) {
					top.offer(hit{sc, seq, score * s.weight(seg, place)})
				}
			}
			t.drop(math.MaxFloat32)
		}
	}
	return top.sorted()
}

// A tally sums the scores of one segment's messages, by place.
type tally struct {
	*search
	scores [segmentSize]float32
	// touched are the places that have a score.
	touched []int
}

// add scores a keyword's holders in a segment: all of them, or only those that have a score.
func (t *tally) add(sc *scope, n int, k keyword, all bool) {
	seg := sc.segments[n]
	for _, postings := range t.holders(k, sc, n) {
		for _, p := range postings {
			place := p.place()
			if t.scores[place] == 0 {
				if !all {
					continue
				}
				t.touched = append(t.touched, place)
			}
			t.scores[place] += float32(k.weight) * t.own(p.count(), seg.lengths[place])
		}
	}
}

// drop forgets the scores below a mark.
func (t *tally) drop(below float32) {
	kept := t.touched[:0]
	for _, place := range t.touched {
		if t.scores[place] < below {
			t.scores[place] = 0
		} else {
			kept = append(kept, place)
		}
	}
	t.touched = kept
}
