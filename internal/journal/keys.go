package journal

import (
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Key is an API key, without its secret.
type Key struct {
	// ID is the start of the key, by which the operator knows it.
	ID string
	// Hash is the whole key's.
	Hash    string
	Account identity.AccountID
	// Agent is empty if the key may call any of the account's.
	Agent identity.AgentID
	// Peer names its holder. Keys with one Peer are the same caller.
	Peer    string
	Role    identity.Role
	Created time.Time
}

const selectKeys = "SELECT id, hash, account, agent, peer, role, created FROM api_keys "

func scanKey(row database.Row) (k Key, err error) {
	var created int64
	err = row.Scan(&k.ID, &k.Hash, &k.Account, &k.Agent, &k.Peer, &k.Role, &created)
	k.Created = time.UnixMilli(created)
	return k, err
}

// Key finds a key in any account, since the key is what names the account.
func (r Reader) Key(id string) (Key, error) {
	return database.One(r.q, scanKey, selectKeys+"WHERE id = $1", id)
}

// Keys lists the account's keys, oldest first.
func (r Reader) Keys() ([]Key, error) {
	return database.All(r.q, scanKey, selectKeys+"WHERE account = $1 ORDER BY created, id", r.account)
}

// KeyRole is the least that a peer's keys give with the agent, so that a weak
// key never borrows from a strong one. With no key, it is Guest.
func (r Reader) KeyRole(peer string) (identity.Role, error) {
	return database.One(r.q, database.Value[identity.Role],
		"SELECT COALESCE(MIN(role), 0) FROM api_keys WHERE account = $1 AND peer = $2 AND agent IN ('', $3)", r.account, peer, r.agent)
}

// Confined reports whether a peer holds a key to one agent only.
func (r Reader) Confined(peer identity.PeerID) (bool, error) {
	return database.Exists(r.q, `SELECT 1 FROM peer_aliases a JOIN api_keys k ON k.account = a.account AND k.peer = a.alias
		WHERE a.peer = $1 AND a.realm = 'key' AND k.agent <> '' LIMIT 1`, peer)
}

// AddKey stores a key in the account, as of now.
func (tx *Tx) AddKey(k Key) error {
	return tx.exec("INSERT INTO api_keys VALUES ($1, $2, $3, $4, $5, $6, $7)", k.ID, k.Hash, tx.account, k.Agent, k.Peer, k.Role, tx.Now.UnixMilli())
}

// RevokeKey deletes a key, in any account.
func (tx *Tx) RevokeKey(id string) error {
	return tx.exec("DELETE FROM api_keys WHERE id = $1", id)
}
