package local

import (
	"slices"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

// Limits narrow a reminder. The zero value limits nothing.
type Limits struct {
	// Most is how many memories of a type it may hold.
	Most map[identity.MemoryType]int
	// LessonChars, if set, bounds the text of its lessons.
	LessonChars int
}

// withHints adds what another search has found, with scores up to 1, to what our
// own has. Each search's best counts alike, and a memory that both found comes first.
func withHints(turn identity.Turn, all []scored, hints []memoryclient.Match, terms []term) []scored {
	if len(hints) == 0 {
		return all
	}
	hints = slices.DeleteFunc(slices.Clone(hints), func(h memoryclient.Match) bool { return h.Score <= 0 || !turn.MayReadMemory(h.Memory) })
	var ours, theirs float64
	for _, s := range all {
		ours = max(ours, s.score)
	}
	for _, h := range hints {
		theirs = max(theirs, h.Score)
	}
	if ours == 0 {
		ours = 1
	}
	for i, h := range hints {
		score := h.Score / theirs * ours
		if at := slices.IndexFunc(all, func(s scored) bool { return s.memory.ID == h.ID }); at >= 0 {
			all[at].score = max(all[at].score, score) + min(all[at].score, score)/4
		} else if s := newShelf([]identity.Memory{h.Memory}); len(s.passages) > 0 {
			best := scored{passage: &s.passages[0]}
			for _, p := range scorePassages([]view{s.view(turn)}, terms) {
				if p.score > best.score {
					best = p
				}
			}
			all = append(all, scored{&hints[i].Memory, best.passage, score})
		}
	}
	return all
}
