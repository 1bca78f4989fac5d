package journal

import (
	"context"
	"errors"
	"maps"
	"slices"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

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
	used := Provenance{turn.Reply.Given, turn.Trace.Memories, turn.Reply.Sources}
	if e := turn.Request.Errand; e != nil && turn.State == Waiting {
		used = Provenance{e.Given, e.Memories, e.Sources}
	}
	used = Provenance{slices.Concat(used.Given, turn.Drew.Given), slices.Concat(used.Memories, turn.Drew.Memories), slices.Concat(used.Sources, turn.Drew.Sources)}
	used.Memories = slices.Compact(slices.Sorted(slices.Values(used.Memories)))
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

// Erased returns a test of whether a turn drew on what an unfinished erasure has emptied.
func (r Reader) Erased(p Petition) (func(TurnID) (bool, error), error) {
	t, err := r.taint(p)
	return func(id TurnID) (bool, error) {
		turn, err := r.Turn(id)
		if err != nil {
			return false, IgnoreMissing(err)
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

// UnderWay lists the turns that are being worked out or sent, and so may hold
// text that the journal has no record of their being given.
func (r Reader) UnderWay() ([]TurnID, error) {
	return database.All(r.q, database.Value[TurnID],
		"SELECT t.id FROM turns t WHERE t.state < 2 AND t.attempts > 0 AND (SELECT account FROM rooms WHERE id = t.room) = $1", r.account)
}
