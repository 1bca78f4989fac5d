package journal

import (
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Census counts the agent's rooms and the messages in them.
type Census struct{ Rooms, Messages int64 }

// Census reads each room, and no message.
func (r Reader) Census() (Census, error) {
	return database.One(r.q, func(row database.Row) (c Census, err error) {
		err = row.Scan(&c.Rooms, &c.Messages)
		return c, err
	}, "SELECT COUNT(*), CAST(COALESCE(SUM(head), 0) AS BIGINT) FROM rooms WHERE account = $1 AND agent = $2 AND alias <> ''", r.account, r.agent)
}

// Counted is the latest count of messages that was noted on a day or before it.
func (r Reader) Counted(day time.Time) (int64, error) {
	messages, err := database.One(r.q, database.Value[int64], "SELECT messages FROM traffic WHERE account = $1 AND agent = $2 AND day <= $3 ORDER BY day DESC LIMIT 1",
		r.account, r.agent, day.Format(time.DateOnly))
	return messages, IgnoreMissing(err)
}

// NoteCount stores a Census of messages as a day's.
func (tx *Tx) NoteCount(day time.Time, messages int64) error {
	return tx.exec("INSERT INTO traffic VALUES ($1, $2, $3, $4) ON CONFLICT (account, agent, day) DO UPDATE SET messages = $4",
		tx.account, tx.agent, day.Format(time.DateOnly), messages)
}

// A ReplyTime is how long someone who asked had to wait.
type ReplyTime struct {
	Question identity.MessageID
	Asked    time.Time
	Took     time.Duration
}

// ReplyTimes lists the agent's latest delivered replies to those who addressed
// it, oldest first. It looks no further back than 20,000 turns of any agent.
func (r Reader) ReplyTimes(limit int) ([]ReplyTime, error) {
	times, err := database.All(r.q, func(row database.Row) (t ReplyTime, err error) {
		var created, ended int64
		err = row.Scan(&t.Question, &created, &ended)
		t.Asked, t.Took = time.UnixMilli(created), time.Duration(ended-created)*time.Millisecond
		return t, err
	}, `SELECT t.question, t.created, t.ended FROM turns t WHERE t.id > (SELECT MAX(id) FROM turns) - 20000
		AND t.agent = $2 AND t.state = 2 AND t.cue = 0 AND t.question <> 0 AND (SELECT account FROM rooms WHERE id = t.room) = $1
		AND (SELECT kind FROM messages WHERE id = t.question) = 1 ORDER BY t.id DESC LIMIT $3`, r.account, r.agent, limit)
	slices.Reverse(times)
	return times, err
}
