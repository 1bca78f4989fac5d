package app

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient/local"
	"vikingbot/memoryclient/openviking"
	"vikingbot/memoryclient/resource"
	"vikingbot/runtime"
	"vikingbot/runtime/distil"
	"vikingbot/runtime/skills"
	"vikingbot/runtime/tools/mcp"
	"vikingbot/sandbox"
)

// An App is one agent's parts. Running or closing it acts on its whole Installation.
type App struct {
	*Installation
	Account identity.AccountID
	Config  *configs.Config
	Journal *journal.Journal
	Memory  *local.Store
	Library *local.Library
	// Resources adds documents to Library.
	Resources *resource.Keeper
	// Distiller is nil where nothing is distilled.
	Distiller *distil.Distiller
	// Syncer is nil unless memory is kept on an OpenViking server.
	Syncer  *openviking.Syncer
	Sandbox *sandbox.Sandbox
	Skills  *skills.Shelf
	MCP     *mcp.Client
	Agent   *runtime.Agent
	Gateway *gateway.Gateway
	Logins  []gateway.Login
	Log     *slog.Logger

	persona             configs.Persona
	distilling, syncing chan struct{}
}

func (in *Installation) newApp(config *configs.Config, log *slog.Logger) (*App, error) {
	persona, err := config.Persona()
	if err != nil {
		return nil, err
	}
	account, agent, _ := strings.Cut(config.ID(), "/")
	a := &App{Installation: in, Config: config, Account: identity.AccountID(account), Logins: Logins(config, log), Log: log, persona: persona}
	a.Journal = journal.New(in.db, a.Account).For(identity.AgentID(agent))
	a.Memory = local.New(a.Journal, log)
	a.Library = local.NewLibrary(a.Journal, func() map[string]string { return a.Agent.Character.Texts() })
	a.Resources = &resource.Keeper{Journal: a.Journal, Library: a.Library}
	a.Sandbox = sandbox.New(config.Sandbox, config.DataDir, config.Path)
	a.Skills, a.MCP = skills.New(a.Sandbox, log), mcp.New(config.Tools.MCP, log)
	a.Agent = a.newAgent(identity.AgentID(agent))
	if in.embedder != nil && in.configs[0].Embedding.APIBase != "" {
		a.Memory.UseEmbedder(a.Agent.Meter.Charge(in.embedder))
	} else if in.embedder != nil { // a model of our own is free
		a.Memory.UseEmbedder(in.embedder)
	}
	options := gateway.Options{Config: config, Agent: a.Agent, Logins: a.Logins, Observe: a.Memory.Observe, Forget: a.forgetRoom, Unwrite: a.unwrite, Log: log}
	options.Leases, options.Limits = in.leases, in.limits
	if a.Distiller = a.newDistiller(); a.Distiller != nil || a.Syncer != nil && config.Memory.Sync {
		a.distilling, options.Distil = make(chan struct{}, 1), a.distilNow
		if in.crew != nil {
			in.crew.Listen(a.lease("distilling"), func([]byte) { a.wakeDistiller() })
		}
	}
	if slices.ContainsFunc(in.configs, func(c *configs.Config) bool { return c != config && c.Account == config.Account }) {
		options.Colleagues = a.colleague
	}
	a.Gateway = gateway.New(options)
	return a, nil
}

func (a *App) colleague(agent identity.AgentID) *gateway.Gateway {
	for _, other := range a.Agents {
		if other.Account == a.Account && other.Agent.ID == agent {
			return other.Gateway
		}
	}
	return nil
}

// modelFolder is where fetched models are kept: in the user's cache if there is
// one, so that a temporary installation fetches nothing again.
func modelFolder(config *configs.Config) string {
	if cache, err := os.UserCacheDir(); err == nil && os.MkdirAll(filepath.Join(cache, "vikingbot"), 0o700) == nil {
		return filepath.Join(cache, "vikingbot", "models")
	}
	return filepath.Join(config.DataDir, "models")
}

func (a *App) forgetRoom(room identity.RoomID) error {
	return a.Sandbox.RemoveRoom(a.Account, room)
}

func (a *App) unwrite(erased func(journal.TurnID) (bool, error)) error {
	return a.Sandbox.RemoveWritten(a.Account, erased)
}

// lease names a piece of the agent's work that is for one replica at a time.
func (a *App) lease(work string) string { return a.Config.ID() + " " + work }

func (a *App) run(ctx context.Context) error {
	for err := a.mirror(ctx); err != nil; err = a.mirror(ctx) {
		if a.crew == nil || !journal.Passing(err) || ctx.Err() != nil {
			return err
		}
		time.Sleep(time.Second) // a replica that joins again outlasts an outage
	}
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	lead := func(name string, work func(context.Context)) {
		background.Go(func() { a.leases.Lead(ctx, a.lease(name), work) })
	}
	background.Go(func() { a.Memory.KeepIndexing(ctx) })
	lead("embedding", a.Memory.KeepEmbedding)
	lead("schedules", a.newScheduler().Run)
	if a.Distiller != nil {
		lead("distilling", func(ctx context.Context) { a.Distiller.Run(ctx, a.distilling) })
	}
	if a.Syncer != nil {
		lead("syncing", func(ctx context.Context) { a.Syncer.Run(ctx, a.syncing) })
	}
	return a.Gateway.Run(ctx)
}
