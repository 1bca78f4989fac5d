package app

import (
	"net/http"

	"vikingbot/gateway/access"
	"vikingbot/gateway/api"
	"vikingbot/gateway/console"
	"vikingbot/gateway/mcp"
	"vikingbot/gateway/ovapi"
	"vikingbot/gateway/upstream"
	"vikingbot/internal/web"
)

// Seat is the parts that serve the agent's callers.
func (a *App) Seat() *access.Seat {
	seat := &access.Seat{Config: a.Config, Gateway: a.Gateway, Journal: a.Journal, Agent: a.Agent, Resources: a.Resources}
	if a.Syncer != nil {
		seat.Server = a.Syncer.Client
	}
	return seat
}

// Guard admits HTTP callers to the installation's agents.
func (in *Installation) Guard() *access.Guard {
	guard := &access.Guard{Token: in.Agents[0].Config.Gateway.Token}
	for _, a := range in.Agents {
		guard.Seats = append(guard.Seats, a.Seat())
	}
	return guard
}

// Handler serves every HTTP route of every agent.
func (in *Installation) Handler(version string) http.Handler {
	guard, mux := in.Guard(), http.NewServeMux()
	mux.Handle("/", api.New(api.Options{Guard: guard, Version: version, Log: in.log}))
	mux.Handle("/api/v1/", guard.Protect(ovapi.New(ovapi.Options{Pages: web.New(web.Options{}), Log: in.log})))
	coding := guard.Protect(mcp.New(version, in.log))
	mux.Handle(mcp.Path, coding)
	mux.Handle(mcp.Path+"/", coding)
	mux.Handle(console.Root, in.console(guard, version))
	in.mountWatch(mux, guard)
	return upstream.Wrap(guard, mux)
}
