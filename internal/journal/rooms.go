package journal

import (
	"cmp"
	"errors"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

const roomColumns = "r.id, r.account, r.agent, r.realm, r.alias, r.channel, r.name, r.with_peer, r.workspace, r.public, r.makeup, r.head, r.revision, r.engage"

func scanRoomAnd(row database.Row, more ...any) (r identity.Room, err error) {
	err = row.Scan(append([]any{(*int64)(&r.ID), (*string)(&r.Account), (*string)(&r.Agent), (*string)(&r.Alias.Realm), &r.Alias.ID, (*string)(&r.Channel), &r.Name,
		(*int64)(&r.With), &r.Audience.Workspace, &r.Audience.Public, &r.Audience.Makeup, (*int64)(&r.Head), &r.Revision, &r.Engage}, more...)...)
	return r, err
}

func scanRoom(row database.Row) (identity.Room, error) { return scanRoomAnd(row) }

// Room finds a room by any ID that its platform has given it.
func (r Reader) Room(alias identity.Alias) (identity.Room, error) {
	return database.One(r.q, scanRoom, "SELECT "+roomColumns+` FROM room_aliases a JOIN rooms r ON r.id = a.room
		WHERE a.account = $1 AND a.realm = $2 AND a.alias = $3 AND a.agent = $4`, r.account, alias.Realm, alias.ID, r.agent)
}

// RoomByID finds a room by our own ID.
func (r Reader) RoomByID(id identity.RoomID) (identity.Room, error) {
	return database.One(r.q, scanRoom, "SELECT "+roomColumns+" FROM rooms r WHERE r.id = $1 AND r.account = $2", id, r.account)
}

// Revision is a room's.
func (r Reader) Revision(id identity.RoomID) (int64, error) {
	return database.One(r.q, database.Value[int64], "SELECT revision FROM rooms WHERE id = $1", id)
}

// RoomsByID returns those of ids that exist, in no stated order.
func (r Reader) RoomsByID(ids []identity.RoomID) ([]identity.Room, error) {
	return database.AllIn(r.q, scanRoom, "SELECT "+roomColumns+" FROM rooms r WHERE r.id", ids)
}

// A Listing is a room with the times of its first and latest storing.
type Listing struct {
	identity.Room
	Created, Active time.Time
}

func scanListing(row database.Row) (Listing, error) {
	var created, active int64
	room, err := scanRoomAnd(row, &created, &active)
	return Listing{room, time.UnixMilli(created), time.UnixMilli(active)}, err
}

// Rooms lists the rooms of one channel, or with "" of all, latest first.
func (r Reader) Rooms(channel identity.ChannelID) ([]Listing, error) {
	return database.All(r.q, scanListing, "SELECT "+roomColumns+`, r.created, r.active FROM rooms r
		WHERE r.account = $1 AND r.agent = $3 AND r.alias <> '' AND ($2 IN ('', r.channel) OR EXISTS (SELECT 1 FROM admitted_rooms a WHERE a.room = r.id AND a.channel = $2))
		ORDER BY r.active DESC, r.id DESC`, r.account, channel, r.agent)
}

// RoomsIn lists the rooms that have an ID in a realm, latest first.
func (r Reader) RoomsIn(realm identity.Realm) ([]Listing, error) {
	return database.All(r.q, scanListing, "SELECT "+roomColumns+`, r.created, r.active FROM room_aliases a JOIN rooms r ON r.id = a.room
		WHERE a.account = $1 AND a.realm = $2 AND a.agent = $3 ORDER BY r.active DESC, r.id DESC`, r.account, realm, r.agent)
}

// Listing returns one room's times.
func (r Reader) Listing(id identity.RoomID) (Listing, error) {
	return database.One(r.q, scanListing, "SELECT "+roomColumns+", r.created, r.active FROM rooms r WHERE r.id = $1", id)
}

// PublicRooms lists a workspace's public groups.
func (r Reader) PublicRooms(workspace string) ([]identity.Room, error) {
	return database.All(r.q, scanRoom, "SELECT "+roomColumns+" FROM rooms r WHERE r.account = $1 AND r.workspace = $2 AND r.public AND r.agent = $3", r.account, workspace, r.agent)
}

// DMs lists a peer's latest DMs with the agent, after a key's desk, which holds its notes.
func (r Reader) DMs(peer identity.PeerID, limit int) ([]identity.Room, error) {
	return database.All(r.q, scanRoom, "SELECT "+roomColumns+" FROM rooms r WHERE r.with_peer = $1 AND r.agent = $3 ORDER BY r.realm LIKE 'desk%' DESC, r.active DESC LIMIT $2", peer, limit, r.agent)
}

// OthersDMs lists a peer's latest DMs with the account's other agents.
func (r Reader) OthersDMs(peer identity.PeerID, limit int) ([]identity.Room, error) {
	return database.All(r.q, scanRoom, "SELECT "+roomColumns+" FROM rooms r WHERE r.with_peer = $1 AND r.agent <> $3 ORDER BY r.active DESC LIMIT $2", peer, limit, r.agent)
}

// Hearers lists the account's other agents that have a room of this alias.
func (r Reader) Hearers(alias identity.Alias) ([]identity.AgentID, error) {
	return database.All(r.q, database.Value[identity.AgentID],
		"SELECT agent FROM room_aliases WHERE account = $1 AND realm = $2 AND alias = $3 AND agent <> $4 ORDER BY agent", r.account, alias.Realm, alias.ID, r.agent)
}

// Threads lists a room's threads that have a message since a time.
func (r Reader) Threads(room identity.RoomID, since time.Time) ([]identity.ThreadID, error) {
	return database.All(r.q, database.Value[identity.ThreadID],
		"SELECT DISTINCT thread FROM messages WHERE room = $1 AND thread <> '' AND time >= $2", room, since.UnixMilli())
}

// An openRoom is a room that a Tx has looked up, with the messages appended since.
type openRoom struct {
	identity.Room
	grown bool
	// active is zero unless one of them was said live.
	active time.Time
}

func (tx *Tx) open(alias identity.Alias) (*openRoom, error) {
	if room, ok := tx.rooms[alias]; ok {
		return room, nil
	}
	stored, err := tx.Reader.Room(alias)
	if err != nil {
		return nil, err
	}
	room, ok := tx.rooms[stored.Alias]
	if !ok {
		room = &openRoom{Room: stored}
		remember(&tx.rooms, stored.Alias, room)
	}
	tx.rooms[alias] = room
	return room, nil
}

// Room is Reader.Room, with this transaction's messages counted.
func (tx *Tx) Room(alias identity.Alias) (identity.Room, error) {
	room, err := tx.open(alias)
	if err != nil {
		return identity.Room{}, err
	}
	return room.Room, nil
}

func (tx *Tx) saveRooms() error {
	for _, room := range tx.rooms {
		if room.grown {
			room.grown = false
			if err := tx.exec("UPDATE rooms SET head = $2, active = COALESCE(NULLIF($3, 0), active) WHERE id = $1", room.ID, room.Head, toMillis(room.active)); err != nil {
				return err
			}
		}
	}
	clear(tx.rooms)
	return nil
}

// Describe stores a room's Channel, Name, With and Audience under its Alias.
// An empty Name keeps the stored one. A room in which anyone but With has been
// described as the reader is never a DM again.
func (tx *Tx) Describe(now identity.Room) (identity.Room, error) {
	room, err := tx.open(now.Alias)
	if errors.Is(err, ErrNotFound) {
		return tx.addRoom(now)
	} else if err != nil {
		return now, err
	}
	was := room.Room
	room.Channel, room.Name, room.Audience = now.Channel, cmp.Or(now.Name, was.Name), now.Audience
	if now.With != was.With && was.Head > 0 {
		now.With = 0
	}
	if room.With = now.With; room.Room == was {
		return was, nil
	}
	return room.Room, tx.exec("UPDATE rooms SET channel = $2, name = $3, with_peer = $4, workspace = $5, public = $6, makeup = $7 WHERE id = $1",
		room.ID, room.Channel, room.Name, room.With, room.Audience.Workspace, room.Audience.Public, room.Audience.Makeup)
}

func (tx *Tx) addRoom(room identity.Room) (_ identity.Room, err error) {
	room.Account, room.Agent = tx.account, tx.agent
	room.ID, err = database.One(tx.q, database.Value[identity.RoomID],
		`INSERT INTO rooms (account, realm, alias, channel, name, with_peer, workspace, public, makeup, created, active, agent)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $11) RETURNING id`,
		room.Account, room.Alias.Realm, room.Alias.ID, room.Channel, room.Name, room.With,
		room.Audience.Workspace, room.Audience.Public, room.Audience.Makeup, tx.Now.UnixMilli(), room.Agent)
	if err != nil {
		return room, err
	}
	remember(&tx.rooms, room.Alias, &openRoom{Room: room})
	return room, tx.exec("INSERT INTO room_aliases VALUES ($1, $2, $3, $4, $5)", tx.account, room.Alias.Realm, room.Alias.ID, tx.agent, room.ID)
}

// Move gives a room a new platform ID; the old one still finds it. If messages
// are already stored under the new ID, the two rooms stay apart.
func (tx *Tx) Move(from, to identity.Alias) error {
	room, err := tx.Room(from)
	if err != nil {
		return err
	}
	switch other, err := tx.Room(to); {
	case IgnoreMissing(err) != nil:
		return err
	case other.ID == room.ID || other.Head > 0:
		return nil
	case err == nil:
		if err := tx.retire(other.ID); err != nil {
			return err
		}
	}
	return errors.Join(
		tx.saveRooms(),
		tx.exec("INSERT INTO room_aliases VALUES ($1, $2, $3, $4, $5)", tx.account, to.Realm, to.ID, tx.agent, room.ID),
		tx.exec("UPDATE rooms SET realm = $2, alias = $3 WHERE id = $1", room.ID, to.Realm, to.ID))
}

// retire frees a room's aliases, and leaves it to nobody.
func (tx *Tx) retire(room identity.RoomID) error {
	return errors.Join(
		tx.saveRooms(),
		tx.exec("DELETE FROM room_aliases WHERE account = $1 AND room = $2", tx.account, room),
		tx.exec(`UPDATE rooms SET alias = '', channel = '', name = '', with_peer = 0, workspace = '', public = FALSE,
			head = 0, revision = revision + 1 WHERE id = $1`, room))
}
