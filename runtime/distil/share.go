package distil

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// ownTask takes the place of wholeTask where a server learns the rest.
const ownTask = "# Write down, as JSON, only styles and lessons from the colleague's own work. Give no profile, preference, entity, event or decision."

// divide reports whether a server learns all but styles and lessons from a batch,
// which it ends where that changes. So each message is learnt from once.
func (d *Distiller) divide(ctx context.Context, b *batch) (leaves bool, err error) {
	first := slices.IndexFunc(b.messages, func(m identity.Message) bool { return b.fresh(m.ID) })
	if first < 0 || d.Leaves == nil {
		return false, nil
	} else if shared, err := d.agree(ctx, b); !shared || err != nil {
		return false, err
	}
	live, err := d.Journal.Live(journal.Run{First: b.first, Last: b.last})
	sent := func(id identity.MessageID) bool {
		return slices.ContainsFunc(live, func(m identity.Message) bool { return m.ID == id })
	}
	leaves = sent(b.messages[first].ID)
	if end := slices.IndexFunc(b.messages, func(m identity.Message) bool { return b.fresh(m.ID) && sent(m.ID) != leaves }); end >= 0 {
		b.last, b.messages = b.messages[end].ID-1, b.messages[:end]
	}
	return leaves, err
}

// agree settles which of a batch's messages are a server's, and reports whether
// any may be. One that is turned off keeps only what it has learnt.
func (d *Distiller) agree(ctx context.Context, b *batch) (shared bool, err error) {
	if d.Leaves(b.turn.Room()) {
		return true, d.Journal.EnrolSync(ctx)
	} else if enrolled, err := d.Journal.Enrolled(); !enrolled || err != nil {
		return false, err
	}
	return true, d.Journal.Write(ctx, func(tx *journal.Tx) (err error) {
		if b.only == nil {
			return tx.KeepUnsent(journal.Run{First: b.first, Last: b.last})
		}
		for _, id := range b.only {
			err = errors.Join(err, tx.KeepUnsent(journal.Run{First: id, Last: id}))
		}
		return err
	})
}

// askOwn is ask for styles and lessons alone, which come of talk with the agent.
func (d *Distiller) askOwn(ctx context.Context, b *batch) (r result, err error) {
	if !slices.ContainsFunc(b.messages, func(m identity.Message) bool { return b.fresh(m.ID) && m.Kind != identity.Said }) {
		return r, nil
	}
	r, err = d.ask(ctx, b, ownTask)
	r.changes = slices.DeleteFunc(r.changes, func(c change) bool { return !cmp.Or(c.next, c.old).Type.Lesson() })
	return r, err
}
