package gateway_test

import (
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
)

// command returns the notice that answers a command.
func (r *rig) command(line string) string {
	r.play(line)
	return r.posts[len(r.posts)-1].Part.Text
}

func TestWhy(t *testing.T) {
	helpfully(t, func(r *rig) {
		standin.Holds(r, r.command("Alex: /why"), "nothing recent")
		r.play("Maya: nice weather")
		standin.Holds(r, r.command("Alex: /why"), "Maya", "Received and admitted", "talk among people")
		r.play("Alex: where is the runbook?", "1m")
		standin.Holds(r, r.command("Alex: /why"), "open question", "knows nothing", "!tokens")

		r.say(general, chris, "The demo moved to Friday.")
		r.script = searching("demo", says("Friday."))
		r.play("Alex: Viking, when is the demo?", "20s", "Alex: thanks")
		standin.Holds(r, r.command("Maya: /why"), "acknowledgement", "called by name", "could read (1)", "200 tokens", "delivered",
			"!general", "!Chris", "!demo", "!openviking_search")
		standin.Holds(r, r.command("Maya>m2: /why"), "talk among people", "!called by name")
	})
}

func TestObjectionsAndThumbsAreSummedUp(t *testing.T) {
	helpfully(t, func(r *rig) {
		r.script = says("Friday.")
		r.play(strings.Split(news+"Alex: when is the demo?|20s|Alex: no, that's wrong|1h|Chris: @bot who has the keys?|20s|Chris: who has the keys??", "|")...)
		up := channels.Reaction{Room: launch.Alias, Key: "p2", From: maya.Alias, Up: true}
		r.store(up, up, channels.Reaction{Room: launch.Alias, Key: "p1", From: maya.Alias}, channels.Reaction{Room: launch.Alias, Key: "m1", From: alex.Alias})
		stats, err := r.journal.FeedbackStats(0, time.Time{}, time.Now().Add(time.Hour))
		r.must(err)
		want := journal.FeedbackStats{Channel: "chat", Replies: 4, Unasked: 1, ThumbsUp: 1, ThumbsDown: 1, Corrections: 1, Repeats: 1}
		if len(stats) != 1 || stats[0] != want {
			r.Errorf("got %+v", stats)
		}
	})
}

func TestBudgets(t *testing.T) {
	const limit = 1_000_000
	for name, c := range map[string]struct {
		budget           configs.Budget
		chris, elsewhere []string
	}{
		"account": {configs.Budget{Account: limit}, nil, []string{"budget"}},
		"room":    {configs.Budget{Room: limit}, nil, []string{"ok"}},
		"person":  {configs.Budget{Person: limit}, []string{"ok"}, []string{"your token budget"}},
	} {
		t.Run(name, func(t *testing.T) {
			helpfully(t, func(r *rig) {
				r.config.Budget = c.budget
				turn := r.turn(r.play("Alex: @bot hello"))
				spend := func(tokens int) {
					r.must(r.journal.Write(r.Context(), func(tx *journal.Tx) error {
						return tx.Spend(tx.Now.UTC(), journal.Spender{Room: turn.Conversation.Room, Peer: turn.Asker}, tokens)
					}))
				}
				spend(limit / 2)
				r.play("Maya: The demo moved to Friday.", "1h", "Alex: when is the demo?", "1m")
				r.posted(launch, "ok")
				spend(limit / 2)
				r.play("Alex: @bot one", "restart", "Alex: @bot two", "Chris: @bot three", "Maya: The keys are with Dana.")
				r.posted(launch, append([]string{"ok", "budget"}, c.chris...)...)
				r.say(general, alex, "@bot four")
				r.posted(general, c.elsewhere...)
				standin.Holds(r, r.command("Alex: /usage"), "In all: 1000", "Here: 1000", "For you: 1000", " of 1000000")
				r.shutDown()
				r.pass(24 * time.Hour)
				standin.Holds(r, r.ask(launch, alex, "who has the keys?"), "with Dana")
			})
		})
	}
}
