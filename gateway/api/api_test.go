package api_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"vikingbot/gateway"
	"vikingbot/gateway/api"
	"vikingbot/internal/standin/modeltest"
)

const token = "open-sesame"

var (
	withToken = object{"gateway": object{"port": 0, "token": token}}
	// downChannel lacks its credentials, and so never connects to anything.
	downChannel = []object{{"type": "telegram"}}
)

func TestF32HealthShowsAChannelThatIsDown(t *testing.T) {
	r := start(t, nil, nil)
	r.call(200, "GET /health", nil).is("", `{"status":"ok","healthy":true,"version":"1.2.3","gateway":"vikingbot","mode":"standalone",
		"upstream_configured":false,"upstream_source":null,"upstream_api_key_source":null,"gateway_token_required":false,"channels":[],
		"auth_mode":"operator","account_id":"default","user_id":"user","role":"admin"}`)
	r.call(200, "GET /bot/v1/health", nil).has("channels status timestamp version").is("status", `"healthy"`)
	r = start(t, nil, object{"channels": downChannel})
	r.call(200, "GET /health", nil).is("healthy", "false").is("status", `"degraded"`).is("channels.*.id", `["telegram"]`).says("channels.0.problems", "token")
	r.call(200, "GET /bot/v1/health", nil).is("status", `"unhealthy"`).is("channels.*.type", `["telegram"]`)
}

func TestTokenGuardsEveryRoute(t *testing.T) {
	r := start(t, nil, withToken)
	routes := []string{"GET /openapi.json", "GET /api/v1/fs/ls", "GET /nowhere"}
	for path, methods := range r.call(200, "GET /openapi.json", nil, "X-Gateway-Token", token).at("paths").raw.(object) {
		for method := range methods.(object) {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	if len(routes) != 3+17 {
		t.Errorf("the routes are %q", routes)
	}
	for _, route := range routes {
		if e := r.send(route, nil); e.status != 401 || e.header.Get("X-VikingBot-Gateway") != "true" {
			t.Errorf("%s: %d with %v", route, e.status, e.header)
		}
		r.call(403, route, nil, "X-Gateway-Token", token+"x").says("detail", "bot.gateway.token")
	}
	r.call(401, "GET /health", nil, "Authorization", "Bearer another-key")
	r.call(200, "GET /health", nil, "Authorization", "bearer "+token).is("gateway_token_required", "true")
	r.call(200, "GET /health", nil, "X-Gateway-Token", token, "Authorization", "Bearer another-key", "Host", "bot.example", "Via", "1.1 proxy")
}

// elsewhere has every request seem to come from another machine.
func elsewhere(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.RemoteAddr = "192.0.2.1:4000"
		handler.ServeHTTP(w, r)
	})
}

