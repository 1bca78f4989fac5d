package local

import (
	"math"
	"slices"
	"sync"

	"vikingbot/identity"
)

const (
	// A passage reaches so many messages before and after a match.
	reachBefore, reachAfter = 24, 48
	// lineChars is about what a line costs besides its text.
	lineChars = 20
	// trace keeps a fading sum out of the denormal numbers, which are slow.
	trace = 1e-12
	// faint is the score of a message that no match reaches.
	faint = 1e-6
)

// passages are the talk around the best matches, laid end to end and scored as
// a whole: an answer seldom repeats the words of its question, and those words
// are seldom all in one message. The buffers serve one search after another.
type passages struct {
	extents []extent
	runs    []run
	lines   []line
	// For each line, of the keyword in hand: how often the line holds it, and
	// the same summed over its exchange and over its stretch.
	counts, exchange, stretch []float32
	// For each line: its score so far, and what that will be multiplied by.
	scores, weights []float32
}

// An extent is one passage's lines. No score passes from one to another.
type extent struct {
	from, to int
	// held is set if any of them has a count.
	held bool
}

// A run is some consecutive messages of one segment.
type run struct {
	scope *scope
	// number is the segment's in its room, and from and to bound the places.
	number, from, to int
	// first is the line of the message at from, and extent its passage's number.
	first, extent int
}

// A line is a message of a passage.
type line struct {
	// The shares that cross the gap before this line, forward and backward.
	exchangeOn, exchangeBack, stretchOn, stretchBack float32
	length                                           uint16
	admitted                                         bool
}

// lay starts afresh with the passages around seeds.
func (p *passages) lay(s *search, seeds []hit) {
	p.extents, p.runs, p.lines, p.weights = p.extents[:0], p.runs[:0], p.lines[:0], p.weights[:0]
	slices.SortFunc(seeds, byID)
	for len(seeds) > 0 {
		sc := seeds[0].scope
		from, to := max(seeds[0].seq-reachBefore, 1), seeds[0].seq
		for ; len(seeds) > 0 && seeds[0].scope == sc && seeds[0].seq-reachBefore <= to+1; seeds = seeds[1:] {
			to = min(seeds[0].seq+reachAfter, sc.head)
		}
		p.add(s, sc, from, to)
		p.extents = append(p.extents, extent{from: len(p.lines) - int(to-from+1), to: len(p.lines)})
	}
	for _, column := range []*[]float32{&p.counts, &p.exchange, &p.stretch, &p.scores} {
		*column = append((*column)[:0], make([]float32, len(p.lines))...)
	}
}

// add lays one passage. Scores pass unchanged over what the scope may not read.
func (p *passages) add(s *search, sc *scope, from, to identity.Seq) {
	last, open, begun := int64(0), false, false // of the line before
	for seq := from; seq <= to; seq++ {
		seg, place := sc.at(seq)
		if seq == from || place == 0 {
			p.runs = append(p.runs, run{scope: sc, number: int(seq-1) / segmentSize, from: place, first: len(p.lines), extent: len(p.extents)})
		}
		p.runs[len(p.runs)-1].to = place + 1
		var l line
		var weight float32
		if sc.reads(seg, place) {
			at, chars := seg.times[place], float32(seg.chars[place])+lineChars
			weight = s.weight(seg, place) * thrift(seg.chars[place])
			if begun && max(at-last, last-at) < sitting.Milliseconds() {
				l = line{exchangeOn: nextShare, exchangeBack: previousShare, stretchOn: 1 / (1 + chars/s.focus.after), stretchBack: 1 / (1 + chars/s.focus.before)}
				if open {
					l.exchangeOn = answerShare
				}
			} else if begun || from == 1 {
				weight *= openingBoost
			}
			l.length, l.admitted = seg.lengths[place], sc.admits(seq)
			last, open, begun = at, seg.traits[place]&isOpen != 0, true
		} else if begun {
			l = line{exchangeOn: 1, exchangeBack: 1, stretchOn: 1, stretchBack: 1}
		}
		p.lines, p.weights = append(p.lines, l), append(p.weights, weight)
	}
}

func power(x float32, y float64) float32 { return float32(math.Exp(y * math.Log(float64(x)))) }

// thrift is what a message of so many characters counts for, by what it costs.
func thrift(chars uint16) float32 {
	if usual := usualThrift(); int(chars) < len(usual) {
		return usual[chars]
	}
	return power(float32(chars)+lineChars, -costPower)
}

