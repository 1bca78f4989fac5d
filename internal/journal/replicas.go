package journal

import (
	"context"
	"errors"

	"vikingbot/internal/database"
)

// A Replica is one stay of a process among those that share the database.
type Replica struct {
	ID string
	// Address is the process's, and outlasts the stay.
	Address string
	Host    string
	// Folder is the same for replicas that share a data folder.
	Folder string
	// Open is set while it takes on work that others have heard.
	Open  bool
	Beats int64
}

// A Roll is the replicas and their leases, which belong to no account.
type Roll struct{ db *database.DB }

// RollOf returns a database's roll.
func RollOf(db *database.DB) Roll { return Roll{db} }

// Join adds a replica.
func (r Roll) Join(ctx context.Context, self Replica) error {
	return r.db.Write(ctx, func(tx database.Tx) error {
		return tx.Do("INSERT INTO replicas (id, address, host, folder, open, beats) VALUES ($1, $2, $3, $4, $5, 0) ON CONFLICT DO NOTHING",
			self.ID, self.Address, self.Host, self.Folder, self.Open)
	})
}

// Beat shows that a replica is alive, and lists all. It waits behind no other work.
func (r Roll) Beat(self Replica) ([]Replica, error) {
	if _, err := database.Exists(r.db.Urgent(), "UPDATE replicas SET beats = beats + 1, open = $2 WHERE id = $1 RETURNING 1", self.ID, self.Open); err != nil {
		return nil, err
	}
	return replicas(r.db.Urgent())
}

// Replicas lists the replicas, with any that have died and not yet been removed.
func (r Roll) Replicas() ([]Replica, error) { return replicas(r.db) }

func replicas(q database.Querier) ([]Replica, error) {
	return database.All(q, func(row database.Row) (r Replica, err error) {
		err = row.Scan(&r.ID, &r.Address, &r.Host, &r.Folder, &r.Open, &r.Beats)
		return r, err
	}, "SELECT id, address, host, folder, open, beats FROM replicas ORDER BY id")
}

// Remove frees a replica's leases and shuts out its writes, unless it has made
// more than its Beats. It reports whether it did.
func (r Roll) Remove(ctx context.Context, gone Replica) (removed bool, err error) {
	err = r.db.Write(ctx, func(tx database.Tx) error {
		rows, err := tx.Exec("DELETE FROM replicas WHERE id = $1 AND beats <= $2", gone.ID, gone.Beats)
		removed = rows > 0
		return errors.Join(err, tx.Do("DELETE FROM leases WHERE replica NOT IN (SELECT id FROM replicas)"))
	})
	return removed, err
}

// A Lease is something that one replica is in charge of.
type Lease struct {
	Name string
	// Holder is the replica's ID, and Address its process's.
	Holder, Address string
	// Note is what its holder says of it.
	Note string
}

const selectLeases = "SELECT l.name, l.replica, r.address, l.note FROM leases l JOIN replicas r ON r.id = l.replica"

func scanLease(row database.Row) (l Lease, err error) {
	err = row.Scan(&l.Name, &l.Holder, &l.Address, &l.Note)
	return l, err
}

// Lease finds a lease that is held.
func (r Roll) Lease(name string) (Lease, error) {
	return database.One(r.db, scanLease, selectLeases+" WHERE l.name = $1", name)
}

// Leases lists all that are held.
func (r Roll) Leases() ([]Lease, error) { return database.All(r.db, scanLease, selectLeases) }

// Take gives a lease to the replica that fences ctx, if it is free, and returns it either way.
func (r Roll) Take(ctx context.Context, name string) (l Lease, err error) {
	err = r.db.Write(ctx, func(tx database.Tx) (err error) {
		if err = tx.Do("INSERT INTO leases (name, replica) VALUES ($1, $2) ON CONFLICT DO NOTHING", name, database.Fence(ctx)); err == nil {
			l, err = database.One(tx, scanLease, selectLeases+" WHERE l.name = $1", name)
		}
		return err
	})
	return l, err
}

// Annotate stores a note on a lease of the replica that fences ctx.
func (r Roll) Annotate(ctx context.Context, name, note string) error {
	return r.db.Write(ctx, func(tx database.Tx) error {
		return tx.Do("UPDATE leases SET note = $3 WHERE name = $1 AND replica = $2", name, database.Fence(ctx), note)
	})
}

// Release frees a lease of the replica that fences ctx.
func (r Roll) Release(ctx context.Context, name string) error {
	holder := database.Fence(ctx)
	return r.db.Write(database.Fenced(ctx, ""), func(tx database.Tx) error { // it can free only its own
		return tx.Do("DELETE FROM leases WHERE name = $1 AND replica = $2", name, holder)
	})
}
