package ovapi

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strconv"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/lazy"
	"vikingbot/memoryclient"
)

const (
	maxFound      = 1000
	maxQueryBytes = 20_000
	// maxContextLines and maxLineChars bound what one match of grep brings with it.
	maxContextLines, maxLineChars = 100, 2000
	maxMatchBytes                 = 16 << 20
	// fileLevel is the level of a file. Folders, which have the others, are not indexed.
	fileLevel = 2
)

// A search is what find, grep and glob have in common.
type search struct {
	Limit     int      `json:"limit"`
	NodeLimit int      `json:"node_limit"`
	Tags      []string `json:"tags"`
}

func (s search) limit(usual int) int { return most(cmp.Or(s.NodeLimit, s.Limit, usual)) }

func (s search) check() error {
	if len(s.Tags) > 0 {
		return errTags
	}
	return nil
}

type finding struct {
	search
	Query       string         `json:"query"`
	Targets     list[string]   `json:"target_uri"`
	Types       list[string]   `json:"context_type"`
	Levels      list[int]      `json:"level"`
	Threshold   float64        `json:"score_threshold"`
	Since       string         `json:"since"`
	Until       string         `json:"until"`
	ReadContent bool           `json:"read_content"`
	Image       list[string]   `json:"image_url"`
	Filter      jsontext.Value `json:"filter"`
}

type found struct {
	Type     string  `json:"context_type"`
	URI      string  `json:"uri"`
	Level    int     `json:"level"`
	Score    float64 `json:"score"`
	Abstract text    `json:"abstract"`
	Content  text    `json:"content,omitzero"`
}

type findings struct {
	Memories  []found `json:"memories"`
	Resources []found `json:"resources"`
	Skills    []found `json:"skills"`
	Total     int     `json:"total"`
}

func contextType(m identity.Memory) string {
	if m.Type == identity.Resource {
		return "resource"
	}
	return "memory"
}

func (q *request) find() (any, error) {
	var in finding
	switch err := cmp.Or(q.decode(maxBodyBytes, &in), in.check()); {
	case err != nil:
		return nil, err
	case len(in.Image) > 0 || in.Filter.Kind() == '{':
		return nil, invalid("The embedded memory is searched by words, with no image or filter.")
	case strings.TrimSpace(in.Query) == "" || len(in.Query) > maxQueryBytes:
		return nil, invalid("The query must have from 1 to %d characters.", maxQueryBytes)
	}
	wanted, err := q.filter(in)
	if err != nil {
		return nil, err
	}
	// A document matches once for each passage, and is shown for its best.
	best := map[identity.MemoryID]string{}
	matches, err := memoryclient.FindWhere(q.Context(), q.Agent.Library, q.turn, in.Query, min(in.limit(10), maxFound), func(m memoryclient.Match) bool {
		best[m.ID] = cmp.Or(best[m.ID], m.Passage)
		return best[m.ID] == m.Passage && wanted(m.Memory)
	})
	var all findings
	size := 0
	for _, match := range matches {
		if match.Score < in.Threshold {
			break
		}
		f := found{contextType(match.Memory), memoryclient.Address(match.Memory), fileLevel, match.Score, text(cmp.Or(match.Passage, match.Abstract)), ""}
		if in.ReadContent {
			f.Content = text(content(match.Memory))
		}
		if size += len(f.Content); size > maxMatchBytes {
			return nil, errMuch
		} else if all.Total++; match.Type == identity.Resource {
			all.Resources = append(all.Resources, f)
		} else {
			all.Memories = append(all.Memories, f)
		}
	}
	return all, err
}

var errMuch = invalid("The matches come to more than %d MB. Ask for fewer, with -n.", maxMatchBytes>>20)

// filter says which memories a search is among.
func (q *request) filter(in finding) (func(identity.Memory) bool, error) {
	now := time.Now().In(q.Config.Location)
	since, sinceErr := parseTime(in.Since, now, false)
	until, untilErr := parseTime(in.Until, now, true)
	for i, target := range in.Targets {
		in.Targets[i] = memoryclient.NewTree(q.turn.Agent(), nil).Resolve(target)
	}
	anywhere := len(in.Targets) == 0 || slices.Contains(in.Targets, memoryclient.Root)
	return func(m identity.Memory) bool {
		return !m.Time.Before(since) && (until.IsZero() || !m.Time.After(until)) &&
			(len(in.Levels) == 0 || slices.Contains(in.Levels, fileLevel)) && (len(in.Types) == 0 || slices.Contains(in.Types, contextType(m))) &&
			(anywhere || slices.ContainsFunc(in.Targets, func(target string) bool { return memoryclient.Within(memoryclient.URI(m), target) }))
	}, cmp.Or(sinceErr, untilErr)
}

var ago = lazy.Regexp(`^(\d{1,4})([smhdw])$`)

// parseTime reads a time as `ov find` takes it. With end, a date means its last moment.
func parseTime(given string, now time.Time, end bool) (time.Time, error) {
	if given = strings.TrimSpace(given); given == "" {
		return time.Time{}, nil
	}
	if parts := ago().FindStringSubmatch(given); parts != nil {
		const day = 24 * time.Hour
		count, _ := strconv.Atoi(parts[1]) // they are digits
		return now.Add(-time.Duration(count) * map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}[parts[2]]), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, strings.Replace(given, " ", "T", 1), now.Location()); err == nil && end && layout == time.DateOnly {
			return at.AddDate(0, 0, 1).Add(-1), nil
		} else if err == nil {
			return at, nil
		}
	}
	return time.Time{}, invalid("A time must be such as 48h, 7d, 2027-03-10 or 2027-03-10T09:00:00Z.")
}

