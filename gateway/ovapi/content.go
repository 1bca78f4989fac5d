package ovapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

// maxIndexed bounds the lines of a folder's overview.
const maxIndexed = 200

// content is what a memory itself says.
func content(m identity.Memory) string {
	if m.Type == identity.Resource || m.ID == 0 {
		return m.Text
	}
	return strings.TrimSpace(m.Abstract + "\n" + m.Text)
}

// written is a file at a layer. In full, a document is its own text.
func (q *request) written(file memoryclient.File, layer memoryclient.Layer) (string, error) {
	if m := file.Memories[0]; layer == memoryclient.Full && len(file.Memories) == 1 && m.Type == identity.Resource && m.Text != "" {
		return m.Text, nil
	}
	reading, err := memoryclient.Read(q.Context(), q.Agent.Library, memoryclient.NewTranscript(q.turn, q.Config.Location), file, layer)
	return reading.Text, err
}

func (q *request) read() (any, error) {
	offset, limit := max(q.number("offset", 0), 0), q.number("limit", -1)
	_, e, err := q.entry()
	if err = cmp.Or(q.badQuery, err); err != nil {
		return nil, err
	} else if e.IsFolder() {
		return nil, invalid("That is a folder. `ov ls` lists it.")
	}
	whole, err := q.written(e.Files[0], memoryclient.Full)
	lines := slices.Collect(strings.Lines(whole))
	if lines = lines[min(offset, len(lines)):]; limit >= 0 {
		lines = lines[:min(limit, len(lines))]
	}
	return text(strings.Join(lines, "")), err
}

func (q *request) abstract() (any, error) {
	tree, e, err := q.entry()
	if err != nil {
		return nil, err
	} else if !e.IsFolder() {
		return text(e.Abstract()), nil
	}
	var names []string
	for child := range tree.Walk(e.URI, 1) {
		if names = append(names, strings.TrimPrefix(child.URI, e.URI)); len(names) > 10 {
			names[10] = "…"
			break
		}
	}
	return text(fmt.Sprintf("%s (%s)", e.Abstract(), strings.Join(names, ", "))), nil
}

func (q *request) overview() (any, error) {
	tree, e, err := q.entry()
	if err != nil {
		return nil, err
	} else if e.IsFolder() {
		return text(index(tree, e.URI)), nil
	}
	written, err := q.written(e.Files[0], memoryclient.Overview)
	return text(written), err
}

// index is a folder's overview: a line for each thing in it.
func index(tree memoryclient.Tree, folder string) string {
	lines, entries := []string{"# " + folder, ""}, tree.List(folder, false)
	for _, e := range entries[:min(len(entries), maxIndexed)] {
		lines = append(lines, "- "+strings.TrimPrefix(e.URI, folder)+": "+memoryclient.Indent(e.Abstract()))
	}
	if more := len(entries) - maxIndexed; more > 0 {
		lines = append(lines, fmt.Sprintf("- and %d more", more))
	}
	return strings.Join(lines, "\n")
}
