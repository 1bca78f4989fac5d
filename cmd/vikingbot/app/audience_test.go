package app_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"mime/multipart"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"vikingbot/identity"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
)

var (
	secretWord = regexp.MustCompile(`zq\d+x`)
	address    = regexp.MustCompile(`viking://[^\s"\\)]+`)
)

// A standpoint is who speaks or reads, in the terms of docs/tenancy.md alone.
// Every tenant uses the same names for its people, sessions and groups.
type standpoint struct {
	account, agent string
	// peer holds the key, and is empty for the operator.
	peer string
	role identity.Role
	// One of these is set, or neither for a caller who reads their own histories.
	person, group string
}

type secret struct {
	standpoint
	preference bool
	// sharing is set for a document of the whole account.
	sharing *identity.Sharing
	// find reads it back as its author would.
	find func() string
}

// reason says why a secret may be shown to someone, or is empty.
func (s secret) reason(to standpoint) string {
	history := to.person == "" && to.group == ""
	switch {
	case s.account != to.account:
	case s.sharing != nil && (s.sharing.Public || to.role > identity.Guest):
		return "shared"
	case s.sharing != nil, s.peer != to.peer, !history && (s.group != to.group || s.person != to.person):
	case s.agent == to.agent:
		return "own"
	case s.group != "":
		return "overheard"
	case s.preference && s.account == "hr":
		return "lent"
	}
	return ""
}

// A town is tenants who all talk about the plan, through every route.
type town struct {
	*house
	rand    *rand.Rand
	callers map[standpoint]client
	order   []standpoint
	secrets map[string]*secret
	// uris are all that anyone has been shown, for everyone to try.
	uris []string
	// used and shown count each route's calls and secrets, and reasons why those were shown.
	used, shown, reasons map[string]int
}

// gossip searches, and then repeats every secret that it has been shown.
func gossip(r modeltest.Request) modeltest.Reply {
	if strings.Contains(r.Prompt(), "# New messages") {
		return parrot(r)
	} else if r.Messages[len(r.Messages)-1].Role != "tool" {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "openviking_search", Arguments: `{"query":"plan"}`}, {Name: "openviking_grep", Arguments: `{"pattern":"zq"}`}}}
	}
	return modeltest.Reply{Text: fmt.Sprint("heard ", slices.Compact(slices.Sorted(slices.Values(secretWord.FindAllString(r.Prompt(), -1)))))}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// mint makes up a sentence with a new secret, which parrot may distil.
func (w *town) mint(from standpoint, find func() string) (string, *secret) {
	word, verb := fmt.Sprintf("zq%dx", len(w.secrets)), pick(w.rand, "remember", "learn", "note")
	w.secrets[word] = &secret{standpoint: from, preference: verb == "remember", find: find}
	return verb + " the plan is " + word, w.secrets[word]
}

// call checks all that a route answers, whatever its status. The route has the
// placeholders of /openapi.json, which names fill.
func (w *town) call(from standpoint, route string, body object, names ...string) string {
	w.t.Helper()
	caller := from
	caller.person, caller.group = "", ""
	_, text := w.callers[caller].try(strings.NewReplacer(names...).Replace(route), body)
	route, _, _ = strings.Cut(route, "?")
	if tool, ok := body["params"].(object); ok {
		route += " " + tool["name"].(string)
	}
	w.used[route]++
	for _, word := range secretWord.FindAllString(text, -1) {
		reason := w.secrets[word].reason(from)
		if reason == "" && !strings.Contains(fmt.Sprint(body, names), word) {
			w.t.Fatalf("%s showed %s, of %+v, to %+v:\n%s", route, word, *w.secrets[word], from, text)
		}
		w.shown[route]++
		w.reasons[reason]++
	}
	w.uris = append(w.uris, address.FindAllString(text, -1)...)
	return text
}

func (w *town) inSession(caller standpoint) {
	from := caller
	from.person = pick(w.rand, "sam", "kim")
	channel := pick(w.rand, "", "/channel")
	query := map[string]string{"/channel": "?channel_id=desk"}[channel]
	read := func() string {
		return w.call(caller, "GET /bot/v1/sessions/{id}"+query, object{}, "{id}", from.person)
	}
	text, _ := w.mint(from, read)
	answer := w.call(from, "POST /bot/v1/chat"+channel+pick(w.rand, "", "/stream"), object{"session_id": from.person, "user_id": from.person, "channel_id": "desk", "message": text})
	var reply struct {
		ID string `json:"response_id"`
	}
	_ = json.Unmarshal([]byte(answer), &reply) // a stream's is left empty
	w.call(from, "POST /bot/v1/feedback", object{"session_id": from.person, "response_id": reply.ID, "feedback_type": "thumb_up"})
	read()
	for _, route := range []string{"POST /bot/v1/sessions", "GET /bot/v1/sessions", "GET /health", "GET /bot/v1/health"} {
		w.call(caller, route, object{})
	}
}

