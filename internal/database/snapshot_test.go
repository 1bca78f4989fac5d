package database_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vikingbot/internal/database"
	"vikingbot/internal/standin/databasetest"
)

func TestASnapshotOfPostgresUpgradesNothing(t *testing.T) {
	address, folder := databasetest.PostgresURL(t, t.TempDir()), t.TempDir()
	refused := func(cause string) {
		t.Helper()
		if err := database.Snapshot(t.Context(), "", address, t.TempDir()); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	refused("holds nothing")

	older, err := database.Connect(t.Context(), address)
	must(t, err)
	format := database.BeNewer(t, "CREATE TABLE later (id INTEGER);")
	defer older.Close()
	do(t, older, "INSERT INTO reasons VALUES (1, 'kept')")
	must(t, database.Snapshot(t.Context(), "", address, folder))
	if got := column[int64](t, older, "SELECT version FROM format"); got[0] != format {
		t.Errorf("the source is now of format %v", got)
	}
	copied, err := database.Open(t.Context(), folder)
	must(t, err)
	defer copied.Close()
	if got := column[int](t, copied, "SELECT message FROM reasons"); !slices.Equal(got, []int{1}) {
		t.Errorf("the copy holds %v", got)
	}

	do(t, older, "UPDATE format SET version = 999")
	refused("newer vikingbot")
}

func TestInUseTellsAnIdleUserFromACrash(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	db, err := database.Open(t.Context(), dir)
	must(t, err)
	if !database.InUse(t.Context(), dir) {
		t.Error("an open database is not in use")
	}
	must(t, os.CopyFS(crashed, os.DirFS(dir)))
	must(t, db.Close())
	damaged := t.TempDir()
	for _, name := range []string{database.FileName, database.FileName + "-wal"} {
		must(t, os.WriteFile(filepath.Join(damaged, name), []byte(strings.Repeat("no database", 99)), 0o600))
	}
	for name, dir := range map[string]string{"closed": dir, "crashed": crashed, "damaged": damaged, "missing": t.TempDir()} {
		if database.InUse(t.Context(), dir) {
			t.Errorf("a %s database is in use", name)
		}
	}
}
