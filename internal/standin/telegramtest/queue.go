package telegramtest

import (
	"encoding/json"
	"fmt"
	"slices"

	"vikingbot/internal/standin"
)

// A queue holds each update until a poll with a higher offset confirms it.
type queue struct {
	pending []update
	lastID  int64
	// allowed is the last allowed_updates that the bot named.
	allowed []string
	// waiting ends the poll that is being held, with nil or a refusal.
	waiting chan *refusal
}

type update struct {
	id   int64
	json []byte
}

// add queues an update, if the bot has asked for its kind.
func (q *queue) add(kind string, value any) {
	wanted := slices.Contains(q.allowed, kind)
	if len(q.allowed) == 0 {
		wanted = kind != "chat_member" && kind != "message_reaction"
	}
	if wanted {
		q.push(kind, encode(value))
	}
}

func (q *queue) push(kind string, value []byte) {
	q.lastID++
	q.pending = append(q.pending, update{q.lastID, fmt.Appendf(nil, `{"update_id":%d,%q:%s}`, q.lastID, kind, value)})
	q.wake(nil)
}

func (q *queue) wake(with *refusal) {
	if q.waiting != nil {
		q.waiting <- with
		q.waiting = nil
	}
}

func (q *queue) confirm(offset int64) {
	for len(q.pending) > 0 && q.pending[0].id < offset {
		q.pending = q.pending[1:]
	}
}

// first returns up to limit updates, as a JSON array.
func (q *queue) first(limit int) json.RawMessage {
	array := []byte{'['}
	for i, u := range q.pending[:min(limit, len(q.pending))] {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, u.json...)
	}
	return append(array, ']')
}

func encode(value any) []byte {
	if raw, ok := value.(json.RawMessage); ok {
		return raw
	}
	return standin.JSON(value)
}
