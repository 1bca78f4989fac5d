package ovapi

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"vikingbot/identity"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/resource"
)

// maxUploadBytes is room for a folder's zip, of which much may be no document.
const maxUploadBytes = 256 << 20

// upload is the first of the two requests in which `ov` adds a file. Another
// replica may get the second, or none may come. So nothing is kept: the ID that
// it answers with is the upload's own text, packed, which `ov` sends back.
func (q *request) upload() (any, error) {
	if err := q.MayKeep(); err != nil {
		return nil, err
	}
	tooLarge := invalid("The upload is larger than %d MB. Add it in parts, or leave folders out with --ignore-dirs.", maxUploadBytes>>20)
	if q.ContentLength > maxUploadBytes {
		return nil, tooLarge
	}
	q.Body = http.MaxBytesReader(nil, q.Body, maxUploadBytes)
	file, header, err := q.FormFile("file")
	if q.MultipartForm != nil {
		defer func() { _ = q.MultipartForm.RemoveAll() }() // at worst, temporary files stay
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, tooLarge
	} else if err != nil {
		return nil, invalid(`The body must be a whole multipart form, with a "file".`)
	}
	defer file.Close()
	upload, err := resource.Unpack(q.Context(), header.Filename, file, header.Size)
	if err != nil {
		return nil, cmp.Or[error](q.Context().Err(), notAdded(err))
	}
	id, err := pack(upload)
	return struct {
		ID string `json:"temp_file_id"`
	}{id}, err
}

func notAdded(cause error) *failure { return invalid("Nothing was added: %v.", cause) }

type addition struct {
	Upload  string `json:"temp_file_id"`
	Name    string `json:"source_name"`
	URL     string `json:"path"`
	To      string `json:"to"`
	Parent  string `json:"parent"`
	Include string `json:"include"`
	Exclude string `json:"exclude"`
	Strict  bool   `json:"strict"`

	// These ask for what the embedded memory does not do.
	Watch     float64        `json:"watch_interval"`
	Connector string         `json:"add_type"`
	Tags      []string       `json:"tags"`
	ACL       jsontext.Value `json:"acl"`
}

type added struct {
	Status    string `json:"status"`
	Root      string `json:"root_uri"`
	Readers   string `json:"readers"`
	Added     int    `json:"added"`
	Updated   int    `json:"updated"`
	Unchanged int    `json:"unchanged"`
	Warnings  []text `json:"warnings,omitzero"`
}

func (q *request) add() (any, error) {
	var in addition
	if err := q.MayKeep(); err != nil {
		return nil, err
	} else if err := q.decode(maxParcelBytes, &in); err != nil {
		return nil, err
	}
	to, err := in.target()
	if err != nil {
		return nil, err
	}
	upload, err := q.obtain(in)
	if err != nil {
		return nil, err
	}
	if q.Role == identity.Admin && q.Key.Agent != "" {
		// What an admin adds is the whole account's, and replaces what that has.
		q.Role = identity.Member
		if q.turn, err = q.Turn(q.Context()); err != nil {
			return nil, err
		}
	}
	report, err := q.Resources.Receive(q.Context(), q.turn, upload, to)
	if refusal, ok := errors.AsType[resource.Refusal](err); ok {
		return nil, notAdded(refusal)
	} else if err != nil {
		return nil, err
	}
	result := added{"success", commonRoot(slices.Concat(report.Added, report.Updated, report.Unchanged)), "only you",
		len(report.Added), len(report.Updated), len(report.Unchanged), nil}
	if q.Role == identity.Admin {
		result.Readers = "all rooms that have no outsiders"
	}
	for _, skip := range report.Skipped {
		upload.Skipped = append(upload.Skipped, skip.Path+": "+skip.Reason.Error())
	}
	for _, skip := range upload.Skipped {
		result.Warnings = append(result.Warnings, text("skipped "+skip))
	}
	for _, uri := range report.Orphans {
		result.Warnings = append(result.Warnings, text("kept "+uri+", which was added earlier"))
	}
	return result, nil
}

