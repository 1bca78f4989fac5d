package replica

import (
	"context"
	"errors"
	"slices"
	"time"

	"vikingbot/internal/database"
	"vikingbot/internal/journal"
)

// lookAfter is how many beats pass between looks at a lease that nothing says is free.
const lookAfter = 6

// Take implements Leases.
func (c *Crew) Take(term context.Context, name string) error {
	if c.own.take(name) != nil {
		return Held{c.address}
	}
	lease, err := c.roll.Take(term, name)
	if err == nil && lease.Holder != database.Fence(term) {
		err = Held{Address(lease.Address)}
	}
	if err != nil {
		c.own.Release(term, name)
	}
	return err
}

// Release implements Leases. If the database cannot be told, others take the
// lease for this replica's still, and only this one can take it again.
func (c *Crew) Release(term context.Context, name string) {
	_ = c.roll.Release(context.WithoutCancel(term), name)
	c.own.Release(term, name)
}

// Lead implements Leases.
func (c *Crew) Lead(term context.Context, name string, work func(context.Context)) {
	for term.Err() == nil {
		changed := c.Changed()
		lease, err := c.roll.Lease(name) // a look holds up nobody's writes
		free := errors.Is(err, journal.ErrNotFound) || lease.Holder == database.Fence(term)
		if free && c.mayLead() && c.Take(term, name) == nil && c.lead(term, name, work) {
			return
		}
		select {
		case <-term.Done():
		case <-changed:
		case <-time.After(lookAfter * c.Beat):
		}
	}
}

func (c *Crew) mayLead() bool {
	return c.Sure() && (!c.Guest || !slices.ContainsFunc(c.known(), func(m mate) bool { return m.Open }))
}

// lead runs work for as long as its lease is sure, and reports whether it ended by itself.
func (c *Crew) lead(term context.Context, name string, work func(context.Context)) bool {
	defer c.TellAll(freed, nil)
	defer c.Release(term, name)
	ctx, stop := context.WithCancel(term)
	defer stop()
	go func() {
		for sleep(ctx, c.sureness()) && c.mayLead() {
			continue
		}
		stop()
	}()
	work(ctx)
	return ctx.Err() == nil
}

// Holders says who has each lease that is held.
func (c *Crew) Holders() (map[string]Address, error) {
	leases, err := c.roll.Leases()
	holders := make(map[string]Address, len(leases))
	for _, l := range leases {
		holders[l.Name] = Address(l.Address)
	}
	return holders, err
}

// Annotate tells all replicas something of a lease, for as long as this one holds it.
func (c *Crew) Annotate(term context.Context, name, note string) error {
	return c.roll.Annotate(term, name, note)
}

// Note is what another replica says of its lease. It is empty unless that one
// has shown steady signs of life, up to just now.
func (c *Crew) Note(name string) string {
	lease, err := c.roll.Lease(name)
	if err != nil || !c.Sure() || Address(lease.Address) == c.address ||
		!slices.ContainsFunc(c.known(), func(m mate) bool { return m.ID == lease.Holder && m.missed < doubtAfter && m.seen >= believeAfter }) {
		return ""
	}
	return lease.Note
}

// Alive lists the replicas that are running. It watches them for a few beats,
// and so is for commands.
func (c *Crew) Alive(ctx context.Context) (alive []journal.Replica, err error) {
	first, err := c.roll.Replicas()
	for i := 0; i < doubtAfter && len(alive) < len(first) && err == nil && sleep(ctx, c.Beat); i++ {
		alive, err = c.roll.Replicas()
		alive = slices.DeleteFunc(alive, func(r journal.Replica) bool { return slices.Contains(first, r) })
	}
	return alive, errors.Join(err, ctx.Err())
}
