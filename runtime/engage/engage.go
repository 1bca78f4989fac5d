// Package engage judges, without a model, whether a message is meant for the
// bot. Only the search for evidence does I/O; all else is pure and reads no clock.
//
// A caller keeps each room's last [Recent] messages, the bot's own included:
//
//	heard := engage.Hear(self, recent, message)
//	decision := engage.Decide(recent, heard)
//	recent = engage.Keep(recent, heard)
package engage

// A Verdict is what to do about a message.
type Verdict int

const (
	// Quiet only observes.
	Quiet Verdict = iota
	// Speak is for a message that is meant for the bot.
	Speak
	// Unclear leaves the choice to a model.
	Unclear
	// Offer is for an open question to the room. It is worth answering only if
	// the bot [HoldsEvidence] and the question is not [Settled].
	Offer
)

func (v Verdict) String() string { return [...]string{"quiet", "speak", "unclear", "offer"}[v] }

// A Reason says why, in words that anyone may be shown.
type Reason string

// The reasons to Speak.
const (
	Direct    Reason = "a direct message"
	Mentioned Reason = "mentioned"
	RepliedTo Reason = "a reply to the bot"
	Called    Reason = "called by name"
	FollowUp  Reason = "a follow-up"
	InThread  Reason = "a follow-up in a thread"
	// Thanked needs no answer. An "ok" to the bot's own question is not this.
	Thanked Reason = "thanks or an acknowledgement"
	// Hushed is to be obeyed, for as long as [Heard.AsksQuiet] says.
	Hushed Reason = "asked to be quiet"
)

// The reasons for Unclear, and the one to Offer.
const (
	MaybeCalled   Reason = "named, perhaps not called"
	MaybeFollowUp Reason = "perhaps a follow-up"
	OpenQuestion  Reason = "an open question to the room"
)

// The reasons to be Quiet.
const (
	Own        Reason = "the bot's own message"
	ForAnother Reason = "meant for someone else"
	TalkedOf   Reason = "about the bot, not to it"
	ForPeople  Reason = "a question for people"
	Chatter    Reason = "talk among people"
)

// A Decision is a verdict and its reason.
type Decision struct {
	Verdict Verdict
	Reason  Reason
}

// Decide judges m, which follows recent in its room. It knows nothing of modes,
// cooldowns or whether other bots may be answered.
func Decide(recent []Heard, m Heard) Decision {
	if m.own {
		return Decision{Quiet, Own}
	}
	x := exchangeOf(recent, &m)
	d := decide(&x, &m)
	switch {
	case d.Verdict != Speak:
	case m.is(hush):
		d.Reason = Hushed
	case m.is(thanks) && x.own != nil && !x.latest().is(question):
		d.Reason = Thanked
	}
	return d
}

func decide(x *exchange, m *Heard) Decision {
	switch {
	case m.called != uncalled:
		return Decision{Speak, m.called.reason()}
	case m.to != nobody:
		return Decision{Quiet, ForAnother}
	case m.is(aboutBot):
		return Decision{Quiet, TalkedOf}
	case m.is(hush) && x.picksUp(m) && !m.is(toRoom):
		return Decision{Speak, Hushed}
	case m.thread != "" && x.unbroken() && !m.is(toRoom|namesOther|label):
		return Decision{Speak, InThread}
	}
	score := x.score(m)
	switch {
	case score >= speakFrom && (x.answer != nil || x.joined || m.is(namesBot)) && !x.doubtful(m):
		return Decision{Speak, FollowUp}
	case m.is(namesBot):
		return Decision{Unclear, MaybeCalled}
	case (score >= unclearFrom || x.picksUp(m)) && !m.is(toRoom):
		return Decision{Unclear, MaybeFollowUp}
	case !m.is(question) || m.bot:
		return Decision{Quiet, Chatter}
	case m.open() && (m.is(toRoom|catchUp) || !x.debating()):
		return Decision{Offer, OpenQuestion}
	}
	return Decision{Quiet, ForPeople}
}

// open reports whether a question asks for a fact that anyone might supply.
func (h *Heard) open() bool {
	if h.is(social|withdrawn|label) || h.is(you|leans) && !h.is(toRoom) {
		return false
	}
	return h.is(catchUp) || h.topics.len() > 0
}

// Settled reports whether the messages after an open question have taken it up:
// a person has responded, or the asker has withdrawn it.
func Settled(asked Heard, later []Heard) bool {
	for i := range later {
		switch h := &later[i]; {
		case h.bot && !h.own || !h.beside(&asked) && !asked.beside(h):
		case h.speaker == asked.speaker:
			if h.is(withdrawn | thanks) {
				return true
			}
		case h.to == asked.speaker || h.to == nobody && !h.is(question|wonders):
			return true
		}
	}
	return false
}
