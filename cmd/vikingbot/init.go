package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/setup"
	"vikingbot/configs"
)

type initCommand struct {
	setup.Answers

	Test  bool `default:"true" negatable:"" help:"Test each answer, and write nothing that fails."`
	Print bool `help:"Print the settings, with references for secrets, and write no file."`
}

func (c *initCommand) Validate() error {
	if c.Print && len(c.Import) > 0 {
		return errors.New("--print cannot be used with --import")
	}
	return nil
}

func (c *initCommand) Run(ctx context.Context, g *globals) error {
	path, err := configs.File(g.Config)
	out := os.Stdout
	if c.Print {
		out, c.References = os.Stderr, true
	} else if err == nil {
		err = checkVacant(path)
	}
	if err != nil {
		return err
	}
	wizard := setup.Wizard{Answers: c.Answers, Dialog: setup.NewDialog(ctx, os.Stdin, os.Stderr), Out: out, NoImport: c.Print}
	wizard.Test = func(part setup.Part, config *configs.Config) bool {
		checks := checkup{out: out}
		switch log := g.logger(slog.LevelError); {
		case !c.Test:
		case part == setup.Model:
			checks.model(ctx, config)
		case part == setup.Channel:
			checks.channels(ctx, app.Logins(config, log))
		case part == setup.Embeddings:
			checks.embeddings(ctx, config, log)
		}
		return checks.problems == 0
	}
	result, err := wizard.Run()
	if ctx.Err() != nil {
		return setup.ErrCancelled
	} else if err != nil {
		return err
	}

	if c.Print {
		_, err = fmt.Print(result.Text)
	} else if err = writeNew(path, result.Text); err == nil {
		fmt.Printf("\nWrote %s\n", path)
	}
	if err != nil {
		return err
	}
	if len(result.Variables) > 0 {
		fmt.Fprintf(out, "Its secrets are not stored. Wherever vikingbot runs, set: %s\n", strings.Join(result.Variables, " "))
	}
	if c.Print {
		return nil
	}
	if len(result.Import) > 0 {
		if err := (&importCommand{Files: result.Import}).Run(ctx, g); err != nil {
			return fmt.Errorf("the settings are written, but `vikingbot import` must be run again: %w", err)
		}
	}
	printNextSteps(g, result.Then)
	return nil
}

func printNextSteps(g *globals, then string) {
	command := "vikingbot"
	if g.Config != "" {
		command += fmt.Sprintf(" --config %q", g.Config)
	}
	fmt.Printf("\nNext:\n  %s chat       talks to it here\n  %[1]s gateway    puts it to work\n", command)
	if then != "" {
		fmt.Printf("\nThe gateway prints a code. Send that to the bot in a DM to become its admin.\n%s\n", then)
	}
}

// checkVacant fails before any question is asked, if path is taken or cannot be written.
func checkVacant(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and is left as it is. `vikingbot init --print` shows settings to add to it, and `--config FILE` writes another", path)
	}
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		probe, err := os.CreateTemp(folder, ".vikingbot-")
		if err == nil {
			return errors.Join(probe.Close(), os.Remove(probe.Name()))
		} else if !errors.Is(err, fs.ErrNotExist) || folder == filepath.Dir(folder) {
			return fmt.Errorf("cannot write in %s: %w", folder, errors.Unwrap(err))
		}
	}
}

// writeNew makes a file that only its owner can read, or leaves none.
func writeNew(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
