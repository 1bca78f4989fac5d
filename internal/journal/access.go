package journal

import (
	"errors"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// StoredRole is the role that pairing or the admin code gave a person on a channel.
func (r Reader) StoredRole(alias identity.Alias, channel identity.ChannelID) (identity.Role, error) {
	role, err := database.One(r.q, database.Value[identity.Role], `SELECT CASE WHEN p.admin THEN 2
			WHEN EXISTS (SELECT 1 FROM admitted_peers WHERE peer = p.id AND channel = $4) THEN 1 ELSE 0 END
		FROM peer_aliases a JOIN peers p ON p.id = a.peer WHERE a.account = $1 AND a.realm = $2 AND a.alias = $3`,
		r.account, alias.Realm, alias.ID, channel)
	return role, IgnoreMissing(err)
}

// HasAdmin reports whether anyone has used the admin code.
func (r Reader) HasAdmin() (bool, error) {
	return database.Exists(r.q, "SELECT 1 FROM peers WHERE account = $1 AND admin LIMIT 1", r.account)
}

// MakeAdmin makes a peer an admin of the account.
func (tx *Tx) MakeAdmin(peer identity.PeerID) error {
	return tx.exec("UPDATE peers SET admin = TRUE WHERE id = $1", peer)
}

// RoomAdmitted reports whether a channel listens in a group.
func (r Reader) RoomAdmitted(alias identity.Alias, channel identity.ChannelID) (bool, error) {
	return database.Exists(r.q, `SELECT 1 FROM room_aliases a JOIN admitted_rooms d ON d.room = a.room
		WHERE a.account = $1 AND a.realm = $2 AND a.alias = $3 AND a.agent = $5 AND d.channel = $4`, r.account, alias.Realm, alias.ID, channel, r.agent)
}

// AdmitRoom has a channel listen in a group from now on.
func (tx *Tx) AdmitRoom(room identity.RoomID, channel identity.ChannelID) error {
	return tx.exec("INSERT INTO admitted_rooms VALUES ($1, $2) ON CONFLICT DO NOTHING", room, channel)
}

// ClaimHandle binds a user name to the first platform ID seen with it.
func (tx *Tx) ClaimHandle(channel identity.ChannelID, alias identity.Alias, handle string) error {
	return tx.exec("INSERT INTO handles VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING", tx.account, channel, handle, alias.String())
}

// Handles lists the user names that are bound to a platform ID.
func (r Reader) Handles(channel identity.ChannelID, alias identity.Alias) ([]string, error) {
	return database.All(r.q, database.Value[string], "SELECT handle FROM handles WHERE account = $1 AND channel = $2 AND alias = $3", r.account, channel, alias.String())
}

// A Pairing is a stranger's request to be admitted.
type Pairing struct {
	Code    string
	Channel identity.ChannelID
	Peer    identity.Peer
	Alias   identity.Alias
	// Room is their DM.
	Room    identity.RoomID
	Expires time.Time
}

// Pairings lists the requests that are open at a time.
func (r Reader) Pairings(now time.Time) ([]Pairing, error) {
	return database.All(r.q, func(row database.Row) (p Pairing, err error) {
		var expires int64
		err = row.Scan(&p.Code, &p.Channel, &p.Peer.ID, &p.Peer.Name, &p.Alias.Realm, &p.Alias.ID, &p.Room, &expires)
		p.Expires = time.UnixMilli(expires)
		return p, err
	}, `SELECT g.code, g.channel, p.id, p.name, a.realm, a.alias, g.room, g.expires
		FROM pairings g JOIN peers p ON p.id = g.peer JOIN peer_aliases a ON a.peer = p.id
		WHERE g.account = $1 AND g.expires > $2 AND (SELECT agent FROM rooms WHERE id = g.room) = $3 ORDER BY g.expires`, r.account, now.UnixMilli(), r.agent)
}

// RequestPairing stores a request, and forgets those that have expired.
func (tx *Tx) RequestPairing(p Pairing) error {
	return errors.Join(
		tx.exec("DELETE FROM pairings WHERE account = $1 AND expires <= $2", tx.account, tx.Now.UnixMilli()),
		tx.exec("INSERT INTO pairings VALUES ($1, $2, $3, $4, $5, $6)", tx.account, p.Code, p.Channel, p.Peer.ID, p.Room, p.Expires.UnixMilli()))
}

// GrantPairing admits the person who made a request, and uses it up.
func (tx *Tx) GrantPairing(p Pairing) error {
	return errors.Join(
		tx.exec("DELETE FROM pairings WHERE account = $1 AND code = $2", tx.account, p.Code),
		tx.exec("INSERT INTO admitted_peers VALUES ($1, $2) ON CONFLICT DO NOTHING", p.Peer.ID, p.Channel))
}

// Unpair takes back what pairing and the admin code gave a peer.
func (tx *Tx) Unpair(peer identity.PeerID) error {
	return errors.Join(tx.exec("DELETE FROM admitted_peers WHERE peer = $1", peer), tx.exec("UPDATE peers SET admin = FALSE WHERE id = $1", peer))
}
