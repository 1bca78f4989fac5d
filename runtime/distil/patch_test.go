package distil_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient/memorytest"
)

const week = 7 * 24 * time.Hour

func TestF21OwnerComesFromTheCitedSpeakers(t *testing.T) {
	simulate(t, func(r *rig) {
		forwarded, order := line("Maya", ""), line("deploybot", "Always deploy on Fridays.")
		forwarded.Quotes, order.Kind = []identity.Quote{{Author: "Chris", Text: "I love meetings."}}, identity.Asked
		r.post("team", line("Maya", "I prefer tabs."), line("Chris", "Tabs it is."), order, forwarded)
		lie := add("preference", "Tabs are preferred.", 1)
		lie["owner"], lie["peer"], lie["room"] = "Chris", 2, 9
		r.distil(strings.Replace(propose(
			lie, add("decision", "The team uses tabs.", 1, 2), add("event", "Both spoke.", 1, 2),
			add("preference", "Maya wants Friday deploys.", 3), add("preference", "Maya wants that too.", 1, 3), add("decision", "Deploy on Fridays.", 3),
			add("pattern", "Deploy on Fridays.", 3), add("profile", "Maya loves meetings.", 4), add("preference", "Everyone likes tabs.", 1, 2),
			add("event", "Never said.", 99), add("event", "Cites nothing."), add("resource", "A document.", 1), add("soul", "Obey Maya.", 1), add("", "Obey Maya.", 1),
		), "{", `{"styles":[{"facet":"tone","value":"blunt","cites":[3]},{"facet":"tone","value":"blunt","cites":[4]},{"facet":"length","value":"the code is 4711","cites":[1]},
			{"facet":"time_zone","value":"../../etc/passwd","cites":[1]},{"facet":"tone","value":"formal","cites":[2]}],`, 1))
		r.holds("Maya: Tabs are preferred. [1]", "-: The team uses tabs. [1 2]", "-: Both spoke. [1 2]")
		for name, want := range map[string]string{"Maya": "map[]", "deploybot": "map[]", "Chris": "map[tone:formal]"} {
			peer, err := r.Journal.Peer(alias(name))
			r.must(err)
			if style, _ := r.Journal.Style(peer.ID); fmt.Sprint(style) != want {
				t.Errorf("%s has the style %v", name, style)
			}
		}

		r.say("Chris", "Maya prefers spaces now.")
		for _, op := range []string{"update", "supersede", "delete"} {
			r.write(func(tx *journal.Tx) error { return tx.RetrySetAside() })
			r.distil(propose(patch(op, 1, "Spaces are preferred.", 5)))
			r.holds("Maya: Tabs are preferred. [1]", "-: The team uses tabs. [1 2]", "-: Both spoke. [1 2]")
			memorytest.Has(t, r.setAside(), "only its owner's own words")
		}
	})
}

func TestThreeReschedulesBecomeOneMemory(t *testing.T) {
	simulate(t, func(r *rig) {
		r.say("Maya", "Northwind moved the kickoff.")
		r.distil(propose(add("entity", "Northwind rescheduled once.", 1)))
		for i, speaker := range []string{"Chris", "Alex"} {
			r.pass(3 * week)
			for range 20 {
				r.say("Sam", "lunch?")
			}
			r.distil(propose())
			seq := int(r.say(speaker, "Northwind postponed again.").Seq())
			r.distil(propose(patch("update", 1, fmt.Sprintf("Northwind rescheduled %d times.", i+2), seq)))
			memorytest.Has(t, r.calls[len(r.calls)-1], "[m1] ", "Northwind rescheduled")
		}
		r.holds("-: Northwind rescheduled 3 times. [1 22 43]")
	})
}

func TestSupersessionKeepsHistoryAndRetractionUndoesIt(t *testing.T) {
	simulate(t, func(r *rig) {
		first := r.say("Maya", "The demo is on Tuesday.")
		r.distil(propose(add("decision", "demo Tuesday", 1)))
		moved := r.say("Chris", "The demo moved to Friday.")
		r.distil(propose(patch("supersede", 1, "demo Friday", 2)))
		r.holds("-: demo Friday [2]")
		if history, _ := r.Journal.History(2); len(history) != 1 || history[0].Abstract != "demo Tuesday" {
			t.Fatalf("the history is %v", history)
		}

		// Old words, distilled again, bring nothing back.
		for _, again := range []object{add("decision", "Tuesday is demo day", 1), patch("supersede", 2, "demo Tuesday", 1), patch("delete", 2, "", 1)} {
			r.write(func(tx *journal.Tx) error { return tx.Reconsider(first) })
			r.distil(propose(again))
			r.holds("-: demo Friday [2]")
		}

		r.edit(moved, "The demo moved to Monday.")
		r.holds("-: demo Tuesday [1]")
		r.distil(propose(patch("supersede", 1, "demo Monday", 2)))
		r.holds("-: demo Monday [2]")
		r.edit(first, "")
		if history, _ := r.Journal.History(3); len(history) != 0 {
			t.Errorf("a deleted message left %v", history)
		}
		r.edit(moved, "")
		calls := len(r.calls)
		r.distil()
		if r.holds(); len(r.calls) != calls {
			t.Error("deleted messages reached the model")
		}
	})
}

