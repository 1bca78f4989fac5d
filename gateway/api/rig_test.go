package api_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway/api"
	"vikingbot/internal/standin/modeltest"
)

type object = apptest.Object

const (
	chat       = "POST /bot/v1/chat"
	chatStream = "POST /bot/v1/chat/stream"
	postToTeam = "POST /bot/v1/rooms/team/messages"
	readTeam   = "GET /bot/v1/rooms/team/messages"
)

// A rig is a whole bot behind a real listener.
type rig struct {
	*apptest.Bot
	tb     testing.TB
	model  *modeltest.Server
	server *httptest.Server
}

// start runs a bot whose model follows script, or that has none.
func start(tb testing.TB, script func(modeltest.Request) modeltest.Reply, settings object, modes ...modeltest.Mode) *rig {
	r := &rig{tb: tb}
	if script != nil {
		r.model = modeltest.Start(tb, script, modes...)
	}
	r.Bot = apptest.Start(tb, r.model, settings)
	r.serve(api.New(r.options()))
	return r
}

func (r *rig) options() api.Options {
	return api.Options{Guard: r.Guard(), Version: "1.2.3", Log: r.Log}
}

func (r *rig) serve(handler http.Handler) {
	r.server = httptest.NewServer(handler)
	r.tb.Cleanup(r.server.Close)
}

func (r *rig) restart() {
	r.Restart()
	r.serve(api.New(r.options()))
}

// prompt is the latest that the model was shown.
func (r *rig) prompt() string {
	requests := r.model.Requests()
	return requests[len(requests)-1].Prompt()
}

// An exchange is a response whose body is still to be read.
type exchange struct {
	tb     testing.TB
	status int
	header http.Header
	body   *bufio.Reader
}

// send takes a route such as "GET /health", a body that is text or is to be
// encoded, and the names and values of headers.
func (r *rig) send(route string, body any, headers ...string) exchange {
	r.tb.Helper()
	text, isText := body.(string)
	if !isText && body != nil {
		text = encode(body)
	}
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(r.tb.Context(), method, r.server.URL+path, strings.NewReader(text))
	if err != nil {
		r.tb.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := r.server.Client().Do(request)
	if err != nil {
		r.tb.Fatal(err)
	}
	r.tb.Cleanup(func() { response.Body.Close() })
	return exchange{r.tb, response.StatusCode, response.Header, bufio.NewReader(response.Body)}
}

// call is send for a JSON answer with a known status.
func (r *rig) call(status int, route string, body any, headers ...string) value {
	r.tb.Helper()
	e := r.send(route, body, headers...)
	text, err := io.ReadAll(e.body)
	if err != nil || e.status != status || !strings.HasSuffix(e.header.Get("Content-Type"), "json") {
		r.tb.Fatalf("%s: want JSON with %d, got %s with %d (%v): %.500s", route, status, e.header.Get("Content-Type"), e.status, err, text)
	}
	return parse(r.tb, string(text))
}

// until reads a stream through the first line that holds marker, and returns its frames.
func (e exchange) until(marker string) value {
	e.tb.Helper()
	var frames []string
	for {
		line, err := e.body.ReadString('\n')
		gap, _ := e.body.ReadString('\n')
		if err != nil || gap != "\n" || strings.ContainsFunc(line, func(r rune) bool { return r > 127 }) {
			e.tb.Fatalf("before %s: %.300q then %.300q, %v", marker, line, gap, err)
		}
		if frame, ok := strings.CutPrefix(line, "data: "); ok {
			frames = append(frames, frame)
		} else if line[0] != ':' {
			e.tb.Fatalf("neither data nor a comment: %q", line)
		}
		if strings.Contains(line, marker) {
			return parse(e.tb, "["+strings.Join(frames, ",")+"]")
		}
	}
}

// rest reads a stream to its end, which must follow its response.
func (e exchange) rest() value {
	e.tb.Helper()
	frames := e.until(`"event":"response"`)
	if more, err := io.ReadAll(e.body); len(more) > 0 || err != nil {
		e.tb.Fatalf("after the response: %q, %v", more, err)
	}
	return frames
}

// A value is decoded JSON.
type value struct {
	tb  testing.TB
	raw any
}

func parse(tb testing.TB, text string) value {
	tb.Helper()
	v := value{tb: tb}
	if err := json.Unmarshal([]byte(text), &v.raw); err != nil {
		tb.Fatalf("%v: %.300s", err, text)
	}
	return v
}

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// at follows a path such as "messages.0.id", in which -1 is a list's last item
// and * is each.
func (v value) at(path string) value {
	v.tb.Helper()
	if path == "" {
		return v
	}
	step, rest, _ := strings.Cut(path, ".")
	list, isList := v.raw.([]any)
	fields, _ := v.raw.(object)
	if field, ok := fields[step]; ok {
		return value{v.tb, field}.at(rest)
	} else if i, err := strconv.Atoi(step); err == nil && len(list) > max(i, 0) {
		return value{v.tb, list[(i+len(list))%len(list)]}.at(rest)
	} else if step != "*" || !isList {
		v.tb.Fatalf("no %s in %.500s", step, encode(v.raw))
	}
	each := []any{}
	for _, item := range list {
		each = append(each, value{v.tb, item}.at(rest).raw)
	}
	return value{v.tb, each}
}

func (v value) String() string { return fmt.Sprint(v.raw) }

// is checks the JSON at a path.
func (v value) is(path, want string) value {
	v.tb.Helper()
	if got := encode(v.at(path).raw); got != encode(parse(v.tb, want).raw) {
		v.tb.Errorf("%s is %.500s, want %s", path, got, want)
	}
	return v
}

// says checks for a piece of the text at a path.
func (v value) says(path, piece string) value {
	v.tb.Helper()
	if got := v.at(path).String(); !strings.Contains(got, piece) {
		v.tb.Errorf("%s is %.500q, want %q in it", path, got, piece)
	}
	return v
}

// has checks all of an object's field names, given in order.
func (v value) has(names string) value {
	v.tb.Helper()
	if got := strings.Join(slices.Sorted(maps.Keys(v.raw.(object))), " "); got != names {
		v.tb.Errorf("the fields are %s, want %s", got, names)
	}
	return v
}

// held is a script that answers only once release is closed.
func held(release <-chan struct{}) func(modeltest.Request) modeltest.Reply {
	return func(r modeltest.Request) modeltest.Reply {
		select {
		case <-release:
		case <-r.Context.Done():
		}
		return modeltest.Reply{Text: "At last."}
	}
}
