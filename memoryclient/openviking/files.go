package openviking

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

// listedAtOnce is the length of one page of a listing.
const listedAtOnce = 2000

// An entry is a file or a folder on the server.
type entry struct {
	URI      string `json:"uri"`
	Folder   bool   `json:"isDir"`
	Size     int64  `json:"size"`
	Modified string `json:"modTime"`
}

func (e entry) stamp() string { return strconv.FormatInt(e.Size, 10) + " " + e.Modified }

// below returns the rest of a URI that lies in a folder. Every URI from the
// server passes through here before it is believed. The server's own notes on a
// folder start with a dot.
func below(folder, uri string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(uri, strings.TrimSuffix(folder, "/")+"/")
	return rest, ok && path.Clean("/"+rest) == "/"+rest && rest != "" && !slices.ContainsFunc(strings.Split(rest, "/"), func(part string) bool { return part[0] == '.' })
}

// list returns what is in a folder, so many levels down, in at most so many pages.
func (c *Client) list(ctx context.Context, folder string, levels, pages int) (all []entry, whole bool, err error) {
	for more := true; more && pages > 0; pages-- {
		var page []entry
		page, more, err = call[[]entry](ctx, c, http.MethodGet, "fs/tree", url.Values{
			"uri": {folder}, "output": {"original"}, "level_limit": {strconv.Itoa(levels)}, "limit": {strconv.Itoa(listedAtOnce)}, "offset": {strconv.Itoa(len(all))},
		}, nil)
		if err != nil {
			return nil, false, err
		}
		all, whole = append(all, page...), !more
	}
	return slices.DeleteFunc(all, func(e entry) bool { _, ok := below(folder, e.URI); return !ok }), whole, nil
}

// files is list for the files at any depth.
func (c *Client) files(ctx context.Context, folder string, pages int) (all []entry, whole bool, err error) {
	const deepest = 32
	all, whole, err = c.list(ctx, folder, deepest, pages)
	return slices.DeleteFunc(all, func(e entry) bool { return e.Folder }), whole, err
}

// names lists the folders in a folder, which may be missing.
func (c *Client) names(ctx context.Context, folder string) (names []string, err error) {
	entries, _, err := c.list(ctx, strings.TrimSuffix(folder, "/"), 1, maxPages)
	for _, e := range entries {
		if e.Folder {
			names = append(names, path.Base(e.URI))
		}
	}
	return names, ignoreMissing(err)
}

func (c *Client) read(ctx context.Context, uri string) (string, error) {
	text, _, err := call[string](ctx, c, http.MethodGet, "content/read", url.Values{"uri": {uri}}, nil)
	return text, err
}

func (c *Client) write(ctx context.Context, uri, text string) error {
	_, _, err := call[struct{}](ctx, c, http.MethodPost, "content/write", nil, map[string]string{"uri": uri, "content": text, "mode": "replace"})
	return err
}

// remove deletes a file or a whole folder, if it is there.
func (c *Client) remove(ctx context.Context, uri string, folder bool) error {
	_, _, err := call[struct{}](ctx, c, http.MethodDelete, "fs", url.Values{"uri": {uri}, "recursive": {strconv.FormatBool(folder)}}, nil)
	return ignoreMissing(err)
}

// weakest is the least score of a hit. The server gives 0.5 to texts that have nothing in common.
const weakest = 0.62

// A hit is a file that a search found.
type hit struct {
	URI     string  `json:"uri"`
	Score   float64 `json:"score"`
	Content string  `json:"content"`
}

// match is the memory at a hit, with a score from 0 to 1.
func (h hit) match(m identity.Memory) memoryclient.Match {
	return memoryclient.Match{Memory: m, Score: min(2*h.Score-1, 1)}
}

// find searches some folders by meaning. With none, the server would search every peer's.
func (c *Client) find(ctx context.Context, text string, folders []string, limit int, withContent bool) ([]hit, error) {
	const files = 2
	if len(folders) == 0 {
		return nil, nil
	}
	found, _, err := call[struct {
		Memories  []hit `json:"memories"`
		Resources []hit `json:"resources"`
	}](ctx, c, http.MethodPost, "search/find", nil, map[string]any{
		"query": text, "target_uri": folders, "limit": limit, "level": files, "score_threshold": weakest, "read_content": withContent,
	})
	hits := slices.DeleteFunc(append(found.Memories, found.Resources...), func(h hit) bool {
		return h.Score < weakest || !slices.ContainsFunc(folders, func(folder string) bool { _, ok := below(folder, h.URI); return ok })
	})
	return hits[:min(len(hits), limit)], err
}
