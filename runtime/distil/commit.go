package distil

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// commit stores a result and moves the cursor, or else fails with errStale.
func (b *batch) commit(tx *journal.Tx, r result) error {
	if ok, err := b.current(tx); !ok || err != nil {
		return cmp.Or(err, errStale)
	}
	// What went into the origins is read before any change can remove one.
	edits := make([]edit, len(r.changes))
	for i, c := range r.changes {
		inherited, err := tx.ShownFor(c.origins)
		if edits[i] = (edit{c, inherited}); err != nil {
			return err
		}
	}
	// Additions come last, to be compared with the memories as they then stand.
	var additions []edit
	for _, e := range edits {
		if e.old == nil {
			additions = append(additions, e)
		} else if err := b.apply(tx, e); err != nil {
			return err
		}
	}
	if err := b.add(tx, additions); err != nil {
		return err
	}
	for _, s := range r.styles {
		if err := tx.LearnStyle(s.message, s.facet, s.value); err != nil {
			return err
		}
	}
	if b.old {
		if err := tx.Undefer(b.first, b.last); err != nil {
			return err
		}
	}
	cause := ""
	if r.problem != nil {
		cause = strings.ReplaceAll(r.problem.Error(), "\n", "; ")
	}
	return errors.Join(b.recount(tx), tx.MarkDistilled(b.turn.Agent(), b.first, b.last, cause))
}

// current reports whether the batch is still next, and nothing that was shown has changed.
func (b *batch) current(tx *journal.Tx) (bool, error) {
	room := b.turn.Room()
	if _, err := tx.RoomByID(room.ID); err != nil {
		return false, journal.IgnoreMissing(err)
	}
	next, err := nextRun(tx.Reader, room.ID, b.turn.Agent(), b.old, int(b.last-b.first)+1)
	if err != nil || next.first != b.first || slices.ContainsFunc(next.only, func(id identity.MessageID) bool { return !b.fresh(id) }) {
		return false, err
	}
	revised, err := tx.Revised(room.ID, room.Revision)
	if err != nil || slices.ContainsFunc(revised, func(id identity.MessageID) bool { return id >= b.first-leadIn && id <= b.last }) {
		return false, err
	}
	for reply, shown := range b.outcomes {
		if feedback, err := tx.FeedbackOn(reply); err != nil || len(feedback) != len(shown.feedback) {
			return false, err
		}
	}
	shelf, err := tx.ShelfRevision(room.ID)
	return shelf == b.shelf, err
}

// An edit is a change, with the messages that went into its origins.
type edit struct {
	change
	inherited []journal.Run
}

// write stores a memory in the model's words, which may come from any message
// that it was shown, or from those that went into its origins.
func (b *batch) write(tx *journal.Tx, e edit) (identity.MemoryID, error) {
	id, err := tx.Remember(*e.next)
	if err != nil {
		return 0, err
	}
	return id, tx.Shown(id, append(e.inherited, journal.Run{First: b.messages[0].ID, Last: b.messages[len(b.messages)-1].ID}))
}

func (b *batch) apply(tx *journal.Tx, e edit) error {
	if e.next == nil {
		return tx.Drop(*e.old)
	}
	id, err := b.write(tx, e)
	if err != nil || e.old.ID == id {
		return err
	}
	return tx.Supersede(*e.old, id)
}

// add stores the memories that are new. One that is said again only adds its
// evidence, and one that was made of the same messages before is left out.
func (b *batch) add(tx *journal.Tx, additions []edit) error {
	if len(additions) == 0 {
		return nil
	}
	before, err := tx.Citing(b.first, b.last)
	if err != nil {
		return err
	}
	shelf, err := tx.Saying(b.turn.Room().ID, func(abstract string) bool {
		return slices.ContainsFunc(additions, func(e edit) bool { return sameWords(abstract, e.next.Abstract) })
	})
	for _, e := range additions {
		m := *e.next
		alike := func(o identity.Memory) bool { return o.Agent == m.Agent && o.Type == m.Type && o.Peer.ID == m.Peer.ID }
		saysIt := func(o identity.Memory) bool {
			return alike(o) && sameWords(o.Abstract, m.Abstract) && (m.Text == "" || m.Text == o.Text)
		}
		made := slices.ContainsFunc(before, func(o identity.Memory) bool {
			return alike(o) && len(union(o.Cites, m.Cites)) == len(o.Cites) && (o.Name == m.Name || saysIt(o) || o.SupersededBy != 0)
		})
		if err != nil || made {
			continue
		}
		i := slices.IndexFunc(shelf, saysIt)
		if i < 0 {
			m.ID, err = b.write(tx, e)
			shelf = append(shelf, m)
			continue
		}
		kept := &shelf[i]
		if kept.Cites, kept.Sources = union(kept.Cites, m.Cites), union(kept.Sources, m.Sources); m.Time.After(kept.Time) {
			kept.Time = m.Time
		}
		kept.ID, err = tx.Remember(*kept)
	}
	return err
}

func sameWords(a, b string) bool {
	bare := func(s string) string { return strings.TrimFunc(s, func(r rune) bool { return r == '.' || r == '。' }) }
	return strings.EqualFold(bare(a), bare(b))
}

// recount brings up to date the record of each lesson that cites the batch.
func (b *batch) recount(tx *journal.Tx) error {
	citing, err := tx.Citing(b.first, b.last)
	for _, m := range citing {
		if err != nil || m.SupersededBy != 0 {
			continue
		}
		was := m
		if m.Successes, m.Failures, err = tally(tx.Reader, m); err == nil && (m.Successes != was.Successes || m.Failures != was.Failures) {
			_, err = tx.Remember(m)
		}
	}
	return err
}

func union[ID ~int64](a, b []ID) []ID {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
