package runtime

import (
	"errors"
	"slices"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

// ErrAudienceChanged means that work already done drew on something that the
// turn may no longer read.
var ErrAudienceChanged = errors.New("the room's audience changed while the reply was on its way")

// Provenance is what went into a reply.
type Provenance journal.Provenance

func (p *Provenance) add(own identity.RoomID, messages []identity.Message, memories []identity.Memory) {
	var more Provenance
	for _, m := range messages {
		more.Given = append(more.Given, m.ID)
		more.Sources = append(append(more.Sources, m.ID.Room()), m.Sources...)
	}
	for _, m := range memories {
		more.Memories = append(more.Memories, m.ID)
		more.Sources = append(append(more.Sources, m.Room), m.Sources...)
	}
	p.merge(own, more)
}

func (p *Provenance) merge(own identity.RoomID, more Provenance) {
	p.Given, p.Memories = union(p.Given, more.Given), union(p.Memories, more.Memories)
	p.Sources = slices.DeleteFunc(union(p.Sources, more.Sources), func(room identity.RoomID) bool { return room == own })
}

// union is sorted, and without zero.
func union[ID ~int64](a, b []ID) []ID {
	all := slices.DeleteFunc(slices.Concat(a, b), func(id ID) bool { return id == 0 })
	slices.Sort(all)
	return slices.Compact(all)
}

// Outside is what a reply in a room was given from beyond it.
type Outside struct {
	own      identity.RoomID
	messages []identity.Message
	memories []identity.Memory
	// gone is set if another room's message has been erased since.
	gone bool
}

// Outside loads what the audience rule must still allow when a reply goes out.
func (a *Agent) Outside(own identity.RoomID, p Provenance) (o Outside, err error) {
	o.own = own
	foreign := slices.DeleteFunc(slices.Clone(p.Given), func(id identity.MessageID) bool { return id.Room() == own })
	if o.messages, err = a.Journal.Messages(foreign); err != nil {
		return o, err
	}
	o.gone = len(o.messages) < len(foreign) || slices.ContainsFunc(o.messages, func(m identity.Message) bool { return m.Kind == identity.Deleted })
	memories, err := a.Journal.Memories(p.Memories)
	// A memory that is gone no longer says where it was from, but Sources do.
	if len(memories) < len(p.Memories) {
		for _, room := range p.Sources {
			memories = append(memories, identity.Memory{Agent: a.ID, Room: room})
		}
	}
	// A server's own files are shared as the operator's are, or else are a DM's.
	if slices.ContainsFunc(p.Memories, memoryclient.Remote) {
		memories = append(memories, identity.Memory{Type: identity.Resource})
	}
	o.memories = slices.DeleteFunc(memories, func(m identity.Memory) bool { return m.Room == own && !slices.Contains(m.Sources, own) })
	return o, err
}

// Empty reports whether the reply drew on its own room alone.
func (o Outside) Empty() bool { return !o.gone && len(o.messages)+len(o.memories) == 0 }

// Check returns ErrAudienceChanged unless the turn may read all of it. A DM's
// one reader may have a memory forgotten, and still be answered.
func (o Outside) Check(turn identity.Turn) error {
	if o.gone || slices.ContainsFunc(o.messages, func(m identity.Message) bool { return !turn.MayReadMessage(m) }) ||
		slices.ContainsFunc(o.memories, func(m identity.Memory) bool { return !turn.MayReadMemory(m) && (m.ID != 0 || !turn.Room().Direct()) }) {
		return ErrAudienceChanged
	}
	return nil
}

// Rooms lists the other rooms that it is from, or drew on.
func (o Outside) Rooms() (rooms []identity.RoomID) {
	for _, m := range o.messages {
		rooms = append(append(rooms, m.ID.Room()), m.Sources...)
	}
	for _, m := range o.memories {
		rooms = append(append(rooms, m.Room), m.Sources...)
	}
	return slices.DeleteFunc(union(rooms, nil), func(room identity.RoomID) bool { return room == o.own })
}
