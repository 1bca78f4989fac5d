package budget_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/runtime/budget"
)

func say(t *testing.T, b *apptest.Bot, content identity.Content, passive bool) {
	t.Helper()
	receipts, err := b.Gateway.Submit(t.Context(), gateway.Submission{Event: channels.Message{
		Room: channels.Room{Alias: identity.Alias{Realm: gateway.Sessions, ID: "s"}, Direct: true},
		From: channels.Person{Alias: identity.Alias{Realm: gateway.Users, ID: "u"}}, Key: gateway.NewKey(), Content: content, Passive: passive,
	}})
	if err != nil {
		t.Fatal(err)
	} else if !passive {
		<-receipts[0].Done
	}
}

// checkSpent fails unless the day's tokens are at least so many, and less than twice that.
func checkSpent(t *testing.T, b *apptest.Bot, least int64) {
	t.Helper()
	if spent, err := b.Journal.Spent(b.Agent.Meter.Today(), journal.Purse{Kind: journal.AccountPurse}); spent < least || spent >= 2*least || err != nil {
		t.Errorf("%d tokens are spent, want about %d: %v", spent, least, err)
	}
}

// serve answers every request alike, and counts them.
func serve(t *testing.T, answer string) (url string, calls *atomic.Int32) {
	calls = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL, calls
}

func TestRecordingsCount(t *testing.T) {
	for usage, cost := range map[string]int64{`{"total_tokens":1000}`: 1000, `{"seconds":100}`: 1500, `null`: 1200} {
		url, calls := serve(t, `{"text":"`+strings.Repeat("la ", 400)+`","usage":`+usage+`}`)
		b := apptest.Start(t, nil, apptest.Object{
			"transcription": apptest.Object{"api_base": url, "api_key": "k", "model": "m"}, "budget": apptest.Object{"daily_tokens": 1800},
		})
		for range 2 {
			say(t, b, identity.Content{Files: []identity.File{{Type: "audio/ogg", Data: []byte("OggS")}}}, false)
		}
		if checkSpent(t, b, cost); calls.Load() != 1 {
			t.Errorf("%s: %d were transcribed, want the second refused", usage, calls.Load())
		}
	}
}

func TestPicturesCount(t *testing.T) {
	url, calls := serve(t, `{"usage":{"total_tokens":90000},"data":[{"b64_json":"`+base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\n"))+`"}]}`)
	paint := modeltest.Call{Name: "generate_image", Arguments: `{"prompt":"snow","send_to_user":false}`}
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if r.Messages[len(r.Messages)-1].Role == "tool" {
			return modeltest.Reply{Text: "Done."}
		}
		return modeltest.Reply{Calls: []modeltest.Call{paint, paint}}
	})
	b := apptest.Start(t, model, apptest.Object{
		"tools": apptest.Object{"image": apptest.Object{"api_base": url, "api_key": "k", "model": "m"}}, "budget": apptest.Object{"daily_tokens": 50000},
	})
	say(t, b, identity.Content{Text: "Paint two."}, false)
	if checkSpent(t, b, 90000); calls.Load() != 1 {
		t.Errorf("%d were painted, want the second refused", calls.Load())
	}
}

func TestEmbeddingsCountAsBackgroundWork(t *testing.T) {
	server := modeltest.Start(t, modeltest.Says(""))
	path := apptest.WriteSettings(t, nil, apptest.Object{"budget": apptest.Object{"daily_tokens": 300, "daily_tokens_per_room": 1}})
	settings, err := os.ReadFile(path)
	if err != nil || os.WriteFile(path, fmt.Appendf(nil, `{"embedding":{"dense":{"provider":"openai","api_base":%q,"api_key":"k","model":"m"}},%s`, server.URL, settings[1:]), 0o600) != nil {
		t.Fatal("the settings were not written:", err)
	}
	b := apptest.Open(t, path)
	for _, want := range []error{nil, budget.ErrSpent} {
		say(t, b, identity.Content{Text: strings.Repeat("fjord ", 700)}, true)
		if err := b.Memory.Embed(t.Context()); !errors.Is(err, want) {
			t.Errorf("embedding gave %v, want %v", err, want)
		}
	}
	checkSpent(t, b, 100)
}
