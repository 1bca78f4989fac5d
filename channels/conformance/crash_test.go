package conformance_test

import (
	"flag"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
)

func TestMain(m *testing.M) {
	apptest.Init()
	_ = flag.Set("test.parallel", "16") // The cases mostly wait. The command line overrides this.
	m.Run()
}

func (r *rig) startApart() (kill func()) {
	r.open(nil, nil)
	kill = r.bot.RunApart()
	r.await("the gateway to connect", r.Settled)
	r.settle()
	return kill
}

func TestF14F23AKillLosesNothing(t *testing.T) {
	everywhere(t, func(r *rig) {
		quiet := r.Group("quiet", true, r.chris)
		kill := r.startApart()
		r.hear(chatter(r.team, r.chris, "said before the crash"))
		r.hear(chatter(r.team, r.maya, secret))
		releases := []func(){r.stall("Q1"), r.stall("Q4")}
		first := r.hear(mention(r.team, r.maya, "Q1"))
		inThread := func(text string) standin.Speech {
			return standin.Speech{Room: r.team, From: r.alex, Text: text, Mention: true, ReplyTo: first}
		}
		dm := r.DM(r.maya)
		private := r.hear(r.whisper(r.maya, "Q4: where is the zebra launch?"))
		r.hear(inThread("Q2"))
		r.hear(r.whisper(r.maya, "Q5: and who runs it?"))
		r.awaitWork(r.team, first, "Q1")
		r.awaitWork(dm, private, "Q4")
		drafts := r.Posts(r.team)

		kill()
		r.Say(chatter(r.team, r.chris, "said during the outage"))
		r.Say(mention(quiet, r.chris, "Q8"))
		third, sixth := r.Say(inThread("Q3")), r.Say(r.whisper(r.maya, "Q6: and when is it?"))
		if p, ok := r.Platform.(interface{ Expire() }); ok {
			p.Expire()
		}
		for _, release := range releases {
			release()
		}
		r.bot.RunApart()
		r.awaitStored(r.team, third)
		r.awaitStored(dm, sixth)
		r.awaitPost(quiet, "Answer Q8")
		r.settle()

		r.wantPosts(r.team, "Answer Q1", "Answer Q2", "Answer Q3")
		r.wantPosts(dm, "Answer Q4", "Answer Q5", "Answer Q6")
		r.wantPosts(quiet, "Answer Q8")
		if len(drafts) > 0 && r.Posts(r.team)[0].Key != drafts[0].Key {
			r.Error("the draft did not become the answer")
		}
		for _, request := range r.requests("Q4") {
			r.wantShown(request.Prompt(), secret, true)
		}
		r.awaitNoSign(r.team, first)
		r.awaitNoSign(dm, private)
		prompt := r.prompt(mention(r.team, r.maya, "Q7"))
		r.wantShown(prompt, "said before the crash", true)
		r.wantShown(prompt, "said during the outage", true)
	})
}

// killAtPost asks Q1, kills the gateway as a fatal post arrives, and restarts it
// with a model that answers reply. It returns the posts, less a permitted repeat.
func (r *rig) killAtPost(kill func(), reply string, fatal func(standin.Post) bool) []standin.Post {
	r.scripts.LoadOrStore("Q1", modeltest.Says(reply))
	var killed atomic.Bool
	r.OnPost(func(_ identity.Alias, p standin.Post) {
		if fatal(p) {
			kill()
			killed.Store(true)
		}
	})
	question := r.Say(mention(r.team, r.maya, "Q1"))
	r.await("the fatal post", killed.Load)
	r.on("Q1", modeltest.Says(reply))
	r.bot.RunApart()
	r.settle()
	r.awaitNoSign(r.team, question)
	posts := r.Posts(r.team)
	if i := slices.IndexFunc(posts, fatal); r.repeats && i+1 < len(posts) && posts[i].Text == posts[i+1].Text {
		return slices.Delete(posts, i, i+1)
	}
	return posts
}

func TestAKillDuringASend(t *testing.T) {
	everywhere(t, func(r *rig) {
		kill := r.startApart()
		reply, _ := listing(2 * r.traits.Format.Limit)
		posts := r.killAtPost(kill, reply, func(p standin.Post) bool { return strings.Contains(p.Text, "step00000") })
		if want := len(r.traits.Format.Split(reply)); len(posts) != want || !strings.Contains(posts[want-1].Text, "That is all") {
			r.Errorf("the bot posted %.30q, want %d parts", r.texts(r.team), want)
		}
	})
}

func TestAKillDuringAnUpload(t *testing.T) {
	everywhere(t, func(r *rig) {
		kill := r.startApart()
		posts := r.killAtPost(kill, r.tooLong(), func(p standin.Post) bool { return len(p.Files) > 0 })
		if len(posts) != 2 {
			r.Errorf("the bot posted %.30q, want the reply's start and a file", r.texts(r.team))
		}
	})
}

func TestAKillAsADraftArrives(t *testing.T) {
	everywhere(t, func(r *rig) {
		kill := r.startApart()
		can[channels.Drafter](r, r.adapter, "drafts")
		r.stall("Q1")
		r.killAtPost(kill, "Answer Q1", func(p standin.Post) bool { return strings.TrimSpace(p.Text) == "Answer" })
		if posts := r.texts(r.team); !r.repeats || !slices.Equal(posts, []string{"Answer", "Answer Q1"}) {
			r.wantPosts(r.team, "Answer Q1")
		}
	})
}
