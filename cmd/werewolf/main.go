// Command werewolf has six agents play werewolf on the gateway. Three of them
// remember earlier games.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"vikingbot/cmd/werewolf/club"
	"vikingbot/cmd/werewolf/page"
	"vikingbot/cmd/werewolf/rulebot"
	"vikingbot/cmd/werewolf/table"
	"vikingbot/cmd/werewolf/words"
	"vikingbot/configs"
	"vikingbot/memoryclient"
	"vikingbot/sandbox"
)

type command struct {
	Config      string         `short:"c" placeholder:"FILE" help:"Settings file, for the model. Default: $$OPENVIKING_CONFIG_FILE, else ~/.openviking/ov.conf."`
	Data        string         `type:"path" placeholder:"DIR" help:"Where games and memories are kept. Default: werewolf/ beside the bot's data or, with --headless, nowhere."`
	Port        uint16         `default:"1995" help:"The page's port on 127.0.0.1; 0 is any free one."`
	Headless    bool           `help:"Play without the page, and report each group's win rate."`
	Games       *int           `placeholder:"N" help:"How many games to play on starting. Default: 1 with --headless, else none."`
	JSON        bool           `help:"With --headless, report as one JSON object."`
	Language    words.Language `enum:"en,zh" default:"en" help:"What the players speak in those games: en or zh."`
	Seed        *uint64        `placeholder:"N" help:"Decides the deals. Default: a random one."`
	DailyTokens *uint32        `placeholder:"N" help:"The table's own daily budget; 0 is none. Default: as much as bot.budget.daily_tokens."`
	RuleBased   bool           `help:"Use rule-based players, even if a model is configured."`
}

func main() {
	sandbox.Init()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	var c command
	kong.Parse(&c, kong.Name("werewolf"), kong.Description("Six agents play werewolf, and three of them remember earlier games."), kong.ShortUsageOnError())
	if err := c.run(ctx, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "werewolf:", err)
		os.Exit(1)
	}
}

// Validate is called by kong.
func (c *command) Validate() error {
	if c.JSON && !c.Headless {
		return errors.New("--json needs --headless")
	} else if c.Games != nil && (*c.Games < 1 || *c.Games > table.MaxGames) {
		return fmt.Errorf("--games must be from 1 to %d", table.MaxGames)
	}
	return nil
}

func (c *command) run(ctx context.Context, stdout, stderr io.Writer) (err error) {
	own, err := configs.Load(c.Config)
	if err != nil {
		return err
	}
	players := page.Players{RuleBased: c.RuleBased || len(own.Model.Credentials) == 0}
	if players.RuleBased {
		var stop func()
		if own.Model, stop, err = rulebot.Serve(); err != nil {
			return err
		}
		defer stop()
		own.Budget.Account = 0
	}
	if players.Model = own.Model.Credentials[0].Model; c.DailyTokens != nil {
		own.Budget.Account = int64(*c.DailyTokens)
	}

	dir := cmp.Or(c.Data, filepath.Join(filepath.Dir(own.DataDir), "werewolf"))
	if c.Headless && c.Data == "" {
		if dir, err = os.MkdirTemp("", "werewolf"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	dir = filepath.Join(dir, memoryclient.Slug(players.Model)) // one model's results say nothing of another's
	seats, err := club.Open(ctx, dir, own, slog.New(slog.NewTextHandler(stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, seats.Close()) }()
	seed := *cmp.Or(c.Seed, new(uint64(rand.Uint32())))
	t, err := table.Open(seats, filepath.Join(dir, "games"), seed)
	if err != nil {
		return err
	} else if c.Headless {
		return c.measure(ctx, t, report{Players: players, Seed: seed}, stdout, stderr)
	}
	return c.serve(ctx, t, page.New(t, seats, players), func(address net.Addr) {
		fmt.Fprintf(stdout, "The table is at http://%s/\n%s\nGames and memories are kept in %s\n", address, describe(players), dir)
	})
}

// serve runs the table and its page until ctx ends.
func (c *command) serve(ctx context.Context, t *table.Table, handler http.Handler, ready func(net.Addr)) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(c.Port))))
	if err != nil {
		return fmt.Errorf("%w (choose another with --port)", err)
	}
	defer listener.Close()
	if t.SetPace(page.UsualPace); c.Games != nil {
		if err := t.Start(table.Order{Games: *c.Games, Language: c.Language}); err != nil {
			return err
		}
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return server.Serve(listener) })
	ready(listener.Addr())
	t.Run(ctx)
	if err := errors.Join(server.Close(), parts.Wait()); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
