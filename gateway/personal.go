package gateway

import (
	"errors"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// personalCommands are those by which people control what is held of them.
func personalCommands() []command {
	return []command{
		{usage: "memory", about: "shows what I hold about you, and why", run: petitioning(journal.ShowMemory), own: true, private: true},
		{usage: "forget [N]", about: "removes one of those memories", run: (*intake).forgetMemory, own: true, private: true, changesMemory: true},
		{usage: "correct [N TEXT]", about: "replaces one by your own words", run: (*intake).correct, own: true, private: true, changesMemory: true, evidence: true},
		{usage: "style [FACET VALUE]", about: "shows or sets how you like to be answered", run: (*intake).style, own: true, private: true, changesMemory: true},
		{usage: "export", about: "sends you your messages and memories", run: petitioning(journal.Export), own: true, private: true},
		{usage: "optout", about: "has me stop keeping your messages", run: (*intake).optOut, own: true, binding: true},
		{usage: "optin", about: "has me keep them again", run: (*intake).optIn, own: true, binding: true},
		{usage: "erase [confirm]", about: "erases all that I hold of you", run: (*intake).erase, own: true},
		{usage: "link [CODE]", about: "joins this account to another of yours", run: (*intake).linkAccounts, private: true, secret: true},
		{usage: "unlink", about: "parts them again", run: (*intake).unlink, own: true, private: true},
	}
}

// saying is a command that only gives a notice.
func saying(notice string) command {
	return command{run: func(in *intake, _ *arrival) (string, error) { return in.typed(notice), nil }, secret: true}
}

// anonymous is every HTTP caller who gives no user ID, and so no one person.
var anonymous = identity.Alias{Realm: Users, ID: "anonymous"}

// withholds reports whether a message must not be stored, by its speaker's
// wish or for its age.
func (in *intake) withholds(m channels.Message) (bool, error) {
	wish, err := in.tx.Wish(m.From.Alias)
	return wish.Withholds(m.Time) || m.Time.Before(in.g.retainedFrom(in.tx.Now)), err
}

// respect reports whether a message goes on to be stored. Someone who has opted
// out is still obeyed, or told why they get no answer, but without their words
// or their name being kept.
func (in *intake) respect(a *arrival) (bool, error) {
	if withheld, err := in.withholds(a.Message); !withheld || err != nil {
		return err == nil, err
	}
	wish, err := in.tx.Wish(a.From.Alias)
	if !wish.OptedOut || a.Time.Before(wish.Until) || !a.addressed || err != nil {
		return false, errors.Join(err, in.passOver(a.Message))
	}
	if a.command.run == nil || a.command.evidence {
		a.command = saying("You have opted out, so I have neither read nor kept that. Send `/optin` if you want me to answer.")
	}
	if a.command.secret, a.From.Name = true, ""; a.Room.Direct {
		a.Room.Name = ""
	}
	return true, nil
}

// passOver takes the key of a withheld line of an imported file, so that the
// importer finds it dealt with.
func (in *intake) passOver(m channels.Message) error {
	if in.link != in.g.local || !m.Passive || m.Room.Direct {
		return nil
	}
	room, err := in.describe(m.Room, 0)
	if err != nil {
		return err
	}
	if _, err = in.tx.Peer(m.From.Alias); errors.Is(err, journal.ErrNotFound) {
		_, err = in.tx.Meet(journal.Sighting{Alias: m.From.Alias, Name: journal.Nameless, Bot: m.From.Bot})
	}
	if err == nil {
		if _, err = in.tx.MessageByKey(room.ID, m.Key); errors.Is(err, journal.ErrNotFound) {
			_, err = in.tx.Delete(room, m.Key)
		}
	}
	return err
}

// said is when a command was given: by the platform's clock, like the messages
// around it, unless that is ahead.
func (in *intake) said(a *arrival) time.Time {
	if a.Time.After(in.tx.Now) {
		return in.tx.Now
	}
	return a.Time
}

func (in *intake) opt(a *arrival, out bool) error {
	person, err := in.tx.Person(a.speaker.ID)
	return errors.Join(err, in.tx.OptOut(person.Aliases, out, in.said(a)))
}

func (in *intake) optOut(a *arrival) (string, error) {
	return in.typed("From now on I keep none of your messages, anywhere, and so cannot answer them. " +
		"`/erase` removes what I already hold, and `/optin` takes this back."), in.opt(a, true)
}

func (in *intake) optIn(a *arrival) (string, error) {
	return "I keep your messages from now on.", in.opt(a, false)
}
