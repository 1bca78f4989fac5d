// Package memorytest is the conformance suite of memoryclient.Memory.
package memorytest

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/memoryclient"
)

// Noon is when a World's questions are asked: on a Wednesday.
var Noon = time.Date(2027, 1, 6, 12, 0, 0, 0, time.UTC)

// An Opener returns a memory of the messages that j holds and will hold. A
// second call with the same journal is a restart.
type Opener func(tb testing.TB, j *journal.Journal) memoryclient.Memory

// A World is a workspace of public rooms, with a memory of it.
type World struct {
	Journal *journal.Journal
	Memory  memoryclient.Memory

	tb   testing.TB
	open Opener
	keys int
}

// NewWorld returns an empty world that lasts as long as the test.
func NewWorld(tb testing.TB, open Opener) *World {
	tb.Helper()
	w := &World{tb: tb, open: open}
	db := databasetest.Open(tb)
	w.Journal = journal.New(db, identity.DefaultAccount)
	w.Restart()
	return w
}

// Restart replaces the memory with a new one.
func (w *World) Restart() { w.Memory = w.open(w.tb, w.Journal) }

func (w *World) must(err error) {
	w.tb.Helper()
	if err != nil {
		w.tb.Fatal(err)
	}
}

// Line is a message that a speaker said so long before Noon.
func Line(speaker string, ago time.Duration, text string) identity.Message {
	return identity.Message{Speaker: identity.Peer{Name: speaker}, Time: Noon.Add(-ago), Content: identity.Content{Text: text}}
}

// Chatter is n different messages, a minute apart and ending so long before
// Noon, with no word that a test asks for.
func Chatter(n int, ago time.Duration) []identity.Message {
	lines := make([]identity.Message, n)
	for i := range lines {
		lines[i] = Line("Sam", ago+time.Duration(n-i)*time.Minute, "routine note "+strconv.Itoa(i))
	}
	return lines
}

func alias(id string) identity.Alias { return identity.Alias{Realm: "test", ID: id} }

// Post stores messages in a room, which it makes if need be, and returns the
// last one's ID. Speakers are told apart by name.
func (w *World) Post(room string, messages ...identity.Message) (id identity.MessageID) {
	w.tb.Helper()
	w.must(w.Journal.Write(w.tb.Context(), func(tx *journal.Tx) error {
		audience := identity.Audience{Workspace: "test:acme", Public: true, Makeup: identity.MembersOnly}
		if _, err := tx.Describe(identity.Room{Alias: alias(room), Name: room, Audience: audience}); err != nil {
			return err
		}
		for _, m := range messages {
			speaker, err := tx.Meet(journal.Sighting{Alias: alias(m.Speaker.Name), Name: m.Speaker.Name})
			if err != nil {
				return err
			}
			w.keys++
			m.Speaker, m.Key = speaker, identity.MessageKey(strconv.Itoa(w.keys))
			if id, err = tx.Append(alias(room), m); err != nil {
				return err
			}
		}
		return nil
	}))
	return id
}

// Edit replaces a message's text or, with "", deletes the message.
func (w *World) Edit(id identity.MessageID, text string) {
	w.tb.Helper()
	w.must(w.Journal.Write(w.tb.Context(), func(tx *journal.Tx) error {
		m, err := tx.Message(id)
		if err != nil {
			return err
		} else if text != "" {
			_, err = tx.Edit(m, identity.Content{Text: text}, tx.Now)
			return err
		}
		room, err := tx.RoomByID(id.Room())
		if err == nil {
			_, err = tx.Delete(room, m.Key)
		}
		return err
	}))
}

// Room is a room as it now stands.
func (w *World) Room(name string) identity.Room {
	w.tb.Helper()
	room, err := w.Journal.Room(alias(name))
	w.must(err)
	return room
}

// Turn is a turn in a room that may read others too.
func (w *World) Turn(room string, others ...string) identity.Turn {
	var candidates []identity.Candidate
	for _, other := range others {
		candidates = append(candidates, identity.Candidate{Room: w.Room(other)})
	}
	return identity.NewTurn(identity.Origin{Room: w.Room(room)}, candidates, nil)
}

// Newcomer is a turn in the DM of someone who joined a room so long before Noon.
func (w *World) Newcomer(room string, ago time.Duration) identity.Turn {
	w.Post("dm")
	dm := w.Room("dm")
	dm.With = 1
	return identity.NewTurn(identity.Origin{Room: dm}, []identity.Candidate{{Room: w.Room(room), Confirmed: true, Since: Noon.Add(-ago)}}, nil)
}

// Recall asks at Noon, with a budget of 1,000 unless q has one.
func (w *World) Recall(turn identity.Turn, q memoryclient.Query) memoryclient.Recollection {
	w.tb.Helper()
	if q.Asked = Noon; q.Budget == 0 {
		q.Budget = 1000
	}
	found, err := w.Memory.Recall(w.tb.Context(), turn, q)
	w.must(err)
	if !slices.IsSortedFunc(found.Messages, identity.InOrder) {
		w.tb.Errorf("%q recalled messages out of order", q.Text)
	}
	return found
}

// Ask is the text that a question recalls.
func (w *World) Ask(turn identity.Turn, question string) string {
	w.tb.Helper()
	return w.Recall(turn, memoryclient.Query{Text: question}).Text
}
