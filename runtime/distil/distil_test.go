package distil_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient/memorytest"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/distil"
	"vikingbot/runtime/llm"
)

func (r *rig) callsAre(want int) {
	if r.Helper(); len(r.called()) != want {
		r.Fatalf("the model had %d calls, want %d", len(r.called()), want)
	}
}

func notes(n int, age time.Duration) (lines []identity.Message) {
	for i := range n {
		lines = append(lines, line("Sam", fmt.Sprint("note", i, " of ", age)))
		lines[i].Time = time.Now().Add(-age)
	}
	return lines
}

func TestARoomIsDueWhenQuietLongOrAskedFor(t *testing.T) {
	simulate(t, func(r *rig) {
		wake := r.run()
		r.say("Maya", "hello")
		r.pass(distil.Quiet - time.Second)
		r.callsAre(0)
		r.pass(time.Minute)
		r.callsAre(1)

		r.post("team", notes(13, 0)...)
		r.pass(time.Minute)
		r.callsAre(2)

		last := r.say("Maya", "remember this")
		r.write(func(tx *journal.Tx) error { return tx.RequestDistilling(last, identity.DefaultAgent) })
		wake <- struct{}{}
		r.pass(0)
		r.callsAre(3)

		r.say("deploybot", "build 7 passed")
		r.pass(24 * time.Hour)
		r.callsAre(3)
	})
}

func TestAFailingRoomHoldsUpNoOther(t *testing.T) {
	for _, failure := range []error{&llm.Failure{Status: 400}, &llm.Failure{Status: 500, Passing: true}, llm.ErrOverflow} {
		simulate(t, func(r *rig) {
			r.post("other", line("Chris", "fine"))
			for _, text := range []string{"before", "too", "poison"} {
				r.say("Maya", text)
			}
			for range 7 {
				r.say("deploybot", "noise")
			}
			r.say("Maya", "after")
			r.script = func(shown string) (string, error) {
				if strings.Contains(shown, "poison") {
					return "", failure
				}
				return noting(shown)
			}
			r.distil()
			r.holds("Maya: before [1]", "Maya: too [2]", "Maya: after [11]")
			if len(r.shelf("other")) != 1 || !strings.HasPrefix(r.setAside(), "3-3 ") {
				t.Errorf("the other room has %v, and set aside is %q", r.shelf("other"), r.setAside())
			}
		})
	}
}

func TestAModelThatIsDownSetsNothingAside(t *testing.T) {
	for status, calls := range map[int]int{400: 2, 429: 1, 503: 2} {
		simulate(t, func(r *rig) {
			r.post("other", notes(5, 0)...)
			r.say("Maya", "kept")
			r.script = func(string) (string, error) { return "", &llm.Failure{Status: status} }
			if r.CatchUp(r.Context(), time.Now()) == nil || r.setAside() != "" {
				t.Errorf("HTTP %d went unreported, or set aside %q", status, r.setAside())
			}
			r.callsAre(calls)
			r.script = noting
			r.distil()
			r.holds("Maya: kept [1]")
		})
	}
}

func TestAnEditDuringTheCallVoidsItsAnswer(t *testing.T) {
	simulate(t, func(r *rig) {
		id := r.say("Maya", "version0")
		r.script = func(shown string) (string, error) {
			r.edit(id, fmt.Sprint("version", len(r.called())))
			return noting(shown)
		}
		r.distil() // gives up on a message that never settles
		r.holds()
		r.script = noting
		r.distil()
		r.holds("Maya: version2 [1]")
	})
}

func TestAKillBeforeTheCommitLosesAndDoublesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		r.say("Maya", "once")
		ctx, kill := context.WithCancel(r.Context())
		r.script = func(shown string) (string, error) { kill(); return noting(shown) }
		if err := r.CatchUp(ctx, time.Now()); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		r.holds()
		// A process that is killed outright leaves its claim behind too.
		room, _ := r.Journal.Room(alias("team"))
		r.write(func(tx *journal.Tx) error { return tx.KeepClaim(room.ID, r.Agent, tx.Now.Add(time.Minute)) })
		r.Distiller = r.process()
		r.distil()
		r.distil()
		r.holds("Maya: once [1]")
		r.callsAre(2)
	})
}

