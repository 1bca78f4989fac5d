package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway/console"
)

type consoleCommand struct {
	URL string `placeholder:"URL" help:"Where browsers reach the gateway, such as https://bot.example.com. Default: where it listens."`
}

func (c *consoleCommand) Validate() error {
	if u, err := url.Parse(c.URL); c.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || len(u.RequestURI()) > 1) {
		return errors.New("--url must be a scheme and a host, such as https://bot.example.com")
	}
	return nil
}

func (c *consoleCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		endpoint, running, err := app.Running(a.Config.DataDir)
		if c.URL == "" && !running {
			return cmp.Or(err, errors.New("no gateway is running here; start `vikingbot gateway`, which prints a link too, or give --url"))
		}
		link, err := console.Link(ctx, a.Seat(), cmp.Or(c.URL, endpoint.URL))
		if err == nil {
			fmt.Fprintln(os.Stderr, linkTerms)
			fmt.Println(link)
		}
		return err
	})
}

var linkTerms = fmt.Sprintf("This link signs you in to the console, once, within %.0f minutes:", console.LinkLasts.Minutes())

// offerConsole prints a link at start-up.
func offerConsole(ctx context.Context, a *app.App, endpoint app.Endpoint) {
	if link, err := console.Link(ctx, a.Seat(), endpoint.URL); err != nil {
		a.Log.Warn("could not make a link to the console", "error", err)
	} else {
		fmt.Printf("%s\n  %s\n`vikingbot console` prints another.\n\n", linkTerms, link)
	}
}
