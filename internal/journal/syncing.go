package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// ErrNotHeld means that another process has the agent's syncing.
var ErrNotHeld = errors.New("another process is syncing")

// ClaimSync takes the agent's syncing with an OpenViking server until a time.
func (tx *Tx) ClaimSync(holder string, until time.Time) error {
	return held(tx.db.Exec(`INSERT INTO ov_sync (account, agent, holder, claimed, family) VALUES ($1, $2, $3, $4, $6)
		ON CONFLICT (account, agent) DO UPDATE SET holder = $3, claimed = $4 WHERE ov_sync.claimed <= $5`,
		tx.account, tx.agent, holder, until.UnixMilli(), tx.Now.UnixMilli(), randomTag(6)))
}

func randomTag(length int) string { return strings.ToLower(rand.Text()[:length]) }

// EnrolSync begins the agent's use of a server, if this is its first. What has been
// distilled by then is not sent, since it would be learnt twice.
func (j *Journal) EnrolSync(ctx context.Context) error {
	if done, err := j.Enrolled(); done || err != nil {
		return err
	}
	return j.Write(ctx, func(tx *Tx) error {
		if done, err := tx.Enrolled(); done || err != nil {
			return err
		}
		cursors, err := database.All(tx.q, database.Value[identity.MessageID],
			"SELECT (d.room << 32) + d.cursor FROM distilled d JOIN rooms r ON r.id = d.room WHERE r.account = $1 AND d.agent = $2", tx.account, tx.agent)
		err = errors.Join(err, tx.ClaimSync("", time.UnixMilli(0)))
		for _, last := range cursors {
			err = errors.Join(err, tx.MarkSynced(Run{First: last, Last: last}), tx.own(Run{First: last.Room().At(0), Last: last}))
		}
		return err
	})
}

// Enrolled reports whether the agent has ever used a server.
func (r Reader) Enrolled() (bool, error) {
	return database.Exists(r.q, "SELECT 1 FROM ov_sync WHERE account = $1 AND agent = $2", r.account, r.agent)
}

// KeepUnsent leaves to the bot's own model, for good, those of a run's messages that wait for a server.
func (tx *Tx) KeepUnsent(run Run) error {
	room := run.First.Room()
	waiting, err := database.All(tx.q, func(row database.Row) (w Run, err error) {
		err = row.Scan(&w.First, &w.Last)
		return w, err
	}, "SELECT first, last FROM ov_again WHERE first BETWEEN $1 AND $2", room.At(0), run.Last)
	cursor, cursorErr := database.One(tx.q, database.Value[identity.Seq], "SELECT cursor FROM ov_rooms WHERE room = $1", room)
	err = errors.Join(err, IgnoreMissing(cursorErr))
	for _, w := range append(waiting, Run{First: room.At(cursor + 1), Last: run.Last}) {
		if w.First, w.Last = max(w.First, run.First), min(w.Last, run.Last); w.First <= w.Last {
			err = errors.Join(err, tx.own(w))
		}
	}
	return err
}

// own keeps a run from every server. One that follows another joins it.
func (tx *Tx) own(run Run) error {
	return tx.exec(`INSERT INTO ov_own SELECT COALESCE(MIN(first), $1), $2 FROM ov_own WHERE first BETWEEN $3 AND $1 AND last + 1 >= $1
		ON CONFLICT (first) DO UPDATE SET last = $2 WHERE ov_own.last < $2`, run.First, run.Last, run.First.Room().At(0))
}

// Restored is what the tags of the agent's rooms start with, if its server may
// know more than the restored database does. Otherwise it is empty.
func (r Reader) Restored() (family string, err error) {
	family, err = database.One(r.q, database.Value[string], "SELECT family FROM ov_sync WHERE account = $1 AND agent = $2 AND restored", r.account, r.agent)
	return family, IgnoreMissing(err)
}

// MarkRewound records that all which the server learnt after the backup is among the outdated copies.
func (tx *Tx) MarkRewound() error {
	return tx.exec("UPDATE ov_sync SET restored = FALSE WHERE account = $1 AND agent = $2", tx.account, tx.agent)
}

// KeepSync moves the end of a claim that nobody has taken since. The zero time gives it up.
func (tx *Tx) KeepSync(holder string, until time.Time) error {
	return held(tx.db.Exec("UPDATE ov_sync SET claimed = $4 WHERE account = $1 AND agent = $2 AND holder = $3", tx.account, tx.agent, holder, toMillis(until)))
}

func held(rows int64, err error) error {
	if err == nil && rows == 0 {
		return ErrNotHeld
	}
	return err
}

// A Run is a stretch of one room's messages.
type Run struct {
	First, Last identity.MessageID
	// Again is set for one behind the cursor, and Failures counts those of the server on it.
	Again    bool
	Failures int
}

