package gateway_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/telegramtest"
	"vikingbot/memoryclient/local"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/distil"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

// A proposer is a scripted model for distilling.
type proposer func(shown string) string

func (p proposer) Complete(_ context.Context, req llm.Request, _ func(llm.Delta)) (llm.Response, error) {
	return llm.Response{Message: llm.Message{Text: p(text(req))}}, nil
}

// onSeeing proposes something for a batch whose new messages hold a phrase, and nothing for others.
func onSeeing(phrase, proposal string) proposer {
	return func(shown string) string {
		if _, fresh, _ := strings.Cut(shown, "# New messages"); strings.Contains(fresh, phrase) {
			return proposal
		}
		return `{"patches":[]}`
	}
}

func (r *rig) distiller(model proposer) *distil.Distiller {
	return &distil.Distiller{
		Agent: identity.DefaultAgent, Model: model, Journal: r.journal, Library: local.NewLibrary(r.journal, nil), Every: 50, Zone: time.UTC,
		Meter: budget.NewMeter(r.journal, r.config.Budget, time.UTC), Log: slog.New(slog.DiscardHandler),
	}
}

// fallQuiet lets the rooms go quiet, with a distiller at work in the background.
func (r *rig) fallQuiet(model proposer) {
	ctx, cancel := context.WithTimeout(r.Context(), distil.Quiet+time.Minute)
	defer cancel()
	r.distiller(model).Run(ctx, nil)
}

func TestScene2AStyleCrossesFromADMAndItsWordsDoNot(t *testing.T) {
	simulate(t, func(r *rig) {
		r.readable = func(_, _ identity.Alias) (bool, bool) { return true, true }
		r.say(dm(chris), chris, "I panic in incidents. When things are urgent, give me the conclusion and skip the background.")
		r.fallQuiet(onSeeing("panic", `{"patches":[{"op":"add","type":"preference","name":"panic","abstract":"Chris panics in incidents: skip the background.","cites":[1]}],
			"styles":[{"facet":"urgent_order","value":"conclusion first","cites":[1]},{"facet":"urgent_length","value":"brief","cites":[1]}]}`))
		r.restart()
		const question = "urgent incident: checkout is down, what now?"
		standin.Holds(r, r.ask(general, chris, question), "order when things are urgent: conclusion first", "length when things are urgent: brief", "!panic", "!background")
		standin.Holds(r, r.ask(general, maya, question), "!conclusion", "!panic")
		standin.Holds(r, r.ask(dm(chris), chris, "hello"), "Chris's preference (this DM", "Chris panics")
	})
}

func TestScene3ACorrectedProcessIsFollowedAWeekLater(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = says("Report: all is well.")
		r.ask(launch, maya, "write the weekly report")
		r.say(launch, maya, "@bot no, that's wrong. Start with what is blocked.")
		r.say(launch, maya, "@bot and name an owner on every line")
		r.fallQuiet(onSeeing("name an owner", `{"patches":[{"op":"add","type":"experience","name":"weekly report","abstract":"How Maya wants the weekly report.",
			"text":"1. Blockers first.\n2. An owner on each line.","cites":[1,2,3,5]}]}`))
		r.shutDown()
		r.pass(7 * 24 * time.Hour)
		r.restart()

		asked := r.say(launch, chris, "@bot time for the weekly report")
		standin.Holds(r, r.prompt(), "What you have learnt from your work", "1. Blockers first.\n  2. An owner on each line.")
		if given := r.turn(asked).Trace.Memories; len(given) != 1 {
			t.Errorf("the reply is recorded as given %v", given)
		}
		standin.Holds(r, r.ask(general, chris, "time for the weekly report"), "!Blockers")
	})
}

func TestALessonCountsOutcomesAsTheyComeIn(t *testing.T) {
	simulate(t, func(r *rig) {
		r.tools, r.script = []tools.Tool{counted("lookup", tools.Reads, new(atomic.Int32))}, calling("lookup", "{}", says("Found it."))
		r.ask(launch, maya, "find the invoice")
		r.fallQuiet(onSeeing("called lookup", `{"patches":[{"op":"add","type":"tool","name":"lookup","abstract":"It finds an invoice.","cites":[2]},
			{"op":"add","type":"case","name":"invoice","abstract":"The lost invoice turned up.","cites":[1,2]}]}`))
		standin.Holds(r, r.ask(launch, maya, "invoice?"), "went well 1 of 1 times): It finds", "went well 1 of 1 times): The lost")
		r.store(channels.Reaction{Room: launch.Alias, Key: "p1", From: maya.Alias})
		r.fallQuiet(onSeeing("", `{"patches":[]}`))
		standin.Holds(r, r.ask(launch, maya, "invoice?"), "went well 1 of 1 times): It finds", "went well 0 of 1 times): The lost")
	})
}

func TestRecallAndSyncSwitchOffAlone(t *testing.T) {
	const memory = "Alex is allergic to walnuts."
	for _, c := range []struct{ recall, sync bool }{{false, true}, {true, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			var distilled atomic.Int32
			model := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
				if len(req.Tools) > 0 {
					return modeltest.Reply{Text: "ok"}
				}
				distilled.Add(1)
				return modeltest.Reply{Text: `{"patches":[{"op":"add","type":"profile","name":"allergy","abstract":"` + memory + `","cites":[1]}]}`}
			})
			telegram := telegramtest.Start(t)
			alex := telegram.Person("Alex")
			o := &office{t: t, telegram: telegram, alex: alex, room: telegram.Group("launch", true, alex)}
			o.Bot = apptest.Start(t, model, apptest.Object{
				"channels": []any{apptest.Channel(t, telegram, apptest.Object{"engage": "mention"})}, "memory": apptest.Object{"recall": c.recall, "sync": c.sync},
			})
			o.say(standin.Speech{From: alex, Text: "I cannot eat walnuts"})
			o.say(standin.Speech{From: alex, Text: "/compact"})
			standin.Await(t, "the memory", func() bool {
				room, _ := o.Journal.Room(o.room)
				shelf, _ := o.Journal.Shelf(room.ID)
				return len(shelf) > 0 == c.sync
			})
			o.say(standin.Speech{From: alex, Text: "what about walnuts?", Mention: true})
			o.AwaitIdle()
			requests := model.Requests()
			last := requests[len(requests)-1]
			standin.Holds(t, last.Prompt(), "!"+memory, map[bool]string{false: "!"}[c.recall]+"cannot eat")
			standin.Holds(t, fmt.Sprint(last.Tools), "openviking_search", map[bool]string{false: "!"}[c.sync]+"openviking_memory_commit")
			if distilled.Load() > 0 != c.sync {
				t.Errorf("%d calls were for distilling", distilled.Load())
			}
		})
	}
}
