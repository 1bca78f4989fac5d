package score_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/score"
)

func TestIntervalsCoverTheTruthWhenNeitherGroupIsBetter(t *testing.T) {
	const runs, villageWins = 400, 0.3
	const truth = villageWins*4/6 + (1-villageWins)*2/6
	for _, games := range []int{2, 10, 50} {
		covered, even, width := 0, 0, 0.0
		for run := range uint64(runs) {
			random, results := rand.New(rand.NewPCG(run, 0)), make([]score.Result, games)
			for i := range results {
				if results[i] = (score.Result{Roles: rules.Shuffled(random.Uint64()), Winner: rules.Wolves}); i%2 == 1 {
					results[i].Roles = results[i-1].Roles.Mirrored(random.Uint64())
				}
				if random.Float64() < villageWins {
					results[i].Winner = rules.Village
				}
			}
			last := score.Curve(results)[games-1]
			if last.Memory.Low <= truth && truth <= last.Memory.High {
				covered++
			}
			if last.Lead.Low <= 0 && 0 <= last.Lead.High {
				even++
			}
			width += (last.Memory.High - last.Memory.Low) / runs
		}
		if min(covered, even) < runs*93/100 || games == 50 && width > 0.2 {
			t.Errorf("of %d runs of %d games, %d cover the rate and %d no lead; they are %.2f wide", runs, games, covered, even, width)
		}
	}
}

func TestAPersonsGamesCountOnTheLeaderboardAlone(t *testing.T) {
	deal := rules.Deal{rules.Wolf, rules.Wolf, rules.Seer, rules.Hunter, rules.Villager, rules.Villager}
	results := []score.Result{
		{Roles: deal, Winner: rules.Wolves, Survivors: []rules.Seat{2, 3}},
		{Roles: deal, Winner: rules.Village, Survivors: []rules.Seat{6}, Human: 6},
	}
	curve := score.Curve(results)
	if len(curve) != 1 || curve[0].Memory.Rate != 2.0/3 || curve[0].NoMemory.Rate != 0 || math.Abs(curve[0].Lead.Rate-2.0/3) > 1e-9 {
		t.Errorf("the curve is %+v", curve)
	}
	want := []score.Standing{
		{Seat: 2, Games: 2, Wins: 1, Survived: 1, Points: 3}, {Seat: 3, Games: 2, Wins: 1, Survived: 1, Points: 3},
		{Seat: 6, Human: true, Games: 1, Wins: 1, Survived: 1, Points: 3},
	}
	if got := score.Standings(results); len(got) != 7 || !slices.Equal(got[:3], want) || got[6] != (score.Standing{Seat: 6, Games: 1}) {
		t.Errorf("the standings are %+v", got)
	}
}
