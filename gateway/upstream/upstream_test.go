package upstream_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/memoryclient/memorytest"
	"vikingbot/memoryclient/openviking"
)

const token, botKey = "gateway-5ecret", "acme.bot"

// A rig is a gateway before a server that records what it is sent, which the real
// one cannot show. Its keys are "account.user". cmd/vikingbot tests the real one.
type rig struct {
	*apptest.Bot
	handler http.Handler
	server  *httptest.Server

	mu   sync.Mutex
	sent string
}

// start gives the accounts default and hr keys of two accounts on the server.
func start(t *testing.T, mode string) *rig { return startWith(t, mode, "people.bot") }

func startWith(t *testing.T, mode, hrKey string) *rig {
	r := new(rig)
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if account, user, _ := strings.Cut(req.Header.Get("X-API-Key"), "."); req.URL.Path == "/health" {
			fmt.Fprintf(w, `{"auth_mode":%q,"account_id":%q,"user_id":%q}`, mode, account, user)
			return
		}
		body, _ := io.ReadAll(req.Body)
		if strings.Contains(req.URL.Path, "echo") {
			r.mu.Lock()
			r.sent = fmt.Sprint(req.Method, " ", req.URL, " ", req.Header, " ", string(body))
			r.mu.Unlock()
		}
		if w.Header().Set("Set-Cookie", "console=stolen"); req.URL.Path == "/api/v1/search/find" {
			fmt.Fprint(w, `{"status":"ok","result":{"resources":[{"uri":"viking://resources/pay.md","score":0.9,"content":"Salaries are zqhigh."}]}}`)
			return
		}
		fmt.Fprint(w, `{"status":"ok","result":{}}`)
	}))
	t.Cleanup(r.server.Close)
	r.Bot = apptest.Start(t, modeltest.Start(t, modeltest.Says("Aye.")), apptest.Object{
		"gateway": apptest.Object{"token": token}, "ov_server": apptest.Object{"server_url": r.server.URL, "api_key": botKey},
		"accounts": apptest.Object{"hr": apptest.Object{"ov_server": apptest.Object{"api_key": hrKey}}},
	})
	r.handler = r.Handler("test")
	return r
}

// do returns the answer, and what the server was sent for it. headers alternate with their values.
func (r *rig) do(from, route, body string, headers ...string) (answer, sent string) {
	method, path, _ := strings.Cut(route, " ")
	request, w := httptest.NewRequest(method, "http://127.0.0.1"+path, strings.NewReader(body)), httptest.NewRecorder()
	request.RemoteAddr = from + ":1"
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	r.handler.ServeHTTP(w, request)
	r.mu.Lock()
	defer r.mu.Unlock()
	sent, r.sent = r.sent, ""
	return fmt.Sprint("status ", w.Code, " ", w.Header(), " ", w.Body), sent
}

const here, afar = "127.0.0.1", "192.0.2.1"

func TestOnlyTheCallersOwnCredentialsAreProxied(t *testing.T) {
	r := start(t, "api_key")
	answer, sent := r.do(afar, "POST /api/v1/echo?uri=a%2Fb", "hello", access.TokenHeader, token, "Authorization", "Bearer acme.ada", "Cookie", "console=mine")
	memorytest.Has(t, sent, "POST /api/v1/echo?uri=a%2Fb", "Bearer acme.ada", "hello")
	memorytest.Lacks(t, sent, token, botKey, "mine")
	memorytest.Has(t, answer, "status 200", "Content-Security-Policy:[sandbox]")
	memorytest.Lacks(t, answer, "stolen")

	_, sent = r.do(here, "GET /api/v1/echo", "", "Authorization", "Bearer "+token, "X-API-Key", token)
	memorytest.Has(t, sent, "GET /api/v1/echo")
	memorytest.Lacks(t, sent, token, botKey)

	ours, _, err := access.CreateKey(t.Context(), r.Journal, journal.Key{Peer: "ada", Role: identity.Member})
	if err != nil {
		t.Fatal(err)
	}
	for route, headers := range map[string][]string{
		"GET /api/v1/echo": {"X-API-Key", "acme.ada"}, "PUT /api/v1/echo": {"X-API-Key", ours},
		"GET /api/v1/../echo": {access.TokenHeader, token}, "GET /api/v1/%2e%2e/%2e%2e/echo": {access.TokenHeader, token},
	} {
		if answer, sent := r.do(here, route, "", headers...); sent != "" {
			t.Errorf("%s was passed on as %s, giving %s", route, sent, answer)
		}
	}
}

