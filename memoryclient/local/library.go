package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

// A Library is the distilled memories and the resources in our own database.
// It is safe for concurrent use.
type Library struct {
	journal *journal.Journal
	shelves *shelves
	// persona is shown in the tree. Only the operator can change it.
	persona func() map[string]string
}

var _ memoryclient.Library = (*Library)(nil)

// NewLibrary returns a journal's library. persona, if set, gives the texts of
// files such as "soul", by name.
func NewLibrary(j *journal.Journal, persona func() map[string]string) *Library {
	return &Library{journal: j, shelves: newShelves(j), persona: persona}
}

// Tree implements memoryclient.Library.
func (l *Library) Tree(_ context.Context, turn identity.Turn) (memoryclient.Tree, error) {
	return l.TreeWith(turn, nil)
}

// TreeWith is Tree with more memories, which the turn may read.
func (l *Library) TreeWith(turn identity.Turn, memories []identity.Memory) (memoryclient.Tree, error) {
	trees, err := l.shelves.trees(turn)
	if l.persona != nil {
		for name, text := range l.persona() {
			memories = append(memories, identity.Memory{Agent: turn.Agent(), Name: name, Abstract: "Set by the operator.", Text: text})
		}
	}
	return memoryclient.NewTree(turn.Agent(), memories).Join(trees...), err
}

// Find implements memoryclient.Library.
func (l *Library) Find(_ context.Context, turn identity.Turn, text string, limit int) ([]memoryclient.Match, error) {
	return l.FindWith(turn, text, nil, limit)
}

// FindWith is Find, helped by what another search has found.
func (l *Library) FindWith(turn identity.Turn, text string, hints []memoryclient.Match, limit int) ([]memoryclient.Match, error) {
	shelves, err := l.shelves.of(turn)
	terms := newAnalyzer().terms(nil, text)
	return topMatches(withHints(turn, scorePassages(shelves, terms), hints, terms), limit, func(*identity.Memory) bool { return true }), err
}

// A scored passage is one that holds a term of the query.
type scored struct {
	memory  *identity.Memory
	passage *passage
	score   float64
}

// scorePassages scores what may be read by BM25. What may not has no part in it.
func scorePassages(shelves []view, terms []term) (all []scored) {
	const k1, b, usualLength = 1.2, 0.5, 40
	terms = slices.Compact(slices.Sorted(slices.Values(terms)))
	passages, most, holders := 0, 0, make([]int, len(terms))
	for _, s := range shelves {
		passages, most = passages+s.size, max(most, len(s.passages))
		for i, t := range terms {
			for range s.holding(t) {
				holders[i]++
			}
		}
	}
	scores := make([]float64, most)
	for _, s := range shelves {
		for i, t := range terms {
			rarity := math.Log(1 + (float64(passages-holders[i])+0.5)/(float64(holders[i])+0.5))
			for p, count := range s.holding(t) {
				scores[p] += rarity * count / (count + k1*(1-b+b*float64(s.passages[p].length)/usualLength))
			}
		}
		for p, score := range scores[:len(s.passages)] {
			if score > 0 {
				all, scores[p] = append(all, scored{&s.memories[s.passages[p].memory], &s.passages[p], score}), 0
			}
		}
	}
	return all
}

// topMatches ranks the passages of some memories, the later first among equals.
func topMatches(all []scored, limit int, wanted func(*identity.Memory) bool) []memoryclient.Match {
	var ranked []scored
	cut := func() {
		slices.SortStableFunc(ranked, func(x, y scored) int {
			return cmp.Or(cmp.Compare(y.score, x.score), cmp.Compare(y.memory.ID, x.memory.ID))
		})
		ranked = ranked[:min(len(ranked), limit)]
	}
	floor := 0.0
	for _, s := range all {
		if limit < 1 || s.score < floor || !wanted(s.memory) {
			continue
		}
		if ranked = append(ranked, s); len(ranked)/2 > limit {
			cut()
			floor = ranked[limit-1].score
		}
	}
	cut()
	matches := make([]memoryclient.Match, len(ranked))
	for i, s := range ranked {
		if matches[i] = (memoryclient.Match{Memory: *s.memory, Score: s.score / ranked[0].score}); s.memory.Type == identity.Resource {
			matches[i].Passage = s.passage.text
		}
	}
	return matches
}