func TestTwoProcessesShareTheWork(t *testing.T) {
	simulate(t, func(r *rig) {
		r.post("team", notes(30, 0)...)
		r.post("other", notes(10, 0)...)
		r.script = func(shown string) (string, error) { time.Sleep(3 * time.Minute); return noting(shown) }
		var both sync.WaitGroup
		for _, d := range []*distil.Distiller{r.Distiller, r.process()} {
			both.Go(func() {
				if err := d.CatchUp(r.Context(), time.Now()); err != nil || len(r.shelf("team")) != 30 {
					t.Errorf("caught up with %d memories: %v", len(r.shelf("team")), err)
				}
			})
		}
		both.Wait()
		r.callsAre(4)
	})
}

func TestALapsedClaimStoresNothingTwice(t *testing.T) {
	simulate(t, func(r *rig) {
		room := r.say("Maya", "once").Room()
		r.script = func(shown string) (string, error) {
			r.write(func(tx *journal.Tx) error { return tx.KeepClaim(room, r.Agent, time.Time{}) })
			r.answers(propose())
			r.must(r.process().CatchUp(r.Context(), time.Now()))
			return noting(shown)
		}
		r.distil()
		r.holds()
	})
}

func TestAnImportTakesSpareTokensAndLiveTalkGoesFirst(t *testing.T) {
	simulate(t, func(r *rig) {
		r.Meter = budget.NewMeter(r.Journal, configs.Budget{Account: 50_000}, time.UTC)
		r.script = noting
		r.post("team", notes(200, 10*week)...)
		r.say("Maya", "live")
		r.run()
		r.pass(time.Hour)
		memorytest.Has(t, r.called()[0], "live")
		r.callsAre(5) // a tenth of the day's tokens
		r.say("Maya", "later")
		r.pass(time.Hour)
		r.callsAre(6)
		r.pass(4 * 24 * time.Hour)
		if waiting, _ := r.Journal.Undistilled(r.Agent); len(waiting) != 0 || len(r.shelf("team")) != 202 {
			t.Errorf("%d memories, and %v waits", len(r.shelf("team")), waiting)
		}
	})
}

func TestARoomThatHasSpentItsTokensHoldsUpNoOther(t *testing.T) {
	simulate(t, func(r *rig) {
		r.Meter = budget.NewMeter(r.Journal, configs.Budget{Room: 5000}, time.UTC)
		r.script = noting
		r.say("Maya", "heard")
		r.post("busy", notes(100, 0)...)
		if err := r.CatchUp(r.Context(), time.Now()); !errors.Is(err, budget.ErrRoomSpent) || r.setAside() != "" {
			t.Errorf("got %v, and set aside %q", err, r.setAside())
		}
		r.holds("Maya: heard [1]")
	})
}

func TestLongMessagesKeepABatchBounded(t *testing.T) {
	simulate(t, func(r *rig) {
		for range 8 {
			m := line("Maya", strings.Repeat("word ", 10_000))
			m.Quotes = []identity.Quote{{Text: strings.Repeat("quoted ", 50_000)}}
			r.post("team", m)
		}
		r.distil()
		for _, shown := range r.calls {
			if len(shown) > 30_000 {
				t.Errorf("a call was shown %d bytes", len(shown))
			}
		}
		r.callsAre(8)
	})
}

// BenchmarkBacklog distils a room whose every fifth message makes a memory.
func BenchmarkBacklog(b *testing.B) {
	for _, messages := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			for b.Loop() {
				r := &rig{TB: b, dir: b.TempDir(), script: noting}
				r.Distiller = r.process()
				r.Every = 50
				lines := slices.Repeat([]identity.Message{line("Sam", "")}, messages)
				for i := 0; i < messages; i += 5 {
					lines[i].Text = fmt.Sprintf("Build%d of the release passed on staging, and ships to customer%d next week.", i, i%97)
				}
				r.post("team", lines...)
				if r.distil(); len(r.shelf("team")) != messages/5 {
					b.Fatal("not all was distilled:", r.setAside())
				}
			}
		})
	}
}
