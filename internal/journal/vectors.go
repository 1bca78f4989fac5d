package journal

import (
	"context"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Vector is a message's embedding. The journal drops it when the message changes.
type Vector struct {
	Message identity.MessageID
	Data    []byte
}

// A VectorCursor says that a room's messages up to Seq have their vectors, as
// the room stood at Revision.
type VectorCursor struct {
	Room     identity.RoomID
	Seq      identity.Seq
	Revision int64
}

// Vectors returns a model's vectors of the messages from first to last.
func (r Reader) Vectors(model string, first, last identity.MessageID) ([]Vector, error) {
	return database.All(r.q, func(row database.Row) (v Vector, err error) {
		err = row.Scan((*int64)(&v.Message), &v.Data)
		return v, err
	}, "SELECT message, data FROM vectors WHERE message BETWEEN $1 AND $2 AND model = $3", first, last, model)
}

// Unembedded returns a model's cursor in each room that has changed since it,
// the most lately active first.
func (r Reader) Unembedded(model string) ([]VectorCursor, error) {
	return database.All(r.q, func(row database.Row) (c VectorCursor, err error) {
		err = row.Scan(&c.Room, &c.Seq, &c.Revision)
		return c, err
	}, `SELECT r.id, COALESCE(c.seq, 0), COALESCE(c.revision, 0) FROM rooms r LEFT JOIN vector_cursors c ON c.room = r.id AND c.model = $2
		WHERE r.account = $1 AND r.agent = $3 AND r.head > 0 AND (c.room IS NULL OR c.seq < r.head OR c.revision < r.revision)
		ORDER BY r.active DESC, r.id`, r.account, model, r.agent)
}

// SaveVectors moves a cursor, and stores vectors that were made from messages
// read at the room's revision or later, but for those that have changed since.
// They replace any other model's.
func (j *Journal) SaveVectors(ctx context.Context, model string, vectors []Vector, revision int64, c VectorCursor) error {
	return j.Write(ctx, func(tx *Tx) error {
		for _, v := range vectors {
			if err := tx.exec(`INSERT INTO vectors SELECT id, $2, $3 FROM messages WHERE id = $1 AND revision <= $4
				ON CONFLICT (message) DO UPDATE SET model = $2, data = $3`, v.Message, model, v.Data, revision); err != nil {
				return err
			}
		}
		return tx.exec(`INSERT INTO vector_cursors VALUES ($1, $2, $3, $4)
			ON CONFLICT (room) DO UPDATE SET model = $2, seq = $3, revision = $4`, c.Room, model, c.Seq, c.Revision)
	})
}
