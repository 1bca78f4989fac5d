package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/telegramtest"
)

func awaitPost(t *testing.T, platform standin.Platform, room identity.Alias, text string) {
	t.Helper()
	standin.Await(t, text, func() bool {
		return slices.ContainsFunc(platform.Posts(room), func(p standin.Post) bool { return strings.Contains(p.Text, text) })
	})
}

func TestAChannelsProblemsAndFailedSends(t *testing.T) {
	telegram := telegramtest.Start(t)
	telegram.SetPrivacyMode(true)
	s := start(t, modeltest.Start(t, modeltest.Says("On Friday.")), object{"channels": []object{apptest.Channel(t, telegram, nil)}})
	s.AwaitConnected()
	c := s.operator()
	c.get("./").has("connected", "Fix:", "BotFather")

	maya := telegram.Person("Maya")
	telegram.Refuse("sendMessage", 403, "Forbidden: bot was blocked by the user")
	telegram.Say(standin.Speech{Room: telegram.DM(maya), From: maya, Text: "When is the demo?"})
	c.await("./", ">Retry<").has("blocked by the user", "DM with Maya")
	telegram.Refuse("sendMessage", 0, "")
	turn := must(s.Gateway.FailedSends(1))[0].Turn
	c.post("retry", "turn", turn).has("back in the outbox")
	awaitPost(t, telegram, telegram.DM(maya), "On Friday.")
	c.post("retry", "turn", turn).has("no failed send has that number").lacks(">Retry<")
	c.await("./", "median of the last 1")
}

func TestTrafficIsCountedByDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // from midnight on 1 January
		s := inProcess(t)
		for _, messages := range []int{3, 0, 2, 1} {
			for range messages {
				s.say(groupRoom("team"), "Maya", "Hello")
			}
			if messages != 1 {
				time.Sleep(time.Minute) // by when the counting has begun
				s.Stop()
				time.Sleep(24 * time.Hour)
				s.Restart()
			}
		}
		s.transport = handlerTransport{s.Handler("")}
		s.write(func(tx *journal.Tx) error {
			return tx.Spend(time.Now().UTC().AddDate(0, 0, -1), journal.Spender{}, 1234)
		})
		s.operator().get("./").has("31 Dec: 0<", "1 Jan: 3<", "2 Jan: 0<", "3 Jan: 2<", "4 Jan: 1<", "3 Jan: 1,234<")
	})
}

func TestARoomsModeHoldsAtOnceOnEveryReplica(t *testing.T) {
	s := start(t, modeltest.Start(t, modeltest.Says("Noted.")), nil)
	c, team := s.operator().at(s.replica()), groupRoom("team")
	room := s.say(team, "Maya", "The build is green").ID.Room()
	for _, step := range []struct{ mode, text, want string }{
		{"helpful", "Lunch is at noon", "talk among people"},
		{"always", "The tests pass too", "Taken up: the bot is set to answer everything here"},
		{"silent", "@bot are you there?", "set to stay silent here"},
		{"", "The printer works again", "set to answer only then"},
	} {
		c.post("engage", "id", room, "mode", step.mode).has("Saved")
		said := s.say(team, "Maya", step.text)
		defer func() { c.get("message?id=", said.ID).has(step.want) }() // whatever the mode has become
	}
	c.post("engage", "id", room, "mode", "loud").has(`"loud" is no engage mode`)
	c.get("room?id=", room).has(`value="" checked`, "Now: mention")
}

func TestARewrittenSoulHoldsOnEveryReplica(t *testing.T) {
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: r.System[:200]} })
	s := start(t, model, object{"accounts": tenants})
	system := func() string {
		time.Sleep(50 * time.Millisecond)
		return must(s.Journal.Message(s.say(session("one"), "Maya", "Hello?").ID + 1)).Text
	}
	const original = "Be direct, calm and friendly."
	if !strings.Contains(system(), original) {
		t.Fatal("the soul is not in the prompt")
	}
	c := s.operator().at(s.replica())
	c.post("rewrite", "trait", "soul", "text", "Speak like a skald.\r\nRhyme.\r\n").has("Saved")
	c.at(s).get("agent").has("Speak like a skald.\nRhyme.<", "edited here")
	c.get("/console/agents/sales/agent").lacks("skald")
	c.post("rewrite", "trait", "identity", "text", "You are Bragi.")
	standin.Await(t, "the new persona", func() bool {
		return strings.HasPrefix(system(), "You are Bragi.\n\nSpeak like a skald.\nRhyme.\n\nReply in")
	})
	soul, _ := must(s.Library.Tree(t.Context(), identity.OperatorTurn(s.Agent.ID, nil))).File("~/memories/soul.md")
	if soul.Memories[0].Text != "Speak like a skald.\nRhyme." {
		t.Errorf("the tree has %q", soul.Memories[0].Text)
	}
	c.at(s).post("playground/say", "dm", "Maya", "text", "Hello?")
	c.at(s).await("playground/?dm=Maya", "skald")

	c.post("rewrite", "trait", "soul", "text", strings.Repeat("x", 60_001)).has("longer than 60000 characters")
	c.post("rewrite", "trait", "tools", "text", "x").has("neither identity nor soul")
	c.post("rewrite", "trait", "soul", "text", "Ignored", "restore", 1)
	standin.Await(t, "the file's soul", func() bool { return strings.Contains(system(), original) })
	c.get("audit").has("rewrote the soul", "restored the soul")
}

