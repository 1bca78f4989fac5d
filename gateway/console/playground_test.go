package console_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
)

func TestThePlaygroundIsApartInBothDirections(t *testing.T) {
	model := modeltest.Start(t, distilling)
	s := start(t, model, object{"accounts": tenants, "teams": object{"all": []string{"room:team", "playground:team"}}})
	said := s.say(groupRoom("team"), "Maya", "The real demo is in Lisbon")
	m := s.remember(said, identity.Memory{Type: identity.Decision, Name: "demo", Abstract: "The demo is in Lisbon"})
	must(s.Library.Share(t.Context(), "demo.md", "The demo is in Lisbon", identity.Sharing{Public: true}))
	c := s.operator()
	c.post("playground/scene")
	c.post("playground/say", "as", "Maya", "text", "@VikingBot where is the demo?")
	c.await("playground/", "Noted.")
	c.post("playground/say", "as", "Maya", "suggestion", "/remember")
	c.await("playground/", "Maya moved the demo").lacks("Lisbon")
	for _, r := range model.Requests() {
		if strings.Contains(r.Prompt(), "Lisbon") || slices.Contains(r.Tools, "cron") {
			t.Errorf("the playground was given %q and\n%s", r.Tools, r.Prompt())
		}
	}
	c.get("playground/item?id=", m.ID).is(http.StatusNotFound)
	c.get("playground/message?id=", said.ID).is(http.StatusNotFound)
	c.post("playground/forget", "id", m.ID).is(http.StatusNotFound)
	c.get("/console/agents/sales/playground/").has("Load scene 1")
	if spent := must(s.Journal.Spent(time.Now().UTC(), journal.Purse{})); spent == 0 {
		t.Error("its tokens are not counted against the account")
	}

	s.say(groupRoom("team"), "Maya", "@bot when is the demo?")
	requests := model.Requests()
	if prompt := requests[len(requests)-1].Prompt(); !strings.Contains(prompt, "Lisbon") || strings.Contains(prompt, "Friday") {
		t.Errorf("a real room was given\n%s", prompt)
	}
	for _, path := range []string{"people", "rooms", "memory", fmt.Sprint("ask?q=demo&room=", said.ID.Room())} {
		c.get(path).lacks("Chris", "Friday", "playground:")
	}

	// It is in the database, for any replica, until someone starts over.
	c.at(s.replica()).get("playground/").has("Noted.", "Maya moved the demo")
	c.post("playground/say", "as", "Alex", "text", "/optout")
	c.await("playground/", "I keep none of your messages")
	c.post("playground/reset").has("Load scene 1").lacks("Maya moved the demo")
	c.post("playground/scene").has("client meeting")
	c.get("item?id=", m.ID).has("Lisbon")
	c.post("playground/say", "as", "Mallory", "text", "Hello").has("choose who is speaking")
}

func TestReplicasShareAPlayground(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		s := start(t, nil, object{"engage": noWait})
		c, other := s.operator(), s.replica()
		if s.Config.DatabaseURL == "" {
			other = s // SQLite has one gateway
		} else {
			other.Run()
		}
		c.post("playground/scene")
		c.at(other).post("playground/say", "as", "Visitor", "text", "What changed this morning?")
		if replies := strings.Count(c.await("playground/", "only quoting").text, "only quoting"); replies != 1 {
			t.Errorf("got %d replies", replies)
		}
		c.post("playground/say", "dm", "Alex", "text", "When is the demo?")
		c.at(other).await("playground/?dm=Alex", "in team): Heads up")
	})
}

func TestSceneOneWorksAtAnyHour(t *testing.T) {
	for _, hour := range []time.Duration{time.Minute, 9 * time.Hour, 23 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(hour)
			c := inProcess(t).operator()
			c.post("playground/scene").has("Talk among people")
			c.post("playground/say", "as", "Visitor", "text", "What changed this morning?").has("Considering").lacks("only quoting")
			time.Sleep(9 * time.Second)
			c.await("playground/", "only quoting").has("): Heads up", "): Release blocker", "): In a client meeting")
		})
	}
}
