// Package feishutest stands in for Feishu's open platform and its long
// connection. Events and answers are written with the SDK's own types.
package feishutest

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	larkim "github.com/larksuite/oapi-sdk-go/v3/service/im/v1"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// What the stand-in calls its bot and its organisation.
const (
	BotName = "viking"
	Tenant  = "736588c9260f175e"
)

const (
	secret      = "standin-secret"
	otherTenant = "2ca1d211f64f6438"
)

// A Server is one organisation with one app. It has no edit events, as Feishu has none.
type Server struct {
	standin.Clerk
	http  *httptest.Server
	appID string
	bot   *user

	mu       sync.Mutex
	serial   int
	users    map[string]*user
	chats    map[string]*chat
	messages map[string]*message
	files    map[string]identity.File
	sent     map[string]*message // by uuid
	gate
	stream
}

var (
	_ standin.Platform   = (*Server)(nil)
	_ standin.Deleter    = (*Server)(nil)
	_ standin.Reactor    = (*Server)(nil)
	_ standin.Presser    = (*Server)(nil)
	_ standin.Doorkeeper = (*Server)(nil)
	_ standin.Workspace  = (*Server)(nil)
)

type user struct {
	id, name, tenant string
	bot              bool
}

type chat struct {
	id, name string
	direct   bool
	private  bool
	approval bool
	// external stays set once an outsider has joined.
	external bool
	botLeft  bool
	members  []*user
	messages []*message
}

// Start serves on loopback until the test ends. The app has every scope and event that it needs.
func Start(tb testing.TB) *Server {
	s := &Server{
		appID:    "cli_" + rand.Text()[:16],
		users:    map[string]*user{},
		chats:    map[string]*chat{},
		messages: map[string]*message{},
		files:    map[string]identity.File{},
		sent:     map[string]*message{},
		gate:     newGate(),
		stream:   newStream(),
	}
	s.bot = s.newUser(BotName, Tenant)
	s.bot.bot = true
	s.http = httptest.NewServer(s.routes())
	tb.Cleanup(func() {
		s.Drop()
		s.http.Close()
	})
	return s
}

// Config is Settings as a struct.
func (s *Server) Config() configs.Feishu {
	return configs.Feishu{AppID: s.appID, AppSecret: secret, APIBase: s.http.URL, OpenHistory: true}
}

// Settings implements standin.Platform. Public groups here show newcomers their history.
func (s *Server) Settings() string {
	return fmt.Sprintf(`{"type":"feishu","app_id":%q,"app_secret":%q,"api_base":%q,"open_history":true}`, s.appID, secret, s.http.URL)
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// newID mints an ID that no other app has, as an open_id is.
func (s *Server) newID(prefix string) string {
	s.serial++
	sum := sha256.Sum256([]byte(s.appID + strconv.Itoa(s.serial)))
	return fmt.Sprintf("%s_%x", prefix, sum[:16])
}

func alias(id string) identity.Alias { return identity.Alias{Realm: "feishu", ID: id} }

func millis(t time.Time) *string { return new(strconv.FormatInt(t.UnixMilli(), 10)) }

// optional leaves an empty string out of the JSON.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func encode(value any) string { return string(standin.JSON(value)) }

func (s *Server) newUser(name, tenant string) *user {
	u := &user{id: s.newID("ou"), name: name, tenant: tenant}
	s.users[u.id] = u
	return u
}

func (u *user) userID() *larkim.UserId { return &larkim.UserId{OpenId: &u.id} }

// Bot is the app's own user.
func (s *Server) Bot() identity.Alias { return alias(s.bot.id) }

// Person implements standin.Platform.
func (s *Server) Person(name string) identity.Alias {
	defer s.lock()()
	return alias(s.newUser(name, Tenant).id)
}

// Guest implements standin.Workspace with someone from another organisation.
func (s *Server) Guest(name string) identity.Alias {
	defer s.lock()()
	return alias(s.newUser(name, otherTenant).id)
}

// OtherBot adds another app's bot.
func (s *Server) OtherBot(name string) identity.Alias {
	defer s.lock()()
	u := s.newUser(name, Tenant)
	u.bot = true
	return alias(u.id)
}

// Group implements standin.Platform.
func (s *Server) Group(name string, private bool, members ...identity.Alias) identity.Alias {
	defer s.lock()()
	c := &chat{id: s.newID("oc"), name: name, private: private}
	for _, member := range members {
		c.add(s.users[member.ID])
	}
	s.chats[c.id] = c
	return alias(c.id)
}

func (c *chat) add(u *user) {
	c.members, c.external = append(c.members, u), c.external || u.tenant != Tenant
}

// DM implements standin.Platform.
func (s *Server) DM(person identity.Alias) identity.Alias {
	defer s.lock()()
	id := "oc" + person.ID[2:]
	if s.chats[id] == nil {
		s.chats[id] = &chat{id: id, direct: true}
		s.chats[id].add(s.users[person.ID])
	}
	return alias(id)
}

// SetPrivate implements standin.Workspace. As on Feishu, the event does not say what changed.
func (s *Server) SetPrivate(room identity.Alias, private bool) {
	s.update(room, func(c *chat) { c.private = private })
}

// RequireApproval lets people join a group only with its owner's consent.
func (s *Server) RequireApproval(room identity.Alias) {
	s.update(room, func(c *chat) { c.approval = true })
}

func (s *Server) update(room identity.Alias, change func(*chat)) {
	defer s.lock()()
	c := s.chats[room.ID]
	change(c)
	s.emit("im.chat.updated_v1", larkim.P2ChatUpdatedV1Data{ChatId: &c.id, External: &c.external})
}

// Join implements standin.Doorkeeper.
func (s *Server) Join(room, person identity.Alias) {
	defer s.lock()()
	c, u := s.chats[room.ID], s.users[person.ID]
	c.add(u)
	s.emit("im.chat.member.user.added_v1", larkim.P2ChatMemberUserAddedV1Data{ChatId: &c.id, External: &c.external, Users: u.asMembers()})
}

// Leave implements standin.Doorkeeper.
func (s *Server) Leave(room, person identity.Alias) {
	defer s.lock()()
	c, u := s.chats[room.ID], s.users[person.ID]
	c.members = slices.DeleteFunc(c.members, func(member *user) bool { return member == u })
	s.emit("im.chat.member.user.deleted_v1", larkim.P2ChatMemberUserDeletedV1Data{ChatId: &c.id, External: &c.external, Users: u.asMembers()})
}

func (u *user) asMembers() []*larkim.ChatMemberUser {
	return []*larkim.ChatMemberUser{{Name: &u.name, TenantKey: &u.tenant, UserId: u.userID()}}
}

// Invite has someone add the bot to a group.
func (s *Server) Invite(room, by identity.Alias) {
	defer s.lock()()
	c, u := s.chats[room.ID], s.users[by.ID]
	c.botLeft = false
	s.emit("im.chat.member.bot.added_v1", larkim.P2ChatMemberBotAddedV1Data{ChatId: &c.id, Name: &c.name, OperatorId: u.userID(), OperatorTenantKey: &u.tenant})
}

// Expel removes the bot from a group.
func (s *Server) Expel(room identity.Alias) {
	defer s.lock()()
	c := s.chats[room.ID]
	c.botLeft = true
	s.emit("im.chat.member.bot.deleted_v1", larkim.P2ChatMemberBotDeletedV1Data{ChatId: &c.id, Name: &c.name})
}
