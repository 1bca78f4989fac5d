package console

import (
	"fmt"

	"vikingbot/memoryclient"
)

// An entry is one of a menu.
type entry struct {
	Name, Link string
	// Icon is an SVG path in a box of 20.
	Icon   string
	Chosen bool
}

// Menu is the sections, with links from Home.
func (*visit) Menu() []entry {
	return []entry{
		{Name: "Overview", Icon: "M3 17h14M5.5 14V9M10 14V4M14.5 14v-3"},
		{Name: "Rooms", Link: "rooms", Icon: "M8 3 6.5 17M13.5 3 12 17M3.5 7.5H17M3 12.5h13.5"},
		{Name: "Memory", Link: "memory", Icon: "m10 3 7 3.5-7 3.5-7-3.5zM3 10l7 3.5 7-3.5M3 13.5l7 3.5 7-3.5"},
		{Name: "People", Link: "people", Icon: "M10 3a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 10 3M4 17c0-6 12-6 12 0"},
		{Name: "Agent", Link: "agent", Icon: "M4 6.5h12V16H4zM10 6.5V3M7.5 10.5v1.5M12.5 10.5v1.5"},
		{Name: "Playground", Link: "playground/", Icon: "M6 3.5v13l10.5-6.5z"},
	}
}

// AgentMenu is the pages of the Agent section, by their titles.
func (*visit) AgentMenu() []entry {
	return []entry{
		{Name: "Persona", Link: "agent"}, {Name: "Skills", Link: "skills"}, {Name: "Experiences", Link: "experiences"},
		{Name: "Schedules", Link: "schedules"}, {Name: "Approvals", Link: "approvals"}, {Name: "Audit log", Link: "audit"},
	}
}

// Layers leads to this page at each layer.
func (v *visit) Layers(chosen memoryclient.Layer) (layers []entry) {
	for i, name := range []string{"line", "overview", "full"} {
		layers = append(layers, entry{Name: fmt.Sprintf("L%d %s", i, name), Link: v.With("layer", fmt.Sprint("L", i)), Chosen: int(chosen) == i})
	}
	return layers
}
