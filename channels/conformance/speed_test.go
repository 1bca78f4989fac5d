package conformance_test

import (
	"fmt"
	"strings"
	"testing"

	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
)

// The benchmarks include the stand-in's own work, which shares the process.
func measure(b *testing.B, name string, run func(*testing.B, *rig)) {
	for _, p := range platforms {
		b.Run(name+"/"+p.name, func(b *testing.B) {
			run(b, newRig(b, p))
			b.StopTimer()
		})
	}
}

// A talk is what is said, and in how many groups of ten people.
type talk struct {
	name, text string
	groups     int
}

const remark = "The demo has moved again, since the build for the client is late. "

var talks = []talk{{"short", remark, 1}, {"long", strings.Repeat(remark, 29), 1}, {"crowd", remark, 200}}

// stage starts the bot in the talk's groups. say says the nth message, and
// awaitHeard returns once all so far are stored.
func (r *rig) stage(t talk) (say func(n int), awaitHeard func()) {
	const size = 10
	people, groups := make([]identity.Alias, t.groups*size), make([]identity.Alias, t.groups)
	for i := range people {
		people[i] = r.Person(fmt.Sprint("Person ", i))
	}
	for i := range groups {
		groups[i] = r.Group(fmt.Sprint("group", i), true, people[i*size:][:size]...)
	}
	r.startWith(helpful, nil)
	for i, group := range groups {
		r.Say(chatter(group, people[i*size], "Good morning"))
	}
	r.settle()
	latest := map[identity.Alias]identity.MessageKey{}
	say = func(n int) {
		i := n % len(groups)
		latest[groups[i]] = r.Say(chatter(groups[i], people[i*size+n/len(groups)%size], fmt.Sprint(t.text, n)))
	}
	return say, func() {
		for group, key := range latest {
			r.awaitStored(group, key)
		}
	}
}

// BenchmarkAbsorb is group talk, from being said to being durable.
func BenchmarkAbsorb(b *testing.B) {
	for _, t := range talks {
		measure(b, t.name, func(b *testing.B, r *rig) {
			const burst = 2000
			say, awaitHeard := r.stage(t)
			b.ResetTimer()
			for n := 1; n <= b.N; n++ {
				if say(n); n%burst == 0 || n == b.N {
					awaitHeard()
				}
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
		})
	}
}

// BenchmarkCatchUp is talk from while the bot was down, from its start to being durable.
func BenchmarkCatchUp(b *testing.B) {
	for _, t := range talks {
		measure(b, t.name, func(b *testing.B, r *rig) {
			say, awaitHeard := r.stage(t)
			r.bot.Stop()
			for n := range b.N {
				say(n)
			}
			b.ResetTimer()
			r.bot.Restart()
			awaitHeard()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "messages/s")
		})
	}
}

const section = "## The release\n\nThe **demo** moved to _Friday_, as [the plan](https://example.com/plan) says. " + remark +
	"\n\n- Fix `login.go` first\n- Then tell the client\n\n| Step | Owner |\n| --- | --- |\n| Build | Maya |\n\n```go\nif a < b {\n\treturn\n}\n```\n\n"

// BenchmarkReply is the time from a mention to the end of its answer, with a
// model that answers at once: in a line, or in 3 KB or 30 KB of Markdown.
func BenchmarkReply(b *testing.B) {
	for name, sections := range map[string]int{"line": 0, "page": 10, "report": 100} {
		measure(b, name, func(b *testing.B, r *rig) {
			r.startWith(helpful, nil)
			r.ask(mention(r.team, r.maya, "Q0"))
			r.on("Q1", modeltest.Says(strings.Repeat(section, sections)+"That is all"))
			answered := make(chan struct{}, b.N)
			r.OnPost(func(_ identity.Alias, p standin.Post) {
				if len(p.Files) > 0 || strings.Contains(p.Text, "That is all") {
					answered <- struct{}{}
				}
			})
			for b.Loop() {
				r.Say(mention(r.team, r.maya, "When is the demo? Q1"))
				<-answered
			}
		})
	}
}
