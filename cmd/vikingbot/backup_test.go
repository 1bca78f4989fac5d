package main

import (
	"os"
	"path/filepath"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/configs"
)

func TestABackupToABrokenPipeLeavesNoCopy(t *testing.T) {
	t.Parallel()
	s := newShell(t, apptest.WriteSettings(t, nil, nil))
	s.pipe(configs.Morning, "import", "-")
	reader, writer, err := os.Pipe()
	if err != nil || reader.Close() != nil {
		t.Fatal("no pipe:", err)
	}
	defer writer.Close()
	command := s.command("backup", "-")
	command.Stdout = writer
	err = command.Run()
	if left, _ := filepath.Glob(filepath.Join(s.dataDir(), ".backup-*")); err == nil || len(left) > 0 {
		t.Errorf("it ended with %v, and left %v", err, left)
	}
}
