package distil_test

import (
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

func TestOnRequestNoRoomIsDueUntilItIsAskedFor(t *testing.T) {
	simulate(t, func(r *rig) {
		r.OnRequest = true
		wake := r.run()
		r.post("busy", notes(13, 0)...)
		last := r.say("Maya", "remember this")
		r.pass(time.Hour)
		r.callsAre(0)

		r.write(func(tx *journal.Tx) error { return tx.RequestDistilling(last, identity.DefaultAgent) })
		wake <- struct{}{}
		r.pass(time.Hour)
		r.callsAre(1)

		r.must(r.CatchUp(r.Context(), time.Now()))
		r.callsAre(3)
	})
}