// A Batch is a run that the server is to learn from.
type Batch struct {
	Run
	// Revision is the room's when the run was read.
	Revision int64
	Began    time.Time
	Sessions []Session
	// Spoilt is set once what the server makes of it must not be kept.
	Spoilt bool
}

// A Session is the part of a batch from which the server writes into one folder.
type Session struct {
	ID string
	// Peer is the server's name for the folder's owner, and empty for the agent.
	Peer  string
	Types []string
	// Owner, if set, is the one person whom it is about.
	Owner    identity.PeerID
	Messages int
}

// Batch is the one that the server has, or nil.
func (r Reader) Batch() (b *Batch, err error) {
	text, err := database.One(r.q, database.Value[string], "SELECT batch FROM ov_sync WHERE account = $1 AND agent = $2", r.account, r.agent)
	err = errors.Join(IgnoreMissing(err), decode(text, &b))
	return b, err
}

// SetBatch stores the batch that the server has or, with nil, that it has none.
func (tx *Tx) SetBatch(b *Batch) error {
	return tx.exec("UPDATE ov_sync SET batch = $3 WHERE account = $1 AND agent = $2", tx.account, tx.agent, encode(b))
}

// Unsynced is what waits to be sent in one room.
type Unsynced struct {
	Room   identity.RoomID
	Cursor identity.Seq
	// New counts the messages after Cursor.
	New int
	// Asked is set if someone has asked for them to be remembered now.
	Asked  bool
	Active time.Time
}

// Unsynced lists the rooms with messages after the cursor, those that have been
// asked for first and then the longest silent.
func (r Reader) Unsynced() ([]Unsynced, error) {
	return database.All(r.q, func(row database.Row) (u Unsynced, err error) {
		var active int64
		err = row.Scan(&u.Room, &u.Cursor, &u.New, &u.Asked, &active)
		u.Active = time.UnixMilli(active)
		return u, err
	}, `SELECT r.id, COALESCE(o.cursor, 0), r.head - COALESCE(o.cursor, 0), COALESCE(d.requested, 0) > COALESCE(o.cursor, 0) AS asked, r.active
		FROM rooms r LEFT JOIN ov_rooms o ON o.room = r.id LEFT JOIN distilled d ON d.room = r.id AND d.agent = $2
		WHERE r.account = $1 AND r.agent = $2 AND r.head > COALESCE(o.cursor, 0) ORDER BY asked DESC, r.active, r.id`, r.account, r.agent)
}

// NextLive is a room's first message after a place that was not yet a week old
// when it was stored.
func (r Reader) NextLive(room identity.RoomID, after identity.Seq) (identity.MessageID, error) {
	return database.One(r.q, database.Value[identity.MessageID],
		"SELECT id FROM messages WHERE room = $1 AND id > $2 AND received - time < 604800000 ORDER BY id LIMIT 1", room, room.At(after))
}

// Live lists those of a run's messages that are a server's to learn from. They
// leave out history that was a week old when it was stored, what was distilled
// in a server's absence, and what is never to be learnt from again.
func (r Reader) Live(run Run) ([]identity.Message, error) {
	return database.All(r.q, scanMessage, selectMessages+`m.id BETWEEN $1 AND $2 AND m.received - m.time < 604800000
		AND NOT EXISTS (SELECT 1 FROM ov_own o WHERE o.first BETWEEN m.room << 32 AND m.id AND o.last >= m.id)
		AND NOT EXISTS (SELECT 1 FROM forgotten f WHERE f.message = m.id) ORDER BY m.id`, run.First, run.Last)
}

// A Rerun is a run that is to be sent again.
type Rerun struct {
	Run
	Due time.Time
}

// Reruns lists them by room, and then in order.
func (r Reader) Reruns() ([]Rerun, error) {
	return database.All(r.q, func(row database.Row) (a Rerun, err error) {
		var due int64
		err = row.Scan(&a.First, &a.Last, &a.Failures, &due)
		a.Again, a.Due = true, fromMillis(due)
		return a, err
	}, "SELECT first, last, failures, due FROM ov_again a JOIN rooms r ON r.id = a.first >> 32 WHERE r.account = $1 AND r.agent = $2 ORDER BY first", r.account, r.agent)
}

// RoomTag names a room's folders on the server.
func (tx *Tx) RoomTag(room identity.RoomID) (string, error) {
	family, err := database.One(tx.q, database.Value[string], "SELECT family FROM ov_sync WHERE account = $1 AND agent = $2", tx.account, tx.agent)
	if err != nil {
		return "", err
	}
	if err := tx.exec("INSERT INTO ov_rooms (room, tag) VALUES ($1, $2) ON CONFLICT DO NOTHING", room, family+randomTag(12)); err != nil {
		return "", err
	}
	return database.One(tx.q, database.Value[string], "SELECT tag FROM ov_rooms WHERE room = $1", room)
}

