package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"vikingbot/configs"
	"vikingbot/internal/database"
	"vikingbot/internal/standin/databasetest"
)

func TestMigrateMovesAnInstallation(t *testing.T) {
	t.Parallel()
	s := newShell(t, "")
	url := databasetest.PostgresURL(t, s.home)
	settings := func(workspace, url string) string {
		return s.file("ov.conf", fmt.Sprintf(`{"storage": {"workspace": %q}, "bot": {"gateway": {"port": 0}, "database": {"url": %q}}}`, filepath.Join(s.home, workspace), url))
	}
	s.config = settings("data", "")
	history := s.file("morning.jsonl", configs.Morning)
	s.run("import", history)
	question := []string{"recall", "--room", "team", "When is the demo?"}
	before := s.run(question...)
	s.holds(s.fail("migrate"), "set bot.database.url")
	_, stop := s.gateway()
	s.holds(s.fail("gateway"), "another vikingbot", "PostgreSQL")

	settings("data", url)
	s.holds(s.fail("migrate"), "stop it first")
	stop()
	s.holds(s.fail("gateway"), "vikingbot migrate")
	s.holds(s.fail("backup", filepath.Join(s.home, "backup.zip")), "vikingbot migrate")
	earlier := s.file("data/bot/vikingbot.db.moved", "precious")
	s.holds(s.fail("migrate"), "earlier move")
	idle, err := database.Open(t.Context(), filepath.Dir(earlier))
	if err = errors.Join(err, os.Remove(earlier)); err != nil {
		t.Fatal(err)
	}
	s.holds(s.fail("migrate"), "another program")
	if err := idle.Close(); err != nil {
		t.Fatal(err)
	}
	s.holds(s.run("migrate"), "Moved", "vikingbot.db.moved")
	if left, _ := filepath.Glob(filepath.Join(s.home, "data", "bot", "vikingbot.db-*")); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	if after := s.run(question...); after != before {
		t.Errorf("it recalled\n%s\nand now recalls\n%s", before, after)
	}
	s.holds(s.fail("migrate"), "nothing to move")
	s.run("import", history)
	s.holds(s.run("status"), "5 messages in 1 room", "not running")
	s.holds(s.run("chat", "--room", "team", "-m", "What is the release blocker?"), "payment migration")
	s.gateway()
	s.gateway()
	s.holds(s.run("status"), "Gateway:  http://127.0.0.1", "Replica: ")
	s.holds(s.run("chat", "-m", "What is the release blocker?"), "found nothing")
	s.run("demo")
	s.holds(s.run("status"), "in 2 rooms") // the demo keeps to itself

	settings("other", "")
	s.run("import", history)
	settings("other", url)
	s.holds(s.fail("migrate"), "nothing was moved", "not empty")
	if _, err := os.Stat(filepath.Join(s.home, "other", "bot", "vikingbot.db")); err != nil {
		t.Error(err)
	}
}
