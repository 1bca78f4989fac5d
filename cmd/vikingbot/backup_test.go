package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/configs"
	"vikingbot/internal/database"
	"vikingbot/internal/standin"
)

const scratchFolders = ".vikingbot-scratch-*"

func TestAKilledBackupsCopyIsSwept(t *testing.T) {
	t.Parallel()
	s := newShell(t, apptest.WriteSettings(t, nil, nil))
	// Text that does not compress fills the pipe, where the backup then waits.
	var history strings.Builder
	for range 10_000 {
		fmt.Fprintf(&history, `{"room":"team","speaker_id":"zed","time":"2027-01-04","text":%q}`+"\n", rand.Text())
	}
	s.pipe(configs.Morning+history.String(), "import", "-")
	copies := func() int {
		found, _ := filepath.Glob(filepath.Join(s.dataDir(), scratchFolders, database.FileName))
		return len(found)
	}
	stall := func() (kill func()) {
		command := s.command("backup", "-")
		out, err := command.StdoutPipe()
		if err = errors.Join(err, command.Start()); err == nil {
			_, err = io.ReadFull(out, make([]byte, 8192))
		}
		if err != nil || copies() != 1 {
			t.Fatalf("%d copies: %v", copies(), err)
		}
		return func() { _ = errors.Join(command.Process.Kill(), command.Wait()) }
	}
	kill := stall()
	if s.run("memory", "erase", "import:maya", "--yes"); copies() != 1 {
		t.Error("a running backup lost its copy")
	}
	kill()
	if s.run("memory", "erase", "import:chris", "--yes"); copies() != 0 {
		t.Error("erasing left the copy")
	}
	s.gateway()
	stall()()
	standin.Await(t, "the gateway to sweep", func() bool { return copies() == 0 })
}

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
	if left, _ := filepath.Glob(filepath.Join(s.dataDir(), scratchFolders)); err == nil || len(left) > 0 {
		t.Errorf("it ended with %v, and left %v", err, left)
	}
}
