// Package apptest runs a whole bot inside a test, from a settings file.
package apptest

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
)

// Object is a JSON object of settings.
type Object = map[string]any

// Channel is a stand-in's entry for bot.channels: open to everyone and unpaced,
// unless overrides say otherwise.
func Channel(tb testing.TB, platform interface{ Settings() string }, overrides Object) Object {
	tb.Helper()
	entry := Object{"allow_from": []string{"*"}, "pacing": false}
	if err := json.Unmarshal([]byte(platform.Settings()), &entry); err != nil {
		tb.Fatal(err)
	}
	maps.Copy(entry, overrides)
	return entry
}

// WriteSettings writes a settings file with its own data folder and any free
// port, and returns its path. model may be nil; bot holds more keys under "bot".
func WriteSettings(tb testing.TB, model *modeltest.Server, bot Object) (path string) {
	tb.Helper()
	for _, key := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY"} {
		_ = os.Unsetenv(key) // a developer's own key must not be spent
	}
	section := Object{"gateway": Object{"port": 0}, "timezone": "UTC"}
	if model != nil {
		section["agents"] = Object{"provider": "openai", "model": "scripted", "api_key": "test-key", "api_base": model.URL}
	}
	dir := tb.TempDir()
	if url := databasetest.URL(tb, filepath.Join(dir, "bot")); url != "" {
		section["database"] = Object{"url": url}
	}
	maps.Copy(section, bot)
	text, err := json.Marshal(Object{"storage": Object{"workspace": dir}, "bot": section})
	if path = filepath.Join(dir, "ov.conf"); err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// A Bot is an installation that a test can start and stop. Its App is replaced
// at each Open.
type Bot struct {
	*app.App
	// Path is its settings file.
	Path string

	tb   testing.TB
	log  lockedBuffer
	stop func()
}

// Start is Open and Run on new settings.
func Start(tb testing.TB, model *modeltest.Server, bot Object) *Bot {
	tb.Helper()
	b := Open(tb, WriteSettings(tb, model, bot))
	b.Run()
	return b
}

// Open opens the installation of a settings file until the test ends. Its log
// is shown if the test fails.
func Open(tb testing.TB, path string) *Bot {
	tb.Helper()
	b := &Bot{Path: path, tb: tb}
	b.open()
	tb.Cleanup(func() {
		if b.Stop(); tb.Failed() {
			tb.Log(b.Logged())
		}
	})
	return b
}

func (b *Bot) open() {
	b.tb.Helper()
	config, err := configs.Load(b.Path)
	if err == nil {
		b.App, err = app.Open(b.tb.Context(), config, slog.New(slog.NewTextHandler(&b.log, nil)))
	}
	if err != nil {
		b.tb.Fatal(err)
	}
	b.stop = func() {}
}

// Run runs the bot until Stop, and returns at once.
func (b *Bot) Run() {
	ctx, cancel := context.WithCancel(context.WithoutCancel(b.tb.Context()))
	ended, running := make(chan error, 1), b.App
	go func() { ended <- running.Run(ctx) }()
	b.stop = func() {
		if cancel(); <-ended != nil {
			b.tb.Error("the bot did not run")
		}
	}
}

// Stop shuts the bot down and closes it.
func (b *Bot) Stop() {
	if b.stop == nil {
		return
	}
	b.stop()
	if b.stop = nil; b.Close() != nil {
		b.tb.Error("the bot did not close")
	}
}

// Restart stops the bot if it runs, and runs it afresh on the same data.
func (b *Bot) Restart() {
	b.tb.Helper()
	b.Stop()
	b.open()
	b.Run()
}

// AwaitConnected returns once every channel is.
func (b *Bot) AwaitConnected() {
	b.tb.Helper()
	standin.Await(b.tb, "the channels to connect", func() bool { return gateway.Healthy(b.Gateway.Channels()) })
}

// AwaitIdle returns once no turn is unfinished.
func (b *Bot) AwaitIdle() {
	b.tb.Helper()
	standin.Await(b.tb, "the turns to finish", func() bool {
		backlogs, err := b.Journal.Backlogs()
		return err == nil && len(backlogs) == 0
	})
}

// Logged is all that the bot has logged, across restarts.
func (b *Bot) Logged() string {
	b.log.mu.Lock()
	defer b.log.mu.Unlock()
	return b.log.text.String()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *lockedBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}
