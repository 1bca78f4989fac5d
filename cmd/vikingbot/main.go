// Command vikingbot is an AI colleague for team chat.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/setup"
	"vikingbot/configs"
	"vikingbot/internal/build"
	"vikingbot/sandbox"
)

var version = build.Version

// The exit statuses, beside 0.
const failed, misused, interrupted = 1, 2, 130

// globals are the flags of every command.
type globals struct {
	Config  string           `short:"c" placeholder:"FILE" help:"Settings file. Default: $$OPENVIKING_CONFIG_FILE, else ~/.openviking/ov.conf."`
	Agent   string           `placeholder:"ACCOUNT/AGENT" help:"The agent, where the settings have several. An account alone means its first."`
	Verbose bool             `short:"v" help:"Log more."`
	Version kong.VersionFlag `help:"Print the version."`
}

type commands struct {
	globals

	Init     initCommand     `cmd:"" help:"Choose a model and a platform, test them, and write the settings."`
	Demo     demoCommand     `cmd:"" help:"Try the bot on a sample morning in a team's chat. Stores nothing."`
	Chat     chatCommand     `cmd:"" help:"Talk to the bot in the terminal."`
	Gateway  gatewayCommand  `cmd:"" help:"Serve the channels and the HTTP API."`
	Console  consoleCommand  `cmd:"" help:"Print a link that signs you in to the console."`
	Import   importCommand   `cmd:"" help:"Load chat history, replying to none of it."`
	Recall   recallCommand   `cmd:"" help:"Print what a question would recall in a room."`
	Replay   replayCommand   `cmd:"" help:"Show when the bot would have spoken in a history. Stores and sends nothing."`
	Eval     evalCommand     `cmd:"" help:"Measure the bot on labelled conversations. Stores nothing."`
	Status   statusCommand   `cmd:"" help:"Show the settings in use, the channels, the rooms and what has failed."`
	Channels channelsCommand `cmd:"" help:"Show the channels."`
	Outbox   outboxCommand   `cmd:"" help:"List the replies that could not be sent, and retry them."`
	Doctor   doctorCommand   `cmd:"" help:"Test the settings, the store, the model and each channel."`
	Memory   memoryCommand   `cmd:"" help:"Browse, add to, export and erase what the bot holds."`
	MCP      mcpCommand      `cmd:"" name:"mcp" help:"Give a coding agent your memory."`
	Backup   backupCommand   `cmd:"" help:"Write all data to one file. The gateway may be running."`
	Restore  restoreCommand  `cmd:"" help:"Put a backup in place of the data."`
	Migrate  migrateCommand  `cmd:"" help:"Move the data from SQLite into the PostgreSQL at bot.database.url."`
	Trace    traceCommand    `cmd:"" help:"Show why a room's last messages were or were not answered."`
	Feedback feedbackCommand `cmd:"" name:"feedback-stats" help:"Sum up how replies went down."`
	Cron     cronCommand     `cmd:"" help:"List and change schedules."`
	Approve  approveCommand  `cmd:"" help:"Decide on a tool call, or list those that wait."`
	Audit    auditCommand    `cmd:"" help:"Show the latest tool calls and approvals."`
	Key      keyCommand      `cmd:"" help:"Create, list and revoke API keys."`
	Pair     pairCommand     `cmd:"" help:"Admit someone by their pairing code, or list the open requests."`
	Unpair   unpairCommand   `cmd:"" help:"Take back what pairing or the admin code gave someone."`

	Completion completionCommand `cmd:"" help:"Print the script that completes commands in a shell."`
	Complete   completeCommand   `cmd:"" hidden:""`
}

func main() {
	sandbox.Init()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	var cli commands
	grammar, command := cli.narrow(os.Args[1:])
	parsed := kong.Parse(grammar, command, kong.Name("vikingbot"), kong.Description("An AI colleague for team chat."),
		kong.Vars{"version": build.Describe()}, kong.BindTo(ctx, (*context.Context)(nil)), kong.ShortHelp(hint), kong.ShortUsageOnError(),
		kong.Exit(func(status int) { os.Exit(min(status, misused)) }))
	if err := parsed.Run(&cli.globals); err != nil {
		fmt.Fprintln(os.Stderr, "vikingbot:", err)
		if ctx.Err() != nil || errors.Is(err, setup.ErrCancelled) {
			os.Exit(interrupted)
		}
		os.Exit(failed)
	}
}

// narrow leaves only the command that args start with, since kong takes
// milliseconds to read them all. The hidden one needs all, to complete them.
func (c *commands) narrow(args []string) (grammar any, command kong.Option) {
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		name := cmp.Or(field.Tag.Get("name"), strings.ToLower(field.Name))
		if help := field.Tag.Get("help"); help != "" && slices.Index(args, name) == 0 {
			return &c.globals, kong.DynamicCommand(name, help, "", value.Addr().Interface())
		}
	}
	return c, kong.Vars{}
}

// hint keeps the usage that follows a mistake out of any pipe that awaits results.
func hint(options kong.HelpOptions, parsed *kong.Context) error {
	parsed.Stdout = parsed.Stderr
	return kong.DefaultShortHelpPrinter(options, parsed)
}

// logger writes to standard error from a level up, or everything if verbose.
func (g *globals) logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, g.logOptions(level)))
}

func (g *globals) logOptions(level slog.Level) *slog.HandlerOptions {
	if g.Verbose {
		level = slog.LevelDebug
	}
	// JSON would give a struct its fields, and a duration in nanoseconds.
	return &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if named, ok := a.Value.Any().(fmt.Stringer); ok && a.Value.Kind() != slog.KindTime {
			a.Value = slog.StringValue(named.String())
		}
		return a
	}}
}

// load reads the settings, with the chosen agent first.
func (g *globals) load() (*configs.Config, error) {
	config, err := configs.Load(g.Config)
	if err != nil || g.Agent == "" {
		return config, err
	}
	return config.As(g.Agent)
}

// with opens the installation for the length of use.
func (g *globals) with(ctx context.Context, use func(*app.App) error) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	return open(ctx, config, g.logger(slog.LevelWarn), use)
}

func open(ctx context.Context, config *configs.Config, log *slog.Logger, use func(*app.App) error) error {
	a, err := app.Open(ctx, config, log)
	if err != nil {
		return err
	}
	return errors.Join(use(a), a.Close())
}

// apart moves config to a temporary data folder, for the length of use.
func apart(config *configs.Config, use func() error) error {
	dir, err := os.MkdirTemp("", "vikingbot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config.Apart(dir)
	return use()
}
