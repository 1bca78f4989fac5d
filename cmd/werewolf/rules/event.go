package rules

import "slices"

// A Move is something that a seat is asked to do.
type Move string

// The moves. The first three are spoken at the table, and the rest are told to
// the referee alone.
const (
	Campaign  Move = "campaign"
	Speak     Move = "speak"
	LastWords Move = "last_words"

	Kill  Move = "kill"
	Check Move = "check"
	// Stand is for sheriff. A seat chooses itself, or Nobody.
	Stand Move = "stand"
	Elect Move = "elect"
	Vote  Move = "vote"
	Shoot Move = "shoot"
	// Bequeath passes on the sheriff's badge, or with Nobody destroys it.
	Bequeath Move = "bequeath"
)

// Spoken reports whether the move is a speech.
func (m Move) Spoken() bool { return m == Campaign || m == Speak || m == LastWords }

// An Ask is a move that the game waits for.
type Ask struct {
	Seat Seat `json:"seat"`
	Move Move `json:"move"`
	Day  int  `json:"day"`
	// Turn is the place, from 1, that the reply takes among its seat's.
	Turn int `json:"turn"`
	// Choices are the legal ones. A speech has none.
	Choices []Seat `json:"choices"`
	// Again is set if the last reply would not do, and this is the last chance.
	Again bool `json:"again"`
}

// Unclear is the choice of a reply that makes none.
const Unclear Seat = -1

// A Reply is what a seat gave when it was asked.
type Reply struct {
	Text   string `json:"text,omitempty"`
	Choice Seat   `json:"choice,omitempty"`
}

// A Kind is what an event says.
type Kind string

// The kinds of event, with the fields that each uses besides Day.
const (
	Began     Kind = "began"     // Seats, in speaking order
	Dealt     Kind = "dealt"     // Seat, Role
	Pack      Kind = "pack"      // Seats: the wolves
	NightFell Kind = "night"     //
	Chose     Kind = "chose"     // Seat, Move, Target, Text, Turn
	Marked    Kind = "marked"    // Target: the wolves' victim
	Seen      Kind = "seen"      // Seat, Target, Side
	DayBroke  Kind = "day"       //
	Stood     Kind = "stood"     // Seats
	Spoke     Kind = "spoke"     // Seat, Move, Text, Turn
	Counted   Kind = "counted"   // Move, Ballots
	Elected   Kind = "elected"   // Target, or Nobody
	Killed    Kind = "killed"    // Target
	Exiled    Kind = "exiled"    // Target, or Nobody
	Shot      Kind = "shot"      // Seat, Target
	Passed    Kind = "passed"    // Seat, Target or Nobody
	Refused   Kind = "refused"   // Seat, Move, Text, Turn: it is asked for again
	Defaulted Kind = "defaulted" // Seat, Move, Target, Text, Turn
	Ended     Kind = "ended"     // Side
)

// An Event is one thing that happened.
type Event struct {
	Kind Kind `json:"kind"`
	// Day counts from 1, and a night has that of the day after it.
	Day int `json:"day"`
	// Readers are who may know of it before the game ends. Nil is everyone.
	Readers []Seat   `json:"readers,omitzero"`
	Seat    Seat     `json:"seat,omitzero"`
	Target  Seat     `json:"target,omitzero"`
	Seats   []Seat   `json:"seats,omitzero"`
	Role    Role     `json:"role,omitzero"`
	Side    Side     `json:"side,omitzero"`
	Move    Move     `json:"move,omitzero"`
	Ballots []Ballot `json:"ballots,omitzero"`
	// Text and Turn are those of the reply that it tells of, if any.
	Text string `json:"text,omitzero"`
	Turn int    `json:"turn,omitzero"`
}

// A Ballot is one vote. It is for Nobody if no legal one was given.
type Ballot struct {
	Voter Seat `json:"voter"`
	For   Seat `json:"for"`
	// Sheriff's ballots count one and a half.
	Sheriff bool `json:"sheriff,omitzero"`
}

// Public reports whether everyone knows of it.
func (e Event) Public() bool { return e.Readers == nil }

// KnownTo reports whether a seat may know of it while the game lasts.
func (e Event) KnownTo(s Seat) bool { return e.Public() || slices.Contains(e.Readers, s) }

// A Log is events in order.
type Log []Event

// KnownTo is what one seat may know while the game lasts. Nobody knows what is public.
func (l Log) KnownTo(s Seat) Log {
	return slices.DeleteFunc(slices.Clone(l), func(e Event) bool { return !e.KnownTo(s) })
}

// A Board is how things stand, as far as some events tell.
type Board struct {
	Day     int    `json:"day"`
	Night   bool   `json:"night"`
	Alive   []Seat `json:"alive"`
	Sheriff Seat   `json:"sheriff"`
	// Roles has those that are known.
	Roles Deal `json:"roles"`
	// Winner is empty until the end.
	Winner Side `json:"winner"`
}

// Board is how things stand after the last event.
func (l Log) Board() Board {
	b := Board{Alive: All(), Night: true}
	for _, e := range l {
		switch b.Day = e.Day; e.Kind {
		case Dealt:
			b.Roles[e.Seat-1] = e.Role
		case Pack:
			for _, s := range e.Seats {
				b.Roles[s-1] = Wolf
			}
		case Seen:
			if e.Side == Wolves {
				b.Roles[e.Target-1] = Wolf
			}
		case NightFell, DayBroke:
			b.Night = e.Kind == NightFell
		case Elected, Passed:
			b.Sheriff = e.Target
		case Shot:
			b.Roles[e.Seat-1] = Hunter
			fallthrough
		case Killed, Exiled:
			b.Alive = without(b.Alive, e.Target)
		case Ended:
			b.Winner = e.Side
		}
	}
	return b
}

func without(seats []Seat, out ...Seat) []Seat {
	return slices.DeleteFunc(slices.Clone(seats), func(s Seat) bool { return slices.Contains(out, s) })
}
