package main

import (
	"archive/zip"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/configs"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
)

var (
	writeFormat = flag.Bool("write-format", false, "keep a data folder of the current format in testdata/formats")
	releasing   = flag.Bool("release", false, "fail unless the current format is kept in testdata/formats")
)

// formatModel distils one decision, and keeps a note in a file.
func formatModel(t *testing.T) *modeltest.Server {
	return modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
		switch {
		case len(req.Tools) == 0 && strings.Contains(req.Last(), "demo moved"):
			return modeltest.Reply{Text: `{"patches":[{"op":"add","type":"decision","name":"demo","abstract":"The demo is on Friday.","cites":[1]}]}`}
		case len(req.Tools) == 0:
			return modeltest.Reply{Text: `{"patches":[]}`}
		case req.Messages[len(req.Messages)-1].Role == "tool":
			return modeltest.Reply{Text: "Result: " + req.Last()}
		case strings.Contains(req.Last(), "Read the note"):
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "read_file", Arguments: `{"path":"note.txt"}`}}}
		case strings.Contains(req.Last(), "Write a note"):
			return modeltest.Reply{Calls: []modeltest.Call{{Name: "write_file", Arguments: `{"path":"note.txt","content":"locker 17"}`}}}
		}
		return modeltest.Reply{Text: "Here at last."}
	})
}

func (s shell) dataDir() string { return filepath.Join(filepath.Dir(s.config), "bot") }

// fillFormat returns a backup, made beside a running gateway, of something of each kind that is stored.
func fillFormat(t *testing.T) string {
	s := newShell(t, apptest.WriteSettings(t, formatModel(t), apptest.Object{"database": nil}))
	if err := os.CopyFS(filepath.Join(s.dataDir(), "workspace", "shared"), os.DirFS(filepath.Dir(newShell(t, "").file("SOUL.md", "Speak in rhyme.")))); err != nil {
		t.Fatal(err)
	}
	s.pipe(configs.Morning, "import", "-")
	s.run("memory", "distil")
	s.run("memory", "add", s.file("handbook.md", "# Handbook\n\nExpenses are paid on the ninth."))
	s.run("cron", "add", "--name", "standup", "--cron", "0 9 1 1 *", "-m", "Call the standup")
	s.run("cron", "enable", "--disable", "1")
	s.run("key", "create", "ann")
	s.run("chat", "-m", "Write a note")

	// In debug mode a turn stays unfinished.
	text, _ := os.ReadFile(s.config)
	s.config = s.file("debug.conf", strings.Replace(string(text), `"bot":{`, `"bot":{"mode":"debug",`, 1))
	s.run("cron", "run", "--force", "1")
	_, stop := s.gateway()
	defer stop()
	standin.Await(t, "the turn to be queued", func() bool { return strings.Contains(s.run("status"), "1 unfinished turn") })
	path := filepath.Join(s.home, "format.zip")
	s.holds(s.run("backup", path), "3 files") // the persona, the note, and the record of which turn wrote that
	s.holds(s.fail("restore", "--force", path), "stop it first")
	return path
}

// useFormat checks all that fillFormat has stored.
func (s shell) useFormat(model *modeltest.Server) {
	s.holds(s.run("memory", "read", "viking://~/memories/decisions/demo.md"), "is on Friday", "Maya")
	s.holds(s.run("recall", "--room", "team", "What blocks the release, and when are expenses paid?"), "Chris", "payment migration", "the ninth")
	s.holds(s.run("cron", "--all", "--json"), "Call the standup")
	s.holds(s.run("key", "--json"), `"ann"`)
	greeting, _ := s.gateway()
	s.holds(s.run("chat", "-m", "Read the note"), "locker 17")
	s.holds(s.call(listeningAt(greeting)+"/bot/v1/sessions/cli", "", ""), "Write a note")
	if !slices.ContainsFunc(model.Requests(), func(r modeltest.Request) bool { return strings.Contains(r.System, "Speak in rhyme.") }) {
		s.Error("the persona is lost")
	}
	standin.Await(s, "the unfinished turn to end", func() bool {
		return strings.Contains(s.call(listeningAt(greeting)+"/bot/v1/sessions/cron", "", ""), "Here at last.")
	})
}

func TestEveryReleasedFormatUpgrades(t *testing.T) {
	t.Parallel()
	steps, _ := filepath.Glob("../../internal/database/migrations/*.sql")
	version, _, _ := strings.Cut(filepath.Base(steps[len(steps)-1]), "_")
	current, kept := fillFormat(t), filepath.Join("testdata", "formats", version+".zip")
	if *writeFormat {
		data, _ := os.ReadFile(current)
		if _ = os.MkdirAll(filepath.Dir(kept), 0o755); os.WriteFile(kept, data, 0o644) != nil {
			t.Fatal("could not write", kept)
		}
	}
	released, _ := filepath.Glob("testdata/formats/*.zip")
	if *releasing && !slices.Contains(released, kept) {
		t.Errorf("%s is missing: run this test with -write-format, and commit it", kept)
	}
	for _, path := range released {
		t.Run(filepath.Base(path), func(t *testing.T) {
			model := formatModel(t)
			s := newShell(t, apptest.WriteSettings(t, model, apptest.Object{"database": nil}))
			folder, err := zip.OpenReader(path)
			if err == nil {
				defer folder.Close()
				err = os.CopyFS(s.dataDir(), folder)
			}
			if err != nil {
				t.Fatal(err)
			}
			s.useFormat(model)
		})
	}
	databasetest.Each(t, func(t *testing.T) {
		model := formatModel(t)
		first, second := newShell(t, apptest.WriteSettings(t, nil, nil)), newShell(t, apptest.WriteSettings(t, model, nil))
		first.holds(first.run("restore", current), "Restored the database, 3 files")
		second.pipe(first.run("backup", "-"), "restore", "-")
		second.useFormat(model)
	})
}
