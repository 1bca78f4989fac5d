package identity

import (
	"slices"
	"time"
)

// A Candidate is another room that a turn might be allowed to read.
type Candidate struct {
	Room Room
	// Confirmed is set when the platform has just confirmed that the person
	// in the turn's DM can read Room.
	Confirmed bool
	// Since is when that person joined, where Room hides its history from
	// newcomers, and otherwise zero.
	Since time.Time
}

// mayRead is the audience rule: a reply may draw on another room only if
// everyone who can read the reply could read that room, from since onward.
func mayRead(origin Origin, c Candidate, teams []Team) (since time.Time, ok bool) {
	reply, source := origin.Room, c.Room
	switch {
	case source.Account != reply.Account || source.ID == reply.ID:
		return since, false
	case source.Direct():
		return since, source.With == reply.With || reply.Direct() && slices.Contains(origin.Linked, source.With)
	case reply.Direct():
		return c.Since, c.Confirmed
	case reply.Audience.Makeup == WithOutsiders:
		return since, false
	}
	ours, theirs := reply.Audience, source.Audience
	if ours.Makeup == MembersOnly && theirs.Public && ours.Workspace != "" && ours.Workspace == theirs.Workspace {
		return since, true
	}
	return since, slices.ContainsFunc(teams, func(team Team) bool {
		return slices.Contains(team.Rooms, reply.ID) && slices.Contains(team.Rooms, source.ID)
	})
}
