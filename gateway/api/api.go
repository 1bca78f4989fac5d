// Package api serves the gateway over HTTP, as docs/api.md describes.
//
// Callers name rooms and people by ID alone. The realm is always chosen here,
// so that no request reaches a chat platform's.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"vikingbot/gateway/access"
)

// Options are the API's parts.
type Options struct {
	Guard   *access.Guard
	Version string
	Log     *slog.Logger
}

// patience is how long the server waits for each thing.
type patience struct {
	// transfer is for a request's body to arrive, or a frame to be taken.
	transfer time.Duration
	// reply is for a whole reply, or on a stream for any progress.
	reply time.Duration
	// keepAlive is for a quiet stream's next comment.
	keepAlive time.Duration
}

type server struct {
	Options
	patience patience
	routes   func() http.Handler
}

// New returns the handler of every route. It builds them at the first request.
func New(o Options) http.Handler {
	return newServer(o, patience{transfer: time.Minute, reply: 300 * time.Second, keepAlive: 15 * time.Second})
}

func newServer(o Options, p patience) *server {
	s := &server{Options: o, patience: p}
	s.routes = sync.OnceValue(func() http.Handler { return o.Guard.Protect(s.build()) })
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	access.AwaitBody(w, r, s.patience.transfer) // even one that is refused gets read
	if r.ContentLength != 0 {
		r.Header.Set("Content-Type", "application/json") // `curl -d` calls it a form
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.routes().ServeHTTP(w, r)
}

func (s *server) build() http.Handler {
	config := huma.DefaultConfig("VikingBot", s.Version)
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.AllowAdditionalPropertiesByDefault = true
	config.Formats = map[string]huma.Format{"application/json": {Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decodeBody}}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		"token":  {Type: "apiKey", In: "header", Name: access.TokenHeader},
		"bearer": {Type: "http", Scheme: "bearer"},
	}
	if s.Guard.Token != "" {
		config.Security = []map[string][]string{{"token": {}}, {"bearer": {}}}
	}
	mux := http.NewServeMux()
	api := humago.New(mux, config)
	api.UseMiddleware(refuseLongBody)

	const chat, sessions, room = "/bot/v1/chat", "/bot/v1/sessions", "/bot/v1/rooms/{room}"
	huma.Register(api, s.operation("GET /health", "Describe the gateway", 0), s.describe)
	huma.Register(api, s.operation("GET /bot/v1/health", "Check health", 0), s.health)
	huma.Register(api, s.operation("POST "+chat, "Chat", maxChatBytes), s.chat(s.ownSession))
	huma.Register(api, s.operation("POST "+chat+"/stream", "Stream a chat", maxChatBytes), s.streamChat(s.ownSession))
	huma.Register(api, s.operation("POST "+chat+"/channel", "Chat on a channel", maxChatBytes), s.chat(s.channelSession))
	huma.Register(api, s.operation("POST "+chat+"/channel/stream", "Stream a chat on a channel", maxChatBytes), s.streamChat(s.channelSession))
	huma.Register(api, s.operation("POST /bot/v1/feedback", "Give feedback", maxBodyBytes), s.giveFeedback)
	huma.Register(api, s.operation("POST "+sessions, "Create a session", maxBodyBytes), s.createSession)
	huma.Register(api, s.operation("GET "+sessions, "List sessions", 0), s.listSessions)
	huma.Register(api, s.operation("GET "+sessions+"/{id}", "Read a session", 0), s.readSession)
	huma.Register(api, s.operation("DELETE "+sessions+"/{id}", "Erase a session", 0), s.eraseSession)
	huma.Register(api, s.operation("POST "+room+"/messages", "Post messages", maxBodyBytes), s.post)
	huma.Register(api, s.operation("POST "+room+"/messages/stream", "Ask in a room", maxBodyBytes), s.ask)
	huma.Register(api, s.operation("GET "+room+"/messages", "Read a room", 0), s.readRoom)
	huma.Register(api, s.operation("PATCH "+room+"/messages/{id}", "Edit a message", maxBodyBytes), s.edit)
	huma.Register(api, s.operation("DELETE "+room+"/messages/{id}", "Erase a message", 0), s.eraseMessage)
	huma.Register(api, s.operation("DELETE "+room, "Erase a room", 0), s.eraseRoom)
	mux.HandleFunc("/", noRoute(mux))
	return mux
}

func (s *server) operation(pattern, summary string, maxBytes int64) huma.Operation {
	method, path, _ := strings.Cut(pattern, " ")
	op := huma.Operation{
		Method: method, Path: path, Summary: summary, OperationID: strings.ToLower(summary),
		MaxBodyBytes: maxBytes, BodyReadTimeout: s.patience.transfer,
	}
	if strings.HasSuffix(path, "/stream") {
		op.Responses = map[string]*huma.Response{"200": streamDocument()}
	}
	return op
}

// An answer is a 200 with a JSON body.
type answer[T any] struct{ Body T }

func ok[T any](body T) *answer[T] { return &answer[T]{body} }

// stamp writes a time as the session routes do: in the agent's zone, which it leaves out.
func stamp(ctx context.Context, t time.Time) string {
	return t.In(access.From(ctx).Config.Location).Format("2006-01-02T15:04:05.000000")
}

// orNull is nil for the zero value.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
