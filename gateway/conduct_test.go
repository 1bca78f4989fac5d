package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/runtime/llm"
)

const hesitation = 8 * time.Second

// helpfully is simulate with the default conduct.
func helpfully(t *testing.T, test func(r *rig)) {
	simulate(t, func(r *rig) {
		r.settings.Engage = configs.Helpful
		r.config.Unasked = configs.Unasked{Wait: hesitation, Cooldown: 2 * time.Minute, PerHour: 4}
		test(r)
	})
}

// play acts out lines in launch, and returns the last message. "Maya: text" is a
// message, "Maya#m1: text" one in a thread, "Maya>p1: text" a reply, and "5s" a pause.
func (r *rig) play(lines ...string) (m channels.Message) {
	r.Helper()
	for _, line := range lines {
		if pause, err := time.ParseDuration(line); err == nil {
			r.pass(pause)
		} else if line == "restart" {
			r.restart()
		} else {
			head, text, _ := strings.Cut(line, ": ")
			head, replyTo, _ := strings.Cut(head, ">")
			name, thread, _ := strings.Cut(head, "#")
			m = r.message(launch, person(name), text)
			m.Thread, m.ReplyTo = identity.ThreadID(thread), identity.MessageKey(replyTo)
			r.store(m)
		}
	}
	return m
}

// A scene is lines to play, and the replies and model calls that come of them.
type scene struct {
	name, lines    string
	replies, calls int
}

func playScenes(t *testing.T, prepare func(*rig), scenes []scene) {
	for _, s := range scenes {
		t.Run(s.name, func(t *testing.T) {
			helpfully(t, func(r *rig) {
				r.script = says("Here is the answer.")
				prepare(r)
				r.play(strings.Split(s.lines+"|5m", "|")...)
				if posts := r.postsIn(launch); strings.Count(fmt.Sprint(posts), "Here is") != s.replies || len(r.requests) != s.calls {
					r.Errorf("posted %q after %d model calls, want %d replies after %d", posts, len(r.requests), s.replies, s.calls)
				}
			})
		})
	}
}

const (
	news     = "Maya: The demo moved to Friday.|Maya: The offsite starts at 9 on Monday.|1h|"
	answered = "Alex: @bot when is the demo?|20s|"
)

func thinking(r *rig) { r.script = slowly("", r.script) }

func TestWhoIsSpokenTo(t *testing.T) {
	playScenes(t, func(*rig) {}, []scene{
		{"by name", "Alex: VikingBot, when is the demo?", 1, 1},
		{"by short name", "Alex: hey viking can you summarise this", 1, 1},
		{"as a bot", "Alex: bot, when is the demo?", 1, 1},
		{"talked about", "Alex: I asked Viking yesterday|Maya: the bot is slow", 0, 0},
		{"a follow-up", answered + "Alex: and where?", 2, 2},
		{"a follow-up after a restart", answered + "restart|Alex: and where?", 2, 2},
		{"back to talking to the room", answered + strings.Repeat("Alex: The demo has moved again.|10s|", 10) + "1s", 5, 5},
		{"thanks", answered + "Alex: thanks!", 1, 1},
		{"thanks as a reply", answered + "Alex>p1: thanks!", 1, 1},
		{"a question as a reply", answered + "1h|Chris>p1: where?", 2, 2},
		{"someone else", "Chris: hi|" + answered + "Alex: Chris, can you make it?", 1, 1},
		{"a reply to someone else", news + "Alex>m1: when is the demo?", 0, 0},
		{"unclear", "Alex: can Viking read PDFs?", 1, 1},
		{"an open question", news + "Alex: when is the demo?", 1, 1},
		{"one without evidence", news + "Alex: where is the runbook?", 0, 0},
		{"one about its asker's own addition", "Alex: what is blocking the release?|Alex: the release blocker, I mean", 0, 0},
		{"a poll", news + "Alex: should we move the demo?", 0, 0},
	})
}

