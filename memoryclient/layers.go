package memoryclient

import (
	"context"
	"fmt"
	"strings"
	"time"

	"vikingbot/identity"
)

// A Layer is how much of a memory is shown.
type Layer int

// The layers of a memory.
const (
	// Abstract is one line.
	Abstract Layer = iota
	// Overview adds the start of the text, or a document's headings.
	Overview
	// Full is all of the text.
	Full
)

const overviewChars = 400

// Of is what the layer shows of a memory, after its abstract.
func (l Layer) Of(m identity.Memory) string {
	switch {
	case l == Abstract:
		return ""
	case l == Overview && m.Type == identity.Resource:
		return Clip(outline(m.Text), 2*overviewChars)
	case l == Overview:
		return Clip(m.Text, overviewChars)
	}
	return m.Text
}

// Memory writes a memory as an item of a list, with whose it is, when and where
// it was learnt. As in a message's lines, its own text never starts a line.
func (t *Transcript) Memory(m identity.Memory, layer Layer) string {
	var label string
	switch {
	case m.Type == identity.Resource || m.Type == "":
		label = URI(m)
	case m.Peer.ID != 0:
		label = t.Name(m.Peer) + "'s " + string(m.Type)
	case m.Type.Lesson():
		label = "your " + string(m.Type)
	default:
		label = "the group's " + string(m.Type)
	}
	if m.Room != 0 {
		if label += " (" + t.Room(m.Room); !m.Time.IsZero() {
			label += ", " + m.Time.In(t.zone).Format(time.DateOnly)
		}
		if m.Successes+m.Failures > 0 {
			label += fmt.Sprintf("; went well %d of %d times", m.Successes, m.Successes+m.Failures)
		}
		label += ")"
	}
	return "- " + label + ": " + Indent(strings.TrimSpace(m.Abstract+"\n"+layer.Of(m)))
}

// outline is a document's Markdown headings, or without any its start.
func outline(text string) string {
	var headings strings.Builder
	fenced := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		} else if !fenced && strings.HasPrefix(line, "#") && strings.HasPrefix(strings.TrimLeft(line, "#"), " ") {
			headings.WriteString(line)
		}
	}
	if headings.Len() == 0 {
		return text
	}
	return headings.String()
}

// A Reading is a file's text, and all that went into it.
type Reading struct {
	Text     string
	Memories []identity.Memory
	Messages []identity.Message
}

// Whole is a memory from a Tree, with all of its text.
func Whole(ctx context.Context, library Library, turn identity.Turn, m identity.Memory) (identity.Memory, error) {
	if loader, ok := library.(Loader); ok && Remote(m.ID) {
		return loader.Load(ctx, turn, m)
	}
	return m, nil
}

// Read writes a file at one layer. In full, each memory comes with its evidence
// and what it superseded.
func Read(ctx context.Context, library Library, t *Transcript, f File, layer Layer) (Reading, error) {
	reading := Reading{Memories: f.Memories[:len(f.Memories):len(f.Memories)]}
	var lines []string
	for _, m := range f.Memories {
		m, err := Whole(ctx, library, t.turn, m)
		if err != nil {
			return reading, err
		}
		if lines = append(lines, t.Memory(m, layer)); layer < Full || len(m.Cites) == 0 {
			continue
		}
		evidence, history, err := library.Trace(ctx, t.turn, m)
		if err != nil {
			return reading, err
		}
		lines = append(lines, "# Its evidence", t.Write(evidence))
		for i, earlier := range history {
			if i == 0 {
				lines = append(lines, "# It replaced")
			}
			lines = append(lines, t.Memory(earlier, Abstract))
		}
		reading.Memories, reading.Messages = append(reading.Memories, history...), append(reading.Messages, evidence...)
	}
	reading.Text = strings.Join(lines, "\n")
	return reading, nil
}
