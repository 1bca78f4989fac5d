package journal

import (
	"errors"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Pass admits its holder to an account's console.
type Pass struct {
	// Hash is the secret's.
	Hash string
	// Link is set for one that can only be traded, once, for another.
	Link    bool
	Account identity.AccountID
	// Agent is the one that is shown first.
	Agent identity.AgentID
	// Key is the ID of the API key that it rests on, and empty for the operator.
	Key     string
	Expires time.Time
}

const passColumns = "hash, link, account, agent, api_key, expires"

func scanPass(row database.Row) (p Pass, err error) {
	var expires int64
	err = row.Scan(&p.Hash, &p.Link, &p.Account, &p.Agent, &p.Key, &expires)
	p.Expires = time.UnixMilli(expires)
	return p, err
}

// Pass finds a pass that is no link and holds at a time. It looks in every
// account, since the pass is what names the account.
func (r Reader) Pass(hash string, now time.Time) (Pass, error) {
	return database.One(r.q, scanPass, "SELECT "+passColumns+" FROM passes WHERE hash = $1 AND NOT link AND expires > $2", hash, now.UnixMilli())
}

// IssuePass stores a pass, and forgets those that have expired.
func (tx *Tx) IssuePass(p Pass) error {
	return errors.Join(
		tx.exec("DELETE FROM passes WHERE expires <= $1", tx.Now.UnixMilli()),
		tx.exec("INSERT INTO passes VALUES ($1, $2, $3, $4, $5, $6)", p.Hash, p.Link, p.Account, p.Agent, p.Key, p.Expires.UnixMilli()))
}

// TakePass uses up a pass that holds, and returns it.
func (tx *Tx) TakePass(hash string, link bool) (Pass, error) {
	return database.One(tx.q, scanPass, "DELETE FROM passes WHERE hash = $1 AND link = $2 AND expires > $3 RETURNING "+passColumns, hash, link, tx.Now.UnixMilli())
}

// An Act is something that an admin did in the console.
type Act struct {
	Time time.Time
	// Pass is the hash of the one that they held.
	Pass string
	// Actor did Deed, to whichever of Room, Peer and Memory is set.
	Actor, Deed string
	Room        identity.RoomID
	Peer        identity.PeerID
	Memory      identity.MemoryID
	// Until, if set, reveals Room to the pass. So nothing is revealed off the record.
	Until time.Time
}

// Record stores an act as of now.
func (tx *Tx) Record(a Act) error {
	return tx.exec("INSERT INTO acts (account, agent, time, pass, actor, deed, room, peer, memory, until) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
		tx.account, tx.agent, tx.Now.UnixMilli(), a.Pass, a.Actor, a.Deed, a.Room, a.Peer, a.Memory, toMillis(a.Until))
}

const selectActs = "SELECT time, actor, deed, room, peer, memory FROM acts WHERE "

func scanAct(row database.Row) (a Act, err error) {
	var at int64
	err = row.Scan(&at, &a.Actor, &a.Deed, &a.Room, &a.Peer, &a.Memory)
	a.Time = time.UnixMilli(at)
	return a, err
}

// Acts lists the agent's, latest first, without Pass and Until.
func (r Reader) Acts(p Page) ([]Act, error) {
	return database.All(r.q, scanAct, selectActs+"account = $1 AND agent = $2 ORDER BY id DESC LIMIT $3 OFFSET $4", r.account, r.agent, p.Limit, p.Offset)
}

// ActsOn is Acts for one memory.
func (r Reader) ActsOn(memory identity.MemoryID) ([]Act, error) {
	return database.All(r.q, scanAct, selectActs+"memory = $1 AND memory > 0 ORDER BY id DESC", memory)
}

// Revealed lists the rooms that are revealed to a pass at a time.
func (r Reader) Revealed(pass string, now time.Time) ([]identity.RoomID, error) {
	return database.All(r.q, database.Value[identity.RoomID], "SELECT DISTINCT room FROM acts WHERE pass = $1 AND until > $2 AND until > 0", pass, now.UnixMilli())
}

// Conceal ends all that is revealed to a pass.
func (tx *Tx) Conceal(pass string) error {
	return tx.exec("UPDATE acts SET until = $2 WHERE pass = $1 AND until > $2 AND until > 0", pass, tx.Now.UnixMilli())
}
