package journal

import (
	"context"
	"errors"
	"math"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// Expire erases a room's messages from before a time, and what rests on them
// alone. It reports whether there were any.
func (j *Journal) Expire(ctx context.Context, room identity.RoomID, before time.Time) (bool, error) {
	old, err := database.All(j.q, database.Value[identity.MessageID], "SELECT id FROM messages WHERE id BETWEEN $1 AND $2 AND time < $3 AND kind <> $4 ORDER BY id",
		room.At(0), room.At(math.MaxUint32), before.UnixMilli(), identity.Deleted)
	if err == nil {
		err = inBatches(ctx, j, old, (*Tx).empty)
	}
	// A memory's time is that of its latest evidence.
	memories, readErr := database.All(j.q, scanMemory, selectMemories+"y.room = $1 AND y.time < $2 AND y.type <> 'resource' ORDER BY y.id", room, before.UnixMilli())
	if err = errors.Join(err, readErr); err != nil {
		return false, err
	}
	return len(old) > 0, inBatches(ctx, j, memories, func(tx *Tx, batch []identity.Memory) error {
		err := tx.noteErasure()
		for _, m := range batch {
			err = errors.Join(err, tx.unlearn(m))
		}
		return err
	})
}

// ExpireTurns erases the text that turns which ended before a time still hold.
func (j *Journal) ExpireTurns(ctx context.Context, before time.Time) error {
	old, err := database.All(j.q, database.Value[TurnID], `SELECT t.id FROM turns t JOIN rooms r ON r.id = t.room WHERE r.account = $1 AND r.agent = $3 AND t.state >= 2 AND t.ended < $2
		AND (t.reply <> '' OR t.failure <> '' OR t.id IN (SELECT turn FROM audit WHERE arguments <> ''))`, j.account, before.UnixMilli(), j.agent)
	return errors.Join(err, inBatches(ctx, j, old, func(tx *Tx, batch []TurnID) error {
		err := tx.noteErasure()
		for _, id := range batch {
			err = errors.Join(err, tx.clearTurn(id))
		}
		return err
	}))
}
