package engage

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// longestQuiet bounds a stated time.
const longestQuiet = 365 * 24 * time.Hour

// AsksQuiet reports whether the message is nothing but a request to be quiet,
// and for how long: zero if it does not say. Whether the request is meant for
// the bot is for [Decide] to say, with the reason [Hushed].
func (h Heard) AsksQuiet() (stated time.Duration, ok bool) { return h.quietFor, h.is(hush) }

// findHush marks a text that only asks for quiet, and returns its stated time.
func (t *text) findHush(now time.Time) time.Duration {
	// "So quiet" is a remark.
	if i := slices.IndexFunc(t.words, func(w word) bool { return w.cues&hush != 0 }); i < 0 || t.words[i].cues&social != 0 {
		return 0
	}
	var rest []string
	for _, w := range t.words {
		measures := unit(w.text) > 0 || amounts()[w.text] > 0
		if w.at || w.cues&(hush|filler|padding|thanks|namesBot) != 0 && (w.cues&padding != 0 || !measures) {
			continue
		}
		rest = append(rest, w.text)
	}
	stated, ok := span(rest, now)
	if ok {
		t.cues |= hush
	}
	return stated
}

// unit is the length of time that a word names, or zero.
func unit(word string) time.Duration {
	switch word {
	case "s", "sec", "second", "秒":
		return time.Second
	case "m", "min", "minute", "分":
		return time.Minute
	case "h", "hr", "hour", "时":
		return time.Hour
	case "d", "day", "天":
		return 24 * time.Hour
	case "week", "周":
		return 7 * 24 * time.Hour
	}
	return 0
}

var amounts = sync.OnceValue(func() map[string]float64 {
	return map[string]float64{
		"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10, "fifteen": 15, "twenty": 20, "thirty": 30, "couple": 2, "few": 3, "half": 0.5,
		"一": 1, "二": 2, "两": 2, "三": 3, "四": 4, "五": 5, "六": 6, "七": 7, "八": 8, "九": 9, "十": 10, "几": 3, "半": 0.5,
	}
})

// span reads words that state a length of time from now, or nothing at all.
func span(words []string, now time.Time) (total time.Duration, ok bool) {
	midnight := time.Date(now.Year(), now.Month(), now.Day()+1, 0, 0, 0, 0, now.Location())
	switch joined := strings.Join(words, ""); joined {
	case "today", "fortoday", "untiltomorrow", "tilltomorrow", "fortherestoftheday", "今天", "到明天":
		return midnight.Sub(now), true
	default:
		if clock, found := strings.CutPrefix(joined, "until"); found {
			return until(clock, now)
		}
	}
	amount := 0.0
	for _, w := range words {
		rest := strings.TrimLeft(w, "0123456789.")
		if n, err := strconv.ParseFloat(strings.TrimSuffix(w, rest), 64); err == nil {
			amount = n
		}
		length := max(unit(rest), unit(strings.TrimSuffix(rest, "s")))
		switch n := amounts()[rest]; {
		case length > 0:
			if amount == 0 {
				amount = 1
			}
			total, amount = min(total+time.Duration(min(amount*float64(length), float64(longestQuiet))), longestQuiet), 0
		case rest == "十":
			amount = max(amount, 1) * n
		case n > 0:
			amount += n
		case !strings.Contains("  for the next a an of about 个 小 钟 内 ", " "+rest+" "):
			return 0, false
		}
	}
	return total, amount == 0
}

// until is the time to the next showing of a clock, written without its colon.
func until(clock string, now time.Time) (time.Duration, bool) {
	for _, layout := range []string{"3pm", "0304pm", "1504"} {
		for _, spelling := range []string{clock, "0" + clock} {
			if at, err := time.Parse(layout, spelling); err == nil {
				next := time.Date(now.Year(), now.Month(), now.Day(), at.Hour(), at.Minute(), 0, 0, now.Location())
				if !next.After(now) {
					next = next.AddDate(0, 0, 1)
				}
				return next.Sub(now), true
			}
		}
	}
	return 0, false
}
