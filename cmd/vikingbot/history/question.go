package history

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/runtime"
)

// A Question is one line of a file of questions about a history.
type Question struct {
	ID   json.RawMessage `json:"id"`
	Room Scalar          `json:"room"`
	Text string          `json:"question"`
	// AskedAt is now, if empty.
	AskedAt Scalar `json:"asked_at"`
}

// RoomName is spelt as an import stores it.
func (q Question) RoomName() string { return q.Room.name() }

// Recall is what a turn in the question's room would be given for it.
func (q Question) Recall(ctx context.Context, a *app.App, budget int) (found runtime.Recalled, err error) {
	asked := time.Now()
	switch {
	case q.Room == "":
		err = errors.New(`"room" is missing`)
	case strings.TrimSpace(q.Text) == "":
		err = errors.New(`"question" is missing`)
	case q.AskedAt != "":
		asked, err = ParseTime(string(q.AskedAt), a.Config.Location)
	}
	if err != nil {
		return found, err
	}
	return a.Recall(ctx, q.RoomName(), q.Text, asked, budget)
}
