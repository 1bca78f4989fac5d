package console

import (
	"cmp"
	"fmt"
	"slices"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

type roomsPage struct {
	Private bool
	Rooms   []place
	Pager   pager
}

func rooms(v *visit) (string, any) {
	v.Section, v.Title = "Rooms", "Rooms"
	p, list := roomsPage{Private: v.Field("kind") == "private"}, v.Journal.Groups
	if p.Private {
		list = v.Journal.PrivateRooms
	}
	stored, pager := v.paged(func(page journal.Page) ([]journal.Place, error) { return list(v.Field("q"), page) })
	p.Rooms, p.Pager = v.dressAll(stored), pager
	return "rooms", p
}

// A mode is a choice of when the bot speaks.
type mode struct {
	Engage configs.Engage
	About  string
}

var modes = []mode{
	{configs.Helpful, "When addressed, and now and then when it can help"},
	{configs.Mention, "Only when addressed"},
	{configs.Always, "After every message"},
	{configs.Silent, "Never, though it still listens"},
}

type timelinePage struct {
	Room  place
	Veil  veil
	Lines []line
	// Earlier and Later are the last places of the pages around this one, or zero.
	Earlier, Later identity.Seq
	Modes          []mode
	// Configured is the mode that the settings give.
	Configured configs.Engage
}

// timeline shows the messages up to a place, or around one, or else the latest.
func timeline(v *visit) (string, any) {
	room := v.room(v.number[identity.RoomID]("id"))
	v.Section, v.Title = "Rooms", room.Label
	p := timelinePage{Room: room, Veil: v.veil(room.ID), Modes: modes, Configured: v.Gateway.ConfiguredMode(v.got(v.Journal.RoomByID(room.ID)))}
	if len(p.Veil) > 0 || v.err != nil {
		return "room", p
	}
	marked, last := v.number[identity.Seq]("at"), v.number[identity.Seq]("to")
	if marked > 0 {
		last = max(min(marked, room.Head)+pageLength/2, pageLength)
	}
	if last = min(cmp.Or(last, room.Head), room.Head); last < room.Head {
		p.Later = last + pageLength
	}
	p.Earlier = max(last-pageLength, 0)
	p.Lines = v.timeline(room, p.Earlier, last, marked)
	return "room", p
}

// timeline is a run of a room's messages, each with what was decided on it.
func (v *visit) timeline(room place, after, upTo, marked identity.Seq) []line {
	messages := v.got(v.Journal.Range(room.ID, after, upTo))
	lines := v.lines(messages)
	for i, m := range messages {
		l := &lines[i]
		if day := l.Time.Format("Monday 2 January 2006"); i == 0 || day != lines[i-1].Time.Format("Monday 2 January 2006") {
			l.Day = day
		}
		if l.Marked = m.ID.Seq() == marked; !m.Kind.Ours() && !l.Erased {
			l.Decision = new(v.got(v.Gateway.Decision(v.Journal.Reader, m, room.Room)))
		}
	}
	return lines
}

func engage(v *visit) (outcome, error) {
	room, chosen := v.room(v.number[identity.RoomID]("id")), configs.Engage(v.Field("mode"))
	if v.err != nil {
		return outcome{}, v.err
	} else if chosen != "" && !slices.ContainsFunc(modes, func(m mode) bool { return m.Engage == chosen }) {
		return outcome{}, fmt.Errorf("%q is no engage mode", chosen)
	}
	act := journal.Act{Deed: fmt.Sprintf("set the engage mode to %s in", cmp.Or(chosen, "that of the settings")), Room: room.ID}
	return outcome{Act: act, notice: "Saved. It holds from the next message on."}, v.write(func(tx *journal.Tx) error { return tx.SetEngage(room.ID, string(chosen)) })
}
