package engage

import (
	"time"

	"vikingbot/identity"
)

// Recent is how many of a room's latest messages are looked at.
const Recent = 64

// Self is the bot as people call it.
type Self struct{ names []string }

// Named is a bot that answers to each of names, whatever their case and spacing.
func Named(names ...string) (self Self) {
	for _, name := range names {
		if whole := nameOf(name).whole; whole != "" {
			self.names = append(self.names, whole)
		}
	}
	return self
}

// A Message is what is known of one utterance in a room.
type Message struct {
	Key     identity.MessageKey
	Speaker identity.Peer
	// Time is in the zone in which "until tomorrow" is to be read.
	Time    time.Time
	Thread  identity.ThreadID
	ReplyTo identity.MessageKey
	// Text is the speaker's own words, with mentions written as "@Name".
	Text string
	// Direct, Mention and ToBot are the platform's word that this is a DM,
	// mentions the bot, or replies to it.
	Direct, Mention, ToBot bool
	// Own marks the bot's message, and Answers is whom it answered. If that is
	// zero, it is inferred.
	Own     bool
	Answers identity.PeerID
}

// Besides people, a message can be meant for these.
const (
	nobody   identity.PeerID = 0
	theBot   identity.PeerID = -1
	stranger identity.PeerID = -2 // someone who has not spoken lately
)

// A calling is how a message addresses the bot outright, if it does.
type calling uint8

const (
	uncalled calling = iota
	inPrivate
	byMention
	byReply
	byName
)

func (c calling) reason() Reason { return [...]Reason{"", Direct, Mentioned, RepliedTo, Called}[c] }

// Heard is the immutable summary of a message. It holds none of the text, and is
// kept small: every active room has [Recent] of them.
type Heard struct {
	key    identity.MessageKey
	thread identity.ThreadID
	// name is the speaker's, and nil for the bot's own.
	name    *name
	at      int64 // Unix seconds
	speaker identity.PeerID
	// to is whom the message addresses outright. with is that, or else whom its
	// speaker was last talking with.
	to, with identity.PeerID
	// topics is what it is about, and asks a digest of its question words, times and numbers.
	topics   sketch
	asks     uint64
	quietFor time.Duration
	cues     cue
	called   calling
	// initial is the first byte of the name, or zero.
	initial  byte
	own, bot bool
}

// Thread is where the message was said.
func (h Heard) Thread() identity.ThreadID { return h.thread }

// TurnsAway reports whether the message is put to another person, or to everyone.
func (h Heard) TurnsAway() bool { return h.to != theBot && (h.to != nobody || h.is(toRoom|aboutBot)) }

// Hear summarises m, which follows recent in its room. Of a long text it reads
// the two ends.
func Hear(self Self, recent []Heard, m Message) Heard {
	recent = latest(recent)
	h := Heard{key: m.Key, thread: m.Thread, at: m.Time.Unix(), speaker: m.Speaker.ID, own: m.Own, bot: m.Speaker.Bot}
	if m.Own {
		h.speaker, self = theBot, Self{}
	} else if h.name = nameAmong(recent, m.Speaker); h.name.whole != "" {
		h.initial = h.name.whole[0]
	}
	var buffer [64]word
	t := read(buffer[:0], m.Text)
	called := t.findBot(self)
	h.to = t.findOther(recent, h.speaker)
	h.quietFor = t.findHush(m.Time)
	var asks sketch
	h.cues, h.topics, asks = t.summary()
	h.asks = asks.digest()

	// In a thread, some platforms point every message at its first.
	if m.ReplyTo != "" && m.ReplyTo != identity.MessageKey(m.Thread) {
		h.to = repliedTo(recent, m.ReplyTo, h.speaker)
	}
	if n := len(recent); n > 0 && h.bot && recent[n-1].own && recent[n-1].is(command) {
		h.to = theBot // another bot is carrying out the command
	}
	switch {
	case m.Own && m.Answers != nobody:
		h.to = m.Answers
	case m.Own:
	case m.Direct:
		h.called = inPrivate
	case m.Mention:
		h.called = byMention
	case m.ToBot || h.to == theBot:
		h.called = byReply
	case called || h.is(hush) && h.is(namesBot):
		h.called = byName
	}
	if h.called != uncalled {
		h.to = theBot
	}
	if h.with = h.to; h.to == nobody && !h.is(toRoom) {
		h.with = partner(recent, &h)
	}
	return h
}

// Keep appends h to recent, dropping what is no longer looked at. As with
// append, the slice that was passed in still holds what it held.
func Keep(recent []Heard, h Heard) []Heard {
	if len(recent) >= Recent && len(recent) == cap(recent) { // append would double it
		recent = append(make([]Heard, 0, Recent*3/2-1), latest(recent)...)
	}
	return latest(append(recent, h))
}

func latest(recent []Heard) []Heard { return recent[max(len(recent)-Recent, 0):] }

func (h *Heard) is(c cue) bool { return h.cues&c != 0 }

// beside reports whether h is in m's thread, or began it, or both are in none.
func (h *Heard) beside(m *Heard) bool {
	return h.thread == m.thread || h.thread == "" && string(h.key) == string(m.thread)
}

// minutesTo is how long after h a later message came.
func (h *Heard) minutesTo(later *Heard) float64 { return float64(max(later.at-h.at, 0)) / 60 }

// lapsedBy reports whether an exchange that h ends is over by a later message.
func (h *Heard) lapsedBy(later *Heard) bool { return later.at-h.at > lapse*60 }

// repliedTo is whom a speaker addresses by replying to a message.
func repliedTo(recent []Heard, key identity.MessageKey, speaker identity.PeerID) identity.PeerID {
	for i := range recent {
		if h := &recent[i]; h.key == key && h.speaker == speaker {
			return h.to
		} else if h.key == key {
			return h.speaker
		}
	}
	return stranger
}

// partner is whom m's speaker last addressed, or was last addressed by.
func partner(recent []Heard, m *Heard) identity.PeerID {
	for i := len(recent) - 1; i >= 0 && !recent[i].lapsedBy(m); i-- {
		switch h := &recent[i]; {
		case h.to == nobody || !h.beside(m):
		case h.speaker == m.speaker:
			return h.to
		case h.to == m.speaker:
			return h.speaker
		}
	}
	return nobody
}
