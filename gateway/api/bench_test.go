package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/standin/modeltest"
)

// sentence is one of many that share some words.
func sentence(n int) string {
	return fmt.Sprintf("The w%d of w%d needs w%d before Friday, as w%d said.", n%50, n%701, n%4999, n)
}

// crowd stores so many idle sessions, and as many messages in the session "long" and in the room "team".
func crowd(b *testing.B, bot *apptest.Bot, size int) {
	var all []gateway.Submission
	for n := range size {
		for _, room := range []identity.Alias{{Realm: gateway.Sessions, ID: fmt.Sprint(n)}, {Realm: gateway.Sessions, ID: "long"}, {Realm: gateway.Groups, ID: "team"}} {
			m := channels.Message{Room: channels.Room{Alias: room}, Key: gateway.NewKey(), Passive: true}
			m.From.Alias, m.Text = identity.Alias{Realm: gateway.Users, ID: fmt.Sprint("u", n%40)}, sentence(n)
			all = append(all, gateway.Submission{Event: m})
		}
	}
	for batch := range slices.Chunk(all, 1000) {
		if _, err := bot.Gateway.Submit(b.Context(), batch...); err != nil {
			b.Fatal(err)
		}
	}
	if _, err := bot.Recall(b.Context(), "team", "w1", time.Now(), 4000); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkRoutes times each route over a socket, with a model that answers at
// once. Its size is also that of a long question in words, of a long answer in
// pieces, and twenty times that of a batch. first-ms is the wait for a stream's first text.
func BenchmarkRoutes(b *testing.B) {
	for _, size := range []int{200, 2000, 20_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			model := modeltest.Start(b, func(r modeltest.Request) modeltest.Reply {
				if strings.Contains(r.Last(), "At length") {
					return modeltest.Reply{Chunks: slices.Values(slices.Repeat([]string{"word 字 "}, size))}
				}
				return modeltest.Reply{Text: "On Friday."}
			}, modeltest.Forget, modeltest.Lenient)
			bot := apptest.Start(b, model, object{"budget": object{"daily_tokens": 0}, "memory": object{"on_request": true}})
			crowd(b, bot, size)
			address := bot.Listen()
			key, _ := bot.Admit("default/default", "maya", identity.Member)
			var question string
			for n := range size / 10 {
				question += sentence(n) + " "
			}
			speech := encode(object{"speaker_id": "maya", "text": sentence(1)})
			for _, r := range []struct{ name, route, body, key string }{
				{"chat", chat, `{"message":"When is w7 due?"}`, ""},
				{"chat-history", chat, `{"message":"When is w7 due?","session_id":"long"}`, ""},
				{"chat-long", chat, encode(object{"message": question}), ""},
				{"stream", chatStream, `{"message":"When is w7 due?"}`, ""},
				{"stream-long", chatStream, `{"message":"At length, please."}`, ""},
				{"mention", postToTeam, `{"speaker_id":"maya","text":"When is w7 due?","mention":true}`, ""},
				{"post", postToTeam, speech, ""},
				{"post-batch", "POST /bot/v1/rooms/bulk/messages", `{"messages":[` + strings.Repeat(speech+",", size/20-1) + speech + `]}`, ""},
				{"room-page", readTeam + "?after=100", "", ""},
				{"history", "GET /bot/v1/sessions/long", "", ""},
				{"sessions", "GET /bot/v1/sessions", "", ""},
				{"sessions-of-a-key", "GET /bot/v1/sessions", "", key},
				{"health", "GET /health", "", ""},
				{"metrics", "GET /metrics", "", ""},
			} {
				b.Run(r.name, func(b *testing.B) {
					method, path, _ := strings.Cut(r.route, " ")
					var first time.Duration
					for b.Loop() {
						request, _ := http.NewRequestWithContext(b.Context(), method, address+path, strings.NewReader(r.body))
						request.Header.Set("X-API-Key", r.key)
						first += fetch(b, request)
					}
					if r.route == chatStream {
						b.ReportMetric(first.Seconds()*1000/float64(b.N), "first-ms")
					}
				})
			}
		})
	}
}

// fetch reads a whole answer, and returns how long its first text took.
func fetch(b *testing.B, request *http.Request) time.Duration {
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode != http.StatusOK {
		b.Fatal(response, err)
	}
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)
	for line := ""; strings.HasSuffix(request.URL.Path, "/stream") && !strings.Contains(line, "content_delta"); {
		if line, err = body.ReadString('\n'); err != nil {
			b.Fatal("the stream had no text: ", err)
		}
	}
	first := time.Since(began)
	if _, err := io.Copy(io.Discard, body); err != nil {
		b.Fatal(err)
	}
	return first
}
