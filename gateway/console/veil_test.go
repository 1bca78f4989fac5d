package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/standin/modeltest"
)

func TestPrivateChatsAreHiddenOnEveryPageUntilRevealed(t *testing.T) {
	const words = "quixotic"
	for kind, room := range map[string]channels.Room{
		"DM":             {Alias: identity.Alias{Realm: "telegram", ID: words}, Name: words, Direct: true},
		"shared session": {Alias: identity.Alias{Realm: gateway.Within(identity.Alias{Realm: gateway.Keys, ID: "member"}, gateway.Sessions), ID: words}},
		"group DM":       {Alias: identity.Alias{Realm: "slack", ID: words}, Name: "mpdm-" + words + "-1"},
		"unnamed room":   {Alias: identity.Alias{Realm: "slack", ID: words}},
		"mail thread":    {Alias: identity.Alias{Realm: "email", ID: words}, Name: "Re: " + words},
	} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t, room, "Maya", words, object{})
			c, colleague, id := w.operator(), w.operator(), w.said.ID.Room()
			showing, others := w.pages()
			hidden := func(c client) {
				for _, path := range append(showing, others...) {
					c.get(path).is(200).lacks(words)
				}
			}
			hidden(c)
			c.get("rooms?kind=private&q=", words).has("No room matches")
			if room.Direct {
				c.get("rooms?kind=private&q=may").has("with Maya")
			}
			c.get("rooms?q=", words).has("No room matches")
			c.post("forget", "id", w.memory.ID).has("must be revealed first")
			for _, code := range []string{w.approval, strings.ToLower(w.approval)} {
				c.post("rule", "code", code, "do", "approve").has("That did not work")
			}
			c.get("audit").lacks("revealed", "approved")

			c.post("reveal", "room", id).has("You have revealed 1 private chat")
			for _, path := range showing {
				c.get(path).has(words)
			}
			hidden(colleague)
			colleague.get("audit").has(fmt.Sprintf(`The operator revealed <a href="room?id=%d">`, id))
			c.post("conceal").lacks("You have revealed")
			hidden(c)
			c.post("rule", "code", w.approval, "do", "deny").has("The call is denied")
		})
	}
}

func TestWhatDrawsOnAHiddenChatStaysHidden(t *testing.T) {
	s := start(t, nil, nil)
	first, second := s.say(session("first"), "Maya", "My code word is quixotic"), s.say(session("second"), "Maya", "Good morning")
	m := s.remember(second, identity.Memory{Type: identity.Profile, Name: "word", Abstract: "Her word is quixotic", Sources: []identity.RoomID{first.ID.Room()}})
	asked := s.say(session("second"), "Maya", "What is my code word?")
	c := s.operator()
	c.post("reveal", "room", second.ID.Room())
	pages := []string{fmt.Sprint("item?id=", m.ID), fmt.Sprint("message?id=", asked.ID), fmt.Sprint("ask?q=code+word&room=", second.ID.Room()), "memory"}
	for _, path := range pages {
		c.get(path).has(fmt.Sprintf(`name="room" value="%d"`, first.ID.Room())).lacks("quixotic")
	}
	c.post("reveal", "room", first.ID.Room())
	for _, path := range pages {
		c.get(path).has("quixotic")
	}
}

func TestArgumentsThatDrawOnAHiddenChatStayHidden(t *testing.T) {
	for name, tools := range map[string]object{"run": {}, "requested": {"require_approval": []string{"write_file"}}} {
		t.Run(name, func(t *testing.T) {
			s := start(t, modeltest.Start(t, echo("quixotic")), object{"tools": tools})
			first := s.say(session("first"), "Maya", "My code word is quixotic")
			asked := s.say(session("second"), "Maya", "Recall my code word, and write it down")
			c := s.operator()
			c.post("reveal", "room", asked.ID.Room())
			c.get("audit?of=tools").has("write_file").lacks("quixotic")
			c.get("approvals").lacks("quixotic", ">Allow<")
			c.get("message?id=", asked.ID).lacks("quixotic")
			waiting := must(s.Journal.Requests(time.Now()))
			for _, request := range waiting {
				c.post("rule", "code", request.Code, "do", "approve").has("must be revealed first")
			}
			c.post("reveal", "room", first.ID.Room())
			c.get("audit?of=tools").has("quixotic")
			for _, request := range waiting {
				c.post("rule", "code", request.Code, "do", "approve").has("The call is approved")
			}
		})
	}
}

func TestAProvidersErrorDoesNotQuoteAHiddenChat(t *testing.T) {
	s := start(t, modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.Last(), "What is") && strings.Contains(r.Prompt(), "quixotic") {
			return modeltest.Reply{Status: http.StatusBadRequest, Error: "cannot take the word quixotic"}
		}
		return modeltest.Reply{Text: "Noted."}
	}), nil)
	s.say(session("first"), "Maya", "My code word is quixotic")
	asked := s.say(session("second"), "Maya", "What is my code word?")
	c := s.operator()
	c.post("reveal", "room", asked.ID.Room())
	c.get("./").has("HTTP 400").lacks("quixotic")
	c.get("message?id=", asked.ID).has("HTTP 400").lacks("quixotic")
}

func TestAnExportIsOnRecord(t *testing.T) {
	s := start(t, nil, nil)
	said := s.say(session("one"), "Maya", "In confidence")
	c := s.operator()
	c.post("export", "id", said.Speaker.ID).has(`{"kind":"person","ids":["user:maya"]}`, `"text":"In confidence"`)
	c.get("audit").has("The operator exported, with private chats,", "Maya")
}
