package discordtest

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"vikingbot/internal/standin"
)

// A refusal is an error response.
type refusal struct {
	status     int
	Code       int     `json:"code"`
	Message    string  `json:"message"`
	RetryAfter float64 `json:"retry_after,omitempty"`
}

var (
	unauthorized       = refusal{status: 401, Message: "401: Unauthorized"}
	unknownChannel     = refusal{status: 404, Code: 10003, Message: "Unknown Channel"}
	unknownGuild       = refusal{status: 404, Code: 10004, Message: "Unknown Guild"}
	unknownMember      = refusal{status: 404, Code: 10007, Message: "Unknown Member"}
	unknownMessage     = refusal{status: 404, Code: 10008, Message: "Unknown Message"}
	missingAccess      = refusal{status: 403, Code: 50001, Message: "Missing Access"}
	missingPermissions = refusal{status: 403, Code: 50013, Message: "Missing Permissions"}
)

// invalid refuses a request that no correct client sends.
func (s *Server) invalid(r *http.Request, why string) refusal {
	s.Violate("%s: %s", r.Pattern, why)
	return refusal{status: 400, Code: 50035, Message: "Invalid Form Body"}
}

// A handler runs under the lock, and returns a body, a refusal, or nil for no content.
type handler func(*http.Request) any

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	for route, h := range map[string]handler{
		"GET /gateway/bot":                       s.getGateway,
		"GET /applications/@me":                  s.getApplication,
		"PUT /applications/{app}/commands":       s.putCommands,
		"GET /users/@me":                         func(*http.Request) any { return s.bot },
		"GET /users/@me/guilds":                  s.getGuilds,
		"GET /guilds/{guild}":                    s.inGuild(func(*http.Request) any { return s.describeGuild() }),
		"GET /guilds/{guild}/channels":           s.inGuild(s.getChannels),
		"GET /guilds/{guild}/members/{user}":     s.inGuild(s.getMember),
		"GET /channels/{channel}":                s.inChannel(func(_ *http.Request, c *channel) any { return s.describe(c) }),
		"GET /channels/{channel}/messages":       s.inChannel(s.getMessages),
		"POST /channels/{channel}/messages":      s.inChannel(s.createMessage),
		"POST /channels/{channel}/typing":        s.inChannel(func(*http.Request, *channel) any { return nil }),
		"GET /channels/{channel}/messages/{m}":   s.onMessage(s.getMessage),
		"PATCH /channels/{channel}/messages/{m}": s.onMessage(s.editMessage),

		"DELETE /channels/{channel}/messages/{m}":                    s.onMessage(s.deleteMessage),
		"GET /channels/{channel}/thread-members/{user}":              s.inChannel(s.getThreadMember),
		"GET /channels/{channel}/threads/archived/public":            s.inChannel(s.getArchived(publicThread, History)),
		"GET /channels/{channel}/threads/archived/private":           s.inChannel(s.getArchived(privateThread, History|ManageThreads)),
		"GET /channels/{channel}/users/@me/threads/archived/private": s.inChannel(s.getArchived(privateThread, History)),
		"POST /interactions/{use}/{token}/callback":                  s.answerUse,
		"PATCH /webhooks/{app}/{token}/messages/@original":           s.onWebhook(s.editAnswer),
		"POST /webhooks/{app}/{token}":                               s.onWebhook(s.followUp),
	} {
		mux.Handle(strings.Replace(route, " ", " /api/v9", 1), s.serve(h))
	}
	mux.HandleFunc("GET "+gatewayPath, s.serveGateway)
	mux.HandleFunc("GET /attachments/{channel}/{m}/{index}/{name}", s.serveAttachment)
	mux.Handle("/", s.serve(func(r *http.Request) any { return s.invalid(r, "no route for "+r.Method+" "+r.URL.Path) }))
	return mux
}

func (s *Server) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))

		s.mu.Lock()
		var result any = unauthorized
		if !strings.HasPrefix(r.UserAgent(), "DiscordBot (") {
			result = s.invalid(r, "bad User-Agent")
		} else if r.Header.Get("Authorization") == "Bot "+Token || r.PathValue("token") != "" {
			result = h(r)
		}
		body = standin.JSON(result)
		s.mu.Unlock()

		w.Header().Set("Content-Type", "application/json")
		switch result := result.(type) {
		case nil:
			w.WriteHeader(http.StatusNoContent)
			return
		case refusal:
			if result.RetryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(int(result.RetryAfter)+1))
			}
			w.WriteHeader(result.status)
		}
		_, _ = w.Write(body)
	}
}

func (s *Server) inGuild(h handler) handler {
	return func(r *http.Request) any {
		if parseID(r.PathValue("guild")) != s.guild {
			return unknownGuild
		}
		return h(r)
	}
}

func (s *Server) inChannel(h func(*http.Request, *channel) any) handler {
	return func(r *http.Request) any {
		c := s.channels[parseID(r.PathValue("channel"))]
		if c == nil {
			return unknownChannel
		}
		if !s.can(c, View) {
			return missingAccess
		}
		return h(r, c)
	}
}

