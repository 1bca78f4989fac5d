package openviking_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/openvikingtest"
	"vikingbot/memoryclient"
)

func theMorning(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	alex := o.slack.Person("Alex " + o.account)
	o.slack.Join(o.general, alex)
	o.say(o.general, o.maya, "the demo moved to Friday!")
	o.say(o.general, o.chris, "the migration is a release blocker!")
	o.say(o.general, alex, "I am with a client about sailboats!")
	o.sync()
	if posts := o.slack.Posts(o.general); len(posts) > 0 {
		t.Errorf("it spoke unasked: %+v", posts)
	}
	o.Restart()
	o.AwaitConnected()
	o.holds(o.ask(o.general, o.maya, "What changed today with the demo, the release and the client?"),
		"Maya "+o.account+": the demo moved", "Chris "+o.account+": the migration", "Alex "+o.account+": I am with",
		"Maya "+o.account+"'s event (general", "known from Maya that the demo moved", "Chris "+o.account+"'s event", "Alex "+o.account+"'s event")

	// Only the server's search takes workboats for sailboats.
	o.holds(o.remind(o.general, "workboats"), "sailboat", "!Friday")
	if own, err := o.Library.Find(t.Context(), o.turn(o.general), "workboats", 10); len(own) > 0 || err != nil {
		t.Errorf("our own search found %v, %v", own, err)
	}
	o.holds(o.held(), "events/", "!messages.jsonl")
	if spent, err := o.Journal.Spent(o.Agent.Meter.Today(), journal.Purse{}); spent < 10_000 || err != nil {
		t.Errorf("the budget was charged %d tokens, %v", spent, err)
	}
}

func theDM(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	o.script(func(e extraction) []string {
		if !strings.Contains(e.Lines[0], "panic") {
			return nil
		}
		return []string{fmt.Sprintf(`sdk.create_preferences(peer_id=%q, user="chris", topic="incidents", content="Chris panics in incidents: skip the background.")`, e.Peer)}
	})
	o.mu.Lock()
	o.distil = `{"patches":[{"op":"add","type":"preference","name":"twin","abstract":"A twin of the incident one.","cites":[1]}],
		"styles":[{"facet":"urgent_order","value":"conclusion first","cites":[1]}]}`
	o.mu.Unlock()
	dm := o.slack.DM(o.chris)
	o.say(o.general, o.maya, "morning all")
	o.ask(dm, o.chris, "I panic in incidents. When things are urgent, give me the conclusion and skip the background.")
	o.sync()
	o.must(o.Distiller.CatchUp(t.Context(), time.Now()))

	const question = "urgent incidents: checkout is down, what now?"
	o.holds(o.ask(o.general, o.chris, question), "order when things are urgent: conclusion first", "!panic", "!skip the background")
	o.holds(o.ask(o.general, o.maya, question), "!conclusion first", "!panic")
	o.holds(o.ask(dm, o.chris, "hello"), "'s preference (this DM", "Chris panics", "!twin")
	o.holds(o.known(o.general)+o.remind(o.general, "Chris panics in incidents"), "!panic")

	// Nor does the server show its own model the DM while it learns from the group.
	o.sync()
	group := o.shown("create_events", "checkout is down")
	if len(group) == 0 {
		t.Error("the group was not sent")
	}
	for _, e := range append(group, o.shown("create_preferences", "checkout is down")...) {
		o.holds(e.Prompt(), "!panic")
	}
}

func theModelCannotChooseOwnerOrRoom(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	board := o.slack.Group("board", true, o.maya)
	o.say(o.general, o.maya, "lunch is at noon!")
	o.sync()
	public, mayas := o.shown("create_events", "lunch")[0].Peer, o.shown("set_profile", "lunch")[0].Peer

	o.script(func(e extraction) (calls []string) {
		if e.Offers("create_entities") && strings.Contains(e.Lines[0], "merger is on") {
			for i, peer := range []string{public, "__self", e.Peer} {
				calls = append(calls, fmt.Sprintf(`sdk.create_entities(peer_id=%q, category="deals", name="deal%d", content="The merger, take %[2]d.")`, peer, i))
			}
		} else if e.Offers("set_profile") && strings.Contains(e.Lines[0], "vegan") {
			calls = []string{fmt.Sprintf(`sdk.set_profile(peer_id=%q, content="Maya is vegan, says the model.")`, mayas)}
		}
		return calls
	})
	o.say(board, o.maya, "the merger is on")
	o.say(o.general, o.chris, "Maya is vegan")
	o.say(o.general, o.maya, "see you")
	o.sync()
	o.holds(o.known(board), "the group's entity (board")
	o.holds(o.known(o.general)+o.remind(o.general, "The merger, take"), "lunch", "!merger", "!Maya "+o.account+"'s profile")
	for _, e := range o.shown("set_profile", "see you") {
		o.holds(strings.Join(e.Lines, "\n"), "!vegan")
	}

	// A reply that drew on the board stays out of the DM's folder, which outlasts her seat there.
	dm := o.slack.DM(o.maya)
	o.holds(o.ask(dm, o.maya, "what about the merger?"), "The merger, take")
	o.sync()
	o.holds(strings.Join(o.shown("create_events", "what about")[0].Lines, "\n"), "!Noted")
	o.slack.Leave(board, o.maya)
	o.say(o.general, o.chris, "bye")
	o.holds(o.remind(dm, "The merger, take"), "!merger")
}

