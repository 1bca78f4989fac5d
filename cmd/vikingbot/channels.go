package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
)

type channelsCommand struct {
	Status channelsStatusCommand `cmd:"" default:"withargs" help:"Show each channel's state, and the fix for any problem."`
}

type channelsStatusCommand struct{ listing }

func (c *channelsStatusCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		_, statuses, err := channelStatuses(ctx, a)
		switch {
		case err != nil:
			return err
		case c.JSON:
			return printJSON(statuses)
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
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the running gateway answers %s for %s; if the settings have changed, reload it", response.Status, agent)
	}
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
