package resource_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/slacktest"
	"vikingbot/internal/standin/telegramtest"
	"vikingbot/memoryclient/resource"
)

// An office is a whole bot on Slack, with a model that keeps attachments and
// makes the call that a message spells out.
type office struct {
	*apptest.Bot
	t     *testing.T
	slack *slacktest.Server
	model *modeltest.Server
	maya  identity.Alias
}

var upload, spelledCall = regexp.MustCompile(`uploads/[\w.-]+`), regexp.MustCompile(`call (\w+) (\{.*\})`)

func newOffice(t *testing.T) *office {
	o := &office{t: t, slack: slacktest.Start(t)}
	o.maya = o.slack.Person("Maya")
	o.model = modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		question := r.Last()[strings.LastIndex(r.Last(), "\n#")+1:]
		if call := spelledCall.FindStringSubmatch(question); call != nil {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: call[1], Arguments: call[2]}}}
		} else if strings.Contains(question, "keep this file") {
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "openviking_add_resource", Arguments: fmt.Sprintf(`{"path":%q,"to":"codes.md"}`, upload.FindString(r.Last()))}}}
		}
		return modeltest.Reply{Text: "Done."}
	})
	return o
}

func (o *office) start(settings apptest.Object) {
	settings["channels"] = []apptest.Object{apptest.Channel(o.t, o.slack, nil)}
	o.Bot = apptest.Start(o.t, o.model, settings)
	o.AwaitConnected()
}

// ask returns the model's last request of the turn.
func (o *office) ask(room identity.Alias, text string, files ...identity.File) modeltest.Request {
	o.t.Helper()
	before := len(o.slack.Posts(room))
	o.slack.Say(standin.Speech{Room: room, From: o.maya, Text: text, Mention: true, Files: files})
	standin.Await(o.t, "a reply", func() bool { return len(o.slack.Posts(room)) > before })
	o.AwaitIdle()
	requests := o.model.Requests()
	return requests[len(requests)-1]
}

func manual(topic, passage string) string {
	filler := strings.Repeat("Nothing else here matters much. ", 30)
	return "# Manual\n\n## Lunch\n\n" + filler + "\n\n## " + topic + "\n\n" + passage + " " + filler[:96] + "\n\n## Plants\n\nWater the ficus. " + filler
}

func TestQuestionRecallsOnlyWhatItsRoomMayRead(t *testing.T) {
	o := newOffice(t)
	plain, team, own := o.slack.Group("plain", true, o.maya), o.slack.Group("hr", true, o.maya), o.slack.Group("own", true, o.maya)
	guests := o.slack.Group("guests", true, o.maya, o.slack.Guest("Gil"))
	o.start(apptest.Object{"teams": apptest.Object{"hr": []string{team.String()}}})
	for secret, sharing := range map[string]identity.Sharing{"front": {Public: true}, "staff": {}, "payroll": {Team: "hr"}} {
		dir := write(t, t.TempDir(), map[string]string{"doors.md": manual("Doors", "The door code is "+secret+"77.")})
		_, err := o.Resources.Add(t.Context(), resource.Order{Sources: []string{dir}, To: secret, Sharing: sharing})
		must(t, err)
	}
	file := identity.File{Name: "Lab.md", Type: "text/markdown", Data: []byte(manual("Doors", "The door code is lab77."))}
	if result := o.ask(own, "keep this file", file).Last(); !strings.Contains(result, "viking://resources/codes.md") {
		t.Fatalf("the tool said %q", result)
	}
	check := func(room identity.Alias, want ...string) {
		t.Helper()
		prompt := o.ask(room, "What is the door code?").Prompt()
		_, recalled, _ := strings.Cut(prompt, "## From documents")
		recalled, _, _ = strings.Cut(recalled, "\n# ")
		for _, secret := range []string{"front", "staff", "payroll", "lab"} {
			if wanted := slices.Contains(want, secret); wanted && !strings.Contains(recalled, secret+"77") || !wanted && strings.Contains(prompt, secret+"77") || strings.Contains(recalled, "ficus") {
				t.Errorf("%s should get %v, and got:\n%s", room, want, prompt)
			}
		}
	}
	check(guests, "front")
	check(plain, "front", "staff")
	check(team, "front", "staff", "payroll")
	check(own, "front", "staff", "lab")
	if listing := o.ask(guests, `call openviking_list {"uri":"viking://resources","recursive":true}`).Last(); listing != "viking://resources/front/doors.md Manual" {
		t.Errorf("guests' index is %q", listing)
	}
	if outline := o.ask(plain, `call openviking_multi_read {"uris":["viking://resources/staff/doors.md"],"overview":true}`).Last(); !strings.Contains(outline, "## Lunch\n  ## Doors\n  ## Plants") {
		t.Errorf("the outline is %q", outline)
	}

	_, err := o.Resources.Share(t.Context(), "viking://resources/codes.md", identity.Room{}, identity.Sharing{Team: "hr"})
	must(t, err)
	check(team, "front", "staff", "payroll", "lab")
	check(plain, "front", "staff")
}

