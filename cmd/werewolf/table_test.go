package main

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/table"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/runtime/budget"
)

func TestADisturbedGameGoesAsItWouldHave(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.order(1, false)
	r.must(r.Play(t.Context()))
	want, calls := r.log(1), len(r.take())
	t.Run("restarts", func(t *testing.T) { survivesRestarts(t, want, calls) })
	t.Run("failures", func(t *testing.T) { pausesAtFailures(t, want) })
}

func survivesRestarts(t *testing.T, want rules.Log, calls int) {
	r := newRig(t, 1)
	r.order(2, false)
	// Each shutdown comes while a move is with the model: at night, at the table, and after the game.
	for _, during := range []string{"do you kill", "do you trust", "in later games?"} {
		ctx, shutDown := context.WithCancel(t.Context())
		r.follow(func(c call, usual string) modeltest.Reply {
			if strings.Contains(c.question, during) {
				shutDown()
			}
			return modeltest.Reply{Text: usual}
		})
		if err := r.Play(ctx); !errors.Is(err, context.Canceled) {
			t.Fatalf("playing ended with %v", err)
		}
		r.restart()
		if state := r.state(); !state.Paused || state.Game.Following != 1 {
			t.Fatalf("after a restart the table is %+v", state)
		}
		r.Pause(false)
	}
	_, err := r.Step(t.Context())
	r.must(err)
	if got := len(r.take()); !reflect.DeepEqual(r.log(1), want) || got != calls {
		t.Errorf("it took %d calls, want %d, and went:\n%+v\nwant:\n%+v", got, calls, r.log(1), want)
	}

	r.restart()
	r.Pause(false)
	r.must(r.Play(t.Context()))
	view, err := r.Replay(2)
	r.must(err)
	for _, scene := range view.Scenes {
		if given := scene.Given; scene.Kind == rules.Spoke && (len(given.Memories) > 0 && len(given.Quotes) > 0) != scene.Seat.Remembers() {
			t.Errorf("seat %d's speech is on record with %+v", scene.Seat, given)
		}
	}
	if results := r.Results(); len(results) != 2 || results[1].Tokens == 0 || r.state().Busy {
		t.Errorf("the results are %+v", results)
	}
}

func pausesAtFailures(t *testing.T, want rules.Log) {
	r := newRig(t, 1)
	r.follow(func(c call, usual string) modeltest.Reply {
		if strings.Contains(c.question, "do you trust") {
			return modeltest.Reply{Status: http.StatusUnauthorized, Error: "no"}
		}
		return modeltest.Reply{Text: usual}
	})
	r.order(1, false)
	if err, state := r.Play(t.Context()), r.state(); err == nil || !state.Paused || !strings.Contains(state.Trouble, "401") || state.OverBudget {
		t.Fatalf("playing ended with %v, and the trouble is %q", err, state.Trouble)
	}
	r.follow(nil)

	allow := func(tokens int64) {
		r.settings.Budget.Account = tokens
		r.restart()
		r.Pause(false)
	}
	runsOut := func(stage table.Stage) {
		if err, state := r.Play(t.Context()), r.state(); !errors.Is(err, budget.ErrSpent) || !state.OverBudget || state.Game.Stage != stage {
			t.Fatalf("playing ended with %v while %s, want while %s", err, state.Game.Stage, stage)
		}
	}
	allow(1)
	runsOut(table.Playing)
	for allow(0); r.state().Game.Stage != table.Remembering; {
		_, err := r.Step(t.Context())
		r.must(err)
	}
	allow(2 * r.state().Game.Tokens) // enough for the reviews, but not for distilling
	runsOut(table.Remembering)
	allow(0)
	r.must(r.Play(t.Context()))
	memories, err := r.club.Memories(1)
	if r.must(err); !reflect.DeepEqual(r.log(1), want) || len(memories) == 0 || len(memories[0].Evidence) == 0 {
		t.Errorf("it left %+v, and went:\n%+v", memories, r.log(1))
	}
}

func TestAFailureAtNightNamesNoSeat(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.follow(func(call, string) modeltest.Reply {
		return modeltest.Reply{Status: http.StatusUnauthorized, Error: "no"}
	})
	r.order(1, true)
	err := r.Play(t.Context())
	if trouble := r.state().Trouble; err == nil || !strings.Contains(trouble, "401") || regexp.MustCompile(`(?i)player ?\d`).MatchString(trouble) {
		t.Errorf("playing ended with %v, and the person is told %q", err, trouble)
	}
}

func TestABadMoveIsAskedForAgainAndThenDefaulted(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.follow(func(c call, usual string) modeltest.Reply {
		again := strings.Contains(c.question, "last chance") || strings.Contains(c.question, "no legal answer")
		switch {
		case c.seat == 1 && !again:
			usual = "NO_REPLY"
		case c.seat == 2:
			usual = ""
		case c.seat == 4 && c.private():
			usual = "9"
		}
		return modeltest.Reply{Text: usual}
	})
	r.order(1, false)
	r.must(r.Play(t.Context()))
	got := map[rules.Seat][]rules.Kind{}
	for _, e := range r.log(1) {
		if (e.Kind == rules.Refused || e.Kind == rules.Defaulted) && !slices.Contains(got[e.Seat], e.Kind) {
			got[e.Seat] = append(got[e.Seat], e.Kind)
		}
	}
	both := []rules.Kind{rules.Refused, rules.Defaulted}
	if want := (map[rules.Seat][]rules.Kind{1: both[:1], 2: both, 4: both}); !reflect.DeepEqual(got, want) || r.Results()[0].Defaulted == 0 {
		t.Errorf("the slips are %v", got)
	}
}

func TestAStoppedGameEndsItsCallsAndIsForgotten(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	var hungUp atomic.Bool
	r.follow(func(c call, usual string) modeltest.Reply {
		if strings.Contains(c.question, "vote to exile") && c.seat == 1 {
			if err := r.Stop(); err != nil {
				t.Error(err)
			}
			<-c.Context.Done()
			hungUp.Store(true)
		}
		return modeltest.Reply{Text: "abandoned\n" + usual}
	})
	r.order(3, false)
	if r.Start(table.Order{Games: 1, Language: "en"}) == nil {
		t.Error("two orders run at once")
	}
	r.must(r.Play(t.Context()))
	standin.Await(t, "the call to be ended", hungUp.Load)
	if state := r.state(); state.Busy || state.Game.Stage != table.Stopped || r.Results()[0].Counts() {
		t.Fatalf("the table is %+v", state)
	}
	r.follow(nil)
	r.take()
	r.order(1, false)
	r.must(r.Play(t.Context()))
	for _, c := range r.take() {
		if strings.Contains(c.dialogue, "abandoned") && strings.Contains(c.dialogue, "game 2") {
			t.Fatalf("the next game has:\n%s", c.dialogue)
		}
	}
	if !r.Results()[1].Counts() {
		t.Error("the next game was not finished")
	}
}
