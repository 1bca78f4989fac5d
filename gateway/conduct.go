package gateway

import (
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime/engage"
)

const (
	// A question that reaches us later than this is observed, and not answered.
	staleInGroup, staleInDM = 3 * time.Hour, 48 * time.Hour
	// staleUnasked is the same for one that nobody put to the bot.
	staleUnasked = 10 * time.Minute
	// maxBotReplies is how often a bot is answered with no person in between.
	maxBotReplies = 4
	roomsInMind   = 2048
)

// Reasons for silence that the engage package knows nothing of.
const (
	reasonSilent       engage.Reason = "the bot is set to stay silent here"
	reasonMentionOnly  engage.Reason = "not mentioned, and the bot is set to answer only then"
	reasonStale        engage.Reason = "it arrived too late to be worth answering"
	reasonBot          engage.Reason = "sent by a bot"
	reasonBotLoop      engage.Reason = "bots have been talking with no person in between"
	reasonHushed       engage.Reason = "the bot has been asked to be quiet"
	reasonAlways       engage.Reason = "the bot is set to answer everything here"
	reasonFragment     engage.Reason = "it goes on from its speaker's last message"
	reasonGoesOn       engage.Reason = "it adds to what the bot is working on"
	reasonRepeat       engage.Reason = "it has been heard before"
	reasonAfterthought engage.Reason = "perhaps an addition to what the bot is working on"
)

// A decision is whether a message starts a turn, and why.
type decision struct {
	speak  bool
	cue    journal.Cue
	reason engage.Reason
}

// mode is when the bot speaks in a room: as is set for it, or else for its parent,
// or else for the channel. An admin's choice comes before the settings.
func (in *intake) mode(room channels.Room) configs.Engage {
	if in.g.config.Mode == configs.Debug {
		return configs.Silent
	}
	// The transaction needs the room anyway, and fails if it cannot be read.
	if stored, _ := in.tx.Room(room.Alias); stored.Engage != "" {
		return configs.Engage(stored.Engage)
	} else if _, own := in.settings.Rooms[room.Alias.ID]; !own && room.Direct && in.settings.DMs != "" {
		return in.settings.DMs
	} else if !own && room.Parent.ID != "" {
		return in.mode(channels.Room{Alias: room.Parent})
	}
	return in.settings.EngageIn(room.Alias.ID)
}

// ConfiguredMode is a room's by the settings, or empty if its channel does not run.
func (g *Gateway) ConfiguredMode(room identity.Room) configs.Engage {
	if l := g.link(room.Channel); l != nil {
		return l.settings.EngageIn(room.Alias.ID)
	}
	return ""
}

// decide is the cascade's first two steps: the rules, and then the local score.
func (in *intake) decide(a *arrival) (decision, error) {
	d, err := in.incline(a)
	if !d.speak || err != nil {
		return d, err
	}
	if against, err := in.restrain(a, d); against != "" || err != nil {
		return decision{reason: against}, err
	}
	return d, nil
}

// incline decides by what a message says, and by its room's mode.
func (in *intake) incline(a *arrival) (decision, error) {
	mode, reason := in.mode(a.Room), a.judged.Reason
	unprompted := mode != configs.Mention && !in.traits.Letters
	thanked := reason == engage.Thanked && len(a.Files) == 0
	switch {
	case mode == configs.Silent:
		return decision{reason: reasonSilent}, nil
	case a.From.Bot && (!in.settings.AllowBots || !a.addressed && mode != configs.Always):
		return decision{reason: reasonBot}, nil
	case thanked && !a.Room.Direct && a.Mention == "" && !in.traits.Letters && mode != configs.Always && a.continues == nil:
		return decision{reason: reason}, nil
	case mode == configs.Helpful && reason == engage.FollowUp && a.continues == nil && engage.Drifts(a.before, a.heard):
		return decision{true, journal.Unsure, engage.MaybeFollowUp}, nil
	case a.addressed, unprompted && a.judged.Verdict == engage.Speak && !thanked:
		return decision{speak: true, reason: reason}, nil
	case a.continues != nil:
		return decision{speak: true, reason: reasonFragment}, nil
	}

	// What cannot be merged into a turn under way may still be meant for the bot.
	turn, last, err := in.underWay(a)
	if err != nil {
		return decision{}, err
	}
	working := turn != nil && turn.Cue == journal.Addressed
	switch {
	case working && last.burst(a) && (unprompted || !engage.Whole(a.Text)):
		return decision{speak: true, reason: reasonGoesOn}, nil
	case !unprompted:
		return decision{reason: reasonMentionOnly}, nil
	case mode == configs.Always:
		return decision{true, journal.Always, reasonAlways}, nil
	case a.judged.Verdict == engage.Unclear && in.g.agent.Model != nil:
		return decision{true, journal.Unsure, reason}, nil
	case working && in.g.agent.Model != nil:
		return decision{true, journal.Unsure, reasonAfterthought}, nil
	case a.judged.Verdict == engage.Offer:
		return decision{true, journal.Offer, reason}, nil
	}
	return decision{reason: reason}, nil
}

// restrain returns the reason, if there is one, not to act on a decision to speak.
func (in *intake) restrain(a *arrival, d decision) (engage.Reason, error) {
	stale := staleInGroup
	if a.Room.Direct {
		stale = staleInDM
	} else if d.cue.Volunteered() {
		stale = staleUnasked
	}
	if in.link != in.g.local && in.tx.Now.Sub(a.Time) > stale {
		return reasonStale, nil
	}
	outright := a.addressed || d.reason == engage.Called || d.reason == engage.Hushed
	if !outright && d.reason != reasonGoesOn && a.continues == nil {
		if hushed, err := in.tx.Holds(a.room.ID, journal.Hushed, in.tx.Now); hushed || err != nil {
			return reasonHushed, err
		}
	}
	if a.From.Bot {
		if turns, err := in.tx.TurnsSincePerson(a.room.ID, in.id); turns >= maxBotReplies || err != nil {
			return reasonBotLoop, err
		}
	}
	if (a.Room.Direct || a.Mention != "") && !a.From.Bot {
		return "", nil
	}
	// A second copy of a message must not be judged by what has happened since.
	// It may yet be the first to reach the login that it is for.
	first, err := in.tx.MessageByKey(a.room.ID, a.Key)
	if err != nil {
		return "", journal.IgnoreMissing(err)
	}
	_, reason, err := in.tx.Arrival(first.ID)
	if was := engage.Reason(reason); !outright && d.cue != journal.Always || was == reasonBotLoop || was == engage.Thanked {
		return reasonRepeat, err
	}
	return "", err
}

// noteObjection stores a correction or a repeat as feedback on the reply before it.
func (in *intake) noteObjection(a *arrival) error {
	objection, key := engage.Objects(a.before, a.heard)
	if objection == engage.NoObjection || a.From.Bot {
		return nil
	}
	reply, err := in.tx.MessageByKey(a.room.ID, key)
	if err != nil {
		return journal.IgnoreMissing(err)
	}
	feedback := journal.Feedback{Reply: reply.ID, Giver: a.From.Alias, Verdict: journal.Corrected}
	if objection == engage.Repeat {
		feedback.Verdict = journal.Repeated
	}
	return in.tx.GiveFeedback(feedback)
}
