package rules

import (
	"math/rand/v2"
	"slices"
)

// A Game is as far as its replies take it.
type Game struct {
	// Log only ever grows as replies are added.
	Log Log
	// Asks are what it waits for, to be answered in any order and without sight
	// of each other. There are none once it has ended.
	Asks []Ask
}

// Replies are each seat's, in the order that it was asked.
type Replies [Seats][]Reply

// Play works a game out from its start. The seed decides the speaking order,
// the wolves' ties and the moves that are made for a seat.
func Play(deal Deal, seed uint64, replies Replies) Game {
	p := &play{deal: deal, replies: replies, random: rand.New(rand.NewPCG(seed, playing)), day: 1}
	first := p.random.IntN(Seats)
	p.alive = slices.Concat(All()[first:], All()[:first])
	p.tell(Event{Kind: Began, Seats: p.alive})
	for _, s := range All() {
		p.tell(Event{Kind: Dealt, Readers: []Seat{s}, Seat: s, Role: deal.Role(s)})
	}
	p.tell(Event{Kind: Pack, Readers: deal.Holders(Wolf), Seats: deal.Holders(Wolf)})
	for ; !p.halted; p.day++ {
		victim := p.night()
		p.tell(Event{Kind: DayBroke})
		if p.day == 1 {
			p.race()
		}
		p.die(Event{Kind: Killed, Target: victim})
		p.speeches(Speak, p.alive)
		p.die(Event{Kind: Exiled, Target: p.poll(Vote, p.alive, p.alive)})
	}
	return p.Game
}

// A play is a game being worked out.
type play struct {
	Game
	deal    Deal
	replies Replies
	random  *rand.Rand
	// turns counts each seat's asks.
	turns [Seats]int
	day   int
	// alive is in speaking order.
	alive   []Seat
	sheriff Seat
	// halted is set at the end, and when a reply is missing. The rest of the day
	// then runs through with nothing told or asked, and every choice Nobody.
	halted bool
}

func (p *play) tell(e Event) {
	if e.Day = p.day; !p.halted {
		p.Log = append(p.Log, e)
	}
}

// living lists those alive who have any of some roles.
func (p *play) living(roles ...Role) []Seat {
	return without(p.alive, without(All(), p.deal.Holders(roles...)...)...)
}

// night returns the wolves' victim, who is alive until the morning's news.
func (p *play) night() Seat {
	p.tell(Event{Kind: NightFell})
	wolves, seers := p.living(Wolf), p.living(Seer)
	var asks []Ask
	for _, s := range wolves {
		asks = append(asks, Ask{Seat: s, Move: Kill, Choices: without(p.alive, wolves...)})
	}
	for _, s := range seers {
		asks = append(asks, Ask{Seat: s, Move: Check, Choices: without(p.alive, s)})
	}
	choices := p.ask(asks...)
	if p.halted {
		return Nobody
	}
	victim := p.any(choices[:len(wolves)])
	p.tell(Event{Kind: Marked, Readers: wolves, Target: victim})
	for i, s := range seers {
		checked := choices[len(wolves)+i]
		p.tell(Event{Kind: Seen, Readers: []Seat{s}, Seat: s, Target: checked, Side: p.deal.Role(checked).Side()})
	}
	return victim
}

func (p *play) any(seats []Seat) Seat { return seats[p.random.IntN(len(seats))] }

// race elects a sheriff, unless nobody stands, everybody does, or the vote is tied.
func (p *play) race() {
	var asks []Ask
	for _, s := range p.alive {
		asks = append(asks, Ask{Seat: s, Move: Stand, Choices: []Seat{s, Nobody}})
	}
	candidates := without(p.ask(asks...), Nobody)
	p.tell(Event{Kind: Stood, Seats: candidates})
	switch len(candidates) {
	case 0, Seats:
	case 1:
		p.sheriff = candidates[0]
	default:
		p.speeches(Campaign, candidates)
		p.sheriff = p.poll(Elect, without(p.alive, candidates...), candidates)
	}
	p.tell(Event{Kind: Elected, Target: p.sheriff})
}

func (p *play) speeches(move Move, speakers []Seat) {
	for _, s := range speakers {
		p.ask(Ask{Seat: s, Move: move})
	}
}

// poll returns who got the most votes, or Nobody at a tie.
func (p *play) poll(move Move, voters, candidates []Seat) Seat {
	var asks []Ask
	for _, s := range voters {
		asks = append(asks, Ask{Seat: s, Move: move, Choices: without(candidates, s)})
	}
	var ballots []Ballot
	var halves [1 + Seats]int
	for i, choice := range p.ask(asks...) {
		ballots = append(ballots, Ballot{voters[i], choice, voters[i] == p.sheriff})
		if halves[choice] += 2; voters[i] == p.sheriff {
			halves[choice]++
		}
	}
	p.tell(Event{Kind: Counted, Move: move, Ballots: ballots})
	most := slices.Max(halves[1:])
	if leaders := slices.DeleteFunc(All(), func(s Seat) bool { return halves[s] < most }); len(leaders) == 1 {
		return leaders[0]
	}
	return Nobody
}

// die tells of a death and of all that follows it. A death that decides the
// game ends it at once, before any last words or shot.
func (p *play) die(death Event) {
	p.tell(death)
	dead := death.Target
	if dead == Nobody {
		return
	}
	p.alive = without(p.alive, dead)
	if len(p.living(Wolf)) == 0 {
		p.end(Village)
	} else if len(p.living(Villager)) == 0 || len(p.living(Seer, Hunter)) == 0 {
		p.end(Wolves)
	}
	if p.day == 1 {
		p.ask(Ask{Seat: dead, Move: LastWords})
	}
	if p.deal.Role(dead) == Hunter {
		if target := p.ask(Ask{Seat: dead, Move: Shoot, Choices: append(slices.Clone(p.alive), Nobody)})[0]; target != Nobody {
			p.die(Event{Kind: Shot, Seat: dead, Target: target})
		}
	}
	if dead == p.sheriff {
		p.sheriff = p.ask(Ask{Seat: dead, Move: Bequeath, Choices: append(slices.Clone(p.alive), Nobody)})[0]
		p.tell(Event{Kind: Passed, Seat: dead, Target: p.sheriff})
	}
}

func (p *play) end(winner Side) {
	p.tell(Event{Kind: Ended, Side: winner})
	p.halted = true
}
