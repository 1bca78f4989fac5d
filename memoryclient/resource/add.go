package resource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"vikingbot/identity"
	"vikingbot/internal/web"
	"vikingbot/memoryclient"
)

// writers is how many documents may share one commit.
const writers = 32

// An Order is the operator's request to add documents.
type Order struct {
	// Sources are files, folders and URLs.
	Sources []string
	// To, if set, is the name of the one source. With several, or with a final
	// slash, it is the folder that they go in.
	To string
	// Room, if set, keeps them. Otherwise Sharing says who may read them.
	Room    identity.Room
	Sharing identity.Sharing
	// Private is a folder that is never entered.
	Private string
	Pages   *web.Client
}

// A Report is what became of an order. Documents are given by their URIs.
type Report struct {
	Added, Updated, Unchanged []string
	// Orphans came from a folder that no longer gives them. They are still kept.
	Orphans []string
	Skipped []Skip
}

// A Skip is a path that was left out.
type Skip struct {
	Path   string
	Reason error
}

// Add carries out an order, and is safe to repeat. A source that gives no
// document is an error, which stops none of the others.
func (k *Keeper) Add(ctx context.Context, o Order) (Report, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	held, err := readCatalogue(k.Journal, o.Room.ID)
	if err != nil {
		return Report{}, err
	}
	a := &adding{Keeper: k, Order: o, held: held, from: map[string]string{}}
	a.writes.SetLimit(writers)
	for _, source := range o.Sources {
		if failure := a.source(ctx, source); failure != nil {
			source, _, _ = strings.Cut(source, "?")
			err = errors.Join(err, fmt.Errorf("%s: %w", withoutLogin(source), failure))
		}
	}
	if failure := a.writes.Wait(); failure != nil {
		return Report{}, fmt.Errorf("not all is stored, and it is safe to add again: %w", failure)
	}
	return a.report, err
}

func withoutLogin(source string) string {
	if at := strings.LastIndex(source, "@"); at >= 0 && IsURL(source) {
		return source[at+1:]
	}
	return source
}

// An adding is an order in hand.
type adding struct {
	*Keeper
	Order
	held catalogue
	// by owns what is kept in a room, if anyone does.
	by identity.Peer
	// from holds the path that each name has been given to.
	from   map[string]string
	writes errgroup.Group
	report Report
}

func (a *adding) source(ctx context.Context, source string) error {
	if IsURL(source) {
		d, err := Fetch(ctx, a.Pages, source)
		if err != nil {
			return err
		}
		if d.Source, err = a.name(d.Source); err != nil {
			return err
		}
		return a.keep(ctx, source, d)
	}
	info, err := os.Stat(source)
	if err != nil {
		return errors.Unwrap(err)
	}
	absolute, err := filepath.Abs(source)
	if err != nil {
		return err
	}
	name, err := a.name(filepath.Base(absolute))
	if err != nil {
		return err
	}
	outcome := errors.New("it holds no document")
	if err := walk(ctx, source, name, a.Private, func(file string, d Document, skipped error) {
		if skipped == nil {
			whole, _ := filepath.Abs(file) // it worked for the source
			skipped = a.keep(ctx, whole, d)
		}
		if skipped == nil || !info.IsDir() {
			outcome = skipped
		} else {
			a.report.Skipped = append(a.report.Skipped, Skip{file, skipped})
		}
	}); err != nil {
		return err
	}
	if info.IsDir() {
		a.noteOrphans(name)
	}
	return outcome
}

// noteOrphans reports what is held under a name, and was not given now.
func (a *adding) noteOrphans(name string) {
	for _, held := range slices.Sorted(maps.Keys(a.held)) {
		if m := a.held[held]; a.from[held] == "" && under(sourceOf(m), name) {
			a.report.Orphans = append(a.report.Orphans, memoryclient.URI(m))
		}
	}
}

// name is what a source goes by. It refuses one that a team holds, unless the
// order is for that team: a flag that is forgotten must not widen its audience.
func (a *adding) name(own string) (string, error) {
	name := cleanSource(path.Join(cleanSource(a.To), own))
	if len(a.Sources) == 1 && cleanSource(a.To) != "" && !strings.HasSuffix(a.To, "/") {
		name = cleanSource(a.To)
	}
	for _, m := range a.held {
		if team := m.Sharing.Team; team != "" && team != a.Sharing.Team && under(sourceOf(m), name) {
			return "", fmt.Errorf("%s is for the team %q alone; give that --team again, or change it with `vikingbot memory share`", memoryclient.URI(m), team)
		}
	}
	return name, nil
}

// keep starts to store the document that was read from origin.
func (a *adding) keep(ctx context.Context, origin string, d Document) error {
	m, err := a.held.place(d)
	switch other := a.from[m.Name]; {
	case err != nil, other == origin:
		return err
	case other != "":
		return errors.New("an earlier source has the same name; add this one with --to")
	}
	earlier, known := a.held[m.Name]
	m.Sharing = a.Sharing
	a.held[m.Name], a.from[m.Name] = m, origin
	switch uri := memoryclient.URI(m); {
	case !known:
		a.report.Added = append(a.report.Added, uri)
	case earlier.Text != m.Text || earlier.Sharing != m.Sharing:
		a.report.Updated = append(a.report.Updated, uri)
	default:
		a.report.Unchanged = append(a.report.Unchanged, uri)
		return nil
	}
	a.writes.Go(func() (err error) {
		if a.Room.ID == 0 {
			_, err = a.Library.Share(ctx, m.Name, m.Text, m.Sharing)
		} else {
			_, err = a.Library.Add(ctx, identity.NewTurn(identity.Origin{Speaker: a.by, Role: identity.Admin, Room: a.Room}, nil, nil), m.Name, m.Text, nil)
		}
		return err
	})
	return nil
}
