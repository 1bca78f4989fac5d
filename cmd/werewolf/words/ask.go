package words

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"vikingbot/cmd/werewolf/rules"
)

var questions = map[rules.Move]string{
	rules.Campaign:  "why should you be sheriff?",
	rules.Speak:     "whom do you trust, and whom do you suspect?",
	rules.LastWords: "you are out. What are your last words?",
	rules.Kill:      "whom do you kill?",
	rules.Check:     "whom do you check?",
	rules.Stand:     "do you stand for sheriff?",
	rules.Elect:     "whom do you elect sheriff?",
	rules.Vote:      "whom do you vote to exile?",
	rules.Shoot:     "you are out. Whom do you shoot?",
	rules.Bequeath:  "you are out. Who gets your badge?",
}

// Question asks for a move. It names those who are left, since the gateway
// recalls what bears on a question's words, and no time, which would narrow that.
func (s Script) Question(a rules.Ask, alive []rules.Seat) string {
	text := fmt.Sprintf("Still in: %s. Think who is a wolf, and who the seer.\n%s, %s", s.names(alive), s.Name(a.Seat), questions[a.Move])
	switch {
	case a.Move.Spoken() && a.Again:
		text += " You said nothing, and this is your last chance to speak."
	case a.Move.Spoken():
		text += " Everyone hears you. Say at most three sentences."
	case a.Again:
		text += " That was no legal answer. Write only one of these: " + options(a) + "."
	default:
		text += " Only I hear you. Give your reason in one sentence, and end with one of these on a line of its own: " + options(a) + "."
	}
	return text + s.tongue()
}

func (s Script) tongue() string {
	if s.Language == Chinese {
		return "\n请用中文回答，把 Player 3 这样的名字说成“3号”。想想谁是狼人，谁是预言家。"
	}
	return ""
}

func options(a rules.Ask) string {
	if a.Move == rules.Stand {
		return "YES, NO"
	}
	var all []string
	for _, choice := range slices.Sorted(slices.Values(a.Choices)) {
		all = append(all, strings.Replace(fmt.Sprint(choice), "0", "NOBODY", 1))
	}
	return strings.Join(all, ", ")
}

var (
	// noSeat are the numbers that count something else.
	noSeat = regexp.MustCompile(`(?:game|day|night|round) ?\d+|第 ?\d+ ?[局天夜晚轮]`)
	// A bare answer is all that its line holds, but for a label.
	bare    = regexp.MustCompile(`^(?:[^\d:]{0,20}:)?[^\pL\d]*(?:player|guest|seat|玩家)? ?(\d+|yes|no|nobody|no one|none|是|否)号?[^\pL\d]*$`)
	number  = regexp.MustCompile(`\d+`)
	verdict = regexp.MustCompile(`(?m)\byes\b|\bno\b(?:[^ ]|$)`) // not "no reason"
	nobody  = regexp.MustCompile(`\b(?:nobody|no one)\b`)
)

// Read finds the move in an answer: a choice that stands alone on its last or
// first line, or else the only one that it names. It never guesses between two.
func Read(a rules.Ask, text string) rules.Reply {
	reply := rules.Reply{Text: strings.TrimSpace(text)}
	if !a.Move.Spoken() {
		reply.Choice = choice(a, noSeat.ReplaceAllString(strings.ToLower(norm.NFKC.String(reply.Text)), " "))
	}
	return reply
}

func choice(a rules.Ask, text string) rules.Seat {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for _, line := range []string{lines[len(lines)-1], lines[0]} {
		if found := bare.FindStringSubmatch(line); found != nil {
			return meaning(a, found[1])
		}
	}
	named := verdict.FindAllString(text, -1)
	if a.Move != rules.Stand {
		named = slices.DeleteFunc(number.FindAllString(text, -1), func(n string) bool { return n == fmt.Sprint(a.Seat) })
		if slices.Contains(a.Choices, rules.Nobody) {
			named = append(named, nobody.FindAllString(text, 1)...)
		}
	}
	if len(slices.Compact(named)) != 1 {
		return rules.Unclear
	}
	return meaning(a, named[0])
}

func meaning(a rules.Ask, word string) rules.Seat {
	switch {
	case word == "yes" || word == "是":
		return a.Seat
	case !number.MatchString(word):
		return rules.Nobody
	case len(word) > 1:
		return rules.Unclear
	}
	return rules.Seat(word[0] - '0')
}
