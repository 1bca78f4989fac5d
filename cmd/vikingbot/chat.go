package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/terminal"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
)

const usualSession = "cli"

type chatCommand struct {
	Message  *string `short:"m" placeholder:"TEXT" help:"Send one message, print the reply and exit."`
	Session  string  `short:"s" xor:"place" help:"The conversation to continue. Default: cli."`
	Room     string  `xor:"place" help:"Ask in this imported or HTTP room, in place of a session."`
	Sender   string  `default:"user" help:"Who you are. One sender's sessions can recall one another."`
	Markdown bool    `default:"true" negatable:"" help:"Render replies in a terminal."`
	JSON     bool    `short:"e" aliases:"eval" help:"Print each reply as a JSON object."`
}

func (c *chatCommand) Run(ctx context.Context, g *globals) error {
	if c.Message != nil && strings.TrimSpace(*c.Message) == "" {
		return errors.New("the message is empty")
	}
	config, err := g.load()
	if err != nil {
		return err
	}
	return openPrivate(ctx, config, func(a *app.App) error {
		if _, err := a.Journal.Room(identity.Alias{Realm: gateway.Groups, ID: c.Room}); c.Room != "" && err != nil {
			return fmt.Errorf("imported or HTTP room %q: %w; `vikingbot status --all` lists the rooms", c.Room, err)
		}
		talk := func(endpoint app.Endpoint) error {
			options := c.options(endpoint)
			options.Agent = config.ID()
			if c.Message != nil {
				return terminal.Ask(ctx, options, *c.Message)
			}
			options.HistoryFile, options.Later = config.ChatHistory(), c.follow(a)
			return terminal.Converse(ctx, options)
		}
		for {
			if endpoint, ok, err := app.Running(config.DataDir); err != nil {
				return err
			} else if ok {
				return talk(endpoint)
			}
			if err := serveWhile(ctx, a, talk); !errors.Is(err, app.ErrRunning) { // else another has just started, and is joined
				return err
			}
		}
	})
}

// follow returns a function that gives the model's messages in the chat's room
// since its last call.
func (c *chatCommand) follow(a *app.App) func() []terminal.Said {
	alias := identity.Alias{Realm: gateway.Groups, ID: c.Room}
	if c.Room == "" {
		alias = identity.Alias{Realm: gateway.Sessions, ID: cmp.Or(c.Session, usualSession)}
	}
	room, _ := a.Journal.Room(alias) // a new room has said nothing
	return func() (said []terminal.Said) {
		now, err := a.Journal.Room(alias)
		if err != nil {
			return nil
		}
		messages, _ := a.Journal.Range(now.ID, room.Head, now.Head) // the session keeps what is missed
		for _, m := range messages {
			if m.Kind == identity.Answered {
				said = append(said, terminal.Said{ID: string(m.Key), Markdown: m.Text})
			}
		}
		room = now
		return said
	}
}

func (c *chatCommand) options(endpoint app.Endpoint) terminal.Options {
	return terminal.Options{
		URL: endpoint.URL, Token: endpoint.Token, Session: cmp.Or(c.Session, usualSession), Room: c.Room, Sender: c.Sender,
		Markdown: c.Markdown, JSON: c.JSON, In: os.Stdin, Out: os.Stdout, Err: os.Stderr,
	}
}

// openPrivate opens the installation for this user's terminals alone. Its log
// waits until the end, so as not to garble a reply.
func openPrivate(ctx context.Context, config *configs.Config, use func(*app.App) error) error {
	own := config.Offline()
	own.Gateway = configs.Gateway{Host: "127.0.0.1", Token: rand.Text()}
	var log bytes.Buffer
	defer func() { _, _ = log.WriteTo(os.Stderr) }()
	return open(ctx, own, slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError})), use)
}

// serveWhile runs a gateway in this process for as long as use takes.
func serveWhile(ctx context.Context, a *app.App, use func(app.Endpoint) error) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	ready, ended := make(chan app.Endpoint, 1), make(chan error, 1)
	a.AsGuest()
	go func() {
		ended <- a.Serve(serving, a.Handler(version), func(endpoint app.Endpoint) { ready <- endpoint })
	}()
	select {
	case err := <-ended:
		return err
	case endpoint := <-ready:
		if a.Agent.Model != nil { // so that the first question has every tool
			_, _ = a.Sandbox.Status()
			patience, cancel := context.WithTimeout(ctx, 10*time.Second)
			a.MCP.Await(patience)
			cancel()
		}
		err := use(endpoint)
		stop()
		return errors.Join(err, <-ended)
	}
}
