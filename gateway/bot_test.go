package gateway_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/telegramtest"
)

func TestMain(m *testing.M) {
	apptest.Init()
	goleak.VerifyTestMain(m)
}

// An office is the whole bot in one Telegram group, through the real SDK.
type office struct {
	*apptest.Bot
	t          *testing.T
	telegram   *telegramtest.Server
	room, alex identity.Alias
}

func newOffice(t *testing.T, model *modeltest.Server, more ...apptest.Object) *office {
	o := &office{t: t, telegram: telegramtest.Start(t)}
	o.alex = o.telegram.Person("Alex")
	o.room = o.telegram.Group("launch", true, o.alex)
	o.Bot = apptest.Start(t, model, apptest.Object{"channels": append(more, apptest.Channel(t, o.telegram, apptest.Object{"engage": "mention"}))})
	t.Cleanup(func() {
		violations := o.telegram.Violations()
		if model != nil {
			violations = append(violations, model.Violations()...)
		}
		if len(violations) > 0 {
			t.Errorf("violations: %q", violations)
		}
	})
	return o
}

func (o *office) say(s standin.Speech) {
	s.Room = o.room
	o.telegram.Say(s)
	standin.Await(o.t, "the message to be stored", o.telegram.Settled)
}

// posts returns the bot's posts, once it has no more to make.
func (o *office) posts() (texts []string) {
	o.AwaitIdle()
	for _, post := range o.telegram.Posts(o.room) {
		texts = append(texts, post.Text)
	}
	return texts
}

func (o *office) ask(question string) []string {
	o.say(standin.Speech{From: o.alex, Text: question, Mention: true})
	return o.posts()
}

func TestTheMorning(t *testing.T) {
	echo := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: r.Last()} })
	for name, model := range map[string]*modeltest.Server{"with a model": echo, "without": nil} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, model)
			// The question names the date, so that the test passes at any hour.
			morning := time.Now().UTC().Truncate(24 * time.Hour).Add(-15 * time.Hour)
			maya, chris := o.telegram.Person("Maya"), o.telegram.Person("Chris")
			o.say(standin.Speech{From: maya, Time: morning, Text: "The demo moved to Friday."})
			o.say(standin.Speech{From: chris, Time: morning.Add(time.Minute), Text: "Login is a release blocker."})
			o.say(standin.Speech{From: o.alex, Time: morning.Add(time.Hour), Text: "I am in a client meeting."})
			calls := len(echo.Requests())
			if o.Restart(); len(o.posts()) > 0 || model != nil && calls > 0 {
				t.Fatal("it did not stay silent")
			}
			posts := o.ask("What changed on " + morning.Format(time.DateOnly) + "?")
			if len(posts) != 1 {
				t.Fatalf("posted %q", posts)
			} else if model != nil {
				standin.Holds(t, posts[0], "09:00 Maya: The demo moved", "09:01 Chris: Login is", "10:00 Alex: I am")
			} else {
				day := morning.Format("Mon 2 Jan 2006")
				standin.Holds(t, posts[0], "only quoting", "Maya ("+day+" 09:00): The demo moved", "Chris ("+day+" 09:01): Login is", "Alex ("+day+" 10:00): I am")
			}
			standin.Holds(t, o.Logged(), "!Friday", "!"+o.telegram.Token, "!level=ERROR")
		})
	}
}

func TestF1F4LongReplyArrivesWhole(t *testing.T) {
	var code string
	for i := range 500 {
		code += fmt.Sprintf("if a < %d {}\n", i)
	}
	for name, c := range map[string]struct{ markdown, shown string }{
		"code":  {"```go\n" + code + "```", code},
		"emoji": {strings.Repeat("😀好", 2750), strings.Repeat("😀好", 2750)},
	} {
		t.Run(name, func(t *testing.T) {
			posts := newOffice(t, modeltest.Start(t, modeltest.Says(c.markdown))).ask("go on")
			if got := strings.Join(posts, ""); len(posts) < 2 || strings.ReplaceAll(got, "\n", "") != strings.ReplaceAll(c.shown, "\n", "") {
				t.Errorf("%d parts of %d bytes in all", len(posts), len(got))
			}
		})
	}
}

