// Package words is what the referee says to the players, and how it reads their
// answers. It is the same for every seat.
package words

import (
	"fmt"
	"strings"

	"vikingbot/cmd/werewolf/rules"
)

// A Language is the one that the players speak.
type Language string

// The languages.
const (
	English Language = "en"
	Chinese Language = "zh"
)

// maxQuoted is how many characters of a speech the referee passes on.
const maxQuoted = 600

// A Script words one game.
type Script struct {
	Game int `json:"number"`
	// Human is the seat that a person plays, if any.
	Human    rules.Seat `json:"human"`
	Language Language   `json:"language"`
	// revealed, once the game is over, puts each role beside its player's name.
	revealed rules.Deal
}

// Name is what a seat's player is called. A person has another name than the
// agent whose seat it is, so that neither is remembered for the other's play.
func (s Script) Name(seat rules.Seat) string {
	name := fmt.Sprint("Player ", seat)
	switch seat {
	case rules.Nobody:
		return "nobody"
	case s.Human:
		name = fmt.Sprint("Guest ", seat)
	}
	if role := s.revealed.Role(seat); role != "" {
		name += " (then " + article(role) + ")"
	}
	return name
}

func (s Script) names(seats []rules.Seat) string {
	if len(seats) == 0 {
		return s.Name(rules.Nobody)
	}
	names := make([]string, len(seats))
	for i, seat := range seats {
		names[i] = s.Name(seat)
	}
	return strings.Join(names, ", ")
}

func article(r rules.Role) string {
	if r == rules.Seer || r == rules.Hunter {
		return "the " + string(r)
	}
	return "a " + string(r)
}

// oneLine is a player's text as the referee quotes it: it can start no line of its own.
func oneLine(text string) string {
	return fmt.Sprintf("%.*s", maxQuoted, strings.Join(strings.Fields(text), " "))
}

// Line tells of an event. It is empty for one that players need not hear of.
func (s Script) Line(e rules.Event) string {
	seat, target := s.Name(e.Seat), s.Name(e.Target)
	switch e.Kind {
	case rules.Began:
		return fmt.Sprintf("Game %d begins, with newly dealt roles.", s.Game)
	case rules.Dealt:
		return fmt.Sprintf("%s is %s.", seat, article(e.Role))
	case rules.Pack:
		return "The wolves are " + s.names(e.Seats) + "."
	case rules.Marked:
		return fmt.Sprintf("In night %d the wolves attacked %s.", e.Day, target)
	case rules.Seen:
		verdict := "not a wolf"
		if e.Side == rules.Wolves {
			verdict = "a wolf"
		}
		return fmt.Sprintf("In night %d the seer found %s to be %s.", e.Day, target, verdict)
	case rules.DayBroke:
		return fmt.Sprintf("Day %d.", e.Day)
	case rules.Stood:
		return "Standing for sheriff: " + s.names(e.Seats) + "."
	case rules.Spoke:
		return seat + " said: " + oneLine(e.Text)
	case rules.Counted:
		var ballots []string
		for _, b := range e.Ballots {
			ballots = append(ballots, s.Name(b.Voter)+" for "+s.Name(b.For))
		}
		return map[rules.Move]string{rules.Elect: "Votes for sheriff: ", rules.Vote: "Votes to exile: "}[e.Move] + strings.Join(ballots, "; ") + "."
	case rules.Elected:
		return "The sheriff is " + target + "."
	case rules.Killed:
		return "The wolves killed " + target + "."
	case rules.Exiled:
		return "The village exiled " + target + "."
	case rules.Shot:
		return seat + ", the hunter, shot " + target + "."
	case rules.Passed:
		return seat + " left the badge to " + target + "."
	case rules.Defaulted:
		if e.Move.Spoken() {
			return seat + " said nothing."
		}
	case rules.Ended:
		return "The " + string(e.Side) + " won."
	}
	return ""
}

// News is the lines of some events.
func (s Script) News(log rules.Log) (lines []string) {
	for _, e := range log {
		if line := s.Line(e); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// Notes is a seat's GAME.md: its secrets, and who is left.
func (s Script) Notes(seat rules.Seat, log rules.Log) string {
	known := log.KnownTo(seat)
	board := known.Board()
	lines := []string{fmt.Sprintf("This is game %d. You are %s.", s.Game, s.Name(seat))}
	for _, e := range known {
		if line := s.Line(e); line != "" && !e.Public() {
			lines = append(lines, "Secret: "+line)
		}
	}
	return strings.Join(append(lines, "Alive: "+s.names(board.Alive)+".", "Sheriff: "+s.Name(board.Sheriff)+"."), "\n") + "\n"
}
