package identity

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// A Turn is the immutable identity of one piece of work. Every memory read,
// memory write and tool call takes one. The zero Turn may read nothing.
type Turn struct {
	origin Origin
	grants []Grant // by room ID
	// lent are other agents' rooms, of which only profiles and preferences are read.
	lent     []RoomID
	speakers []PeerID
	teams    []Team
	// operator is set where no reply is posted, and so nothing is hidden.
	operator bool
}

// A TurnID numbers stored turns in the order in which they were queued.
type TurnID int64

// An Origin is who asks whom, and where the reply goes.
type Origin struct {
	// ID is zero for work that is not a stored turn.
	ID      TurnID
	Agent   AgentID
	Speaker Peer
	Role    Role
	Room    Room
	Thread  ThreadID
	// Linked are the other IDs of a DM's reader.
	Linked []PeerID
	// Strangers is set where the readers are heard only because anyone is.
	Strangers bool
}

// A Grant lets a turn read a room.
type Grant struct {
	Room Room
	// Since hides what was said before it. Zero grants the whole history.
	Since time.Time
}

// NewTurn fixes what a turn may read, by the audience rule. A room left out of
// candidates is not read, so a failed look-up can only narrow the turn.
func NewTurn(origin Origin, candidates []Candidate, teams []Team) Turn {
	grants := []Grant{{Room: origin.Room}}
	var lent []RoomID
	for _, c := range candidates {
		switch since, ok := mayRead(origin, c, teams); {
		case !ok:
		case c.Room.Agent == origin.Room.Agent:
			grants = append(grants, Grant{c.Room, since})
		case since.IsZero():
			lent = append(lent, c.Room.ID)
		}
	}
	slices.SortStableFunc(grants, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Room.ID, b.Room.ID), a.Since.Compare(b.Since))
	})
	grants = slices.CompactFunc(grants, func(a, b Grant) bool { return a.Room.ID == b.Room.ID })
	t := Turn{origin: origin, grants: grants, lent: lent, teams: teams}
	if speaker := origin.Speaker.ID; speaker != 0 {
		if t.speakers = []PeerID{speaker}; speaker == origin.Room.With {
			t.speakers = append(t.speakers, origin.Linked...)
		}
	}
	return t
}

// OperatorTurn reads all of some rooms and every shared resource, for whoever
// holds the database itself. It has no room, and must never be given to a model.
func OperatorTurn(agent AgentID, rooms []Room) Turn {
	grants := make([]Grant, len(rooms))
	for i, room := range rooms {
		grants[i].Room = room
	}
	slices.SortFunc(grants, func(a, b Grant) int { return cmp.Compare(a.Room.ID, b.Room.ID) })
	return Turn{origin: Origin{Agent: agent, Role: Admin}, grants: grants, operator: true}
}

// ID is that of the stored turn, if it is one.
func (t Turn) ID() TurnID { return t.origin.ID }

// Account is the tenant that the turn works in.
func (t Turn) Account() AccountID { return t.origin.Room.Account }

// Agent is the persona that answers.
func (t Turn) Agent() AgentID { return t.origin.Agent }

// Speaker is who asked. Its ID is zero when nobody did.
func (t Turn) Speaker() Peer { return t.origin.Speaker }

// SpeakerIDs lists who asked and, in their DM, their linked IDs.
func (t Turn) SpeakerIDs() iter.Seq[PeerID] { return slices.Values(t.speakers) }

// IsSpeaker reports whether a peer is among SpeakerIDs.
func (t Turn) IsSpeaker(peer PeerID) bool { return slices.Contains(t.speakers, peer) }

// Role is the speaker's.
func (t Turn) Role() Role { return t.origin.Role }

// Room is where the reply goes, as it stood when the turn began.
func (t Turn) Room() Room { return t.origin.Room }

// Conversation is the room and thread that the reply goes to.
func (t Turn) Conversation() Conversation {
	return Conversation{t.origin.Room.ID, t.origin.Thread}
}

// Grants lists the rooms that the turn may read, its own included.
func (t Turn) Grants() iter.Seq[Grant] { return slices.Values(t.grants) }

// Lent lists other agents' rooms, whose profiles and preferences alone the turn may read.
func (t Turn) Lent() iter.Seq[RoomID] { return slices.Values(t.lent) }

// Grant is the turn's right to read one room.
func (t Turn) Grant(room RoomID) (Grant, bool) {
	i, ok := slices.BinarySearchFunc(t.grants, room, func(g Grant, id RoomID) int { return cmp.Compare(g.Room.ID, id) })
	if !ok {
		return Grant{}, false
	}
	return t.grants[i], true
}

// MayRead reports whether the turn may read an item posted in a room at a
// time and derived from sources. An item stays readable where it was posted;
// from elsewhere, all of every source must be readable too. One that has its own
// room among its sources was never posted, and is held to them there as well.
func (t Turn) MayRead(room RoomID, at time.Time, sources []RoomID) bool {
	grant, ok := t.Grant(room)
	if !ok || at.Before(grant.Since) {
		return false
	}
	return room == t.origin.Room.ID && !slices.Contains(sources, room) || t.operator || t.covers(sources)
}

// covers reports whether the turn's readers could read the whole of each room.
func (t Turn) covers(rooms []RoomID) bool {
	return !slices.ContainsFunc(rooms, func(room RoomID) bool {
		grant, ok := t.Grant(room)
		return (!ok || !grant.Since.IsZero()) && !slices.Contains(t.lent, room)
	})
}

// MayReadMessage is MayRead for a message.
func (t Turn) MayReadMessage(m Message) bool { return t.MayRead(m.ID.Room(), m.Time, m.Sources) }

// MayReadMemory is MayRead for a memory, which may draw on its room's whole
// history. A shared resource has no room, and goes by its Sharing.
func (t Turn) MayReadMemory(m Memory) bool {
	own := t.origin.Room
	switch {
	case m.Type != Resource && m.Agent != t.origin.Agent:
		return m.Type.Personal() && slices.Contains(t.lent, m.Room) && t.covers(m.Sources)
	case m.Room != 0:
		return t.MayRead(m.Room, time.Time{}, m.Sources)
	case t.operator:
		return true
	case m.Agent != "" && m.Agent != t.origin.Agent:
		return false
	case own.ID == 0 || own.Audience.Makeup == WithOutsiders && !m.Sharing.Public:
		return false
	case t.origin.Strangers && m.Sharing == Sharing{}:
		return false
	}
	return m.Sharing.Team == "" || slices.ContainsFunc(t.teams, func(team Team) bool {
		return team.Name == m.Sharing.Team && slices.ContainsFunc(team.Rooms, func(room RoomID) bool {
			_, granted := t.Grant(room)
			return room == own.ID || granted && own.Direct()
		})
	})
}
