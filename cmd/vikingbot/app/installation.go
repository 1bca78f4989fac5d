// Package app wires the settings into a working bot.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"vikingbot/configs"
	"vikingbot/internal/database"
	"vikingbot/internal/embed"
	"vikingbot/internal/redislink"
	"vikingbot/internal/replica"
	"vikingbot/runtime/window"
)

// An Installation is one database and the agents that use it. Any number of
// processes may open it at once, to read and to import; on SQLite only one may Run it.
type Installation struct {
	// Agents are all accounts' agents. The first is the one that Open returned.
	Agents []*App

	configs  []*configs.Config
	log      *slog.Logger
	db       *database.DB
	windows  window.Cache
	embedder embed.Embedder
	leases   replica.Leases
	limits   replica.Limits
	// crew is nil on SQLite, and redis unless configured.
	crew  *replica.Crew
	redis *redislink.Link

	playgrounds playgrounds
	// leaving is set once a shutdown has begun, and stale once newer settings have been refused.
	leaving, stale atomic.Bool
}

// Open opens the database, makes every part of every agent, and returns config's
// own. It connects to nothing but the database.
func Open(ctx context.Context, config *configs.Config, log *slog.Logger) (*App, error) {
	db, err := openDatabase(ctx, config)
	if err != nil {
		return nil, err
	}
	in := &Installation{configs: config.All(), log: log, db: db}
	if err := in.assemble(config, log); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in.Agents[0], nil
}

func (in *Installation) assemble(config *configs.Config, log *slog.Logger) error {
	if err := in.share(config); err != nil {
		return err
	}
	if config.Embedding != nil {
		in.embedder = embed.New(*config.Embedding, modelFolder(config), log)
	}
	for _, agent := range in.configs {
		log := log
		if len(config.Others) > 0 {
			log = log.With("agent", agent.ID())
		}
		a, err := in.newApp(agent, log)
		if err != nil {
			return err
		}
		in.Agents = append(in.Agents, a)
	}
	return nil
}

// Run runs every agent's channels, turns and background work until ctx ends.
func (in *Installation) Run(ctx context.Context) (err error) {
	if in.crew != nil {
		if in.crew.Folder, err = markFolder(in.configs[0].DataDir); err != nil {
			return err
		}
	}
	// Turns that finish during a shutdown may still call MCP servers.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	var servers sync.WaitGroup
	defer servers.Wait()
	defer stopServing()
	for _, a := range in.Agents {
		servers.Go(func() { a.MCP.Run(serving) })
	}
	return in.leases.Serve(ctx, in.runAgents)
}

func (in *Installation) runAgents(ctx context.Context) error {
	agents, ctx := errgroup.WithContext(ctx)
	for _, a := range in.Agents {
		agents.Go(func() error {
			if err := a.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", a.Config.ID(), err)
			}
			return nil
		})
	}
	agents.Go(func() error { return in.playgrounds.run(ctx) })
	return agents.Wait()
}

// CheckStore tests that the database is whole and can be written.
func (in *Installation) CheckStore(ctx context.Context) error { return in.db.Check(ctx) }

// CheckRedis tests that the configured Redis answers.
func (in *Installation) CheckRedis(ctx context.Context) error { return in.redis.Ping(ctx) }

// Close releases the database and connections.
func (in *Installation) Close() (err error) {
	in.closeProbes()
	if in.redis != nil {
		err = in.redis.Close()
	}
	return errors.Join(err, in.db.Close())
}
