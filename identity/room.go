package identity

// A RoomID is our own ID for a room.
type RoomID int64

// A ThreadID is a platform's ID for a thread in a room. The empty one is the
// room's main line.
type ThreadID string

// A Conversation is the unit within which turns run in order.
type Conversation struct {
	Room   RoomID
	Thread ThreadID
}

// A Room is a group, a DM, a mail thread or an API session.
type Room struct {
	ID      RoomID
	Account AccountID
	// Agent is whose record this is. Two agents in one group each keep their own.
	Agent AgentID
	// Alias is the platform's current ID for the room.
	Alias Alias
	// Channel is the login that last described the room.
	Channel ChannelID
	Name    string
	// With is the one person who can read a DM, and zero for any other room.
	With     PeerID
	Audience Audience
	// Engage is when the bot speaks there, if an admin has overruled the settings.
	Engage string
	// Head is the last message's place, and Revision counts edits, deletions
	// and renamings. Together they tell a cache whether it is current.
	Head     Seq
	Revision int64
}

// Direct reports whether the room is a DM.
func (r Room) Direct() bool { return r.With != 0 }

// Readers says in a few words who can read the room.
func (r Room) Readers() string {
	switch {
	case r.Direct():
		return "one person"
	case r.Audience.Makeup == WithOutsiders:
		return "outsiders too"
	case r.Audience.Public:
		return "the workspace"
	}
	return "its members"
}

// An Audience is who can read a group, as far as the platform says. The zero
// value claims nothing, and so grants nothing.
type Audience struct {
	// Workspace is the organisation that owns the room, with the platform's
	// name in front, such as "slack:T024BE7LD". Empty where there is none.
	Workspace string
	// Public is set when every full member of Workspace can read the room's
	// whole history.
	Public bool
	Makeup Makeup
}

// A Makeup is the kind of people who can read a group.
type Makeup int

const (
	// UnknownMakeup means that the platform does not say, or was not reached.
	UnknownMakeup Makeup = iota
	// MembersOnly means that every reader is a full member of the workspace.
	MembersOnly
	// WithOutsiders means that a guest, another organisation or the public can read.
	WithOutsiders
)

// A Team is a set of groups that the operator declares to share memory.
type Team struct {
	Name  string
	Rooms []RoomID
}