func TestWithoutATokenOnlyLocalCallersAreServed(t *testing.T) {
	r := start(t, nil, nil)
	for _, header := range [][]string{
		{"Host", "localhost:18790"}, {"Host", "[::1]:18790"}, {"Host", "127.0.0.1"}, {"Origin", r.server.URL}, {"Sec-Fetch-Site", "none"}, {"X-Gateway-Token", "unneeded"},
	} {
		r.call(200, "GET /health", nil, header...)
	}
	for _, header := range [][]string{
		{"Host", "bot.example"}, {"Host", "localhost.example"}, {"Host", "127.0.0.1.example:80"},
		{"Origin", "https://site.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		{"Forwarded", "for=192.0.2.1"}, {"X-Forwarded-For", "127.0.0.1"}, {"x-forwarded-proto", "https"}, {"Via", "1.1 proxy"}, {"X-Real-IP", "192.0.2.1"},
	} {
		r.call(403, "GET /bot/v1/sessions", nil, header...).says("detail", "set bot.gateway.token")
	}
	r.serve(elsewhere(api.New(r.options())))
	r.call(403, "GET /health", nil).says("detail", "another machine")
}

func TestWhatNeedsAnUpstreamSaysSo(t *testing.T) {
	r := start(t, nil, withToken)
	forwarded := object{"message": "hi", "openviking_connection": object{"api_key": "k"}}
	r.call(503, chat, forwarded, "X-Gateway-Token", token).says("detail", "standalone")
	r.serve(elsewhere(api.New(r.options())))
	r.call(403, chat, forwarded, "X-Gateway-Token", token)
}

func TestUnknownRoutesAreRefusedInJSON(t *testing.T) {
	r := start(t, nil, nil)
	r.call(404, "GET /docs", nil).says("detail", "/openapi.json")
	r.call(405, "GET /bot/v1/chat", nil)
}

func TestBadRequestsNameThePlaceAndEchoNothing(t *testing.T) {
	r := start(t, nil, nil)
	const feedback, url = "POST /bot/v1/feedback", `["body","images",0,"image_url","url"]`
	good := object{"speaker_id": "a", "text": "fine"}
	for _, c := range []struct {
		route        string
		body         any
		place, cause string
	}{
		{chat, nil, `["body"]`, "required"},
		{chat, "{\n\"message\": SECRET}", `["body"]`, "line 2, column 12"},
		{chat, `{"message": "SECRET`, `["body"]`, "invalid JSON"},
		{chat, "{\"message\": \"SECRET caf\xe9\"}", `["body"]`, "UTF-8"},
		{chat, `["SECRET"]`, `["body"]`, "object"},
		{chat, `{"context":[` + strings.Repeat("0,", 100_000) + "0]}", `["body"]`, "at most 100000"},
		{chat, object{"message": " \x00\n"}, `["body","message"]`, "blank"},
		{chatStream, object{"message": []string{"SECRET"}}, `["body","message"]`, "string"},
		{chat, object{"message": "SECRET" + strings.Repeat("é", gateway.MaxTextChars)}, `["body","message"]`, "200000"},
		{chat, object{"message": "hi", "context": []string{"SECRET"}}, `["body","context"]`, "<= 0"},
		{chat, object{"message": "hi", "session_id": strings.Repeat("SECRET", 50)}, `["body","session_id"]`, "256"},
		{chat, object{"message": "hi", "user_id": "SECRET\r\n"}, `["body","user_id"]`, "control"},
		{chat, withImages("http://example.com/SECRET"), url, "https"},
		{chat, withImages("https://me:SECRET@example.com/"), url, "credentials"},
		{chat, withImages(dataURL("image/SECRET", png)), url, "image/png"},
		{chat, withImages(dataURL("image/gif", png)), url, "declares"},
		{chat, withImages("data:image/png;base64,SECRET!"), url, "base64"},
		{chat, withImages(dataURL("image/png", png+strings.Repeat("x", 10<<20))), url, "10 MiB"},
		{chat, withImages("a", "b", "c", "d", "e"), `["body","images"]`, "<= 4"},
		{chat, `{"images":[{"type":"image_url","image_url":{"url":"a"},"size":"SECRET"}]}`, `["body","images",0,"size"]`, "unexpected"},
		{feedback, object{"session_id": "s", "response_id": "r", "feedback_type": "rating"}, `["body","feedback_score"]`, "rating"},
		{feedback, object{"session_id": "s", "response_id": "r", "feedback_type": "SECRET"}, `["body","feedback_type"]`, "thumb_up"},
		{feedback, object{"session_id": "s", "feedback_type": "thumb_up"}, `["body","response_id"]`, "required"},
		{postToTeam, object{"text": "SECRET"}, `["body","speaker_id"]`, "blank"},
		{postToTeam, object{"speaker_id": "a", "text": "hi", "time": "SECRET"}, `["body","time"]`, "RFC 3339"},
		{postToTeam, object{"messages": []object{good, {"speaker_id": "a"}}}, `["body","messages",1,"text"]`, "required"},
		{postToTeam, object{"messages": []object{good, {"speaker_id": "a", "text": " "}}}, `["body","messages",1,"text"]`, "blank"},
		{postToTeam, object{"messages": []object{good}, "text": "SECRET"}, `["body","messages"]`, "not both"},
		{postToTeam, batchOf(1001, "SECRET"), `["body","messages"]`, "1000"},
		{postToTeam + "?wait=SECRET", good, `["query","wait"]`, "true, false"},
		{"POST /bot/v1/rooms/SECRET%FF/messages", good, `["path","room"]`, "control"},
		{readTeam + "?limit=0", nil, `["query","limit"]`, ">= 1"},
	} {
		got := r.call(422, c.route, c.body).has("detail")
		if got.at("detail.0").has("loc msg type").is("loc", c.place).says("msg", c.cause); strings.Contains(got.String(), "SECRET") {
			t.Errorf("the input is echoed: %.300s", got)
		}
	}
	if rooms, err := r.Journal.Rooms(""); len(rooms) > 0 || err != nil {
		t.Errorf("stored %v, %v", rooms, err)
	}
}

func TestBodiesAreTakenAsToolsSendThem(t *testing.T) {
	r := start(t, nil, nil)
	r.call(200, postToTeam, "\uFEFF{\r\n\"speaker_id\":\"a\",\"text\":\"café\",\"time\":\"2026-03-02 09:14:00+01:00\"}\r\n", "Content-Type", "application/x-www-form-urlencoded")
	r.call(200, readTeam, nil).is("messages.*.text", `["café"]`).is("messages.0.time", `"2026-03-02T08:14:00.000Z"`)
	r.call(200, postToTeam, object{"speaker_id": "a", "text": strings.Repeat(`",`, gateway.MaxTextChars/2)})
	r.call(200, postToTeam, batchOf(1000, "m")).is("messages.999.stored", "true")
	r.call(200, postToTeam, `{"messages":[]}`).is("messages", "[]")
}

// promise starts a request with a body of some length, and sends one byte of it.
func (r *rig) promise(length int) (status int) {
	conn, err := net.Dial("tcp", r.server.Listener.Addr().String())
	if err != nil {
		r.tb.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n{", postToTeam, length)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		r.tb.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestLongAndSlowBodiesAreRefused(t *testing.T) {
	r := start(t, nil, nil)
	if status := r.promise(16<<20 + 1); status != 413 {
		t.Errorf("a long body got %d", status)
	}
	r.serve(api.NewWithin(r.options(), time.Millisecond, time.Hour, time.Hour))
	if status := r.promise(100); status != 408 {
		t.Errorf("a slow body got %d", status)
	}
}

func BenchmarkFirstRequest(b *testing.B) {
	r := start(b, nil, nil)
	request := httptest.NewRequest(http.MethodGet, "http://localhost/health", nil)
	request.RemoteAddr = "127.0.0.1:1"
	for b.Loop() {
		api.New(r.options()).ServeHTTP(httptest.NewRecorder(), request)
	}
}

func BenchmarkChat(b *testing.B) {
	r := start(b, modeltest.Says("Hello."), object{"budget": object{"daily_tokens": 0}}, modeltest.Forget)
	for b.Loop() {
		r.call(200, chat, `{"message":"hi","session_id":"s","user_id":"ann"}`).is("message", `"Hello."`)
	}
}

func BenchmarkChatStream(b *testing.B) {
	r := start(b, modeltest.Says("Hello."), object{"budget": object{"daily_tokens": 0}}, modeltest.Forget)
	for b.Loop() {
		r.send(chatStream, `{"message":"hi","session_id":"s","user_id":"ann"}`).rest().is("-1.data.content", `"Hello."`)
	}
}

func BenchmarkBatch(b *testing.B) {
	r, batch := start(b, nil, nil), encode(batchOf(1000, "PREFIX"))
	for i := 0; b.Loop(); i++ {
		r.call(200, postToTeam, strings.ReplaceAll(batch, "PREFIX", fmt.Sprint(i, "-"))).is("messages.999.stored", "true")
	}
	b.ReportMetric(float64(1000*b.N)/b.Elapsed().Seconds(), "messages/s")
}
