package schedule

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// BenchmarkAllDueAtOnce starts the runs of schedules that are set for the same minute, in 100 rooms.
func BenchmarkAllDueAtOnce(b *testing.B) {
	for _, schedules := range []int{500, 5000} {
		b.Run(fmt.Sprint(schedules), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				r := &rig{TB: b, dir: b.TempDir(), gateway: gateway{ends: journal.Waiting}}
				r.Journal = r.open()
				job := journal.Schedule{Timing: journal.Timing{Cron: "0 9 * * *", Zone: "Europe/Berlin"}, Next: time.Now()}
				rooms := make([]identity.RoomID, 100)
				for i := range rooms {
					rooms[i] = r.room(fmt.Sprint("team", i)).ID
				}
				r.write(func(tx *journal.Tx) (err error) {
					for i := range schedules {
						job.Errand.Room = rooms[i%len(rooms)]
						_, failure := tx.AddSchedule(job)
						err = errors.Join(err, failure)
					}
					return err
				})
				b.StartTimer()
				s := Scheduler{Journal: r.Journal, Dispatcher: r, Serves: func(identity.ChannelID) bool { return true }}
				if _, err := s.look(b.Context()); err != nil || len(r.seen().runs) != schedules {
					b.Fatal(len(r.seen().runs), err)
				}
			}
		})
	}
}