// target is the name or, with a final slash, the folder that is asked for.
func (in addition) target() (string, error) {
	switch {
	case in.Watch > 0 || in.Connector != "" || len(in.Tags) > 0 || in.ACL.Kind() == '{':
		return "", invalid("The embedded memory has no --watch-interval, --add-type, --tags or --acl, so nothing was added.")
	case in.To != "" && in.Parent != "":
		return "", invalid("Give --to or --parent, not both.")
	case in.To == "" && in.Parent == "":
		return "", nil
	}
	// Another place may have been meant as a private one.
	uri := memoryclient.Tree{}.Resolve(in.To + in.Parent)
	if !memoryclient.Within(uri, memoryclient.Resources) {
		return "", invalid("Documents go under %s, so nothing was added.", memoryclient.Resources)
	} else if in.Parent != "" || strings.HasSuffix(in.To, "/") {
		uri += "/"
	}
	return uri, nil
}

// obtain reads what is to be added.
func (q *request) obtain(in addition) (u resource.Upload, err error) {
	if in.Upload == "" {
		if !resource.IsURL(in.URL) {
			return u, invalid("There is no such file where ov runs, and a URL starts with https://.")
		}
		page, err := resource.Fetch(q.Context(), q.Pages, in.URL)
		if err != nil {
			return u, notAdded(err)
		}
		return resource.Upload{Name: page.Source, Documents: []resource.Document{{Text: page.Text}}}, nil
	}
	include, includeErr := parsePatterns(in.Include)
	exclude, excludeErr := parsePatterns(in.Exclude)
	if err := cmp.Or(includeErr, excludeErr); err != nil {
		return u, invalid("Nothing was added. In --include or --exclude, which are parted at each comma: %v.", err)
	}
	if u, err = unpack(in.Upload); err != nil {
		return u, err
	}
	if u.Name = cmp.Or(in.Name, u.Name); strings.EqualFold(path.Ext(u.Name), ".zip") {
		u.Name = strings.TrimSuffix(u.Name, path.Ext(u.Name))
	}
	u.Documents = slices.DeleteFunc(u.Documents, func(d resource.Document) bool {
		return d.Source != "" && (len(include) > 0 && !named(d.Source, include) || named(d.Source, exclude))
	})
	if len(u.Skipped) > 0 && (in.Strict || len(u.Documents) == 0) {
		return u, invalid("Nothing was added. %d were left out, such as %s.", len(u.Skipped), u.Skipped[0])
	} else if len(u.Documents) == 0 {
		return u, notAdded(errors.New("it holds no document"))
	}
	return u, nil
}

// parsePatterns reads a list. One that is malformed would match nothing, and so keep nothing out.
func parsePatterns(list string) (patterns []string, err error) {
	const most = 100
	for pattern := range strings.SplitSeq(list, ",") {
		if pattern = strings.Trim(strings.TrimPrefix(strings.TrimSpace(pattern), "./"), "/"); pattern == "" {
			continue
		} else if err := memoryclient.CheckGlob(pattern); err != nil {
			return nil, err
		} else if patterns = append(patterns, pattern); len(patterns) > most {
			return nil, fmt.Errorf("there are more than %d patterns", most)
		}
	}
	return patterns, nil
}

// named reports whether one of the patterns matches a file's path, or any part of it.
func named(file string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated("**/"+pattern, file) || doublestar.MatchUnvalidated("**/"+pattern+"/**", file)
	})
}

// commonRoot is the one URI, or the nearest folder that holds them all.
func commonRoot(uris []string) (root string) {
	for _, uri := range uris {
		for root = cmp.Or(root, uri); !memoryclient.Within(uri, root); {
			root = root[:strings.LastIndexByte(root, '/')]
		}
	}
	return root
}
