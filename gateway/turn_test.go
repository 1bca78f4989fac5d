package gateway_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/memoryclient"
	"vikingbot/runtime"
	"vikingbot/runtime/llm"
)

func TestF14WaitingMessagesAreAnsweredOnceInOrder(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = slowly("", lastWord)
		waiting := []channels.Event{r.message(launch, maya, "@bot one"), r.message(launch, chris, "@bot two"), r.message(general, alex, "@bot three")}
		r.store(waiting...)
		if len(r.requests) != 2 {
			r.Errorf("%d turns run at once, want one a conversation", len(r.requests))
		}
		for range 4 { // a shutdown is no crash
			r.restart()
		}
		r.store(waiting...)
		r.pass(5 * time.Minute)
		r.store(waiting...)
		r.pass(5 * time.Minute)
		r.posted(launch, "one", "two")
		r.posted(general, "three")
	})
}

func TestShutdownLetsATurnFinish(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = slowly("", lastWord)
		r.store(r.message(launch, maya, "@bot one"), r.message(launch, maya, "@bot two"))
		r.pass(58 * time.Second)
		r.shutDown()
		r.posted(launch, "one")
	})
}

func TestLocalCallerLearnsTheOutcome(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = slowly("", lastWord)
		r.restart()
		submit := func(text string) gateway.Receipt {
			receipts, err := r.gateway.Submit(r.Context(), gateway.Submission{Event: r.message(dm(maya), maya, text), Alone: true})
			r.must(err)
			return receipts[0]
		}
		first := submit("one")
		if !submit("two").Busy {
			r.Error("a busy session took a message")
		}
		if got := <-first.Done; got.State != journal.Delivered || got.Reply.Text != "one" {
			r.Errorf("answered: %+v", got)
		}
		stopped := submit("three")
		<-submit("/stop").Done
		if got := <-stopped.Done; got.State != journal.Stopped {
			r.Errorf("stopped: %+v", got)
		}
		last := submit("four")
		r.shutDown()
		if got := <-last.Done; got.State != journal.Waiting {
			r.Errorf("shut down: %+v", got)
		}
	})
}

func TestAnswerThatStartsLikeSilenceIsStreamed(t *testing.T) {
	for _, answer := range []string{"No.", "Not yet."} {
		simulate(t, func(r *rig) {
			r.script = slowly(answer, says(answer))
			r.restart()
			var streamed string
			receipts, err := r.gateway.Submit(r.Context(), gateway.Submission{Event: r.message(dm(maya), maya, "ready?"), Report: func(p runtime.Progress) {
				if p.Stage == runtime.Content {
					streamed += p.Text
				}
			}})
			r.must(err)
			if <-receipts[0].Done; streamed != answer {
				r.Errorf("streamed %q of %q", streamed, answer)
			}
		})
	}
}

func TestTurnIsSetAsideAfterThreeCrashes(t *testing.T) {
	for crashes, want := range map[int]string{2: "one", 3: "Sorry"} {
		simulate(t, func(r *rig) {
			r.script = slowly("", lastWord)
			r.say(launch, maya, "@bot zero")
			m := r.say(launch, maya, "@bot one")
			r.say(launch, maya, "@bot two")
			id := r.turn(m).ID
			r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) error { _, err := tx.SetAttempts(id, crashes); return err }))
			r.pass(time.Second)
			if running, err := r.journal.NextTurn(r.turn(m).Queue()); running.Attempts != 1 {
				r.Errorf("a running turn is not counted: %+v, %v", running, err)
			}
			r.pass(5 * time.Minute)
			if r.posted(launch, "zero", want, "two"); strings.Contains(r.turn(m).Failure, "set aside") != (crashes == 3) {
				r.Errorf("after %d crashes: %+v", crashes, r.turn(m))
			}
		})
	}
}

func TestF16BotsCannotLoop(t *testing.T) {
	other := channels.Person{Alias: alias("other"), Name: "Other", Bot: true}
	for allowed, want := range map[bool]int{false: 0, true: 4} {
		simulate(t, func(r *rig) {
			r.settings.AllowBots = allowed
			for round := 1; round <= 2; round++ {
				for range 7 {
					r.say(launch, other, "@bot and you?")
				}
				if got := len(r.postsIn(launch)); got != round*want {
					r.Errorf("allow_bots %v: %d replies in round %d", allowed, got, round)
				}
				r.say(launch, maya, "carry on")
			}
		})
	}
}

func TestF16StopActsAheadOfTheQueue(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = slowly("", lastWord)
		r.store(r.message(launch, maya, "@bot one"), r.message(launch, maya, "@bot two"), r.message(general, maya, "@bot three"))
		r.say(launch, chris, "/stop")
		r.posted(launch, "dropped 1 more")
		r.pass(5 * time.Minute)
		r.say(launch, chris, "/stop")
		r.posted(launch, "dropped 1 more", "Nothing to stop")
		r.posted(general, "three")
	})
}

