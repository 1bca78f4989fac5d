package journal

import (
	"context"
	"crypto/rand"
	"errors"

	"vikingbot/internal/database"
)

// Renew gives a restored database a new installation ID. It will number rooms
// and messages as its original has already, so no cache of that may serve it,
// and nothing that an OpenViking server has learnt since may stay.
func Renew(ctx context.Context, db *database.DB) error {
	id := rand.Text()[:16]
	return db.Write(ctx, func(tx database.Tx) error {
		return errors.Join(tx.Do("UPDATE installation SET id = $1", id), tx.Do("UPDATE ov_sync SET restored = TRUE"))
	})
}
