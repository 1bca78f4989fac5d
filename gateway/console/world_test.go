package console_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/runtime/schedule"
)

// A world has one text in every place where people's words are kept, all in one room.
type world struct {
	*site
	words string
	// said is the first message, and asked one that was answered.
	said, asked     identity.Message
	memory, earlier identity.Memory
	schedule        journal.ScheduleID
	approval        string
}

// echo is a model that says words, unless it is told to write them to a file.
func echo(words string) func(modeltest.Request) modeltest.Reply {
	arguments := string(must(json.Marshal(map[string]string{"path": "notes.txt", "content": words})))
	return func(r modeltest.Request) modeltest.Reply {
		if strings.HasSuffix(strings.TrimSpace(r.Last()), "write it down") {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "write_file", Arguments: arguments}}}
		}
		return modeltest.Reply{Text: "`" + words + "`"}
	}
}

func newWorld(t *testing.T, room channels.Room, speaker, words string, bot object) *world {
	t.Helper()
	bot["tools"] = object{"require_approval": []string{"write_file"}}
	w := &world{site: start(t, modeltest.Start(t, echo(words)), bot), words: words}
	w.said = w.say(room, speaker, "The launch plan: "+words)
	w.earlier = w.remember(w.said, identity.Memory{Type: identity.Preference, Name: "before-" + words, Abstract: "Before " + words})
	w.memory = w.remember(w.said, identity.Memory{Type: identity.Preference, Name: words, Abstract: "Launch " + words, Text: words})
	w.remember(w.said, identity.Memory{Type: identity.Resource, Name: words, Abstract: words, Text: words})
	w.write(func(tx *journal.Tx) error { return tx.Supersede(w.earlier, w.memory.ID) })
	w.asked = w.say(room, speaker, "@bot what is the launch plan? "+words)
	w.write(func(tx *journal.Tx) error {
		failed := journal.Turn{Conversation: identity.Conversation{Room: w.asked.ID.Room()}, Agent: w.Agent.ID, Channel: "other", Question: w.asked.ID}
		failed.ID, failed.State, failed.Failure = must(tx.Enqueue(failed)), journal.Silent, words
		return tx.End(failed)
	})
	w.say(room, speaker, "@bot write it down")
	w.approval = must(w.Journal.Requests(time.Now()))[0].Code
	w.remember(w.said, identity.Memory{Type: identity.Experience, Name: words, Abstract: words, Text: words})
	errand := journal.Errand{Room: w.said.ID.Room(), Channel: "api", Task: words}
	planned := must(schedule.Book{Journal: w.Journal}.Add(t.Context(), words, errand, journal.Timing{At: time.Now().Add(time.Hour), Zone: "UTC"}))
	w.schedule, planned.Failure = planned.ID, words
	w.write(func(tx *journal.Tx) error {
		return errors.Join(tx.SaveSchedule(planned), tx.RequestPairing(journal.Pairing{
			Code: "PAIRCODE", Channel: "api", Peer: w.said.Speaker, Room: errand.Room, Expires: time.Now().Add(time.Hour),
		}))
	})
	return w
}

// pages lists every page of the agent, as a path from its home: first those that show the words.
func (w *world) pages() (showing, others []string) {
	room, peer := w.said.ID.Room(), w.said.Speaker.ID
	return []string{
		"./", fmt.Sprint("room?id=", room), fmt.Sprint("message?id=", w.said.ID), fmt.Sprint("message?id=", w.asked.ID), fmt.Sprint("message?id=", w.asked.ID+1),
		"memory", "memory?layer=L2&in=memories", "memory?in=resources", fmt.Sprint("memory?in=peers&type=preference&peer=", peer),
		fmt.Sprint("item?id=", w.memory.ID), fmt.Sprint("item?id=", w.earlier.ID), fmt.Sprint("ask?q=launch+plan&room=", room), fmt.Sprint("person?id=", peer),
		"experiences", "schedules", "approvals", "audit?of=tools",
	}, []string{"rooms", "rooms?kind=private", "ask", "people", "people?q=" + url.QueryEscape("<b>"), "agent", "skills", "audit", "playground/"}
}

// actions lists each of the agent's forms, with its fields.
func (w *world) actions() map[string][]any {
	room, peer := w.said.ID.Room(), w.said.Speaker.ID
	return map[string][]any{
		"reveal": {"room", room}, "engage": {"id", room, "mode", "silent"}, "correct": {"id", w.memory.ID, "abstract", "Changed"}, "forget": {"id", w.memory.ID},
		"pair": {"code", "PAIRCODE"}, "role": {"id", peer, "role", "admin"}, "style": {"id", peer, "tone", "blunt"}, "unlink": {"id", peer},
		"opt": {"id", peer, "opt", "out"}, "erase": {"id", peer}, "export": {"id", peer}, "schedule": {"id", w.schedule, "do", "delete"},
		"rule": {"code", w.approval, "do", "approve"}, "retry": {"turn", 1},
	}
}

// state is all that actions could change.
func (w *world) state() string {
	j, person := w.Journal, must(w.Journal.Person(w.said.Speaker.ID))
	return fmt.Sprint(
		must(j.RoomByID(w.said.ID.Room())), must(j.MemoriesOf(person.Peers[0])), len(must(j.Pairings(time.Now()))), must(j.StoredRole(person.Aliases[0], "api")),
		must(j.Style(person.Peers[0])), must(j.Wish(person.Aliases[0])), must(j.Petitions()), len(must(j.Schedules())), len(must(j.Requests(time.Now()))), must(j.Rewrites()))
}
