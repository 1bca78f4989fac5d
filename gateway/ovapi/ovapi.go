// Package ovapi serves the embedded memory to OpenViking's `ov` command, as
// docs/ov-cli.md describes.
//
// Every request is a turn in the caller's own DM, so it sees what they could
// ask about there. No request leaves anything behind for a later one but what
// is in the database.
package ovapi

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"
	"unicode"

	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/web"
	"vikingbot/memoryclient"
)

const (
	maxBodyBytes = 1 << 20
	// maxNodes is the most entries or matches in one answer.
	maxNodes = 100_000
	// patience is for a whole request, and uploadPatience for one that adds documents.
	patience, uploadPatience = 30 * time.Second, 5 * time.Minute
)

// Options are the API's parts.
type Options struct {
	// Pages fetches the URLs that callers add.
	Pages *web.Client
	Log   *slog.Logger
}

// New returns the handler of /api/v1/, for use behind an access.Guard.
func New(o Options) http.Handler {
	mux := http.NewServeMux()
	route := func(method, path string, patience time.Duration, answer func(*request) (any, error)) {
		mux.HandleFunc(method+" /api/v1"+path, func(w http.ResponseWriter, r *http.Request) { o.serve(w, r, patience, answer) })
	}
	route(http.MethodGet, "/fs/ls", patience, (*request).ls)
	route(http.MethodGet, "/fs/tree", patience, (*request).tree)
	route(http.MethodGet, "/fs/stat", patience, (*request).stat)
	route(http.MethodDelete, "/fs", uploadPatience, (*request).remove)
	route(http.MethodGet, "/content/read", patience, (*request).read)
	route(http.MethodGet, "/content/abstract", patience, (*request).abstract)
	route(http.MethodGet, "/content/overview", patience, (*request).overview)
	route(http.MethodPost, "/search/find", patience, (*request).find)
	route(http.MethodPost, "/search/grep", patience, (*request).grep)
	route(http.MethodPost, "/search/glob", patience, (*request).glob)
	route(http.MethodPost, "/resources/temp_upload", uploadPatience, (*request).upload)
	route(http.MethodPost, "/resources", uploadPatience, (*request).add)
	route("", "/", patience, func(*request) (any, error) {
		return nil, &failure{http.StatusNotImplemented, "UNIMPLEMENTED", "This gateway is standalone, with no OpenViking server behind it. It serves " +
			"ov chat, ls, tree, stat, read, abstract, overview, find, grep, glob, add-resource, rm and health."}
	})
	return mux
}

// A request is one being answered.
type request struct {
	Options
	*http.Request
	access.Caller
	turn identity.Turn
	// hasMore is set if a listing stops short of its end.
	hasMore bool
	// badQuery is the first parameter that could not be read.
	badQuery error
}

type envelope struct {
	Status  string   `json:"status"`
	Result  any      `json:"result,omitzero"`
	HasMore bool     `json:"has_more,omitzero"`
	Error   *failure `json:"error,omitzero"`
}

func (o Options) serve(w http.ResponseWriter, r *http.Request, patience time.Duration, answer func(*request) (any, error)) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	access.AwaitBody(w, r, patience)
	q := &request{Options: o, Request: r.WithContext(ctx), Caller: access.From(ctx)}
	status, body := http.StatusOK, envelope{Status: "ok"}
	var err error
	if q.turn, err = q.Turn(ctx); err == nil {
		body.Result, err = answer(q)
	}
	if body.HasMore = q.hasMore; err != nil {
		body = envelope{Status: "error", Error: o.explain(err)}
		status = body.Error.status
	}
	access.WriteJSON(w, status, body)
}

// A failure is why a request was not carried out.
type failure struct {
	status  int
	Code    string `json:"code"`
	Message text   `json:"message"`
}

func (f *failure) Error() string { return string(f.Message) }

func invalid(format string, a ...any) *failure {
	return &failure{http.StatusBadRequest, "INVALID_ARGUMENT", text(fmt.Sprintf(format, a...))}
}

// errMissing is the same for what the caller may not see.
var errMissing = &failure{http.StatusNotFound, "NOT_FOUND", "There is no such file or folder. `ov tree viking://` shows those that you may see."}

func (o Options) explain(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	} else if _, denied := errors.AsType[access.Denial](err); denied || errors.Is(err, memoryclient.ErrNotYours) {
		return &failure{http.StatusForbidden, "PERMISSION_DENIED", text(err.Error())}
	} else if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return &failure{http.StatusGatewayTimeout, "DEADLINE_EXCEEDED", "That took too long. Ask for less at a time."}
	}
	o.Log.Error("an ov request failed in the database", "error", err)
	return &failure{http.StatusServiceUnavailable, "UNAVAILABLE", "The database cannot be used now. It is safe to try again."}
}

// A text is people's words. `ov` prints them as they come, so they are sent
// without the characters that command a terminal.
type text string

// MarshalText implements encoding.TextMarshaler.
func (t text) MarshalText() ([]byte, error) {
	return []byte(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, string(t))), nil
}

// decode reads a JSON body. Its errors quote no value.
func (q *request) decode(limit int64, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(nil, q.Body, limit))
	if err != nil {
		return invalid("The body is cut short, or larger than %d MiB.", limit>>20)
	}
	err = json.Unmarshal(body, into)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok && wrong.JSONPointer != "" {
		return invalid("%.100s has a value of the wrong kind.", wrong.JSONPointer[1:])
	} else if err != nil {
		return invalid("The body must be a JSON object, in UTF-8.")
	}
	return nil
}

// A list is one that may be written as its only item.
type list[T any] []T

// UnmarshalJSON implements json.Unmarshaler.
func (l *list[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[]T)(l))
	}
	*l = make(list[T], 1)
	return json.Unmarshal(data, &(*l)[0])
}

// errTags is for a filter that, if it were ignored, would seem to have been applied.
var errTags = invalid("The embedded memory has no tags.")

func (q *request) files() (memoryclient.Tree, error) {
	return q.Agent.Library.Tree(q.Context(), q.turn)
}

// under lists the file at a URI or those in that folder. Only the top folders may be empty.
func under(tree memoryclient.Tree, uri string) ([]memoryclient.File, error) {
	files := tree.Under(uri)
	if uri = tree.Resolve(uri); len(files) == 0 && uri != memoryclient.Root && uri != memoryclient.Resources {
		return nil, errMissing
	}
	return files, nil
}
