// Package journal is the truth: who said what where, and the work that follows.
//
// It applies no audience rule. Text reaches a turn through memoryclient and
// the window, which do.
package journal

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// ErrNotFound means that no such peer, room, message or turn is stored.
var ErrNotFound = database.ErrNotFound

// A Journal is one account's part of the database, as one of its agents sees it.
// Rooms and their work are listed for that agent alone; people, and anything
// that is asked for by our own ID, are the account's. It is safe for concurrent use.
type Journal struct {
	Reader
	db *database.DB
}

// A Reader holds the queries, which run on what is committed or inside a Tx.
type Reader struct {
	q       database.Querier
	account identity.AccountID
	agent   identity.AgentID
}

// New returns the journal of an account's default agent.
func New(db *database.DB, account identity.AccountID) *Journal {
	return &Journal{Reader{db, account, identity.DefaultAgent}, db}
}

// For returns the journal of another agent of the account.
func (j *Journal) For(agent identity.AgentID) *Journal {
	return &Journal{Reader{j.db, j.account, agent}, j.db}
}

// Installation is a random ID of the database, for naming things outside it.
func (r Reader) Installation() (string, error) {
	return database.One(r.q, database.Value[string], "SELECT id FROM installation")
}

// A Tx is one all-or-nothing change. Queries inside it see its writes, except
// for a room's Head, which only the Tx's own Room methods keep current.
type Tx struct {
	Reader
	db database.Tx
	// Now is when the change began.
	Now time.Time

	// A batch names the same few rooms and peers many times.
	rooms   map[identity.Alias]*openRoom
	peers   map[Sighting]identity.Peer
	present map[membership]bool
	wishes  map[identity.Alias]Wish
}

// Write runs change and returns once it is durable. change may run more than
// once, as database.DB.Write explains.
func (j *Journal) Write(ctx context.Context, change func(tx *Tx) error) error {
	return j.db.Write(ctx, func(db database.Tx) error {
		tx := &Tx{Reader: Reader{db, j.account, j.agent}, db: db, Now: time.Now()}
		if err := change(tx); err != nil {
			return err
		}
		return tx.saveRooms()
	})
}

// As runs change as another agent of the account, in the same transaction.
func (tx *Tx) As(agent identity.AgentID, change func(tx *Tx) error) error {
	other := &Tx{Reader: Reader{tx.db, tx.account, agent}, db: tx.db, Now: tx.Now}
	if err := change(other); err != nil {
		return err
	}
	return other.saveRooms()
}

func (tx *Tx) exec(query string, args ...any) error { return tx.db.Do(query, args...) }

// remember sets a key in a map that may not exist yet.
func remember[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// IgnoreMissing turns ErrNotFound into success.
func IgnoreMissing(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// encode is the column form of a value that cannot fail to marshal.
func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// decode reads a JSON column, in which the empty string is the zero value.
func decode(column string, into any) error {
	if column == "" {
		return nil
	}
	return json.Unmarshal([]byte(column), into)
}

func packIDs(ids []identity.MessageID) (packed []byte) {
	var previous identity.MessageID
	for _, id := range slices.Sorted(slices.Values(ids)) {
		packed, previous = binary.AppendUvarint(packed, uint64(id-previous)), id
	}
	return packed
}

func unpackIDs(packed []byte) (ids []identity.MessageID) {
	var id identity.MessageID
	for gap, n := binary.Uvarint(packed); n > 0; gap, n = binary.Uvarint(packed) {
		id += identity.MessageID(gap)
		ids, packed = append(ids, id), packed[n:]
	}
	return ids
}

// toMillis and fromMillis keep the zero time as 0.
func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}
