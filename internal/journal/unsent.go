package journal

import (
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// isUnsent picks one agent's undeliverable turns, less those whose text has been erased.
const isUnsent = `JOIN rooms r ON r.id = t.room WHERE t.failure <> '' AND t.state = 5 AND r.account = $1 AND t.agent = $2 `

// Unsent lists an agent's undeliverable turns, latest first.
func (r Reader) Unsent(agent identity.AgentID, limit int) ([]Turn, error) {
	return database.All(r.q, scanTurn, selectTurns+isUnsent+"ORDER BY t.id DESC LIMIT $3", r.account, agent, limit)
}

// UnsentTurn returns one of those.
func (r Reader) UnsentTurn(agent identity.AgentID, id TurnID) (Turn, error) {
	return database.One(r.q, scanTurn, selectTurns+isUnsent+"AND t.id = $3", r.account, agent, id)
}

// CountUnsent is how many there are.
func (r Reader) CountUnsent(agent identity.AgentID) (int, error) {
	return database.One(r.q, database.Value[int], "SELECT COUNT(*) FROM turns t "+isUnsent, r.account, agent)
}

// Revive makes an undeliverable turn due now: in the outbox, with the parts
// already sent still counted, or waiting if its reply was not kept.
func (tx *Tx) Revive(id TurnID) error {
	return tx.exec(`UPDATE turns SET state = CASE WHEN reply = '' THEN 0 ELSE 1 END, due = $2, attempts = 0, ended = 0, failure = ''
		WHERE id = $1 AND state = 5`, id, tx.Now.UnixMilli())
}

// ComeDue lists the queues in which one of an agent's turns has waited for a time that has come.
func (r Reader) ComeDue(agent identity.AgentID, now time.Time) ([]Queue, error) {
	return database.All(r.q, func(row database.Row) (q Queue, err error) {
		err = row.Scan(&q.Room, &q.Lane)
		return q, err
	}, `SELECT t.room, t.lane FROM turns t WHERE t.state < 2 AND t.due BETWEEN 1 AND $3 AND t.agent = $2
		AND (SELECT account FROM rooms WHERE id = t.room) = $1`, r.account, agent, now.UnixMilli())
}
