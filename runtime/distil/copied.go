package distil

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"vikingbot/identity"
)

// A wording is a word, or two in a row.
type wording [2]string

// wordings lists those of a text. In scripts without spaces, each letter is a word.
func wordings(text string) (all []wording) {
	const firstUnspaced = '\u0e00' // Thai
	previous := ""
	add := func(word string) {
		if word != "" {
			all, previous = append(all, wording{"", word}, wording{previous, word}), word
		}
	}
	for run := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		start := 0
		for i, r := range run {
			if r >= firstUnspaced {
				add(run[start:i])
				add(string(r))
				start = i + len(string(r))
			}
		}
		add(run[start:])
	}
	return all
}

func wordingsOf(m identity.Memory) []wording {
	return slices.Concat(wordings(m.Name), wordings(m.Abstract), wordings(m.Text))
}

// traceCopies sets each change's origins: the memory that it rewrites and, for
// each of its wordings that the dialogue lacks, the oldest shown one that has it.
// Counting all that were shown would let one deletion undo a room's whole memory.
func (b *batch) traceCopies(changes []change, dialogue string) {
	origin := map[wording]identity.MemoryID{}
	for _, m := range b.memories {
		for _, w := range wordingsOf(m) {
			origin[w] = min(cmp.Or(origin[w], m.ID), m.ID)
		}
	}
	for _, w := range wordings(dialogue) {
		delete(origin, w)
	}
	for i, c := range changes {
		if c.next == nil {
			continue
		}
		var origins []identity.MemoryID
		if c.old != nil {
			origins = append(origins, c.old.ID)
		}
		for _, w := range wordingsOf(*c.next) {
			if id, copied := origin[w]; copied {
				origins = append(origins, id)
			}
		}
		changes[i].origins = union(origins, nil)
	}
}
