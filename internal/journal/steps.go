package journal

import (
	"encoding/json"
	"errors"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// Steps returns an unfinished turn's steps, in order.
func (r Reader) Steps(id TurnID) ([]json.RawMessage, error) {
	return database.All(r.q, func(row database.Row) (step json.RawMessage, err error) {
		err = row.Scan((*[]byte)(&step))
		return step, err
	}, "SELECT step FROM steps WHERE turn = $1 ORDER BY position", id)
}

// AddStep stores a waiting turn's next step, and all that it has drawn on by then.
func (tx *Tx) AddStep(id TurnID, position int, step json.RawMessage, drew Provenance) error {
	return errors.Join(
		tx.exec("INSERT INTO steps SELECT id, $2, $3 FROM turns WHERE id = $1 AND state = 0", id, position, string(step)),
		tx.exec("UPDATE turns SET drew = $2 WHERE id = $1", id, encode(drew)))
}

func (tx *Tx) dropSteps(id TurnID) error { return tx.exec("DELETE FROM steps WHERE turn = $1", id) }

// An Event is something that happened to a tool call.
type Event string

// The events of a call.
const (
	// Requested waits for approval, until it is Approved, Declined or has Expired.
	Requested Event = "requested"
	Approved  Event = "approved"
	Declined  Event = "denied"
	Expired   Event = "expired"
	// Refused is a decision by someone without the right. It changes nothing.
	Refused Event = "refused"
	// Started is stored before a call runs, and Done or Failed after.
	Started Event = "started"
	Done    Event = "done"
	Failed  Event = "failed"
	// Skipped ends a call that did not run.
	Skipped Event = "skipped"
)

// An Entry is one line of the audit log.
type Entry struct {
	Time time.Time
	Room identity.RoomID
	// Peer asked or, for a decision, decided. Zero is the operator.
	Peer identity.Peer
	Turn TurnID
	// Call is unique within the turn.
	Call  string
	Tool  string
	Event Event
	// Code names a request for approval, in it and in the decisions on it.
	Code string
	// Arguments are kept for the calls that may change something.
	Arguments string
	// Sources are the other rooms that had gone into the turn, and so into Arguments.
	Sources []identity.RoomID
}

// Audit adds to the log.
func (tx *Tx) Audit(e Entry) error {
	return tx.exec("INSERT INTO audit (time, room, peer, turn, call, tool, event, code, arguments, sources) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
		tx.Now.UnixMilli(), e.Room, e.Peer.ID, e.Turn, e.Call, e.Tool, e.Event, e.Code, e.Arguments, encode(e.Sources))
}

const selectEntries = `SELECT a.time, a.room, a.peer, COALESCE(p.name, ''), a.turn, a.call, a.tool, a.event, a.code, a.arguments, a.sources
	FROM audit a JOIN rooms r ON r.id = a.room AND r.account = $1 AND r.agent = $2 LEFT JOIN peers p ON p.id = a.peer `

func scanEntry(row database.Row) (e Entry, err error) {
	var at int64
	var sources string
	err = row.Scan(&at, &e.Room, &e.Peer.ID, &e.Peer.Name, &e.Turn, &e.Call, &e.Tool, &e.Event, &e.Code, &e.Arguments, &sources)
	e.Time = time.UnixMilli(at)
	return e, errors.Join(err, decode(sources, &e.Sources))
}

// AuditOf lists what has happened to a turn's calls, in order.
func (r Reader) AuditOf(turn TurnID) ([]Entry, error) {
	return database.All(r.q, scanEntry, selectEntries+"WHERE a.turn = $3 ORDER BY a.id", r.account, r.agent, turn)
}

// AuditLog lists the latest entries, latest first.
func (r Reader) AuditLog(limit int) ([]Entry, error) {
	return database.All(r.q, scanEntry, selectEntries+"ORDER BY a.id DESC LIMIT $3", r.account, r.agent, limit)
}

// Requests lists the calls that wait for approval at a time, oldest first.
func (r Reader) Requests(now time.Time) ([]Entry, error) {
	return database.All(r.q, scanEntry, selectEntries+`WHERE a.turn IN (SELECT id FROM turns WHERE state < 2 AND due > $3) AND a.event = 'requested'
		AND NOT EXISTS (SELECT 1 FROM audit d WHERE d.turn = a.turn AND d.code = a.code AND d.event IN ('approved', 'denied', 'expired')) ORDER BY a.id`,
		r.account, r.agent, now.UnixMilli())
}
