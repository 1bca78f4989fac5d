package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const revealLasts = 15 * time.Minute

// A place is a room as the admin may see it. While it is Hidden, it has no
// name or ID of its own, since a mail's subject is content too.
type place struct {
	journal.Place
	Label string
	// Hidden is set until a private one is revealed, and Shown if it has a page.
	Hidden, Shown bool
}

// place looks a room up, and hides one that cannot be.
func (v *visit) place(id identity.RoomID) place {
	if p, ok := v.places[id]; ok {
		return p
	}
	stored, err := v.Journal.Place(id)
	if v.err = cmp.Or(v.err, journal.IgnoreMissing(err)); err != nil {
		stored.ID, stored.Private = id, true
	}
	return v.dress(stored)
}

func (v *visit) dress(stored journal.Place) place {
	p := place{Place: stored, Hidden: stored.Private && !v.Playing && !slices.Contains(v.Revealed, stored.ID)}
	foreign := p.Agent != v.Agent.ID
	if p.Shown = !foreign && p.Alias.ID != ""; p.Hidden || foreign {
		p.Name, p.Alias.ID = "", ""
	}
	switch {
	case stored.Alias.ID == "":
		p.Label = "An erased room"
	case foreign:
		p.Label = "Another agent’s room"
	case !p.Private:
		p.Label = cmp.Or(p.Name, p.Alias.ID)
	case p.Alias.Realm == "email":
		p.Label = cmp.Or(p.Name, fmt.Sprint("Mail thread ", p.ID))
	case p.Alias.Realm == "slack" && !p.Direct() && stored.Name == "":
		p.Label = fmt.Sprint("Unnamed room ", p.ID)
	case p.Alias.Realm == "slack" && !p.Direct():
		p.Label = fmt.Sprint("Group DM ", p.ID)
	case p.Channel == gateway.LocalChannel && !v.Playing:
		p.Label = fmt.Sprint("Session ", p.ID)
	default:
		p.Label = "DM"
	}
	if p.Reader != "" && !foreign {
		p.Label += " with " + p.Reader
	}
	v.places[p.ID] = p
	return p
}

func (v *visit) dressAll(stored []journal.Place) []place { return each(stored, v.dress) }

// room is one of the agent's own, or else fails the visit.
func (v *visit) room(id identity.RoomID) place {
	p := v.place(id)
	if !p.Shown {
		v.err = cmp.Or(v.err, journal.ErrNotFound)
	}
	return p
}

// A veil is the private rooms that must be revealed before something is shown.
// Whatever has one is given to no template.
type veil []identity.RoomID

// veil is that of something kept in a room, or with zero in none, and drawn from others.
func (v *visit) veil(room identity.RoomID, sources ...identity.RoomID) (hidden veil) {
	for _, id := range append([]identity.RoomID{room}, sources...) {
		if id != 0 && v.place(id).Hidden && !slices.Contains(hidden, id) {
			hidden = append(hidden, id)
		}
	}
	return hidden
}

func reveal(v *visit) (outcome, error) {
	var acts []journal.Act
	for _, field := range v.r.PostForm["room"] {
		id, _ := strconv.ParseInt(field, 10, 64)
		room, err := v.Journal.Place(identity.RoomID(id))
		if err != nil {
			return outcome{}, err
		}
		// Another agent's room is only ever a source, which shows nothing of it.
		acts = append(acts, journal.Act{Deed: "revealed", Room: room.ID, Until: time.Now().Add(revealLasts)})
	}
	return outcome{}, v.record(acts...)
}

func conceal(v *visit) (outcome, error) {
	return outcome{Act: journal.Act{Deed: "hid all private chats again"}}, v.write(func(tx *journal.Tx) error { return tx.Conceal(v.pass.Hash) })
}
