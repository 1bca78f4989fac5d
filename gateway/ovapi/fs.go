package ovapi

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"vikingbot/memoryclient"
)

// parameter reads one from the URL, or notes in badQuery that it is not of its kind.
func parameter[T any](q *request, name string, usual T, kind string, parse func(string) (T, error)) T {
	given := q.FormValue(name)
	if given == "" {
		return usual
	}
	value, err := parse(given)
	if err != nil && q.badQuery == nil {
		q.badQuery = invalid("%s must be %s.", name, kind)
	}
	return value
}

func (q *request) flag(name string) bool {
	return parameter(q, name, false, "true or false", strconv.ParseBool)
}

func (q *request) number(name string, usual int) int {
	return parameter(q, name, usual, "a whole number", strconv.Atoi)
}

// most is a limit as `ov` gives it, where one below 1 is none.
func most(limit int) int {
	if limit < 1 {
		return maxNodes
	}
	return min(limit, maxNodes)
}

// A node is a file or a folder.
type node struct {
	URI      string    `json:"uri"`
	Size     int       `json:"size"`
	IsDir    bool      `json:"isDir"`
	ModTime  time.Time `json:"modTime,omitzero"`
	Abstract text      `json:"abstract"`
	Path     string    `json:"rel_path,omitzero"`
	Name     string    `json:"name,omitzero"`
	Count    int       `json:"count,omitzero"`
	Overview text      `json:"overview,omitzero"`
}

func bare(uri string) string {
	if uri == memoryclient.Root {
		return uri
	}
	return strings.TrimSuffix(uri, "/")
}

func newNode(e memoryclient.Entry) node {
	n := node{URI: bare(e.URI), IsDir: e.IsFolder(), ModTime: changed(e).UTC().Truncate(time.Second), Abstract: text(e.Abstract())}
	if !n.IsDir {
		for _, m := range e.Files[0].Memories {
			n.Size += len(content(m))
		}
	}
	return n
}

// detail adds what is shown only when it is asked for.
func (n node) detail(e memoryclient.Entry) node {
	if n.Name = path.Base(n.URI); n.IsDir {
		n.Count = len(e.Files)
	}
	return n
}

func changed(e memoryclient.Entry) (latest time.Time) {
	for _, f := range e.Files {
		for i := range f.Memories {
			if at := f.Memories[i].Time; at.After(latest) {
				latest = at
			}
		}
	}
	return latest
}

func (q *request) ls() (any, error) {
	if q.flag("recursive") {
		return q.listing(math.MaxInt, true)
	}
	return q.listing(1, false)
}

func (q *request) tree() (any, error) { return q.listing(most(q.number("level_limit", 3)), true) }

// listing is one page of what a folder holds, down to a depth.
func (q *request) listing(depth int, paths bool) (any, error) {
	uri, simple, foldersOnly := q.FormValue("uri"), q.flag("simple"), q.flag("directories_only")
	offset, limit := max(q.number("offset", 0), 0), most(q.number("limit", q.number("node_limit", 1000)))
	abstractChars, overviewChars, overviews := most(q.number("abs_limit", 256)), most(q.number("overview_limit", 4000)), q.flag("include_overview")
	if q.Form.Has("tags") {
		return nil, errTags
	}
	tree, err := q.files()
	if err = cmp.Or(q.badQuery, err); err != nil {
		return nil, err
	} else if _, err := under(tree, uri); err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(slices.Collect(tree.Walk(uri, depth)), func(e memoryclient.Entry) bool { return foldersOnly && !e.IsFolder() })
	if q.FormValue("sort_by") == "mtime" {
		times := make(map[string]time.Time, len(entries))
		for _, e := range entries {
			times[e.URI] = changed(e)
		}
		slices.SortStableFunc(entries, func(a, b memoryclient.Entry) int { return times[a.URI].Compare(times[b.URI]) })
	}
	if q.FormValue("sort_order") == "desc" {
		slices.Reverse(entries)
	}
	entries = entries[min(offset, len(entries)):]
	q.hasMore, entries = len(entries) > limit, entries[:min(limit, len(entries))]

	uris, nodes := []string{}, []node{}
	for _, e := range entries {
		if simple {
			uris = append(uris, bare(e.URI))
			continue
		}
		n := newNode(e)
		if n.Abstract = text(fmt.Sprintf("%.*s", abstractChars, n.Abstract)); paths {
			n.Path = strings.TrimPrefix(n.URI, tree.Folder(uri))
		}
		if q.Form.Has("extra_fields") {
			n = n.detail(e)
		}
		if overviews && n.IsDir {
			n.Overview = text(fmt.Sprintf("%.*s", overviewChars, index(tree, e.URI)))
		}
		nodes = append(nodes, n)
	}
	if simple {
		return uris, nil
	}
	return nodes, nil
}

// entry is the file or the folder that the request names.
func (q *request) entry() (memoryclient.Tree, memoryclient.Entry, error) {
	uri := q.FormValue("uri")
	tree, err := q.files()
	if err != nil {
		return tree, memoryclient.Entry{}, err
	} else if strings.TrimSpace(uri) == "" {
		return tree, memoryclient.Entry{}, invalid("uri is missing.")
	}
	// A page may be kept under the name of a folder of others, which a final slash chooses.
	file, isFile := tree.File(uri)
	files, err := under(tree, uri)
	if isFile && len(files) > 1 && strings.HasSuffix(uri, "/") {
		files = files[1:]
	} else if isFile {
		return tree, memoryclient.Entry{URI: file.URI, Files: files[:1]}, nil
	}
	return tree, memoryclient.Entry{URI: tree.Folder(uri), Files: files}, err
}

func (q *request) stat() (any, error) {
	_, e, err := q.entry()
	if err != nil {
		return nil, err
	}
	return newNode(e).detail(e), nil
}

func (q *request) remove() (any, error) {
	recursive := q.flag("recursive")
	_, e, err := q.entry()
	switch err = cmp.Or(q.MayChange(), q.badQuery, err); {
	case err != nil:
		return nil, err
	case e.URI == memoryclient.Root:
		return nil, invalid("All of memory cannot be removed at once. Name a folder.")
	case e.IsFolder() && !recursive:
		return nil, &failure{http.StatusPreconditionFailed, "FAILED_PRECONDITION", "That is a folder. Add -r to remove all that is in it."}
	}
	forgotten, kept, err := memoryclient.ForgetFiles(q.Context(), q.Agent.Library, q.turn, e.Files...)
	if err == nil && kept > 0 {
		// `ov` would print only that it was removed.
		err = fmt.Errorf("removed %d, and kept %d that are not yours: %w", forgotten, kept, memoryclient.ErrNotYours)
	}
	return struct {
		URI     string `json:"uri"`
		Deleted int    `json:"estimated_deleted_count"`
	}{bare(e.URI), forgotten}, err
}