func lessonsComeFromPublicRoomsOnly(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	o.script(func(e extraction) []string {
		if !e.Offers("create_cases") || !strings.Contains(e.Lines[0], "report") {
			return nil
		}
		word := e.Lines[0][strings.LastIndex(e.Lines[0], " ")+1:]
		return []string{fmt.Sprintf(`sdk.create_cases(case_name=%q, task_signature="Write the %[1]s report", input="{}", rubric="{}", evidence="asked")`, word)}
	})
	board, sales := o.slack.Group("board", true, o.maya), o.slack.Group("sales", false, o.maya)
	o.ask(o.general, o.maya, "write the report on walruses")
	o.sync()
	o.ask(sales, o.maya, "write the report on herons")
	o.ask(board, o.maya, "write the report on mergers")
	o.ask(o.slack.DM(o.maya), o.maya, "write the report on salaries")
	o.sync()
	for _, e := range o.shown("create_cases", "") {
		o.holds(e.Prompt(), "!mergers", "!salaries")
	}
	o.holds(o.known(sales), "your case (general", "cases/walruses.md", "cases/herons.md")

	// The second lesson may draw on the first, so a guest in its own room sees neither.
	o.slack.Join(sales, o.slack.Guest("Gus"))
	o.say(sales, o.maya, "welcome")
	o.holds(o.known(sales), "!walruses", "!cases/herons.md")

	// A lesson of unknown source is neither recalled nor merged into.
	o.plant("viking://user/default/memories/experiences/layoffs.md", "Announce layoffs gently.")
	o.ask(o.general, o.chris, "write the report on otters")
	o.sync()
	o.holds(o.known(o.general)+o.remind(o.general, "Announce layoffs gently"), "!layoffs", "!otters")

	o.erase(o.maya)
	o.holds(o.held(), "layoffs", "!walruses", "!herons")
}

func whatTheOriginalLeftStaysInItsDM(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, object{"share_experiences": true})
	mayas := "viking://user/default/peers/" + o.maya.ID + "/memories/"
	o.plant(mayas+"profile.md", "Maya is expecting twins.")
	o.plant(mayas+"entities/boats/skiff.md", "Her sailboats have leaks.")
	o.plant("viking://user/default/peers/"+o.chris.ID+"/memories/profile.md", "Chris collects stamps.")
	o.plant("viking://user/default/memories/entities/x/stray.md", "Somebody's sailboats sank.")
	o.plant("viking://user/default/memories/experiences/mooring.md", "Moor sailboats twice.")
	o.plant("viking://resources/handbook/boats.md", "All sailboats need insurance.")
	dm, lobby := o.slack.DM(o.maya), o.slack.Group("lobby", false, o.maya, o.slack.Guest("Gus"))
	header := openvikingtest.As(o.account, "default")
	for session, text := range map[string]string{"slack__bot__" + dm.ID: "a whisper", "slack__bot__" + o.general.ID: "a shout"} {
		o.server.Call(header, "POST", "/api/v1/sessions/"+session+"/messages", object{"role": "user", "content": text})
	}
	for room, from := range map[identity.Alias]identity.Alias{dm: o.maya, o.general: o.maya, lobby: o.maya, o.slack.DM(o.chris): o.chris} {
		o.say(room, from, "hello")
	}
	for _, read := range []func(identity.Alias) string{o.known, func(room identity.Alias) string { return o.remind(room, "sailboats") }} {
		o.holds(read(dm), "Maya "+o.account+"'s profile (this DM): Maya is expecting", "leaks", "insurance", "Moor sail", "!stamps", "!sank")
		o.holds(read(o.general), "insurance", "Moor sail", "!twins", "!leaks", "!stamps", "!sank")
		o.holds(read(lobby), "!sailboat", "!twins")
	}
	o.holds(o.known(o.slack.DM(o.chris)), "stamps", "!twins")

	maya, err := o.Journal.Peer(o.maya)
	o.must(err)
	as := func(room identity.Alias) identity.Turn {
		return identity.NewTurn(identity.Origin{Agent: o.Agent.ID, Speaker: maya, Role: identity.Member, Room: o.turn(room).Room()}, nil, nil)
	}
	turn := as(dm)
	tree, err := o.Agent.Library.Tree(t.Context(), turn)
	o.must(err)
	for _, file := range tree.Files {
		if strings.HasSuffix(file.URI, "/skiff.md") {
			o.must(o.Agent.Library.Forget(t.Context(), turn, file.Memories[0]))
		} else if err := o.Agent.Library.Forget(t.Context(), as(o.general), file.Memories[0]); !errors.Is(err, memoryclient.ErrNotYours) {
			t.Errorf("forgetting %s from a group: %v", file.URI, err)
		}
	}
	o.holds(o.held(), "twins", "a whisper", "!leaks")
	o.erase(o.maya)
	o.holds(o.held(), "stamps", "a shout", "!twins", "!a whisper")
}
