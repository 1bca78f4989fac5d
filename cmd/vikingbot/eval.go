package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/eval"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/configs"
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

// withApart opens a temporary installation for the length of use.
func (g *globals) withApart(ctx context.Context, config *configs.Config, use func(*app.App) error) error {
	return apart(config, func() error { return open(ctx, config, g.logger(slog.LevelWarn), use) })
}

// scores is the flag of the measures that give one report.
type scores struct {
	JSON bool `help:"Print the scores as JSON."`
}

func (s scores) print(report interface{ Table() string }, err error) error {
	if err != nil {
		return err
	} else if s.JSON {
		return printJSON(report)
	}
	_, err = fmt.Print(printable(report.Table()))
	return err
}

type evalRecallCommand struct {
	Set    evalFiles `embed:""`
	Budget int       `default:"4000" placeholder:"CHARS" help:"The most characters of a context, attribution included. Default: ${default}."`
	scores
}

func (c *evalRecallCommand) Validate() error {
	if c.Budget < 1 {
		return errors.New("--budget must be at least 1")
	}
	return nil
}

func (c *evalRecallCommand) Run(ctx context.Context, g *globals) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	set, err := eval.Load(c.Set.Messages, c.Set.Questions, config.Location)
	if err != nil {
		return err
	}
	return g.withApart(ctx, config, func(a *app.App) error {
		if err := history.StoreAll(ctx, a, set.Messages); err != nil {
			return err
		}
		return c.print(eval.Recall(ctx, a, set, c.Budget))
	})
}

type evalEngageCommand struct {
	File string `arg:"" optional:"" help:"A JSON Lines history with labelled, reply_to and also_reply_to. Default: built-in, model-labelled cases of speaking unasked."`
	scores
}

func (c *evalEngageCommand) Run(ctx context.Context, g *globals) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	if c.File == "" {
		return g.withApart(ctx, config, func(a *app.App) error { return c.print(eval.Unasked(ctx, a)) })
	}
	log, err := readLog(c.File, config.Location)
	if err != nil {
		return err
	}
	return c.print(eval.Engage(log))
}
