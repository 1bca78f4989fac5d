package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// refusalLoggedEvery keeps a chatty stranger from filling the log.
const refusalLoggedEvery = 10 * time.Minute

// A door is a channel's allow_from.
type door struct {
	// listed holds the entries in lower case.
	listed  map[string]bool
	refused *lru.Cache[identity.Alias, time.Time]
}

func newDoor(allowFrom []string) door {
	d := door{listed: map[string]bool{}}
	d.refused, _ = lru.New[identity.Alias, time.Time](1024) // fails only without a size
	for _, entry := range allowFrom {
		d.listed[strings.ToLower(strings.TrimSpace(entry))] = true
	}
	return d
}

func (d door) open() bool { return d.listed["*"] }

func (d door) lists(alias identity.Alias) bool {
	return d.listed[strings.ToLower(alias.ID)] || d.listed[strings.ToLower(alias.String())]
}

// listsHandle never takes a user name that is all digits for a listed ID.
func (d door) listsHandle(handle string) bool {
	return handle != "" && (d.listed["@"+handle] || d.listed[handle] && strings.Trim(handle, "0123456789") != "")
}

// admitsWorkspace reports whether being in the bot's workspace is enough.
func (l *link) admitsWorkspace() bool { return l.traits.AdmitsMembers && len(l.door.listed) == 0 }

// role is a person's on this channel now.
func (in *intake) role(p channels.Person) (identity.Role, error) {
	// A listed name is bound even to someone who is admitted otherwise, or its
	// next holder would be its first.
	if handle := strings.ToLower(p.Handle); in.door.listsHandle(handle) {
		if err := in.tx.ClaimHandle(in.id, p.Alias, handle); err != nil {
			return identity.Guest, err
		}
	}
	s, err := in.standing(in.tx.Reader, p)
	return s.Role, err
}

// admit reports whether a message is to be stored. It answers a stranger's DM
// with a pairing code, and lets a member's address admit a group.
func (in *intake) admit(a *arrival) (bool, error) {
	if !a.Room.Direct {
		if ok, err := in.listensIn(a.Room); ok || err != nil {
			return ok, err
		} else if !a.addressed || a.From.Bot {
			in.refuseGroup(a.Room.Alias)
			return false, nil
		}
		if in.traits.Uninvited {
			return in.invited(channels.Invitation{Room: a.Room, By: a.From})
		}
		return in.admitGroup(a.Room, a.From)
	}
	if in.door.open() || a.command.forStrangers {
		return true, nil
	}
	role, err := in.role(a.From)
	if err != nil || role > identity.Guest {
		return true, err
	}
	if heard, err := in.heardInGroup(a.From.Alias); heard && a.command.own || err != nil {
		return true, err
	}
	if withheld, err := in.withholds(a.Message); withheld || err != nil {
		return false, err // a request for pairing would store their name
	}
	return false, in.offerPairing(a)
}

// heardInGroup reports whether someone has been seen in a group that we listen in.
func (in *intake) heardInGroup(alias identity.Alias) (bool, error) {
	peer, err := in.tx.Peer(alias)
	if err != nil {
		return false, journal.IgnoreMissing(err)
	}
	rooms, err := in.tx.RoomsOf(peer.ID)
	return slices.ContainsFunc(rooms, func(r identity.Room) bool { return !r.Direct() }), err
}

func (in *intake) listensIn(room channels.Room) (ok bool, err error) {
	if in.door.open() || in.admitsWorkspace() || in.admitted[room.Alias] {
		return true, nil
	}
	for _, alias := range []identity.Alias{room.Alias, room.Parent} {
		if alias.ID != "" && !ok && err == nil {
			if ok = in.door.lists(alias); !ok {
				ok, err = in.tx.RoomAdmitted(alias, in.id)
			}
		}
	}
	in.admitted[room.Alias] = ok
	return ok, err
}

// admitGroup has the channel listen in a group, if by may decide that.
func (in *intake) admitGroup(room channels.Room, by channels.Person) (bool, error) {
	role, err := in.role(by)
	if err != nil || role == identity.Guest {
		in.refuseGroup(room.Alias)
		return false, err
	}
	stored, err := in.describe(room, 0)
	if err != nil {
		return false, err
	}
	in.after(func() { in.log.Info("listening in a group", "room", room.Alias, "admitted_by", by.Alias) })
	in.admitted[room.Alias] = true
	return true, in.tx.AdmitRoom(stored.ID, in.id)
}

// invited admits and greets a group, and reports whether the channel listens there.
func (in *intake) invited(e channels.Invitation) (bool, error) {
	ok, err := in.listensIn(e.Room)
	if !ok && err == nil {
		ok, err = in.admitGroup(e.Room, e.By)
	}
	if !ok || err != nil {
		return false, err
	}
	room, err := in.describe(e.Room, 0)
	if err != nil || in.traits.Letters || e.Room.Parent.ID != "" || in.mode(e.Room) == configs.Silent {
		return err == nil, err
	}
	err = in.greet(room)
	return err == nil, err
}

const greeting = "Hello! I read and remember what is said here, and may draw on all of it, also in front of people who join later. " +
	"I speak when I am addressed, and now and then when I can help. `/optout` has me stop keeping your messages, and `/help` tells more."

// greet says, once, that the bot listens in a group.
func (in *intake) greet(room identity.Room) error {
	if greeted, err := in.tx.Holds(room.ID, journal.Greeted, in.tx.Now); greeted || err != nil {
		return err
	}
	_, err := in.queue(journal.Turn{
		Conversation: identity.Conversation{Room: room.ID}, Channel: in.id, Reply: journal.Reply{Text: in.typed(greeting), Kind: identity.Notice},
	})
	return errors.Join(err, in.tx.Hold(room.ID, journal.Greeted, in.tx.Now.AddDate(100, 0, 0)))
}

func (in *intake) refuseGroup(room identity.Alias) {
	in.refuse(room, "not listening in a group that nobody has admitted",
		fmt.Sprintf("have an admitted person mention the bot there, or add %q to the channel's allow_from", room.ID))
}

func (in *intake) refuse(who identity.Alias, what, fix string) {
	in.after(func() {
		if last, _ := in.door.refused.Get(who); time.Since(last) > refusalLoggedEvery {
			in.door.refused.Add(who, time.Now())
			in.log.Warn(what, "id", who, "fix", fix)
		}
	})
}
