package local

import (
	"context"
	"slices"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

// A bench holds the buffers of one search or one piece of indexing.
type bench struct {
	*analyzer
	passages passages
	found    [][]posting
}

// Recall implements memoryclient.Memory.
func (s *Store) Recall(ctx context.Context, turn identity.Turn, q memoryclient.Query) (none memoryclient.Recollection, err error) {
	if skipsAll(turn, q) {
		return none, nil
	} else if q.Transcript == nil {
		q.Transcript = memoryclient.NewTranscript(turn, q.Asked.Location())
	}
	var scopes []*scope
	for grant := range turn.Grants() {
		x, err := s.index(ctx, grant.Room)
		if err != nil {
			return none, err
		}
		scopes = append(scopes, newScope(x, grant, turn, q))
	}
	b := s.benches.Get().(*bench)
	defer s.benches.Put(b)
	search := search{question: b.question(q), scopes: scopes, strict: q.Strict, found: b.found}
	if s.embedder != nil && !q.Strict && len(search.terms) > 0 {
		search.likeness = s.likeness(ctx, q.Text, scopes, turn.Room().ID)
	}
	wanted := affordable(search.rank(&b.passages, mostLines(q.Budget)), q)
	if b.found = search.found; len(wanted) == 0 {
		return none, nil
	}

	// The text comes from the journal, so a stale index cannot show what is gone.
	messages, err := s.journal.Messages(slices.Sorted(slices.Values(wanted)))
	if err != nil {
		return none, err
	}
	messages = slices.DeleteFunc(messages, func(m identity.Message) bool { return !m.Kind.Dialogue() || !turn.MayReadMessage(m) })
	for i, m := range messages {
		if tooLong(utf8.RuneCountInString(m.Body()), q.Budget) {
			messages[i].Content = b.excerpt(m.Content, search.keywords, excerptChars(q.Budget))
		}
	}
	return fit(messages, wanted, q), nil
}

// skipsAll reports whether a query leaves out all that its turn may read, as in a
// chat that has just begun. That needs no index.
func skipsAll(turn identity.Turn, q memoryclient.Query) bool {
	own := turn.Room()
	for grant := range turn.Grants() {
		if grant.Room.ID != own.ID && grant.Room.Head > 0 {
			return false
		}
	}
	for seq := range own.Head {
		if q.Skip == nil || !q.Skip(own.ID.At(seq+1)) {
			return false
		}
	}
	return true
}
