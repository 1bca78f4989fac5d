package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vikingbot/internal/journal"
	"vikingbot/runtime/engage"
)

const usualQuiet, longestQuiet = time.Hour, 30 * 24 * time.Hour

func (in *intake) quiet(a *arrival) (string, error) {
	if slices.Contains([]string{"off", "0"}, strings.ToLower(a.argument)) {
		return "I will speak up again where it helps.", in.tx.Hold(a.room.ID, journal.Hushed, in.tx.Now)
	}
	length, err := time.ParseDuration(a.argument)
	for _, phrase := range []string{"be quiet ", "be quiet for "} {
		if err != nil || length <= 0 {
			length, _ = engage.Hear(engage.Self{}, nil, engage.Message{Text: phrase + a.argument, Time: in.tx.Now.In(in.g.agent.Zone)}).AsksQuiet()
			err = nil
		}
	}
	if length <= 0 && a.argument != "" {
		return in.typed("For how long? Try `/quiet 30m`, `/quiet 2 days` or `/quiet off`."), nil
	}
	return in.hush(a, length)
}

// hush has the bot speak only when addressed outright, for a time.
func (in *intake) hush(a *arrival, length time.Duration) (string, error) {
	length = min(cmp.Or(length, usualQuiet), longestQuiet)
	return "I will stay quiet for " + spoken(length) + ", unless you mention me.", in.tx.Hold(a.room.ID, journal.Hushed, in.tx.Now.Add(length))
}

// spoken is a length of time as people say it.
func spoken(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	case d >= 2*time.Minute:
		return fmt.Sprintf("%.0f minutes", d.Minutes())
	}
	return fmt.Sprintf("%.0f seconds", d.Seconds())
}
