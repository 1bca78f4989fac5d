package journal

import (
	"errors"
	"math"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// Undistilled is what waits to be distilled in one room, in messages.
type Undistilled struct {
	Room identity.RoomID
	// New follow the cursor, Again are to be distilled once more, and Old were deferred.
	New, Again, Old int
	// Asked is set if someone has asked for it to be done now.
	Asked  bool
	Active time.Time
}

// Undistilled lists the rooms in which anything waits, the most lately active first.
func (r Reader) Undistilled(agent identity.AgentID) ([]Undistilled, error) {
	return database.All(r.q, func(row database.Row) (u Undistilled, err error) {
		var active int64
		err = row.Scan(&u.Room, &u.New, &u.Again, &u.Old, &u.Asked, &active)
		u.Active = time.UnixMilli(active)
		return u, err
	}, `SELECT * FROM (SELECT r.id, r.head - COALESCE(d.cursor, 0) AS fresh,
			(SELECT COUNT(*) FROM reconsidered WHERE message BETWEEN r.id << 32 AND (r.id << 32) + r.head) AS again,
			(SELECT COALESCE(SUM(last - first + 1), 0) FROM deferred WHERE first BETWEEN r.id << 32 AND (r.id << 32) + r.head) AS aged,
			COALESCE(d.requested > d.cursor, FALSE), r.active
		FROM rooms r LEFT JOIN distilled d ON d.room = r.id AND d.agent = $2 WHERE r.account = $1 AND r.agent = $2) waiting
		WHERE fresh + again + aged > 0 ORDER BY active DESC, id`, r.account, agent)
}

// Claim takes a room for distilling until a time, unless someone else has it.
func (tx *Tx) Claim(room identity.RoomID, agent identity.AgentID, until time.Time) (bool, error) {
	taken, err := tx.db.Exec(`INSERT INTO distilled (room, agent, claimed) VALUES ($1, $2, $3)
		ON CONFLICT (room, agent) DO UPDATE SET claimed = $3 WHERE distilled.claimed <= $4`, room, agent, until.UnixMilli(), tx.Now.UnixMilli())
	return taken > 0, err
}

// KeepClaim moves the end of a claim. The zero time gives it up.
func (tx *Tx) KeepClaim(room identity.RoomID, agent identity.AgentID, until time.Time) error {
	return tx.exec("UPDATE distilled SET claimed = $3 WHERE room = $1 AND agent = $2", room, agent, toMillis(until))
}

// Defer moves a room's cursor past the messages from before a time that follow
// it, if there are more than so many, and keeps them for later.
func (tx *Tx) Defer(room identity.RoomID, agent identity.AgentID, before time.Time, many int) error {
	cursor, err := tx.Distilled(room, agent)
	if err != nil {
		return err
	}
	first := room.At(cursor + 1)
	last, err := database.One(tx.q, database.Value[identity.MessageID], `SELECT COALESCE(
		(SELECT id - 1 FROM messages WHERE id BETWEEN $1 AND $2 AND time >= $3 ORDER BY id LIMIT 1),
		(SELECT MAX(id) FROM messages WHERE id BETWEEN $1 AND $2), 0)`, first, room.At(math.MaxUint32), before.UnixMilli())
	if err != nil || last-first < identity.MessageID(many) {
		return err
	}
	return errors.Join(
		tx.MarkDistilled(agent, first, last, ""),
		// A cursor that was moved back meets earlier runs again.
		tx.exec("DELETE FROM deferred WHERE first BETWEEN $1 AND $2", first, room.At(math.MaxUint32)),
		tx.exec("UPDATE deferred SET last = $1 - 1 WHERE first < $1 AND last >= $1", first),
		tx.exec("INSERT INTO deferred VALUES ($1, $2)", first, last))
}

// Undefer shortens the deferred run that starts at first, to what follows last.
func (tx *Tx) Undefer(first, last identity.MessageID) error {
	return errors.Join(
		tx.exec("DELETE FROM deferred WHERE first = $1 AND last <= $2", first, last),
		tx.exec("UPDATE deferred SET first = $2 + 1 WHERE first = $1", first, last))
}

// Deferred is a room's earliest run of deferred messages, or zeros.
func (r Reader) Deferred(room identity.RoomID) (first, last identity.MessageID, err error) {
	err = database.Each(r.q, func(row database.Row) error { return row.Scan(&first, &last) },
		"SELECT first, last FROM deferred WHERE first BETWEEN $1 AND $2 ORDER BY first LIMIT 1", room.At(0), room.At(math.MaxUint32))
	return first, last, err
}

// Distilled is the place up to which an agent has distilled a room.
func (r Reader) Distilled(room identity.RoomID, agent identity.AgentID) (identity.Seq, error) {
	cursor, err := database.One(r.q, database.Value[identity.Seq], "SELECT cursor FROM distilled WHERE room = $1 AND agent = $2", room, agent)
	return cursor, IgnoreMissing(err)
}

// RequestDistilling has a room distilled up to a message without delay.
func (tx *Tx) RequestDistilling(upTo identity.MessageID, agent identity.AgentID) error {
	return tx.exec("INSERT INTO distilled (room, agent, requested) VALUES ($1, $2, $3) ON CONFLICT (room, agent) DO UPDATE SET requested = $3", upTo.Room(), agent, upTo.Seq())
}

// Reconsider has messages distilled again, if they have been.
func (tx *Tx) Reconsider(messages ...identity.MessageID) (err error) {
	for _, id := range messages {
		err = errors.Join(err, tx.exec("INSERT INTO reconsidered SELECT $1 FROM distilled WHERE room = $2 AND cursor >= $3 LIMIT 1 ON CONFLICT DO NOTHING", id, id.Room(), id.Seq()))
	}
	return err
}

// Reconsidered lists the first of a room's messages that are to be distilled again.
func (r Reader) Reconsidered(room identity.RoomID, limit int) ([]identity.MessageID, error) {
	return database.All(r.q, database.Value[identity.MessageID],
		"SELECT message FROM reconsidered WHERE message BETWEEN $1 AND $2 ORDER BY message LIMIT $3", room.At(0), room.At(math.MaxUint32), limit)
}

// Forgotten lists those of ids that are never to be distilled again.
func (r Reader) Forgotten(ids []identity.MessageID) ([]identity.MessageID, error) {
	return database.AllIn(r.q, database.Value[identity.MessageID], "SELECT message FROM forgotten WHERE message", ids)
}

// MarkDistilled records that a room's messages from first to last have been
// dealt with. With a cause, they were set aside.
func (tx *Tx) MarkDistilled(agent identity.AgentID, first, last identity.MessageID, cause string) error {
	err := errors.Join(
		tx.exec("DELETE FROM reconsidered WHERE message BETWEEN $1 AND $2", first, last),
		tx.exec(`INSERT INTO distilled (room, agent, cursor) VALUES ($1, $2, $3)
			ON CONFLICT (room, agent) DO UPDATE SET cursor = $3 WHERE distilled.cursor < $3`, last.Room(), agent, last.Seq()))
	if err != nil || cause == "" {
		return err
	}
	return tx.exec("INSERT INTO set_aside VALUES ($1, $2, $3, $4) ON CONFLICT (first) DO UPDATE SET last = $2, time = $3, cause = $4", first, last, tx.Now.UnixMilli(), cause)
}

// A SetAside is a run of messages that the model could not distil.
type SetAside struct {
	First, Last identity.MessageID
	Time        time.Time
	Cause       string
}

// SetAside lists the latest such runs.
func (r Reader) SetAside(limit int) ([]SetAside, error) {
	return database.All(r.q, func(row database.Row) (s SetAside, err error) {
		var at int64
		err = row.Scan(&s.First, &s.Last, &at, &s.Cause)
		s.Time = time.UnixMilli(at)
		return s, err
	}, "SELECT first, last, time, cause FROM set_aside WHERE first >> 32 IN (SELECT id FROM rooms WHERE account = $1 AND agent = $3) ORDER BY time DESC LIMIT $2", r.account, limit, r.agent)
}

// RetrySetAside has every run that was set aside distilled again.
func (tx *Tx) RetrySetAside() error {
	const ours = "first >> 32 IN (SELECT id FROM rooms WHERE account = $1 AND agent = $2)"
	return errors.Join(
		tx.exec("INSERT INTO reconsidered SELECT m.id FROM set_aside s JOIN messages m ON m.id BETWEEN s.first AND s.last WHERE "+ours+" ON CONFLICT DO NOTHING", tx.account, tx.agent),
		tx.exec("DELETE FROM set_aside WHERE "+ours, tx.account, tx.agent))
}

// Unlearn deletes every memory of a room that may draw on a message or on later
// ones, and has the room distilled again from their earliest evidence.
func (tx *Tx) Unlearn(from identity.MessageID) error {
	if err := tx.resyncFrom(from); err != nil {
		return err
	}
	room, earliest := from.Room(), from
	tainted, err := database.All(tx.q, scanMemory, selectMemories+"y.room = $1 AND y.basis >= $2 AND y.type <> 'resource' ORDER BY y.id", room, from.Seq())
	for _, m := range tainted {
		if err = errors.Join(err, tx.unlearn(m)); len(m.Cites) > 0 {
			earliest = min(earliest, m.Cites[0])
		}
	}
	return errors.Join(err, tx.touchShelf(room), tx.exec("UPDATE distilled SET cursor = $2 WHERE room = $1 AND cursor > $2", room, max(earliest.Seq()-1, 0)))
}

// deleteMemories erases all that was learnt in a room.
func (tx *Tx) deleteMemories(room identity.RoomID) error {
	first, last := room.At(0), room.At(math.MaxUint32)
	return errors.Join(
		tx.resyncFrom(first),
		tx.exec("DELETE FROM ov_again WHERE first BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM memories WHERE room = $1", room),
		tx.exec("DELETE FROM distilled WHERE room = $1", room),
		tx.exec("DELETE FROM citations WHERE message BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM shown WHERE last BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM styles WHERE message BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM reconsidered WHERE message BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM forgotten WHERE message BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM deferred WHERE first BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM set_aside WHERE first BETWEEN $1 AND $2", first, last),
		tx.touchShelf(room))
}
