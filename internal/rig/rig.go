//go:build linux

// Package rig measures a chat bot's gateway from outside. It plays Telegram and
// the model on loopback, and starts the gateway afresh for each scenario. It
// reads /proc, so it needs Linux.
package rig

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"
)

// Settings is the template with which VikingBot is measured.
//
//go:embed settings/vikingbot.json
var Settings []byte

// Options are the settings of one run. The tags make them flags.
type Options struct {
	Run      []string      `default:"all" help:"Scenarios: ${scenarios}. All means those up to faults."`
	Label    string        `help:"Name for the gateway, copied into each line."`
	Setup    string        `help:"Shell command to run, untimed, in each fresh data folder."`
	Keep     bool          `help:"Keep each scenario's data folder and gateway log."`
	Chats    int           `default:"200" help:"DMs in throughput, concurrency, crash and soak."`
	Turns    int           `default:"200" help:"Questions in latency, and at each size in history and rooms."`
	Chatter  int           `default:"500" help:"Group messages without a mention in observe, and at first in history."`
	Rooms    int           `default:"10000" help:"Idle rooms at the end of rooms."`
	Rate     int           `default:"50" help:"Events a second in soak."`
	Gap      time.Duration `help:"Pause between questions in latency."`
	Duration time.Duration `default:"10s" help:"How long throughput and soak keep asking."`
	Settle   time.Duration `default:"2s" help:"Time left for background work and late duplicates."`
	Quiet    time.Duration `default:"15s" help:"Silence after which a missing reply counts as lost."`
	Timeout  time.Duration `default:"5m" help:"Limit for each scenario, beyond its duration."`
}

// A Subject is the gateway to measure. It must long-poll, and take messages from anyone.
type Subject struct {
	// Command starts it. Here and in Template, each ${RIG_*} is filled in.
	Command []string
	// Template, if not nil, is written to $RIG_CONFIG, whose name ends in Extension.
	Template  []byte
	Extension string
}

// figures are what one scenario measured.
type figures map[string]any

// A scenario drives a gateway that has already answered one question.
type scenario struct {
	name string
	run  func(*bench) (figures, error)
}

var (
	usual = []scenario{
		{"startup", startup},
		{"latency", latency},
		{"throughput", throughput},
		{"concurrency", concurrency},
		{"observe", observe},
		{"privacy", privacy},
		{"crash", crash},
		{"faults", faults},
	}
	scenarios = slices.Concat(usual, []scenario{{"history", history}, {"rooms", rooms}, {"soak", soak}})
)

// Scenarios lists the names that Options.Run takes, besides "all".
func Scenarios() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

// Run writes one line of JSON for each scenario. It fails if one could not
// finish; lost replies are figures, not errors.
func Run(ctx context.Context, subject Subject, o Options, out io.Writer) error {
	chosen, err := o.choose()
	if err != nil {
		return err
	}
	var failures []error
	for _, s := range chosen {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		line := figures{"gateway": o.Label, "scenario": s.name, "load_1m": loadAverage()}
		measured, err := runScenario(ctx, subject, o, s)
		maps.Copy(line, measured)
		if err != nil {
			line["error"] = err.Error()
			failures = append(failures, fmt.Errorf("%s: %w", s.name, err))
		}
		if err := json.NewEncoder(out).Encode(line); err != nil {
			return err
		}
	}
	return errors.Join(failures...)
}

func (o Options) choose() (chosen []scenario, err error) {
	switch {
	case o.Chats < 2 || o.Chats > 2000:
		return nil, errors.New("--chats must be from 2 to 2000")
	case o.Chatter < recentMessages:
		return nil, fmt.Errorf("--chatter must be at least %d", recentMessages)
	case o.Turns < 1 || o.Rooms < 1 || o.Rate < 1:
		return nil, errors.New("--turns, --rooms and --rate must be at least 1")
	}
	for _, name := range o.Run {
		if i := slices.Index(Scenarios(), name); i >= 0 {
			chosen = append(chosen, scenarios[i])
		} else if name == "all" {
			chosen = append(chosen, usual...)
		} else {
			return nil, fmt.Errorf("there is no scenario %q", name)
		}
	}
	return chosen, nil
}
