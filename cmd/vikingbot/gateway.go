package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/configs"
	"vikingbot/internal/heap"
)

type gatewayCommand struct {
	Host string `help:"Address to listen on, in place of bot.gateway.host."`
	Port *int   `short:"p" help:"Port to listen on, in place of bot.gateway.port."`
}

func (c *gatewayCommand) Run(ctx context.Context, g *globals) error {
	heap.Tune()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	var offering sync.WaitGroup
	defer offering.Wait()
	service := app.Service{
		Load: func() (*configs.Config, error) { return c.load(g) }, Reload: hangups, Log: g.gatewayLog,
		Handler: func(a *app.App) http.Handler { return a.Handler(version) },
		Ready: func(a *app.App, endpoint app.Endpoint, reloaded bool) {
			if announce(a, endpoint, reloaded); !reloaded {
				offering.Go(func() { offerConsole(ctx, a, endpoint) }) // the channels need not wait for its write
			}
		},
	}
	return service.Run(ctx)
}

func (c *gatewayCommand) load(g *globals) (*configs.Config, error) {
	config, err := g.load()
	if err != nil {
		return nil, err
	}
	if config.Gateway.Host = cmp.Or(c.Host, config.Gateway.Host); c.Port != nil {
		config.Gateway.Port = *c.Port
	}
	return config, config.Gateway.Validate()
}

// gatewayLog is the logger that the settings ask for.
func (g *globals) gatewayLog(config *configs.Config) *slog.Logger {
	if !config.Telemetry.JSONLogs {
		return g.logger(config.Telemetry.LogLevel)
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, g.logOptions(config.Telemetry.LogLevel)))
}

// announce tells an operator what they need, at start-up and after a reload.
func announce(first *app.App, endpoint app.Endpoint, reloaded bool) {
	slog.SetDefault(first.Log) // for what libraries log
	var codes strings.Builder
	for _, a := range first.Agents {
		code, err := a.Gateway.AdminCode()
		if err != nil {
			a.Log.Error("could not look for an admin", "error", err)
		} else if whom := "the bot"; code != "" {
			if len(first.Agents) > 1 {
				whom = a.Config.ID()
			}
			fmt.Fprintf(&codes, "There is no admin yet. To become the first, send %s this code in a DM:\n  %s\n\n", whom, code)
		}
		for _, login := range a.Logins {
			if login.Err != nil {
				a.Log.Error("channel cannot start", "channel", login.Settings.ID, "error", login.Err)
			}
		}
	}
	if reloaded {
		fmt.Println("The settings have been reloaded.")
		printSetup(first.Config)
		fmt.Print("\n", &codes)
		return
	}
	fmt.Printf("VikingBot %s is listening on %s\n", version, endpoint.URL)
	printSetup(first.Config)
	token := ""
	if endpoint.Token != "" {
		token = `, "gateway_token": "<bot.gateway.token>"`
	}
	fmt.Printf("\nFor `ov chat`, run `ov language en` once, and put this in ~/.openviking/ovcli.conf:\n  {\"url\": %q%s}\n\n%s", endpoint.URL, token, &codes)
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
