package memoryclient

import (
	"context"
	"errors"

	"vikingbot/identity"
)

// A Library holds what has been distilled from the evidence, and resources.
// Like Memory it applies the turn's grants before it ranks, and is advisory.
type Library interface {
	// Remind returns what the turn's speaker is known for, and the memories,
	// lessons and passages that bear on the query. It leaves at least a quarter
	// of the budget for evidence.
	Remind(ctx context.Context, turn identity.Turn, q Query) (Reminder, error)
	// Find returns the memories that match text, best first.
	Find(ctx context.Context, turn identity.Turn, text string, limit int) ([]Match, error)
	// Tree is every file that the turn may read.
	Tree(ctx context.Context, turn identity.Turn) (Tree, error)
	// Trace returns a memory's evidence and its earlier versions, latest first.
	Trace(ctx context.Context, turn identity.Turn, m identity.Memory) (evidence []identity.Message, history []identity.Memory, err error)
	// Forget deletes a memory for good, if the turn's speaker may decide that.
	Forget(ctx context.Context, turn identity.Turn, m identity.Memory) error
	// Add keeps a document as a resource of the turn's room, in place of any
	// of that name. sources are the other rooms that went into it.
	Add(ctx context.Context, turn identity.Turn, name, text string, sources []identity.RoomID) (identity.Memory, error)
}

// A Loader is a Library whose Tree leaves out the text of Remote memories.
type Loader interface {
	// Load returns such a memory with its text, if the turn may read it.
	Load(ctx context.Context, turn identity.Turn, m identity.Memory) (identity.Memory, error)
}

// Remote reports whether a memory is a server's file, of which the journal has no copy.
func Remote(id identity.MemoryID) bool { return id < 0 }

// ErrNotYours means that a memory is someone else's to forget.
var ErrNotYours = errors.New("only its owner or an admin can have it forgotten")

// A Reminder is recalled memories.
type Reminder struct {
	Memories []identity.Memory
	// Text is their sections, for a model to read.
	Text string
}

// A Match is a memory that a search found.
type Match struct {
	identity.Memory
	// Passage is the part of a resource that matched.
	Passage string
	// Score is 1 for the best match.
	Score float64
}

// MayForget reports whether a turn's speaker decides over a memory: their own
// anywhere, and what a room or the agent learnt where they are speaking.
func MayForget(turn identity.Turn, m identity.Memory) bool {
	switch {
	case m.ID == 0 || !turn.MayReadMemory(m):
		return false
	case turn.Role() == identity.Admin:
		return true
	case m.Peer.ID != 0:
		return turn.IsSpeaker(m.Peer.ID)
	}
	return turn.Role() == identity.Member && m.Room == turn.Room().ID
}
