package journal

import (
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Page is a part of a list.
type Page struct{ Offset, Limit int }

// A Place is a room as an admin sees it.
type Place struct {
	Listing
	// Private is set for a DM, a Slack group DM, a session or a mail thread, and
	// for a room that may be one: erased, or on Slack and without a name.
	Private bool
	// Reader is the name of With.
	Reader string
}

const (
	private      = "(r.with_peer <> 0 OR r.alias = '' OR r.realm = 'email' OR r.realm LIKE 'session%' OR r.realm = 'slack' AND (r.name LIKE 'mpdm-%' OR r.name = '' AND NOT r.public))"
	selectPlaces = "SELECT " + roomColumns + ", r.created, r.active, " + private + ", COALESCE(p.name, '') FROM rooms r LEFT JOIN peers p ON p.id = r.with_peer WHERE "
	// latestRooms sorts only IDs, and then reads the rooms of one page.
	latestRooms = selectPlaces + "r.id IN (SELECT r.id FROM rooms r WHERE r.account = $1 AND r.agent = $2 AND r.alias <> '' AND "
	onePage     = " ORDER BY r.active DESC, r.id DESC LIMIT $3 OFFSET $4) ORDER BY r.active DESC, r.id DESC"
)

func scanPlace(row database.Row) (p Place, err error) {
	var created, active int64
	p.Room, err = scanRoomAnd(row, &created, &active, &p.Private, &p.Reader)
	p.Created, p.Active = fromMillis(created), fromMillis(active)
	return p, err
}

// Place finds one of the account's rooms.
func (r Reader) Place(id identity.RoomID) (Place, error) {
	return database.One(r.q, scanPlace, selectPlaces+"r.id = $1 AND r.account = $2", id, r.account)
}

// LatestRooms lists rooms of every kind, latest first.
func (r Reader) LatestRooms(p Page) ([]Place, error) {
	return database.All(r.q, scanPlace, latestRooms+"TRUE"+onePage, r.account, r.agent, p.Limit, p.Offset)
}

// Groups lists the rooms that are not private and have a text in their name or ID, latest first.
func (r Reader) Groups(text string, p Page) ([]Place, error) {
	return database.All(r.q, scanPlace, latestRooms+"NOT "+private+` AND LOWER(r.name || ' ' || r.realm || ':' || r.alias) LIKE LOWER($5) ESCAPE '\'`+onePage,
		r.account, r.agent, p.Limit, p.Offset, containing(text))
}

// PrivateRooms lists the others, or those whose reader has a text in their
// name. It never looks at their own names, which may be private too.
func (r Reader) PrivateRooms(text string, p Page) ([]Place, error) {
	return database.All(r.q, scanPlace, latestRooms+private+" AND ($5 = '%%' OR (SELECT folded FROM peers WHERE id = r.with_peer) LIKE $5)"+onePage,
		r.account, r.agent, p.Limit, p.Offset, containing(identity.FoldName(text)))
}

// PlacesOf lists the rooms in which a person has been seen, latest first.
func (r Reader) PlacesOf(peer identity.PeerID, p Page) ([]Place, error) {
	return database.All(r.q, scanPlace, latestRooms+"r.id IN (SELECT room FROM members WHERE peer IN ("+linked+"))"+onePage, r.account, r.agent, p.Limit, p.Offset, peer)
}

const linked = "SELECT $5 UNION SELECT peer FROM links WHERE person = (SELECT person FROM links WHERE peer = $5)"

// containing is the LIKE pattern that finds a text anywhere.
func containing(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(text) + "%"
}

// People lists, by name, those who have a text in their name or ID.
func (r Reader) People(text string, p Page) ([]Acquaintance, error) {
	const selected = "SELECT " + peerColumns + `, a.realm, a.alias FROM peers p JOIN peer_aliases a ON a.peer = p.id WHERE p.id IN (
		SELECT id FROM peers WHERE account = $1 AND realm NOT IN ('agent', 'deleted') `
	const sorted = " ORDER BY folded, id LIMIT $2 OFFSET $3) ORDER BY p.folded, p.id"
	if text == "" {
		return database.All(r.q, scanAcquaintance, selected+sorted, r.account, p.Limit, p.Offset)
	}
	return database.All(r.q, scanAcquaintance, selected+`AND ($4 <> '%%' AND folded LIKE $4 OR
		id IN (SELECT peer FROM peer_aliases WHERE account = $1 AND LOWER(realm || ':' || alias) LIKE LOWER($5) ESCAPE '\'))`+sorted,
		r.account, p.Limit, p.Offset, containing(identity.FoldName(text)), containing(text))
}

// LatestSchedules is a page of Schedules, latest first.
func (r Reader) LatestSchedules(p Page) ([]Schedule, error) {
	return database.All(r.q, scanSchedule, selectSchedules+"WHERE "+agentsOwn+" AND account = $2 ORDER BY id DESC LIMIT $3 OFFSET $4", r.agent, r.account, p.Limit, p.Offset)
}

// SetEngage stores a room's own engage mode.
func (tx *Tx) SetEngage(room identity.RoomID, mode string) error {
	return tx.exec("UPDATE rooms SET engage = $2 WHERE id = $1 AND account = $3 AND agent = $4", room, mode, tx.account, tx.agent)
}

// AuditPage is a page of AuditLog.
func (r Reader) AuditPage(p Page) ([]Entry, error) {
	return database.All(r.q, scanEntry, selectEntries+"ORDER BY a.id DESC LIMIT $3 OFFSET $4", r.account, r.agent, p.Limit, p.Offset)
}
