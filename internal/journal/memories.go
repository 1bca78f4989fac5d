package journal

import (
	"errors"
	"math"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

const selectMemories = `SELECT y.id, y.agent, y.room, y.team, y.public, y.peer, COALESCE(p.name, ''), COALESCE(p.namesake, FALSE), y.type, y.name,
	y.successes, y.failures, y.time, y.superseded_by, y.cites, y.sources, y.abstract, y.text FROM memories y LEFT JOIN peers p ON p.id = y.peer WHERE `

func scanMemory(row database.Row) (m identity.Memory, err error) {
	var at int64
	var cites []byte
	var sources string
	err = row.Scan(&m.ID, &m.Agent, &m.Room, &m.Sharing.Team, &m.Sharing.Public, &m.Peer.ID, &m.Peer.Name, &m.Peer.Namesake, &m.Type, &m.Name,
		&m.Successes, &m.Failures, &at, &m.SupersededBy, &cites, &sources, &m.Abstract, &m.Text)
	m.Time, m.Cites = time.UnixMilli(at), unpackIDs(cites)
	return m, errors.Join(err, decode(sources, &m.Sources))
}

// Shelf lists the memories that hold in a room, or for room zero the shared
// resources, oldest first.
func (r Reader) Shelf(room identity.RoomID) ([]identity.Memory, error) {
	return database.All(r.q, scanMemory, selectMemories+"y.room = $1 AND y.account = $2 AND y.superseded_by = 0 ORDER BY y.id", room, r.account)
}

// Saying lists the memories that hold in a room and have a wanted abstract, in
// no stated order. It reads nothing else of the others.
func (r Reader) Saying(room identity.RoomID, wanted func(abstract string) bool) ([]identity.Memory, error) {
	var ids []identity.MemoryID
	var id int64
	var abstract string
	if err := database.Each(r.q, func(row database.Row) error {
		err := row.Scan(&id, &abstract)
		if wanted(abstract) {
			ids = append(ids, identity.MemoryID(id))
		}
		return err
	}, "SELECT id, abstract FROM memories WHERE room = $1 AND account = $2 AND superseded_by = 0", room, r.account); err != nil {
		return nil, err
	}
	return r.Memories(ids)
}

// Memories returns those of ids that exist, in no stated order.
func (r Reader) Memories(ids []identity.MemoryID) ([]identity.Memory, error) {
	return database.AllIn(r.q, scanMemory, selectMemories+"y.id", ids)
}

// MemoriesOf lists all that a peer owns, superseded or not, oldest first.
func (r Reader) MemoriesOf(peer identity.PeerID) ([]identity.Memory, error) {
	return database.All(r.q, scanMemory, selectMemories+"y.peer = $1 AND y.peer > 0 ORDER BY y.id", peer)
}

// Citing lists the memories, superseded or not, that cite any message from first to last.
func (r Reader) Citing(first, last identity.MessageID) ([]identity.Memory, error) {
	return database.All(r.q, scanMemory, selectMemories+"y.id IN (SELECT memory FROM citations WHERE message BETWEEN $1 AND $2) ORDER BY y.id", first, last)
}

// History lists the memories that one has superseded, latest first.
func (r Reader) History(id identity.MemoryID) ([]identity.Memory, error) {
	return database.All(r.q, scanMemory, `WITH RECURSIVE earlier (id) AS (
			SELECT id FROM memories WHERE superseded_by = $1 AND superseded_by > 0
			UNION SELECT m.id FROM memories m JOIN earlier e ON m.superseded_by = e.id AND m.superseded_by > 0) `+
		selectMemories+"y.id IN (SELECT id FROM earlier) ORDER BY y.id DESC", id)
}

// A ShelfChange says that a room's memories changed.
type ShelfChange struct {
	Room     identity.RoomID
	Revision int64
}

// ShelvesChanged lists the rooms whose memories changed after a revision, in order.
func (r Reader) ShelvesChanged(after int64) ([]ShelfChange, error) {
	return database.All(r.q, func(row database.Row) (c ShelfChange, err error) {
		err = row.Scan(&c.Room, &c.Revision)
		return c, err
	}, "SELECT room, revision FROM shelves WHERE revision > $1 ORDER BY revision", after)
}

// ShelfRevision changes whenever a room's memories do.
func (r Reader) ShelfRevision(room identity.RoomID) (int64, error) {
	revision, err := database.One(r.q, database.Value[int64], "SELECT revision FROM shelves WHERE room = $1", room)
	return revision, IgnoreMissing(err)
}

func (tx *Tx) touchShelf(room identity.RoomID) error {
	return tx.exec(`INSERT INTO shelves VALUES ($1, (SELECT COALESCE(MAX(revision), 0) + 1 FROM shelves))
		ON CONFLICT (room) DO UPDATE SET revision = excluded.revision`, room)
}

// Remember stores a new memory, or with an ID replaces one.
func (tx *Tx) Remember(m identity.Memory) (id identity.MemoryID, err error) {
	columns, values := "", ""
	args := []any{tx.account, m.Agent, m.Room, m.Sharing.Team, m.Sharing.Public, m.Peer.ID, m.Type, m.Name, m.Successes, m.Failures,
		m.Time.UnixMilli(), packIDs(m.Cites), encode(m.Sources), m.Abstract, m.Text}
	if m.ID != 0 {
		columns, values, args = ", id", ", $16", append(args, m.ID)
		if err := tx.vacate(m); err != nil {
			return 0, err
		}
	}
	id, err = database.One(tx.q, database.Value[identity.MemoryID], `INSERT INTO memories
		(account, agent, room, team, public, peer, type, name, successes, failures, time, cites, sources, abstract, text, basis`+columns+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, COALESCE((SELECT head FROM rooms WHERE id = $3), 0)`+values+") RETURNING id", args...)
	for i := 0; i < len(m.Cites) && err == nil; i++ {
		err = tx.exec("INSERT INTO citations VALUES ($1, $2) ON CONFLICT DO NOTHING", m.Cites[i], id)
	}
	return id, errors.Join(err, tx.touchShelf(m.Room))
}

// Shown records the runs of messages whose words a memory may repeat.
func (tx *Tx) Shown(id identity.MemoryID, runs []Run) (err error) {
	for _, run := range runs {
		err = errors.Join(err, tx.exec("INSERT INTO shown VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", run.Last, run.First, id))
	}
	return err
}

// ShownFor lists what Shown has recorded for memories or, for those that a
// server wrote, the messages that they cite.
func (r Reader) ShownFor(ids []identity.MemoryID) ([]Run, error) {
	scan := func(row database.Row) (run Run, err error) {
		err = row.Scan(&run.First, &run.Last)
		return run, err
	}
	shown, err := database.AllIn(r.q, scan, "SELECT DISTINCT first, last FROM shown WHERE memory", ids)
	cited, citedErr := database.AllIn(r.q, scan, "SELECT message, message FROM citations c WHERE NOT EXISTS (SELECT 1 FROM shown WHERE memory = c.memory) AND c.memory", ids)
	return append(shown, cited...), errors.Join(err, citedErr)
}

// Supersede keeps a memory only as the history of another.
func (tx *Tx) Supersede(old identity.Memory, by identity.MemoryID) error {
	return errors.Join(tx.exec("UPDATE memories SET superseded_by = $2 WHERE id = $1", old.ID, by), tx.touchShelf(old.Room))
}

// remove is vacate for good.
func (tx *Tx) remove(m identity.Memory) error {
	return errors.Join(tx.vacate(m), tx.exec("DELETE FROM shown WHERE memory = $1", m.ID))
}

// vacate frees a memory's ID.
func (tx *Tx) vacate(m identity.Memory) error {
	return errors.Join(
		tx.exec("UPDATE shelves SET revision = (SELECT MAX(revision) + 1 FROM shelves) WHERE room = (SELECT room FROM memories WHERE id = $1)", m.ID),
		tx.exec("DELETE FROM memories WHERE id = $1", m.ID),
		tx.exec("DELETE FROM citations WHERE memory = $1", m.ID))
}

// Drop deletes a memory and its history.
func (tx *Tx) Drop(m identity.Memory) error {
	history, err := tx.History(m.ID)
	for _, version := range append(history, m) {
		err = errors.Join(err, tx.remove(version))
	}
	return errors.Join(err, tx.noteErasure())
}

// Forget is Drop on someone's word: what it cited is never distilled again.
func (tx *Tx) Forget(m identity.Memory) error {
	history, err := tx.History(m.ID)
	for _, version := range append(history, m) {
		err = errors.Join(err, tx.exec("INSERT INTO forgotten SELECT message FROM citations WHERE memory = $1 ON CONFLICT DO NOTHING", version.ID))
	}
	return errors.Join(err, tx.Drop(m))
}

// retract deletes all that cites a message which has changed, or may repeat its
// words. What those had superseded holds again, and their other evidence
// is distilled afresh.
func (tx *Tx) retract(changed identity.Message) error {
	message := changed.ID
	if err := tx.resync(message); err != nil {
		return err
	}
	// A bot may edit its status every few seconds, and takes no words back by that.
	withdrawn := changed.Kind == identity.Deleted || !changed.Speaker.Bot
	drawing, err := database.All(tx.q, scanMemory, selectMemories+`y.id IN (SELECT memory FROM citations WHERE message = $1
		UNION SELECT memory FROM shown WHERE $3 AND last BETWEEN $1 AND $2 AND first <= $1) ORDER BY y.id`, message, message.Room().At(math.MaxUint32), withdrawn)
	for _, m := range drawing {
		err = errors.Join(err, tx.unlearn(m), tx.Reconsider(m.Cites...))
	}
	return errors.Join(err, tx.Reconsider(message), tx.exec("DELETE FROM styles WHERE message = $1", message))
}

// unlearn deletes one memory, and mends the chain of versions that it was in.
func (tx *Tx) unlearn(m identity.Memory) error {
	return errors.Join(
		tx.exec("UPDATE memories SET superseded_by = (SELECT superseded_by FROM memories WHERE id = $1) WHERE superseded_by = $1 AND superseded_by > 0", m.ID),
		tx.remove(m))
}

// Style is how a peer likes to be answered.
func (r Reader) Style(peer identity.PeerID) (style identity.Style, err error) {
	err = database.Each(r.q, func(row database.Row) error {
		var facet identity.Facet
		var value string
		err := row.Scan(&facet, &value)
		remember((*map[identity.Facet]string)(&style), facet, value)
		return err
	}, "SELECT facet, value FROM styles WHERE peer = $1", peer)
	return style, err
}

// SetStyle stores one facet of a peer's style, with the message that asked for
// it. A value that the facet does not allow clears it.
func (tx *Tx) SetStyle(peer identity.PeerID, facet identity.Facet, value string, message identity.MessageID) error {
	if !facet.Allows(value) {
		return tx.exec("DELETE FROM styles WHERE peer = $1 AND facet = $2", peer, facet)
	}
	// Linked peers have one style, whoever sets it.
	return tx.exec("INSERT INTO styles SELECT peer, $2, $3, $4 FROM ("+linkedPeers+") linked WHERE TRUE"+
		" ON CONFLICT (peer, facet) DO UPDATE SET value = $3, message = $4", peer, facet, value, message)
}

// LearnStyle is SetStyle for a message's speaker, unless they have asked for
// something else since.
func (tx *Tx) LearnStyle(m identity.Message, facet identity.Facet, value string) error {
	outdated, err := database.Exists(tx.q, `SELECT 1 FROM styles s JOIN messages m ON m.id = s.message
		WHERE s.peer = $1 AND s.facet = $2 AND m.time > $3`, m.Speaker.ID, facet, m.Time.UnixMilli())
	if outdated || err != nil {
		return err
	}
	return tx.SetStyle(m.Speaker.ID, facet, value, m.ID)
}

// Resource finds a document by its name, in a room or for room zero among the shared.
func (r Reader) Resource(room identity.RoomID, name string) (identity.Memory, error) {
	return database.One(r.q, scanMemory, selectMemories+"y.room = $1 AND y.account = $2 AND y.type = 'resource' AND y.name = $3", room, r.account, name)
}
