package app_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/telegramtest"
)

func pair(layout string) object {
	return object{"accounts": object{"hr": object{"layout": layout, "agents": object{"ada": object{"name": "Ada"}, "bo": nil}}}}
}

func TestTheLayoutSaysWhatAgentsShare(t *testing.T) {
	for layout, preference := range map[string]string{"business_lines": "!oolong", "personal_assistants": "oolong"} {
		t.Run(layout, func(t *testing.T) {
			databasetest.Each(t, func(t *testing.T) {
				h := newHouse(t, parrot, pair(layout))
				ada := h.operator("hr/ada")
				for _, text := range []string{"remember my tea is oolong", "learn the tea supplier is Zenith", "tea costs 4711"} {
					ada.do("POST /bot/v1/chat", object{"session_id": "one", "user_id": "sam", "message": text, "need_reply": false})
				}
				_, err := h.agent("hr/ada").Library.Share(t.Context(), "kitchen.md", "The tea is on the top shelf.", identity.Sharing{})
				h.must(err)
				h.distil()

				const question = "what about tea?"
				standin.Holds(t, ada.chat("two", question), "You are Ada", "oolong", "Zenith", "4711", "top shelf")
				standin.Holds(t, ada.at("hr/bo").chat("one", question), "You are bo", preference, "!Zenith", "!4711", "top shelf")
				standin.Holds(t, ada.at("hr/bo").do("POST /bot/v1/chat", object{"user_id": "kim", "message": question}), "!oolong")
				standin.Holds(t, ada.at("default").chat("one", question), "You are VikingBot", "!oolong", "!Zenith", "!4711", "!top shelf")
			})
		})
	}
}

func TestAgentsShareALocalGroup(t *testing.T) {
	const post, read = "POST /bot/v1/rooms/team/messages", "GET /bot/v1/rooms/team/messages"
	databasetest.Each(t, func(t *testing.T) {
		h := newHouse(t, func(r modeltest.Request) modeltest.Reply {
			if strings.Contains(r.System, "You are Ada") {
				return modeltest.Reply{Text: "It is on Friday."}
			}
			return parrot(r)
		}, pair("business_lines"))
		ada, bo := h.operator("hr/ada"), h.operator("hr/bo")
		ada.do(post, object{"speaker_id": "maya", "text": "before bo joined"})
		bo.do(post, object{"speaker_id": "chris", "id": "c1", "text": "the venue is wrong"})
		ada.do(post, object{"speaker_id": "maya", "text": "the demo moved to Friday"})
		ada.do("PATCH /bot/v1/rooms/team/messages/c1", object{"text": "the venue is booked"})
		ada.do(post, object{"speaker_id": "chris", "text": "/help"})
		ada.do(post, object{"speaker_id": "chris", "text": "when is the demo?", "mention": true})
		standin.Holds(t, bo.do(post, object{"speaker_id": "chris", "text": "is that right?", "mention": true}),
			"maya: the demo moved", "Ada (bot): It is on Friday.", "booked", "!wrong", "!before bo", "!/help")
		if replies := strings.Count(bo.do(read, nil), `"is_bot":true`); replies != 2 {
			t.Errorf("%d replies, want one from each agent", replies)
		}

		// Ada's reply drew on Maya's words, and so goes from both records.
		a := h.agent("hr/ada")
		maya, err := a.Journal.Peer(identity.Alias{Realm: gateway.Users, ID: "maya"})
		h.must(err)
		person, err := a.Journal.Person(maya.ID)
		h.must(err)
		h.must(a.Gateway.Erase(t.Context(), person))
		h.must(a.Gateway.Fulfil(t.Context()))
		standin.Holds(t, ada.do(read, nil)+bo.do(read, nil), "!Friday", "booked")
	})
}