type line struct {
	Line    int  `json:"line"`
	Content text `json:"content"`
}

type matchedLine struct {
	URI string `json:"uri"`
	line
	Before []line `json:"before_context,omitzero"`
	After  []line `json:"after_context,omitzero"`
}

func (q *request) grep() (any, error) {
	in := struct {
		search
		URIs    list[string] `json:"uri"`
		Exclude string       `json:"exclude_uri"`
		Pattern string       `json:"pattern"`
		AnyCase bool         `json:"case_insensitive"`
		Depth   int          `json:"level_limit"`
		Before  uint8        `json:"before_context"`
		After   uint8        `json:"after_context"`
	}{Depth: 10}
	tree, err := q.files()
	if err = cmp.Or(q.decode(maxBodyBytes, &in), in.check(), err); err != nil {
		return nil, err
	}
	files, err := gather(tree, in.URIs, func(uri string) (files []memoryclient.File, _ error) {
		folder, excluded := tree.Folder(uri), tree.Resolve(in.Exclude)
		for _, f := range tree.Under(uri) {
			if rest, inside := strings.CutPrefix(f.URI, folder); (!inside || strings.Count(rest, "/") <= in.Depth) && (in.Exclude == "" || !memoryclient.Within(f.URI, excluded)) {
				files = append(files, f)
			}
		}
		return files, nil
	})
	if err != nil {
		return nil, err
	}
	hits, err := memoryclient.Grep(q.Context(), files, in.Pattern, in.AnyCase)
	if err != nil {
		return nil, invalid("%v", err)
	}
	var matches []matchedLine
	size := 0
	for hit := range hits {
		// A document's lines start after its abstract, and a memory's with it.
		first := 0
		if hit.Memory.Type == identity.Resource {
			first = 1
		}
		lines := func(from, to int) (all []line) {
			for i := max(from, first); i < min(to, len(hit.Lines)); i++ {
				all = append(all, line{i + 1 - first, text(around(hit.Lines[i], 0))})
				size += len(all[len(all)-1].Content)
			}
			return all
		}
		m := matchedLine{memoryclient.Address(hit.Memory), line{hit.Line + 1 - first, text(around(hit.Lines[hit.Line], hit.Column))},
			lines(hit.Line-min(int(in.Before), maxContextLines), hit.Line), lines(hit.Line+1, hit.Line+1+min(int(in.After), maxContextLines))}
		if size += len(m.Content); size > maxMatchBytes {
			return nil, errMuch
		} else if matches = append(matches, m); len(matches) == in.limit(256) {
			break
		}
	}
	return struct {
		Matches    []matchedLine `json:"matches"`
		Count      int           `json:"count"`
		MatchCount int           `json:"match_count"`
		Scanned    int           `json:"files_scanned"`
	}{matches, len(matches), len(matches), len(files)}, q.Context().Err()
}

// around is a line or, of a long one, the part that holds a byte.
func around(line string, at int) string {
	if from := at - maxLineChars/2; from > 0 && len(line) > maxLineChars {
		line = "…" + strings.ToValidUTF8(line[from:], "")
	}
	return memoryclient.Clip(line, maxLineChars)
}

// gather joins what choose takes from each URI, or from the top, in order and without repeats.
func gather(tree memoryclient.Tree, uris []string, choose func(uri string) ([]memoryclient.File, error)) (all []memoryclient.File, _ error) {
	const mostURIs = 32
	if len(uris) == 0 {
		uris = []string{memoryclient.Root}
	} else if len(uris) > mostURIs {
		return nil, invalid("Give at most %d URIs.", mostURIs)
	}
	for _, uri := range uris {
		if _, err := under(tree, uri); err != nil {
			return nil, err
		}
		files, err := choose(uri)
		if err != nil {
			return nil, invalid("%v", err)
		}
		all = append(all, files...)
	}
	slices.SortFunc(all, func(a, b memoryclient.File) int { return strings.Compare(a.URI, b.URI) })
	return slices.CompactFunc(all, func(a, b memoryclient.File) bool { return a.URI == b.URI }), nil
}

func (q *request) glob() (any, error) {
	var in struct {
		search
		URIs    list[string] `json:"uri"`
		Pattern string       `json:"pattern"`
		Fields  []string     `json:"extra_fields"`
	}
	tree, err := q.files()
	if err = cmp.Or(q.decode(maxBodyBytes, &in), in.check(), err); err != nil {
		return nil, err
	}
	files, err := gather(tree, in.URIs, func(uri string) ([]memoryclient.File, error) { return tree.Glob(uri, in.Pattern) })
	var matches []any
	for i, f := range files[:min(len(files), in.limit(256))] {
		if e := (memoryclient.Entry{URI: f.URI, Files: files[i : i+1]}); in.Fields != nil {
			matches = append(matches, newNode(e).detail(e))
		} else {
			matches = append(matches, f.URI)
		}
	}
	return struct {
		Matches []any `json:"matches"`
		Count   int   `json:"count"`
	}{matches, len(matches)}, err
}
