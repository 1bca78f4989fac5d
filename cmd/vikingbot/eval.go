package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/eval"
)

type evalCommand struct {
	Recall evalRecallCommand `cmd:"" help:"Score how much of each question's evidence is recalled."`
	Engage evalEngageCommand `cmd:"" help:"Score when the bot speaks."`
	QA     evalQACommand     `cmd:"" name:"qa" help:"Score answers and their cost: with no memory, the whole history, and recall."`
}

// evalFiles are the arguments that name a labelled set.
type evalFiles struct {
	Messages  string `arg:"" help:"A JSON Lines history."`
	Questions string `arg:"" optional:"" help:"JSON Lines of {room, question, evidence, category}. Default: NAME.questions.jsonl beside NAME.messages.jsonl."`
}

// with opens a temporary installation that holds the set, for the length of use.
func (f evalFiles) with(ctx context.Context, g *globals, use func(*app.App, *eval.Set) error) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	set, err := eval.Load(f.Messages, f.Questions, config.Location)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "vikingbot-eval")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config.Apart(dir)
	return open(ctx, config, g.logger(slog.LevelWarn), func(a *app.App) error {
		if err := set.Import(ctx, a); err != nil {
			return err
		}
		return use(a, set)
	})
}

type evalRecallCommand struct {
	Set    evalFiles `embed:""`
	Budget int       `default:"4000" placeholder:"CHARS" help:"The most characters of a context, attribution included. Default: ${default}."`
	JSON   bool      `help:"Print the scores as JSON."`
}

func (c *evalRecallCommand) Validate() error {
	if c.Budget < 1 {
		return errors.New("--budget must be at least 1")
	}
	return nil
}

func (c *evalRecallCommand) Run(ctx context.Context, g *globals) error {
	return c.Set.with(ctx, g, func(a *app.App, set *eval.Set) error {
		report, err := eval.Recall(ctx, a, set, c.Budget)
		if err != nil {
			return err
		}
		if c.JSON {
			return json.NewEncoder(os.Stdout).Encode(report)
		}
		_, err = fmt.Print(printable(report.Table()))
		return err
	})
}
