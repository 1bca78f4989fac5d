package engage

import (
	"slices"
	"strings"

	"vikingbot/identity"
)

// A name is a display name's words run together, and its first word if a
// person could be called by that alone.
type name struct{ display, whole, first string }

// nameAmong is nameOf for a speaker, which their recent messages may have already.
func nameAmong(recent []Heard, speaker identity.Peer) *name {
	for i := len(recent) - 1; i >= 0; i-- {
		if h := &recent[i]; h.speaker == speaker.ID && h.name != nil && h.name.display == speaker.Name {
			return h.name
		}
	}
	return nameOf(speaker.Name)
}

func nameOf(display string) *name {
	n := &name{display: display}
	var buffer [8]word
	words := split(buffer[:0], display[:min(len(display), headBytes)]).words
	for _, w := range words {
		n.whole += w.text
	}
	if len(words) > 1 && !words[0].han && len(words[0].text) > 2 && lexicon()[words[0].text] == nil {
		n.first = words[0].text
	}
	return n
}

// spells is how many of the first words make up name, or zero.
func spells(words []word, name string) int {
	for i := range words {
		rest, ok := strings.CutPrefix(name, words[i].text)
		if !ok {
			break
		} else if name = rest; name == "" {
			return i + 1
		}
	}
	return 0
}

// findBot marks the bot's name, and reports whether it is used to call the bot.
func (t *text) findBot(self Self) (called bool) {
	for i := range t.words {
		for _, name := range self.names {
			if name[0] != t.words[i].text[0] {
				continue
			}
			n := spells(t.words[i:], name)
			if n == 0 {
				if t.words[i].cues == 0 && strings.TrimSuffix(t.words[i].text, "s") == name { // a possessive
					t.cues |= aboutBot
				}
				continue
			}
			if t.words[i].at || t.calls(i, i+n) && (t.words[i+n-1].pause || t.words[i+n].cues != 0 || t.cues&question != 0) {
				called = true
			} else if t.describes(i, i+n) && t.cues&question == 0 {
				t.cues |= aboutBot
			}
			for j := i; j < i+n; j++ {
				t.words[j].cues = namesBot
			}
		}
	}
	return called
}

// calls reports whether the name in words[from:to] stands where one calls
// somebody: at the opening, or set apart from the sentence.
func (t *text) calls(from, to int) bool {
	if t.describes(from, to) {
		return false
	} else if from <= t.start() {
		return true
	}
	if before := t.words[from-1]; t.words[to-1].pause {
		return before.pause && (to == len(t.words) || t.cues&question != 0 || t.has(you|question|request|thanks|corrects)) || before.cues&thanks != 0 || to == len(t.words) && t.has(you) && before.cues&governs == 0
	}
	return t.words[from-1].pause && t.words[to].cues&(request|question|you) != 0
}

// describes reports whether the name in words[from:to] is the subject or the
// object of its sentence.
func (t *text) describes(from, to int) bool {
	if from > 0 && !t.words[from-1].pause && t.words[from-1].cues&(governs|thanks) == governs {
		return true
	} else if t.words[to-1].pause {
		return false
	}
	next := t.words[to]
	return next.cues&(predicate|request) == predicate || next.cues == 0 && (strings.HasSuffix(next.text, "ed") || strings.HasSuffix(next.text, "s"))
}

func (t *text) has(c cue) bool {
	return slices.ContainsFunc(t.words, func(w word) bool { return w.cues&c != 0 })
}

// findOther is the person whom the text calls, if any.
func (t *text) findOther(recent []Heard, speaker identity.PeerID) identity.PeerID {
	start := t.start()
	for i, w := range t.words {
		// Names are looked for only where they could call someone.
		if w.cues&(namesBot|toRoom) != 0 || !w.at && i > start && i < len(t.words)-3 && !t.words[i-1].pause {
			continue
		}
		who, n := t.personAt(i, recent, speaker)
		switch {
		case n == 0:
		case w.at && (i <= start || t.words[i-1].cues&governs == 0), t.calls(i, i+n):
			return who
		case w.at:
			t.cues |= namesOther
		}
	}
	// "Priya, ..." may call someone who has not spoken.
	for i := start; i < min(start+3, len(t.words)-1) && t.words[i].topical() && (i == start || t.words[i].han); i++ {
		if t.words[i].pause {
			t.cues |= label
		}
	}
	if t.cues&command != 0 && speaker != theBot {
		return stranger
	}
	return nobody
}

// personAt is who is named at words[i], and in how many words.
func (t *text) personAt(i int, recent []Heard, speaker identity.PeerID) (identity.PeerID, int) {
	w := t.words[i]
	for j := len(recent) - 1; j >= 0; j-- {
		h := &recent[j]
		if h.initial != w.text[0] || h.speaker == speaker {
			continue
		}
		n := spells(t.words[i:], h.name.whole)
		if n == 0 && h.name.first == w.text {
			n = 1
		}
		// A person called Will is not called by "will it work?".
		if n > 1 || n == 1 && (w.cues == 0 || w.at || i == 0 && w.pause) {
			return h.speaker, n
		}
	}
	if w.at {
		return stranger, 1
	}
	return nobody, 0
}
