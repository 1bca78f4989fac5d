package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/cmd/vikingbot/terminal"
	"vikingbot/configs"
)

type demoCommand struct{}

func (demoCommand) Run(ctx context.Context, g *globals) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	config.Mode, config.Embedding, config.Tools.MCP = configs.Normal, nil, nil
	return apart(config, func() error {
		return openPrivate(ctx, config, func(a *app.App) error {
			if err := hearMorning(ctx, a); err != nil {
				return err
			}
			return serveWhile(ctx, a, func(endpoint app.Endpoint) error { return askAboutMorning(ctx, endpoint) })
		})
	})
}

// hearMorning prints the sample and stores it, as of today.
func hearMorning(ctx context.Context, a *app.App) error {
	fmt.Print("This morning in #team, the bot heard this and said nothing:\n\n")
	year, month, day := time.Now().In(a.Config.Location).Date()
	var morning []channels.Message
	for m, err := range history.JSONLines(strings.NewReader(configs.Morning), time.UTC) {
		if err != nil {
			return err
		}
		m.Time = time.Date(year, month, day, m.Time.Hour(), m.Time.Minute(), 0, 0, a.Config.Location)
		fmt.Printf("  %s %s: %s\n", m.Time.Format("15:04"), m.From.Name, m.Text)
		morning = append(morning, m)
	}
	return history.StoreAll(ctx, a, morning)
}

func askAboutMorning(ctx context.Context, endpoint app.Endpoint) error {
	const question = "What changed this morning?"
	options := (&chatCommand{Room: "team", Sender: "you", Markdown: true}).options(endpoint)
	fmt.Printf("\nThen you ask it: %s\n\n", question)
	if err := terminal.Ask(ctx, options, question); err != nil || !term.IsTerminal(int(os.Stdin.Fd())) {
		return err
	}
	fmt.Print("\nAsk something else, such as \"What is blocking the release?\" Ctrl-D ends the demo.\n\n")
	return terminal.Converse(ctx, options)
}
