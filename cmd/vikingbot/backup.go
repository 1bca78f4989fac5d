package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/backup"
	"vikingbot/configs"
)

type backupCommand struct {
	File  string `arg:"" help:"The zip file to write; - is standard output."`
	Force bool   `short:"f" help:"Replace the file if it exists."`
}

func (c *backupCommand) Run(ctx context.Context, g *globals) error {
	config, err := g.loadMoved()
	if err != nil {
		return err
	}
	var report backup.Report
	say := os.Stdout
	switch {
	case c.File != "-":
		report, err = backup.Save(ctx, config, c.File, c.Force)
	case term.IsTerminal(int(os.Stdout.Fd())):
		return errors.New("standard output is a terminal: redirect it, or name a file")
	default:
		say = os.Stderr
		signal.Ignore(syscall.SIGPIPE) // which would leave the database's copy behind
		report, err = backup.Stream(ctx, config, os.Stdout)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(say, "Backed up %s. The settings are not included.\n", describeBackup(report))
	if report.Links > 0 {
		fmt.Fprintln(say, "Links are kept as links, without what they point to.")
	}
	if len(report.Unreadable) > 0 {
		return fmt.Errorf("the backup lacks what this user may not read: %q", report.Unreadable)
	}
	return nil
}

// loadMoved reads the settings. It fails while a move from SQLite is unfinished.
func (g *globals) loadMoved() (*configs.Config, error) {
	config, err := g.load()
	if err != nil {
		return nil, err
	}
	return config, app.CheckMoved(config)
}

func describeBackup(r backup.Report) string {
	return fmt.Sprintf("the database, %s and %s (%s)", count(r.Files, "file"), count(r.Links, "link"), humanize.Bytes(uint64(r.Bytes)))
}

type restoreCommand struct {
	File  string `arg:"" help:"A file that backup wrote; - is standard input."`
	Force bool   `short:"f" help:"Move aside what the data folder holds."`
}

func (c *restoreCommand) Run(ctx context.Context, g *globals) error {
	config, err := g.loadMoved()
	if err != nil {
		return err
	}
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	release, err := app.Claim(ctx, config.DataDir)
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // the lock goes with the process
	report, err := backup.Restore(ctx, config, file, c.Force)
	if err != nil {
		return fmt.Errorf("%s was not restored: %w", c.File, err)
	}
	fmt.Printf("Restored %s to %s.\n", describeBackup(report), config.DataDir)
	if report.Replaced != "" {
		fmt.Printf("What was there is now in %s. Delete that once all is well: erasing does not reach it.\n", report.Replaced)
	}
	fmt.Println("Repeat any erasure, opt-out or revoking of a key that came after the backup.")
	return nil
}
