package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/history"
)

type recallCommand struct {
	listing
	Room      string   `xor:"source" help:"An imported room, or any room by the ID that status shows."`
	Questions string   `xor:"source" placeholder:"FILE" help:"JSON Lines of {id, room, question}; prints lines of {id, context}."`
	Budget    *int     `placeholder:"CHARS" help:"The most characters to recall. Default: as in a turn."`
	Question  []string `arg:"" optional:""`
}

func (c *recallCommand) Validate() error {
	switch {
	case c.Questions == "" && (c.Room == "" || len(c.Question) == 0), c.Questions != "" && len(c.Question) > 0:
		return errors.New("give --room and a question, or --questions")
	case c.Budget != nil && *c.Budget < 1:
		return errors.New("--budget must be at least 1")
	}
	return nil
}

func (c *recallCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		budget := *cmp.Or(c.Budget, &a.Config.RecallChars)
		if c.Questions != "" {
			return recallEach(ctx, a, c.Questions, budget)
		}
		found, err := a.Recall(ctx, c.Room, strings.Join(c.Question, " "), time.Now(), budget)
		if err == nil && c.JSON {
			return printJSON(map[string]string{"context": found.Text})
		} else if err == nil && found.Text == "" {
			fmt.Fprintln(os.Stderr, "Nothing recalled.")
		} else if err == nil {
			fmt.Println(printable(found.Text))
		}
		return err
	})
}

func recallEach(ctx context.Context, a *app.App, name string, budget int) (err error) {
	file, err := openInput(name)
	if err != nil {
		return err
	}
	defer file.Close()
	out := bufio.NewWriter(os.Stdout)
	defer func() { err = errors.Join(err, out.Flush()) }()
	for line, err := range history.Lines[history.Question](file) {
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		found, err := line.Value.Recall(ctx, a, budget)
		if err != nil {
			return fmt.Errorf("%s: line %d: %w", name, line.Number, err)
		}
		if err := writeJSON(out, struct {
			ID      json.RawMessage `json:"id"`
			Context string          `json:"context"`
		}{line.Value.ID, found.Text}); err != nil {
			return err
		}
	}
	return nil
}