func (s *Server) onMessage(h func(*http.Request, *message) any) handler {
	return s.inChannel(func(r *http.Request, c *channel) any {
		if m := c.find(parseID(r.PathValue("m"))); m != nil {
			return h(r, m)
		}
		return unknownMessage
	})
}

func (s *Server) getGateway(*http.Request) any {
	return object{
		"url": "ws" + strings.TrimPrefix(s.http.URL, "http") + strings.TrimSuffix(gatewayPath, "/"), "shards": 1,
		"session_start_limit": object{"total": 1000, "remaining": s.identifies, "reset_after": 3600000, "max_concurrency": 1},
	}
}

func (s *Server) getApplication(*http.Request) any {
	flags := 0
	if s.privileged&Members != 0 {
		flags |= 1 << 15
	}
	if s.privileged&Content != 0 {
		flags |= 1 << 19
	}
	return object{"id": s.bot.ID, "name": s.bot.Name, "flags": flags}
}

func (s *Server) getGuilds(r *http.Request) any {
	if parseID(r.FormValue("after")) >= s.guild {
		return []object{}
	}
	return []object{{"id": s.guild}}
}

func (s *Server) getChannels(*http.Request) any {
	return s.list(func(c *channel) bool { return c.parent == nil && s.can(c, View) })
}

func (s *Server) getMember(r *http.Request) any {
	if u := s.users[parseID(r.PathValue("user"))]; u != nil && !u.gone {
		return u.member()
	}
	return unknownMember
}

func (s *Server) getThreadMember(r *http.Request, c *channel) any {
	if u := parseID(r.PathValue("user")); c.members[u] {
		return object{"id": c.id, "user_id": u}
	}
	return unknownMember
}

// limit is a page's size, or zero if the request's is out of range.
func limit(r *http.Request) int {
	if n, _ := strconv.Atoi(cmp.Or(r.FormValue("limit"), "50")); n >= 1 && n <= 100 {
		return n
	}
	return 0
}

func (s *Server) getMessages(r *http.Request, c *channel) any {
	size, page := limit(r), []any{}
	if size == 0 || !r.Form.Has("after") {
		return s.invalid(r, "limit is out of range, or the page is not asked for by after")
	}
	if !s.can(c, History) {
		return page
	}
	from, _ := slices.BinarySearchFunc(c.messages, parseID(r.FormValue("after"))+1, func(m *message, i id) int { return cmp.Compare(m.id, i) })
	for _, m := range slices.Backward(c.messages[from:min(from+size, len(c.messages))]) {
		if page, c.known = append(page, s.payload(m, false)), true; m.id == c.missed {
			c.missed = 0
		}
	}
	return page
}

func (s *Server) getMessage(_ *http.Request, m *message) any {
	if !s.can(m.channel, History) {
		return missingAccess
	}
	return s.payload(m, false)
}

// getArchived lists threads latest first: by ID those that the bot has joined,
// and the others by when they were archived.
func (s *Server) getArchived(kind int, needs Permission) func(*http.Request, *channel) any {
	return func(r *http.Request, parent *channel) any {
		joined := strings.Contains(r.Pattern, "@me")
		place := func(c *channel) int64 { return c.archived.UnixNano() }
		at, err := time.Parse(time.RFC3339Nano, cmp.Or(r.FormValue("before"), "2200-01-01T00:00:00Z"))
		before := at.UnixNano()
		if joined {
			place = func(c *channel) int64 { return int64(c.id) }
			before, err = strconv.ParseInt(cmp.Or(r.FormValue("before"), "9000000000000000000"), 10, 64)
		}
		if err != nil || limit(r) == 0 || parent.kind != text {
			return s.invalid(r, "bad before or limit, or a channel without threads")
		}
		if !s.can(parent, needs) {
			return missingAccess
		}
		var threads []*channel
		for _, c := range s.channels {
			if c.parent == parent && c.kind == kind && !c.archived.IsZero() && place(c) < before && (!joined || c.members[s.bot.ID]) {
				threads = append(threads, c)
			}
		}
		slices.SortFunc(threads, func(a, b *channel) int { return cmp.Compare(place(b), place(a)) })
		page := []object{}
		for _, c := range threads[:min(limit(r), len(threads))] {
			page = append(page, s.describe(c))
		}
		return object{"threads": page, "members": []object{}, "has_more": len(page) < len(threads)}
	}
}

func (s *Server) serveAttachment(w http.ResponseWriter, r *http.Request) {
	defer s.lock()()
	if r.Header.Get("Authorization") != "" {
		s.Violate("the token was sent to the CDN")
	}
	if c := s.channels[parseID(r.PathValue("channel"))]; c != nil && r.FormValue("hm") == "signed" {
		if m, i := c.find(parseID(r.PathValue("m"))), parseID(r.PathValue("index")); m != nil && i < id(len(m.files)) {
			_, _ = w.Write(m.files[i].Data)
			return
		}
	}
	http.NotFound(w, r)
}