// Trace implements memoryclient.Library.
func (l *Library) Trace(_ context.Context, turn identity.Turn, m identity.Memory) ([]identity.Message, []identity.Memory, error) {
	evidence, err := l.journal.Messages(m.Cites)
	if err != nil {
		return nil, nil, err
	}
	history, err := l.journal.History(m.ID)
	return slices.DeleteFunc(evidence, func(e identity.Message) bool { return !e.Kind.Dialogue() || !turn.MayReadMessage(e) }),
		slices.DeleteFunc(history, func(h identity.Memory) bool { return !turn.MayReadMemory(h) }), err
}

// Forget implements memoryclient.Library.
func (l *Library) Forget(ctx context.Context, turn identity.Turn, m identity.Memory) error {
	return l.journal.Write(ctx, func(tx *journal.Tx) error {
		// It may have changed hands since the caller read it.
		stored, err := tx.Memories([]identity.MemoryID{m.ID})
		switch {
		case err != nil || len(stored) == 0 && m.ID != 0:
			return err
		case len(stored) == 0 || !memoryclient.MayForget(turn, stored[0]):
			return memoryclient.ErrNotYours
		case stored[0].Room == 0 && stored[0].Agent == "": // the whole account's
			if confined, err := tx.Confined(turn.Speaker().ID); confined || err != nil {
				return cmp.Or(err, memoryclient.ErrNotYours)
			}
		}
		return tx.Forget(stored[0])
	})
}

// MaxResourceChars is the longest document: about a thousand pages.
const MaxResourceChars = 2_000_000

// Add implements memoryclient.Library.
func (l *Library) Add(ctx context.Context, turn identity.Turn, name, text string, sources []identity.RoomID) (identity.Memory, error) {
	if turn.Role() < identity.Member {
		return identity.Memory{}, errors.New("guests cannot add resources")
	}
	return l.put(ctx, identity.Memory{Room: turn.Room().ID, Peer: turn.Speaker(), Name: name, Text: text, Sources: sources})
}

// Share keeps a document for the account or a team, on the operator's word, in
// place of any shared one of that name.
func (l *Library) Share(ctx context.Context, name, text string, sharing identity.Sharing) (identity.Memory, error) {
	return l.put(ctx, identity.Memory{Sharing: sharing, Name: name, Text: text})
}

// Instruct keeps a part of an agent's persona as a document for all its rooms, and no other agent's.
func (l *Library) Instruct(ctx context.Context, agent identity.AgentID, name, text string) (identity.Memory, error) {
	return l.put(ctx, identity.Memory{Agent: agent, Sharing: identity.Sharing{Public: true}, Name: name, Text: text})
}

// ResourceName is a path as a resource is named.
func ResourceName(name string) string {
	parts := strings.FieldsFunc(strings.TrimPrefix(name, memoryclient.Resources), func(r rune) bool { return r == '/' || r == '\\' })
	for i, part := range parts {
		extension := path.Ext(part)
		if parts[i] = memoryclient.Slug(strings.TrimSuffix(part, extension)); len(extension) > 1 {
			parts[i] += "." + memoryclient.Slug(extension)
		}
	}
	return cmp.Or(strings.Join(parts, "/"), "untitled")
}

func (l *Library) put(ctx context.Context, m identity.Memory) (identity.Memory, error) {
	if m.Text = strings.TrimSpace(m.Text); m.Text == "" {
		return m, errors.New("the document holds no text")
	} else if utf8.RuneCountInString(m.Text) > MaxResourceChars {
		return m, fmt.Errorf("the document is longer than %d characters", MaxResourceChars)
	}
	title, _, _ := strings.Cut(m.Text, "\n")
	m.Type, m.Name, m.Abstract, m.Time = identity.Resource, ResourceName(m.Name), memoryclient.Clip(strings.Trim(title, "# \r"), 160), time.Now()
	stored := m
	err := l.journal.Write(ctx, func(tx *journal.Tx) error {
		earlier, err := tx.Resource(m.Room, m.Name)
		if err == nil && earlier.Text == m.Text && earlier.Sharing == m.Sharing && earlier.Agent == m.Agent {
			stored = earlier
			return nil
		} else if err == nil {
			err = tx.Drop(earlier)
		}
		if err = journal.IgnoreMissing(err); err == nil {
			stored.ID, err = tx.Remember(m)
		}
		return err
	})
	return stored, err
}
