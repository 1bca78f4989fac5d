package main

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/telegramtest"
)

func listeningAt(greeting string) string {
	return regexp.MustCompile(`listening on (\S+)`).FindStringSubmatch(greeting)[1]
}

// call returns the status and the body of a request, which is a POST if it has a body.
func (s shell) call(url, bearer, body string) string {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, _ := http.NewRequestWithContext(s.Context(), method, url, strings.NewReader(body)) // the URL is the gateway's own
	if bearer != "" {
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // what is cut off fails the caller's checks
	return response.Status + "\n" + string(text)
}

// searching is a model that calls one tool before it answers.
func searching(t *testing.T) *modeltest.Server {
	return modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
		reply := modeltest.Reply{Text: "It is in the blue cupboard.", Usage: modeltest.Usage{Prompt: 100, Completion: 7, CacheRead: 40}}
		if req.Messages[len(req.Messages)-1].Role != "tool" {
			reply.Text, reply.Calls = "", []modeltest.Call{{Name: "read_file", Arguments: `{"path":"zebra.txt"}`}}
		}
		return reply
	})
}

func TestMetricsFollowAQuestionAndAFailedSend(t *testing.T) {
	t.Parallel()
	telegram := telegramtest.Start(t)
	s := newShell(t, apptest.WriteSettings(t, searching(t), apptest.Object{
		"channels": []any{apptest.Channel(t, telegram, apptest.Object{"id": "tg"})}, "log": apptest.Object{"format": "json", "level": "debug"},
		"gateway": apptest.Object{"port": 0, "token": "sesame"}, "metrics": apptest.Object{"token": "gauges"}, "accounts": apptest.Object{"acme": apptest.Object{}},
	}))
	greeting, stop := s.gateway()
	url, maya := listeningAt(greeting), telegram.Person("Maya")
	s.holds(s.call(url+"/livez", "", "")+s.call(url+"/readyz", "", ""), "200 OK\nok\n200 OK\nok\n")
	var scraped string
	await := func(line string) {
		t.Helper()
		standin.Await(t, line, func() bool {
			scraped = strings.ReplaceAll(s.call(url+"/metrics", "gauges", ""), `account="default",agent="default"`, "ours")
			return strings.Contains(scraped, line+"\n")
		})
	}
	group := telegram.Group("team", true, maya)
	telegram.Say(standin.Speech{Room: group, From: maya, Text: "the zebra is out."})
	telegram.Say(standin.Speech{Room: group, From: maya, Text: "where is the zebra?", Mention: true})
	await(`vikingbot_reply_duration_seconds_count{ours,channel="tg"} 1`)
	s.holds(scraped, `speak="true",reason="mentioned"} 1`, `speak="false"`, `tokens_total{ours,model="scripted",type="input"} 200`, `type="output"} 14`,
		`tool="read_file",outcome="error"} 1`, `channel_up{ours,channel="tg"} 1`, `tokens_today{account="default"} 214`, "undistilled_messages{ours} 3",
		`queued_turns{account="acme",agent="default"} 0`, "database_up 1", "!distilling_lag_seconds{ours} 0\n", "!zebra", "!Maya")

	telegram.Refuse("sendMessage", http.StatusForbidden, "Forbidden: bot was kicked from the group chat")
	telegram.Say(standin.Speech{Room: group, From: maya, Text: "and now?", Mention: true})
	await("vikingbot_failed_sends{ours} 1")
	s.holds(s.run("outbox", "--json"), "kicked", "!cupboard")
	telegram.Refuse("sendMessage", 0, "")
	s.holds(s.run("outbox", "retry", "--all"), "1 send")
	await(`vikingbot_turns_total{ours,channel="tg",outcome="delivered"} 2`)
	s.holds(s.call(url+"/metrics", "sesame", ""), `outcome="undeliverable"} 1`, `failed_sends{account="default",agent="default"} 0`)

	_, text, _ := strings.Cut(s.call(url+"/metrics", "gauges", ""), "\n")
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("%v, %v in:\n%s", problems, err, text)
	}
	key := func(args ...string) string {
		return strings.TrimSpace(s.run(append([]string{"key", "create"}, args...)...))
	}
	s.holds(s.call(url+"/metrics", key("ann", "--agent", "acme", "--role", "admin"), ""), `account="acme"`, `!account="default"`, "!process_")
	s.holds(s.call(url+"/metrics", key("bob"), ""), "403")
	s.holds(s.call(url+"/metrics", "", ""), "401")
	s.holds(s.call(url+"/bot/v1/sessions", "gauges", ""), "401")

	stop()
	log, entries := s.logged(), 0
	for line := range strings.Lines(log) {
		if strings.Contains(line, "level") {
			entries += len(decode[struct{ Level string }](s, line).Level)
		}
	}
	if s.holds(log, "cannot be delivered", "!zebra", "!cupboard", "!sesame", "!gauges", "!test-key", "!"+decode[map[string]string](s, telegram.Settings())["token"]); entries == 0 {
		t.Error("nothing was logged as JSON")
	}
}

