// Package app wires the settings into a working bot.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"vikingbot/configs"
	"vikingbot/internal/database"
	"vikingbot/internal/embed"
	"vikingbot/internal/journal"
	"vikingbot/runtime/window"
)

// An Installation is one database and the agents that use it. Any number of
// processes may open it at once, to read and to import; only one may Run it.
type Installation struct {
	// Agents are all accounts' agents. The first is the one that Open returned.
	Agents []*App

	configs  []*configs.Config
	log      *slog.Logger
	db       *database.DB
	windows  window.Cache
	embedder embed.Embedder
	// redis is nil unless configured.
	redis *window.Redis
}

// Open opens the database, makes every part of every agent, and returns config's
// own. It uses no network.
func Open(ctx context.Context, config *configs.Config, log *slog.Logger) (*App, error) {
	db, err := database.Open(ctx, config.DataDir)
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
	if in.windows = window.InProcess(); config.RedisURL != "" {
		id, err := journal.New(in.db, "").Installation()
		if err != nil {
			return err
		}
		if in.redis, err = window.OnRedis(config.RedisURL, id, log); err != nil {
			return err
		}
		in.windows = in.redis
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
func (in *Installation) Run(ctx context.Context) error {
	agents, ctx := errgroup.WithContext(ctx)
	for _, a := range in.Agents {
		agents.Go(func() error {
			if err := a.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", a.Config.ID(), err)
			}
			return nil
		})
	}
	return agents.Wait()
}

// CheckStore tests that the database is whole and can be written.
func (in *Installation) CheckStore(ctx context.Context) error { return in.db.Check(ctx) }

// CheckRedis tests that the configured Redis answers.
func (in *Installation) CheckRedis(ctx context.Context) error { return in.redis.Ping(ctx) }

// Close releases the database and connections.
func (in *Installation) Close() (err error) {
	if in.redis != nil {
		err = in.redis.Close()
	}
	return errors.Join(err, in.db.Close())
}
