package rules

import (
	"slices"
	"strings"
)

// Allows reports whether a reply is a legal move.
func (a Ask) Allows(r Reply) bool {
	if a.Move.Spoken() {
		return strings.TrimSpace(r.Text) != ""
	}
	return slices.Contains(a.Choices, r.Choice)
}

// ask returns the choices of seats that move at once. One whose reply is not
// legal is asked once more, and then has the move made for it.
func (p *play) ask(asks ...Ask) []Seat {
	choices, settled := make([]Seat, len(asks)), make([]bool, len(asks))
	for _, again := range []bool{false, true} {
		if p.halted {
			break
		}
		for i := range asks {
			if a := &asks[i]; !settled[i] {
				p.turns[a.Seat-1]++
				if a.Day, a.Turn, a.Again = p.day, p.turns[a.Seat-1], again; a.Turn > len(p.replies[a.Seat-1]) {
					p.Asks, p.halted = append(p.Asks, *a), true
				}
			}
		}
		for i, a := range asks {
			if !settled[i] && !p.halted {
				choices[i], settled[i] = p.judge(a, p.replies[a.Seat-1][a.Turn-1])
			}
		}
	}
	if p.halted {
		clear(choices)
	}
	return choices
}

// judge tells what became of a reply, and reports whether that settles the ask.
func (p *play) judge(a Ask, r Reply) (choice Seat, settled bool) {
	e := Event{Seat: a.Seat, Move: a.Move, Text: r.Text, Turn: a.Turn}
	if !a.Move.Spoken() {
		e.Readers = []Seat{a.Seat}
	}
	switch legal := a.Allows(r); {
	case legal && a.Move.Spoken():
		e.Kind = Spoke
	case legal:
		e.Kind, e.Target = Chose, r.Choice
	case !a.Again:
		e.Kind = Refused
	case a.Move == Kill || a.Move == Check:
		e.Kind, e.Target = Defaulted, p.any(a.Choices)
	default:
		e.Kind = Defaulted
	}
	p.tell(e)
	return e.Target, e.Kind != Refused
}
