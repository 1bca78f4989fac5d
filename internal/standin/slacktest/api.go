package slacktest

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A method is one method of the Web API.
type method struct {
	serve func(*Server, *call) (object, Fault)
	// scope is what it needs. One that begins with a colon follows the room's kind.
	scope string
	// required and optional are the documented arguments.
	required, optional string
	// sends is set if Throttle applies.
	sends bool
}

const (
	paging  = "cursor limit"
	window  = paging + " oldest latest inclusive include_all_metadata"
	content = "text blocks attachments link_names parse metadata"
)

var methods = map[string]method{
	"apps.connections.open":        {(*Server).openConnection, "", "", "", false},
	"auth.test":                    {(*Server).authTest, "", "", "", false},
	"users.info":                   {(*Server).userInfo, "users:read", "user", "include_locale", false},
	"users.list":                   {(*Server).userList, "users:read", "", paging + " team_id include_locale", false},
	"users.conversations":          {(*Server).userRooms, "", "", paging + " user types exclude_archived team_id", false},
	"conversations.info":           {(*Server).roomInfo, ":read", "channel", "include_locale include_num_members", false},
	"conversations.members":        {(*Server).roomMembers, ":read", "channel", paging, false},
	"conversations.history":        {(*Server).history, ":history", "channel", window, false},
	"conversations.replies":        {(*Server).replies, ":history", "channel ts", window, false},
	"chat.postMessage":             {(*Server).postMessage, "chat:write", "channel", content + " thread_ts mrkdwn unfurl_links unfurl_media reply_broadcast", true},
	"chat.postEphemeral":           {(*Server).postMessage, "chat:write", "channel user", content + " thread_ts", true},
	"chat.update":                  {(*Server).updateMessage, "chat:write", "channel ts", content, true},
	"chat.delete":                  {(*Server).deleteMessage, "chat:write", "channel ts", "", false},
	"reactions.add":                {(*Server).changeReaction, "reactions:write", "channel name timestamp", "", false},
	"reactions.remove":             {(*Server).changeReaction, "reactions:write", "channel name timestamp", "", false},
	"files.info":                   {(*Server).fileInfo, "files:read", "file", paging + " count page", false},
	"files.getUploadURLExternal":   {(*Server).beginUpload, "files:write", "filename length", "alt_txt snippet_type", true},
	"files.completeUploadExternal": {(*Server).completeUpload, "files:write", "files", "channel_id thread_ts initial_comment", true},
}

// A call is one request.
type call struct {
	url.Values
	method string
	// room is the one that the request names, and posted what the bot wrote there.
	room   *room
	posted *message
	// needed is the scope behind a missing_scope.
	needed string
}

func (c *call) flag(name string) bool { return c.Get(name) == "true" || c.Get(name) == "1" }

func (s *Server) serveAPI(w http.ResponseWriter, req *http.Request) {
	if err := req.ParseForm(); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c := &call{Values: req.Form, method: req.PathValue("method")}
	token := cmp.Or(req.PostForm.Get("token"), bearer(req))

	s.mu.Lock()
	status, result := s.answer(c, token, w.Header())
	body, _ := json.Marshal(result)
	tell := func() {}
	if c.posted != nil {
		room, post := alias(c.room.id), c.posted.post()
		tell = func() { s.Posted(room, post) }
	}
	s.mu.Unlock()
	tell()
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func bearer(req *http.Request) string {
	return strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
}

func (s *Server) answer(c *call, token string, header http.Header) (status int, result object) {
	s.calls[""]++
	s.calls[c.method]++
	header.Set("X-OAuth-Scopes", strings.Join(s.scopes, ","))
	m, injected := methods[c.method], s.faults[c.method]
	if wait := s.Throttled(); injected == RateLimited || m.sends && wait > 0 {
		header.Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(wait.Seconds())))))
		return http.StatusTooManyRequests, object{"ok": false, "error": RateLimited}
	}
	fault := s.vet(c, m, token)
	if fault == "" && injected != Lost {
		fault = injected
	}
	if fault == "" {
		result, fault = m.serve(s, c)
	}
	switch {
	case injected == Lost:
		return http.StatusBadGateway, nil
	case fault != "":
		return http.StatusOK, object{"ok": false, "error": fault, "needed": c.needed}
	}
	result["ok"] = true
	return http.StatusOK, result
}

// vet checks a call's token, arguments and scope, and finds its room.
func (s *Server) vet(c *call, m method, token string) Fault {
	want := s.BotToken
	if c.method == "apps.connections.open" {
		want = s.AppToken
	}
	switch {
	case m.serve == nil:
		return s.violate("unknown_method", c.method)
	case token != s.BotToken && token != s.AppToken:
		return "invalid_auth"
	case token != want:
		return "not_allowed_token_type"
	}
	for name := range strings.FieldsSeq(m.required) {
		if c.Get(name) == "" {
			return s.violate("invalid_arguments", c.method+" needs "+name)
		}
	}
	for name := range c.Values {
		if !strings.Contains(" token "+m.required+" "+m.optional+" ", " "+name+" ") {
			return s.violate("invalid_arguments", c.method+" takes no "+name)
		}
	}
	if limit, _ := strconv.Atoi(c.Get("limit")); limit > 999 {
		return s.violate("invalid_limit", c.method)
	}
	if id := cmp.Or(c.Get("channel"), c.Get("channel_id")); id != "" {
		c.room = s.roomByID[id]
		switch {
		case c.room == nil, c.room.kind != public && !c.room.has(BotUser):
			return "channel_not_found"
		case m.scope != ":read" && !c.room.has(BotUser):
			return "not_in_channel"
		case m.scope[0] == ':':
			m.scope = string(c.room.kind) + m.scope
		}
	}
	return s.require(c, m.scope)
}

func (s *Server) require(c *call, scope string) Fault {
	if scope == "" || slices.Contains(s.scopes, scope) {
		return ""
	}
	c.needed = scope
	return "missing_scope"
}

// pageSize is below what a client may ask for, as Slack's pages can be.
const pageSize = 100

// page answers with the items that a call's cursor and limit select.
func page[T, W any](c *call, name string, items []T, wire func(T) W) (object, Fault) {
	from, _ := strconv.Atoi(c.Get("cursor"))
	limit, _ := strconv.Atoi(c.Get("limit"))
	to, next := from+min(cmp.Or(limit, pageSize), pageSize), ""
	if to < len(items) {
		next = strconv.Itoa(to)
	}
	found := []W{}
	for _, item := range items[min(from, len(items)):min(to, len(items))] {
		found = append(found, wire(item))
	}
	return object{name: found, "has_more": next != "", "response_metadata": object{"next_cursor": next}}, ""
}
