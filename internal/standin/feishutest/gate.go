package feishutest

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"
	larkws "github.com/larksuite/oapi-sdk-go/v3/ws"

	"vikingbot/internal/standin"
)

// A gate is what stands between a request and its handler.
type gate struct {
	token      string
	scopes     []string
	subscribed []string
	faults     map[string]*refusal
	calls      int
	// changed holds the posts that observers have yet to be told of.
	changed []*message
}

func newGate() gate {
	return gate{
		faults: map[string]*refusal{},
		scopes: []string{
			"im:message", "im:message:send_as_bot", "im:message.p2p_msg:readonly", "im:message.group_msg", "im:message.reactions:read",
			"im:chat:readonly", "im:resource", "tenant:tenant:readonly", "application:application:self_manage",
		},
		subscribed: []string{
			"im.message.receive_v1", "im.message.recalled_v1", "im.message.reaction.created_v1", "im.message.reaction.deleted_v1",
			"im.chat.updated_v1", "im.chat.disbanded_v1", "im.chat.member.bot.added_v1", "im.chat.member.bot.deleted_v1",
			"im.chat.member.user.added_v1", "im.chat.member.user.deleted_v1", "im.chat.member.user.withdrawn_v1",
			cardPressed,
		},
	}
}

// A refusal is an error that Feishu answers with.
type refusal struct {
	status, code int
	// broken is the rule that the request broke, if it is the bot's fault.
	broken string
	scopes []string
	wait   time.Duration
}

func refuse(code int) *refusal { return &refusal{status: http.StatusBadRequest, code: code} }

func violation(code int, rule string) *refusal {
	return &refusal{status: http.StatusBadRequest, code: code, broken: rule}
}

func invalid(rule string) *refusal { return violation(230001, rule) }

// A handler runs under Server.mu. It returns the answer's data, or else bare or []byte.
type handler func(*http.Request) (any, *refusal)

// bare is an answer whose fields stand beside the code.
type bare map[string]any

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	open := func(pattern string, h handler) { mux.Handle(pattern, s.serve(h)) }
	// Any one of a route's scopes will do.
	route := func(method, path string, h handler, scopes ...string) {
		open(method+" /open-apis/"+path, s.guard(method+" "+path, h, scopes))
	}
	mux.HandleFunc("GET /ws/v2", s.serveSocket)
	open("POST "+larkws.GenEndpointUri, s.serveEndpoint)
	open("POST "+larkcore.TenantAccessTokenInternalUrlPath, s.serveToken)
	open("/", func(*http.Request) (any, *refusal) {
		return nil, &refusal{status: http.StatusNotFound, code: 404, broken: "no such endpoint"}
	})
	route("GET", "bot/v3/info", s.serveBot)
	route("GET", "tenant/v2/tenant/query", s.serveTenant, "tenant:tenant:readonly")
	route("GET", "application/v6/scopes", s.serveScopes)
	route("GET", "application/v6/applications/{id}", s.serveApp, "application:application:self_manage")
	route("GET", "application/v6/applications/{id}/app_versions/{version}", s.serveApp, "application:application:self_manage")
	route("GET", "im/v1/chats", s.listChats, "im:chat:readonly")
	route("GET", "im/v1/chats/{id}", s.getChat, "im:chat:readonly")
	route("GET", "im/v1/chats/{id}/members", s.listMembers, "im:chat:readonly")
	route("GET", "im/v1/messages", s.listMessages, "im:message")
	route("GET", "im/v1/messages/{id}", s.about(s.getMessage), "im:message")
	route("GET", "im/v1/messages/{id}/resources/{key}", s.about(s.download), "im:message")
	route("POST", "im/v1/messages", s.throttled(s.create), "im:message", "im:message:send_as_bot")
	route("POST", "im/v1/messages/{id}/reply", s.throttled(s.about(s.reply)), "im:message", "im:message:send_as_bot")
	route("PATCH", "im/v1/messages/{id}", s.throttled(s.about(s.patch)), "im:message", "im:message:send_as_bot")
	route("DELETE", "im/v1/messages/{id}", s.about(s.recallOwn), "im:message", "im:message:send_as_bot")
	route("GET", "im/v1/messages/{id}/reactions", s.about(s.listReactions), "im:message.reactions:read")
	route("POST", "im/v1/messages/{id}/reactions", s.about(s.addReaction), "im:message")
	route("DELETE", "im/v1/messages/{id}/reactions/{reaction}", s.about(s.removeReaction), "im:message")
	route("POST", "im/v1/images", s.uploadImage, "im:resource")
	route("POST", "im/v1/files", s.uploadFile, "im:resource")
	return mux
}