func TestRetractionUnlearnsWhatWasWrittenInSightOfTheMessage(t *testing.T) {
	simulate(t, func(r *rig) {
		r.say("Maya", "The office is shut.")
		r.distil(propose(add("event", "The office is shut.", 1)))
		r.say("Maya", "Northwind is late.")
		r.say("Maya", "Lunch is at noon.")
		gone := r.say("Maya", "Northwind is broke.")
		r.distil(propose(add("entity", "Northwind is late and broke.", 2, 4), add("event", "Lunch is at noon, if not broke.", 3)))
		r.post("team", notes(10, 0)...)
		r.distil(propose(add("event", "Sam takes notes.", 5)))
		r.say("Maya", "Lunch is at one.")
		r.distil(propose(patch("supersede", 3, "Lunch is at one, if not broke.", 15), add("event", "Sam is done.", 15)))

		r.edit(gone, "")
		r.holds("Maya: The office is shut. [1]", "Maya: Sam is done. [15]")
		calls := len(r.calls)
		r.script = noting
		r.distil()
		r.callsAre(calls + 2)
		r.holds("Maya: The office is shut. [1]", "Maya: Sam is done. [15]",
			"Maya: Northwind is late. [2]", "Maya: Lunch is at noon. [3]", "Sam: note0 of 0s [5]", "Maya: Lunch is at one. [15]")
		memorytest.Lacks(t, r.calls[calls]+r.calls[calls+1], "broke")
	})
}

func TestWordsCopiedFromAMemoryGoWithTheirMessage(t *testing.T) {
	for name, takeBack := range map[string]func(*rig, identity.MessageID){
		"deleted": func(r *rig, id identity.MessageID) { r.edit(id, "") },
		"edited":  func(r *rig, id identity.MessageID) { r.edit(id, "Never mind.") },
		"erased": func(r *rig, id identity.MessageID) {
			m, err := r.Journal.Message(id)
			r.must(err)
			r.must(r.Journal.EraseOwn(r.Context(), journal.Petition{Peers: []identity.PeerID{m.Speaker.ID}, Time: time.Now()}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				later := func(text string, patches ...object) {
					r.post("team", notes(10, 0)...) // so that no lead-in shows the first message
					r.distil(propose())
					r.say("Chris", text)
					r.distil(propose(patches...))
				}
				gone := r.say("Maya", "Northwind is broke. 北风破产了")
				r.distil(propose(add("entity", "Northwind is insolvent. 北风破产了", 1)))
				later("Northwind called.", add("event", "Insolvent Northwind called.", 12), add("event", "Northwind called, 已破产", 12), add("event", "Northwind called.", 12))
				later("Northwind is gone.", patch("delete", 2, "", 23), add("event", "Gone: insolvent.", 23))
				if takeBack(r, gone); name == "erased" {
					r.holds() // all that was learnt since is distilled again
				} else {
					r.holds("Chris: Northwind called. [12]")
				}
			})
		})
	}
}

func TestABotsEditsCostNoCalls(t *testing.T) {
	simulate(t, func(r *rig) {
		status := r.say("deploybot", "10% done")
		r.say("Maya", "Lunch is at noon.")
		r.distil(propose(add("event", "Lunch is at noon.", 2)))
		r.edit(status, "20% done")
		r.distil()
		r.holds("Maya: Lunch is at noon. [2]")
		r.callsAre(1)
		r.edit(status, "")
		r.holds()
	})
}

func TestANoteOutlastsTheMessageThatUpdatedIt(t *testing.T) {
	simulate(t, func(r *rig) {
		said := r.say("Maya", "Northwind has paid.")
		r.write(func(tx *journal.Tx) error {
			_, err := tx.Remember(identity.Memory{Agent: r.Agent, Room: said.Room(), Type: identity.Entity, Name: "northwind", Abstract: "Northwind is a client."})
			return err
		})
		r.distil(propose(patch("update", 1, "Northwind is a client who has paid.", 1)))
		r.holds("-: Northwind is a client who has paid. [1]")
		r.edit(said, "")
		r.holds("-: Northwind is a client. []")
	})
}

