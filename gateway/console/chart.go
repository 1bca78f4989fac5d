package console

import (
	"math"
	"slices"
)

// A chart is bars, drawn in a box that is 100 high and one unit wide for each.
type chart struct {
	Title string
	// Figure is its headline, and Note says what that is.
	Figure, Note string
	// From and To label its ends, and Top its height.
	From, To, Top string
	Width         int
	// Bars is empty if all are zero.
	Bars []bar
}

type bar struct {
	Label string
	// Link, if set, is where it leads.
	Link  string
	value float64
	// X and Height are in the box's units.
	X      int
	Height float64
}

// draw scales bars to a round top, and puts them at the right of so many places.
func (c chart) draw(bars []bar, places int, format func(float64) string) chart {
	highest := 0.0
	for _, b := range bars {
		highest = max(highest, b.value)
	}
	if highest == 0 {
		return c
	}
	unit := math.Pow(10, math.Floor(math.Log10(highest)))
	top := math.Ceil(highest/unit) * unit
	c.Top, c.Width, c.Bars = format(top), places, slices.Clone(bars)
	for i := range c.Bars {
		b := &c.Bars[i]
		if b.X, b.Label = places-len(bars)+i, b.Label+": "+format(b.value); b.value > 0 {
			b.Height = max(math.Round(1000*b.value/top)/10, 1.5)
		}
	}
	return c
}
