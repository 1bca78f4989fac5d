package markup

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v3/graphemes"
)

// A splitter cuts one document into parts. It measures each candidate as
// rendered, so that fences, tags and escapes all count.
type splitter struct {
	Format
	doc *document
}

func (s splitter) parts() []Part {
	var parts []Part
	for from := 0; from < len(s.doc.text); {
		part, to := s.next(from)
		if strings.TrimSpace(part.Plain) != "" {
			parts = append(parts, part)
		}
		from = to
	}
	return parts
}

// next returns the part that starts at from, and where it ends.
func (s splitter) next(from int) (Part, int) {
	last := s.furthest(from)
	if last.to == len(s.doc.text) {
		return last.part, last.to
	}
	// A shorter excerpt can render longer, as when a table becomes native.
	for furthest := last.to; ; {
		t := s.try(from, s.cut(from, s.runeStart(furthest)))
		if s.holds(t.size) || t.to > furthest {
			return t.part, t.to
		}
		furthest = from + (t.to-from)*7/8
	}
}

// A trial is a candidate for a part, and where it ends.
type trial struct {
	part     Part
	to, size int
}

// try renders text[from:to], less a character that this would cut in two.
func (s splitter) try(from, to int) trial {
	end := s.runeStart(to)
	unmarked := excerpt{plain, s.doc, from, end}.render()
	part := Part{Text: excerpt{s.Dialect, s.doc, from, end}.render(), Plain: s.Dialect.mute(unmarked, 0, len(unmarked))}
	return trial{part, to, s.size(part)}
}

// furthest finds a part that starts at from and fits. It holds all that is
// left if that fits, and else is full, or nearly.
func (s splitter) furthest(from int) trial {
	end := s.doc.afterTables(from, s.MaxTables)
	if s.Limit == 0 {
		return s.try(from, end)
	}
	// Double the reach until it is too far, so that the work is bounded by
	// the size of the part and not by what is left.
	fitting, tooFar := trial{to: from}, s.try(from, min(from+s.Limit+1, end))
	for s.holds(tooFar.size) {
		if fitting = tooFar; fitting.to == end {
			return fitting
		}
		tooFar = s.try(from, min(2*fitting.to-from, end))
	}
	// Size mostly grows evenly. Where it does not, every third step halves the range.
	slack := s.Limit / 64
	for step := 1; fitting.size < s.Limit-slack && tooFar.to-fitting.to > 1; step++ {
		width := tooFar.to - fitting.to
		more := width * (s.Limit - slack/2 - fitting.size) / (tooFar.size - fitting.size)
		if step%3 == 0 {
			more = width / 2
		}
		if t := s.try(from, fitting.to+max(more, 1)); s.holds(t.size) {
			fitting = t
		} else {
			tooFar = t
		}
	}
	// The slack must not cost a block its end.
	if first := s.doc.leavesIn(from, tooFar.to); len(first) > 0 && fitting.to < first[0].end && first[0].end < tooFar.to {
		if t := s.try(from, first[0].end); s.holds(t.size) {
			return t
		}
	}
	return fitting
}

func (s splitter) runeStart(i int) int {
	for i < len(s.doc.text) && !utf8.RuneStart(s.doc.text[i]) {
		i--
	}
	return i
}

// cut chooses where to end a part that starts at from and can reach furthest.
// It returns more than furthest only when not one character fits.
func (s splitter) cut(from, furthest int) int {
	text := s.doc.text
	leaves := s.doc.leavesIn(from, furthest+1)
	half := from + (furthest-from)/2
	if len(leaves) > 0 {
		last := leaves[len(leaves)-1]
		if last.end <= furthest && furthest > from {
			return furthest
		}
		// A block moves whole to the next part if that wastes little, or keeps it in one piece.
		if last.start > from && (last.start >= half || s.fitsAlone(last)) {
			if n := len(leaves); n > 2 && leaves[n-2].kind == heading && leaves[n-2].start >= half {
				return leaves[n-2].start // The heading goes with it.
			}
			return last.start
		}
	}
	prose := len(leaves) == 0 || leaves[len(leaves)-1].kind != codeBlock
	var lineEnd, sentence, word, grapheme int
	var previous rune
	// Looking one character further shows whether a grapheme ends at furthest.
	for g := graphemes.FromString(text[from:min(furthest+utf8.UTFMax, len(text))]); g.Next() && from+g.End() <= furthest; {
		grapheme = from + g.End()
		r, _ := utf8.DecodeRuneInString(g.Value())
		switch {
		case r == '\n':
			if grapheme >= half || !prose {
				lineEnd = grapheme
			}
		case grapheme < half:
		case strings.ContainsRune("。！？", r), r == ' ' && unicode.Is(unicode.Sentence_Terminal, previous):
			sentence = grapheme
		case r == ' ', strings.ContainsRune("，、；：", r):
			word = grapheme
		}
		previous = r
	}
	for _, at := range []int{lineEnd, sentence, word, grapheme, furthest} {
		if at > from {
			return at
		}
	}
	_, size := utf8.DecodeRuneInString(text[from:])
	return from + size
}

func (s splitter) fitsAlone(l leaf) bool {
	if s.Limit > 0 && l.end-l.start > s.Limit*utf8.UTFMax {
		return false
	}
	return s.holds(s.try(l.start, l.end+1).size)
}
