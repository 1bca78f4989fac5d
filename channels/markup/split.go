package markup

import (
	"sort"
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
	end := len(s.doc.text)
	// Double the reach until it is too far, so that the work is bounded by
	// the size of the part and not by what is left.
	fitting, tooFar := from, end
	for reach := s.Limit + 1; ; reach *= 2 {
		tooFar = s.runeStart(min(from+reach, end))
		if s.Limit == 0 && s.MaxTables == 0 {
			tooFar = end
		}
		part, ok := s.part(from, tooFar)
		if !ok {
			break
		}
		if tooFar == end {
			return part, end
		}
		fitting = tooFar
	}
	fitting += sort.Search(tooFar-fitting, func(i int) bool {
		_, ok := s.part(from, s.runeStart(fitting+i+1))
		return !ok
	})
	// A shorter excerpt can render longer, as when a table becomes native.
	for {
		to := s.cut(from, s.runeStart(fitting))
		if part, ok := s.part(from, to); ok || to > fitting {
			return part, to
		}
		fitting = from + (to-from)*7/8
	}
}

// part renders text[from:to], and reports whether it fits.
func (s splitter) part(from, to int) (Part, bool) {
	unmarked := excerpt{plain, s.doc, from, to}.render()
	part := Part{
		Text:  excerpt{s.Dialect, s.doc, from, to}.render(),
		Plain: s.Dialect.mute(unmarked, 0, len(unmarked)),
	}
	tables := 0
	for _, l := range s.doc.leavesIn(from, to) {
		if l.table != nil {
			tables++
		}
	}
	return part, s.fits(part) && (s.MaxTables == 0 || tables <= s.MaxTables)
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
	_, ok := s.part(l.start, l.end+1)
	return ok
}