func search(query string) modeltest.Call {
	return modeltest.Call{Name: "openviking_search", Arguments: `{"query":"` + query + `"}`}
}

func results(r modeltest.Request) (texts []string) {
	for _, m := range r.Messages {
		if m.Role == "tool" {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func TestF25CallsThatShareAnIndexRunOnceEach(t *testing.T) {
	var stream string
	for i, arguments := range []string{`{"query":"apples"}`, `{"query":"zebras"}`, `{"query":`} {
		stream += fmt.Sprintf(`data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c%d","type":"function","function":{"name":"openviking_search","arguments":%q}}]}}]}`+"\n\n", i, arguments)
	}
	stream += `data: {"choices":[{"delta":{},"finish_reason":"tool_calls"}]}` + "\n\ndata: [DONE]\n\n"
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if len(results(r)) == 0 {
			return modeltest.Reply{Raw: stream}
		}
		return modeltest.Reply{Text: "ok"}
	})
	newOffice(t, model).ask("any apples?")
	got := results(model.Requests()[1])
	if len(got) != 3 {
		t.Fatalf("results: %q", got)
	}
	standin.Holds(t, got[0], "apples")
	standin.Holds(t, got[1], "Nothing found")
	standin.Holds(t, got[2], "not run")
}

func TestF26F27TurnGoesOnFromItsStoredSteps(t *testing.T) {
	t.Parallel() // the shutdown waits out its grace
	var restarted atomic.Bool
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		switch {
		case len(results(r)) == 0:
			return modeltest.Reply{Reasoning: "I should look.", Calls: []modeltest.Call{search("apples")}}
		case !restarted.Load():
			return modeltest.Reply{Status: http.StatusTooManyRequests, RetryAfter: "30"}
		}
		return modeltest.Reply{Text: "ok"}
	}, modeltest.DemandReasoning)
	o := newOffice(t, model)
	o.say(standin.Speech{From: o.alex, Text: "any apples?", Mention: true})
	standin.Await(t, "the tool to run", func() bool { return len(model.Requests()) == 2 })

	// A crash during a second call would leave it without a result.
	steps, err := o.Journal.Steps(1)
	if err == nil {
		err = o.Journal.Write(t.Context(), func(tx *journal.Tx) error {
			return errors.Join(tx.AddStep(1, 2, []byte(strings.Replace(string(steps[0]), "call_1", "call_9", 1)), journal.Provenance{}),
				tx.Audit(journal.Entry{Room: 1, Turn: 1, Call: "2.0", Event: journal.Started}))
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	o.Stop()
	restarted.Store(true)
	o.Restart()
	posts, requests := o.posts(), model.Requests()
	got := results(requests[len(requests)-1])
	if len(posts) != 1 || posts[0] != "ok" || len(requests) != 3 || len(got) != 2 {
		t.Fatalf("posted %q after %d requests with the results %q", posts, len(requests), got)
	}
	standin.Holds(t, requests[2].Prompt(), "I should look.")
	standin.Holds(t, strings.ToLower(got[1]), "interrupted")
	if posts := o.ask("and pears?"); len(posts) != 2 || posts[1] != "ok" {
		t.Errorf("posted %q", posts)
	}
}

func TestF32BrokenChannelsAreListedAndStopNoOther(t *testing.T) {
	revoked := telegramtest.Start(t)
	revoked.Refuse("getMe", http.StatusUnauthorized, "Unauthorized")
	o := newOffice(t, modeltest.Start(t, modeltest.Says("ok")), apptest.Object{"type": "whatsapp"}, apptest.Channel(t, revoked, nil))
	if posts := o.ask("hello"); len(posts) != 1 {
		t.Errorf("posted %q", posts)
	}
	standin.Await(t, "each channel's state", func() bool {
		all := o.Gateway.Channels()
		return len(all) == 3 && all[0].State == channels.Misconfigured && all[1].State == channels.BadCredentials && all[2].State == channels.Connected
	})
	if gateway.Healthy(o.Gateway.Channels()) {
		t.Error("it reports full health")
	}
}
