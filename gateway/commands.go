package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// A command acts as it is stored, ahead of any queue and without a model.
type command struct {
	// usage is its name, and then what may follow it, if anything may.
	usage string
	// about is its line of the help; without one it is not listed.
	about string
	// run returns the notice that answers it, if any.
	run func(*intake, *arrival) (string, error)
	// resets starts the conversation's window afresh.
	resets bool
	// changesMemory keeps it to admins in read-only mode.
	changesMemory bool
	// urgent is taken even by a session that is busy.
	urgent bool
	// forStrangers is taken from someone who is not admitted.
	forStrangers bool
	// secret is stored without its text.
	secret bool
	// evidence is stored as ordinary talk, which a memory can cite.
	evidence bool
	// own concerns only its speaker, so a guest of a group may give it in a DM.
	own bool
	// private is taken only in a DM.
	private bool
	// binding takes effect even where it gets no answer: late, or in a silent room.
	binding bool
}

func commands() []command {
	return append([]command{
		{usage: "new", about: "starts this conversation afresh", run: (*intake).renew, resets: true, changesMemory: true},
		{usage: "stop", about: "stops what I am doing here", run: (*intake).halt, urgent: true},
		{usage: "quiet [30m|off]", about: "has me speak only when addressed, for an hour unless you say", run: (*intake).quiet},
		{usage: "why", about: "explains my last reply or silence", run: (*intake).why},
		{usage: "usage", about: "shows today's tokens", run: (*intake).usage},
		{usage: "remember", about: "commits what was said to memory now", run: (*intake).remember, changesMemory: true},
		{usage: "compact", about: "does that, and starts afresh", run: (*intake).remember, resets: true, changesMemory: true},
		{usage: "pair CODE", about: "lets someone in (admins only)", run: (*intake).pair},
		{usage: "approve CODE", run: (*intake).approve, urgent: true},
		{usage: "deny CODE", run: (*intake).deny, urgent: true},
		{usage: "help", run: (*intake).help},
		{usage: "start [PAYLOAD]", run: (*intake).help},
	}, personalCommands()...)
}

func (l *link) prefix() string { return cmp.Or(l.traits.CommandPrefix, "/") }

// typed is Markdown with its commands as they are typed on this channel.
func (l *link) typed(markdown string) string {
	return strings.ReplaceAll(markdown, "`/", "`"+l.prefix())
}

// parseCommand reads a message that is a command and nothing else.
func (in *intake) parseCommand(m channels.Message) (c command, argument string) {
	text := strings.TrimSpace(m.Text)
	if m.Room.Direct && in.link != in.g.local && in.g.isAdminCode(text) {
		return command{run: (*intake).claimAdmin, forStrangers: true, secret: true}, ""
	}
	text = strings.TrimSpace(strings.Replace(text, m.Mention, "", 1))
	text, ok := strings.CutPrefix(text, "/")
	if !ok {
		// Other bots may share the prefix, so it counts only where we are addressed.
		if text, ok = strings.CutPrefix(text, in.prefix()); !ok || !m.Room.Direct && m.Mention == "" && !m.ToBot && m.Thread == "" && !slices.Contains([]string{"stop", "optout", "optin"}, strings.ToLower(text)) {
			return c, ""
		}
	}
	name, argument := text, ""
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		name, argument = text[:i], text[i:]
	}
	for _, c := range commands() {
		if own, _, takesMore := strings.Cut(c.usage, " "); strings.EqualFold(name, own) && (takesMore || argument == "") {
			return c, strings.TrimSpace(argument)
		}
	}
	return c, ""
}

// permitted is the command, or the refusal that takes its place.
func (in *intake) permitted(a *arrival) (command, error) {
	c := a.command
	switch {
	case (c.own || c.private) && a.From.Alias == anonymous:
		return saying("I cannot tell who you are. Send that with a user ID."), nil
	case c.private && a.room.With != a.speaker.ID:
		return saying("That is private, so please send it to me in a direct message."), nil
	case c.changesMemory && in.g.config.Mode == configs.ReadOnly:
		if role, err := in.role(a.From); role != identity.Admin || err != nil {
			return saying("In read-only mode, only an admin can do that."), err
		}
	}
	return c, nil
}

// obey stores a command and, unless it is a repeat or stale, carries it out.
func (in *intake) obey(a *arrival, stored identity.Message, fresh bool) (receipt Receipt, err error) {
	if a.command, err = in.permitted(a); err != nil {
		return receipt, err
	}
	if stored.Kind = identity.Command; a.command.resets {
		stored.Kind = identity.Reset
	} else if a.command.evidence {
		stored.Kind = identity.Said
	}
	if a.command.secret {
		stored.Content = identity.Content{Text: "(a command)"}
	}
	if a.id, err = in.tx.Append(a.Room.Alias, stored); a.id == 0 || err != nil || !fresh && !a.command.binding {
		return Receipt{ID: a.id}, err
	}
	notice, err := a.command.run(in, a)
	if notice == "" || !fresh || err != nil {
		return Receipt{ID: a.id, Queued: a.answered}, err
	}
	queued, err := in.answer(a, journal.Reply{Text: notice, Kind: identity.Notice})
	return Receipt{ID: a.id, Queued: queued}, err
}

func (in *intake) help(*arrival) (string, error) {
	text := "I listen in the rooms that I am in, and remember who said what. Mention me, reply to me or write to me alone, and I answer " +
		"from what everyone who reads the answer could have read.\n"
	for _, c := range commands() {
		if c.about != "" {
			text += "\n- `/" + c.usage + "` " + c.about
		}
	}
	return in.typed(text), nil
}

func (in *intake) renew(*arrival) (string, error) {
	return "Starting afresh. I can still look up what was said before.", nil
}

func (in *intake) halt(a *arrival) (string, error) {
	unfinished, err := in.tx.Unfinished(identity.Conversation{Room: a.room.ID, Thread: a.Thread})
	stopped := 0
	for _, t := range unfinished {
		if t.Stoppable() && err == nil {
			stopped, err = stopped+1, in.stop(t, "it was stopped")
		}
	}
	switch stopped {
	case 0:
		return "Nothing to stop.", err
	case 1:
		return "Stopped.", err
	}
	return fmt.Sprintf("Stopped, and dropped %d more waiting.", stopped-1), err
}

func (in *intake) remember(a *arrival) (string, error) {
	if in.g.distil == nil {
		return "All of it is stored and can be looked up. Nothing more is made of it, since I have no model or remembering is off.", nil
	}
	in.after(in.g.distil)
	return "I am committing that to memory.", in.tx.RequestDistilling(a.id, in.g.agent.ID)
}