func TestStrangersOnAnOpenChannelReadOnlyPublicDocuments(t *testing.T) {
	telegram := telegramtest.Start(t)
	maya, sam := telegram.Person("Maya"), telegram.Person("Sam")
	listed := telegram.Group("listed", true, maya, sam)
	b := apptest.Start(t, modeltest.Start(t, func(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: r.Last()} }),
		apptest.Object{"channels": []apptest.Object{apptest.Channel(t, telegram, apptest.Object{"allow_from": []string{"*", maya.ID, listed.ID}})}})
	for secret, sharing := range map[string]identity.Sharing{"front": {Public: true}, "staff": {}} {
		_, err := b.Library.Share(t.Context(), secret, "The door code is "+secret+"77.", sharing)
		must(t, err)
	}
	for _, c := range []struct {
		room, from identity.Alias
		want       string
	}{
		{telegram.DM(sam), sam, "!staff77"},
		{telegram.Group("made by Sam", true, sam), sam, "!staff77"},
		{telegram.DM(maya), maya, "staff77"},
		{telegram.Group("made by Maya", true, maya), maya, "staff77"},
		{listed, sam, "staff77"},
	} {
		telegram.Say(standin.Speech{Room: c.room, From: c.from, Text: "What is the door code?", Mention: true})
		standin.Await(t, "a reply", func() bool { return len(telegram.Posts(c.room)) > 0 })
		standin.Holds(t, telegram.Posts(c.room)[0].Text, "front77", c.want)
	}
}

func TestLargePersonaFileIsMirroredWhileItIsLarge(t *testing.T) {
	o := newOffice(t)
	guests := o.slack.Group("guests", true, o.maya, o.slack.Guest("Gil"))
	o.start(apptest.Object{"memory": apptest.Object{"mirror_chars": 50}})
	dir := o.Config.PersonaDir()
	restart := func() (r modeltest.Request, mirrored int) {
		o.Restart()
		o.AwaitConnected()
		r = o.ask(guests, "Who approves refunds?")
		shelf, err := o.Journal.Shelf(0)
		must(t, err)
		return r, len(shelf)
	}
	write(t, dir, map[string]string{"SOUL.md": manual("Soul", "Be kind.")})
	for _, approver := range []string{"Finance", "Legal"} {
		write(t, dir, map[string]string{"AGENTS.md": manual("Refunds", approver+" approves refunds.")})
		r, mirrored := restart()
		if mirrored != 1 || !strings.Contains(r.System, "## Refunds") || !strings.Contains(r.System, "Be kind.") || strings.Contains(r.System, approver) || !strings.Contains(r.Last(), approver) {
			t.Errorf("with %d mirrored, the prompt is:\n%s", mirrored, r.Prompt())
		}
	}
	must(t, os.Rename(filepath.Join(dir, "AGENTS.md"), filepath.Join(dir, "TOOLS.md")))
	if r, mirrored := restart(); mirrored != 1 || strings.Contains(r.Prompt(), "agents.md") || !strings.Contains(r.System, "_persona/tools.md") {
		t.Errorf("with the file gone, %d are mirrored, and the prompt is:\n%s", mirrored, r.Prompt())
	}
	settings, err := os.ReadFile(o.Path)
	must(t, err)
	must(t, os.WriteFile(o.Path, []byte(strings.Replace(string(settings), `"mirror_chars":50`, "", 1)), 0o600))
	if r, mirrored := restart(); mirrored != 0 || !strings.Contains(r.System, "Legal approves refunds.") {
		t.Errorf("with the setting gone, %d are mirrored, and the prompt is:\n%s", mirrored, r.Prompt())
	}
}