func TestAReplyBelongsToWhoeverAsked(t *testing.T) {
	helpfully(t, func(r *rig) {
		thinking(r)
		r.play("Alex: @bot when is the demo?", "Chris: @bot who has the keys?", "70s")
		if m := r.play("Alex: and where?"); r.turn(m).Cue != journal.Addressed {
			r.Error("the follow-up is in doubt")
		}
	})
}

func TestItsNameOnThePlatformOutlastsARestart(t *testing.T) {
	helpfully(t, func(r *rig) {
		m := r.message(general, maya, "@Jarvis hello")
		m.Mention = "@Jarvis"
		r.store(m)
		r.play("restart", "Alex: Jarvis, when is the demo?")
		r.posted(launch, "ok")
	})
}

func TestThreadWhereItAnswered(t *testing.T) {
	playScenes(t, func(r *rig) { r.traits.AnswersInThread = true }, []scene{
		{"the asker", answered + "3h|Alex#m1: add the room too", 2, 2},
		{"long after", answered + strings.Repeat("Maya: /help|Maya: busy day|", 40) + "restart|Alex#m1: add the room too", 2, 2},
		{"after a volunteered answer", news + "Alex: when is the demo?|20s|Alex#m3: add the room too", 2, 2},
		{"another person, within the cooldown", news + "Alex: when is the demo?|20s|Chris#m3: which room?", 2, 2},
		{"to a person", answered + "Alex#m1: @Chris fyi", 1, 1},
		{"another thread", "Maya: lunch|" + answered + "Alex#m1: add the room too", 1, 1},
	})
}

func TestStandingDown(t *testing.T) {
	const asked = news + "Alex: when is the demo?|"
	playScenes(t, thinking, []scene{
		{"nobody answers", asked + "Chris: no idea", 1, 1},
		{"a person answers", asked + "7s|Chris: Friday", 0, 0},
		{"in a thread", asked + "Chris#m3: Friday", 0, 0},
		{"while the model writes", asked + "30s|Chris: Friday", 0, 1},
		{"withdrawn", asked + "2s|Alex: nvm", 0, 0},
		{"asked outright", asked + "20s|Alex: @bot when is the demo?", 1, 2},
		{"a restart", asked + "restart", 1, 1},
		{"a person answers after a restart", asked + "restart|Chris: Friday", 0, 0},
		{"told to be quiet meanwhile", asked + "30s|Chris: /quiet", 0, 1},
	})
	helpfully(t, func(r *rig) {
		r.play(strings.Split(asked+"1s", "|")...)
		r.shutDown()
		r.play("1h", "restart", "1m", "Alex: /why")
		r.posted(launch, "the moment has passed")
	})
}

func TestF18NothingShowsOfAnUnaskedTurnThatEndsInSilence(t *testing.T) {
	failing := func(context.Context, llm.Request, func(string)) (llm.Message, error) {
		return llm.Message{}, errors.New("status 500")
	}
	for _, end := range []script{says("NO_REPLY"), says("NO_REPLY (not for me)"), says("This is for Chris. NO_REPLY"), failing} {
		helpfully(t, func(r *rig) {
			r.script = searching("demo", slowly("Let me look", end))
			if r.play(strings.Split(news+"Alex: when is the demo?|30s", "|")...); r.typing || len(r.drafts) > 0 {
				r.Error("it shows that it is working")
			}
			if r.pass(time.Minute); len(r.requests) != 2 {
				r.Errorf("%d model calls", len(r.requests))
			}
			r.posted(launch)
		})
	}
	helpfully(t, func(r *rig) {
		r.script = failing
		r.play("Alex: Viking, when is the demo?", "5m")
		r.posted(launch, "Sorry")
	})
}

