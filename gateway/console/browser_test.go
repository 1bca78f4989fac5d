package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"vikingbot/internal/standin/browsertest"
	"vikingbot/internal/standin/modeltest"
)

var noWait = object{"wait_seconds": 0}

func TestTheMorningInThePlaygroundWithNoModel(t *testing.T) {
	s := start(t, nil, object{"engage": noWait})
	tab := s.browse()
	tab.Click("main a", "playground")
	tab.Await("h1", "Playground")
	tab.Review("playground-empty")
	tab.Click("button", "Load scene 1")
	tab.Await("#mind", "5 messages")
	if quiet := strings.Count(tab.Text(), "Stayed quiet"); quiet != 5 {
		t.Errorf("stayed quiet on %d of the scene's 5 messages", quiet)
	}

	tab.Fill("[name=text]", "What changed this morning?")
	tab.Press("\r")
	tab.Await(".message:has(.decision .good)", "An open question to the room")
	tab.Await(".message", "only quoting")
	reply := browsertest.Eval[string](tab, `document.querySelector(".message:last-child .text").innerText`)
	for _, want := range []string{`Maya \(.*demo moved to Friday`, `Chris \(.*Release blocker`, `Alex \(.*client meeting`} {
		if !regexp.MustCompile(want).MatchString(reply) {
			t.Errorf("the reply lacks %s:\n%s", want, reply)
		}
	}
	tab.Await("[name=text]:focus:placeholder-shown", "")
	tab.Review("playground")

	tab.Click(".cast label", "Chris")
	tab.Await(".cast label:has(:checked)", "Chris")
	tab.Fill("[name=text]", "Maya, lunch at noon?")
	tab.Press("\r")
	tab.Await(".message:has(.decision)", "Meant for someone else")

	// A DM reads the group, and the group does not read the DM.
	tab.Click(".tabs a", "DM: Chris")
	tab.Await("#silence", "private chat")
	tab.Click("button", "When is the demo?")
	tab.Await(".message", "in team): Heads up")
	tab.Fill("[name=text]", "My salary review is on Thursday")
	tab.Press("\r")
	tab.Await(".message:has(.decision .good)", "salary")
	tab.Click(".tabs a", "# team")
	tab.Await(".cast", "Speak as")
	tab.Fill("[name=text]", "@vikingbot when is the salary review?")
	tab.Press("\r")
	tab.Await(".message:has(.decision .good)", "Mentioned")
	if strings.Contains(tab.Text(), "Thursday") {
		t.Error("the group was told what was said in a DM")
	}

	tab.Click(".decision", "An open question")
	tab.Await(".steps", "The reply was delivered")
	tab.Click("header a", "team")
	tab.Await(".marked", "What changed")
	tab.Click("button", "Start over")
	tab.Await("button", "Load scene 1")
}

// distilling is a model that remembers the first message that it is shown, and says "Noted."
func distilling(r modeltest.Request) modeltest.Reply {
	if !strings.Contains(r.System, "long-term memory") {
		return modeltest.Reply{Text: "Noted."}
	} else if !strings.Contains(r.Last(), "[1] ") {
		return modeltest.Reply{Text: `{"patches":[],"styles":[]}`}
	}
	return modeltest.Reply{Text: `{"patches":[{"op":"add","type":"event","name":"demo date","abstract":"Maya moved the demo to Friday at 14:00.",
		"text":"It had been planned for Wednesday.","cites":[1]}],"styles":[]}`}
}

