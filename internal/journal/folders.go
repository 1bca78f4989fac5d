package journal

import (
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Folder is some of the agent's memories that hold. Documents are in none.
type Folder struct {
	// Personal chooses those that people own, and Common the others. With neither, it is all.
	Personal, Common bool
	// Peer and Type, if set, narrow it.
	Peer identity.PeerID
	Type identity.MemoryType
}

// peers are the least and the greatest owner in the folder.
func (f Folder) peers() (first, last identity.PeerID) {
	const anyone = 1 << 62
	switch {
	case f.Peer != 0:
		return f.Peer, f.Peer
	case f.Personal:
		return 1, anyone
	case f.Common:
		return 0, 0
	}
	return 0, anyone
}

const inFolder = "FROM memories WHERE account = $1 AND agent = $2 AND peer BETWEEN $3 AND $4 AND superseded_by = 0 AND type <> 'resource' "

// selectExcerpts is selectMemories with only the start of a long text.
var selectExcerpts = strings.Replace(selectMemories, "y.text", "SUBSTR(y.text, 1, 20000)", 1)

// Excerpts lists a folder's memories, latest first, with only the start of a long text.
func (r Reader) Excerpts(f Folder, p Page) ([]identity.Memory, error) {
	first, last := f.peers()
	return database.All(r.q, scanMemory, selectExcerpts+"y.id IN (SELECT id "+inFolder+"AND $5 IN ('', type) ORDER BY id + 0 DESC LIMIT $6 OFFSET $7) ORDER BY y.id DESC",
		r.account, r.agent, first, last, f.Type, p.Limit, p.Offset)
}

// Documents is Excerpts for the resources that are shared or in the agent's rooms.
func (r Reader) Documents(p Page) ([]identity.Memory, error) {
	return database.All(r.q, scanMemory, selectExcerpts+`y.id IN (SELECT id FROM memories WHERE account = $1 AND type = 'resource'
		AND (room = 0 AND agent IN ('', $2) OR (SELECT agent FROM rooms WHERE id = memories.room) = $2) ORDER BY id + 0 DESC LIMIT $3 OFFSET $4) ORDER BY y.id DESC`,
		r.account, r.agent, p.Limit, p.Offset)
}

// A Tally is how many memories there are of a type.
type Tally struct {
	Type     identity.MemoryType
	Memories int
}

// Tallies counts the memories that a peer owns, or with zero that nobody does.
func (r Reader) Tallies(peer identity.PeerID) ([]Tally, error) {
	return database.All(r.q, func(row database.Row) (t Tally, err error) {
		err = row.Scan(&t.Type, &t.Memories)
		return t, err
	}, "SELECT type, COUNT(*) FROM memories WHERE account = $1 AND agent = $2 AND peer = $3 AND superseded_by = 0 AND type <> 'resource' GROUP BY type ORDER BY type",
		r.account, r.agent, peer)
}

// Memory finds a memory of the agent's, or a document that Documents lists.
func (r Reader) Memory(id identity.MemoryID) (identity.Memory, error) {
	return database.One(r.q, scanMemory, selectMemories+"y.id = $1 AND y.account = $2 AND (y.room = 0 AND y.agent IN ('', $3) OR (SELECT agent FROM rooms WHERE id = y.room) = $3)", id, r.account, r.agent)
}

// Owners lists the first people about whom the agent holds something.
func (r Reader) Owners(limit int) ([]identity.Peer, error) {
	return database.All(r.q, scanPeer, "SELECT "+peerColumns+` FROM peers p WHERE p.id IN (SELECT DISTINCT peer FROM memories
		WHERE account = $1 AND agent = $2 AND peer > 0 AND superseded_by = 0 ORDER BY peer LIMIT $3)`, r.account, r.agent, limit)
}
