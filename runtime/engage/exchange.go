package engage

import (
	"math"
	"math/bits"
)

const (
	// lapse is the minutes after which an exchange outside a thread is over.
	lapse = 15
	// The least scores for each verdict.
	speakFrom, unclearFrom = 0, -1.5
)

// An exchange is how a message's speaker stands with the bot, in its thread.
type exchange struct {
	// own is the bot's last message, and answer its last one to the speaker.
	own, answer *Heard
	// previous is the speaker's last message.
	previous *Heard
	// sinceOwn and sinceAnswer count third parties' messages since, and
	// unanswered the speaker's own.
	sinceOwn, sinceAnswer, unanswered int
	// drawn is set if, since the answer, the speaker talked with someone else.
	drawn bool
	// joined is set if the bot spoke, to nobody else, just after the speaker.
	joined bool
	// turns is how often the speaker has lately come back after someone else.
	turns int
	// interrupted is set if, since the answer, someone else said something that
	// the speaker could be responding to.
	interrupted bool
	// owns counts the bot's messages, and voices has a bit for each speaker.
	owns   int
	voices uint64
}

func exchangeOf(recent []Heard, m *Heard) (x exchange) {
	recent = latest(recent)
	after := m
	for i := len(recent) - 1; i >= 0; i-- {
		h := &recent[i]
		if !h.beside(m) {
			continue
		} else if m.thread == "" && h.lapsedBy(m) {
			break
		}
		x.voices |= 1 << (uint64(h.speaker) % 64)
		switch {
		case h.own:
			if x.owns++; x.own == nil {
				x.own = h
			}
			if x.answer == nil && h.with == m.speaker {
				x.answer = h
			}
		case h.speaker == m.speaker:
			if x.previous == nil {
				x.previous = h
			}
			if after.speaker != m.speaker && !after.own {
				x.turns++
			}
			x.joined = x.joined || after.own && after.to == nobody
			if x.answer == nil {
				x.unanswered++
				x.drawn = x.drawn || h.to != nobody && h.to != theBot
			}
		default:
			if x.own == nil {
				x.sinceOwn++
			}
			if x.answer == nil {
				x.sinceAnswer++
				x.drawn = x.drawn || h.to == m.speaker
				x.interrupted = x.interrupted || !h.bot && (h.with == nobody || h.with == m.speaker || h.with == theBot && h.to == nobody)
			}
		}
		after = h
	}
	return x
}

// latest is the message of the bot's that the speaker would be responding to.
func (x *exchange) latest() *Heard {
	if x.answer != nil {
		return x.answer
	}
	return x.own
}

// unbroken reports whether nobody else has spoken since the bot answered.
func (x *exchange) unbroken() bool { return x.answer != nil && x.sinceAnswer == 0 && !x.drawn }

// debating reports whether the speaker is in a back and forth with people.
func (x *exchange) debating() bool { return x.turns >= 3 }

// doubtful reports whether a likely follow-up may yet be for people. The score
// was fitted in a crowded room on talkative people; in a small room, or with a
// bot that seldom speaks, whoever spoke last is the likelier listener.
func (x *exchange) doubtful(m *Heard) bool {
	const fewOwn, fewVoices, pause = 2, 5, 2.5
	return m.is(label) && m.is(you) || x.interrupted && (x.owns <= fewOwn || bits.OnesCount64(x.voices) <= fewVoices) ||
		x.latest().minutesTo(m) > pause && !m.is(question|request|responds|thanks|hush|corrects|you) && m.topics.shared(&x.latest().topics) == 0
}

// picksUp reports whether m questions the bot's message, which it comes right after.
func (x *exchange) picksUp(m *Heard) bool {
	const soon = 3
	return x.own != nil && x.sinceOwn == 0 && m.is(question|request|corrects|hush) && (m.thread != "" || x.own.minutesTo(m) <= soon)
}

// Drifts reports whether m is one more in a run of statements that the bot has
// replied to, with nothing asked on either side. Each reply renews an exchange,
// so someone who has gone back to talking to the room would be answered for ever.
func Drifts(recent []Heard, m Heard) bool {
	const longestRun, asks = 3, question | request | corrects | you
	run := 0
	for i := len(recent) - 1; i >= 0 && !m.is(asks) && !recent[i].lapsedBy(&m); i-- {
		h := &recent[i]
		if answer := h.own && h.with == m.speaker; !h.beside(&m) || !answer && h.speaker != m.speaker {
			continue
		} else if h.is(question) || !answer && h.is(asks) {
			break
		} else if answer {
			run++
		}
	}
	return run > longestRun
}

// score is the log odds that m goes on with an exchange with the bot.
func (x *exchange) score(m *Heard) float64 {
	if x.own == nil {
		return math.Inf(-1)
	}
	sum := bias
	for i, value := range x.signs(m) {
		sum += weights[i] * value
	}
	return sum
}

// The weights of the signs are a logistic regression: see docs/engage.md.
const bias = -3.1

var weights = [...]float64{1.3, 2.2, 1.4, 0.9, 2.2, 1.1, -1.7, -0.5, -0.8}

func (x *exchange) signs(m *Heard) [len(weights)]float64 {
	return [...]float64{
		one(x.answer != nil && x.answer.to == m.speaker), // the bot addressed the speaker
		one(x.answer != nil && x.unanswered == 0),        // who has said nothing since
		one(m.with == theBot),                            // and was last talking with it
		one(x.own.to == nobody),                          // the bot spoke to the room
		one(m.is(namesBot)),                              // its name comes up
		one(m.topics.shared(&x.latest().topics) > 0),     // so does its subject
		one(m.is(toRoom)),                                // the speaker turns to everyone
		math.Log1p(x.latest().minutesTo(m)),              // time has passed
		math.Log1p(float64(x.sinceOwn)),                  // others have spoken
	}
}

func one(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
