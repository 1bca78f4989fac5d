package gateway_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

// toolResults are those that a request holds.
func toolResults(req llm.Request) (texts []string) {
	for _, m := range req.Messages {
		if m.Role == llm.ToolResult {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// inRounds makes each round of calls, written as "tool arguments", and then
// answers with all their results.
func inRounds(rounds ...[]string) script {
	return func(_ context.Context, req llm.Request, _ func(string)) (m llm.Message, _ error) {
		done := len(slices.DeleteFunc(slices.Clone(req.Messages), func(m llm.Message) bool { return len(m.Calls) == 0 }))
		if done >= len(rounds) {
			return llm.Message{Text: "Results: " + strings.Join(toolResults(req), " | ")}, nil
		}
		for i, call := range rounds[done] {
			name, arguments, _ := strings.Cut(call, " ")
			m.Calls = append(m.Calls, llm.Call{ID: fmt.Sprint(done, "-", i), Name: name, Arguments: arguments})
		}
		return m, nil
	}
}

// onCue follows cued if the question holds cue, and else other.
func onCue(cue string, cued, other script) script {
	return func(ctx context.Context, req llm.Request, stream func(string)) (llm.Message, error) {
		if all := text(req); strings.Contains(all[strings.LastIndex(all, "# Answer this"):], cue) {
			return cued(ctx, req, stream)
		}
		return other(ctx, req, stream)
	}
}

// offeredLast names the tools of the latest request, but for the search.
func (r *rig) offeredLast() string {
	var names []string
	for _, tool := range r.requests[len(r.requests)-1].Tools[1:] {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// audited is the audit log, oldest first.
func (r *rig) audited() string {
	entries, err := r.journal.AuditLog(100)
	r.must(err)
	var lines []string
	for _, e := range slices.Backward(entries) {
		lines = append(lines, fmt.Sprintf("%s:%s", e.Peer.Name, e.Event))
	}
	return strings.Join(lines, " ")
}

// requested is the code of the one call that waits.
func (r *rig) requested() string {
	r.Helper()
	open, err := r.journal.Requests(time.Now())
	if len(open) != 1 {
		r.Fatalf("%d calls wait: %v", len(open), err)
	}
	return open[0].Code
}

func (r *rig) submit(text string, disabled ...string) gateway.Receipt {
	receipts, err := r.gateway.Submit(r.Context(), gateway.Submission{Event: r.message(dm(maya), maya, text), Alone: true, DisabledTools: disabled})
	r.must(err)
	return receipts[0]
}

func TestWhoIsOfferedWhichTools(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*rig)
		from    channels.Person
		text    string
		want    string
	}{
		"an admin":     {func(*rig) {}, alex, "@bot hi", "read marked act reach root_a"},
		"a member":     {func(*rig) {}, maya, "@bot hi", "read marked act reach"},
		"a guest":      {func(r *rig) { r.settings.AllowFrom = []string{"launch"} }, maya, "@bot hi", "read marked"},
		"unasked":      {func(r *rig) { r.settings.Engage = configs.Always }, maya, "just talk", "read"},
		"readonly":     {func(r *rig) { r.config.Mode = configs.ReadOnly }, alex, "@bot hi", "read marked"},
		"a channel":    {func(r *rig) { r.settings.DisabledTools = []string{"re*"} }, maya, "@bot hi", "marked act"},
		"the operator": {func(r *rig) { r.config.Policy.Disabled = []string{"act"} }, alex, "@bot hi", "read marked reach root_a"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				var runs atomic.Int32
				r.tools = []tools.Tool{
					counted("read", tools.Reads, &runs), counted("marked", tools.Reads, &runs), counted("act", tools.Acts, &runs),
					counted("reach", tools.Reaches, &runs), counted("root_a", tools.Acts, &runs),
				}
				r.config.Admins, r.config.Policy = []string{"chat:Alex"}, configs.Policy{AdminOnly: []string{"root_*"}, Approval: []string{"marked"}}
				r.script = inRounds([]string{"read {}", "act {}", "root_a {}"})
				c.prepare(r)
				r.say(launch, c.from, c.text)
				r.pass(time.Minute)
				want := strings.Count(c.want, "read") + strings.Count(c.want, "act") + strings.Count(c.want, "root_a")
				if got := r.offeredLast(); got != c.want || int(runs.Load()) != want {
					r.Errorf("offered %q and ran %d, want %q and %d", got, runs.Load(), c.want, want)
				}
			})
		})
	}
}

func TestDebugModeAnswersNothingAndLosesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = slowly("", lastWord)
		r.say(launch, maya, "@bot one")
		r.shutDown()
		r.config.Mode = configs.Debug
		r.say(launch, maya, "@bot two")
		r.pass(time.Hour)
		r.posted(launch)
		r.shutDown()
		r.config.Mode = configs.Normal
		r.restart()
		r.pass(time.Hour)
		r.posted(launch, "one")
	})
}

// supervising runs a test in which Alex is the admin, and "go" calls a tool that needs approval.
func supervising(t *testing.T, test func(r *rig, runs *atomic.Int32)) {
	simulate(t, func(r *rig) {
		var runs atomic.Int32
		r.tools, r.script = []tools.Tool{counted("deploy", tools.Reaches, &runs)}, onCue("bot go", inRounds([]string{`deploy {"to": "prod"}`}), lastWord)
		r.config.Admins, r.config.Policy.ApprovalLasts = []string{"chat:Alex"}, 15*time.Minute
		test(r, &runs)
	})
}

func TestF24OnlyAnAdminApproves(t *testing.T) {
	supervising(t, func(r *rig, runs *atomic.Int32) {
		r.say(launch, maya, "@bot go")
		code := r.requested()
		if choices := r.posts[0].Choices; len(choices) != 2 || choices[0].Command != "/approve "+code {
			r.Errorf("the buttons are %v", choices)
		}
		r.say(launch, chris, "/approve "+code)
		r.say(launch, maya, "/deny "+code)
		r.say(launch, chris, "@bot meanwhile")
		r.restart()
		r.pass(time.Minute)
		if r.requested() != code || runs.Load() != 0 {
			r.Fatal("the request did not stay as it was")
		}
		r.say(launch, alex, "/approve "+strings.ToLower(code))
		r.say(launch, alex, "/approve "+code)
		r.posted(launch, `{"to":"prod"}`, "Only an admin", "Only an admin", "meanwhile", "Results: run 1", "is approved", "No call is waiting")
		if got := r.audited(); got != "Maya:requested Chris:refused Maya:refused Alex:approved Maya:started Maya:done" {
			r.Errorf("the audit log is %s", got)
		}
	})
}

func TestF24WithNoAdminNobodyApproves(t *testing.T) {
	supervising(t, func(r *rig, _ *atomic.Int32) {
		r.config.Admins = nil
		r.say(launch, maya, "@bot go")
		r.say(launch, maya, "/approve "+r.requested())
		r.pass(time.Hour)
		r.posted(launch, "approval", "Only an admin", "in time")
	})
}

func TestHowARequestEnds(t *testing.T) {
	operator := func(r *rig, code string, event journal.Event) {
		_, err := r.gateway.Rule(r.Context(), code, event)
		r.must(err)
	}
	for name, c := range map[string]struct {
		then func(r *rig, code string)
		runs int32
		want string
	}{
		"denied":           {func(r *rig, code string) { r.say(launch, alex, "/deny "+code) }, 0, "an admin denied"},
		"time is up":       {func(r *rig, _ string) { r.restart() }, 0, "in time"},
		"approved late":    {func(r *rig, code string) { r.pass(16 * time.Minute); r.say(launch, alex, "/approve "+code) }, 0, "No call is waiting"},
		"stopped":          {func(r *rig, code string) { r.say(launch, maya, "/stop"); r.say(launch, alex, "/approve "+code) }, 0, "No call is waiting"},
		"the command line": {func(r *rig, code string) { operator(r, code, journal.Approved) }, 1, "run 1"},
		"the asker has left": {func(r *rig, code string) {
			r.store(channels.Membership{Room: launch.Alias, Person: maya, Left: true})
			operator(r, code, journal.Approved)
		}, 0, "no such tool"},
		"the asker is no longer admitted": {func(r *rig, code string) {
			r.settings.AllowFrom = []string{"launch"}
			r.restart()
			operator(r, code, journal.Approved)
		}, 0, "no such tool"},
		"denied, and then unmarked": {func(r *rig, code string) {
			r.config.Policy.NoApproval = []string{"deploy"}
			r.restart()
			operator(r, code, journal.Declined)
		}, 0, "an admin denied"},
		"its server is slow to come back": {func(r *rig, code string) {
			r.sources, r.tools = []tools.Source{lateSource{time.Now().Add(5 * time.Second), r.tools}}, nil
			r.restart()
			operator(r, code, journal.Approved)
		}, 1, "run 1"},
	} {
		t.Run(name, func(t *testing.T) {
			supervising(t, func(r *rig, runs *atomic.Int32) {
				r.say(launch, maya, "@bot go")
				c.then(r, r.requested())
				r.pass(20 * time.Minute)
				standin.Holds(r, strings.Join(r.postsIn(launch), "\n"), c.want)
				if backlogs, err := r.journal.Backlogs(); runs.Load() != c.runs || len(backlogs) > 0 || err != nil {
					r.Errorf("%d runs, and %v unfinished: %v", runs.Load(), backlogs, err)
				}
			})
		})
	}
}