func TestTracingCorrectingAndErasingInABrowser(t *testing.T) {
	s := start(t, modeltest.Start(t, distilling), nil)
	team := groupRoom("team")
	source := s.say(team, "Maya", "Heads up: the demo moved from Wednesday to Friday at 14:00.")
	for i := range 60 {
		s.say(team, "Chris", fmt.Sprint("Build ", i, " is green."))
	}
	if err := s.Distiller.CatchUp(t.Context(), time.Now()); err != nil {
		t.Fatal(err)
	}

	tab := s.browse()
	tab.Click("nav a", "Memory")
	tab.Click(".tree a", "peers/")
	tab.Click(".tree a", "maya-")
	tab.Click(".tree a", "events/")
	tab.Await("h2", fmt.Sprintf("viking://user/default/peers/maya-%d/memories/events/", source.Speaker.ID))
	tab.Click(".memory a", "Maya moved the demo")
	tab.Await("main", "It had been planned")
	tab.Await(".facts", "team, read by its members")
	tab.Click(".message a", "team")
	tab.Await(".marked", "the demo moved from Wednesday")
	tab.Click(".marked .decision", "")
	tab.Await(".steps", "Stayed silent")
	tab.Click(".memory a", "Maya moved the demo")

	tab.Click("summary", "Correct")
	tab.Fill("[name=abstract]", "The demo is on Friday at 15:00.")
	tab.Click("button", "Save the correction")
	tab.Await(".lead", "15:00")
	tab.Await("section:has(.memory)", "Corrected by the operator")
	tab.Await(".memory", "14:00")
	tab.Go(s.url + home + "ask")
	tab.Fill("[name=q]", "When is the demo?")
	tab.Press("\r")
	tab.Click(".memory a", "15:00")

	tab.Click("summary", "Erase")
	tab.Click("button", "Erase for good")
	tab.Await("#notice", "Erased")
	if left := must(s.Journal.MemoriesOf(source.Speaker.ID)); len(left) > 0 {
		t.Errorf("still held: %v", left)
	}

	tab.Click("nav a", "People")
	tab.Click("main a", "Maya")
	tab.Click("summary", "Erase")
	tab.Click("button", "Erase for good")
	tab.Await(".notice", "Erased. Only their ID is left")
	tab.Await("h1", "someone")
	tab.Go(fmt.Sprint(s.url, home, "room?at=1&id=", source.ID.Room()))
	tab.Await(".marked", "This message has been erased")

	// The latest messages come by themselves.
	tab.Click("a", "Latest")
	tab.Await(".message", "Build 59")
	s.say(team, "Chris", "@bot are you there?")
	tab.Await(".message:has(.decision .good)", "are you there?")
	tab.Await(".message", "Noted.")
}

func TestHostileTextIsOnlyEverText(t *testing.T) {
	const hostile = `"'></textarea></title><img id=x src=x onerror=alert(1)><script id=x></script>{{.}}`
	const name = "&lt;b id=x&gt; <b id=x> \u202e'"
	room := groupRoom(hostile)
	w := newWorld(t, room, name, hostile, object{})
	w.say(room, name, hostile+strings.Repeat("W", 500)+" [link](javascript:alert(1)) ![](http://example.test/x.png)")
	skill := filepath.Join(w.Sandbox.SkillsDir(), "notes")
	if err := os.MkdirAll(skill, 0o700); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(filepath.Join(skill, "SKILL.md"), []byte("---\ndescription: |\n  "+hostile+"\n---\nBody"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := w.operator()
	c.await("skills", hostile)
	c.post("rewrite", "trait", "soul", "text", hostile)
	c.post("engage", "id", w.said.ID.Room(), "mode", "mention")
	c.post("playground/say", "as", "Maya", "text", hostile)

	tab := w.browse()
	tab.Show(browsertest.Phone)
	showing, others := w.pages()
	check := func(path string, shows bool) {
		t.Helper()
		if browsertest.Eval[bool](tab, `!!document.querySelector("#x, main script, main b, a[href^=javascript], img:not([src$='icon.svg'])")`) {
			t.Errorf("%s made markup of it", path)
		}
		text := browsertest.Eval[string](tab, `document.body.innerText + [...document.querySelectorAll("textarea, option")].map(e => e.textContent)`)
		if shows && !strings.Contains(text, "onerror=alert(1)") {
			t.Errorf("%s does not show it:\n%s", path, text)
		}
	}
	for _, path := range append(showing, others...) {
		tab.Go(w.url + home + path)
		check(path, path != "rooms?kind=private" && !strings.HasPrefix(path, "people"))
		tab.Fits(path)
	}

	// So it is in what a page takes in later, and in what is said of a form.
	tab.Fill("[name=text]", "@VikingBot "+hostile)
	tab.Press("\r")
	tab.Await(".message:has(img.avatar)", hostile)
	check("the playground's reply", true)
	tab.Go(fmt.Sprint(w.url, home, "person?id=", w.said.Speaker.ID))
	tab.Fill("[name=time_zone]", "<b id=x>zone</b>")
	tab.Press("\r")
	tab.Await("#notice", "<b id=x>zone</b>")
	check("a notice", true)
}
