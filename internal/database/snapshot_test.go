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

	older, err := database.ConnectFormat(t.Context(), address, 8)
	must(t, err)
	defer older.Close()
	do(t, older, "INSERT INTO reasons VALUES (1, 'kept')")
	must(t, database.Snapshot(t.Context(), "", address, folder))
	if got := column[int](t, older, "SELECT MAX(version_id) FROM goose_db_version"); got[0] != 8 {
		t.Errorf("the source is now of format %v", got)
	}
	copied, err := database.Open(t.Context(), folder)
	must(t, err)
	defer copied.Close()
	if got := column[int](t, copied, "SELECT message FROM reasons"); !slices.Equal(got, []int{1}) {
		t.Errorf("the copy holds %v", got)
	}

	do(t, older, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)")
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
