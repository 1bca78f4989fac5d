package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// listed is how many rooms and failures status shows without --all.
const listed = 10

type statusCommand struct {
	listing
	All bool `help:"List every room and failure."`
}

// A status is how one agent is doing.
type status struct {
	Version  string   `json:"version"`
	Agent    string   `json:"agent"`
	Settings string   `json:"settings,omitempty"`
	Data     string   `json:"data"`
	Models   []string `json:"models"`
	Notes    []string `json:"notes"`
	Running  bool     `json:"running"`
	// Gateway is the address of one on this machine, and Replicas the hosts of all.
	Gateway     string                  `json:"gateway,omitempty"`
	Replicas    []string                `json:"replicas,omitempty"`
	Backlog     int                     `json:"backlog"`
	TokensToday int64                   `json:"tokens_today"`
	TokenLimit  int64                   `json:"token_limit"`
	Channels    []gateway.ChannelStatus `json:"channels"`
	// Server is nil unless memory is kept on one.
	Server *serverStatus `json:"openviking,omitempty"`
	// In JSON, Rooms are all of them, but Failures only the latest.
	Rooms    []roomStatus `json:"rooms"`
	Failures []failedTurn `json:"failures"`

	census journal.Census
}

type roomStatus struct {
	Room     string    `json:"room"`
	Name     string    `json:"name"`
	Readers  string    `json:"readers"`
	Messages int       `json:"messages"`
	Active   time.Time `json:"active,omitzero"`
}

type failedTurn struct {
	Turn  journal.TurnID `json:"turn"`
	Asked time.Time      `json:"asked"`
	Room  string         `json:"room"`
	Cause string         `json:"cause"`
}

func (c *statusCommand) Run(ctx context.Context, g *globals) error {
	rooms, failures := listed, listed
	if c.All {
		rooms, failures = math.MaxInt32, math.MaxInt32
	} else if c.JSON {
		rooms = math.MaxInt32
	}
	return g.with(ctx, func(a *app.App) error {
		config := a.Config
		s := status{Version: version, Agent: config.ID(), Settings: config.Path, Data: config.DataDir, Models: []string{}, Notes: array(config.Notes)}
		for _, credential := range config.Model.Credentials {
			s.Models = append(s.Models, credential.Model)
		}
		if err := errors.Join(s.readGateways(ctx, a), s.readServer(ctx, a), s.readWork(a), s.readRooms(a, rooms), s.readFailures(a, failures)); err != nil {
			return err
		} else if c.JSON {
			return printJSON(s)
		}
		printSetup(config)
		s.print()
		printUnheardRooms(a)
		return nil
	})
}

func (s *status) readGateways(ctx context.Context, a *app.App) error {
	replicas, err := a.Replicas(ctx)
	for _, replica := range replicas {
		s.Replicas = append(s.Replicas, replica.Host)
	}
	if err == nil {
		s.Gateway, s.Channels, err = channelStatuses(ctx, a)
	}
	s.Running = s.Gateway != "" || len(replicas) > 0
	return err
}

func (s *status) readWork(a *app.App) error {
	backlogs, err := a.Journal.Backlogs()
	for _, b := range backlogs {
		s.Backlog += b.Turns
	}
	if s.TokenLimit = a.Config.Budget.Account; err == nil {
		s.TokensToday, err = a.Journal.Spent(a.Agent.Meter.Today(), journal.Purse{})
	}
	return err
}

func (s *status) readRooms(a *app.App, most int) (err error) {
	if s.census, err = a.Journal.Census(); err != nil {
		return err
	}
	rooms, err := a.Journal.LatestRooms(journal.Page{Limit: most})
	s.Rooms = make([]roomStatus, len(rooms))
	for i, r := range rooms {
		s.Rooms[i] = roomStatus{r.Alias.String(), r.Name, r.Readers(), int(r.Head), r.Active}
	}
	return err
}

func (s *status) readFailures(a *app.App, most int) error {
	turns, err := a.Journal.Failures(most)
	s.Failures = make([]failedTurn, len(turns))
	for i, t := range turns {
		room, err := a.Journal.RoomByID(t.Conversation.Room)
		if err != nil {
			return err
		}
		s.Failures[i] = failedTurn{t.ID, t.Created, room.Alias.String(), t.Failure}
	}
	return err
}

func (s *status) print() {
	where, limit := "not running", "no limit"
	if s.Running {
		where = cmp.Or(s.Gateway, "not on this machine")
	}
	if s.TokenLimit > 0 {
		limit = fmt.Sprint("limit ", s.TokenLimit)
	}
	fmt.Println("Gateway: ", where)
	for _, host := range s.Replicas {
		fmt.Println("Replica: ", printable(host))
	}
	s.Server.print()
	fmt.Printf("Backlog:  %s\nTokens:   %d today, %s\n", count(s.Backlog, "unfinished turn"), s.TokensToday, limit)
	printChannels(s.Channels)
	var rooms, failures [][]any
	for _, r := range s.Rooms {
		rooms = append(rooms, []any{r.Room, r.Name, r.Readers, r.Messages, ago(r.Active)})
	}
	printTable("ROOM\tNAME\tREADERS\tMESSAGES\tACTIVE", rooms)
	fmt.Printf("\n%s in %s\n", count(int(s.census.Messages), "message"), count(int(s.census.Rooms), "room"))
	for _, t := range s.Failures {
		failures = append(failures, []any{t.Turn, ago(t.Asked), t.Room, t.Cause})
	}
	printTable("FAILED TURN\tASKED\tROOM\tCAUSE", failures)
}

func printUnheardRooms(a *app.App) {
	for team, aliases := range a.Config.Teams {
		for _, text := range aliases {
			alias, _ := identity.ParseAlias(text)
			if _, err := a.Journal.Room(alias); err != nil {
				fmt.Printf("Team %s lists %s, where nothing has been heard yet\n", team, text)
			}
		}
	}
}