// MarkSynced records that a run has been dealt with.
func (tx *Tx) MarkSynced(run Run) error {
	_, err := tx.RoomTag(run.Last.Room())
	return errors.Join(err,
		tx.exec("DELETE FROM ov_again WHERE first BETWEEN $1 AND $2 AND last <= $2", run.First, run.Last),
		tx.exec("UPDATE ov_rooms SET cursor = $2 WHERE room = $1 AND cursor < $2", run.Last.Room(), run.Last.Seq()))
}

// SyncLater keeps a run that the server failed on, until a time.
func (tx *Tx) SyncLater(run Run, due time.Time) error {
	return errors.Join(tx.MarkSynced(run), tx.exec(`INSERT INTO ov_again VALUES ($1, $2, $3, $4)
		ON CONFLICT (first) DO UPDATE SET failures = $3, due = $4`, run.First, run.Last, run.Failures+1, due.UnixMilli()))
}

// SyncNow makes every rerun due.
func (tx *Tx) SyncNow() error {
	return tx.exec("UPDATE ov_again SET due = 0 WHERE first >> 32 IN (SELECT id FROM rooms WHERE account = $1 AND agent = $2)", tx.account, tx.agent)
}

// An Erasure is someone whose older data may still be on the server.
type Erasure struct {
	ID   int64
	Peer identity.PeerID
}

// Erasures lists those that the agent has yet to carry to its server, in order.
func (r Reader) Erasures() ([]Erasure, error) {
	return database.All(r.q, func(row database.Row) (e Erasure, err error) {
		err = row.Scan(&e.ID, &e.Peer)
		return e, err
	}, `SELECT id, peer FROM ov_erasures WHERE account = $1
		AND id > COALESCE((SELECT erased FROM ov_sync WHERE account = $1 AND agent = $2), 0) ORDER BY id`, r.account, r.agent)
}

// MarkErased records that an erasure, and each before it, has reached the server.
func (tx *Tx) MarkErased(e Erasure) error {
	return tx.exec("UPDATE ov_sync SET erased = $3 WHERE account = $1 AND agent = $2", tx.account, tx.agent, e.ID)
}

// resync takes back what a server has learnt from a message that has changed.
func (tx *Tx) resync(message identity.MessageID) error {
	return errors.Join(
		tx.withdraw(false, "v.first BETWEEN $2 AND $3 AND v.last >= $3", message.Room().At(0), message),
		tx.exec(`INSERT INTO ov_again (first, last) SELECT $1, $1 FROM ov_rooms WHERE room = $2 AND cursor >= $3
			AND NOT EXISTS (SELECT 1 FROM ov_again WHERE first BETWEEN $4 AND $1 AND last >= $1)`, message, message.Room(), message.Seq(), message.Room().At(0)))
}

// resyncFrom takes back all that a server may have learnt from a message or from
// later ones. It may have had any lesson before it while it wrote the next.
func (tx *Tx) resyncFrom(from identity.MessageID) error {
	room := from.Room()
	return tx.withdraw(true, "v.first BETWEEN $2 AND $3 AND (SELECT basis FROM memories WHERE id = v.memory) >= $4", room.At(0), room.At(math.MaxUint32), from.Seq())
}

// withdraw deletes some versions and those that followed them, since a server
// merges, and has the runs that made them sent again. What each file said before
// holds again.
func (tx *Tx) withdraw(allLessons bool, where string, args ...any) error {
	type version struct {
		memory identity.MemoryID
		run    Run
	}
	versions, err := database.All(tx.q, func(row database.Row) (v version, err error) {
		err = row.Scan(&v.memory, &v.run.First, &v.run.Last)
		return v, err
	}, `SELECT w.memory, w.first, w.last FROM ov_versions v JOIN ov_versions w ON w.account = v.account AND w.agent = v.agent AND w.path = v.path
			WHERE w.memory >= v.memory AND `+where+`
		UNION SELECT w.memory, w.first, w.last FROM ov_versions w JOIN (SELECT account, agent, MIN(memory) AS earliest FROM ov_versions v
			WHERE $1 AND v.lesson AND `+where+` GROUP BY account, agent) e ON w.account = e.account AND w.agent = e.agent
			WHERE w.lesson AND w.memory >= e.earliest
		ORDER BY 1 DESC`, append([]any{allLessons}, args...)...)
	for _, v := range versions {
		err = errors.Join(err, tx.unlearn(identity.Memory{ID: v.memory}),
			tx.exec("DELETE FROM ov_versions WHERE memory = $1", v.memory),
			tx.exec("INSERT INTO ov_again (first, last) VALUES ($1, $2) ON CONFLICT (first) DO UPDATE SET last = $2 WHERE ov_again.last < $2", v.run.First, v.run.Last))
	}
	return err
}