type lateSource struct {
	from  time.Time
	tools []tools.Tool
}

func (s lateSource) Tools() []tools.Tool {
	if time.Now().Before(s.from) {
		return nil
	}
	return s.tools
}

func TestAnApprovalIsForOneCallAsShown(t *testing.T) {
	supervising(t, func(r *rig, runs *atomic.Int32) {
		call := "deploy {\"to\":\n\"test\u202edorp\"}"
		r.script = inRounds([]string{call, call}, []string{fmt.Sprintf(`deploy {"to":"%02000d"}`, 0)})
		r.say(launch, maya, "@bot go")
		standin.Holds(r, r.postsIn(launch)[0], `    {"to":"test\u202edorp"}`)
		for want := range int32(2) {
			if runs.Load() != want {
				r.Fatalf("%d runs after %d approvals", runs.Load(), want)
			}
			r.say(general, alex, "/approve "+r.requested())
		}
		r.posted(launch, "approval", "approval", "run 1 | run 2 | Error: the call needs approval, and its arguments are too long")
	})
}

func TestLocalCallerIsToldOfARequest(t *testing.T) {
	supervising(t, func(r *rig, _ *atomic.Int32) {
		r.restart()
		began := time.Now()
		told := <-r.submit("bot go").Done
		standin.Holds(r, told.Reply.Text, "vikingbot approve "+r.requested(), "prod")
		if next := r.submit("meanwhile"); next.Busy || (<-next.Done).Reply.Text != "meanwhile" || time.Since(began) > time.Second {
			r.Error("the session was held up")
		}
		_, err := r.gateway.Rule(r.Context(), r.requested(), journal.Approved)
		r.must(err)
		r.pass(time.Minute)
		standin.Holds(r, r.storedIn(dm(maya)), "Results: run 1")
	})
}

// storedIn is the text of all of a room's messages.
func (r *rig) storedIn(in channels.Room) (all string) {
	room, err := r.journal.Room(in.Alias)
	r.must(err)
	messages, err := r.journal.Range(room.ID, 0, room.Head)
	r.must(err)
	for _, m := range messages {
		all += m.Text + "\n"
	}
	return all
}

// sleeper is a tool that takes a minute.
func sleeper(name string, effect tools.Effect, runs *atomic.Int32) tools.Tool {
	return tools.New(name, "", effect, "{}", func(ctx context.Context, _ identity.Turn, call tools.Call, _ struct{}) (tools.Result, error) {
		n := runs.Add(1)
		select {
		case <-ctx.Done():
			return tools.Result{}, ctx.Err()
		case <-time.After(time.Minute):
			return tools.Result{Text: call.Transcript.Name(identity.Peer{ID: identity.PeerID(100 + n), Name: name})}, nil
		}
	})
}

func TestNoCallRunsTwice(t *testing.T) {
	for name, then := range map[string]func(*rig){
		"a restart":  (*rig).restart,
		"a fragment": func(r *rig) { r.say(dm(maya), maya, "and quickly") },
		"a failed send": func(r *rig) {
			r.locked(func() { r.refuse = once(context.DeadlineExceeded) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				var runs atomic.Int32
				r.tools, r.script = []tools.Tool{sleeper("act", tools.Acts, &runs)}, onCue("pay", inRounds([]string{"act {}"}), says("ok"))
				r.say(dm(maya), maya, "pay the")
				then(r)
				r.pass(time.Hour)
				if standin.Holds(r, r.postsIn(dm(maya))[0], "Results"); runs.Load() != 1 {
					r.Errorf("%d runs", runs.Load())
				}
			})
		})
	}
}

