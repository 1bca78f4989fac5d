package journal

import (
	"context"
	"crypto/rand"

	"vikingbot/internal/database"
)

// Renew gives a restored database a new installation ID. It will number rooms
// and messages as its original has already, so no cache of that may serve it.
func Renew(ctx context.Context, db *database.DB) error {
	id := rand.Text()[:16]
	return db.Write(ctx, func(tx database.Tx) error { return tx.Do("UPDATE installation SET id = $1", id) })
}