func TestF17FailureGetsOneNoticeIfSomeoneAsked(t *testing.T) {
	for name, fail := range map[string]script{
		"error": func(context.Context, llm.Request, func(string)) (llm.Message, error) {
			return llm.Message{}, errors.New("status 500")
		},
		"panic": func(context.Context, llm.Request, func(string)) (llm.Message, error) { panic("status 500") },
		"endless tool calls": func(ctx context.Context, _ llm.Request, _ func(string)) (llm.Message, error) {
			return searching("more", nil)(ctx, llm.Request{}, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				r.script, r.settings.Engage = fail, configs.Always
				r.say(general, maya, "just talk")
				r.say(launch, maya, "@bot hello")
				r.pass(time.Minute)
				r.posted(general)
				r.posted(launch, "Sorry")
				standin.Holds(r, r.postsIn(launch)[0], "!500")
			})
		})
	}
}

func TestF28OverflowShrinksAllButTheQuestion(t *testing.T) {
	for room, want := range map[int]string{1 << 20: "ok", 3000: "ok", 100: "more than I can take in"} {
		simulate(t, func(r *rig) {
			r.script = searching("report", func(_ context.Context, req llm.Request, _ func(string)) (llm.Message, error) {
				if len(text(req)) > room {
					return llm.Message{}, llm.ErrOverflow
				}
				return llm.Message{Text: "ok"}, nil
			})
			for range 5 {
				r.say(launch, maya, "report "+strings.Repeat("figures ", 500))
			}
			standin.Holds(r, r.ask(launch, chris, "sum it up"), "from Chris", "\n  @bot sum it up")
			last := r.requests[len(r.requests)-1].Messages
			if room < 1<<20 {
				standin.Holds(r, last[len(last)-1].Text, "[cut: too long]")
			}
			if len(r.requests) > 5 {
				r.Errorf("%d requests", len(r.requests))
			}
			r.script = says("fine")
			r.say(launch, chris, "@bot and now?")
			r.posted(launch, want, "fine")
		})
	}
}

func TestDailyBudget(t *testing.T) {
	simulate(t, func(r *rig) {
		r.config.Location = time.FixedZone("a minute to midnight", -60)
		r.say(launch, maya, "@bot one")
		r.config.Budget.Account = int64(r.requests[0].Estimate()) + 180 // each call costs 100
		r.restart()
		r.say(general, maya, "@bot two")
		r.restart()
		r.say(launch, maya, "@bot three")
		r.pass(time.Minute)
		r.say(launch, maya, "@bot four")
		r.posted(launch, "ok", "budget", "ok")
	})
}

type brokenMemory struct{ hangs bool }

func (m brokenMemory) Recall(ctx context.Context, _ identity.Turn, _ memoryclient.Query) (memoryclient.Recollection, error) {
	if m.hangs {
		<-ctx.Done()
	}
	return memoryclient.Recollection{}, errors.New("down")
}

func TestReplyGoesAheadWithoutMemory(t *testing.T) {
	for _, hangs := range []bool{false, true} {
		simulate(t, func(r *rig) {
			r.memory, r.script = brokenMemory{hangs}, searching("demo", says("ok"))
			r.say(launch, maya, "the demo is on Friday")
			r.say(launch, chris, "@bot when is the demo?")
			r.pass(15 * time.Second)
			r.posted(launch, "ok")
			standin.Holds(r, r.prompt(), "Friday", "memory cannot be read")
		})
	}
}

func TestErasedTextLeavesPromptsAndFiles(t *testing.T) {
	const secret = "zanzibar"
	setups := map[string]func(*rig){
		"answered":            func(r *rig) { r.script = searching("password", says("ok")) },
		"held in a tool step": func(r *rig) { r.script = searching("password", slowly("", says("ok"))) },
		"quoted":              func(r *rig) { r.script = nil },
		"quoted in the outbox": func(r *rig) {
			r.script, r.refuse = nil, once(&channels.RateLimit{Wait: time.Minute})
		},
		"quoted and refused": func(r *rig) { r.script, r.refuse = nil, once(channels.ErrRefused) },
	}
	for name, setup := range setups {
		for _, change := range []channels.Event{
			channels.Deletion{Room: launch.Alias, Key: "m1"},
			channels.Edit{Room: launch.Alias, Key: "m1", Content: identity.Content{Text: "the password is in the safe"}},
		} {
			t.Run(fmt.Sprintf("%s %T", name, change), func(t *testing.T) {
				simulate(t, func(r *rig) {
					stored := func() (found bool) {
						paths, _ := filepath.Glob(filepath.Join(r.dir, "*"))
						for _, path := range paths {
							data, err := os.ReadFile(path)
							r.must(err)
							found = found || bytes.Contains(data, []byte(secret))
						}
						return found || strings.Contains(databasetest.Rows(r, r.dir), secret)
					}
					setup(r)
					m := r.message(launch, maya, "the password is "+secret)
					m.Files = []identity.File{{Name: secret, Data: []byte(secret)}}
					r.store(m)
					if r.say(launch, chris, "@bot what is the password?"); !stored() {
						r.Fatal("the search cannot see stored text")
					}
					r.store(change)
					if r.pass(2 * time.Minute); stored() {
						r.Error("the text is still in the data folder")
					}
					if r.script != nil {
						r.script = searching("password", says("ok"))
						_, edited := change.(channels.Edit)
						standin.Holds(r, r.ask(launch, chris, "what is the password?"), "!"+secret, map[bool]string{true: "safe", false: "!safe"}[edited])
					}
				})
			})
		}
	}
}