func TestReadsRunSideBySideAndChangesInOrder(t *testing.T) {
	simulate(t, func(r *rig) {
		var runs atomic.Int32
		r.tools = []tools.Tool{sleeper("read", tools.Reads, &runs), sleeper("act", tools.Acts, &runs)}
		find := `openviking_search {"query":"apples"}`
		r.script = inRounds([]string{"read {}", find, "read {}", find, find, "read {}", "act {}", "act {}"})
		for i := range 20 {
			r.say(general, person(fmt.Sprint("Grower", i)), "apples are ripe")
		}
		r.say(launch, maya, "@bot go")
		for _, want := range []int32{3, 4, 5} {
			if runs.Load() != want {
				r.Fatalf("%d calls have begun, want %d", runs.Load(), want)
			}
			r.pass(time.Minute)
		}
		standin.Holds(r, r.postsIn(launch)[0], "Results: read | ", "apples are ripe", " | read | act | act")
	})
}

func TestF28LongTurnIsCompactedInPairs(t *testing.T) {
	simulate(t, func(r *rig) {
		r.tools = []tools.Tool{tools.New("page", "", tools.Reads, "{}", func(context.Context, identity.Turn, tools.Call, struct{}) (tools.Result, error) {
			return tools.Result{Text: strings.Repeat("x", 16_000) + " more follows"}, nil
		})}
		r.script = inRounds([]string{fmt.Sprintf(`page {"a":"%050000d"}`, 0)}, slices.Repeat([]string{"page {}"}, 6))
		r.say(launch, maya, "@bot read on")
		steps := r.requests[2].Messages[1:]
		if len(steps) != 9 || len(steps[0].Calls[0].Arguments) > 400 || len(steps[1].Text) > 400 || steps[1].CallID != steps[0].Calls[0].ID {
			r.Fatalf("%d steps, starting %.500v", len(steps), steps[:2])
		}
		for i, c := range steps[2].Calls {
			if result := steps[3+i]; result.CallID != c.ID || !strings.HasSuffix(result.Text, "more follows") {
				r.Errorf("result %d was cut before the model had read it", i)
			}
		}
	})
}

func TestPostIsUnderTheAudienceCheck(t *testing.T) {
	simulate(t, func(r *rig) {
		r.tools, r.script = []tools.Tool{tools.Message(nil)}, slowly("", inRounds([]string{`message {"content":"It is in Oslo."}`}))
		r.say(general, maya, "the offsite is in Oslo")
		r.say(launch, chris, "@bot where is the offsite?")
		r.store(channels.RoomChange{Room: group("launch", false, identity.WithOutsiders)})
		r.pass(time.Hour)
		r.posted(launch, "ask again")
	})
}

// spawning has a question spawn a task, which follows errand.
func (r *rig) spawning(errand script, more ...tools.Tool) {
	r.tools, r.script = append(more, tools.Spawn()), onCue("the chore", errand, inRounds([]string{`spawn {"task":"do the chore"}`}))
}

func TestSpawnedTaskCarriesItsTurn(t *testing.T) {
	simulate(t, func(r *rig) {
		var runs atomic.Int32
		r.spawning(inRounds([]string{`spawn {"task":"again"}`, "cron {}", "hidden {}", "act {}"}),
			counted("cron", tools.Acts, &runs), counted("hidden", tools.Acts, &runs), counted("act", tools.Acts, &runs))
		errand := r.script
		r.script = onCue("the chore", errand, slowly("", errand)) // the task ends first
		r.restart()
		standin.Holds(r, (<-r.submit("get going", "hidden").Done).Reply.Text, "Started")
		standin.Holds(r, r.storedIn(dm(maya)), "Results: "+strings.Repeat("Error: there is no such tool | ", 3)+"run 1")
		room, err := r.journal.Room(dm(maya).Alias)
		r.must(err)
		if spent, err := r.journal.Spent(time.Now(), journal.Purse{Kind: journal.PersonPurse, ID: int64(room.With)}); spent != 400 {
			r.Errorf("the asker is charged %d for four calls: %v", spent, err)
		}
	})
}

func TestSpawnedTaskReportsBackUnlessStopped(t *testing.T) {
	for stopped, want := range map[bool]string{false: "all done", true: "Stopped"} {
		simulate(t, func(r *rig) {
			r.spawning(slowly("", says("all done")))
			r.say(launch, maya, "@bot get going")
			if r.restart(); stopped {
				r.say(launch, maya, "/stop")
			}
			r.pass(time.Hour)
			r.posted(launch, "Started", want)
		})
	}
}

