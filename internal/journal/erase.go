package journal

import (
	"context"
	"errors"
	"math"
	"slices"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// eraseBatch is how many rows are erased in one commit, so that intake goes on meanwhile.
const eraseBatch = 250

// empty erases what messages say. They are sorted. Each keeps its speaker, by
// whom a later erasure finds what was derived from it.
func (tx *Tx) empty(ids []identity.MessageID) (err error) {
	var room identity.RoomID
	var revision int64
	for i := 0; i < len(ids) && err == nil; i++ {
		id := int64(ids[i])
		if room != ids[i].Room() {
			room = ids[i].Room()
			revision, err = tx.revise(room)
		}
		err = errors.Join(err,
			tx.exec("UPDATE messages SET kind = $2, revision = $3, text = '', extra = '', reply_to = '' WHERE id = $1", id, int64(identity.Deleted), revision),
			tx.unindex(ids[i]),
			tx.exec("DELETE FROM files WHERE message = $1", id),
			tx.exec("DELETE FROM styles WHERE message = $1", id),
			tx.exec("UPDATE feedback SET comment = '' WHERE message = $1", id))
	}
	return errors.Join(err, tx.noteErasure())
}

func inBatches[T any](ctx context.Context, j *Journal, all []T, change func(*Tx, []T) error) error {
	for batch := range slices.Chunk(all, eraseBatch) {
		if err := j.Write(ctx, func(tx *Tx) error { return change(tx, batch) }); err != nil {
			return err
		}
	}
	return nil
}

// purge empties messages for a petition, drops who said them, and unlearns all that may draw on them.
func (j *Journal) purge(ctx context.Context, p Petition, ids []identity.MessageID) error {
	slices.Sort(ids)
	return inBatches(ctx, j, ids, func(tx *Tx, batch []identity.MessageID) error {
		speaker, err := tx.Meet(nobody)
		err = errors.Join(err, tx.empty(batch))
		for i, id := range batch {
			err = errors.Join(err,
				tx.exec("UPDATE messages SET speaker = $2 WHERE id = $1", int64(id), int64(speaker.ID)),
				tx.exec("INSERT INTO purged VALUES ($1, $2) ON CONFLICT DO NOTHING", p.ID, int64(id)))
			if i == 0 || batch[i-1].Room() != id.Room() {
				err = errors.Join(err, tx.Unlearn(id), tx.exec("DELETE FROM set_aside WHERE last BETWEEN $1 AND $2", id, id.Room().At(math.MaxUint32)))
			}
		}
		return err
	})
}

// EraseOwn erases what is plainly the petitioners': their messages, all else in
// their DMs, and their memories, styles, schedules, resources and names. It is
// safe to repeat.
func (j *Journal) EraseOwn(ctx context.Context, p Petition) (err error) {
	for i := 0; i < len(p.Peers) && err == nil; i++ {
		err = j.eraseOwn(ctx, p, p.Peers[i])
	}
	return err
}

func (j *Journal) eraseOwn(ctx context.Context, p Petition, peer identity.PeerID) error {
	alias, aliasErr := j.Alias(peer)
	rooms, roomsErr := j.RoomsOf(peer)
	// What was learnt from a comment goes with the reply that it is on.
	own, err := database.All(j.q, database.Value[identity.MessageID], `SELECT f.message FROM feedback f JOIN rooms r ON r.id = f.message / 4294967296
		WHERE f.giver = $1 AND f.comment <> '' AND r.account = $2`, alias.String(), j.account)
	err = errors.Join(err, aliasErr, roomsErr)
	for i := 0; i < len(rooms) && err == nil; i++ {
		// A notice may name them, and says nothing that is worth keeping.
		var said []identity.MessageID
		said, err = database.All(j.q, database.Value[identity.MessageID],
			"SELECT id FROM messages WHERE id BETWEEN $1 AND $2 AND received <= $3 AND (speaker = $4 OR kind = $5 OR $6 AND kind <> $7)",
			rooms[i].ID.At(0), rooms[i].ID.At(math.MaxUint32), p.Time.UnixMilli(), peer, identity.Notice, rooms[i].With == peer, identity.Deleted)
		own = append(own, said...)
	}
	if err == nil {
		err = j.purge(ctx, p, own)
	}
	if err != nil {
		return err
	}
	return j.Write(ctx, func(tx *Tx) error { return tx.erasePeer(peer, alias, rooms) })
}

func (tx *Tx) erasePeer(peer identity.PeerID, alias identity.Alias, rooms []identity.Room) error {
	var err error
	for _, room := range rooms {
		// A name may be their words, such as a mail's subject. A live room is named again.
		if err = errors.Join(err, tx.exec("UPDATE rooms SET name = '' WHERE id = $1 AND (with_peer = $2 OR name <> alias)", room.ID, peer)); room.With == peer {
			err = errors.Join(err, tx.deleteMemories(room.ID), tx.DeleteSchedules(room.ID))
		}
	}
	owned, readErr := tx.MemoriesOf(peer)
	for _, m := range owned {
		err = errors.Join(err, tx.unlearn(m))
	}
	_, nameErr := tx.rename(alias.Realm, identity.Peer{ID: peer, Name: Nameless})
	return errors.Join(err, readErr, nameErr,
		tx.DeleteSchedulesOf(peer),
		tx.exec("INSERT INTO ov_erasures (account, peer) VALUES ($1, $2)", tx.account, peer),
		tx.exec("DELETE FROM styles WHERE peer = $1", peer),
		tx.exec("DELETE FROM feedback WHERE giver = $1 AND (SELECT account FROM rooms WHERE id = message / 4294967296) = $2", alias.String(), tx.account),
		tx.exec("UPDATE audit SET arguments = '' WHERE peer = $1", peer),
		tx.noteErasure())
}

// clearTurn erases the text that a finished turn may still hold.
func (tx *Tx) clearTurn(id TurnID) error {
	return errors.Join(
		tx.exec("UPDATE turns SET request = '', reply = '', failure = '' WHERE id = $1 AND (reply <> '' OR failure <> '')", id),
		tx.exec("UPDATE audit SET arguments = '' WHERE turn = $1 AND arguments <> ''", id))
}