func (s *Server) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))

		s.mu.Lock()
		s.calls++
		answer, refused := h(r)
		if refused != nil && refused.broken != "" {
			s.Violate("%s %s: %s", r.Method, r.URL.Path, refused.broken)
		}
		status, body := render(w.Header(), answer, refused)
		tell := s.news()
		s.mu.Unlock()

		tell()
		w.WriteHeader(status)
		_, _ = w.Write(body) // The client may have gone.
	}
}

// news returns a call, to be made unlocked, that tells observers of the changed posts.
func (s *Server) news() func() {
	changed, posts := s.changed, make([]standin.Post, len(s.changed))
	for i, m := range changed {
		posts[i] = m.post
	}
	s.changed = nil
	return func() {
		for i, m := range changed {
			s.Posted(alias(m.chat.id), posts[i])
		}
	}
}

func render(header http.Header, answer any, refused *refusal) (status int, body []byte) {
	header.Set("Content-Type", "application/json; charset=utf-8")
	if refused != nil {
		var wanted []larkcore.CodeErrorPermissionViolation
		for _, scope := range refused.scopes {
			wanted = append(wanted, larkcore.CodeErrorPermissionViolation{Type: "action_scope_required", Subject: scope})
		}
		if refused.wait > 0 {
			header.Set("X-Ogw-Ratelimit-Reset", strconv.Itoa(int(math.Ceil(refused.wait.Seconds()))))
		}
		return refused.status, standin.JSON(bare{"code": refused.code, "msg": refused.broken, "error": bare{"permission_violations": wanted}})
	}
	switch answer := answer.(type) {
	case []byte:
		header.Set("Content-Type", "application/octet-stream")
		return http.StatusOK, answer
	case bare:
		answer["code"] = 0
		return http.StatusOK, standin.JSON(answer)
	}
	return http.StatusOK, standin.JSON(bare{"code": 0, "msg": "success", "data": answer})
}

func (s *Server) guard(route string, h handler, scopes []string) handler {
	return func(r *http.Request) (any, *refusal) {
		switch token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case !ok:
			return nil, violation(99991661, "no access token")
		case token != s.token:
			return nil, refuse(99991663)
		case len(scopes) > 0 && !slices.ContainsFunc(scopes, s.holds):
			return nil, &refusal{status: http.StatusBadRequest, code: 99991672, scopes: scopes}
		case s.faults[route] != nil:
			return nil, s.faults[route]
		}
		return h(r)
	}
}

func (s *Server) throttled(h handler) handler {
	return func(r *http.Request) (any, *refusal) {
		if wait := s.Throttled(); wait > 0 {
			return nil, &refusal{status: http.StatusTooManyRequests, code: 99991400, wait: wait}
		}
		return h(r)
	}
}

func (s *Server) holds(scope string) bool { return slices.Contains(s.scopes, scope) }

func (s *Server) serveToken(r *http.Request) (any, *refusal) {
	var credentials larkcore.SelfBuiltTenantAccessTokenReq
	if json.NewDecoder(r.Body).Decode(&credentials) != nil || credentials.AppID != s.appID || credentials.AppSecret != secret {
		return nil, &refusal{status: http.StatusOK, code: 10014}
	}
	if s.token == "" {
		s.token = s.newID("t")
	}
	return bare{"tenant_access_token": s.token, "expire": 7200}, nil
}

// Fail answers a route, such as "GET im/v1/chats/{id}", with an error, until status is zero.
func (s *Server) Fail(route string, status, code int) {
	defer s.lock()()
	if s.faults[route] = (&refusal{status: status, code: code}); status == 0 {
		delete(s.faults, route)
	}
}

// Withhold takes scopes or event subscriptions away from the app.
func (s *Server) Withhold(names ...string) {
	defer s.lock()()
	withheld := func(name string) bool { return slices.Contains(names, name) }
	s.scopes, s.subscribed = slices.DeleteFunc(s.scopes, withheld), slices.DeleteFunc(s.subscribed, withheld)
}

// RevokeToken ends the tenant's access token before its time.
func (s *Server) RevokeToken() {
	defer s.lock()()
	s.token = ""
}

// Calls counts the API's requests so far.
func (s *Server) Calls() int {
	defer s.lock()()
	return s.calls
}