func TestTheMorningWithoutAMention(t *testing.T) {
	for _, model := range []script{nil, func(_ context.Context, req llm.Request, _ func(string)) (llm.Message, error) {
		return llm.Message{Text: text(req)}, nil
	}} {
		helpfully(t, func(r *rig) {
			r.script = model
			r.play("9h", "Maya: The demo moved to Friday.", "5m", "Chris: Login is a release blocker.", "1h", "Alex: I am in a client meeting.", "2h",
				"restart", "Dana: What changed this morning?", "7s")
			r.posted(launch)
			r.pass(time.Second)
			r.posted(launch, "demo moved")
			standin.Holds(r, r.postsIn(launch)[0], "Maya", "Chris", "release blocker", "Alex", "client meeting")
			r.play("1h", "Dana: where is the runbook?", "1m")
			r.posted(launch, "demo moved")
		})
	}
}

func (r *rig) remember(room channels.Room, m identity.Memory) {
	stored, err := r.journal.Room(room.Alias)
	r.must(err)
	m.Agent, m.Room, m.Time = identity.DefaultAgent, stored.ID, time.Now()
	r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) (err error) {
		_, err = tx.Remember(m)
		return err
	}))
}

func TestMemoriesAndDocumentsAreEvidence(t *testing.T) {
	const fact = "The staging database runs in Frankfurt."
	for _, m := range []identity.Memory{{Type: identity.Decision, Name: "staging", Abstract: fact}, {Type: identity.Resource, Name: "handbook", Text: "Lost? " + fact}} {
		for _, model := range []script{nil, says("Frankfurt")} {
			helpfully(t, func(r *rig) {
				r.script = model
				r.say(dm(maya), maya, "/help")
				r.remember(dm(maya), m)
				r.play("Alex: where does the staging database run?", "1h")
				r.posted(launch)
				r.remember(launch, m)
				r.play("Alex: who pays the staging invoice?", "1h", "Alex: where does the staging database run?", "1m")
				r.posted(launch, "Frankfurt")
			})
		}
	}
}

func TestRepeatsOfAQuestionDoNotHideItsAnswer(t *testing.T) {
	helpfully(t, func(r *rig) {
		r.script = nil
		r.play("Maya: Heads up, the client demo has moved to Friday at 3pm because the venue is double booked.")
		for range 20 {
			r.play("1h", "Alex: when is the demo?", "Alex: nvm")
		}
		r.play("1h", "Chris: when is the demo?", "1m")
		r.posted(launch, "Friday")
		standin.Holds(r, r.postsIn(launch)[0], "!when is")
	})
}

func TestSlowMemoryHoldsUpNoQuestion(t *testing.T) {
	helpfully(t, func(r *rig) {
		r.memory = brokenMemory{hangs: true}
		r.play("Alex: when is the demo?", "9s", "Chris: @bot hello", "10s")
		r.posted(launch, "ok")
	})
}

func TestCooldownAndHourlyCap(t *testing.T) {
	const twice = news + "Alex: when is the demo?|"
	var sixTimes, manyThreads string
	for i := range 6 {
		sixTimes += fmt.Sprintf("P%d: when is the demo?|6m|", i)
	}
	for i := range 30 {
		manyThreads += fmt.Sprintf("P%d#t%d: when is the demo?|", i, i)
	}
	playScenes(t, func(*rig) {}, []scene{
		{"too soon", twice + "1m|restart|Chris: when does the offsite start?", 1, 1},
		{"later", twice + "5m|Chris: when does the offsite start?", 2, 2},
		{"asked outright", twice + "20s|Chris: Viking, when does the offsite start?", 2, 2},
		{"the cap", news + sixTimes + "1s", 4, 4},
		{"the next hour", news + sixTimes + "30m|Alex: when is the demo?", 5, 5},
	})
	playScenes(t, thinking, []scene{{"threads at once", news + manyThreads + "1s", 1, 12}})
	playScenes(t, func(r *rig) { thinking(r); r.config.Unasked.Cooldown = 0 }, []scene{{"threads at once, with no cooldown", news + manyThreads + "1s", 4, 12}})
}

