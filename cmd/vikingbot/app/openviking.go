package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/openviking"
)

// useServer returns the library that turns read, with the agent's OpenViking
// server behind it if it has one. It then makes the Syncer too.
func (a *App) useServer(meter openviking.Meter) memoryclient.Library {
	o := a.Config.OpenViking
	if o == nil || !o.Remembers || a.Account.IsPlayground() {
		return a.Library
	}
	client := openviking.NewClient(*o)
	for _, other := range a.Agents {
		if other.Syncer != nil && other.Account != a.Account {
			openviking.KeepApart(client, other.Syncer.Client)
		}
	}
	a.syncing, a.Syncer = make(chan struct{}, 1), &openviking.Syncer{
		Client: client, Journal: a.Journal, Sends: a.sendsToServer,
		Every: a.Config.Memory.Every, OnRequest: a.Config.Memory.OnRequest, Zone: a.Config.Location, Meter: meter, Log: a.Log,
	}
	return openviking.NewLibrary(a.Library, a.Journal, client, *o, a.asksServer, a.Log)
}

func (a *App) asksServer(room identity.Room) bool {
	return !slices.ContainsFunc(a.Config.Channels, func(c configs.Channel) bool { return !c.OpenViking && c.ID == string(room.Channel) })
}

func (a *App) sendsToServer(room identity.Room) bool {
	return a.Syncer != nil && a.Config.Memory.Sync && a.asksServer(room)
}

// CheckServer tests that the agent's OpenViking server answers, and takes the
// agent for a user if its memory is kept there.
func (a *App) CheckServer(ctx context.Context) (openviking.Identity, error) {
	if a.Syncer == nil {
		return openviking.NewClient(*a.Config.OpenViking).Health(ctx)
	}
	id, err := a.Syncer.Client.Identify(ctx)
	if openviking.Unauthorized(err) || errors.Is(err, openviking.ErrShared) {
		err = fmt.Errorf("%w; check bot.ov_server.api_key", err)
	} else if err != nil {
		err = fmt.Errorf("%w; start it, or to do without it set bot.ov_server.enabled to false", err)
	}
	return id, err
}

// reportReady answers `openviking-server --with-bot`, which waits for its child
// to write a file. It removes the folder once it has read that.
func (a *App) reportReady() {
	if path := os.Getenv("VIKINGBOT_STARTUP_STATUS"); path != "" {
		if err := os.WriteFile(path, []byte(`{"status":"ready"}`), 0o600); err != nil && !errors.Is(err, os.ErrNotExist) {
			a.Log.Error("could not tell the OpenViking server that the gateway is ready", "error", err)
		}
	}
}
