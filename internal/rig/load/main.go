//go:build linux

// Command load measures a gateway under load: VikingBot, built from this
// source, or any other that it is given. See docs/performance.md.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"vikingbot/internal/rig"
)

type measureCommand struct {
	rig.Options
	Config  string   `type:"existingfile" help:"Settings template for $$RIG_CONFIG. Default: VikingBot's."`
	Command []string `arg:"" optional:"" help:"The gateway's command line, after --. Default: VikingBot, built afresh."`
}

func (c *measureCommand) Run(ctx context.Context) (err error) {
	subject := rig.Subject{Command: c.Command, Template: rig.Settings, Extension: cmp.Or(filepath.Ext(c.Config), ".json")}
	if c.Config != "" {
		if subject.Template, err = os.ReadFile(c.Config); err != nil {
			return err
		}
	}
	if len(c.Command) == 0 {
		dir, err := os.MkdirTemp("", "rig-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		build := exec.CommandContext(ctx, "go", "build", "-o", dir, "vikingbot/cmd/vikingbot")
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // as a release is built
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build vikingbot: %w\n%s", err, out)
		}
		subject.Command = []string{filepath.Join(dir, "vikingbot"), "gateway", "--config", "${RIG_CONFIG}"}
		c.Label = cmp.Or(c.Label, "vikingbot")
	}
	return rig.Run(ctx, subject, c.Options, os.Stdout)
}

type echoCommand struct {
	Prompt uint16 `help:"Bytes of system prompt in each model call."`
}

func (c *echoCommand) Run(ctx context.Context) error { return rig.Echo(ctx, int(c.Prompt)) }

func main() {
	debug.SetGCPercent(400) // The rig shares its cores with the gateway, and has memory to spare.
	var cli struct {
		Measure measureCommand `cmd:"" default:"withargs" help:"Run scenarios, and print a line of JSON for each."`
		Echo    echoCommand    `cmd:"" help:"Be the least that a gateway can be, which shows the rig's own ceiling."`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parsed := kong.Parse(&cli, kong.Name("load"), kong.Vars{"scenarios": strings.Join(rig.Scenarios(), ", ")}, kong.BindTo(ctx, (*context.Context)(nil)))
	parsed.FatalIfErrorf(parsed.Run())
}
