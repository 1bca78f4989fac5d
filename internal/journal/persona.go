package journal

import "vikingbot/internal/database"

// A Rewrite is a text that takes the place of one of the persona's files.
type Rewrite struct{ File, Text string }

// Rewrites lists the agent's.
func (r Reader) Rewrites() ([]Rewrite, error) {
	return database.All(r.q, func(row database.Row) (w Rewrite, err error) {
		err = row.Scan(&w.File, &w.Text)
		return w, err
	}, "SELECT file, text FROM personas WHERE account = $1 AND agent = $2", r.account, r.agent)
}

// RewritePersona stores a rewrite. One with no text gives the file its place back.
func (tx *Tx) RewritePersona(w Rewrite) error {
	if w.Text == "" {
		return tx.exec("DELETE FROM personas WHERE account = $1 AND agent = $2 AND file = $3", tx.account, tx.agent, w.File)
	}
	return tx.exec("INSERT INTO personas VALUES ($1, $2, $3, $4) ON CONFLICT (account, agent, file) DO UPDATE SET text = $4", tx.account, tx.agent, w.File, w.Text)
}
