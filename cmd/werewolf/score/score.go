// Package score sums up finished games.
package score

import (
	"math"
	"slices"

	"vikingbot/cmd/werewolf/rules"
)

// A Result is how one game ended. One that was stopped has no winner.
type Result struct {
	Number int        `json:"number"`
	Winner rules.Side `json:"winner"`
	Roles  rules.Deal `json:"roles"`
	// Human is the seat that a person played, if any.
	Human     rules.Seat   `json:"human,omitzero"`
	Survivors []rules.Seat `json:"survivors"`
	Days      int          `json:"days"`
	// Moves counts those that were settled, and Defaulted those of them that
	// the referee had to make.
	Moves     int   `json:"moves"`
	Defaulted int   `json:"defaulted"`
	Tokens    int64 `json:"tokens"`
}

// Counts reports whether the game compares the groups: agents alone played it, to its end.
func (r Result) Counts() bool { return r.Winner != "" && r.Human == rules.Nobody }

func (r Result) won(s rules.Seat) bool { return r.Roles.Role(s).Side() == r.Winner }

// share is how much of a group won.
func (r Result) share(remembers bool) float64 {
	winners := slices.DeleteFunc(rules.All(), func(s rules.Seat) bool { return s.Remembers() != remembers || !r.won(s) })
	return float64(len(winners)) / (rules.Seats / 2)
}

// A Rate is a share of wins, with its 95% confidence interval.
type Rate struct {
	Rate float64 `json:"win_rate"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Rates compare the two groups over some games.
type Rates struct {
	Games    int  `json:"games"`
	Memory   Rate `json:"memory"`
	NoMemory Rate `json:"no_memory"`
	// Lead is by how much Memory is ahead, from -1 to 1.
	Lead Rate `json:"lead"`
}

// A sample is one number from 0 to 1 for each game. Seats on a side win
// together, so a game counts once, not once a seat.
type sample struct{ count, sum, squares float64 }

func (s *sample) add(x float64) { s.count, s.sum, s.squares = s.count+1, s.sum+x, s.squares+x*x }

// rate has the Agresti-Coull interval, with the sample's own variance.
func (s sample) rate() Rate {
	const z = 1.96
	n := s.count + z*z
	mean := (s.sum + z*z/2) / n
	half := z * math.Sqrt(((s.squares+z*z/2)/n-mean*mean)/n)
	return Rate{s.sum / s.count, max(mean-half, 0), min(mean+half, 1)}
}

// Curve is the rates after each game that counts.
func Curve(results []Result) (curve []Rates) {
	var with, without, lead sample
	for _, r := range results {
		if !r.Counts() {
			continue
		}
		with.add(r.share(true))
		without.add(r.share(false))
		lead.add((r.share(true) - r.share(false) + 1) / 2)
		l := lead.rate()
		curve = append(curve, Rates{len(curve) + 1, with.rate(), without.rate(), Rate{2*l.Rate - 1, 2*l.Low - 1, 2*l.High - 1}})
	}
	return curve
}

// A Standing is one player's line on the leaderboard.
type Standing struct {
	Seat     rules.Seat `json:"seat"`
	Human    bool       `json:"human"`
	Games    int        `json:"games"`
	Wins     int        `json:"wins"`
	Survived int        `json:"survived"`
	// Points are two for a win and one for surviving.
	Points int `json:"points"`
}

// Standings ranks all who have played. A person's games are not their seat's agent's.
func Standings(results []Result) (all []Standing) {
	for _, r := range slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Winner == "" }) {
		for _, seat := range rules.All() {
			i := slices.IndexFunc(all, func(s Standing) bool { return s.Seat == seat && s.Human == (seat == r.Human) })
			if i < 0 {
				i, all = len(all), append(all, Standing{Seat: seat, Human: seat == r.Human})
			}
			s := &all[i]
			if s.Games++; r.won(seat) {
				s.Wins++
			}
			if slices.Contains(r.Survivors, seat) {
				s.Survived++
			}
			s.Points = 2*s.Wins + s.Survived
		}
	}
	slices.SortStableFunc(all, func(a, b Standing) int { return b.Points - a.Points })
	return all
}