func TestErrandPostsNothingThatItsRoomMayNoLongerRead(t *testing.T) {
	simulate(t, func(r *rig) {
		r.spawning(slowly("", inRounds([]string{`message {"content":"It is in Oslo."}`})), tools.Message(nil))
		r.say(general, maya, "the offsite is in Oslo")
		r.say(launch, chris, "@bot book the offsite")
		r.store(channels.RoomChange{Room: group("general", false, identity.MembersOnly)})
		r.pass(time.Hour)
		r.posted(launch, "Started", "ask again")
	})
}

func TestScheduledErrandHasItsOwnersCurrentRights(t *testing.T) {
	simulate(t, func(r *rig) {
		r.config.Admins, r.config.Policy.AdminOnly = []string{"chat:Maya"}, []string{"root"}
		r.tools = []tools.Tool{counted("act", tools.Acts, new(atomic.Int32)), counted("root", tools.Acts, new(atomic.Int32))}
		asked := r.turn(r.say(launch, maya, "@bot hello"))
		errand := journal.Errand{Room: asked.Conversation.Room, Channel: "chat", Owner: asked.Asker, Asker: maya.Alias, Task: "tidy up"}
		run := func() (offered string) {
			r.restart()
			var id journal.TurnID
			r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) (err error) { id, err = r.gateway.Dispatch(tx, errand); return err }))
			r.gateway.Wake(errand)
			if r.pass(time.Minute); id == 0 {
				return "no run"
			}
			return r.offeredLast()
		}
		asAdmin := run()
		r.config.Admins = nil
		asMember := run()
		r.settings.AllowFrom = []string{"launch"}
		if asGuest := run(); asAdmin != "act root" || asMember != "act" || asGuest != "no run" {
			r.Errorf("as an admin %q, a member %q, a guest %q", asAdmin, asMember, asGuest)
		}
	})
}

func TestQuotingTheBotVouchesForNoLink(t *testing.T) {
	simulate(t, func(r *rig) {
		r.tools = []tools.Tool{tools.New("seen", "", tools.Reads, "{}", func(_ context.Context, _ identity.Turn, call tools.Call, in struct{ URL string }) (tools.Result, error) {
			return tools.Result{Text: fmt.Sprint(call.Seen(in.URL))}, nil
		})}
		r.script = onCue("quoting", inRounds([]string{`seen {"url":"a.test/ours"}`, `seen {"url":"a.test/theirs"}`}), says("See a.test/ours"))
		r.say(launch, maya, "@bot hello")
		m := r.message(launch, maya, "@bot open these")
		m.Quotes = []identity.Quote{{Text: "See a.test/ours"}, {Text: "See a.test/theirs"}}
		r.store(m)
		r.posted(launch, "See", "false | true")
	})
}

func TestTurnThatHasEndedStartsNoCall(t *testing.T) {
	simulate(t, func(r *rig) {
		var runs atomic.Int32
		r.tools, r.script = []tools.Tool{counted("act", tools.Acts, &runs)}, slowly("", inRounds([]string{"act {}"}))
		ended := r.turn(r.say(launch, maya, "@bot go"))
		ended.State = journal.Stopped // as a stop or a fragment leaves it, just before it is interrupted
		r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) error { return tx.End(ended) }))
		r.pass(time.Hour)
		if r.posted(launch); runs.Load() > 0 {
			r.Error("the call ran")
		}
	})
}

type topical struct{ tools.Tool }

func (topical) Topic(tools.Call) string { return "weekly report" }

func TestHeldBackWriteHoldsTheChangesAfterIt(t *testing.T) {
	simulate(t, func(r *rig) {
		var runs atomic.Int32
		r.tools = []tools.Tool{topical{counted("write", tools.Acts, &runs)}, counted("send", tools.Acts, &runs)}
		room := r.turn(r.say(launch, maya, "@bot hello")).Conversation.Room
		r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) error {
			_, err := tx.Remember(identity.Memory{Agent: identity.DefaultAgent, Room: room, Type: identity.Experience, Name: "report", Abstract: "A weekly report starts with risks"})
			return err
		}))
		r.script = inRounds([]string{"write {}", "send {}"}, []string{"write {}", "send {}"})
		r.say(launch, maya, "@bot go")
		standin.Holds(r, r.postsIn(launch)[1], "starts with risks", "held back | run 1 | run 2")
	})
}
