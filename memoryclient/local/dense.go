package local

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
	"unicode"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/embed"
)

const (
	// scanBytes of vectors are compared with a question: those of the turn's own
	// room, and then the latest. At 384 dimensions that is 170,000 messages.
	scanBytes       = 64 << 20
	blockCacheBytes = scanBytes * 3 / 2

	// queryPatience is the longest wait for a question's vector. After a failure,
	// questions go without one for queryRest.
	queryPatience = 10 * time.Second
	queryRest     = 30 * time.Second
)

// A block holds the vectors of one segment's messages, by place. It is immutable.
type block struct {
	vectors []vector
	bytes   int
	// whole is the segment, if none of its vectors was missing.
	whole *segment
}

func (s *Store) block(sc *scope, number int) (block, error) {
	seg, first := sc.segments[number], sc.room.At(seqOf(number, 0))
	slot := s.blocks.slot(first)
	slot.Lock()
	defer slot.Unlock()
	if slot.value.whole == seg {
		return slot.value, nil
	}
	stored, err := s.journal.Vectors(s.embedder.Name(), first, sc.room.At(seqOf(number, seg.len()-1)))
	if err != nil {
		return block{}, err
	}
	b := block{vectors: make([]vector, seg.len()), whole: seg}
	for _, v := range stored {
		b.vectors[v.Message-first], b.bytes = v.Data, b.bytes+len(v.Data)
	}
	for place, v := range b.vectors {
		if v == nil && seg.lengths[place] > 0 {
			b.whole = nil
		}
	}
	slot.value = b
	s.blocks.weigh(first, slot, b.bytes+64*seg.len())
	return b, nil
}

// A likeness is how near in meaning to a question each message of some segments
// is: by how many standard deviations it beats the mean, and otherwise zero.
// Models differ too much for a cosine to mean anything alone.
type likeness map[*segment][]float32

// likeness compares the question with what the scopes may read. It is nil if
// there is nothing to compare, or the embedder is slow or down.
func (s *Store) likeness(ctx context.Context, text string, scopes []*scope, own identity.RoomID) likeness {
	if time.Now().UnixNano() < s.restUntil.Load() {
		return nil
	}
	patience := queryPatience
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	like, err := s.compare(waiting, text, nearestFirst(scopes, own))
	if err != nil && ctx.Err() == nil {
		s.restUntil.Store(time.Now().Add(queryRest).UnixNano())
		s.log.Warn("could not recall by meaning; going by words for a while", "error", err)
	}
	return like
}

// nearestFirst lists the scopes' segments in the order that they are compared in.
func nearestFirst(scopes []*scope, own identity.RoomID) (runs []run) {
	for _, sc := range scopes {
		for n := range sc.segments {
			runs = append(runs, run{scope: sc, number: n})
		}
	}
	urgency := func(r run) int64 {
		if r.scope.room == own {
			return math.MaxInt64/2 + int64(r.number)
		}
		return r.scope.segments[r.number].latest
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(urgency(b), urgency(a)) })
	return runs
}

// compare goes through runs until scanBytes are done or ctx ends.
func (s *Store) compare(ctx context.Context, text string, runs []run) (likeness, error) {
	var query vector
	var count, sum, squares float64
	like, scanned := likeness{}, 0
	for _, r := range runs {
		if scanned >= scanBytes || ctx.Err() != nil {
			break
		}
		seg := r.scope.segments[r.number]
		b, err := s.block(r.scope, r.number)
		if err != nil {
			return nil, err
		}
		cosines := slices.Repeat([]float32{-1}, seg.len())
		for place, v := range b.vectors {
			if v == nil || !r.scope.admits(seqOf(r.number, place)) {
				continue
			}
			if query == nil { // only now, since a short chat is all in the window
				if query, err = s.embedQuestion(ctx, text); query == nil {
					return nil, err
				}
			}
			if len(v) == len(query) {
				cosines[place] = query.dot(v)
				cosine := float64(cosines[place])
				count, sum, squares = count+1, sum+cosine, squares+cosine*cosine
			}
		}
		like[seg], scanned = cosines, scanned+b.bytes
	}
	mean := sum / count
	deviation := math.Sqrt(squares/count - mean*mean)
	if math.IsNaN(deviation) || deviation < faint {
		return nil, nil
	}
	for _, cosines := range like {
		for place, cosine := range cosines {
			cosines[place] = float32(max(float64(cosine)-mean, 0) / deviation)
		}
	}
	return like, nil
}

// embedQuestion returns nil for a question in Chinese characters that the model
// cannot read. A model of English takes most of them for one unknown token, and
// so gives itself away by embedding two unrelated words alike.
func (s *Store) embedQuestion(ctx context.Context, text string) (vector, error) {
	texts, han := []string{text}, 0
	for _, r := range text {
		if unicode.Is(unicode.Han, r) {
			han += utf8.RuneLen(r)
		}
	}
	if 3*han > len(text) {
		texts = append(texts, "咖啡", "钥匙")
	}
	embedded, err := s.embedder.Embed(ctx, texts, embed.Query)
	if err != nil || len(embedded) > 1 && quantize(embedded[1]).dot(quantize(embedded[2])) > 0.99 {
		return nil, err
	}
	return quantize(embedded[0]), nil
}

// alike returns the messages that are nearest in meaning.
func (s *search) alike(limit int) []hit {
	top := best{limit: limit}
	for _, sc := range s.scopes {
		for n, seg := range sc.segments {
			for place, z := range s.likeness[seg] {
				if z > 0 {
					top.offer(hit{sc, seqOf(n, place), z})
				}
			}
		}
	}
	return top.sorted()
}

// creditLikeness adds meaning to the scores, in proportion to the best by words.
func (p *passages) creditLikeness(s *search) {
	clear(p.counts)
	for _, r := range p.runs {
		if like := s.likeness[r.scope.segments[r.number]]; like != nil {
			for place := r.from; place < r.to; place++ {
				p.note(r, place, power(like[place], likenessPower))
			}
		}
	}
	p.spread(p.counts, extent{to: len(p.lines)})
	top := cmp.Or(slices.Max(p.scores), 1)
	for i, values := range [][]float32{p.counts, p.exchange, p.stretch} {
		if most := slices.Max(values); most > faint {
			for line, value := range values {
				p.scores[line] += top * s.focus.likeness[i] * value / most
			}
		}
	}
}