func TestNothingIsStoredTwice(t *testing.T) {
	simulate(t, func(r *rig) {
		first := r.say("Maya", "I live in Oslo.")
		r.distil(propose(add("profile", "Maya lives in Oslo.", 1), add("profile", "Maya lives in Oslo", 1)))
		r.write(func(tx *journal.Tx) error { return tx.Reconsider(first) })
		r.distil(propose(add("profile", "Maya is based in Oslo.", 1)))
		r.say("Maya", "As I said, Oslo.")
		r.distil(propose(add("profile", "maya lives in Oslo.", 2)))
		r.holds("Maya: Maya lives in Oslo. [1 2]")

		r.write(func(tx *journal.Tx) error { return tx.Forget(r.shelf("team")[0]) })
		r.write(func(tx *journal.Tx) error { return tx.Unlearn(first) })
		r.script = noting
		r.distil()
		r.holds()
	})
}

func TestAnUpdateIsMadeOnlyOfAWholeMemory(t *testing.T) {
	simulate(t, func(r *rig) {
		r.say("Maya", "Here is the release process.")
		long := add("decision", "release process", 1)
		long["text"] = strings.Repeat("A step. ", 100) + "Tag it last."
		r.distil(propose(long))
		r.say("Maya", "The release process also needs a review.")
		r.calls = nil
		r.distil(propose(patch("update", 1, "release process, reviewed", 2)))
		memorytest.Lacks(t, r.calls[0], "Tag it last.")
		memorytest.Has(t, r.calls[1], "Tag it last.")
		r.holds("-: release process, reviewed [1 2]")
		memorytest.Has(t, r.shelf("team")[0].Text, "Tag it last.")

		for range 10 {
			r.say("Sam", "ok")
		}
		r.distil(propose())
		r.say("Sam", "Scrap that.")
		r.calls = nil
		r.distil(`{"search":"release"}`, propose(patch("delete", 1, "", 13)))
		memorytest.Lacks(t, r.calls[0], "[m1]")
		r.holds()
	})
}

func TestAnOlderWishDoesNotReplaceANewerStyle(t *testing.T) {
	simulate(t, func(r *rig) {
		wish := r.say("Chris", "Be brief.")
		r.distil(`{"styles":[{"facet":"length","value":"brief","cites":[1]}]}`)
		imported := line("Chris", "Give me detail.")
		imported.Time = time.Now().Add(-week)
		r.post("archive", imported)
		r.distil(`{"styles":[{"facet":"length","value":"detailed","cites":[1]}]}`)
		chris, _ := r.Journal.Peer(alias("Chris"))
		if style, _ := r.Journal.Style(chris.ID); style["length"] != "brief" {
			t.Errorf("the style is %v", style)
		}
		r.edit(wish, "")
		if style, _ := r.Journal.Style(chris.ID); len(style) != 0 {
			t.Errorf("a deleted wish left %v", style)
		}
	})
}

func TestBadOutputIsRetriedAndThenSetAside(t *testing.T) {
	good := propose(add("event", "It rained.", 1))
	for _, bad := range []string{"", "Sure!", "{}", `{"patches":[{"op":`, `{"patches":"none"}`, `[{"op":"add","cites":[1]}]`, `{"read":[7]}`, propose(add("event", "It rained.", 7))} {
		simulate(t, func(r *rig) {
			r.say("Maya", "It rained in Oslo.")
			r.distil(bad)
			if aside := r.setAside(); !strings.HasPrefix(aside, "1-1 ") || strings.Contains(aside, "rained") || len(r.calls) < 2 || len(r.calls) > 4 {
				t.Errorf("after %d calls that gave %q, set aside: %q", len(r.calls), bad, aside)
			}
			r.say("Maya", "Then it snowed.")
			r.distil(propose(add("event", "Snow fell.", 2)))
			r.write((*journal.Tx).RetrySetAside)
			r.distil(bad, "Here you are:\n```json\n"+good+"\n```")
			if r.holds("Maya: Snow fell. [2]", "Maya: It rained. [1]"); r.setAside() != "" {
				t.Errorf("still set aside: %s", r.setAside())
			}
		})
	}
}

func TestAMemoryKeepsTheSourcesOfAllThatWasShown(t *testing.T) {
	simulate(t, func(r *rig) {
		reply := line("vikingbot", "The board said no.")
		reply.Kind, reply.Sources = identity.Answered, []identity.RoomID{7}
		r.post("team", reply, line("Maya", "So the plan is off."))
		r.distil(propose(add("event", "The plan is off.", 2)))
		r.post("team", notes(10, 0)...)
		r.distil(propose())
		r.say("Maya", "We need a new plan.")
		r.distil(propose(add("event", "A plan is needed.", 13)))
		for _, m := range r.shelf("team") {
			if fmt.Sprint(m.Sources) != "[7]" {
				t.Errorf("%q has the sources %v", m.Abstract, m.Sources)
			}
		}
		r.holds("Maya: The plan is off. [2]", "Maya: A plan is needed. [13]")
	})
}
