package journal

import (
	"errors"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Spender is whom a model call is for.
type Spender struct {
	// Room is zero for work that is the whole account's.
	Room identity.RoomID
	// Peer is zero for work that nobody asked for.
	Peer identity.PeerID
	// Background is set for work that nobody waits for.
	Background bool
}

// A Purse is something that has a day's tokens counted.
type Purse struct {
	Kind PurseKind
	// ID is the room's or the peer's.
	ID int64
}

// A PurseKind is what a purse belongs to.
type PurseKind int

// The kinds of purse. Their numbers are stored.
const (
	AccountPurse PurseKind = iota
	RoomPurse
	PersonPurse
)

// Purses are those that the spender's calls count against.
func (s Spender) Purses() []Purse {
	purses := []Purse{{AccountPurse, 0}, {RoomPurse, int64(s.Room)}, {PersonPurse, int64(s.Peer)}}
	if s.Room == 0 {
		return purses[:1]
	} else if s.Peer == 0 {
		return purses[:2]
	}
	return purses
}

// Spent is a purse's tokens on the calendar day of a time, in that time's zone.
func (r Reader) Spent(day time.Time, p Purse) (int64, error) {
	tokens, err := database.One(r.q, database.Value[int64], "SELECT tokens FROM usage WHERE account = $1 AND day = $2 AND kind = $3 AND id = $4",
		r.account.Payer(), day.Format(time.DateOnly), p.Kind, p.ID)
	return tokens, IgnoreMissing(err)
}

// Spend adds to a day's tokens.
func (tx *Tx) Spend(day time.Time, s Spender, tokens int) (err error) {
	for _, p := range s.Purses() {
		if tokens > 0 {
			err = errors.Join(err, tx.exec(`INSERT INTO usage VALUES ($1, $2, $3, $4, $5)
				ON CONFLICT (account, day, kind, id) DO UPDATE SET tokens = usage.tokens + $5`, tx.account.Payer(), day.Format(time.DateOnly), p.Kind, p.ID, tokens))
		}
	}
	return err
}