func TestEachChannelAnswersAsItsOwnAgent(t *testing.T) {
	first, second := telegramtest.Start(t), telegramtest.Start(t)
	h := newHouse(t, parrot, object{
		"channels": []object{apptest.Channel(t, first, nil)},
		"accounts": object{"hr": object{"name": "Hilda", "channels": []object{apptest.Channel(t, second, object{"id": "hr"})}}},
	})
	ask := func(on *telegramtest.Server, text string) string {
		dm := on.DM(on.Person("Maya")) // the same platform ID on both
		on.Say(standin.Speech{Room: dm, From: identity.Alias{Realm: dm.Realm, ID: strings.Split(dm.ID, "@")[0]}, Text: text})
		standin.Await(t, "the reply", func() bool { return strings.Contains(fmt.Sprint(on.Posts(dm)), text) })
		return fmt.Sprint(on.Posts(dm))
	}
	standin.Holds(t, ask(first, "my salary code is 4711"), "You are VikingBot")
	standin.Holds(t, ask(second, "what is my salary code?"), "You are Hilda", "!4711")
	standin.Holds(t, h.operator("hr").do("GET /health", nil), `"id":"hr"`, "!telegram-")
}

func TestAnAgentHasItsOwnPersonaAndSkills(t *testing.T) {
	h := newHouse(t, parrot, pair("business_lines"))
	dir := h.agent("hr/ada").Config.PersonaDir()
	h.must(os.MkdirAll(filepath.Join(dir, "skills", "payroll"), 0o700))
	h.must(os.WriteFile(filepath.Join(dir, "SOUL.md"), []byte("Be very dry."), 0o600))
	h.must(os.WriteFile(filepath.Join(dir, "skills", "payroll", "SKILL.md"), []byte("---\nname: payroll\ndescription: Runs the payroll.\n---\nSteps."), 0o600))
	h.Restart()
	h.handler = h.Handler("test")
	standin.Holds(t, h.operator("hr/ada").chat("s", "hello"), "Be very dry.", "Runs the payroll.")
	standin.Holds(t, h.operator("hr/bo").chat("s", "hello"), "!Be very dry.", "!payroll")
}

func TestAMirroredPersonaFileIsItsAgentsAlone(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		settings := pair("business_lines")
		settings["memory"] = object{"mirror_chars": 10}
		h := newHouse(t, parrot, settings)
		dir := h.agent("hr/ada").Config.PersonaDir()
		h.must(os.MkdirAll(dir, 0o700))
		h.must(os.WriteFile(filepath.Join(dir, "AGENTS.md"), []byte("# Pay\n\nThe severance ceiling is 4711."), 0o600))
		h.Restart()
		h.handler = h.Handler("test")
		const grep = "POST /api/v1/search/grep"
		guest := h.holder("hr/ada", "visitor", identity.Guest)
		standin.Holds(t, guest.chat("s", "severance ceiling?"), "4711")
		standin.Holds(t, guest.do(grep, object{"pattern": "ceiling"}), "4711")
		standin.Holds(t, guest.at("bo").chat("s", "severance ceiling?")+h.operator("hr/bo").do(grep, object{"pattern": "ceiling"}), "!4711")
		for agent, want := range map[string]int{"hr/ada": 1, "hr/bo": 0} {
			if listed, err := h.agent(agent).Journal.Documents(journal.Page{Limit: 9}); err != nil || len(listed) != want {
				t.Errorf("%s lists %d documents: %v", agent, len(listed), err)
			}
		}
	})
}

func TestACorrectionThroughAnotherAgentHolds(t *testing.T) {
	h := newHouse(t, parrot, pair("personal_assistants"))
	ada, bo := h.operator("hr/ada"), h.operator("hr/bo")
	ada.do("POST /bot/v1/chat", object{"session_id": "one", "user_id": "sam", "message": "remember my tea is oolong", "need_reply": false})
	h.distil()
	standin.Holds(t, bo.chat("one", "/correct 1 my tea is rooibos"), "Corrected")
	standin.Holds(t, ada.chat("two", "what about tea?"), "rooibos")
	standin.Holds(t, bo.chat("two", "what about tea?"), "rooibos", "!oolong")
}