type span struct {
	TraceID, SpanID, ParentSpanID, Name string
	StartTimeUnixNano, EndTimeUnixNano  json.Number
	Status                              struct{ Code int }
	Attributes                          []struct {
		Key   string
		Value struct{ StringValue, IntValue string }
	}
}

func (s span) String() (text string) {
	for _, a := range s.Attributes {
		text += a.Key + "=" + cmp.Or(a.Value.StringValue, a.Value.IntValue) + "\n"
	}
	return text
}

// traced asks one question in the terminal, and returns what a collector is sent.
func traced(t *testing.T, settings func(url string) apptest.Object) (s shell, request *http.Request, body string, spans []span) {
	var mu sync.Mutex
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		data, _ := io.ReadAll(r.Body) // what is cut off does not decode
		var sent struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []span } }
		}
		if json.Unmarshal(data, &sent) == nil {
			request, body, spans = r, body+string(data)+"\n", append(spans, sent.ResourceSpans[0].ScopeSpans[0].Spans...)
		}
	}))
	s = newShell(t, apptest.WriteSettings(t, searching(t), settings(collector.URL)))
	s.run("chat", "--sender", "maya", "-m", "where is the zebra?")
	if collector.Close(); len(spans) != 6 {
		t.Fatalf("the collector has %v", spans)
	}
	if path := os.Getenv("VIKINGBOT_TEST_SPANS"); path != "" { // for other programs to read
		_ = os.WriteFile(path, []byte(body), 0o600)
	}
	return s, request, body, spans
}

func TestATurnIsTracedToLangfuseWithoutItsWords(t *testing.T) {
	t.Parallel()
	s, request, body, spans := traced(t, func(url string) apptest.Object {
		return apptest.Object{"langfuse": apptest.Object{"enabled": true, "publicKey": "pk-lf-1", "secret_key": "sk-lf-2", "base_url": url + "/"}}
	})
	if user, password, _ := request.BasicAuth(); user != "pk-lf-1" || password != "sk-lf-2" || request.URL.Path != "/api/public/otel/v1/traces" || request.Header.Get("Content-Type") != "application/json" {
		t.Errorf("it was sent as %+v", request)
	}
	s.holds(body, "!zebra", "!cupboard", "!maya", "!test-key")
	turn, named := spans[5], map[string]span{}
	for _, child := range spans[:5] {
		if named[child.Name] = child; child.ParentSpanID != turn.SpanID || child.TraceID != turn.TraceID || child.StartTimeUnixNano < turn.StartTimeUnixNano || child.EndTimeUnixNano > turn.EndTimeUnixNano {
			t.Errorf("%s is not within the turn", child.Name)
		}
		s.holds(child.String(), "session.id=room-", "user.id=peer-")
	}
	if names := slices.Sorted(maps.Keys(named)); !slices.Equal(names, []string{"chat scripted", "execute_tool read_file", "retrieval memory", "send"}) ||
		len(turn.TraceID) != 32 || len(turn.SpanID) != 16 || turn.Status.Code != 0 || named["execute_tool read_file"].Status.Code != 2 {
		t.Errorf("the spans are %s", body)
	}
	s.holds(turn.String(), "gen_ai.operation.name=invoke_agent", "vikingbot.outcome=delivered")
	s.holds(named["chat scripted"].String(), "type=generation", "gen_ai.request.model=scripted", "gen_ai.usage.input_tokens=100", "gen_ai.usage.output_tokens=7")
}

func TestTracesHoldTextOnRequest(t *testing.T) {
	t.Parallel()
	s, request, _, spans := traced(t, func(url string) apptest.Object {
		return apptest.Object{"traces": apptest.Object{"endpoint": url, "include_text": true, "headers": apptest.Object{"X-Team": "blue"}}}
	})
	s.holds(request.URL.Path+" "+request.Header.Get("X-Team"), "/v1/traces blue")
	s.holds(spans[5].String(), "input=where is the zebra?", "output=It is in the blue cupboard.")
	s.holds(spans[3].String(), `"role":"system"`, "zebra.txt")
}
