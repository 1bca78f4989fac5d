package journal

import (
	"cmp"
	"math"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Haunt is a group that a peer may be able to read.
type Haunt struct {
	identity.Room
	// Since is when they were first known to be in it; zero if they are not.
	Since time.Time
}

const selectHaunts = "SELECT " + roomColumns + ", COALESCE((SELECT since FROM members WHERE room = r.id AND peer = $1 AND present), 0) FROM rooms r WHERE"

func scanHaunt(row database.Row) (h Haunt, err error) {
	var since int64
	h.Room, err = scanRoomAnd(row, &since)
	h.Since = fromMillis(since)
	return h, err
}

// HauntsAmong lists those of some rooms that are a channel's groups.
func (r Reader) HauntsAmong(peer identity.PeerID, channel identity.ChannelID, rooms []identity.RoomID) (haunts []Haunt, err error) {
	for i := 0; i < len(rooms) && err == nil; i++ {
		var found []Haunt
		found, err = database.All(r.q, scanHaunt, selectHaunts+" r.id = $5 AND r.with_peer = 0 AND r.account = $2 AND r.agent = $3 AND r.channel = $4",
			peer, r.account, r.agent, channel, rooms[i])
		haunts = append(haunts, found...)
	}
	return haunts, err
}

// Haunts lists a channel's groups, up to a limit unless that is zero. It prefers
// those that a peer is known to be in, and then the most lately active.
func (r Reader) Haunts(peer identity.PeerID, channel identity.ChannelID, limit int) ([]Haunt, error) {
	const latest = " r.with_peer < 1 AND r.account = $2 AND r.agent = $3 AND r.channel = $4 AND r.head > 0 ORDER BY r.active DESC LIMIT $5"
	limit = cmp.Or(limit, math.MaxInt32)
	haunts, err := database.All(r.q, scanHaunt, selectHaunts+latest, peer, r.account, r.agent, channel, limit)
	if err != nil || len(haunts) < limit {
		return haunts, err
	}
	// SQLite reads the left of a CROSS JOIN first, and so passes over nobody else's groups.
	own, err := database.All(r.q, scanHaunt, "SELECT "+roomColumns+", m.since FROM members m CROSS JOIN rooms r WHERE m.peer = $1 AND m.present AND r.id = m.room AND"+latest,
		peer, r.account, r.agent, channel, limit)
	haunts = append(own, slices.DeleteFunc(haunts, func(h Haunt) bool { return !h.Since.IsZero() })...)
	return haunts[:min(len(haunts), limit)], err
}
