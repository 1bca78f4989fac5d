// Package rules is the six-seat game of werewolf. It knows nothing of models or
// of chat: a game is a deal, a seed and each seat's replies, and all that
// happened follows from those.
package rules

import (
	"math/rand/v2"
	"slices"
)

// Seats is how many play.
const Seats = 6

// A Seat is a place at the table, from 1.
type Seat int

// Nobody is the seat of an empty choice.
const Nobody Seat = 0

// All lists the seats in order.
func All() []Seat { return []Seat{1, 2, 3, 4, 5, 6} }

// Remembers reports whether a seat is in the group that keeps memory across games.
func (s Seat) Remembers() bool { return s >= 1 && s <= Seats/2 }

// A Role is a seat's secret card.
type Role string

// The roles.
const (
	Wolf     Role = "wolf"
	Villager Role = "villager"
	Seer     Role = "seer"
	Hunter   Role = "hunter"
)

// A Side wins or loses together.
type Side string

// The sides.
const (
	Village Side = "village"
	Wolves  Side = "wolves"
)

// Side is the side that a role plays for.
func (r Role) Side() Side {
	if r == Wolf {
		return Wolves
	}
	return Village
}

// A Deal is each seat's role, in order.
type Deal [Seats]Role

var pack = Deal{Hunter, Seer, Villager, Villager, Wolf, Wolf} // sorted

// Shuffled is a deal in which any seat is as likely as another to get any role.
func Shuffled(seed uint64) Deal {
	d := pack
	shuffle(rand.New(rand.NewPCG(seed, dealing)), d[:])
	return d
}

// Mirrored gives each group the three roles that the other held, shuffled, so
// that the two deals together favour neither. To give each group one wolf in
// every game would instead make their win rates equal, however they played.
func (d Deal) Mirrored(seed uint64) Deal {
	mirror, random := Deal(slices.Concat(d[Seats/2:], d[:Seats/2])), rand.New(rand.NewPCG(seed, dealing))
	shuffle(random, mirror[:Seats/2])
	shuffle(random, mirror[Seats/2:])
	return mirror
}

// One seed gives a stream of chance for each use.
const dealing, playing = 1, 2

func shuffle(random *rand.Rand, roles []Role) {
	random.Shuffle(len(roles), func(i, j int) { roles[i], roles[j] = roles[j], roles[i] })
}

// Valid reports whether it holds the game's six cards.
func (d Deal) Valid() bool {
	slices.Sort(d[:])
	return d == pack
}

// Role is a seat's.
func (d Deal) Role(s Seat) Role { return d[s-1] }

// Holders lists the seats that have any of some roles.
func (d Deal) Holders(roles ...Role) []Seat {
	return slices.DeleteFunc(All(), func(s Seat) bool { return !slices.Contains(roles, d.Role(s)) })
}
