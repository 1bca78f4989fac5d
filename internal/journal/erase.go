package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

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
			revision, err = database.One(tx.q, database.Value[int64], "UPDATE rooms SET revision = revision + 1 WHERE id = $1 RETURNING revision", room)
		}
		err = errors.Join(err,
			tx.exec("UPDATE messages SET kind = $2, revision = $3, text = '', extra = '', reply_to = '' WHERE id = $1", id, int64(identity.Deleted), revision),
			tx.exec("DELETE FROM segments WHERE id = (SELECT MAX(id) FROM segments WHERE id <= $1) AND last >= $1", id),
			tx.exec("DELETE FROM vectors WHERE message = $1", id),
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
		// A turn that failed or was stopped has no record of what it was given.
		tx.exec(`UPDATE audit SET arguments = '' WHERE arguments <> '' AND (SELECT account FROM rooms WHERE id = audit.room) = $1
			AND EXISTS (SELECT 1 FROM turns t WHERE t.id = audit.turn AND t.state >= 2 AND COALESCE(LENGTH(t.given), 0) = 0)`, tx.account),
		tx.noteErasure())
}

// A taint is what an erasure has reached so far.
type taint struct {
	Petition
	messages map[identity.MessageID]bool
	rooms    map[identity.RoomID]bool
}

func (t taint) add(id identity.MessageID) { t.messages[id], t.rooms[id.Room()] = true, true }

func (r Reader) taint(p Petition) (taint, error) {
	t := taint{p, map[identity.MessageID]bool{}, map[identity.RoomID]bool{}}
	purged, err := database.All(r.q, database.Value[identity.MessageID], "SELECT message FROM purged WHERE petition = $1", p.ID)
	for _, id := range purged {
		t.add(id)
	}
	return t, err
}

// PurgedRooms lists the rooms in which an unfinished erasure has emptied messages.
func (r Reader) PurgedRooms(p Petition) ([]identity.RoomID, error) {
	t, err := r.taint(p)
	return slices.Collect(maps.Keys(t.rooms)), err
}

// reaches reports whether a turn was the petitioners', or was given anything
// that has been erased. A memory that is gone no longer says what it drew on,
// so any such one counts if the turn read a room that has been reached.
func (r Reader) reaches(t taint, turn Turn) (bool, error) {
	used := struct {
		Given    []identity.MessageID
		Memories []identity.MemoryID
		Sources  []identity.RoomID
	}{turn.Reply.Given, turn.Trace.Memories, turn.Reply.Sources}
	if e := turn.Request.Errand; e != nil && turn.State == Waiting {
		used.Given, used.Memories, used.Sources = e.Given, e.Memories, e.Sources
	}
	if turn.State == Waiting {
		last, err := database.One(r.q, database.Value[string], "SELECT step FROM steps WHERE turn = $1 ORDER BY position DESC LIMIT 1", turn.ID)
		if err = errors.Join(IgnoreMissing(err), decode(last, &used)); err != nil {
			return false, err
		}
	}
	if slices.Contains(t.Peers, turn.Asker) && !turn.Created.After(t.Time) || slices.ContainsFunc(used.Given, func(id identity.MessageID) bool { return t.messages[id] }) {
		return true, nil
	}
	held, err := database.AllIn(r.q, database.Value[identity.MemoryID], "SELECT id FROM memories WHERE id", used.Memories)
	if err != nil || len(held) == len(used.Memories) {
		return false, err
	}
	answer, err := r.Message(turn.Answer)
	read := slices.Concat(used.Sources, answer.Sources, []identity.RoomID{turn.Conversation.Room})
	return slices.ContainsFunc(read, func(room identity.RoomID) bool { return t.rooms[room] }), IgnoreMissing(err)
}

// Erased returns a test of whether a turn drew on what an unfinished erasure has
// emptied. One that failed or was stopped has no record of what it was given, and
// counts if anything before its question in its room has been.
func (r Reader) Erased(p Petition) (func(TurnID) (bool, error), error) {
	t, err := r.taint(p)
	first := map[identity.RoomID]identity.MessageID{}
	for id := range t.messages {
		first[id.Room()] = min(cmp.Or(first[id.Room()], id), id)
	}
	return func(id TurnID) (bool, error) {
		turn, err := r.Turn(id)
		if err != nil {
			return false, IgnoreMissing(err)
		}
		from, reached := first[turn.Conversation.Room]
		if reached && (turn.Failure != "" || turn.State == Stopped) && len(turn.Reply.Given) == 0 && (turn.Question == 0 || turn.Question >= from) {
			return true, nil
		}
		return r.reaches(t, turn)
	}, err
}

// EraseDerived goes once through all turns, and erases the replies and records
// of those that drew on anything erased so far. It calls stopped for each that it
// ends, and reports whether another round may find more.
func (j *Journal) EraseDerived(ctx context.Context, p Petition, stopped func(Turn)) (more bool, err error) {
	t, err := j.taint(p)
	for after := TurnID(0); err == nil; {
		var page []Turn
		page, err = database.All(j.q, scanTurn, selectTurns+`JOIN rooms r ON r.id = t.room WHERE t.id > $1 AND r.account = $2
			AND t.id NOT IN (SELECT turn FROM petitions) ORDER BY t.id LIMIT $3`, after, j.account, eraseBatch)
		if len(page) == 0 {
			break
		}
		after = page[len(page)-1].ID
		var found bool
		found, err = j.eraseReached(ctx, t, page, stopped)
		more = more || found
	}
	return more, err
}

