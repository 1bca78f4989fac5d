package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// listed is how many rooms and failures status shows without --all.
const listed = 10

type statusCommand struct {
	All bool `help:"List every room and failure."`
}

func (c *statusCommand) Run(ctx context.Context, g *globals) error {
	most := listed
	if c.All {
		most = 1 << 30
	}
	return g.with(ctx, func(a *app.App) error {
		printSetup(a.Config)
		url, statuses, err := channelStatuses(ctx, a)
		if err != nil {
			return err
		}
		replicas, err := a.Replicas(ctx)
		if err != nil {
			return err
		} else if len(replicas) > 0 {
			url = cmp.Or(url, "not on this machine")
		}
		fmt.Println("Gateway: ", cmp.Or(url, "not running"))
		for _, replica := range replicas {
			fmt.Println("Replica: ", printable(replica.Host))
		}
		if err := printWork(a); err != nil {
			return err
		}
		printChannels(statuses)
		return errors.Join(printRooms(a, most), printFailures(a, most))
	})
}

type channelsCommand struct {
	Status channelsStatusCommand `cmd:"" default:"withargs" help:"Show each channel's state, and the fix for any problem."`
}

type channelsStatusCommand struct {
	JSON bool `help:"Print a JSON list."`
}

func (c *channelsStatusCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		_, statuses, err := channelStatuses(ctx, a)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return json.NewEncoder(os.Stdout).Encode(statuses)
		case len(statuses) == 0:
			fmt.Println("No channels are configured.")
		}
		printChannels(statuses)
		return nil
	})
}

// channelStatuses lists every configured channel, as the running gateway at url
// sees it if there is one.
func channelStatuses(ctx context.Context, a *app.App) (url string, statuses []gateway.ChannelStatus, err error) {
	known := map[identity.ChannelID]gateway.ChannelStatus{}
	for _, status := range a.Gateway.Channels() {
		if status.State == channels.Connecting {
			status.State = "not running"
		}
		known[status.ID] = status
	}
	endpoint, running, err := app.Running(a.Config.DataDir)
	if running {
		statuses, err = askHealth(ctx, endpoint, a.Config.ID())
	}
	for _, status := range statuses {
		known[status.ID] = status
	}
	statuses = []gateway.ChannelStatus{}
	for _, c := range a.Config.Channels {
		if id := identity.ChannelID(c.ID); !c.Enabled {
			statuses = append(statuses, gateway.ChannelStatus{ID: id, Type: c.Type, State: "disabled"})
		} else if !c.IsAPI() {
			statuses = append(statuses, known[id])
		}
	}
	return endpoint.URL, statuses, err
}

func askHealth(ctx context.Context, endpoint app.Endpoint, agent string) ([]gateway.ChannelStatus, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.URL+"/health", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(access.TokenHeader, endpoint.Token)
	request.Header.Set(access.AgentHeader, agent)
	response, err := (&http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Second}).Do(request)
	if err != nil {
		return nil, fmt.Errorf("the gateway is running but does not answer: %w", err)
	}
	defer response.Body.Close()
	var health struct{ Channels []gateway.ChannelStatus }
	err = json.NewDecoder(response.Body).Decode(&health)
	return health.Channels, err
}

func printChannels(statuses []gateway.ChannelStatus) {
	var rows [][]any
	for _, s := range statuses {
		rows = append(rows, []any{s.ID, s.State, ago(s.LastAlive), ago(s.LastMessage)})
	}
	printTable("CHANNEL\tSTATE\tLAST KEEP-ALIVE\tLAST MESSAGE", rows)
	for _, s := range statuses {
		for _, problem := range s.Problems {
			fmt.Printf("%s: %s\n", s.ID, printable(problem.Error()))
		}
	}
}

func printWork(a *app.App) error {
	backlogs, err := a.Journal.Backlogs()
	if err != nil {
		return err
	}
	unfinished := 0
	for _, b := range backlogs {
		unfinished += b.Turns
	}
	spent, err := a.Journal.Spent(a.Agent.Meter.Today(), journal.Purse{})
	limit := "no limit"
	if a.Config.Budget.Account > 0 {
		limit = fmt.Sprint("limit ", a.Config.Budget.Account)
	}
	fmt.Printf("Backlog:  %s\nTokens:   %d today, %s\n", count(unfinished, "unfinished turn"), spent, limit)
	return err
}

func printRooms(a *app.App, most int) error {
	rooms, err := a.Journal.Rooms("")
	var rows [][]any
	messages := 0
	for i, r := range rooms {
		if messages += int(r.Head); i < most {
			rows = append(rows, []any{r.Alias, r.Name, r.Readers(), r.Head, ago(r.Active)})
		}
	}
	printTable("ROOM\tNAME\tREADERS\tMESSAGES\tACTIVE", rows)
	fmt.Printf("\n%s in %s\n", count(messages, "message"), count(len(rooms), "room"))
	for team, aliases := range a.Config.Teams {
		for _, text := range aliases {
			alias, _ := identity.ParseAlias(text)
			if _, err := a.Journal.Room(alias); err != nil {
				fmt.Printf("Team %s lists %s, where nothing has been heard yet\n", team, text)
			}
		}
	}
	return err
}

func printFailures(a *app.App, most int) error {
	turns, err := a.Journal.Failures(most)
	var rows [][]any
	for _, t := range turns {
		room, err := a.Journal.RoomByID(t.Conversation.Room)
		if err != nil {
			return err
		}
		rows = append(rows, []any{t.ID, ago(t.Created), room.Alias, t.Failure})
	}
	printTable("FAILED TURN\tASKED\tROOM\tCAUSE", rows)
	return err
}

func printTable(header string, rows [][]any) {
	if len(rows) == 0 {
		return
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n", header)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.Join(strings.Fields(printable(fmt.Sprint(cell))), " ")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // as with every print
}

// printable keeps people's text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return humanize.Time(t)
}
