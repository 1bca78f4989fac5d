// Package club seats a god and six players on a gateway of their own, and does
// there what a referee would: it posts news, asks for moves and keeps the files.
//
// Every message has a key that follows from the game, so any step may be taken
// again after a crash and nothing is said, or paid for, twice.
package club

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/werewolf/rules"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// A Club is safe for concurrent use.
type Club struct {
	god     *app.App
	players [rules.Seats]*app.App
	close   func() error
}

// Open runs the club whose data is in dir, an absolute path, until Close. Its
// players use the model, recall budget and daily tokens of own.
func Open(ctx context.Context, dir string, own *configs.Config, log *slog.Logger) (c *Club, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "werewolf.lock"))
	defer func() {
		if err != nil {
			lock.Close()
		}
	}()
	if free, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !free {
		return nil, fmt.Errorf("another werewolf is using %s; stop it, or give --data another folder", dir)
	}
	config, err := configure(dir, own)
	if err != nil {
		return nil, err
	}
	c = &Club{}
	if c.god, err = app.Open(ctx, config, log); err != nil {
		return nil, err
	}
	for i, s := range rules.All() {
		c.players[i] = c.god.Agents[slices.IndexFunc(c.god.Agents, func(a *app.App) bool { return a.Config.Agent == agentID(s) })]
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error)
	go func() { ended <- c.god.Run(running) }()
	c.close = sync.OnceValue(func() error {
		stop()
		return errors.Join(<-ended, c.god.Close(), lock.Close())
	})
	return c, nil
}

// Close stops the gateway. A move in flight goes on after the next Open.
func (c *Club) Close() error { return c.close() }

func (c *Club) player(s rules.Seat) *app.App { return c.players[s-1] }

// Seat brings every agent to an empty table.
func (c *Club) Seat(ctx context.Context) error {
	err := errors.Join(c.Clear(ctx), c.god.Gateway.CreateRoom(ctx, tableRoom))
	for _, s := range rules.All() {
		g := c.player(s).Gateway
		err = errors.Join(err, g.CreateRoom(ctx, tableRoom), g.CreateRoom(ctx, corner(s)))
	}
	return err
}

// Clear ends any move in flight, and erases the game in hand from every agent.
func (c *Club) Clear(ctx context.Context) error {
	err := erase(ctx, c.god, tableRoom)
	for _, s := range rules.All() {
		err = errors.Join(err, erase(ctx, c.player(s), tableRoom), erase(ctx, c.player(s), corner(s)))
	}
	return err
}

func erase(ctx context.Context, a *app.App, alias identity.Alias) error {
	room, err := a.Journal.Room(alias)
	if err != nil {
		return journal.IgnoreMissing(err)
	}
	for {
		if err := a.Gateway.DeleteRoom(ctx, room.ID); !errors.Is(err, gateway.ErrBusy) {
			return err
		} else if _, err := (talk{a, alias, room.Name}).ask(ctx, string(gateway.NewKey()), "/stop"); err != nil {
			return err
		}
	}
}

// write puts a file in an agent's workspace for a room.
func write(ctx context.Context, a *app.App, alias identity.Alias, name, text string) error {
	room, err := a.Journal.Room(alias)
	if err != nil {
		return err
	}
	turn, err := a.Gateway.TurnIn(ctx, room)
	if err != nil {
		return err
	}
	return a.Sandbox.Workspace(turn).WriteFile(name, []byte(text))
}

// Meter starts counting tokens. Its result tells how many have been spent since.
func (c *Club) Meter() func() (int64, error) {
	purse, today := journal.Purse{Kind: journal.AccountPurse}, c.god.Agent.Meter.Today
	began := today()
	before, failure := c.god.Journal.Spent(began, purse)
	return func() (int64, error) {
		spent, err := c.god.Journal.Spent(began, purse)
		if now := today(); now.Format(time.DateOnly) != began.Format(time.DateOnly) && err == nil {
			var more int64
			more, err = c.god.Journal.Spent(now, purse)
			spent += more
		}
		return spent - before, errors.Join(failure, err)
	}
}
