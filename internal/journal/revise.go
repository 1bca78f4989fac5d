package journal

import (
	"errors"
	"math"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// Edit replaces the content of someone's message, unless it was deleted or a
// later edit is stored. A zero time is an addition of our own, such as a
// transcript. It reports whether anything changed.
func (tx *Tx) Edit(m identity.Message, content identity.Content, at time.Time) (bool, error) {
	edited, err := database.One(tx.q, database.Value[int64], "SELECT edited FROM messages WHERE id = $1", m.ID)
	if err != nil || m.Kind != identity.Said && m.Kind != identity.Asked || !at.IsZero() && at.UnixMilli() < edited {
		return false, err
	}
	was := m
	if m.Content = content; m.Text == was.Text && encodeExtra(m) == encodeExtra(was) {
		return false, nil
	}
	if len(m.Files) != len(was.Files) {
		if err := tx.exec("DELETE FROM files WHERE message = $1", m.ID); err != nil {
			return false, err
		}
	}
	return true, errors.Join(tx.rewrite(m, max(edited, at.UnixMilli())), tx.saveFiles(m.ID, m.Files))
}

// Delete erases a message's content, and returns what is left of it.
// A key that is not stored yet is taken, so that the message never will be.
func (tx *Tx) Delete(room identity.Room, key identity.MessageKey) (identity.Message, error) {
	m, err := tx.MessageByKey(room.ID, key)
	if errors.Is(err, ErrNotFound) {
		m = identity.Message{Key: key, Kind: identity.Deleted, Time: tx.Now}
		if m.Speaker, err = tx.Meet(nobody); err == nil {
			m.ID, err = tx.Append(room.Alias, m)
		}
		return m, err
	} else if err != nil || m.Kind == identity.Deleted {
		return m, err
	}
	m.Kind, m.Content, m.Sources = identity.Deleted, identity.Content{}, nil
	return m, errors.Join(tx.rewrite(m, tx.Now.UnixMilli()), tx.exec("DELETE FROM files WHERE message = $1", m.ID))
}

// rewrite stores a changed message, and outdates every cache of it.
func (tx *Tx) rewrite(m identity.Message, edited int64) error {
	revision, err := tx.revise(m.ID.Room())
	if err != nil {
		return err
	}
	return errors.Join(
		tx.exec("UPDATE messages SET kind = $2, text = $3, extra = $4, revision = $5, edited = $6 WHERE id = $1", m.ID, m.Kind, m.Text, encodeExtra(m), revision, edited),
		tx.unindex(m.ID),
		tx.retract(m),
		tx.erased())
}

// revise raises a room's revision, and returns it.
func (tx *Tx) revise(room identity.RoomID) (int64, error) {
	return database.One(tx.q, database.Value[int64], "UPDATE rooms SET revision = revision + 1 WHERE id = $1 RETURNING revision", room)
}

// unindex drops a message's segment and its vector.
func (tx *Tx) unindex(id identity.MessageID) error {
	return errors.Join(
		tx.exec("DELETE FROM segments WHERE id = (SELECT MAX(id) FROM segments WHERE id <= $1) AND last >= $1", id),
		tx.exec("DELETE FROM vectors WHERE message = $1", id))
}

// DeleteRoom erases a room and all that it holds. Its alias starts afresh.
func (tx *Tx) DeleteRoom(room identity.RoomID) error {
	first, last := room.At(0), room.At(math.MaxUint32)
	return errors.Join(
		tx.retire(room),
		tx.exec("DELETE FROM messages WHERE id BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM segments WHERE id BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM vectors WHERE message BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM files WHERE message BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM feedback WHERE message BETWEEN $1 AND $2", first, last),
		tx.exec("DELETE FROM steps WHERE turn IN (SELECT id FROM turns WHERE room = $1 AND state < 2)", room),
		tx.exec("DELETE FROM turns WHERE room = $1", room),
		tx.exec("DELETE FROM audit WHERE room = $1", room),
		tx.exec("DELETE FROM manners WHERE room = $1", room),
		tx.exec("DELETE FROM reasons WHERE message BETWEEN $1 AND $2", first, last),
		tx.deleteMemories(room),
		tx.DeleteSchedules(room),
		tx.exec("DELETE FROM message_parts WHERE room = $1", room),
		tx.exec("DELETE FROM members WHERE room = $1", room),
		tx.erased())
}

// erased has the files scrubbed now, and again as each turn in progress ends,
// since it may hold a copy of the text until then.
func (tx *Tx) erased() error {
	return errors.Join(tx.noteErasure(), tx.exec("UPDATE turns SET outlived = TRUE WHERE state < 2 AND attempts > 0 AND NOT outlived"))
}

func (tx *Tx) noteErasure() error {
	return tx.exec("INSERT INTO erasures VALUES (1, 1, $1) ON CONFLICT (id) DO UPDATE SET count = erasures.count + 1", tx.Now.UnixMilli())
}