func TestThumbsDownHoldItBack(t *testing.T) {
	helpfully(t, func(r *rig) {
		thumb := func(from channels.Person, removed bool) {
			r.store(channels.Reaction{Room: launch.Alias, Key: "p1", From: from.Alias, Removed: removed})
		}
		volunteers := func(pause string, want bool) {
			r.Helper()
			if m := r.play(pause, "Alex: when is the demo?", "1m"); (r.turn(m).State == journal.Delivered) != want {
				r.Errorf("after %s: %+v", pause, r.turn(m).Trace)
			}
		}
		r.play("Maya: The demo moved to Friday.")
		volunteers("1h", true)
		thumb(maya, false)
		volunteers("50m", false)
		volunteers("20m", true)
		thumb(chris, false)
		volunteers("90m", false)
		r.ask(launch, maya, "are you there?")
		thumb(chris, true)
		volunteers("20m", true)
	})
}

func TestBeingQuiet(t *testing.T) {
	const open = "Alex: when is the demo?"
	playScenes(t, func(*rig) {}, []scene{
		{"in words", news + "Chris: Viking, be quiet|restart|50m|" + open, 0, 0},
		{"for an hour", news + "Chris: Viking, be quiet|61m|" + open, 1, 1},
		{"for a stated time", news + "Chris: 安静十分钟 viking|9m|" + open + "|2m|" + open, 1, 1},
		{"for longer", news + "Chris: Viking, be quiet|Chris: Viking, be quiet for 2 days|2h|" + open, 0, 0},
		{"from a bystander", news + answered + "Chris: shut up|30m|" + open, 1, 1},
		{"to a person", news + "Chris: shut up, Maya|30m|" + open, 1, 1},
		{"by command", news + "Chris: /quiet 2 hours|110m|" + open + "|20m|" + open, 1, 1},
		{"ended", news + "Chris: /quiet|Chris: /quiet off|" + open, 1, 1},
		{"still mentioned", "Chris: /quiet|Alex: @bot hello", 1, 1},
		{"still called", "Chris: /quiet|Alex: Viking, when is the demo?", 1, 1},
	})
}

func TestFragments(t *testing.T) {
	playScenes(t, thinking, []scene{
		{"different people", "Alex: @bot when is|Chris: @bot where is", 2, 2},
		{"a bystander", "Alex: @bot when is the demo|Chris: good morning", 1, 1},
		{"two whole questions", "Alex: @bot when is the demo?|Alex: and who will be there?", 2, 2},
		{"turning to a person", "Alex: @bot when is the demo?|Alex: @Chris lunch", 1, 1},
		{"turning to the room", "Alex: @bot when is the demo?|Alex: morning everyone", 1, 1},
		{"an afterthought", "Alex: @bot write the report|30s|Alex: include the churn figures", 2, 2},
		{"an open question", news + "Alex: when is the demo?|2s|Alex: asking for a client", 1, 1},
		{"then called", "Alex: where is the runbook?|2s|Alex: Viking?", 1, 1},
	})
	playScenes(t, func(r *rig) { thinking(r); r.script = searching("demo", r.script) }, []scene{
		{"after a tool has run", "Alex: @bot sum up the week|2s|Alex: only the blockers", 2, 4},
	})
	for _, mode := range []configs.Engage{configs.Helpful, configs.Mention} {
		for _, threads := range []bool{false, true} {
			helpfully(t, func(r *rig) {
				thinking(r)
				r.settings.Engage, r.traits.AnswersInThread = mode, threads
				first := r.play("Alex: @bot hey")
				if len(r.requests) != 1 {
					r.Error("a lone message waits")
				}
				r.play("5s", "Chris: unrelated")
				second := r.play("Alex: about the demo", "5s")
				third := r.play("Alex: which room is it in")
				r.store(first, second, third)
				r.pass(5 * time.Minute)
				r.posted(launch, "ok")
				_, question, _ := strings.Cut(r.prompt(), "Answer this")
				standin.Holds(r, question, "hey", "about the demo", "which room", "!unrelated")
				if to := r.posts[0].To; threads && (to.Thread != "m1" || to.ReplyTo != "m1") {
					r.Errorf("answered at %+v", to)
				}
			})
		}
	}
}

