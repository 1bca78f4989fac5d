package distil

import (
	"cmp"
	"context"
	"slices"
	"time"

	"vikingbot/identity"
)

// ownTask takes the place of wholeTask where a server learns the rest.
const ownTask = "# Write down, as JSON, only styles and lessons from the colleague's own work. Give no profile, preference, entity, event or decision."

// leaves reports whether a server learns all but styles and lessons from a batch. It is sent no old history.
func (d *Distiller) leaves(b *batch) bool {
	return d.Leaves != nil && d.Leaves(b.turn.Room()) && slices.ContainsFunc(b.messages, func(m identity.Message) bool { return time.Since(m.Time) < recent })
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
