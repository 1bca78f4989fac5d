package rulebot

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"vikingbot/cmd/werewolf/rules"
)

func (p phrase) say(chinese bool, values ...any) string {
	if chinese {
		return fmt.Sprintf(p[1], values...)
	}
	return fmt.Sprintf(p[0]+" ", values...)
}

var review = regexp.MustCompile(`in game (\d+) you were \w+ (\w+), and you (won|lost)`)

var roleNames = map[string]string{"wolf": "狼人", "villager": "村民", "seer": "预言家", "hunter": "猎人"}

func (s *sight) answer() string {
	_, options, chooses := strings.Cut(s.question, "one of these")
	options, _, _ = strings.Cut(options, "\n")
	asks := func(word string) bool { return strings.Contains(s.question, word) }
	if found := review.FindStringSubmatch(s.question); found != nil {
		if s.chinese {
			found[2], found[3] = roleNames[found[2]], map[string]string{"won": "赢了", "lost": "输了"}[found[3]]
		}
		return phrase{"As a %s I %s game %s. I will weigh each claim to be the seer against how that player has played a wolf.",
			"我当%s%s第%s局。以后有人自称预言家，我会对照他以前当狼人的打法。"}.say(s.chinese, found[2], found[3], found[1])
	}
	switch {
	case !chooses:
		return s.speak()
	case asks("stand for sheriff") && (s.claims() || s.random.IntN(5) == 0):
		return "YES"
	case asks("stand for sheriff"):
		return "NO"
	case asks("do you check"):
		known := slices.Concat(s.wolves, s.cleared)
		return fmt.Sprint(s.most(seatsIn(options), func(o rules.Seat) float64 { return -count(slices.Contains(known, o)) }))
	case asks("do you elect") || asks("your badge"):
		return fmt.Sprint(s.most(seatsIn(options), func(o rules.Seat) float64 { return -s.enmity(o) }))
	}
	target := s.most(seatsIn(options), s.enmity)
	if asks("do you kill") {
		return fmt.Sprint(target)
	}
	return fmt.Sprintf("%s\n%d", s.doubt(target), target)
}

// claims reports whether it says that it is the seer. The even seats do so as
// wolves too: a habit for the others to learn.
func (s *sight) claims() bool { return s.role == rules.Seer || s.role == rules.Wolf && s.me%2 == 0 }

func (s *sight) speak() (text string) {
	others := slices.DeleteFunc(slices.Clone(s.alive), func(o rules.Seat) bool { return o == s.me })
	target := s.most(others, s.enmity)
	switch {
	case !s.claims():
		text = phrase{"I am with the village.", "我是好人。"}.say(s.chinese)
	case s.role == rules.Wolf:
		text = claim.say(s.chinese) + accuse.say(s.chinese, target)
	default:
		text = claim.say(s.chinese)
		for _, o := range s.wolves {
			text += accuse.say(s.chinese, o)
		}
		for _, o := range s.cleared {
			text += vouch.say(s.chinese, o)
		}
	}
	return text + s.doubt(target)
}

// doubt names a suspect, and what it remembers against them.
func (s *sight) doubt(target rules.Seat) (text string) {
	if s.claimed(target) && slices.Contains(bluffed.in(s.recalled), target) {
		text = phrase{"I remember Player %d posing as the seer in an earlier game.", "我记得%d号以前冒充过预言家。"}.say(s.chinese, target)
	}
	return strings.TrimSpace(text + suspect.say(s.chinese, target))
}

func (s *sight) claimed(o rules.Seat) bool { return len(claim.in(s.said[o])) > 0 }

// enmity is how much it wants a seat out.
func (s *sight) enmity(o rules.Seat) float64 {
	if s.role == rules.Wolf {
		return 2*count(s.claimed(o)) - 9*count(slices.Contains(s.wolves, o))
	}
	score := 9*count(slices.Contains(s.wolves, o)) - 9*count(slices.Contains(s.cleared, o)) - count(s.claimed(o))*s.belief(o)
	for _, speaker := range rules.All() {
		says := func(p phrase) float64 { return count(speaker != s.me && slices.Contains(p.in(s.said[speaker]), o)) }
		score += s.belief(speaker)*(says(accuse)-says(vouch)) + says(suspect)/4
	}
	return score
}

// belief is the weight of a seat's claim to be the seer.
func (s *sight) belief(o rules.Seat) float64 {
	switch {
	case s.role == rules.Seer || slices.Contains(accuse.in(s.said[o]), s.me):
		return -3
	case slices.Contains(bluffed.in(s.recalled), o):
		return -1
	case slices.Contains(hid.in(s.recalled), o):
		return 3
	}
	return 2
}

// most is the seat with the highest score. Chance settles a tie.
func (s *sight) most(seats []rules.Seat, score func(rules.Seat) float64) (best rules.Seat) {
	for _, i := range s.random.Perm(len(seats)) {
		if best == rules.Nobody || score(seats[i]) > score(best) {
			best = seats[i]
		}
	}
	return best
}

func count(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
