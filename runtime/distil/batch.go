package distil

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

const (
	batchChars = 10_000
	// leadIn is how many earlier messages are shown, in short, so that the new ones make sense.
	leadIn, leadInChars = 6, 600
	shownMemories       = 16
	// maxShrink is how often a batch can be cut to a quarter.
	maxShrink = 2
)

// A run is a stretch of a room that is next to be distilled.
type run struct {
	first, last identity.MessageID
	// only, if set, are the messages in it to distil. The rest have been.
	only []identity.MessageID
}

// nextRun is the earliest of a room's old messages or else, of its recent ones,
// those that are to be distilled again and then what follows the cursor.
func nextRun(j journal.Reader, room identity.RoomID, agent identity.AgentID, old bool, most int) (r run, err error) {
	span := identity.MessageID(most - 1)
	if old {
		r.first, r.last, err = j.Deferred(room)
		r.last = min(r.last, r.first+span)
		return r, err
	}
	cursor, err := j.Distilled(room, agent)
	if err != nil {
		return r, err
	}
	again, err := j.Reconsidered(room, most)
	if again = slices.DeleteFunc(again, func(id identity.MessageID) bool { return id.Seq() > cursor }); len(again) == 0 {
		return run{first: room.At(cursor + 1), last: room.At(cursor+1) + span}, err
	}
	first := again[0]
	again = slices.DeleteFunc(again, func(id identity.MessageID) bool { return id > first+span })
	return run{first, again[len(again)-1], again}, err
}

// fresh reports whether a message is one to distil.
func (r run) fresh(id identity.MessageID) bool {
	return id >= r.first && id <= r.last && (r.only == nil || slices.Contains(r.only, id))
}

// A batch is what the model is shown at one time: some of one room's messages
// and memories, and nothing of any other room's.
type batch struct {
	run
	turn   identity.Turn
	old    bool
	shrink int
	// messages include the lead-in.
	messages []identity.Message
	outcomes map[identity.MessageID]outcome
	// memories are those shown, and clipped those of them not shown whole.
	memories []identity.Memory
	clipped  map[identity.MemoryID]bool
	// shelf is the revision of the room's memories when it was read.
	shelf int64
}

// part is what is left of a limit in a batch that has shrunk.
func (b *batch) part(limit int) int { return max(limit>>(2*b.shrink), 1) }

// read returns a room's next batch. It has no last if all is distilled.
func (d *Distiller) read(room identity.RoomID, old bool, shrink int) (b *batch, err error) {
	b = &batch{old: old, shrink: shrink, outcomes: map[identity.MessageID]outcome{}, clipped: map[identity.MemoryID]bool{}}
	stored, err := d.Journal.RoomByID(room)
	if err != nil {
		return b, journal.IgnoreMissing(err)
	}
	b.turn = identity.NewTurn(identity.Origin{Agent: d.Agent, Room: stored}, nil, nil)
	if b.shelf, err = d.Journal.ShelfRevision(room); err != nil {
		return nil, err
	}
	if b.run, err = nextRun(d.Journal.Reader, room, d.Agent, old, b.part(d.Every)); err != nil {
		return nil, err
	}
	if b.last = min(b.last, room.At(stored.Head)); b.first == 0 || b.last < b.first {
		return &batch{}, nil
	}
	messages, err := d.Journal.Range(room, max(b.first.Seq()-1-identity.Seq(leadIn>>shrink), 0), b.last.Seq())
	if err != nil {
		return nil, err
	}
	ids := make([]identity.MessageID, len(messages))
	for i, m := range messages {
		ids[i] = m.ID
	}
	forgotten, err := d.Journal.Forgotten(ids)
	if err != nil {
		return nil, err
	}
	left := b.part(batchChars)
	for _, m := range messages {
		if !m.Kind.Dialogue() || slices.Contains(forgotten, m.ID) {
			continue
		} else if left <= 0 {
			b.last = m.ID - 1
			break
		}
		limit := b.part(leadInChars)
		if b.fresh(m.ID) {
			limit = b.part(batchChars)
		}
		if m.Content = clip(m.Content, limit); m.ID >= b.first {
			left -= utf8.RuneCountInString(m.Body())
		}
		if b.messages = append(b.messages, m); m.Kind == identity.Answered {
			if b.outcomes[m.ID], err = outcomeOf(d.Journal.Reader, m); err != nil {
				return nil, err
			}
		}
	}
	return b, nil
}

// clip cuts a message's own words to a length, and all that comes with them too.
func clip(c identity.Content, chars int) identity.Content {
	c.Text = memoryclient.Clip(c.Text, chars)
	each := chars / max(len(c.Quotes)+len(c.Files), 1)
	for i := range c.Quotes {
		c.Quotes[i].Text = memoryclient.Clip(c.Quotes[i].Text, each)
	}
	for i := range c.Files {
		c.Files[i].Speech = memoryclient.Clip(c.Files[i].Speech, each)
	}
	return c
}

// worthAsking reports whether a person said anything new, or a reply has an outcome.
func (b *batch) worthAsking() bool {
	return slices.ContainsFunc(b.messages, func(m identity.Message) bool {
		return b.fresh(m.ID) && (!m.Speaker.Bot || b.outcomes[m.ID].String() != "")
	})
}

// show adds memories to those that the model may patch, and returns them as text.
func (b *batch) show(t *memoryclient.Transcript, memories []identity.Memory, layer memoryclient.Layer) string {
	var lines []string
	for _, m := range memories {
		line := t.Memory(m, layer)
		if !slices.ContainsFunc(b.memories, func(shown identity.Memory) bool { return shown.ID == m.ID }) {
			b.memories, b.clipped[m.ID] = append(b.memories, m), true
		}
		if line == t.Memory(m, memoryclient.Full) {
			delete(b.clipped, m.ID)
		}
		lines = append(lines, fmt.Sprintf("[m%d]%s", m.ID, strings.TrimPrefix(line, "-")))
	}
	if len(lines) == 0 {
		return "None."
	}
	return strings.Join(lines, "\n")
}

// dialogue writes the messages with their numbers.
func (b *batch) dialogue(t *memoryclient.Transcript) string {
	var lines []string
	var previous identity.Message
	for _, m := range b.messages {
		if fresh := b.fresh(m.ID); fresh && !b.fresh(previous.ID) {
			lines = append(lines, "# New messages")
		} else if !fresh && (previous.ID == 0 || b.fresh(previous.ID)) {
			lines = append(lines, "# Messages already dealt with")
		}
		var written strings.Builder
		t.Append(&written, previous, m)
		line := written.String()
		if heading, rest, _ := strings.Cut(line, "\n"); strings.HasPrefix(heading, "#") {
			lines, line = append(lines, heading), rest
		}
		lines, previous = append(lines, fmt.Sprintf("[%d] %s%s", m.ID.Seq(), line, b.outcomes[m.ID])), m
	}
	return strings.Join(lines, "\n")
}

// sources are the other rooms that went into anything shown, and so into
// whatever the model writes.
func (b *batch) sources() (rooms []identity.RoomID) {
	for _, m := range b.messages {
		rooms = append(rooms, m.Sources...)
	}
	for _, m := range b.memories {
		rooms = append(rooms, m.Sources...)
	}
	slices.Sort(rooms)
	return slices.DeleteFunc(slices.Compact(rooms), func(room identity.RoomID) bool { return room == b.turn.Room().ID })
}
