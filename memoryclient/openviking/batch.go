package openviking

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

const (
	// maxMessages is the most that the server takes in one call.
	maxMessages = 100
	// batchChars is about the most text in a batch, and messageChars in one message.
	batchChars, messageChars = 20_000, 10_000

	// ourPrefix starts the name of each peer and session that we make.
	ourPrefix = "vb-"
	// lessonsFolder is the agent's own.
	lessonsFolder = "memories"
)

// The server's names for the types of memory, which are also those of their folders.
var (
	types = map[string]identity.MemoryType{
		"profile": identity.Profile, "preferences": identity.Preference, "entities": identity.Entity, "events": identity.Event,
		"cases": identity.Case, "trajectories": identity.Trajectory, "experiences": identity.Experience,
	}
	personalTypes = []string{"profile", "preferences"}
	lessonTypes   = []string{"cases", "trajectories", "experiences"}
)

// folderOf is where the server writes what it learns from a session.
func folderOf(s journal.Session) string {
	if s.Peer == "" {
		return lessonsFolder
	}
	return peersFolder + s.Peer + "/memories"
}

// personal reports whether a session is of one person's own words alone.
func personal(s journal.Session) bool { return slices.Equal(s.Types, personalTypes) }

// sessions divides a run, so that the server has no choice of owner. A DM is one
// peer. A group is one for its events and entities, and each speaker in it is
// another, whose profile and preferences are learnt from their own words alone.
//
// learnt are the types that the run has already given, of which the server would
// add some a second time.
func sessions(room identity.Room, tag string, messages []identity.Message, learnt []identity.MemoryType, lessons bool) (all []journal.Session) {
	person := func(peer identity.PeerID) string { return fmt.Sprintf("%s%s-p%d", ourPrefix, tag, peer) }
	shared := journal.Session{Peer: ourPrefix + tag, Types: []string{"entities", "events"}}
	if slices.Contains(learnt, identity.Event) {
		shared.Types = []string{"entities"}
	}
	if room.Direct() {
		shared.Peer, shared.Owner, shared.Types = person(room.With), room.With, append(shared.Types, personalTypes...)
	}
	if !slices.ContainsFunc(messages, func(m identity.Message) bool { return m.Kind.Dialogue() && !m.Speaker.Bot }) {
		return nil
	}
	all = append(all, shared)
	for _, m := range messages {
		if id := m.Speaker.ID; !room.Direct() && !slices.ContainsFunc(all, func(s journal.Session) bool { return s.Owner == id }) {
			all = append(all, journal.Session{Peer: person(id), Owner: id, Types: personalTypes})
		}
	}
	if lessons && !slices.ContainsFunc(learnt, identity.MemoryType.Lesson) {
		all = append(all, journal.Session{Types: lessonTypes})
	}
	batch := strings.ToLower(rand.Text()[:10])
	for i, s := range all {
		all[i].ID, all[i].Messages = fmt.Sprintf("%s%s-%s-%d", ourPrefix, tag, batch, i), len(shown(s, messages))
	}
	return slices.DeleteFunc(all, func(s journal.Session) bool { return s.Messages == 0 })
}

// shown are the messages of a run that go into a session. A reply that drew on
// other rooms stays out of a room's folders, where it would be merged into all
// that is learnt later.
func shown(s journal.Session, messages []identity.Message) (kept []identity.Message) {
	for _, m := range messages {
		if personal(s) {
			if m.Speaker.ID != s.Owner || m.Speaker.Bot {
				continue
			}
			m.Quotes, m.Files = nil, slices.DeleteFunc(slices.Clone(m.Files), func(f identity.File) bool { return f.Speech == "" })
		}
		if m.Kind.Dialogue() && !m.Empty() && (len(m.Sources) == 0 || s.Peer == "") {
			m.Content = identity.Content{Text: memoryclient.Clip(m.Body(), messageChars)}
			kept = append(kept, m)
		}
	}
	return kept
}

// lines writes messages with their speakers' names, since peers' IDs say nothing.
func lines(s journal.Session, messages []identity.Message, zone *time.Location) (all []line) {
	transcript := memoryclient.NewTranscript(identity.Turn{}, zone)
	for _, m := range messages {
		var text strings.Builder
		transcript.Append(&text, m, m)
		l := line{Role: "user", Peer: s.Peer, Content: text.String(), Time: m.Time.In(zone).Truncate(time.Second)}
		if m.Kind == identity.Answered {
			l.Role, l.Peer = "assistant", ""
		}
		all = append(all, l)
	}
	return all
}

// shorten ends a new run where its text has filled a batch.
func shorten(run journal.Run, messages []identity.Message) (journal.Run, []identity.Message) {
	left := batchChars
	for i, m := range messages {
		if left <= 0 && !run.Again {
			run.Last = m.ID - 1
			return run, messages[:i]
		}
		left -= min(len(m.Body()), messageChars)
	}
	return run, messages
}
