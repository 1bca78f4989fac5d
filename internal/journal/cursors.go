package journal

import (
	"vikingbot/identity"
	"vikingbot/internal/database"
)

// Cursors returns a channel's stored values, by name.
func (r Reader) Cursors(channel identity.ChannelID) (map[string]string, error) {
	cursors := map[string]string{}
	err := database.Each(r.q, func(row database.Row) error {
		var name, value string
		err := row.Scan(&name, &value)
		cursors[name] = value
		return err
	}, "SELECT name, value FROM cursors WHERE account = $1 AND channel = $2", r.account, channel)
	return cursors, err
}

// SetCursor stores one of a channel's values. An empty one is removed.
func (tx *Tx) SetCursor(channel identity.ChannelID, name, value string) error {
	if value == "" {
		return tx.exec("DELETE FROM cursors WHERE account = $1 AND channel = $2 AND name = $3", tx.account, channel, name)
	}
	return tx.exec("INSERT INTO cursors VALUES ($1, $2, $3, $4) ON CONFLICT (account, channel, name) DO UPDATE SET value = $4", tx.account, channel, name, value)
}
