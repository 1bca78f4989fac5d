package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/configs"
)

type gatewayCommand struct {
	Host string `help:"Address to listen on, in place of bot.gateway.host."`
	Port *int   `short:"p" help:"Port to listen on, in place of bot.gateway.port."`
}

func (c *gatewayCommand) Run(ctx context.Context, g *globals) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	if config.Gateway.Host = cmp.Or(c.Host, config.Gateway.Host); c.Port != nil {
		config.Gateway.Port = *c.Port
	}
	if err := config.Gateway.Validate(); err != nil {
		return err
	}
	return open(ctx, config, g.gatewayLog(config), func(a *app.App) error {
		adminCode, err := a.Gateway.AdminCode()
		if err != nil {
			return err
		}
		return serve(ctx, a, func(endpoint app.Endpoint) {
			greet(a, endpoint, adminCode)
			offerConsole(ctx, a, endpoint)
		})
	})
}

// gatewayLog is the logger that the settings ask for.
func (g *globals) gatewayLog(config *configs.Config) *slog.Logger {
	if !config.Telemetry.JSONLogs {
		return g.logger(config.Telemetry.LogLevel)
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, g.logOptions(config.Telemetry.LogLevel)))
}

func serve(ctx context.Context, a *app.App, ready func(app.Endpoint)) error {
	return a.Serve(ctx, a.Handler(version), ready)
}

// greet prints what an operator needs at start-up.
func greet(a *app.App, endpoint app.Endpoint, adminCode string) {
	fmt.Printf("VikingBot %s is listening on %s\n", version, endpoint.URL)
	printSetup(a.Config)
	token := ""
	if endpoint.Token != "" {
		token = `, "gateway_token": "<bot.gateway.token>"`
	}
	fmt.Printf("\nFor `ov chat`, run `ov language en` once, and put this in ~/.openviking/ovcli.conf:\n  {\"url\": %q%s}\n", endpoint.URL, token)
	if adminCode != "" {
		fmt.Printf("\nThere is no admin yet. To become the first, send the bot this code in a DM:\n  %s\n", adminCode)
	}
	fmt.Println()
	for _, login := range a.Logins {
		if login.Err != nil {
			a.Log.Error("channel cannot start", "channel", login.Settings.ID, "error", login.Err)
		}
	}
}

func printSetup(config *configs.Config) {
	model := "none, so answers only quote what people said (set OPENAI_API_KEY or ANTHROPIC_API_KEY, or both OPENAI_BASE_URL and OPENAI_MODEL)"
	if all := config.Model.Credentials; len(all) == 1 {
		model = all[0].Model
	} else if len(all) > 1 {
		model = fmt.Sprintf("%s, with %d to fall back on", all[0].Model, len(all)-1)
	}
	fmt.Printf("Settings: %s\nData:     %s\nModel:    %s\n", cmp.Or(config.Path, "no file; defaults"), config.DataDir, model)
	for _, note := range config.Notes {
		fmt.Println("Note:    ", note)
	}
}
