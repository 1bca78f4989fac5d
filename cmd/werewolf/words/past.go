package words

import (
	"fmt"
	"strings"

	"vikingbot/cmd/werewolf/rules"
)

// An Entry is one message in the account of a finished game.
type Entry struct {
	// Speaker is Nobody for the referee.
	Speaker rules.Seat
	Text    string
}

// Account is a finished game's talk, votes and roles. Each entry says which game
// it is of and what its players then were, so it can be recalled alone and
// still not be taken for the game in hand.
func (s Script) Account(deal rules.Deal, log rules.Log) []Entry {
	var cast []string
	for _, seat := range rules.All() {
		cast = append(cast, s.Name(seat)+" was "+article(deal.Role(seat)))
	}
	entries := []Entry{{Text: fmt.Sprintf("Game %d is over, and the %s won. In that game only, %s. Each player's style as a wolf and "+
		"as a villager, and each lie that came out, is worth knowing in later games.", s.Game, log.Board().Winner, strings.Join(cast, ", "))}}
	s.revealed = deal
	for _, e := range log.KnownTo(rules.Nobody) {
		switch line := s.Line(e); {
		case e.Kind == rules.Spoke:
			entries = append(entries, Entry{e.Seat, fmt.Sprintf("In game %d, as %s, on day %d: %s", s.Game, article(deal.Role(e.Seat)), e.Day, oneLine(e.Text))})
		case line != "" && e.Kind != rules.Began && e.Kind != rules.DayBroke && e.Kind != rules.Ended:
			entries = append(entries, Entry{Text: fmt.Sprintf("In game %d, on day %d: %s", s.Game, e.Day, line)})
		}
	}
	return entries
}

// Review asks a player what it has learnt from a finished game.
func (s Script) Review(seat rules.Seat, role rules.Role, winner rules.Side) string {
	outcome := "lost"
	if role.Side() == winner {
		outcome = "won"
	}
	return fmt.Sprintf("%s, in game %d you were %s, and you %s. What will you do again or differently in later games? Say at most two sentences.",
		s.Name(seat), s.Game, article(role), outcome) + s.tongue()
}
