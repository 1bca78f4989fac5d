package journal

import (
	"time"

	"vikingbot/internal/database"
)

// A Wait is how many things wait, and since when the oldest has. That is zero if none does.
type Wait struct {
	Count int
	Since time.Time
}

func scanWait(row database.Row) (w Wait, err error) {
	var since int64
	err = row.Scan(&w.Count, &since)
	w.Since = fromMillis(since)
	return w, err
}

// Queued counts the agent's unfinished turns that are due, each from when it became so.
func (r Reader) Queued(now time.Time) (Wait, error) {
	return database.One(r.q, scanWait, `SELECT COUNT(*), COALESCE(MIN(CASE WHEN t.due > t.created THEN t.due ELSE t.created END), 0) FROM turns t
		WHERE t.state < 2 AND t.due <= $3 AND t.agent = $2 AND (SELECT account FROM rooms WHERE id = t.room) = $1`, r.account, r.agent, now.UnixMilli())
}

// Unread counts the messages that follow the distiller's cursors, each from when it was stored.
func (r Reader) Unread() (Wait, error) {
	return database.One(r.q, scanWait, `SELECT CAST(COALESCE(SUM(r.head - COALESCE(d.cursor, 0)), 0) AS BIGINT), COALESCE(MIN(m.received), 0)
		FROM rooms r LEFT JOIN distilled d ON d.room = r.id AND d.agent = $2 LEFT JOIN messages m ON m.id = (r.id << 32) + COALESCE(d.cursor, 0) + 1
		WHERE r.account = $1 AND r.agent = $2 AND r.head > COALESCE(d.cursor, 0)`, r.account, r.agent)
}
