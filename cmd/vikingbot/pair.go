package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

type pairCommand struct {
	listing
	Code string `arg:"" optional:"" help:"The code that the bot gave them."`
}

func (c *pairCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		if c.Code != "" {
			granted, err := a.Gateway.Pair(ctx, c.Code)
			if err == nil {
				fmt.Printf("Admitted %s (%s) on %s.\n", granted.Peer.Name, printable(granted.Alias.String()), granted.Channel)
			}
			return err
		}
		return c.listRequests(a)
	})
}

func (c *pairCommand) listRequests(a *app.App) error {
	type request struct {
		Code    string             `json:"code"`
		Name    string             `json:"name"`
		ID      string             `json:"id"`
		Channel identity.ChannelID `json:"channel"`
		Expires time.Time          `json:"expires"`
	}
	open, err := a.Journal.Pairings(time.Now())
	if err != nil {
		return err
	}
	var requests []request
	var rows [][]any
	for _, p := range open {
		requests = append(requests, request{p.Code, p.Peer.Name, p.Alias.String(), p.Channel, p.Expires})
		rows = append(rows, []any{p.Code, p.Peer.Name, p.Alias, p.Channel, ago(p.Expires)})
	}
	return list(c.listing, requests, "Nobody is waiting.", "CODE\tNAME\tID\tCHANNEL\tEXPIRES", rows)
}

type unpairCommand struct {
	Person string `arg:"" help:"Their platform and ID, such as telegram:12345."`
}

func (c *unpairCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		alias, _ := identity.ParseAlias(c.Person)
		peer, err := a.Journal.Peer(alias)
		if errors.Is(err, journal.ErrNotFound) {
			return fmt.Errorf("nobody is known as %q; write it like telegram:12345", c.Person)
		} else if err != nil {
			return err
		}
		if err = a.Journal.Write(ctx, func(tx *journal.Tx) error { return tx.Unpair(peer.ID) }); err == nil {
			fmt.Printf("%s now has only the rights that the settings give.\n", peer.Name)
		}
		return err
	})
}
