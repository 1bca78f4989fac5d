package openviking

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/local"
)

// recallPatience is how long a reply waits for the server, and browsePatience a tool.
var recallPatience, browsePatience = 1500 * time.Millisecond, 5 * time.Second

const (
	// maxQueryChars is what any embedding model takes.
	maxQueryChars = 1000
	// maxFolders bounds one search. Those left out are still searched by their words.
	maxFolders = 500
	// copiesFound and originalsFound are the most hits of each kind.
	copiesFound, originalsFound = 30, 10
)

// A Library is a local one, with the server's search by meaning and with what
// only the server holds. Without the server it answers as the local one does.
// It is safe for concurrent use.
type Library struct {
	*local.Library
	client   *Client
	journal  *journal.Journal
	settings configs.OpenViking
	uses     func(identity.Room) bool
	breaker  breaker
	legacy   legacyCache
}

var (
	_ memoryclient.Library = (*Library)(nil)
	_ memoryclient.Loader  = (*Library)(nil)
)

// NewLibrary adds a server to own. uses reports whether turns in a room may ask it.
func NewLibrary(own *local.Library, j *journal.Journal, client *Client, settings configs.OpenViking, uses func(identity.Room) bool, log *slog.Logger) *Library {
	return &Library{Library: own, client: client, journal: j, settings: settings, uses: uses, breaker: breaker{log: log}}
}

// ask runs a call to the server for a turn, behind the breaker.
func (l *Library) ask(ctx context.Context, turn identity.Turn, patience time.Duration, call func(ctx context.Context, home string) error) error {
	if !l.uses(turn.Room()) {
		return errResting
	}
	return l.breaker.guard(ctx, patience, func(ctx context.Context) error {
		self, err := l.client.Self(ctx)
		if err != nil {
			return err
		}
		return call(ctx, self.Home())
	})
}

// Remind implements memoryclient.Library.
func (l *Library) Remind(ctx context.Context, turn identity.Turn, q memoryclient.Query) (memoryclient.Reminder, error) {
	limits := l.settings.Limits
	return l.RemindWith(turn, q, l.search(ctx, turn, q.Text, true), local.Limits{LessonChars: limits.LessonChars, Most: map[identity.MemoryType]int{
		identity.Event: limits.Events, identity.Entity: limits.Entities, identity.Preference: limits.Preferences, identity.Experience: limits.Experiences,
	}})
}

// Find implements memoryclient.Library.
func (l *Library) Find(ctx context.Context, turn identity.Turn, text string, limit int) ([]memoryclient.Match, error) {
	return l.FindWith(turn, text, l.search(ctx, turn, text, false), limit)
}

// search returns what the server finds in time, in the folders that a turn may read.
func (l *Library) search(ctx context.Context, turn identity.Turn, text string, withProfile bool) []memoryclient.Match {
	if text = fmt.Sprintf("%.*s", maxQueryChars, strings.TrimSpace(text)); text == "" {
		return nil
	}
	var found [3][]memoryclient.Match
	_ = l.ask(ctx, turn, recallPatience, func(ctx context.Context, home string) error { // the breaker logs it
		var failures [3]error
		var calls sync.WaitGroup
		calls.Go(func() { found[0], failures[0] = l.searchCopies(ctx, turn, home, text) })
		places, err := l.places(ctx, turn, home)
		calls.Go(func() { found[1], failures[1] = l.searchOriginals(ctx, places, text) })
		if withProfile {
			found[2], failures[2] = l.profiles(ctx, places)
		}
		calls.Wait()
		return errors.Join(append(failures[:], err)...)
	})
	return slices.Concat(found[:]...)
}

// searchCopies takes only URIs and scores from the server. Each memory is the journal's.
func (l *Library) searchCopies(ctx context.Context, turn identity.Turn, home, text string) (matches []memoryclient.Match, err error) {
	rooms := []identity.RoomID{turn.Room().ID}
	for grant := range turn.Grants() {
		if grant.Since.IsZero() && grant.Room.ID != rooms[0] {
			rooms = append(rooms, grant.Room.ID)
		}
	}
	var folders []string
	for i := 0; i < len(rooms) && len(folders) < maxFolders; i++ {
		more, err := l.journal.Folders(rooms[i])
		if err != nil {
			return nil, err
		}
		for _, folder := range more {
			if folder == lessonsFolder {
				folder += "/experiences"
			}
			folders = append(folders, home+folder)
		}
	}
	hits, err := l.client.find(ctx, text, slices.Compact(slices.Sorted(slices.Values(folders))), copiesFound, false)
	for _, h := range hits {
		if m, _, err := l.journal.Version(strings.TrimPrefix(h.URI, home)); err == nil {
			matches = append(matches, h.match(m))
		}
	}
	return matches, err
}

// Tree implements memoryclient.Library. What only the server holds has no text until it is loaded.
func (l *Library) Tree(ctx context.Context, turn identity.Turn) (memoryclient.Tree, error) {
	var memories []identity.Memory
	_ = l.ask(ctx, turn, browsePatience, func(ctx context.Context, home string) error { // the breaker logs it
		originals, err := l.originals(ctx, turn, home)
		for _, o := range originals {
			memories = append(memories, o.Memory)
		}
		return err
	})
	return l.TreeWith(turn, memories)
}

// Load implements memoryclient.Loader.
func (l *Library) Load(ctx context.Context, turn identity.Turn, m identity.Memory) (identity.Memory, error) {
	err := l.ask(ctx, turn, browsePatience, func(ctx context.Context, home string) error {
		o, ok, err := l.original(ctx, turn, home, m.ID)
		if !ok {
			return err
		}
		text, err := l.client.read(ctx, o.uri)
		m = o.with(text)
		return ignoreMissing(err)
	})
	return m, err
}

// Forget implements memoryclient.Library. The server's shared files are its own users' to delete.
func (l *Library) Forget(ctx context.Context, turn identity.Turn, m identity.Memory) error {
	if !memoryclient.Remote(m.ID) {
		return l.Library.Forget(ctx, turn, m)
	}
	verdict := memoryclient.ErrNotYours
	if err := l.ask(ctx, turn, browsePatience, func(ctx context.Context, home string) error {
		o, ok, err := l.original(ctx, turn, home, m.ID)
		if !ok || o.Room == 0 || !memoryclient.MayForget(turn, o.Memory) {
			return err
		}
		verdict = nil
		return l.client.remove(ctx, o.uri, false)
	}); err != nil {
		return err
	}
	return verdict
}
