package eval

import (
	"context"
	_ "embed" // for the cases
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/runtime/engage"
)

//go:embed engage_unasked.json
var unaskedCases []byte

// A scene is a room's morning, and cases that each follow it in a room of their
// own. Messages are written "Speaker: text".
type scene struct {
	// HeldOut scenes were written after the policy was frozen.
	HeldOut bool     `json:"held_out"`
	Morning []string `json:"morning"`
	Cases   []struct {
		Kind string `json:"kind"`
		// Helps is the label: whether the bot should respond to Says.
		Helps bool `json:"helps"`
		// Before and After are said within moments of Says.
		Before []string `json:"before"`
		Says   string   `json:"says"`
		After  []string `json:"after"`
	} `json:"cases"`
}

// An UnaskedReport is the outcome of Unasked.
type UnaskedReport struct {
	// Development cases were at hand while the policy was made, and HeldOut ones not.
	Development Tally `json:"development"`
	HeldOut     Tally `json:"held_out"`
	// Wrong describes each miss and intrusion.
	Wrong []string `json:"wrong"`
}

// Unasked runs the built-in, model-labelled cases of when speaking unasked
// helps. It stores them in a, which should be a temporary installation.
func Unasked(ctx context.Context, a *app.App) (UnaskedReport, error) {
	report := UnaskedReport{Wrong: []string{}}
	var scenes []scene
	if err := json.Unmarshal(unaskedCases, &scenes); err != nil {
		return report, err
	}
	nine := time.Date(2027, 1, 4, 9, 0, 0, 0, a.Config.Location)
	for i, s := range scenes {
		tally, half := &report.Development, "development"
		if s.HeldOut {
			tally, half = &report.HeldOut, "held out"
		}
		for j, c := range s.Cases {
			var talk []channels.Message
			for k, line := range slices.Concat(s.Morning, c.Before, []string{c.Says}, c.After) {
				at := nine.Add(time.Duration(k) * 10 * time.Minute)
				if k >= len(s.Morning) {
					at = nine.Add(170*time.Minute + time.Duration(k)*5*time.Second)
				}
				m, err := scripted(fmt.Sprintf("case-%d-%d", i, j), k, at, line)
				if err != nil {
					return report, err
				}
				talk = append(talk, m)
			}
			asked := len(talk) - len(c.After)
			spoke, d, err := volunteers(ctx, a, talk[:asked], talk[asked:])
			if err != nil {
				return report, err
			}
			if tally.add(c.Helps, spoke, d.Verdict); spoke != c.Helps {
				fault := map[bool]string{true: "spoke to", false: "missed"}[spoke]
				report.Wrong = append(report.Wrong, fmt.Sprintf("%s, %s: %s %q (%s)", half, c.Kind, fault, c.Says, d.Reason))
			}
		}
	}
	return report, nil
}

func scripted(room string, place int, at time.Time, line string) (channels.Message, error) {
	speaker, text, _ := strings.Cut(line, ": ")
	return history.Record{
		ID: history.Scalar(strconv.Itoa(place)), Room: history.Scalar(room), SpeakerID: history.Scalar(speaker),
		Time: history.Scalar(at.Format(time.RFC3339)), Text: new(history.Scalar(text)),
	}.Message(at.Location())
}

// volunteers reports whether the bot would respond to the last message of talk.
func volunteers(ctx context.Context, a *app.App, talk, after []channels.Message) (spoke bool, d engage.Decision, err error) {
	self := engage.Named("VikingBot", "Viking")
	var room listener
	var asked engage.Heard
	for _, m := range talk {
		asked, d = room.hear(self, m, false)
	}
	if d.Verdict != engage.Offer {
		return d.Verdict == engage.Speak, d, nil
	}
	later := make([]engage.Heard, len(after))
	for i, m := range after {
		later[i], _ = room.hear(self, m, false)
	}
	if engage.Settled(asked, later) {
		return false, d, nil
	}
	spoke, err = holdsEvidence(ctx, a, talk)
	return spoke, d, err
}

// holdsEvidence stores talk, and puts its last message to the real recall.
func holdsEvidence(ctx context.Context, a *app.App, talk []channels.Message) (bool, error) {
	if err := history.StoreAll(ctx, a, talk); err != nil {
		return false, err
	}
	room, err := a.Journal.Room(talk[0].Room.Alias)
	if err != nil {
		return false, err
	}
	turn, err := a.Gateway.TurnIn(ctx, room)
	if err != nil {
		return false, err
	}
	asked, err := a.Journal.MessageByKey(room.ID, talk[len(talk)-1].Key)
	if err != nil {
		return false, err
	}
	return engage.HoldsEvidence(ctx, a.Memory, turn, asked, a.Config.Location)
}

// Table is the report for a person to read.
func (r UnaskedReport) Table() string {
	line := func(half string, t Tally) string {
		return fmt.Sprintf("%-12s spoke in %d of %d cases where it helps, and in %d of %d where it does not\n", half, t.Hits, t.Hits+t.Misses, t.Intrusions, t.Intrusions+t.Silences)
	}
	return "Speaking unasked, on model-labelled cases, with no model call\n" + line("Development:", r.Development) + line("Held out:", r.HeldOut) +
		strings.Join(slices.Concat([]string{""}, r.Wrong, []string{""}), "\n")
}
