package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/internal/journal"
)

type approveCommand struct {
	listing
	Code string `arg:"" optional:"" help:"The request's code."`
	Deny bool   `help:"Deny the call."`
}

func (c *approveCommand) Validate() error {
	if c.Deny && c.Code == "" {
		return errors.New("--deny needs the code of a request")
	}
	return nil
}

func (c *approveCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		if c.Code == "" {
			open, err := a.Journal.Requests(time.Now())
			if err != nil {
				return err
			}
			return listAudit(c.listing, a, open, "No call is waiting.")
		}
		event := journal.Approved
		if c.Deny {
			event = journal.Declined
		}
		decision, err := a.Gateway.Rule(ctx, c.Code, event)
		if err == nil {
			fmt.Printf("The call of %s is %s.\n", printable(decision.Tool), event)
		}
		return err
	})
}

type auditCommand struct {
	listing
	Limit uint32 `short:"n" default:"50" help:"How many entries to show."`
}

func (c *auditCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		entries, err := a.Journal.AuditLog(int(c.Limit))
		if err != nil {
			return err
		}
		return listAudit(c.listing, a, entries, "No tool has been called.")
	})
}

func listAudit(l listing, a *app.App, entries []journal.Entry, none string) error {
	type record struct {
		Time      time.Time      `json:"time"`
		Room      string         `json:"room"`
		Who       string         `json:"who"`
		Turn      journal.TurnID `json:"turn"`
		Tool      string         `json:"tool"`
		Event     journal.Event  `json:"event"`
		Code      string         `json:"code,omitempty"`
		Arguments string         `json:"arguments,omitempty"`
	}
	var records []record
	var rows [][]any
	for _, e := range entries {
		room, err := a.Journal.RoomByID(e.Room)
		if err != nil {
			return err
		}
		r := record{e.Time.In(a.Config.Location), room.Alias.String(), cmp.Or(e.Peer.Name, "the operator"), e.Turn, e.Tool, e.Event, e.Code, e.Arguments}
		records, rows = append(records, r), append(rows, []any{r.Time.Format(time.DateTime), r.Room, r.Who, r.Tool, r.Event, r.Code, r.Arguments})
	}
	return list(l, records, none, "TIME\tROOM\tWHO\tTOOL\tEVENT\tCODE\tARGUMENTS", rows)
}
