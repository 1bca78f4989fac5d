// Package discordtest is Discord on loopback: its gateway and its HTTP API,
// with one guild and one bot.
package discordtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// Token is the bot's token.
const Token = "stand-in.discord.token"

// A Server is one guild, with the bot in it and both privileged intents on.
type Server struct {
	standin.Clerk
	http    *httptest.Server
	serving sync.WaitGroup // gateway connections

	mu         sync.Mutex
	lastID     id
	bot        *user
	botRole    id
	guild      id
	owner      id
	joined     time.Time
	features   []string
	outage     bool
	roles      map[id]*role
	users      map[id]*user
	channels   map[id]*channel
	nonces     map[string]*message
	commands   []string
	uses       map[string]*use // by token
	latest     *message
	sockets    map[*socket]bool
	privileged Intent
	heartbeat  time.Duration
	identifies int // left today
	met        bool
	rebuff     bool
	intercept  func(http.ResponseWriter, *http.Request, http.Handler)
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

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	s := &Server{
		joined:     time.Now().Add(-24 * time.Hour),
		features:   []string{},
		roles:      map[id]*role{},
		users:      map[id]*user{},
		channels:   map[id]*channel{},
		nonces:     map[string]*message{},
		uses:       map[string]*use{},
		sockets:    map[*socket]bool{},
		privileged: Members | Content,
		heartbeat:  41250 * time.Millisecond,
		identifies: 1000,
	}
	s.guild, s.botRole = s.newID(), s.newID()
	s.owner = s.addUser("Owner").ID
	s.bot = s.addUser("Viking")
	s.bot.Bot, s.bot.roles = true, []id{s.botRole}
	s.roles[s.guild] = &role{ID: s.guild, Name: "@everyone", Permissions: View | History | Send | SendInThreads | Attach | Connect}
	s.roles[s.botRole] = &role{ID: s.botRole, Name: "Viking", Tags: object{"bot_id": s.bot.ID}}

	routes := s.routes()
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil || r.URL.Path == gatewayPath {
			routes.ServeHTTP(w, r)
		} else {
			intercept(w, r, routes)
		}
	}))
	tb.Cleanup(func() {
		s.http.Close()
		s.Drop()
		s.serving.Wait()
	})
	return s
}

// APIBase is the value for the api_base setting.
func (s *Server) APIBase() string { return s.http.URL + "/api" }

// Settings implements standin.Platform.
func (s *Server) Settings() string {
	return fmt.Sprintf(`{"type":"discord","token":%q,"api_base":%q}`, Token, s.APIBase())
}

// Bot is the bot's own user.
func (s *Server) Bot() identity.Alias { return s.bot.ID.alias() }

// BotRole is the role that Discord made for the bot.
func (s *Server) BotRole() identity.Alias { return s.botRole.alias() }

// Everyone is the @everyone role, whose ID is the guild's.
func (s *Server) Everyone() identity.Alias { return s.guild.alias() }

// Intercept puts f in front of the HTTP API, to watch or break it. Nil removes it.
func (s *Server) Intercept(f func(w http.ResponseWriter, r *http.Request, api http.Handler)) {
	defer s.lock()()
	s.intercept = f
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// An object is a piece of JSON on its way out.
type object map[string]any

// An id is a snowflake: milliseconds since 2015, and 22 more bits.
type id uint64

func (s *Server) newID() id {
	s.lastID = max(s.lastID, id(time.Now().UnixMilli()-1420070400000)<<22) + 1
	return s.lastID
}

func parseID[T ~string](text T) id {
	n, _ := strconv.ParseUint(string(text), 10, 64)
	return id(n)
}

func (i id) String() string           { return strconv.FormatUint(uint64(i), 10) }
func (i id) alias() identity.Alias    { return identity.Alias{Realm: "discord", ID: i.String()} }
func (i id) key() identity.MessageKey { return identity.MessageKey(i.String()) }

// MarshalJSON writes a string, or null for zero.
func (i id) MarshalJSON() ([]byte, error) {
	if i == 0 {
		return []byte("null"), nil
	}
	return strconv.AppendQuote(nil, i.String()), nil
}
