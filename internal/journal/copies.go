package journal

import (
	"errors"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Copy is a file on an OpenViking server that one of our batches made. The
// journal has each of its versions as a memory, and says which should hold.
type Copy struct {
	// Path and Folder, which holds it, are below the agent's home on the server.
	Path, Folder string
	Room         identity.RoomID
	// Memory is what the server's file says. Zero is nothing that we keep.
	Memory identity.MemoryID
	// Stamp is the file's size and time when it was last read.
	Stamp string
}

const (
	selectCopies = "SELECT path, folder, room, memory, stamp FROM ov_files f WHERE account = $1 AND agent = $2 AND "
	outdated     = "NOT EXISTS (SELECT 1 FROM memories y WHERE y.id = f.memory AND y.superseded_by = 0)"
)

func scanCopy(row database.Row) (c Copy, err error) {
	err = row.Scan(&c.Path, &c.Folder, &c.Room, &c.Memory, &c.Stamp)
	return c, err
}

// Copy finds the one at a path.
func (r Reader) Copy(path string) (Copy, error) {
	return database.One(r.q, scanCopy, selectCopies+"path = $3", r.account, r.agent, path)
}

// Copies lists those in a folder.
func (r Reader) Copies(folder string) ([]Copy, error) {
	return database.All(r.q, scanCopy, selectCopies+"folder = $3 ORDER BY path", r.account, r.agent, folder)
}

// Outdated lists the copies that say something which no longer holds.
func (r Reader) Outdated() ([]Copy, error) {
	return database.All(r.q, scanCopy, selectCopies+outdated+" ORDER BY path", r.account, r.agent)
}

// Folders lists those that hold copies from a room.
func (r Reader) Folders(room identity.RoomID) ([]string, error) {
	return database.All(r.q, database.Value[string], "SELECT DISTINCT folder FROM ov_files WHERE room = $1 AND folder <> '' ORDER BY folder", room)
}

// KeepCopy records what the server holds.
func (tx *Tx) KeepCopy(c Copy) error {
	return tx.exec(`INSERT INTO ov_files VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (account, agent, path) DO UPDATE SET room = $5, memory = $6, stamp = $7`,
		tx.account, tx.agent, c.Path, c.Folder, c.Room, c.Memory, c.Stamp)
}

// DropCopy records that the server no longer has a file.
func (tx *Tx) DropCopy(c Copy) (err error) {
	const ours = " WHERE account = $1 AND agent = $2 AND path = $3"
	if c.Folder != "" {
		err = tx.noteErasure() // a memory's path may hold a name
	}
	return errors.Join(err,
		tx.exec("DELETE FROM ov_files"+ours, tx.account, tx.agent, c.Path),
		tx.exec("DELETE FROM ov_versions"+ours+" AND NOT EXISTS (SELECT 1 FROM memories WHERE id = ov_versions.memory)", tx.account, tx.agent, c.Path))
}

// Version is the memory that a file should say, and the last message of the run that made it.
func (r Reader) Version(path string) (m identity.Memory, madeUpTo identity.MessageID, err error) {
	m, err = database.One(r.q, scanMemory, selectMemories+`y.superseded_by = 0
		AND y.id IN (SELECT memory FROM ov_versions WHERE account = $1 AND agent = $2 AND path = $3) ORDER BY y.id DESC LIMIT 1`, r.account, r.agent, path)
	if err == nil {
		madeUpTo, err = database.One(r.q, database.Value[identity.MessageID], "SELECT last FROM ov_versions WHERE memory = $1", m.ID)
	}
	return m, madeUpTo, err
}

// AddVersion stores what a run has made a file say.
func (tx *Tx) AddVersion(c Copy, run Run, m identity.Memory) error {
	earlier, _, err := tx.Version(c.Path)
	if err = IgnoreMissing(err); err != nil {
		return err
	}
	if c.Memory, err = tx.Remember(m); err == nil && earlier.ID != 0 {
		err = tx.Supersede(earlier, c.Memory)
	}
	return errors.Join(err, tx.KeepCopy(c),
		tx.exec("INSERT INTO ov_versions VALUES ($1, $2, $3, $4, $5, $6, $7)", c.Memory, tx.account, tx.agent, c.Path, m.Type.Lesson(), run.First, run.Last))
}

// Learnt lists the types of the memories that remain from runs within one.
func (r Reader) Learnt(run Run) ([]identity.MemoryType, error) {
	return database.All(r.q, database.Value[identity.MemoryType],
		"SELECT DISTINCT y.type FROM ov_versions v JOIN memories y ON y.id = v.memory WHERE v.first BETWEEN $1 AND $2", run.First, run.Last)
}

// LessonRooms lists the rooms that went into any lesson on the server.
func (r Reader) LessonRooms() (rooms []identity.RoomID, err error) {
	err = database.Each(r.q, func(row database.Row) error {
		var column string
		var sources []identity.RoomID
		err := errors.Join(row.Scan(&column), decode(column, &sources))
		rooms = append(rooms, sources...)
		return err
	}, "SELECT DISTINCT y.sources FROM ov_versions v JOIN memories y ON y.id = v.memory WHERE v.account = $1 AND v.agent = $2 AND v.lesson", r.account, r.agent)
	return rooms, err
}