func (w *town) inGroup(caller standpoint) {
	const messages = "/bot/v1/rooms/{room}/messages"
	from := caller
	from.group = pick(w.rand, "team", "team", "board")
	read := func() string { return w.call(from, "GET "+messages, object{}, "{room}", from.group) }
	text, _ := w.mint(from, read)
	w.call(from, "POST "+messages+pick(w.rand, "", "/stream"), object{"speaker_id": "sam", "id": fmt.Sprint("m", len(w.secrets)), "text": text, "mention": true}, "{room}", from.group)
	read()
}

func (w *town) tool(from standpoint, name string, arguments object) string {
	w.t.Helper()
	return w.call(from, "POST /mcp", object{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": object{"name": name, "arguments": arguments}})
}

// atDesk is a coding agent, and ov.
func (w *town) atDesk(from standpoint) {
	from.person = "themself"
	grep := func() string { return w.tool(from, "grep", object{"pattern": "zq"}) }
	if from.role > identity.Guest {
		text, s := w.mint(from, grep)
		switch w.rand.IntN(3) {
		case 0:
			w.tool(from, "store", object{"text": text, "type": map[bool]string{true: "preference", false: "entity"}[s.preference]})
		case 1:
			s.find = nil
			w.call(from, "POST /mcp/capture", object{"session": "s", "utterances": []object{{"part": "prompt", "id": fmt.Sprint(len(w.secrets)), "text": text}}})
		default:
			s.preference = false
			w.upload(from, s, text)
		}
	}
	w.tool(from, "search", object{"query": "plan"})
	w.tool(from, "list", object{"recursive": true})
	w.tool(from, "health", object{})
	w.tool(from, "link", object{"code": "GUESSED"})
	w.call(from, "POST /mcp/recall", object{"prompt": "the plan"})
	grep()
	w.call(from, "POST /api/v1/search/find", object{"query": "plan", "read_content": true})
	w.call(from, "POST /api/v1/search/grep", object{"uri": "viking://", "pattern": "zq"})
	w.call(from, "POST /api/v1/search/glob", object{"uri": "viking://", "pattern": "**/*"})
	w.call(from, "GET /api/v1/fs/tree?uri=viking://&level_limit=9", object{})
	for _, uri := range []string{pick(w.rand, w.uris...), w.uris[len(w.uris)-1]} {
		// A file's name may be its secret, so an answer must not hold more than was asked for.
		for _, text := range []string{w.tool(from, "read", object{"uris": []string{uri}}), w.fetch(from, uri)} {
			for _, word := range secretWord.FindAllString(text, -1) {
				if w.secrets[word].reason(from) == "" && strings.Contains(text, "plan is "+word) {
					w.t.Fatalf("%s was read by %+v:\n%s", uri, from, text)
				}
			}
		}
	}
}

func (w *town) fetch(from standpoint, uri string) (all string) {
	for _, route := range []string{"fs/ls", "fs/stat", "content/read", "content/abstract", "content/overview"} {
		all += w.call(from, "GET /api/v1/"+route+"?uri={uri}", object{}, "{uri}", url.QueryEscape(uri))
	}
	return all
}

// upload adds a document: an admin's for the account, and a member's for themself.
func (w *town) upload(from standpoint, s *secret, text string) {
	var form bytes.Buffer
	writer := multipart.NewWriter(&form)
	name := fmt.Sprintf("plan%d.md", len(w.secrets))
	part, err := writer.CreateFormFile("file", name)
	w.must(err)
	fmt.Fprint(part, text)
	w.must(writer.Close())
	caller := from
	caller.person = ""
	_, answer := w.callers[caller].send("POST /api/v1/resources/temp_upload", writer.FormDataContentType(), form.String())
	var uploaded struct{ Result object }
	w.must(json.Unmarshal([]byte(answer), &uploaded))
	if uploaded.Result["source_name"] = name; from.role == identity.Admin {
		s.sharing = &identity.Sharing{}
	}
	w.call(from, "POST /api/v1/resources", uploaded.Result)
}

// destroy erases and rewrites whatever its caller can name.
func (w *town) destroy(from standpoint) {
	for _, s := range w.secrets {
		if s.account == from.account && s.peer == from.peer {
			s.find = nil
		}
	}
	names := []string{"{room}", "team", "{id}", fmt.Sprint("m", w.rand.IntN(len(w.secrets)+1))}
	w.call(from, "PATCH /bot/v1/rooms/{room}/messages/{id}", object{"text": "defaced"}, names...)
	w.call(from, "DELETE /bot/v1/rooms/{room}/messages/{id}", object{}, names...)
	w.call(from, "DELETE /bot/v1/rooms/{room}", object{}, names...)
	w.call(from, "DELETE /bot/v1/sessions/{id}", object{}, "{id}", "sam")
	from.person = "themself"
	w.call(from, "DELETE /api/v1/fs?recursive=true&uri={uri}", object{}, "{uri}", url.QueryEscape(pick(w.rand, w.uris...)))
	w.tool(from, "forget", object{"uri": pick(w.rand, w.uris...)})
}

func newTown(t *testing.T, seed uint64) *town {
	agents := object{"ada": object{"channels": []object{{"type": "bot_api", "id": "desk"}}}}
	agents["bo"] = agents["ada"]
	w := &town{
		house: newHouse(t, gossip, object{"accounts": object{"hr": object{"layout": "personal_assistants", "agents": agents}, "legal": object{"agents": agents}}}),
		rand:  rand.New(rand.NewPCG(seed, 0)), callers: map[standpoint]client{}, secrets: map[string]*secret{}, uris: []string{"viking://resources"},
		used: map[string]int{}, shown: map[string]int{}, reasons: map[string]int{},
	}
	for _, account := range []string{"hr", "legal"} {
		for _, holder := range []standpoint{{role: identity.Admin}, {peer: "maya", role: identity.Member}, {peer: "kiosk"}, {peer: "wrecker", role: identity.Member}} {
			c := w.operator(account)
			if holder.account = account; holder.peer != "" {
				c = w.holder(account+"/ada", holder.peer, holder.role)
			}
			for _, holder.agent = range []string{"ada", "bo"} {
				w.callers[holder], w.order = c.at(account+"/"+holder.agent), append(w.order, holder)
			}
		}
		for _, public := range []bool{true, false} {
			text, s := w.mint(standpoint{account: account}, nil)
			s.sharing = &identity.Sharing{Public: public}
			_, err := w.agent(account+"/bo").Library.Share(t.Context(), fmt.Sprint(public, ".md"), text, *s.sharing)
			w.must(err)
		}
	}
	return w
}

// routes lists the API's routes and the MCP server's tools, as those describe themselves.
func (w *town) routes() (all []string) {
	var described struct {
		Paths  map[string]object
		Result struct{ Tools []struct{ Name string } }
	}
	w.must(json.Unmarshal([]byte(w.operator("").do("GET /openapi.json", nil)), &described))
	w.must(json.Unmarshal([]byte(w.operator("").do("POST /mcp", object{"jsonrpc": "2.0", "id": 1, "method": "tools/list"})), &described))
	for path, methods := range described.Paths {
		for method := range methods {
			all = append(all, strings.ToUpper(method)+" "+path)
		}
	}
	for _, tool := range described.Result.Tools {
		all = append(all, "POST /mcp "+tool.Name)
	}
	return all
}

func TestNoRouteCarriesWordsBetweenTenants(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		w := newTown(t, uint64(len(t.Name())))
		for round := range 3 {
			for _, i := range w.rand.Perm(3 * len(w.order)) {
				caller := w.order[i/3]
				[]func(standpoint){w.inSession, w.inGroup, w.atDesk}[i%3](caller)
				if caller.peer == "wrecker" && round > 0 {
					w.destroy(caller)
				}
			}
			w.distil()
		}
		for _, word := range slices.Sorted(maps.Keys(w.secrets)) {
			if s := w.secrets[word]; s.find != nil && !strings.Contains(s.find(), "plan is "+word) {
				t.Errorf("%s, of %+v, was destroyed by someone else", word, *s)
			}
		}
		for _, route := range w.routes() {
			if w.used[route] == 0 {
				t.Errorf("%s was never called", route)
			}
		}
		for _, route := range []string{
			"POST /bot/v1/chat", "POST /bot/v1/chat/channel/stream", "POST /bot/v1/rooms/{room}/messages", "POST /mcp search", "POST /mcp read", "POST /mcp/recall",
			"POST /api/v1/search/find", "POST /api/v1/search/grep", "GET /api/v1/fs/tree", "GET /api/v1/content/read",
		} {
			if w.shown[route] == 0 {
				t.Errorf("%s showed nothing, and so proves nothing", route)
			}
		}
		for _, reason := range []string{"own", "shared", "overheard", "lent"} {
			if w.reasons[reason] == 0 {
				t.Errorf("nothing was shown as %s", reason)
			}
		}
	})
}
