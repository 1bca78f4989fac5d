package rulebot

import (
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"vikingbot/cmd/werewolf/rules"
)

// A phrase is one thing to say, in English and in Chinese, with %d for a seat.
type phrase [2]string

// The phrases that players listen for.
var (
	claim   = phrase{"I am the seer.", "我是预言家。"}
	accuse  = phrase{"I checked Player %d, a wolf.", "我查验了%d号，是狼人。"}
	vouch   = phrase{"I checked Player %d, who is no wolf.", "我查验了%d号，是好人。"}
	suspect = phrase{"I suspect Player %d.", "我怀疑%d号。"}
	bluffed = phrase{"As a wolf in earlier games, Player %d claimed to be the seer.", "在以前的对局里，%d号当狼人时冒充过预言家。"}
	hid     = phrase{"As a wolf in earlier games, Player %d claimed no power.", "在以前的对局里，%d号当狼人时不跳身份。"}
)

// in returns the seats of which text says the phrase. It is Nobody for a phrase without one.
func (p phrase) in(text string) (seats []rules.Seat) {
	for _, form := range p {
		if !strings.Contains(form, "%d") && strings.Contains(text, form) {
			return []rules.Seat{rules.Nobody}
		}
		before, after, _ := strings.Cut(form, "%d")
		for _, rest := range strings.Split(text, before)[1:] {
			if len(rest) > 0 && seat(rest) != rules.Nobody && strings.HasPrefix(rest[1:], after) {
				seats = append(seats, seat(rest))
			}
		}
	}
	return seats
}

// seat reads the digit that text starts with.
func seat(text string) rules.Seat {
	if s := rules.Seat(text[0] - '0'); slices.Contains(rules.All(), s) {
		return s
	}
	return rules.Nobody
}

func seatsIn(text string) (seats []rules.Seat) {
	for i := range len(text) {
		if s := seat(text[i:]); s != rules.Nobody {
			seats = append(seats, s)
		}
	}
	return seats
}

// A sight is what one prompt shows.
type sight struct {
	// question is the referee's, and recalled what the gateway remembers.
	question, recalled string
	me                 rules.Seat
	role               rules.Role
	alive              []rules.Seat
	// wolves and cleared are known for sure.
	wolves, cleared []rules.Seat
	// said is each seat's talk in this game.
	said    [1 + rules.Seats]string
	chinese bool
	random  *rand.Rand
}

var speech = regexp.MustCompile(`^[\d: ]*(?:Player|Guest) (\d)(?:#\d+)?(?: \(bot\)| said)?: (.*)`)

func read(dialogue string) *sight {
	s := &sight{}
	var heading, notes string
	for line := range strings.Lines(dialogue) {
		switch {
		case strings.HasPrefix(line, "# "):
			heading = line
		case strings.HasPrefix(heading, "# Recalled"):
			s.recalled += line
		case strings.Contains(heading, "GAME.md"):
			if strings.HasPrefix(line, "  ") {
				notes += line
				s.note(strings.TrimSpace(line))
			}
		default:
			if found := speech.FindStringSubmatch(line); found != nil {
				s.said[seat(found[1])] += found[2]
			} else if strings.HasPrefix(heading, "# Answer") {
				s.question += line
			}
		}
	}
	// The clock plays no part, so the same game is played the same way.
	seed := fnv.New64()
	seed.Write([]byte(notes + s.question))
	s.chinese, s.random = strings.Contains(s.question, "中文"), rand.New(rand.NewPCG(seed.Sum64(), 0))
	return s
}

// note takes in a line of GAME.md.
func (s *sight) note(line string) {
	if _, name, ok := strings.Cut(line, "You are Player "); ok {
		s.me = seat(name)
	} else if _, found, ok := strings.Cut(line, "the seer found"); ok && strings.Contains(found, "not a wolf") {
		s.cleared = append(s.cleared, seatsIn(found)...)
	} else if ok {
		s.wolves = append(s.wolves, seatsIn(found)...)
	} else if strings.HasPrefix(line, "Secret: The wolves are") {
		s.wolves = seatsIn(line)
	} else if strings.HasPrefix(line, "Secret: Player") {
		s.role = rules.Role(strings.TrimSuffix(line[strings.LastIndex(line, " ")+1:], "."))
	} else if strings.HasPrefix(line, "Alive:") {
		s.alive = seatsIn(line)
	}
}
