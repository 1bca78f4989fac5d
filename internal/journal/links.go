package journal

import (
	"errors"
	"math"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A LinkOffer is a link that First has begun. Second is zero until someone has
// used its first code.
type LinkOffer struct {
	First, Second identity.PeerID
	Code          string
	Expires       time.Time
}

// OfferLink stores an offer, in place of any that First has open.
func (tx *Tx) OfferLink(o LinkOffer) error {
	return tx.exec("INSERT INTO link_offers VALUES ($1, $2, $3, $4) ON CONFLICT (peer) DO UPDATE SET second = $2, code = $3, expires = $4",
		o.First, o.Second, o.Code, o.Expires.UnixMilli())
}

// TakeLinkOffer returns the open offer that has a code, and uses it up.
func (tx *Tx) TakeLinkOffer(code string) (LinkOffer, error) {
	return database.One(tx.q, func(row database.Row) (o LinkOffer, err error) {
		err = row.Scan(&o.First, &o.Second)
		return o, err
	}, "DELETE FROM link_offers WHERE code = $1 AND expires > $2 AND (SELECT account FROM peers WHERE id = peer) = $3 RETURNING peer, second",
		code, tx.Now.UnixMilli(), tx.account)
}

// Link makes one person of two peers and all that are linked with either. The
// first one's style prevails, and so does anyone's opting out.
func (tx *Tx) Link(first, second identity.PeerID) error {
	const spreadStyle = "INSERT INTO styles SELECT l.peer, s.facet, s.value, s.message FROM (" + linkedPeers + ") l, styles s WHERE s.peer = $1 ON CONFLICT (peer, facet) DO "
	err := errors.Join(
		tx.exec("INSERT INTO links VALUES ($1, $1), ($2, $2) ON CONFLICT DO NOTHING", first, second),
		tx.exec("UPDATE links SET person = (SELECT person FROM links WHERE peer = $1) WHERE person = (SELECT person FROM links WHERE peer = $2)", first, second),
		tx.exec(spreadStyle+"UPDATE SET value = excluded.value, message = excluded.message", first),
		tx.exec(spreadStyle+"NOTHING", second))
	if err != nil {
		return err
	}
	person, err := tx.Person(first)
	for _, alias := range person.Aliases {
		if wish, err := tx.Wish(alias); err != nil || wish.OptedOut {
			return errors.Join(err, tx.OptOut(person.Aliases, true, tx.Now))
		}
	}
	return err
}

// Unlink parts all of a person's IDs. It erases what each one's DMs hold that
// drew on another's, and returns the rooms in which it did.
func (tx *Tx) Unlink(person Person) (changed []identity.RoomID, err error) {
	dms, err := database.AllIn(tx.q, scanRoom, "SELECT "+roomColumns+" FROM rooms r WHERE r.with_peer", person.Peers)
	for _, peer := range person.Peers {
		err = errors.Join(err,
			tx.exec("DELETE FROM links WHERE peer = $1", peer),
			tx.exec("DELETE FROM link_offers WHERE $1 IN (peer, second)", peer),
			tx.exec("DELETE FROM styles WHERE peer = $1 AND (SELECT speaker FROM messages WHERE id = styles.message) <> $1", peer))
	}
	for i := 0; i < len(dms) && err == nil; i++ {
		var erased bool
		erased, err = tx.dropDerived(dms[i].ID, func(source identity.RoomID) bool {
			return slices.ContainsFunc(dms, func(other identity.Room) bool { return other.ID == source && other.With != dms[i].With })
		})
		if erased {
			changed = append(changed, dms[i].ID)
		}
	}
	return changed, err
}

// dropDerived erases a room's replies and memories that have a foreign source.
func (tx *Tx) dropDerived(room identity.RoomID, foreign func(identity.RoomID) bool) (bool, error) {
	memories, err := tx.Shelf(room)
	for _, m := range memories {
		if slices.ContainsFunc(m.Sources, foreign) {
			err = errors.Join(err, tx.Drop(m))
		}
	}
	replies, readErr := database.All(tx.q, scanMessage, selectMessages+"m.id BETWEEN $1 AND $2 AND p.bot AND m.extra <> '' ORDER BY m.id", room.At(0), room.At(math.MaxUint32))
	var derived []identity.MessageID
	for _, m := range replies {
		if slices.ContainsFunc(m.Sources, foreign) {
			derived = append(derived, m.ID)
		}
	}
	if err = errors.Join(err, readErr); err != nil || len(derived) == 0 {
		return false, err
	}
	return true, errors.Join(tx.empty(derived), tx.Unlearn(derived[0]))
}
