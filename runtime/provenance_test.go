package runtime

import (
	"slices"
	"testing"

	"vikingbot/identity"
)

// A schedule with its own room among its sources could not be listed or cancelled there.
func TestWhatIsFromOutsideNeverListsItsOwnRoom(t *testing.T) {
	const own, other identity.RoomID = 1, 2
	o := Outside{own: own, messages: []identity.Message{{ID: other.At(1), Sources: []identity.RoomID{own}}}}
	if rooms := o.Rooms(); !slices.Equal(rooms, []identity.RoomID{other}) {
		t.Errorf("it is from %v", rooms)
	}
}