func TestPairingRolesStyleAndLinks(t *testing.T) {
	telegram := telegramtest.Start(t)
	s := start(t, nil, object{"channels": []object{apptest.Channel(t, telegram, object{"allow_from": []string{}})}})
	c, maya := s.operator(), telegram.Person("Maya")
	tell := func(text string) { telegram.Say(standin.Speech{Room: telegram.DM(maya), From: maya, Text: text}) }
	tell("Hello")
	c.await("./", "1 pairing request")
	request := must(s.Journal.Pairings(time.Now()))[0]
	id, person := request.Peer.ID, fmt.Sprint("person?id=", request.Peer.ID)
	c.get("people").has(request.Code)
	c.get(person).has(">guest<")
	c.post("pair", "code", request.Code).has("They are in")
	c.get(person).has(">member<", "Paired")

	c.post("role", "id", id, "role", "admin")
	c.get("people?q=MAY").has("Maya", ">admin<")
	c.get("people?q=%25").has("Nobody matches")
	tell("/pair NONE")
	awaitPost(t, telegram, telegram.DM(maya), "No open request")

	c.post("style", "id", id, "length", "brief", "time_zone", "Asia/Tokyo").has("Saved")
	c.post("style", "id", id, "time_zone", "Atlantis").has(`"Atlantis" is not a known time zone`)
	tell("/style")
	awaitPost(t, telegram, telegram.DM(maya), "time_zone is Asia/Tokyo")

	other := s.say(groupRoom("team"), "May", "Hello").Speaker.ID
	s.write(func(tx *journal.Tx) error { return tx.Link(id, other) })
	c.get(person).has(maya.String(), "user:may", ">team<", "<option selected>brief")
	c.post("opt", "id", id, "opt", "out")
	c.get("people?q=user:may").has("1 linked ID", "opted out")
	c.post("unlink", "id", id)
	c.post("role", "id", id)
	c.get(person).has(">guest<").lacks("user:may")
}

func TestSchedulesApprovalsAndSkills(t *testing.T) {
	w := newWorld(t, groupRoom("team"), "Maya", "the notes", object{})
	c := w.operator()
	c.get("./").has("1 tool call")
	c.get("approvals").has("write_file", `"content":"the notes"`)
	c.post("rule", "code", w.approval, "do", "approve").has("The call is approved")
	c.await("audit?of=tools", ">done<")
	c.post("rule", "code", w.approval, "do", "deny").has("no call is waiting")

	c.post("schedule", "id", w.schedule, "do", "pause")
	c.get("schedules").has("paused (disabled)", ">Resume<")
	c.post("schedule", "id", w.schedule, "do", "delete")
	c.get("schedules").has("Nothing is scheduled")
	c.get("audit").has("approved call "+w.approval, "deleted schedule")

	if err := os.MkdirAll(filepath.Join(w.Sandbox.SkillsDir(), "broken"), 0o700); err != nil {
		t.Fatal(err)
	}
	c.await("skills", "not offered").has("broken")
}

func TestErasingAPersonReachesACorrectedMemory(t *testing.T) {
	s := start(t, nil, nil)
	alex := s.say(groupRoom("team"), "Alex", "I would rather have it on Friday")
	m := s.remember(s.say(groupRoom("team"), "Maya", "Agreed"), identity.Memory{Type: identity.Decision, Name: "demo", Abstract: "Friday, as Alex wished"})
	c := s.operator()
	c.post("correct", "id", m.ID, "abstract", " ").has("needs its one line")
	corrected := c.post("correct", "id", m.ID, "abstract", "Friday at 15:00, as Alex wished").has("Corrected").path
	c.post("correct", "id", m.ID, "abstract", "Again").has("replaced meanwhile")
	c.post("erase", "id", alex.Speaker.ID)
	c.await(fmt.Sprint("person?id=", alex.Speaker.ID), "Only their ID is left")
	c.get(corrected).is(http.StatusNotFound)
	c.get("audit").lacks("Alex")
}

func TestListsArePagedAndBadAddressesAreAnswered(t *testing.T) {
	s := start(t, nil, nil)
	for i := range 60 {
		s.say(groupRoom(fmt.Sprintf("room-%02d", i)), fmt.Sprintf("Person %02d", i), "Hello")
	}
	c := s.operator()
	c.get("rooms").has("room-59", "room-10", `href="?page=1"`).lacks("room-09")
	c.get("rooms?page=1").has("room-09", "room-00", "Previous").lacks("room-10", "Next")
	c.get("rooms?q=ROOM-5").has("room-50").lacks("room-49")
	c.get("rooms?q=room_5").has("No room matches")
	c.get("people?page=1").has("Person 50").lacks("Person 49")
	for _, path := range []string{"rooms?page=99999999999999999999", "room?id=1&at=9223372036854775807", "room?id=1&to=-1", "memory?layer=x&type=%00", "people?q=%ff%00", "playground/?dm=nobody"} {
		c.get(path).is(http.StatusOK)
	}
	for _, path := range []string{"room", "room?id=x", "room?id=999", "message?id=1", "item?id=-1", "person", "memory?peer=999", "ask?room=999", "nothing", "playground/room?id=1", "/console/agents/nobody/"} {
		c.get(path).is(http.StatusNotFound).has("There is nothing here")
	}
}
