// Package telegramtest is a strict Telegram Bot API on loopback.
package telegramtest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// BotUsername is the username of every Server's bot.
const BotUsername = "viking_test_bot"

// A Server is Telegram as one bot sees it. Unless privacy mode is on, the bot
// is an admin of its groups.
type Server struct {
	standin.Clerk
	// URL and Token are the channel's api_base and token.
	URL, Token string

	tb   testing.TB
	http *httptest.Server
	// lenient is set by ServeAnyBot.
	lenient bool

	mu       sync.Mutex
	bot      user
	people   map[identity.Alias]*user
	chats    map[int64]*chat
	files    map[string][]byte
	queue    queue
	latest   *message
	menu     []menuEntry
	presses  map[string]bool // those not yet answered
	privacy  bool
	webhook  bool
	calls    map[string]int
	failures map[string]refusal
	refused  int
}

var (
	_ standin.Platform   = (*Server)(nil)
	_ standin.Editor     = (*Server)(nil)
	_ standin.Reactor    = (*Server)(nil)
	_ standin.Presser    = (*Server)(nil)
	_ standin.Doorkeeper = (*Server)(nil)
	_ http.Handler       = (*Server)(nil)
)

// serial keeps IDs unique across servers, as they are across bots.
var serial atomic.Int64

func newID() int64 { return 700_000_000 + serial.Add(1) }

// Start serves until the test ends.
func Start(tb testing.TB) *Server {
	s := serve(false)
	s.tb = tb
	tb.Cleanup(s.Close)
	return s
}

func serve(lenient bool) *Server {
	s := &Server{
		lenient:  lenient,
		bot:      user{ID: newID(), IsBot: true, FirstName: "Viking", Username: BotUsername},
		people:   map[identity.Alias]*user{},
		chats:    map[int64]*chat{},
		files:    map[string][]byte{},
		presses:  map[string]bool{},
		calls:    map[string]int{},
		failures: map[string]refusal{},
		queue:    queue{lastID: 500_000},
	}
	s.Token = fmt.Sprintf("%d:secret-of_the-stand-in-35characters", s.bot.ID)
	s.http = httptest.NewServer(s)
	s.URL = s.http.URL
	return s
}

// Close stops serving.
func (s *Server) Close() {
	s.Drop()
	s.http.Close()
}

// lock takes the lock, and returns the call that releases it.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// Settings implements standin.Platform.
func (s *Server) Settings() string {
	return fmt.Sprintf(`{"type":"telegram","token":%q,"api_base":%q}`, s.Token, s.URL)
}

// Posts implements standin.Platform. A DM's preview is a Draft with no key.
func (s *Server) Posts(room identity.Alias) []standin.Post {
	defer s.lock()()
	c := s.chat(room)
	posts := slices.Clone(c.posts)
	if c.preview != nil {
		posts = append(posts, *c.preview)
	}
	return posts
}

// Settled implements standin.Platform.
func (s *Server) Settled() bool {
	defer s.lock()()
	return s.queue.waiting != nil && len(s.queue.pending) == 0
}

// Unconfirmed counts the updates that a poll has yet to confirm.
func (s *Server) Unconfirmed() int {
	defer s.lock()()
	return len(s.queue.pending)
}

// Redeliver implements standin.Platform.
func (s *Server) Redeliver() {
	defer s.lock()()
	if s.latest != nil {
		s.queue.add("message", s.latest)
	}
}

// Update delivers an update of any kind, such as "guest_message", whose value is given as JSON.
func (s *Server) Update(kind, value string) {
	defer s.lock()()
	s.queue.push(kind, []byte(value))
}

// PassQuietWeek lets the poll in progress time out, and then starts update IDs
// again from a lower value. It needs a bot that is connected.
func (s *Server) PassQuietWeek() {
	s.tb.Helper()
	standin.Await(s.tb, "the bot to be idle", s.Settled)
	s.mu.Lock()
	s.queue.wake(nil)
	s.mu.Unlock()
	standin.Await(s.tb, "the bot to poll again", s.Settled)
	defer s.lock()()
	s.queue.lastID /= 2
}

// Drop implements standin.Platform.
func (s *Server) Drop() {
	s.http.CloseClientConnections()
	defer s.lock()()
	s.queue.wake(nil)
}

// Refuse makes every call of a method fail, until it is called with status zero.
// Status 429 asks for a wait of two seconds, in Telegram's own words.
func (s *Server) Refuse(method string, status int, description string) {
	defer s.lock()()
	s.failures[method] = refusal{Code: status, Description: description}
	if status == http.StatusTooManyRequests {
		s.failures[method] = *slowDown(2)
	}
}

// Refused counts the calls that have failed because of Refuse.
func (s *Server) Refused() int {
	defer s.lock()()
	return s.refused
}

// SetPrivacyMode turns privacy mode on or off. While it is on, the bot hears
// only commands and replies to itself, except in groups where it was promoted.
func (s *Server) SetPrivacyMode(on bool) {
	defer s.lock()()
	s.privacy = on
}

// SetWebhook pretends that another program has set a webhook, or removed it.
func (s *Server) SetWebhook(set bool) {
	defer s.lock()()
	s.webhook = set
}

// Calls counts the calls of a method so far.
func (s *Server) Calls(method string) int {
	defer s.lock()()
	return s.calls[method]
}