func TestAKeyOpensItsOwnAccountUntilItIsRevoked(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		settings := pair("business_lines")
		settings["gateway"] = object{"port": 0, "token": "operator-token"}
		h := newHouse(t, parrot, settings)
		maya, j := h.holder("hr/ada", "maya", identity.Member), h.agent("hr/bo").Journal
		bound, _, err := access.CreateKey(t.Context(), j, journal.Key{Peer: "chris", Agent: "bo", Role: identity.Guest})
		h.must(err)
		for name, c := range map[string]struct {
			client
			want int
		}{
			"its first agent":         {maya.at(""), http.StatusOK},
			"another of its agents":   {maya.at("bo"), http.StatusOK},
			"another account":         {maya.at("default/default"), http.StatusNotFound},
			"bound to that agent":     {client{h, "", bound}, http.StatusOK},
			"bound to another agent":  {client{h, "hr/ada", bound}, http.StatusNotFound},
			"with a wrong secret":     {client{h, "", access.KeyID(maya.key) + "_wrong"}, http.StatusUnauthorized},
			"the operator, anywhere":  {client{h, "hr/bo", "operator-token"}, http.StatusOK},
			"neither key nor a token": {h.operator(""), http.StatusUnauthorized},
		} {
			if status, text := c.try("GET /bot/v1/sessions", nil); status != c.want {
				t.Errorf("%s: %d %s, want %d", name, status, text, c.want)
			}
		}

		for name, sharing := range map[string]identity.Sharing{"inner": {}, "outer": {Public: true}} {
			_, err := h.agent("hr/bo").Library.Share(t.Context(), name+".md", "The holiday rule is "+name+".", sharing)
			h.must(err)
		}
		standin.Holds(t, maya.chat("s", "holiday rule?"), "is inner", "is outer")
		standin.Holds(t, client{h, "", bound}.chat("s", "holiday rule?"), "!is inner", "is outer")

		if _, _, err := access.CreateKey(t.Context(), j, journal.Key{Peer: "maya", Role: identity.Admin}); err == nil {
			t.Error("one peer got two roles")
		}
		replacement := h.holder("hr/ada", "maya", identity.Member)
		h.must(j.Write(t.Context(), func(tx *journal.Tx) error { return tx.RevokeKey(access.KeyID(maya.key)) }))
		if status, _ := maya.try("GET /bot/v1/sessions", nil); status != http.StatusUnauthorized {
			t.Errorf("a revoked key got %d", status)
		}
		standin.Holds(t, replacement.do("GET /bot/v1/sessions/s", nil), "holiday rule?")
		keys, err := j.Keys()
		h.must(err)
		standin.Holds(t, fmt.Sprint(keys)+h.Logged(), "!"+replacement.key, "!"+bound, access.KeyID(bound))
	})
}

func TestABusyRoomStarvesNobody(t *testing.T) {
	const threads = 600
	var stuck atomic.Int32
	release := make(chan struct{})
	h := newHouse(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Last(), "flood") {
			stuck.Add(1)
			select {
			case <-release:
			case <-r.Context.Done():
			}
		}
		return modeltest.Reply{Text: "answered"}
	}, pair("business_lines"))
	var flood []object
	for i := range threads {
		flood = append(flood, object{"speaker_id": "loud", "thread": fmt.Sprint(i), "text": "flood", "mention": true})
	}
	ada := h.operator("hr/ada")
	ada.do("POST /bot/v1/rooms/loud/messages?wait=false", object{"messages": flood})
	standin.Await(t, "the room to use its share", func() bool { return stuck.Load() >= 256 })
	standin.Holds(t, ada.chat("quiet", "hello"), "answered")
	standin.Holds(t, ada.at("default").chat("quiet", "hello"), "answered")
	if n := stuck.Load(); n != 256 {
		t.Errorf("one room has %d turns running", n)
	}
	close(release)
	standin.Await(t, "the rest of the flood", func() bool { return stuck.Load() == threads })
}
