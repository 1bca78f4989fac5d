// Package slacktest is a Slack workspace on loopback: the Web API and Socket Mode.
package slacktest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// The workspace and its bot.
const (
	Team    = "T0VIKING"
	BotUser = "U0VIKING"
	BotName = "viking"

	botID = "B0VIKING"
)

// A Server is one workspace with one app installed. Events that happen while
// no socket is open are never delivered; those sent and not acknowledged are
// sent again on the next socket.
type Server struct {
	standin.Clerk
	// APIBase, BotToken and AppToken are what Settings holds.
	APIBase, BotToken, AppToken string

	origin  string
	serving sync.WaitGroup

	mu       sync.Mutex
	serial   int
	users    []*user
	rooms    []*room
	userByID map[string]*user
	roomByID map[string]*room
	files    map[string]*file
	scopes   []string
	calls    map[string]int
	faults   map[string]Fault
	feed
}

var _ interface {
	standin.Platform
	standin.Editor
	standin.Deleter
	standin.Reactor
	standin.Presser
	standin.Doorkeeper
	standin.Workspace
} = (*Server)(nil)

// An object is a piece of JSON on the wire.
type object = map[string]any

// Start serves a workspace until the test ends.
func Start(tb testing.TB) *Server {
	s := &Server{
		userByID: map[string]*user{},
		roomByID: map[string]*room{},
		files:    map[string]*file{},
		calls:    map[string]int{},
		faults:   map[string]Fault{},
		scopes: []string{
			"app_mentions:read", "channels:history", "channels:read", "chat:write", "commands",
			"files:read", "files:write", "groups:history", "groups:read", "im:history", "im:read",
			"mpim:history", "mpim:read", "reactions:read", "reactions:write", "users:read",
		},
		feed: feed{tickets: map[string]bool{}, unacked: map[int][]byte{}, missed: map[*message]bool{}},
	}
	s.addUser(user{id: BotUser, name: BotName, team: Team, bot: true})

	mux := http.NewServeMux()
	mux.HandleFunc("/api/{method}", s.serveAPI)
	mux.HandleFunc("GET /link", s.serveSocket)
	mux.HandleFunc("GET /files-pri/{file}", s.serveDownload)
	mux.HandleFunc("POST /upload/{file}", s.serveUpload)
	server := httptest.NewServer(mux)
	tb.Cleanup(func() {
		server.Close()
		s.Drop()
		s.serving.Wait()
	})
	port := server.URL[len("http://127.0.0.1:"):]
	s.origin, s.APIBase = server.URL, server.URL+"/api"
	s.BotToken, s.AppToken = "xoxb-1-"+port+"-standin", "xapp-1-A0VIKING-"+port+"-standin"
	return s
}

// Settings implements standin.Platform.
func (s *Server) Settings() string {
	return fmt.Sprintf(`{"type":"slack","bot_token":%q,"app_token":%q,"api_base":%q}`, s.BotToken, s.AppToken, s.APIBase)
}

// Scopes lists what the bot token has been granted.
func (s *Server) Scopes() []string {
	defer s.lock()()
	return slices.Clone(s.scopes)
}

// Withhold takes scopes from the bot token.
func (s *Server) Withhold(scopes ...string) {
	defer s.lock()()
	s.scopes = slices.DeleteFunc(s.scopes, func(scope string) bool { return slices.Contains(scopes, scope) })
}

// Calls counts the requests so far for a method, such as "users.info", or for
// all methods if it is empty.
func (s *Server) Calls(method string) int {
	defer s.lock()()
	return s.calls[method]
}

// A Fault is one of Slack's error codes, or Lost.
type Fault string

const (
	// Lost does what was asked, and answers 502.
	Lost Fault = "lost"
	// RateLimited answers 429, with a wait of a second.
	RateLimited Fault = "ratelimited"
)

// Fail makes a method fail, until it is called with no fault.
func (s *Server) Fail(method string, fault Fault) {
	defer s.lock()()
	s.faults[method] = fault
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// violate records a request that no correct client makes, and returns code.
func (s *Server) violate(code Fault, what string) Fault {
	s.Violate("%s: %s", code, what)
	return code
}

// newID makes an ID that begins with a letter for its kind.
func (s *Server) newID(kind string) string {
	s.serial++
	return fmt.Sprintf("%s%08X", kind, s.serial)
}

func alias(id string) identity.Alias { return identity.Alias{Realm: "slack", ID: id} }
