package local

import (
	"math"
	"slices"
)

const (
	// seeds is the number of matches whose passages are scored.
	seeds = 128
	// routineHits is all that is recalled when nothing but the room's routine
	// matches, such as the words of a daily report. More would say the same.
	// It also bounds what is recalled by meaning alone.
	routineHits = 12
)

// A search ranks the messages of some scopes for one question. Its statistics
// come from those scopes alone.
type search struct {
	question
	scopes []*scope
	strict bool
	focus  focus
	// found holds the postings of each keyword, by segment and then by term.
	found [][]posting
	// named are the speakers whom the question names.
	named []int64
	// messages is how many the scopes may read, and perTerm what each of a
	// message's terms adds to BM25's divisor.
	messages int
	perTerm  float32
	// routine is set if every keyword stands in much of what is said.
	routine bool
	// likeness is nil when the search goes by words alone.
	likeness likeness
}

// rank returns up to limit messages worth recalling, best first.
func (s *search) rank(p *passages, limit int) []hit {
	if s.focus = onFact; s.broad {
		s.focus = onDiscussion
	}
	s.period.notAfter(s.latest())
	s.measure()
	s.findNamed()
	s.lookUp()
	s.weigh()

	var hits []hit
	switch {
	case s.routine && s.likeness == nil:
		hits = s.matches(routineHits)
	case s.strict:
		hits = s.matches(limit)
	default:
		p.lay(s, append(s.matches(seeds), s.alike(seeds/2)...))
		p.score(s)
		if hits = p.best(s, limit); s.routine || len(s.keywords) == 0 {
			hits = hits[:min(len(hits), routineHits)]
		}
	}
	if s.period.named() {
		hits = merge(hits, s.occasions(limit))
	}
	if s.strict && len(hits) > 0 {
		floor := strictCut * hits[0].score
		hits = slices.DeleteFunc(hits, func(h hit) bool { return h.score < floor })
	}
	return hits
}

// latest is the time of the last message in the scopes' rooms.
func (s *search) latest() int64 {
	latest := int64(math.MinInt64)
	for _, sc := range s.scopes {
		for _, seg := range sc.segments {
			latest = max(latest, seg.latest)
		}
	}
	return latest
}

// weight is what a message counts for apart from its words.
func (s *search) weight(seg *segment, place int) float32 {
	weight := 1 + (periodBoost-1)*s.period.nearness(seg.times[place], seg.times[place])
	if slices.Contains(s.named, seg.speakers[place]) {
		weight *= s.focus.named
	}
	if seg.traits[place]&isReply != 0 {
		weight *= replyShare
	} else if seg.traits[place]&isQuestion != 0 {
		weight *= questionShare
	}
	return weight
}

// occasions returns what was said in the question's period, favouring the
// speakers that it names, and the fuller and the later message.
func (s *search) occasions(limit int) []hit {
	const fullLength = 8 // terms
	top := best{limit: limit}
	worth := func(first, last int64, length uint16) float32 {
		return periodScore * s.period.nearness(first, last) * (0.7 + 0.3*float32(min(length, fullLength))/fullLength)
	}
	for _, sc := range slices.Backward(s.scopes) {
		for n, seg := range slices.Backward(sc.segments) {
			if worth(seg.earliest, seg.latest, fullLength) <= top.floor.score { // of equals, the later are in already
				continue
			}
			for place, at := range seg.times {
				score := worth(at, at, seg.lengths[place])
				if len(s.named) > 0 && !slices.Contains(s.named, seg.speakers[place]) {
					score *= slackShare
				}
				if seg.traits[place]&(isReply|isQuestion) != 0 {
					score *= questionShare
				}
				if seq := seqOf(n, place); score > 0 && score >= top.floor.score && sc.admits(seq) {
					top.offer(hit{sc, seq, score})
				}
			}
		}
	}
	return top.sorted()
}

// merge adds the scores of more, which are shares of the best score, to ranked.
func merge(ranked, more []hit) []hit {
	for i := len(ranked) - 1; i >= 0; i-- {
		ranked[i].score /= ranked[0].score
	}
	all := append(ranked, more...)
	slices.SortFunc(all, byID)
	summed := all[:0]
	for _, h := range all {
		if last := len(summed) - 1; last >= 0 && summed[last].id() == h.id() {
			summed[last].score += h.score
		} else {
			summed = append(summed, h)
		}
	}
	slices.SortFunc(summed, byScore)
	return summed
}
