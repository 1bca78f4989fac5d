package rules_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	. "vikingbot/cmd/werewolf/rules" //nolint:revive // the scenes read as the rules do
)

// A sample is a game that random players, who often blunder, have played out.
type sample struct {
	deal    Deal
	seed    uint64
	replies Replies
	log     Log
}

// each checks a property of many games. visit, if set, sees each on its way.
func each(t *testing.T, visit func(before, after Game), check func(sample)) {
	t.Helper()
	for seed := range uint64(300) {
		s, random := sample{deal: Shuffled(seed), seed: seed}, rand.New(rand.NewPCG(seed, 0))
		game := Play(s.deal, seed, s.replies)
		for len(game.Asks) > 0 {
			ask := game.Asks[random.IntN(len(game.Asks))]
			reply := Reply{Text: "words"}
			if random.IntN(4) == 0 {
				reply = Reply{Text: " \n", Choice: Seat(random.IntN(9) - 1)}
			} else if len(ask.Choices) > 0 {
				reply.Choice = ask.Choices[random.IntN(len(ask.Choices))]
			}
			s.replies[ask.Seat-1] = append(s.replies[ask.Seat-1], reply)
			before := game
			if game = Play(s.deal, seed, s.replies); visit != nil {
				visit(before, game)
			}
		}
		if s.log = game.Log; check != nil {
			check(s)
		}
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

func count(deal Deal, alive []Seat, roles ...Role) int {
	return len(slices.DeleteFunc(deal.Holders(roles...), func(s Seat) bool { return !slices.Contains(alive, s) }))
}

func TestAGameEndsAtTheFirstDeathThatDecidesIt(t *testing.T) {
	wins := map[Side]int{}
	each(t, nil, func(s sample) {
		last := len(s.log) - 1
		for i := range last {
			var winner Side
			if alive := s.log[:i+1].Board().Alive; count(s.deal, alive, Wolf) == 0 {
				winner = Village
			} else if count(s.deal, alive, Villager) == 0 || count(s.deal, alive, Seer, Hunter) == 0 {
				winner = Wolves
			}
			if (winner != "") != (i == last-1) || winner != "" && (s.log[last].Kind != Ended || s.log[last].Side != winner) {
				t.Errorf("after event %d of %d, the winner is %q; the last is %+v", i, last, winner, s.log[last])
			}
		}
		if wins[s.log[last].Side]++; s.log[last].Day > 3 {
			t.Error("it lasted more than three nights")
		}
	})
	if wins[Village] == 0 || wins[Wolves] == 0 {
		t.Errorf("wins: %v", wins)
	}
}

func TestTheLogOnlyGrowsAndOpenAsksStand(t *testing.T) {
	each(t, func(before, after Game) {
		if len(after.Log) < len(before.Log) || !reflect.DeepEqual(before.Log, after.Log[:len(before.Log)]) {
			t.Error("a reply changed the past")
		}
		if len(before.Asks) > 1 && (len(after.Asks) != len(before.Asks)-1 || len(after.Log) != len(before.Log)) {
			t.Error("a move showed before the others that are made at once")
		}
	}, nil)
}

func TestOnlyThoseWhoMayMoveAreAskedAndOnlyForLegalMoves(t *testing.T) {
	seen := map[Move]bool{}
	each(t, func(_, game Game) {
		b := game.Log.Board()
		for _, a := range game.Asks {
			seen[a.Move] = true
			role, alive := b.Roles.Role(a.Seat), slices.Contains(b.Alive, a.Seat)
			may := map[Move]bool{
				Kill: alive && role == Wolf && b.Night, Check: alive && role == Seer && b.Night,
				Stand: len(b.Alive) == Seats && !b.Night, Campaign: len(b.Alive) == Seats, Elect: len(b.Alive) == Seats,
				Speak: alive && !b.Night, Vote: alive && !b.Night,
				LastWords: !alive && a.Day == 1, Shoot: !alive && role == Hunter, Bequeath: !alive && b.Sheriff == a.Seat,
			}
			if !may[a.Move] || a.Move.Spoken() != (len(a.Choices) == 0) {
				t.Errorf("%+v is asked of a %s; the board is %+v", a, role, b)
			}
			for _, c := range a.Choices {
				switch {
				case c == Nobody && (a.Move == Stand || a.Move == Shoot || a.Move == Bequeath):
				case !slices.Contains(b.Alive, c), (c == a.Seat) != (a.Move == Stand), a.Move == Kill && b.Roles.Role(c) == Wolf:
					t.Errorf("%+v offers %d", a, c)
				}
			}
		}
	}, nil)
	if len(seen) != 10 {
		t.Errorf("the games had only %v", seen)
	}
}

func TestVotesAndNightsHaveTheirOutcomes(t *testing.T) {
	each(t, nil, func(s sample) {
		var picks []Seat
		var marked Seat
		for i, e := range s.log {
			switch board := s.log[:i].Board(); {
			case e.Kind == NightFell:
				picks = nil
			case e.Move == Kill && e.Kind != Refused:
				picks = append(picks, e.Target)
			case e.Kind == Marked:
				if marked = e.Target; !slices.Contains(picks, marked) || len(picks) != count(s.deal, board.Alive, Wolf) {
					t.Errorf("the wolves chose %v and got %d", picks, marked)
				}
			case e.Kind == Killed && e.Target != marked, e.Kind == Seen && (e.Side == Wolves) != (s.deal.Role(e.Target) == Wolf):
				t.Errorf("untrue: %+v", e)
			case e.Kind == Counted:
				votes := map[Seat]float64{}
				for _, b := range e.Ballots {
					if votes[b.For]++; b.Voter == board.Sheriff {
						votes[b.For] += 0.5
					}
				}
				want := Nobody
				for _, c := range All() {
					if !slices.ContainsFunc(All(), func(o Seat) bool { return o != c && votes[o] >= votes[c] }) {
						want = c
					}
				}
				if s.log[i+1].Target != want || e.Move == Vote && len(e.Ballots) != len(board.Alive) {
					t.Errorf("%+v led to %+v", e.Ballots, s.log[i+1])
				}
			}
		}
	})
}

func TestABadReplyIsAskedForOnceMoreAndThenDefaulted(t *testing.T) {
	defaults := 0
	each(t, nil, func(s sample) {
		for _, seat := range All() {
			told := slices.DeleteFunc(slices.Clone(s.log), func(e Event) bool { return e.Seat != seat || e.Turn == 0 })
			if len(told) != len(s.replies[seat-1]) {
				t.Fatalf("seat %d gave %d replies, and the log tells of %d", seat, len(s.replies[seat-1]), len(told))
			}
			for i, e := range told {
				second := i > 0 && told[i-1].Kind == Refused
				if e.Turn != i+1 || second && (e.Kind == Refused || e.Move != told[i-1].Move) || !second && e.Kind == Defaulted {
					t.Errorf("reply %d of seat %d: %+v", i+1, seat, e)
				}
				if e.Kind == Defaulted {
					if defaults++; (e.Target != Nobody) != (e.Move == Kill || e.Move == Check) {
						t.Errorf("the default is %+v", e)
					}
				}
			}
		}
	})
	if defaults == 0 {
		t.Error("nothing was defaulted")
	}
}

func TestASeatKnowsNoSecretOfAnother(t *testing.T) {
	each(t, nil, func(s sample) {
		for _, seat := range All() {
			wolf := s.deal.Role(seat) == Wolf
			for _, e := range s.log.KnownTo(seat) {
				secret := e.Role != "" || e.Kind == Seen || e.Turn != 0 && !e.Move.Spoken()
				if secret && e.Seat != seat || (e.Kind == Pack || e.Kind == Marked) && !wolf {
					t.Errorf("seat %d knows %+v", seat, e)
				}
			}
			for i, role := range s.log.KnownTo(seat).Board().Roles {
				if role != "" && role != s.deal[i] || role == "" && (Seat(i+1) == seat || wolf && s.deal[i] == Wolf) {
					t.Errorf("seat %d takes seat %d for %q", seat, i+1, role)
				}
			}
		}
	})
}

func TestDealsAreBalanced(t *testing.T) {
	var wolves, opens [Seats]int
	const pairs = 3000
	for seed := range uint64(pairs) {
		first := Shuffled(seed)
		second := first.Mirrored(seed + pairs)
		ours, theirs := slices.Concat(first[:3], second[:3]), slices.Concat(first[3:], second[3:])
		slices.Sort(ours)
		if slices.Sort(theirs); !first.Valid() || !second.Valid() || !slices.Equal(ours, theirs) || first != Shuffled(seed) {
			t.Fatalf("seed %d deals %v and %v", seed, first, second)
		}
		for _, s := range append(first.Holders(Wolf), second.Holders(Wolf)...) {
			wolves[s-1]++
		}
		opens[Play(first, seed, Replies{}).Log[0].Seats[0]-1]++
	}
	if slices.Min(wolves[:]) < pairs*2/3*9/10 || slices.Min(opens[:]) < pairs/6*8/10 {
		t.Errorf("the seats were wolves %v times, and spoke first %v times", wolves, opens)
	}
	if (Deal{Wolf, Wolf, Wolf, Seer, Hunter, Villager}).Valid() {
		t.Error("three wolves pass")
	}
}

func TestTheFirstVictimRunsForSheriffAndTakesAWolfWithHim(t *testing.T) {
	deal := Deal{Wolf, Wolf, Seer, Hunter, Villager, Villager}
	var replies Replies
	game := Play(deal, 1, replies)
	for ; len(game.Asks) > 0; game = Play(deal, 1, replies) {
		a := game.Asks[0]
		choice := map[Move]Seat{Kill: 4, Check: 1, Elect: 4, Shoot: 1, Bequeath: 3}[a.Move]
		switch {
		case a.Move == Stand && (a.Seat == 4 || a.Seat == 1):
			choice = a.Seat
		case a.Move == Vote: // two each, and the badge decides
			choice = map[Seat]Seat{2: 3, 5: 3, 3: 2, 6: 2}[a.Seat]
		}
		replies[a.Seat-1] = append(replies[a.Seat-1], Reply{"words", choice})
	}
	var got []Event
	for _, e := range game.Log.KnownTo(Nobody) {
		if e.Target != Nobody || e.Move == LastWords || e.Kind == Ended {
			got = append(got, Event{Kind: e.Kind, Seat: e.Seat, Target: e.Target, Side: e.Side})
		}
	}
	want := []Event{
		{Kind: Elected, Target: 4}, {Kind: Killed, Target: 4}, {Kind: Spoke, Seat: 4}, {Kind: Shot, Seat: 4, Target: 1}, {Kind: Spoke, Seat: 1},
		{Kind: Passed, Seat: 4, Target: 3}, {Kind: Exiled, Target: 2}, {Kind: Ended, Side: Village},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
