package apptest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/configs"
	"vikingbot/sandbox"
)

// settingsVariable makes the test binary a bot, with the settings file that it names.
const settingsVariable = "VIKINGBOT_TEST_SETTINGS"

// Init must be the first call of TestMain where a test uses RunApart. In the
// process that RunApart starts, it does not return.
func Init() {
	sandbox.Init()
	if path := os.Getenv(settingsVariable); path != "" {
		fmt.Fprintln(os.Stderr, "the bot ended:", runUntilOrphaned(path))
		os.Exit(1)
	}
}

func runUntilOrphaned(path string) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	config, err := configs.Load(path)
	if err != nil {
		return err
	}
	bot, err := app.Open(ctx, config, slog.Default())
	if err != nil {
		return err
	}
	return bot.Run(ctx)
}

// RunApart runs the installation in a process of its own, until kill sends it
// SIGKILL or the test ends. Its log is shown if the test fails.
func (b *Bot) RunApart() (kill func()) {
	b.tb.Helper()
	var log bytes.Buffer
	process := exec.Command(os.Args[0])
	process.Env, process.Stderr = append(os.Environ(), settingsVariable+"="+b.Path), &log
	_, err := process.StdinPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		b.tb.Fatal(err)
	}
	kill = sync.OnceFunc(func() { _, _ = process.Process.Kill(), process.Wait() }) // Wait reports the signal.
	b.tb.Cleanup(func() {
		if kill(); b.tb.Failed() {
			b.tb.Log(&log)
		}
	})
	return kill
}
