package engage

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

const (
	evidenceChars, evidenceMatches = 2000, 3
	// A message is evidence if it holds this share of a question's subject.
	evidenceShare = 0.75
	// newsWords is the fewest topical words that make a message news.
	newsWords = 3
)

// HoldsEvidence reports whether memory holds a statement that bears on an open
// question, asked in the turn's room. One message must cover most of what is
// asked about, in two words at least; a single word will do only where the
// question asks when and the message says when. For "what did I miss?", any
// news from someone else will do. Times are read in zone.
func HoldsEvidence(ctx context.Context, memory memoryclient.Memory, turn identity.Turn, asked identity.Message, zone *time.Location) (bool, error) {
	found, err := Statements(ctx, memory, turn, memoryclient.Query{
		Text: asked.Text, Asked: asked.Time.In(zone), Budget: evidenceChars, Strict: true,
		Skip: func(id identity.MessageID) bool { return id >= asked.ID },
	})
	if err != nil {
		return false, err
	}
	q := subject(asked.Text)
	return slices.ContainsFunc(found, func(m identity.Message) bool {
		if q.has(catchUp) && m.Speaker.ID == asked.Speaker.ID {
			return false
		}
		said := marked(nil, m.Body())
		return said.bearsOn(&q, m.Speaker.Name)
	}), nil
}

// Statements recalls what people stated, and not what they asked. A question
// matches its own repeats best, so it looks again past those. q must have a Skip.
func Statements(ctx context.Context, memory memoryclient.Memory, turn identity.Turn, q memoryclient.Query) (stated []identity.Message, err error) {
	const looks = 4
	passed, skip := map[identity.MessageID]bool{}, q.Skip
	q.Skip = func(id identity.MessageID) bool { return passed[id] || skip(id) }
	for look, before := 0, -1; look < looks && len(passed) > before; look++ {
		found, err := memory.Recall(ctx, turn, q)
		if err != nil {
			return nil, err
		}
		before, stated = len(passed), nil
		for _, m := range found.Messages {
			if said := marked(nil, m.Body()); m.Kind == identity.Said && said.states() {
				stated = append(stated, m)
			} else {
				passed[m.ID] = true
			}
		}
	}
	return stated, nil
}

// Remembered returns the distilled memories and passages of documents that bear
// on a question, by the measure of [HoldsEvidence]. Neither is news, and a
// lesson from the bot's own work is no fact.
func Remembered(ctx context.Context, library memoryclient.Library, turn identity.Turn, question string) ([]memoryclient.Match, error) {
	q := subject(question)
	if !slices.ContainsFunc(q.words, word.topical) {
		return nil, nil
	}
	matches, err := library.Find(ctx, turn, question, evidenceMatches)
	return slices.DeleteFunc(matches, func(m memoryclient.Match) bool {
		held := marked(nil, cmp.Or(m.Passage, m.Abstract+"\n"+m.Text))
		return m.Type.Lesson() || !held.bearsOn(&q, m.Peer.Name+" "+m.Name)
	}), err
}

// subject is a question's stems, without what leads up to "what did I miss?".
func subject(question string) text {
	q := read(nil, question)
	q.stem()
	for i := slices.IndexFunc(q.words, func(w word) bool { return w.cues&catchUp != 0 }); i > 0; i-- {
		if q.words[i-1].pause {
			q.words = q.words[i:]
			break
		}
	}
	for i, w := range q.words {
		if unicode.IsDigit(rune(w.text[0])) && !strings.Contains(w.text, ".") && q.has(catchUp) {
			q.words[i].cues |= tellsTime // "since 9am", "on 4 March"
		}
	}
	return q
}

// states reports whether the text neither asks nor wonders.
func (t *text) states() bool {
	return t.cues&question == 0 && !t.has(question|wonders) && len(t.words) > 0
}

func (t *text) bearsOn(q *text, speaker string) bool {
	_, topics, _ := t.summary()
	numbered := slices.ContainsFunc(t.words, func(w word) bool {
		return strings.ContainsFunc(w.text, unicode.IsDigit) || w.cues == 0 && amounts()[w.text] > 0
	})
	t.words = append(t.words, split(nil, speaker).words...)
	t.stem()
	var wanted, held, timely float64
	for i, w := range q.words {
		if !w.topical() && w.cues&tellsTime == 0 {
			continue
		}
		worth := 1 - one(w.han)/2          // most Chinese words have two characters
		wanted += worth * one(w.topical()) // a shared time counts, but is not needed
		if !w.han && t.holds(q.words[i:i+1]) || w.han && (i > 0 && t.holds(q.words[i-1:i+1]) || i+1 < len(q.words) && t.holds(q.words[i:i+2])) {
			held, timely = held+worth*one(w.topical()), timely+worth*one(!w.topical())
		}
	}
	switch {
	case wanted == 0:
		return q.has(catchUp) && topics.len() >= newsWords
	case held < evidenceShare*wanted, q.has(asksAmount) && !numbered:
		return false
	case q.has(asksTime):
		return (numbered || t.has(tellsTime)) && held >= 1
	}
	return held+timely >= 2 || q.has(catchUp)
}

// holds reports whether the text has a run of words. A stem also matches a
// longer one, as "block" does "blocker".
func (t *text) holds(run []word) bool {
	const shortest, mostAdded = 4, 3
	alike := func(a, b word) bool {
		short, long := min(a.text, b.text), max(a.text, b.text)
		return short == long || !a.han && len(short) >= shortest && len(long) <= len(short)+mostAdded && strings.HasPrefix(long, short)
	}
	for i := 0; i+len(run) <= len(t.words); i++ {
		if slices.EqualFunc(t.words[i:i+len(run)], run, alike) {
			return true
		}
	}
	return false
}

func (t *text) stem() {
	stemmer := snowballstem.NewEnv("")
	for i, w := range t.words {
		if !w.han {
			stemmer.SetCurrent(w.text)
			english.Stem(stemmer)
			t.words[i].text = stemmer.Current()
		}
	}
}
