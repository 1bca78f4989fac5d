package local

import (
	"cmp"
	"slices"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

// A scope is the part of one room that a query may read.
type scope struct {
	*index
	room  identity.RoomID
	since int64
	skip  func(identity.MessageID) bool
	// hidden are the traits that rule a message out.
	hidden uint8
	// before is how many segments a search's earlier scopes have.
	before int
}

// newScope applies a grant. A reply that draws on other rooms is recalled only
// where it was posted; elsewhere its sources serve.
func newScope(x *index, grant identity.Grant, turn identity.Turn, q memoryclient.Query) *scope {
	sc := &scope{index: x, room: grant.Room.ID, since: grant.Since.UnixMilli(), hidden: isDerived}
	if grant.Room.ID == turn.Room().ID {
		sc.hidden, sc.skip = 0, q.Skip
	}
	if q.Strict {
		sc.hidden |= isQuestion
	}
	return sc
}

// reads reports whether a message may count at all, even in statistics.
func (sc *scope) reads(seg *segment, place int) bool {
	return seg.traits[place]&(isEvidence|sc.hidden) == isEvidence && seg.times[place] >= sc.since
}

// readsAll reports whether reads holds for all of a segment's evidence.
func (sc *scope) readsAll(seg *segment) bool {
	return seg.anyTraits&sc.hidden == 0 && seg.earliest >= sc.since
}

// admits reports whether a message may be recalled, or raise its neighbours.
func (sc *scope) admits(seq identity.Seq) bool {
	return sc.reads(sc.at(seq)) && (sc.skip == nil || !sc.skip(sc.room.At(seq)))
}

func seqOf(segment, place int) identity.Seq { return identity.Seq(segment*segmentSize + place + 1) }

// A hit is a message with its score.
type hit struct {
	scope *scope
	seq   identity.Seq
	score float32
}

func (h hit) id() identity.MessageID { return h.scope.room.At(h.seq) }

func byID(a, b hit) int { return cmp.Compare(a.id(), b.id()) }

// byScore puts the best first, and of equals the latest.
func byScore(a, b hit) int {
	if a.score > b.score {
		return -1
	} else if a.score < b.score {
		return 1
	}
	return byID(b, a)
}

// best keeps the highest of the hits that it is offered.
type best struct {
	limit int
	hits  []hit
	// floor is zero, or a hit that any other must beat.
	floor hit
}

func (b *best) offer(h hit) {
	if h.score < b.floor.score || h.score == b.floor.score && b.floor.scope != nil && h.id() < b.floor.id() {
		return
	}
	if b.hits = append(b.hits, h); len(b.hits) == 2*b.limit {
		b.floor = b.sorted()[b.limit-1]
	}
}

func (b *best) sorted() []hit {
	slices.SortFunc(b.hits, byScore)
	b.hits = b.hits[:min(len(b.hits), b.limit)]
	return b.hits
}