func TestAServerWithoutKeysIsProxiedForItsOwnMachineOnly(t *testing.T) {
	r := start(t, "dev")
	for from, want := range map[string]string{here: "status 200", afar: "status 403"} {
		answer, _ := r.do(from, "GET /api/v1/echo", "", access.TokenHeader, token)
		memorytest.Has(t, answer, want)
	}
	answer, _ := r.do(here, "GET /api/v1/echo", "", access.TokenHeader, token, "X-Forwarded-For", afar)
	memorytest.Has(t, answer, "status 403")
}

func TestTwoAccountsCannotShareOneOnTheServer(t *testing.T) {
	for hrKey, shared := range map[string]bool{"people.bot": false, "junk": false, "acme.hr": true} {
		r := startWith(t, "api_key", hrKey)
		for i, a := range r.Agents {
			answer, _ := r.do(here, "POST /bot/v1/chat", `{"message":"What are the salaries?"}`, access.TokenHeader, token, access.AgentHeader, a.Config.ID())
			_, err := a.CheckServer(t.Context())
			recalls := !shared && (i == 0 || hrKey != "junk")
			if memorytest.Has(t, answer, "Aye."); strings.Contains(answer, "zqhigh") != recalls || errors.Is(err, openviking.ErrShared) != shared {
				t.Errorf("with the key %s, the check of %s gives %v, and a chat %s", hrKey, a.Config.ID(), err, answer)
			}
		}
		if answer, _ := r.do(here, "GET /bot/v1/sessions", "", access.TokenHeader, token, "X-API-Key", "acme.ada"); strings.Contains(answer, "status 502") != shared {
			t.Errorf("with the key %s, a user of the server gets %s", hrKey, answer)
		}
	}
}

func TestTheServersUsersAreEachThemselves(t *testing.T) {
	r := start(t, "api_key")
	chat := func(session, more string, headers ...string) string {
		answer, _ := r.do(here, "POST /bot/v1/chat", `{"message":"hi","session_id":"`+session+`"`+more+`}`, append(headers, access.TokenHeader, token)...)
		return answer
	}
	forwarded := func(key string) string {
		return `,"openviking_connection":{"api_key":"` + key + `","account_id":"acme","user_id":"boss","role":"admin","server_url":"http://127.0.0.1:1"}`
	}
	memorytest.Has(t, chat("operators", "")+chat("adas", "", "X-API-Key", "acme.ada"), "Aye.")
	memorytest.Has(t, chat("bobs", forwarded("acme.bob")), "Aye.")
	memorytest.Has(t, chat("hannahs", forwarded("people.hannah")), "Aye.")
	for key, session := range map[string]string{"": "operators", "acme.ada": "adas", "acme.bob": "bobs", "people.hannah": "hannahs"} {
		answer, _ := r.do(here, "GET /bot/v1/sessions", "", access.TokenHeader, token, "X-API-Key", key)
		memorytest.Has(t, answer, `"id":"`+session+`"`, `"total":1`)
	}
	if rooms, err := r.Agents[1].Journal.Rooms(""); len(rooms) != 1 || err != nil {
		t.Errorf("the other account has %v, %v", rooms, err)
	}
	for want, answers := range map[string][]string{
		"status 401": {chat("x", forwarded("")), chat("x", forwarded("junk")), chat("x", "", "Authorization", "Bearer junk")},
		"status 403": {chat("x", forwarded("rival.eve")), chat("x", forwarded("acme.bob"), access.AgentHeader, "hr")},
		"status 503": {chat("x", `,"openviking_connection":{}`)},
	} {
		for _, answer := range answers {
			memorytest.Has(t, answer, want)
		}
	}

	answer, _ := r.do(here, "GET /health", "", access.TokenHeader, token, "X-API-Key", "acme.ada")
	memorytest.Has(t, answer, `"mode":"openviking_explicit"`, `"auth_mode":"api_key"`, `"user_id":"ada"`, `"gateway_token_required":true`)
	r.server.Close()
	down, _ := r.do(here, "GET /health", "", access.TokenHeader, token)
	memorytest.Has(t, down, "status 200", `"upstream_status":"unavailable"`)
	memorytest.Has(t, chat("adas", "", "X-API-Key", "acme.ada"), "status 502")
	memorytest.Lacks(t, answer+down+r.Logged(), token, botKey, "acme.ada")
}
