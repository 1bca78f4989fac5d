package schedule

import (
	"errors"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

func TestEachKindRunsOnTime(t *testing.T) {
	inRig(t, func(r *rig) {
		r.add(When{At: "00:07"})
		r.add(When{EverySeconds: 1500})
		r.add(When{Cron: "40 * * * *"})
		r.start()
		r.pass(105 * time.Minute)
		r.ranAt(7, 25, 40, 50, 75, 100, 100)
		if g := r.seen(); g.wakes != len(g.runs) || g.runs[0].Task != "check the build" || len(r.stored()) != 2 {
			r.Errorf("%+v, with %d stored", g, len(r.stored()))
		}
	})
}

func TestRestartsRepeatNothingAndMakeUpOneRun(t *testing.T) {
	inRig(t, func(r *rig) {
		r.add(When{EverySeconds: 600})
		r.add(When{At: "01:00"})
		r.start()
		r.pass(10 * time.Minute)
		r.stop()
		r.start()
		r.stop()
		r.pass(115 * time.Minute)
		for range 2 {
			r.start()
			r.stop()
		}
		r.start()
		r.pass(5 * time.Minute)
		r.ranAt(10, 125, 125, 130)
		r.contains(r.seen().runs[2].Task, "late. It was due on Sat 2000-01-01 01:00 UTC")
	})
}

func TestTwoSchedulersRunItOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		r.add(When{EverySeconds: 600})
		r.start()
		defer r.stop()
		r.start()
		r.pass(30 * time.Minute)
		r.ranAt(10, 20, 30)
	})
}

func TestRunThatCannotBeQueuedIsNotLost(t *testing.T) {
	inRig(t, func(r *rig) {
		r.add(When{At: "00:10"})
		r.set(func(g *gateway) { g.broken = errors.New("the disk is full") })
		r.start()
		r.pass(30 * time.Minute)
		r.set(func(g *gateway) { g.broken = nil })
		r.pass(3 * time.Hour)
		r.ranAt(70)
	})
}

func TestRunsDoNotOverlap(t *testing.T) {
	inRig(t, func(r *rig) {
		r.add(When{EverySeconds: 600})
		r.set(func(g *gateway) { g.ends = journal.Waiting })
		r.start()
		r.pass(35 * time.Minute)
		r.write(func(tx *journal.Tx) error {
			return tx.End(journal.Turn{ID: r.seen().runs[0].turn, State: journal.Delivered})
		})
		r.pass(20 * time.Minute)
		r.ranAt(10, 40)
	})
}

func TestF30RepeatedFailuresPauseAndTellOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		id := r.add(When{EverySeconds: 3600})
		fail := func(g *gateway) { g.ends, g.failure = journal.Silent, "the key was refused" }
		r.set(fail)
		r.start()
		r.pass(2 * time.Hour)
		r.set(func(g *gateway) { g.ends, g.failure = journal.Silent, "" })
		r.pass(time.Hour)
		r.set(fail)
		r.pass(21 * day)
		r.ranAt(60, 120, 180, 240, 300, 360)
		r.toldOnce("schedule 1, `check the build`, because its last 3 runs failed")
		if s := r.stored()[0]; s.Pause != journal.Failing || s.Failure != "the key was refused" {
			r.Errorf("stored %+v", s)
		}
		r.must(r.book.Enable(r.Context(), id))
		r.pass(time.Hour)
		r.ranAt(60, 120, 180, 240, 300, 360, 21*24*60+240)
	})
}

func TestFailedReminderIsReportedAndKept(t *testing.T) {
	inRig(t, func(r *rig) {
		id := r.add(When{At: "00:10"})
		r.set(func(g *gateway) { g.ends = journal.Undeliverable })
		r.start()
		r.pass(3 * time.Hour)
		r.toldOnce("its run failed")
		r.set(func(g *gateway) { g.ends = journal.Delivered })
		r.must(r.book.Enable(r.Context(), id))
		r.pass(3 * time.Hour)
		if r.ranAt(10, 190); len(r.stored()) != 0 {
			r.Error("it outlived its run")
		}
	})
}

func TestLosingTheRightPausesAndTellsOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		r.add(When{EverySeconds: 600})
		r.set(func(g *gateway) { g.denies = true })
		r.start()
		r.pass(day)
		if r.toldOnce("no longer has the right"); r.seen().wakes != 1 {
			r.Error("the notice was not woken once")
		}
	})
}

func TestAnotherProcessIsNoticedWithinSeconds(t *testing.T) {
	inRig(t, func(r *rig) {
		r.scheduler.lookEvery = 0
		r.start()
		r.book = Book{r.open()}
		id := r.add(When{EverySeconds: 60})
		r.pass(time.Minute)
		r.must(r.book.Disable(r.Context(), id))
		r.pass(118 * time.Second)
		if r.book.Request(r.Context(), id, false) == nil {
			r.Error("a paused schedule ran without force")
		}
		r.must(r.book.Request(r.Context(), id, true))
		r.pass(92 * time.Second)
		r.must(r.book.Enable(r.Context(), id))
		r.pass(time.Minute)
		r.must(r.book.Remove(r.Context(), id))
		r.pass(2 * time.Minute)
		r.ranAt(1, 3, 5)
	})
}

func TestScheduleWaitsForAProcessWithItsChannel(t *testing.T) {
	inRig(t, func(r *rig) {
		r.add(When{At: "00:10"})
		serves := r.scheduler.Serves
		r.scheduler.Serves = func(identity.ChannelID) bool { return false }
		r.start()
		r.pass(time.Hour)
		r.stop()
		r.scheduler.Serves = serves
		r.start()
		r.ranAt(60)
	})
}

func TestErasing(t *testing.T) {
	inRig(t, func(r *rig) {
		a, b, c := r.room("a"), r.room("b"), r.room("c")
		for _, who := range []asker{{room: a, peer: 1}, {room: b, peer: 1}, {room: b, peer: 2}, {room: c, peer: 3}} {
			r.use(who, `{"action": "add", "message": "x", "every_seconds": 600}`)
		}
		for i, erase := range []func(*journal.Tx) error{
			func(tx *journal.Tx) error { return tx.DeleteSchedules(a.ID) },
			func(tx *journal.Tx) error { return tx.DeleteSchedulesOf(1) },
		} {
			if r.write(erase); len(r.stored()) != 3-i {
				r.Fatalf("left %+v", r.stored())
			}
		}
		r.write(func(tx *journal.Tx) error { return tx.DeleteRoom(c.ID) })
		r.start()
		r.pass(10 * time.Minute)
		if r.ranAt(10); len(r.stored()) != 1 || r.seen().runs[0].Owner != 2 {
			r.Errorf("left %+v", r.stored())
		}
	})
}