func (j *Journal) eraseReached(ctx context.Context, t taint, turns []Turn, stopped func(Turn)) (more bool, err error) {
	var reached []Turn
	var answers []identity.MessageID
	for _, turn := range turns {
		if ok, err := j.reaches(t, turn); err != nil {
			return false, err
		} else if !ok {
			continue
		}
		if reached = append(reached, turn); turn.Answer != 0 && !t.messages[turn.Answer] {
			answers = append(answers, turn.Answer)
			t.add(turn.Answer)
		}
	}
	err = inBatches(ctx, j, reached, func(tx *Tx, batch []Turn) (err error) {
		for _, turn := range batch {
			if turn.State < Delivered {
				turn.State, turn.Trace.Note = Stopped, "it drew on something that was erased"
				err = errors.Join(err, tx.End(turn), tx.askAgain(t.Petition, turn))
			}
			err = errors.Join(err, tx.clearTurn(turn.ID))
		}
		return err
	})
	for _, turn := range reached {
		if turn.State < Delivered && err == nil {
			more = true // it may have been delivered meanwhile
			stopped(turn)
		}
	}
	for i, own := 0, len(answers); i < own && err == nil; i++ {
		var copies []identity.MessageID
		copies, err = j.overheard(answers[i])
		for _, id := range copies {
			answers = append(answers, id)
			t.add(id)
		}
	}
	return more || len(answers) > 0, errors.Join(err, j.purge(ctx, t.Petition, answers))
}

// overheard lists the other agents' records of a reply, and of its later parts.
func (r Reader) overheard(reply identity.MessageID) ([]identity.MessageID, error) {
	return database.All(r.q, database.Value[identity.MessageID], `SELECT m.id FROM rooms r
		JOIN room_aliases a ON a.account = r.account AND a.realm = r.realm AND a.alias = r.alias AND a.room <> r.id
		JOIN messages m ON m.room = a.room AND m.key IN (SELECT key FROM messages WHERE id = $2 UNION SELECT key FROM message_parts WHERE room = $1 AND message = $2)
		WHERE r.id = $1 AND r.with_peer = 0 AND m.speaker IN (SELECT id FROM peers WHERE id = m.speaker AND bot) AND m.kind = $3`, reply.Room(), reply, identity.Said)
}

// askAgain tells a bystander that an erasure has ended their request.
func (tx *Tx) askAgain(p Petition, t Turn) error {
	if t.Asker == 0 || slices.Contains(p.Peers, t.Asker) || t.Request.Aside || t.Cue != Addressed && t.Cue != Spawned {
		return nil
	}
	_, err := tx.Enqueue(Turn{
		Conversation: t.Conversation, Lane: t.Lane, Agent: t.Agent, Channel: t.Channel,
		Request: Request{Asker: t.Request.Asker, ReplyTo: t.Request.ReplyTo, Route: t.Request.Route},
		Reply:   Reply{Text: "Something that I was drawing on has been erased, so I have dropped my answer. Please ask again.", Kind: identity.Notice},
	})
	return err
}

// clearTurn erases the text that a finished turn may still hold.
func (tx *Tx) clearTurn(id TurnID) error {
	return errors.Join(
		tx.exec("UPDATE turns SET request = '', reply = '', failure = '' WHERE id = $1 AND (reply <> '' OR failure <> '')", id),
		tx.exec("UPDATE audit SET arguments = '' WHERE turn = $1 AND arguments <> ''", id))
}

// UnderWay lists the turns that are being worked out or sent, and so may hold
// text that the journal has no record of their being given.
func (r Reader) UnderWay() ([]TurnID, error) {
	return database.All(r.q, database.Value[TurnID],
		"SELECT t.id FROM turns t WHERE t.state < 2 AND t.attempts > 0 AND (SELECT account FROM rooms WHERE id = t.room) = $1", r.account)
}

// Expire erases a room's messages from before a time, and what rests on them
// alone. It reports whether there were any.
func (j *Journal) Expire(ctx context.Context, room identity.RoomID, before time.Time) (bool, error) {
	old, err := database.All(j.q, database.Value[identity.MessageID], "SELECT id FROM messages WHERE id BETWEEN $1 AND $2 AND time < $3 AND kind <> $4 ORDER BY id",
		room.At(0), room.At(math.MaxUint32), before.UnixMilli(), identity.Deleted)
	if err == nil {
		err = inBatches(ctx, j, old, (*Tx).empty)
	}
	// A memory's time is that of its latest evidence.
	memories, readErr := database.All(j.q, scanMemory, selectMemories+"y.room = $1 AND y.time < $2 AND y.type <> 'resource' ORDER BY y.id", room, before.UnixMilli())
	if err = errors.Join(err, readErr); err != nil {
		return false, err
	}
	return len(old) > 0, inBatches(ctx, j, memories, func(tx *Tx, batch []identity.Memory) error {
		err := tx.noteErasure()
		for _, m := range batch {
			err = errors.Join(err, tx.unlearn(m))
		}
		return err
	})
}

// ExpireTurns erases the text that turns which ended before a time still hold.
func (j *Journal) ExpireTurns(ctx context.Context, before time.Time) error {
	old, err := database.All(j.q, database.Value[TurnID], `SELECT t.id FROM turns t JOIN rooms r ON r.id = t.room WHERE r.account = $1 AND r.agent = $3 AND t.state >= 2 AND t.ended < $2
		AND (t.reply <> '' OR t.failure <> '' OR t.id IN (SELECT turn FROM audit WHERE arguments <> ''))`, j.account, before.UnixMilli(), j.agent)
	return errors.Join(err, inBatches(ctx, j, old, func(tx *Tx, batch []TurnID) error {
		err := tx.noteErasure()
		for _, id := range batch {
			err = errors.Join(err, tx.clearTurn(id))
		}
		return err
	}))
}
