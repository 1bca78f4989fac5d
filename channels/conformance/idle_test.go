package conformance_test

import (
	"fmt"
	"strings"
	"testing"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// BenchmarkIdleRooms is the time to a reply, in a group and in a DM, beside public
// groups that have fallen silent. Where a turn may read those, it searches them.
func BenchmarkIdleRooms(b *testing.B) {
	for _, idle := range []int{0, 100, 1000} {
		for _, where := range []string{"group", "dm"} {
			measure(b, fmt.Sprint(idle, "/", where), func(b *testing.B, r *rig) {
				groups := make([]identity.Alias, idle)
				for i := range groups {
					groups[i] = r.Group(fmt.Sprint("idle", i), false, r.chris)
				}
				r.start()
				for i, group := range groups {
					r.hear(chatter(group, r.chris, fmt.Sprint("Ticket ", i, " is closed")))
				}
				question := mention(r.team, r.maya, "When is the demo? Q1")
				if where == "dm" {
					question = r.whisper(r.maya, question.Text)
				}
				answered := make(chan struct{}, 1)
				r.OnPost(func(_ identity.Alias, p standin.Post) {
					if strings.Contains(p.Text, "Q1") {
						answered <- struct{}{}
					}
				})
				ask := func() { r.Say(question); <-answered }
				for ask(); b.Loop(); {
					ask()
				}
			})
		}
	}
}
