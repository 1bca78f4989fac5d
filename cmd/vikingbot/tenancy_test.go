package main

import (
	"os"
	"path/filepath"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
)

func TestTheDemoStartsNoOtherAgent(t *testing.T) {
	t.Parallel()
	s := newShell(t, apptest.WriteSettings(t, nil, apptest.Object{"accounts": apptest.Object{"hr": nil}}))
	// An agent whose persona cannot be read stops any installation that it is in.
	if err := os.MkdirAll(filepath.Join(s.dataDir(), "workspace", "agents", "hr", "default", "SOUL.md"), 0o700); err != nil {
		t.Fatal(err)
	}
	s.holds(s.fail("status"), "SOUL.md")
	s.holds(s.run("demo"), "demo moved to Friday")
}