func TestRedeliveryStartsNoTurn(t *testing.T) {
	for name, lines := range map[string][2]string{
		"a mention":          {"Alex: @bot hello", "1m"},
		"talk before an ask": {"Alex: nice weather", "Alex: @bot hello"},
		"thanks":             {answered + "Alex>p1: thanks", "1h"},
		"an open question":   {news + "Alex: when is the demo?", "5m"},
	} {
		t.Run(name, func(t *testing.T) {
			helpfully(t, func(r *rig) {
				r.script = says("Friday.")
				m := r.play(strings.Split(lines[0], "|")...)
				r.play(lines[1])
				r.store(m)
				r.play("restart")
				r.store(m)
				r.pass(time.Minute)
				r.posted(launch, "Friday.")
			})
		})
	}
}

func TestBackfilledQuestionToTheRoomIsLeft(t *testing.T) {
	helpfully(t, func(r *rig) {
		r.play("Maya: The demo moved to Friday.", "2h")
		m := r.message(launch, alex, "when is the demo?")
		m.Time = m.Time.Add(-time.Hour)
		r.store(m)
		r.play("1m", "Alex: /why")
		r.posted(launch, "too late")
	})
}

func TestF16CappedBotGetsNoLateTurn(t *testing.T) {
	helpfully(t, func(r *rig) {
		r.settings.AllowBots = true
		other := channels.Person{Alias: alias("other"), Name: "Other", Bot: true}
		r.say(launch, other, "Viking, are you there?")
		var last channels.Message
		for range 5 {
			last = r.say(launch, other, "@bot and you?")
		}
		r.play("Maya: enough")
		r.store(last)
		r.posted(launch, "ok", "ok", "ok", "ok")
	})
}

func TestModes(t *testing.T) {
	const lines = news + "Alex: when is the demo?|1h|Alex: Viking, hello|1h|Alex: @bot hello"
	for mode, replies := range map[configs.Engage]int{configs.Helpful: 3, configs.Mention: 1, configs.Always: 5, configs.Silent: 0} {
		playScenes(t, func(r *rig) { r.settings.Engage = mode }, []scene{{"channel " + string(mode), lines, replies, replies}})
		playScenes(t, func(r *rig) {
			r.settings.Engage, r.settings.Rooms = configs.Silent, map[string]configs.Room{"launch": {Engage: mode}}
			r.say(general, maya, "@bot hello")
		}, []scene{{"room " + string(mode), lines, replies, replies}})
	}
}

func TestGreetsOnce(t *testing.T) {
	helpfully(t, func(r *rig) {
		r.settings.Rooms = map[string]configs.Room{"general": {Engage: configs.Silent}}
		for range 2 {
			r.store(channels.Invitation{Room: launch, By: maya}, channels.Invitation{Room: general, By: maya})
			r.restart()
		}
		r.posted(launch, "/optout")
		r.posted(general)
	})
}

// The argument is fiction. The model would answer whatever it was asked.
func TestAnArgumentNeedsNoBot(t *testing.T) {
	argument, err := os.ReadFile("testdata/argument.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, pause := range []string{"3s", "40s"} {
		helpfully(t, func(r *rig) {
			for line := range strings.Lines(string(argument)) {
				r.play(strings.TrimSpace(line), pause)
			}
			r.pass(time.Minute)
			if r.posted(launch); r.keys != 200 || len(r.requests) > 10 {
				r.Errorf("%d model calls for %d messages", len(r.requests), r.keys)
			}
			r.Logf("%d model calls", len(r.requests))
		})
	}
}
