package journal

import (
	"errors"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

const selectTurns = `SELECT t.id, t.room, t.thread, t.lane, t.due, t.cue, t.asker, t.agent, t.channel, t.question, t.created, t.state, t.attempts,
	t.answer, t.tokens, t.ended, t.trace, t.failure, t.draft, t.sent, t.given, t.drew, t.request, t.reply FROM turns t `

func scanTurn(row database.Row) (t Turn, err error) {
	var due, created, ended int64
	var trace, sent, drew, request, reply string
	var given []byte
	err = row.Scan((*int64)(&t.ID), (*int64)(&t.Conversation.Room), (*string)(&t.Conversation.Thread), &t.Lane, &due, &t.Cue, (*int64)(&t.Asker),
		(*string)(&t.Agent), (*string)(&t.Channel), (*int64)(&t.Question), &created, &t.State, &t.Attempts,
		(*int64)(&t.Answer), &t.Tokens, &ended, &trace, &t.Failure, &t.Draft, &sent, &given, &drew, &request, &reply)
	t.Due, t.Created, t.Ended, t.Reply.Given = fromMillis(due), fromMillis(created), fromMillis(ended), unpackIDs(given)
	return t, errors.Join(err, decode(trace, &t.Trace), decode(sent, &t.Sent), decode(drew, &t.Drew), decode(request, &t.Request), decode(reply, &t.Reply))
}

// NextTurn returns the first of a queue's unfinished turns: the oldest that can
// go on at once, or else the one that is due soonest.
func (r Reader) NextTurn(q Queue) (Turn, error) {
	return database.One(r.q, scanTurn, selectTurns+"WHERE t.room = $1 AND t.lane = $2 AND t.state < 2 ORDER BY t.due, t.id LIMIT 1", q.Room, q.Lane)
}

// Turn returns one turn.
func (r Reader) Turn(id TurnID) (Turn, error) {
	return database.One(r.q, scanTurn, selectTurns+"WHERE t.id = $1", id)
}

// ErrEnded means that a turn has reached a final state.
var ErrEnded = errors.New("the turn has ended")

// Ongoing returns ErrEnded unless a turn is unfinished.
func (r Reader) Ongoing(id TurnID) error {
	ongoing, err := database.Exists(r.q, "SELECT 1 FROM turns WHERE id = $1 AND state < 2", id)
	if !ongoing && err == nil {
		return ErrEnded
	}
	return err
}

// Passing reports whether an error is the storage's, such as a full disk, so
// that the same step may succeed later.
func Passing(err error) bool { return database.Passing(err) }

// TurnFor returns the turn that a message started on a channel.
func (r Reader) TurnFor(question identity.MessageID, channel identity.ChannelID) (Turn, error) {
	return database.One(r.q, scanTurn, selectTurns+"WHERE t.question = $1 AND t.channel = $2 AND t.question > 0", question, channel)
}

// Failures lists the latest turns in which something went wrong.
func (r Reader) Failures(limit int) ([]Turn, error) {
	return database.All(r.q, scanTurn, selectTurns+"JOIN rooms r ON r.id = t.room WHERE t.failure <> '' AND r.account = $1 AND r.agent = $3 ORDER BY t.id DESC LIMIT $2", r.account, limit, r.agent)
}

// A Backlog is a queue's unfinished turns.
type Backlog struct {
	Queue Queue
	Turns int
	// Due is when the first of them may go on.
	Due time.Time
}

// Backlogs lists the queues with unfinished turns, longest waiting first.
func (r Reader) Backlogs() ([]Backlog, error) {
	return database.All(r.q, func(row database.Row) (b Backlog, err error) {
		var due int64
		err = row.Scan(&b.Queue.Room, &b.Queue.Lane, &b.Turns, &due)
		b.Due = fromMillis(due)
		return b, err
	}, `SELECT t.room, t.lane, COUNT(*), MIN(t.due) FROM turns t WHERE t.state < 2 AND t.agent = $2
		GROUP BY t.room, t.lane HAVING (SELECT account FROM rooms WHERE id = t.room) = $1 ORDER BY MIN(t.id)`, r.account, r.agent)
}

// Halted returns those of ids that have ended or been put off, in no stated order.
func (r Reader) Halted(ids []TurnID) ([]Turn, error) {
	return database.AllIn(r.q, scanTurn, selectTurns+"WHERE (t.state >= 2 OR t.due > 0) AND t.id", slices.Compact(slices.Sorted(slices.Values(ids))))
}

// AsideOf returns the first delivered turn that an unfinished one has set off
// to reach its asker.
func (r Reader) AsideOf(t Turn) (Turn, error) {
	return database.One(r.q, scanTurn, selectTurns+`WHERE t.id > $1 AND t.room = $2 AND t.lane = $3 AND t.asker = $4 AND t.question = 0 AND t.state = 2
		ORDER BY t.id LIMIT 1`, t.ID, t.Conversation.Room, t.Lane, t.Asker)
}

// Busy reports whether a room has an unfinished turn that answers a message now.
func (r Reader) Busy(room identity.RoomID) (bool, error) {
	return database.Exists(r.q, "SELECT 1 FROM turns WHERE room = $1 AND state < 2 AND lane = thread AND due = 0 LIMIT 1", room)
}

// Enqueue adds a turn: to the outbox if it has a reply already. It
// returns zero if the question has a turn on that channel.
func (tx *Tx) Enqueue(t Turn) (TurnID, error) {
	state, reply := Waiting, ""
	if !t.Reply.Empty() {
		t.Reply.Time = tx.Now
		state, reply = InOutbox, encode(t.Reply)
	}
	id, err := database.One(tx.q, database.Value[TurnID], `INSERT INTO turns (room, thread, lane, due, cue, asker, agent, channel, question, created, state, request, reply, given, trace)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) ON CONFLICT DO NOTHING RETURNING id`,
		t.Conversation.Room, t.Conversation.Thread, t.Lane, toMillis(t.Due), t.Cue, t.Asker, t.Agent, t.Channel, t.Question, tx.Now.UnixMilli(), state,
		encode(t.Request), reply, packIDs(t.Reply.Given), encode(t.Trace))
	return id, IgnoreMissing(err)
}

// Postpone has a waiting turn go on at a time, or with zero at once, without
// counting the attempt that it has made.
func (tx *Tx) Postpone(id TurnID, due time.Time) error {
	return tx.exec("UPDATE turns SET due = $2, attempts = 0 WHERE id = $1 AND state = 0", id, toMillis(due))
}

// Charge adds to a turn's tokens.
func (tx *Tx) Charge(id TurnID, tokens int) error {
	return tx.exec("UPDATE turns SET tokens = tokens + $2 WHERE id = $1", id, tokens)
}

// SetAttempts stores an unfinished turn's count, and reports whether it still is one.
func (tx *Tx) SetAttempts(id TurnID, attempts int) (bool, error) {
	changed, err := tx.db.Exec("UPDATE turns SET attempts = $2 WHERE id = $1 AND state < 2", id, attempts)
	return changed > 0, err
}

// SaveDraft stores the handle of a turn's streamed draft.
func (tx *Tx) SaveDraft(id TurnID, draft string) error {
	return tx.exec("UPDATE turns SET draft = $2 WHERE id = $1", id, draft)
}

// Answer puts an unfinished turn's Reply, Trace and Failure in the outbox, in place of
// any earlier reply. It reports false if the turn was stopped.
func (tx *Tx) Answer(t Turn) (bool, error) {
	changed, err := tx.db.Exec("UPDATE turns SET state = 1, reply = $2, given = $3, failure = $4, trace = $5, sent = '', due = 0 WHERE id = $1 AND state < 2",
		t.ID, encode(t.Reply), packIDs(t.Reply.Given), t.Failure, encode(t.Trace))
	return changed > 0, errors.Join(err, tx.dropSteps(t.ID))
}

// Withdraw takes a reply out of the outbox, and has its turn wait again.
func (tx *Tx) Withdraw(id TurnID) error {
	return tx.exec("UPDATE turns SET state = 0, reply = '', given = NULL WHERE id = $1 AND state = 1", id)
}

// SaveSent stores which parts of a reply the platform has taken.
func (tx *Tx) SaveSent(t Turn) error {
	return tx.exec("UPDATE turns SET sent = $2, draft = '' WHERE id = $1", t.ID, encode(t.Sent))
}

// Quotations is stored in place of the text of a reply that Quotes.
const Quotations = "(quotations)"

// Deliver makes a sent reply one of the room's messages, and ends its turn. Of
// one that was stopped or erased on its way, only the key is kept.
func (tx *Tx) Deliver(t Turn, room identity.Alias, speaker identity.Peer) (identity.Message, error) {
	m := identity.Message{
		Key: t.Sent[0], Thread: t.Conversation.Thread, Speaker: speaker, Time: tx.Now, Kind: t.Reply.Kind,
		Content: identity.Content{Text: t.Reply.Text}, Answers: t.Question.Seq(), Sources: t.Reply.Sources,
	}
	for _, file := range t.Reply.Files {
		m.Files = append(m.Files, identity.File{Name: file.Name, Type: file.Type, Size: int64(len(file.Data))})
	}
	stored := m
	if t.Reply.Quotes() && !tx.account.IsPlayground() { // which has no platform to show it
		stored.Text = Quotations
	}
	err := tx.Ongoing(t.ID)
	ended := errors.Is(err, ErrEnded)
	if ended {
		stored.Kind, stored.Content, stored.Sources = identity.Deleted, identity.Content{}, nil
	} else if err != nil {
		return m, err
	}
	if m.ID, err = tx.Append(room, stored); err != nil || ended {
		return m, err
	}
	for _, key := range t.Sent[1:] {
		if err := tx.exec("INSERT INTO message_parts VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", t.Conversation.Room, key, m.ID); err != nil {
			return m, err
		}
	}
	return m, tx.finish("UPDATE turns SET state = 2, answer = $2, ended = $3, request = '', reply = '', sent = '', draft = '' WHERE id = $1 RETURNING outlived", t.ID, m.ID, tx.Now.UnixMilli())
}

// finish runs the update that ends a turn, which returns its outlived column.
func (tx *Tx) finish(update string, args ...any) error {
	outlived, err := database.One(tx.q, database.Value[bool], update, args...)
	if outlived {
		return tx.noteErasure()
	}
	return IgnoreMissing(err)
}

// End gives an unfinished turn its final State, Trace and Failure, without a
// delivered reply. An undeliverable reply and its request are kept for a retry.
func (tx *Tx) End(t Turn) error {
	return errors.Join(tx.dropSteps(t.ID), tx.finish(`UPDATE turns SET state = $2, failure = $3, trace = $5, ended = $6, draft = '',
		request = CASE WHEN $4 THEN request ELSE '' END, reply = CASE WHEN $4 THEN reply ELSE '' END WHERE id = $1 AND state < 2 RETURNING outlived`,
		t.ID, t.State, t.Failure, t.State == Undeliverable, encode(t.Trace), tx.Now.UnixMilli()))
}

// Unfinished lists a conversation's unfinished turns, in order. The main line's
// conversation includes the room's threads.
func (r Reader) Unfinished(c identity.Conversation) ([]Turn, error) {
	return database.All(r.q, scanTurn, selectTurns+"WHERE t.room = $1 AND $2 IN ('', t.thread) AND t.state < 2 ORDER BY t.id", c.Room, c.Thread)
}
