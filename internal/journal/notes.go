package journal

import (
	"vikingbot/identity"
	"vikingbot/internal/database"
)

// Namesake finds the latest memory that holds in m's room, with its type, name and owner.
func (r Reader) Namesake(m identity.Memory) (identity.Memory, error) {
	return database.One(r.q, scanMemory, selectMemories+"y.room = $1 AND y.account = $2 AND y.name = $3 AND y.type = $4 AND y.peer = $5 AND y.superseded_by = 0 ORDER BY y.id DESC LIMIT 1",
		m.Room, r.account, m.Name, m.Type, m.Peer.ID)
}

// ThreadSince lists a thread's latest messages, back to the last whose key has a prefix.
func (r Reader) ThreadSince(c identity.Conversation, prefix string, limit int) (ids []identity.MessageID, err error) {
	reached := false
	err = database.Each(r.q, func(row database.Row) error {
		var id identity.MessageID
		var marked bool
		err := row.Scan(&id, &marked)
		if !reached {
			ids, reached = append(ids, id), marked
		}
		return err
	}, "SELECT id, key LIKE $3 FROM messages WHERE room = $1 AND thread = $2 AND thread <> '' ORDER BY id DESC LIMIT $4", c.Room, c.Thread, prefix+"%", limit)
	return ids, err
}
