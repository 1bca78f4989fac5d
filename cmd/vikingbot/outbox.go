package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/internal/journal"
)

type outboxCommand struct {
	List  outboxListCommand  `cmd:"" default:"withargs" help:"List the replies that could not be sent."`
	Retry outboxRetryCommand `cmd:"" help:"Send failed replies again, if their readers may still see them."`
}

type outboxListCommand struct {
	listing
	Limit uint32 `short:"n" default:"50" help:"How many to show."`
}

type failedSend struct {
	gateway.FailedSend
	Room string `json:"room"`
}

func (c *outboxListCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		failed, err := a.Gateway.FailedSends(int(c.Limit))
		if err != nil {
			return err
		}
		var records []failedSend
		var rows [][]any
		for _, f := range failed {
			records = append(records, failedSend{f, f.Room.Alias.String()})
			if f.Obstacle != "" {
				f.Cause += " (no retry: " + f.Obstacle + ")"
			}
			rows = append(rows, []any{f.Turn, ago(f.Failed), f.Channel, f.Room.Alias, f.Cause})
		}
		return list(c.listing, records, "No send has failed.", "TURN\tFAILED\tCHANNEL\tROOM\tCAUSE", rows)
	})
}

type outboxRetryCommand struct {
	Turns []journal.TurnID `arg:"" optional:"" name:"turn" help:"Their numbers, as listed."`
	All   bool             `help:"Retry every one that can be."`
}

func (c *outboxRetryCommand) Validate() error {
	if c.All == (len(c.Turns) > 0) {
		return errors.New("give the numbers of turns, or --all")
	}
	return nil
}

func (c *outboxRetryCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) (failures error) {
		if c.All {
			failed, err := a.Gateway.FailedSends(math.MaxInt32)
			if err != nil {
				return err
			}
			for _, f := range slices.Backward(failed) {
				if f.Obstacle == "" {
					c.Turns = append(c.Turns, f.Turn)
				}
			}
		}
		retried := 0
		for _, turn := range c.Turns {
			if err := a.Gateway.Retry(ctx, turn); err != nil {
				failures = errors.Join(failures, fmt.Errorf("turn %d: %w", turn, err))
			} else {
				retried++
			}
		}
		if retried > 0 || failures == nil {
			fmt.Printf("Put %s back in the outbox, for the gateway to deliver.\n", count(retried, "send"))
		}
		return failures
	})
}
