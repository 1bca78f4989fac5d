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

// mostRuns is how many rooms, and runs that were set aside, are shown.
const mostRuns = 50

var errNoDistiller = errors.New("nothing is distilled without a model, or with bot.memory.sync off")

// distilling is how far that has come.
type distilling struct {
	Enabled  bool          `json:"enabled"`
	Waiting  []waitingRoom `json:"waiting"`
	SetAside []runSetAside `json:"set_aside"`
}

type waitingRoom struct {
	Room   string    `json:"room"`
	New    int       `json:"new"`
	Again  int       `json:"again"`
	Old    int       `json:"old"`
	Active time.Time `json:"active"`
}

type runSetAside struct {
	Room  string       `json:"room"`
	First identity.Seq `json:"first"`
	Last  identity.Seq `json:"last"`
	Time  time.Time    `json:"time"`
	Cause string       `json:"cause"`
}

// readDistilling names only the waiting rooms that print shows, unless all are wanted.
func readDistilling(a *app.App, all bool) (distilling, error) {
	d := distilling{a.Distiller != nil, []waitingRoom{}, []runSetAside{}}
	name := func(id identity.RoomID) string {
		room, _ := a.Journal.RoomByID(id) // one that has just gone has no name
		return room.Alias.String()
	}
	waiting, err := a.Journal.Undistilled(a.Agent.ID)
	for i, u := range waiting {
		if d.Waiting = append(d.Waiting, waitingRoom{"", u.New, u.Again, u.Old, u.Active}); all || i < mostRuns {
			d.Waiting[i].Room = name(u.Room)
		}
	}
	aside, asideErr := a.Journal.SetAside(mostRuns)
	for _, s := range aside {
		d.SetAside = append(d.SetAside, runSetAside{name(s.First.Room()), s.First.Seq(), s.Last.Seq(), s.Time, s.Cause})
	}
	return d, errors.Join(err, asideErr)
}

func (d distilling) print() {
	if !d.Enabled {
		fmt.Printf("Note: %v.\n", errNoDistiller)
	}
	var total int
	var rows [][]any
	for _, w := range d.Waiting {
		if total += w.New + w.Again + w.Old; len(rows) < mostRuns {
			rows = append(rows, []any{w.Room, w.New, w.Again, w.Old, ago(w.Active)})
		}
	}
	fmt.Printf("Waiting to be distilled: %s in %s.\n", count(total, "message"), count(len(d.Waiting), "room"))
	printTable("ROOM\tNEW\tAGAIN\tOLD\tACTIVE", rows)
	rows = nil
	for _, s := range d.SetAside {
		rows = append(rows, []any{s.Room, fmt.Sprint(s.First, "-", s.Last), ago(s.Time), s.Cause})
	}
	if printTable("SET ASIDE IN\tMESSAGES\tWHEN\tWHY", rows); len(rows) > 0 {
		fmt.Println("\nThese can still be recalled as messages. `vikingbot memory distil --retry` tries them again.")
	}
}

type memoryStatusCommand struct{ listing }

func (c *memoryStatusCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		d, err := readDistilling(a, c.JSON)
		if err != nil {
			return err
		} else if c.JSON {
			return printJSON(d)
		}
		d.print()
		return nil
	})
}

type memoryDistilCommand struct {
	Retry bool `help:"Also try again what was set aside."`
}

func (c *memoryDistilCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		synced := catchUpServer(ctx, a, c.Retry)
		if a.Distiller == nil && a.Syncer != nil {
			return synced
		} else if a.Distiller == nil {
			return errNoDistiller
		}
		if c.Retry {
			if err := a.Journal.Write(ctx, (*journal.Tx).RetrySetAside); err != nil {
				return err
			}
		}
		failure := a.Distiller.CatchUp(ctx, time.Now())
		d, err := readDistilling(a, false)
		if err == nil {
			d.print()
		}
		if len(d.SetAside) > 0 {
			err = errors.Join(err, errors.New("some messages could not be distilled, and are set aside"))
		}
		return errors.Join(synced, failure, err)
	})
}
