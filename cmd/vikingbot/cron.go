package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime/schedule"
)

type cronCommand struct {
	List   cronListCommand   `cmd:"" default:"withargs" help:"List the schedules."`
	Add    cronAddCommand    `cmd:"" help:"Schedule a task."`
	Remove cronRemoveCommand `cmd:"" help:"Delete a schedule."`
	Enable cronEnableCommand `cmd:"" help:"Resume a schedule, or pause it."`
	Run    cronRunCommand    `cmd:"" help:"Have the gateway run a schedule now, beside its set times."`
}

type cronListCommand struct {
	listing
	All bool `short:"a" help:"Include paused schedules, and heartbeats."`
}

// A cronEntry is a schedule as the operator sees it.
type cronEntry struct {
	ID      journal.ScheduleID `json:"id"`
	Name    string             `json:"name"`
	Message string             `json:"message,omitempty"`
	Room    string             `json:"room"`
	Owner   string             `json:"owner,omitempty"`
	Runs    string             `json:"runs"`
	Zone    string             `json:"time_zone,omitempty"`
	Next    time.Time          `json:"next_run,omitzero"`
	Last    time.Time          `json:"last_run,omitzero"`
	Paused  journal.Pause      `json:"paused,omitempty"`
	Failure string             `json:"failure,omitempty"`
}

func (c *cronListCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		all, err := a.Journal.Schedules()
		if err != nil {
			return err
		}
		entries, rows := []cronEntry{}, [][]any{}
		for _, s := range all {
			if !c.All && (s.Pause != "" || s.Checklist != "") {
				continue
			}
			room, err := a.Journal.RoomByID(s.Errand.Room)
			if err != nil {
				return err
			}
			e := newCronEntry(s, room)
			entries = append(entries, e)
			rows = append(rows, []any{e.ID, e.Name, e.Room, cmp.Or(e.Owner, "-"), e.Runs, schedule.NextRun(s), ago(e.Last), e.Failure})
		}
		if c.JSON {
			return printJSON(entries)
		}
		printTable("ID\tNAME\tROOM\tOWNER\tRUNS\tNEXT\tLAST\tFAILURE", rows)
		if hidden := len(all) - len(rows); hidden > 0 {
			fmt.Printf("Not shown: %d (paused, or heartbeats). Add --all.\n", hidden)
		} else if len(all) == 0 {
			fmt.Println("Nothing is scheduled.")
		}
		return nil
	})
}

func newCronEntry(s journal.Schedule, room identity.Room) cronEntry {
	e := cronEntry{
		ID: s.ID, Name: s.Name, Message: s.Errand.Task, Room: room.Alias.String(), Runs: schedule.Rhythm(s),
		Zone: s.Timing.Zone, Last: s.Last.UTC(), Paused: s.Pause, Failure: s.Failure,
	}
	if s.Pause == "" {
		e.Next = s.Next.UTC()
	}
	if s.Errand.Owner != 0 {
		e.Owner = s.Errand.Asker.String()
	}
	return e
}

type cronAddCommand struct {
	Name    string `short:"n" help:"What to call it. Default: the start of the message."`
	Message string `short:"m" required:"" help:"What the bot is to do."`
	Every   int64  `placeholder:"SECONDS" help:"Repeat at this interval."`
	Cron    string `placeholder:"EXPR" help:"Repeat by a cron expression, such as '0 9 * * 1-5'."`
	At      string `placeholder:"TIME" help:"Run once, at a time such as 2030-01-31T09:00."`
	Zone    string `name:"tz" placeholder:"ZONE" help:"An IANA time zone. Default: bot.timezone."`
	Room    string `help:"Where it runs and replies. Default: the local session named cron."`
	Deliver bool   `help:"Has no effect: a reply is always posted in its room."`
}

func (c *cronAddCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		timing, err := schedule.When{EverySeconds: c.Every, Cron: c.Cron, At: c.At, Zone: c.Zone}.Timing(time.Now().In(a.Config.Location))
		if err != nil {
			return err
		}
		room, err := c.room(ctx, a)
		if err != nil {
			return err
		}
		s, err := schedule.Book{Journal: a.Journal}.Add(ctx, c.Name, journal.Errand{Room: room.ID, Channel: room.Channel, Task: c.Message, Links: []string{c.Message}}, timing)
		if err != nil {
			return err
		}
		fmt.Printf("Added schedule %d (%s) in %s. Next run: %s.\n", s.ID, schedule.Rhythm(s), printable(room.Alias.String()), schedule.NextRun(s))
		return noteStoppedGateway(ctx, a)
	})
}

func (c *cronAddCommand) room(ctx context.Context, a *app.App) (identity.Room, error) {
	if c.Room != "" {
		return a.Room(c.Room)
	}
	return a.Session(ctx, "cron")
}

func noteStoppedGateway(ctx context.Context, a *app.App) error {
	running, err := a.Attended(ctx)
	if !running && err == nil {
		fmt.Println("Nothing runs until `vikingbot gateway` is started.")
	}
	return err
}

type cronRemoveCommand struct {
	ID journal.ScheduleID `arg:"" help:"As the list gives it."`
}

func (c *cronRemoveCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		err := schedule.Book{Journal: a.Journal}.Remove(ctx, c.ID)
		if err == nil {
			fmt.Printf("Removed schedule %d.\n", c.ID)
		}
		return err
	})
}

type cronEnableCommand struct {
	ID      journal.ScheduleID `arg:"" help:"As the list gives it."`
	Disable bool               `help:"Pause it."`
}

func (c *cronEnableCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		change := schedule.Book.Enable
		if c.Disable {
			change = schedule.Book.Disable
		}
		if err := change(schedule.Book{Journal: a.Journal}, ctx, c.ID); err != nil {
			return err
		}
		s, err := a.Journal.Schedule(c.ID)
		if err == nil {
			fmt.Printf("Next run of schedule %d: %s.\n", s.ID, schedule.NextRun(s))
		}
		return journal.IgnoreMissing(err) // it may have run and gone already
	})
}

type cronRunCommand struct {
	ID    journal.ScheduleID `arg:"" help:"As the list gives it."`
	Force bool               `short:"f" help:"Run it even if it is paused."`
}

func (c *cronRunCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		if err := (schedule.Book{Journal: a.Journal}).Request(ctx, c.ID, c.Force); err != nil {
			return err
		}
		fmt.Printf("Queued a run of schedule %d.\n", c.ID)
		return noteStoppedGateway(ctx, a)
	})
}
