package distil_test

import (
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

func (r *rig) useServer() {
	r.script, r.Leaves = noting, func(identity.Room) bool { return true }
}

func TestOldHistoryIsOursBesideMessagesThatAServerLearns(t *testing.T) {
	simulate(t, func(r *rig) {
		r.useServer()
		old := line("Maya", "apple")
		old.Time = time.Now().Add(-30 * 24 * time.Hour)
		r.post("team", old)
		r.say("Maya", "banana")
		r.distil()
		r.holds("Maya: apple [1]")
		if rooms, err := r.Journal.Unsynced(); len(rooms) != 1 || rooms[0].New != 2 || err != nil {
			r.Errorf("%+v wait for the server, %v", rooms, err)
		}
	})
}

func TestAMessageKeepsItsLearnerWhateverItsAge(t *testing.T) {
	simulate(t, func(r *rig) {
		r.script = noting
		before := r.say("Maya", "apple")
		r.distil()
		r.useServer()
		after := r.say("Maya", "banana")
		r.distil()
		for _, wait := range []time.Duration{time.Hour, 30 * 24 * time.Hour} {
			r.pass(wait)
			r.write(func(tx *journal.Tx) error { return tx.Unlearn(before) })
			r.distil()
			r.holds("Maya: apple [1]")
		}
		if live, err := r.Journal.Live(journal.Run{First: before, Last: after}); len(live) != 1 || live[0].ID != after || err != nil {
			r.Errorf("the server is sent %+v, %v", live, err)
		}
	})
}

func TestTurningAServerOffAndOnLearnsNothingTwice(t *testing.T) {
	simulate(t, func(r *rig) {
		r.useServer()
		r.must(r.Journal.EnrolSync(r.Context()))
		learnt, failed := r.say("Maya", "apple"), r.say("Maya", "banana")
		r.write(func(tx *journal.Tx) error { return tx.SyncLater(journal.Run{First: failed, Last: failed}, tx.Now) })

		r.Leaves = func(identity.Room) bool { return false }
		for _, word := range []string{"cherry", "damson"} {
			r.say("Maya", word)
			r.distil()
		}
		r.useServer()
		after := r.say("Maya", "elder")
		r.distil()
		r.holds("Maya: banana [2]", "Maya: cherry [3]", "Maya: damson [4]")
		if live, err := r.Journal.Live(journal.Run{First: learnt, Last: after}); len(live) != 2 || live[0].ID != learnt || live[1].ID != after || err != nil {
			r.Errorf("the server's are %+v, %v", live, err)
		}
	})
}
