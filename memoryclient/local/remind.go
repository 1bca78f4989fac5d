package local

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

const (
	// weakest is the least score, beside a section's best, that is worth its place.
	weakest = 0.3
	// alike is the share of terms above which two memories of one name say the same.
	alike = 0.8
	// candidates is how many memories each section chooses from.
	candidates = 30
)

// A section is one kind of memory in a reminder.
type section struct {
	heading string
	// share is the most of the budget that it takes.
	share float64
	// first is the layer of its best match. Others start from their overview.
	first memoryclient.Layer
}

// Remind implements memoryclient.Library.
func (l *Library) Remind(_ context.Context, turn identity.Turn, q memoryclient.Query) (memoryclient.Reminder, error) {
	return l.RemindWith(turn, q, nil, Limits{})
}

// RemindWith is Remind within limits, helped by what another search has found.
func (l *Library) RemindWith(turn identity.Turn, q memoryclient.Query, hints []memoryclient.Match, limits Limits) (memoryclient.Reminder, error) {
	shelves, err := l.shelves.of(turn)
	if err != nil || len(shelves)+len(hints) == 0 {
		return memoryclient.Reminder{}, err
	}
	r := reminder{analyzer: newAnalyzer(), transcript: q.Transcript, left: q.Budget * 3 / 4, most: maps.Clone(limits.Most)}
	if r.transcript == nil {
		r.transcript = memoryclient.NewTranscript(turn, q.Asked.Location())
	}
	terms := r.analyzer.question(q).terms
	all := withHints(turn, scorePassages(shelves, terms), hints, terms)

	// What bears on the question leads, and then the latest.
	var known []*identity.Memory
	for _, s := range shelves {
		for speaker := range turn.SpeakerIDs() {
			for _, i := range s.personal[speaker] {
				if s.shows(i) {
					known = append(known, &s.memories[i])
				}
			}
		}
	}
	slices.SortStableFunc(known, func(a, b *identity.Memory) int { return b.Time.Compare(a.Time) })
	about := topMatches(all, candidates, func(m *identity.Memory) bool { return m.Type.Personal() && turn.IsSpeaker(m.Peer.ID) })
	for _, m := range known[:min(len(known), candidates)] {
		about = append(about, memoryclient.Match{Memory: *m, Score: 1})
	}
	r.fill(section{"About the speaker", 0.15, memoryclient.Abstract}, about, q.Budget)
	lessons := min(0.4, float64(cmp.Or(limits.LessonChars, q.Budget))/float64(max(q.Budget, 1)))
	r.fill(section{"What you have learnt from your work", lessons, memoryclient.Full},
		topMatches(all, candidates, func(m *identity.Memory) bool { return m.Type.Lesson() }), q.Budget)
	r.fill(section{"What you remember", 0.25, memoryclient.Overview},
		topMatches(all, candidates, func(m *identity.Memory) bool { return m.Type != identity.Resource && !m.Type.Lesson() }), q.Budget)
	r.fill(section{"From documents", 0.4, memoryclient.Abstract},
		topMatches(all, candidates, func(m *identity.Memory) bool { return m.Type == identity.Resource }), q.Budget)
	return memoryclient.Reminder{Memories: r.memories, Text: strings.Join(r.lines, "\n")}, nil
}

// A reminder is one being filled.
type reminder struct {
	analyzer   *analyzer
	transcript *memoryclient.Transcript
	left       int
	lines      []string
	memories   []identity.Memory
	said       [][]term // by each of memories
	// most is how many more memories of some types it takes.
	most map[identity.MemoryType]int
}

// fill adds a section's best matches, each at the deepest layer that fits.
func (r *reminder) fill(s section, matches []memoryclient.Match, budget int) {
	room := min(int(s.share*float64(budget)), r.left)
	heading, layer := "## "+s.heading+"\n", s.first
	for _, match := range matches {
		m := match.Memory
		places, limited := r.most[m.Type]
		if match.Score < weakest || limited && places == 0 {
			continue
		} else if m.Type == identity.Resource {
			m.Abstract, m.Text = match.Passage, ""
		}
		terms := slices.Compact(slices.Sorted(slices.Values(r.analyzer.terms(nil, m.Abstract+" "+m.Text))))
		if r.repeats(m, terms) {
			continue
		}
		whole := r.transcript.Memory(m, memoryclient.Full)
		for tried := layer; tried >= memoryclient.Abstract; tried-- {
			line := r.transcript.Memory(m, tried)
			if line != whole && !m.Type.Personal() {
				line += " (more in " + memoryclient.Address(m) + ")"
			}
			if cost := utf8.RuneCountInString(heading+line) + 1; cost <= room {
				room, r.left = room-cost, r.left-cost
				r.lines, r.memories, r.said = append(r.lines, heading+line), append(r.memories, match.Memory), append(r.said, terms)
				if heading, layer = "", min(layer, memoryclient.Overview); limited {
					r.most[m.Type]--
				}
				break
			}
		}
	}
}

// repeats reports whether the same owner's memory already says all of it, or
// under the same name much the same. A later one is kept: the word in which it
// differs may be the news.
func (r *reminder) repeats(m identity.Memory, terms []term) bool {
	for i, said := range r.said {
		given, shared := &r.memories[i], 0
		if given.Peer.ID != m.Peer.ID || m.Time.After(given.Time) {
			continue
		}
		for _, t := range terms {
			if _, ok := slices.BinarySearch(said, t); ok {
				shared++
			}
		}
		if shared == len(terms) && (shared > 0 || given.ID == m.ID) || given.Name == m.Name && float64(shared) >= alike*float64(len(terms)+len(said)-shared) {
			return true
		}
	}
	return false
}
