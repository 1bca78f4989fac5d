package rulebot

import (
	"encoding/json/v2"
	"regexp"
	"strconv"
	"strings"

	"vikingbot/identity"
)

// A patch adds a memory, as the distiller asks a model to.
type patch struct {
	Op       string              `json:"op"`
	Type     identity.MemoryType `json:"type"`
	Name     string              `json:"name"`
	Abstract string              `json:"abstract"`
	Cites    []int               `json:"cites"`
}

var (
	numbered = regexp.MustCompile(`(?m)^\[(\d+)\] \d\d:\d\d ([^:]+): (.*)`)
	ending   = regexp.MustCompile(`^Game (\d+) is over, and the (\w+) won\..* (\d) was a wolf.* (\d) was a wolf`)
	ownRole  = regexp.MustCompile(`^Player (\d), in game (\d+) you were`)
)

// distil notes how each game ended, how its wolves played, and the player's own lesson.
func distil(dialogue string) string {
	_, fresh, _ := strings.Cut(dialogue, "\n# New messages\n")
	chinese, messages := strings.Contains(fresh, "中文"), numbered.FindAllStringSubmatch(fresh, -1)
	var proposal struct {
		Patches []patch `json:"patches"`
	}
	styles, game := map[string]bool{}, ""
	for _, m := range messages {
		place, _ := strconv.Atoi(m[1])
		speaker, text := m[2], m[3]
		add := func(t identity.MemoryType, name, abstract string) {
			proposal.Patches = append(proposal.Patches, patch{"add", t, name, strings.TrimSpace(abstract), []int{place}})
		}
		if found := ending.FindStringSubmatch(text); found != nil {
			winner := found[2]
			if chinese {
				winner = map[string]string{"village": "好人", "wolves": "狼人"}[winner]
			}
			add(identity.Event, "game "+found[1], phrase{"In game %s the wolves sat in seats %s and %s, and the %s won.", "第%s局的狼人是%s号和%s号，%s获胜。"}.
				say(chinese, found[1], found[3], found[4], winner))
		} else if found := ownRole.FindStringSubmatch(text); found != nil {
			game = found[2]
		} else if strings.HasSuffix(speaker, "(you)") {
			add(identity.Case, "game "+game, text)
		} else if _, wolf, ok := strings.Cut(speaker, "Player "); ok && strings.Contains(text, ", as a wolf, ") && !styles[speaker] {
			styles[speaker] = true
			if len(claim.in(text)) > 0 {
				add(identity.Profile, "wolf posing as seer", bluffed.say(chinese, seat(wolf)))
			} else {
				add(identity.Profile, "wolf not posing as seer", hid.say(chinese, seat(wolf)))
			}
		}
	}
	text, _ := json.Marshal(proposal) // it is made of valid text
	return string(text)
}
