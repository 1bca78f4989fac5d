package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/history"
)

type importCommand struct {
	Channel string   `placeholder:"ID" help:"The channel that an export belongs to, if its platform has several."`
	Files   []string `arg:"" name:"file" help:"A Slack export (zip or folder), Telegram's result.json, an mbox or JSON Lines; - is standard input."`
}

func (c *importCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		for _, name := range c.Files {
			source := history.Source{Path: name, Channel: c.Channel, Progress: new(history.Progress)}
			erase := showProgress(os.Stderr, source.Progress)
			tally, err := history.Import(ctx, a, source)
			erase()
			if err == nil || tally.Stored+tally.Repeats > 0 {
				printTally(name, tally)
			}
			if err != nil && tally.Stored > 0 {
				return fmt.Errorf("%s: %w\nWhat was stored is kept, and it is safe to import the file again", name, err)
			} else if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	})
}

func printTally(name string, tally history.Tally) {
	fmt.Printf("%s: stored %s in %s\n", name, count(tally.Stored, "message"), count(len(tally.Rooms), "room"))
	if tally.Twins > 0 {
		fmt.Printf("  of those, the same as an earlier line and without an id: %d\n", tally.Twins)
	}
	if tally.Repeats > 0 {
		fmt.Printf("  already stored, or withheld on request: %d\n", tally.Repeats)
	}
	for _, reason := range slices.Sorted(maps.Keys(tally.LeftOut)) {
		fmt.Printf("  left out %d: %s\n", tally.LeftOut[reason], reason)
	}
}

// showProgress draws a bar, if out is a terminal, until erase is called.
func showProgress(out *os.File, progress *history.Progress) (erase func()) {
	if !term.IsTerminal(int(out.Fd())) {
		return func() {}
	}
	const width = 30
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-tick:
				if share, known := progress.Share(); known {
					fmt.Fprintf(out, "\r[%-*s] %3d%%", width, strings.Repeat("=", int(share*width)), int(share*100))
				}
			case <-done:
				fmt.Fprintf(out, "\r%*s\r", width+len("[] 100%"), "")
				return
			}
		}
	})
	return func() { close(done); drawing.Wait() }
}

// openInput opens a file, or for "-" standard input.
func openInput(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(name)
}