var usualThrift = sync.OnceValue(func() []float32 {
	table := make([]float32, 1024)
	for chars := range table {
		table[chars] = power(float32(chars)+lineChars, -costPower)
	}
	return table
})

// uncount clears the counts.
func (p *passages) uncount() {
	clear(p.counts)
	for i := range p.extents {
		p.extents[i].held = false
	}
}

// note sets the count of the message at a place, if the run has admitted it.
func (p *passages) note(r run, place int, count float32) (noted int) {
	if i := r.first + place - r.from; place >= r.from && place < r.to && p.lines[i].admitted {
		p.counts[i], p.extents[r.extent].held = count, true
		return 1
	}
	return 0
}

// count sets counts from each run's postings.
func (p *passages) count(holders func(run) [][]posting) {
	p.uncount()
	for _, r := range p.runs {
		for _, postings := range holders(r) {
			for _, holder := range postings {
				p.note(r, holder.place(), holder.count())
			}
		}
	}
}

// countPair sets counts for a pair, and returns how many lines hold it.
func (p *passages) countPair(words pair) (holders int) {
	p.uncount()
	for _, r := range p.runs {
		for _, entry := range r.scope.segments[r.number].findPair(words) {
			holders += p.note(r, int(entry&placeMask), 1)
		}
	}
	return holders
}

// spread sums values over the exchange and the stretch of some lines.
func (p *passages) spread(values []float32, in extent) {
	lines := p.lines[in.from:in.to]
	values, exchange, stretch := values[in.from:][:len(lines)], p.exchange[in.from:][:len(lines)], p.stretch[in.from:][:len(lines)]
	var near, wide float32
	for i := range lines {
		value := values[i] + trace
		near, wide = near*lines[i].exchangeOn+value, wide*lines[i].stretchOn+value
		exchange[i], stretch[i] = near, wide
	}
	near, wide = 0, 0
	for i := len(lines) - 1; i >= 0; i-- {
		value := values[i] + trace
		exchange[i], stretch[i] = exchange[i]+near, stretch[i]+wide
		near, wide = (near+value)*lines[i].exchangeBack, (wide+value)*lines[i].stretchBack
	}
}

// credit scores what was last counted. Each of the three sums saturates, so
// talk that holds all of a question's words beats talk that repeats one.
func (p *passages) credit(s *search, k keyword) {
	for _, in := range p.extents {
		if !in.held {
			continue
		}
		p.spread(p.counts, in)
		for i := in.from; i < in.to; i++ {
			near, wide := p.exchange[i], p.stretch[i]
			score := near/(near+exchangeSaturation) + s.focus.stretch*wide/(wide+stretchSaturation)
			if count := p.counts[i]; count > 0 {
				score += s.own(count, p.lines[i].length)
			}
			if p.scores[i] += float32(k.weight) * score; k.speakers {
				p.weights[i] *= 1 + (presentBoost-1)*wide/(wide+1)
			}
		}
	}
}

// score credits the question's keywords, its meaning, and then its pairs.
func (p *passages) score(s *search) {
	for _, k := range s.keywords {
		p.count(func(r run) [][]posting { return s.holders(k, r.scope, r.number) })
		p.credit(s, k)
	}
	if s.likeness != nil && len(p.lines) > 0 {
		p.creditLikeness(s)
	}
	admitted := 0
	for i, l := range p.lines {
		if l.admitted {
			admitted++
		}
		if p.scores[i] < faint {
			p.lines[i].admitted = false // so that no pair can bring it in
		}
	}
	for _, words := range s.pairs {
		if holders := p.countPair(words); holders > 0 {
			p.credit(s, keyword{weight: pairShare * rarity(holders, admitted)})
		}
	}
}

// best returns the admitted lines that are worth most for their length.
func (p *passages) best(s *search, limit int) []hit {
	if clear(p.counts); s.when {
		p.count(func(r run) [][]posting { return [][]posting{r.scope.segments[r.number].holders(timeTerm)} })
	}
	if s.focus.crowding > 0 {
		p.spread(p.scores, extent{to: len(p.lines)})
	}
	top := best{limit: limit}
	for _, r := range p.runs {
		for place := r.from; place < r.to; place++ {
			i := r.first + place - r.from
			if !p.lines[i].admitted {
				continue
			}
			score := p.scores[i] * p.weights[i]
			if p.counts[i] > 0 {
				score *= timelyBoost
			}
			if s.focus.crowding > 0 {
				score *= power(p.stretch[i], -s.focus.crowding)
			}
			top.offer(hit{r.scope, seqOf(r.number, place), score})
		}
	}
	return top.sorted()
}
