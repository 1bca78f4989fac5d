package identity

import (
	"slices"
	"time"
)

// A MemoryID is our own ID for a memory or a resource.
type MemoryID int64

// A Memory is a distilled, owned statement that cites its evidence, or a
// document that was added whole.
type Memory struct {
	ID MemoryID
	// Agent is whose it is. A resource has one only if it is part of that agent's persona.
	Agent AgentID
	Type  MemoryType
	// Name is its file's, without ".md". A resource's may have folders.
	Name string
	// Abstract is one line. Text is the rest, and may be empty.
	Abstract, Text string

	// Room is where it was learnt, and zero for a resource that is shared.
	Room    RoomID
	Sharing Sharing
	// Peer owns a personal memory. With none, Type says who does.
	Peer  Peer
	Cites []MessageID
	// Sources are the other rooms that went into it. With Room among them, they bind there too.
	Sources []RoomID

	// Successes and Failures count the outcomes of the work that it cites.
	Successes, Failures int
	// Time is that of its latest evidence.
	Time time.Time
	// SupersededBy is the memory that took its place, and zero while it holds.
	SupersededBy MemoryID
}

// SameReaders reports whether Turn.MayReadMemory always says the same of both.
func (m Memory) SameReaders(o Memory) bool {
	return m.Agent == o.Agent && (m.Type == Resource) == (o.Type == Resource) && m.Type.Personal() == o.Type.Personal() &&
		m.Room == o.Room && m.Sharing == o.Sharing && slices.Equal(m.Sources, o.Sources)
}

// A MemoryType is what a memory is about.
type MemoryType string

// The types of memory.
const (
	// Profile and Preference are a person's own, from their own words.
	Profile    MemoryType = "profile"
	Preference MemoryType = "preference"
	// Entity and Event are the speaker's, or the room's if several spoke.
	Entity MemoryType = "entity"
	Event  MemoryType = "event"
	// Decision is the room's.
	Decision MemoryType = "decision"
	// The rest are the agent's, learnt from its own work.
	Case        MemoryType = "case"
	Pattern     MemoryType = "pattern"
	ToolLesson  MemoryType = "tool"
	SkillLesson MemoryType = "skill"
	Trajectory  MemoryType = "trajectory"
	Experience  MemoryType = "experience"
	// Resource is a document. Nothing distils one.
	Resource MemoryType = "resource"
)

// DistilledTypes are those that a model may propose.
var DistilledTypes = []MemoryType{Profile, Preference, Entity, Event, Decision, Case, Pattern, ToolLesson, SkillLesson, Trajectory, Experience}

// Personal reports whether only its owner's words can make or change such a memory.
func (t MemoryType) Personal() bool { return t == Profile || t == Preference }

// Lesson reports whether such a memory is the agent's.
func (t MemoryType) Lesson() bool {
	return slices.Contains([]MemoryType{Case, Pattern, ToolLesson, SkillLesson, Trajectory, Experience}, t)
}

// Sharing is who may read a resource that has no room. The zero value is the
// account's rooms that have no outsiders.
type Sharing struct {
	// Team, if set, narrows it to that team.
	Team string
	// Public widens it to rooms with outsiders.
	Public bool
}
