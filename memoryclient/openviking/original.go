package openviking

import (
	"context"
	"errors"
	"hash/fnv"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

// An original is a file that we did not make, and of which the journal has no copy.
type original struct {
	identity.Memory
	uri string
}

// with is the memory, given the file's text.
func (o original) with(text string) identity.Memory {
	if o.Type != identity.Resource {
		return saying(o.Memory, text)
	}
	o.Text = text
	return o.Memory
}

// A place is a folder of originals, and what each of them is like.
type place struct {
	folder string
	like   identity.Memory
}

// places are those that a turn may read. The server's resources are shared as the
// operator's are. What the Python VikingBot learnt of someone may be from any room
// or DM of theirs, so it counts as said in the DM that is asking.
func (l *Library) places(ctx context.Context, turn identity.Turn, home string) (places []place, err error) {
	places = []place{{memoryclient.Resources, identity.Memory{Type: identity.Resource}}}
	if l.settings.SharesExperiences {
		places = append(places, place{home + lessonsFolder + "/experiences", identity.Memory{Agent: turn.Agent(), Type: identity.Experience}})
	}
	if room := turn.Room(); room.Direct() {
		var peers []string
		peers, err = l.legacyPeersOf(ctx, room.With, home)
		for _, peer := range peers {
			owner, ownerErr := l.journal.PeerByID(room.With)
			places, err = append(places, place{home + folderOf(journal.Session{Peer: peer}), identity.Memory{Agent: turn.Agent(), Room: room.ID, Peer: owner}}), errors.Join(err, ownerErr)
		}
	}
	return slices.DeleteFunc(places, func(p place) bool { return !turn.MayReadMemory(p.like) }), err
}

// at returns the original at a URI, if that is in one of places.
func (l *Library) at(places []place, uri string) (o original, ok bool) {
	for _, p := range places {
		file, inside := below(p.folder, uri)
		if !inside {
			continue
		}
		switch o = (original{p.like, uri}); o.Type {
		case identity.Resource:
			o.Name, o.Abstract, ok = file, path.Base(file), true
		case identity.Experience:
			// One that we fed has its sources in the journal.
			_, err := l.journal.Copy(lessonsFolder + "/experiences/" + file)
			o.Name, ok = memoryclient.Slug(strings.TrimSuffix(file, ".md")), errors.Is(err, journal.ErrNotFound)
		default:
			var m identity.Memory
			if m, ok = named(file); m.Type == identity.Profile {
				m.Name = "earlier"
			}
			o.Type, o.Name, o.Time = m.Type, m.Name, m.Time
		}
		hash := fnv.New64a()
		hash.Write([]byte(uri))
		o.ID = -1 - identity.MemoryID(hash.Sum64()>>12) // within what JSON's readers keep exact
		return o, ok
	}
	return o, false
}

func (l *Library) searchOriginals(ctx context.Context, places []place, text string) (matches []memoryclient.Match, err error) {
	var folders []string
	for _, p := range places {
		folders = append(folders, p.folder)
	}
	hits, err := l.client.find(ctx, text, folders, originalsFound, true)
	for _, h := range hits {
		if o, ok := l.at(places, h.URI); ok && strings.TrimSpace(h.Content) != "" {
			matches = append(matches, h.match(o.with(h.Content)))
		}
	}
	return matches, err
}

// profiles are recalled whatever the question.
func (l *Library) profiles(ctx context.Context, places []place) (matches []memoryclient.Match, err error) {
	for _, p := range places {
		if o, ok := l.at(places, p.folder+"/profile.md"); ok && o.Type == identity.Profile {
			text, readErr := l.client.read(ctx, o.uri)
			if err = errors.Join(err, ignoreMissing(readErr)); strings.TrimSpace(text) != "" {
				matches = append(matches, memoryclient.Match{Memory: o.with(text), Score: 1})
			}
		}
	}
	return matches, err
}

// originals lists the first page of each place that a turn may read.
func (l *Library) originals(ctx context.Context, turn identity.Turn, home string) (all []original, err error) {
	places, err := l.places(ctx, turn, home)
	for _, p := range places {
		files, _, listErr := l.client.files(ctx, p.folder, 1)
		for _, file := range files {
			if o, ok := l.at(places, file.URI); ok {
				all = append(all, o)
			}
		}
		err = errors.Join(err, ignoreMissing(listErr))
	}
	return all, err
}

func (l *Library) original(ctx context.Context, turn identity.Turn, home string, id identity.MemoryID) (o original, ok bool, err error) {
	all, err := l.originals(ctx, turn, home)
	if i := slices.IndexFunc(all, func(o original) bool { return o.ID == id }); i >= 0 {
		return all[i], true, nil
	}
	return o, false, err
}

// legacyPeersOf lists a person's, on every linked ID, unless they are about to be erased.
func (l *Library) legacyPeersOf(ctx context.Context, peer identity.PeerID, home string) (names []string, err error) {
	person, personErr := l.journal.Person(peer)
	if !slices.ContainsFunc(person.Aliases, func(a identity.Alias) bool { return slices.Contains(legacyRealms, a.Realm) }) {
		return nil, personErr
	}
	erasures, err := l.journal.Erasures()
	if err != nil || slices.ContainsFunc(erasures, func(e journal.Erasure) bool { return slices.Contains(person.Peers, e.Peer) }) {
		return nil, err
	}
	peers, err := l.legacy.get(ctx, func(ctx context.Context) (legacyPeers, error) { return l.client.legacyPeers(ctx, home) })
	for _, alias := range person.Aliases {
		names = append(names, peers.of(alias)...)
	}
	return names, err
}

// A legacyCache holds a listing that may take longer than a reply waits.
type legacyCache struct {
	mu      sync.Mutex
	peers   legacyPeers
	err     error
	expires time.Time
	// loading is closed when the listing in progress ends, and nil without one.
	loading chan struct{}
}

// get waits only for the first listing. Later ones are made in the background.
func (c *legacyCache) get(ctx context.Context, load func(context.Context) (legacyPeers, error)) (legacyPeers, error) {
	const lasts = 10 * time.Minute
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loading == nil && time.Now().After(c.expires) {
		c.loading = make(chan struct{})
		go func() {
			peers, err := load(context.WithoutCancel(ctx))
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.err = err; err == nil {
				c.peers, c.expires = peers, time.Now().Add(lasts)
			}
			close(c.loading)
			c.loading = nil
		}()
	}
	if c.peers != nil {
		return c.peers, nil
	}
	loading := c.loading
	c.mu.Unlock()
	select {
	case <-loading:
	case <-ctx.Done():
	}
	c.mu.Lock()
	return c.peers, errors.Join(c.err, ctx.Err())
}
