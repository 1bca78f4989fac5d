package journal

import (
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Person is one human, by all the IDs that are linked.
type Person struct {
	Peers []identity.PeerID
	// Aliases are those of Peers, in the same order.
	Aliases []identity.Alias
}

// linkedPeers selects peer $1 and those linked with it.
const linkedPeers = "SELECT $1 AS peer UNION SELECT peer FROM links WHERE person = (SELECT person FROM links WHERE peer = $1)"

// Person is a peer and those linked with it.
func (r Reader) Person(peer identity.PeerID) (p Person, err error) {
	p.Aliases, err = database.All(r.q, func(row database.Row) (a identity.Alias, err error) {
		var id identity.PeerID
		err = row.Scan(&id, &a.Realm, &a.ID)
		p.Peers = append(p.Peers, id)
		return a, err
	}, "SELECT peer, realm, alias FROM peer_aliases WHERE peer IN ("+linkedPeers+") ORDER BY peer", peer)
	return p, err
}

// An Acquaintance is a peer as the operator sees them.
type Acquaintance struct {
	identity.Peer
	Alias identity.Alias
}

// Is reports whether alias names them, alone or as one of all imports' speakers.
func (a Acquaintance) Is(alias identity.Alias) bool {
	return a.Alias == alias || alias.Realm == Imported && a.Alias.ID == alias.ID && strings.HasPrefix(string(a.Alias.Realm), string(Imported)+".")
}

func scanAcquaintance(row database.Row) (a Acquaintance, err error) {
	err = row.Scan(&a.ID, &a.Name, &a.Namesake, &a.Bot, &a.Alias.Realm, &a.Alias.ID)
	return a, err
}

const everyone = " FROM peer_aliases a JOIN peers p ON p.id = a.peer WHERE a.account = $1 AND a.realm NOT IN ('agent', 'deleted')"

// Named lists those whom an alias names.
func (r Reader) Named(alias identity.Alias) ([]Acquaintance, error) {
	found, err := database.All(r.q, scanAcquaintance, "SELECT "+peerColumns+", a.realm, a.alias"+everyone+" AND a.alias = $2 ORDER BY p.id", r.account, alias.ID)
	return slices.DeleteFunc(found, func(a Acquaintance) bool { return !a.Is(alias) }), err
}

// A Standing is an acquaintance, with how many others are linked to them.
type Standing struct {
	Acquaintance
	Linked   int
	OptedOut bool
}

// Acquaintances lists everyone who is known, by name.
func (r Reader) Acquaintances() ([]Standing, error) {
	return database.All(r.q, func(row database.Row) (s Standing, err error) {
		err = row.Scan(&s.ID, &s.Name, &s.Namesake, &s.Bot, &s.Alias.Realm, &s.Alias.ID, &s.Linked, &s.OptedOut)
		return s, err
	}, "SELECT "+peerColumns+`, a.realm, a.alias,
		(SELECT COUNT(*) FROM links l JOIN links other ON other.person = l.person WHERE l.peer = p.id AND other.peer <> p.id),
		EXISTS (SELECT 1 FROM wishes w WHERE w.account = $1 AND w.alias = a.alias AND w.opted_out
			AND w.realm IN (a.realm, CASE WHEN a.realm LIKE $3 THEN $2 END))`+everyone+" ORDER BY p.folded, p.id", r.account, Imported, Imported+".%")
}

// RoomsOf lists the rooms in which any of peers has been seen, and their DMs.
func (r Reader) RoomsOf(peers ...identity.PeerID) ([]identity.Room, error) {
	seen, err := database.AllIn(r.q, database.Value[identity.RoomID], "SELECT room FROM members WHERE peer", peers)
	dms, dmErr := database.AllIn(r.q, database.Value[identity.RoomID], "SELECT id FROM rooms WHERE with_peer", peers)
	if err != nil || dmErr != nil {
		return nil, errors.Join(err, dmErr)
	}
	return r.RoomsByID(slices.Compact(slices.Sorted(slices.Values(append(seen, dms...)))))
}

// CountSaid counts a peer's stored messages in a room.
func (r Reader) CountSaid(peer identity.PeerID, room identity.RoomID) (int, error) {
	return database.One(r.q, database.Value[int], "SELECT COUNT(*) FROM messages WHERE id BETWEEN $1 AND $2 AND speaker = $3 AND kind <> $4",
		room.At(0), room.At(math.MaxUint32), peer, identity.Deleted)
}

// Said yields a peer's stored messages in a room, in order, up to the first error.
func (r Reader) Said(peer identity.PeerID, room identity.RoomID) iter.Seq2[identity.Message, error] {
	return func(yield func(identity.Message, error) bool) {
		for after := room.At(0); ; {
			page, err := database.All(r.q, scanMessage, selectMessages+"m.id > $1 AND m.id <= $2 AND m.speaker = $3 AND m.kind <> $4 ORDER BY m.id LIMIT 500",
				after, room.At(math.MaxUint32), peer, identity.Deleted)
			if err != nil {
				yield(identity.Message{}, err)
			}
			if len(page) == 0 {
				return
			}
			for _, m := range page {
				if after = m.ID; !yield(m, nil) {
					return
				}
			}
		}
	}
}

// Amend replaces a memory on someone's word. What either cites is not distilled again.
func (tx *Tx) Amend(old, by identity.Memory) (identity.MemoryID, error) {
	id, err := tx.Remember(by)
	if err != nil {
		return 0, err
	}
	return id, errors.Join(
		tx.Supersede(old, id),
		tx.exec("INSERT INTO forgotten SELECT message FROM citations WHERE memory IN ($1, $2) ON CONFLICT DO NOTHING", old.ID, id))
}

// Correct is Amend by its owner's own words, in the room where they said those.
func (tx *Tx) Correct(old, by identity.Memory) (identity.MemoryID, error) {
	id, err := tx.Amend(old, by)
	return id, errors.Join(err, tx.exec("UPDATE memories SET basis = 0 WHERE id = $1", id)) // it draws on nothing but what it cites
}
