package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"golang.org/x/term"

	"vikingbot/cmd/vikingbot/eval"
)

type evalQACommand struct {
	Set    evalFiles   `embed:""`
	Judge  string      `placeholder:"MODEL" help:"The model that marks the answers, on the same server. Default: the one that answers."`
	Limit  *int        `placeholder:"N" help:"Ask a random sample of so many questions."`
	Seed   uint64      `default:"1" help:"Which sample."`
	Lanes  []eval.Lane `default:"none,history,recall" enum:"none,history,recall" help:"What the bot answers from: no memory, the whole history, or recall."`
	Distil bool        `help:"Distil the history before the recall lane."`
	JSON   bool        `help:"Print the scores and every answer as JSON."`
}

func (c *evalQACommand) Validate() error {
	if c.Limit != nil && *c.Limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	return nil
}

func (c *evalQACommand) Run(ctx context.Context, g *globals) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	quiz, err := eval.LoadQuiz(c.Set.Messages, c.Set.Questions, config)
	if err != nil {
		return err
	}
	options := eval.QAOptions{Seed: c.Seed, Judge: c.Judge, Distil: c.Distil}
	for _, lane := range []eval.Lane{eval.NoMemory, eval.WholeHistory, eval.Recalling} {
		if slices.Contains(c.Lanes, lane) {
			options.Lanes = append(options.Lanes, lane)
		}
	}
	if len(options.Lanes) == 0 {
		return errors.New("--lanes names no lane")
	} else if c.Limit != nil {
		options.Limit = *c.Limit
	}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		options.Progress = func(done, of int) { fmt.Fprintf(os.Stderr, "%d of %d\r", done, of) }
	}
	report, err := eval.QA(ctx, *config, quiz, options, g.logger(slog.LevelWarn))
	if len(report.Attempts) == 0 {
		return err
	} else if c.JSON {
		return errors.Join(err, printJSON(report))
	}
	fmt.Print(printable(report.Table()))
	return err
}
