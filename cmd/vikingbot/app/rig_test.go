package app_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/modeltest"
)

type object = apptest.Object

// A house is an installation of several agents, behind its whole HTTP handler.
type house struct {
	*apptest.Bot
	t       *testing.T
	handler http.Handler
}

// parrot answers with all that it was shown, and distils each message that
// starts with "remember" or "learn" into a preference or an entity.
func parrot(r modeltest.Request) modeltest.Reply {
	_, fresh, distilling := strings.Cut(r.Prompt(), "# New messages")
	if !distilling {
		return modeltest.Reply{Text: r.Prompt()}
	}
	patches := []object{}
	for line := range strings.Lines(fresh) {
		for verb, kind := range map[string]string{": remember ": "preference", ": learn ": "entity"} {
			var number int
			if _, said, ok := strings.Cut(line, verb); ok && scan(line, &number) {
				patches = append(patches, object{"op": "add", "type": kind, "name": said, "abstract": said, "cites": []int{number}})
			}
		}
	}
	return modeltest.Reply{Text: encode(object{"patches": patches})}
}

func scan(line string, number *int) bool {
	_, err := fmt.Sscanf(line, "[%d]", number)
	return err == nil
}

func encode(value any) string {
	text, _ := json.Marshal(value) // the tests' values all encode
	return string(text)
}

func newHouse(t *testing.T, script func(modeltest.Request) modeltest.Reply, settings object) *house {
	settings["budget"] = object{"daily_tokens": 0}
	h := &house{Bot: apptest.Start(t, modeltest.Start(t, script, modeltest.Forget), settings), t: t}
	h.handler = h.Handler("test")
	return h
}

func (h *house) must(err error) {
	if h.t.Helper(); err != nil {
		h.t.Fatal(err)
	}
}

func (h *house) agent(id string) *app.App {
	return h.Agents[slices.IndexFunc(h.Agents, func(a *app.App) bool { return a.Config.ID() == id })]
}

// distil has every agent remember all that it has heard.
func (h *house) distil() {
	for _, a := range h.Agents {
		h.must(a.Distiller.CatchUp(h.t.Context(), time.Now().Add(time.Hour)))
	}
}

// A client calls one agent: with a key, or without one as the operator.
type client struct {
	*house
	agent, key string
}

func (h *house) operator(agent string) client { return client{h, agent, ""} }

// holder has a new key for the agent's whole account.
func (h *house) holder(agent, peer string, role identity.Role) client {
	key, _, err := access.CreateKey(h.t.Context(), h.agent(agent).Journal, journal.Key{Peer: peer, Role: role})
	h.must(err)
	return client{h, agent, key}
}

func (c client) at(agent string) client { return client{c.house, agent, c.key} }

// try sends a request such as "GET /health".
func (c client) try(route string, body any) (status int, text string) {
	if body == nil {
		return c.send(route, "", "")
	}
	return c.send(route, "application/json", encode(body))
}

func (c client) send(route, mediaType, payload string) (status int, text string) {
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequestWithContext(c.t.Context(), method, "http://127.0.0.1"+path, strings.NewReader(payload))
	request.RemoteAddr = "127.0.0.1:1"
	request.Header.Set("Content-Type", mediaType)
	request.Header.Set("Accept", "application/json, text/event-stream")
	if request.Header.Set(access.AgentHeader, c.agent); c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response := httptest.NewRecorder()
	c.handler.ServeHTTP(response, request)
	return response.Code, response.Body.String()
}

func (c client) do(route string, body any) string {
	c.t.Helper()
	status, text := c.try(route, body)
	if status != http.StatusOK {
		c.t.Fatalf("%s at %s: %d %s", route, c.agent, status, text)
	}
	return text
}

// chat returns the reply in a session of the user "sam".
func (c client) chat(session, message string) string {
	c.t.Helper()
	return c.do("POST /bot/v1/chat", object{"session_id": session, "user_id": "sam", "message": message})
}
