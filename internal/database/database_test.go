package database

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func openIn(t *testing.T, dir string) *DB {
	db, err := Open(t.Context(), dir)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	must(t, db.Write(t.Context(), exec("CREATE TABLE IF NOT EXISTS numbers (n INTEGER PRIMARY KEY)")))
	return db
}

func exec(query string, args ...any) func(Tx) error {
	return func(tx Tx) error { _, err := tx.Exec(query, args...); return err }
}

func insert(n int) func(Tx) error { return exec("INSERT INTO numbers VALUES ($1)", n) }

func numbers(t *testing.T, db *DB) []int {
	all, err := All(db, Value[int], "SELECT n FROM numbers ORDER BY n")
	must(t, err)
	return all
}

// stall holds up the writer until the call that it returns.
func stall(t *testing.T, db *DB) (release func()) {
	released := make(chan struct{})
	go func() { _ = db.Write(t.Context(), func(Tx) error { <-released; return nil }) }()
	synctest.Wait()
	return func() { close(released); synctest.Wait() }
}

func TestWritesShareACommitAndFailAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, failure := openIn(t, t.TempDir()), errors.New("no")
		release := stall(t, db)
		var errs [3]error
		var shared bool
		for n := range errs {
			go func() {
				errs[n] = db.Write(t.Context(), func(tx Tx) error {
					if err := insert(n)(tx); err != nil || n != 1 {
						return err
					}
					written, _ := Exists(tx, "SELECT 1 FROM numbers WHERE n = 0")
					committed, _ := Exists(db, "SELECT 1 FROM numbers WHERE n = 0")
					shared = shared || written && !committed
					return failure
				})
			}()
			synctest.Wait()
		}
		release()
		if got := numbers(t, db); !shared || errs != [3]error{nil, failure, nil} || !slices.Equal(got, []int{0, 2}) {
			t.Errorf("shared: %v, errors: %v, stored: %v", shared, errs, got)
		}
	})
}

func TestFullQueueHoldsWritersBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := openIn(t, t.TempDir())
		release := stall(t, db)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for n := range queueLength {
			go func() { _ = db.Write(ctx, insert(n)) }()
		}
		synctest.Wait()
		if err := db.Write(ctx, insert(-1)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a write past the bound gave %v", err)
		}
		release()
		if got := numbers(t, db); len(got) != queueLength || got[0] != 0 {
			t.Errorf("stored %v", got)
		}
		must(t, db.Close())
		if err := db.Write(t.Context(), insert(-1)); !errors.Is(err, ErrClosed) {
			t.Errorf("a write after Close gave %v", err)
		}
	})
}

func TestNewerSchemaIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	db := openIn(t, dir)
	must(t, db.Write(t.Context(), exec("UPDATE format SET version = 999")))
	must(t, db.Close())
	before, err := os.ReadFile(filepath.Join(dir, FileName))
	must(t, err)
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "newer vikingbot") {
		t.Errorf("got %v", err)
	}
	if after, _ := os.ReadFile(filepath.Join(dir, FileName)); !bytes.Equal(before, after) {
		t.Error("the file changed")
	}
}

func TestTwoHandlesShareOneFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b#c?%20 数据")
	if runtime.GOOS == "windows" {
		dir = t.TempDir()
	}
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			db := openIn(t, dir)
			for range 20 {
				must(t, db.Write(t.Context(), func(tx Tx) error {
					count, err := One(tx, Value[int], "SELECT COUNT(*) FROM numbers")
					return errors.Join(err, insert(count)(tx))
				}))
			}
		})
	}
	both.Wait()
	db := openIn(t, dir)
	must(t, errors.Join(db.Compact(t.Context()), db.Check(t.Context())))
	ids := make([]int64, 70)
	for i := range ids {
		ids[i] = int64(i)
	}
	if got, err := AllIn(db, Value[int], "SELECT n FROM numbers WHERE n", ids); len(got) != 40 {
		t.Errorf("stored %v, %v", got, err)
	}
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no file modes")
	}
	dir := filepath.Join(t.TempDir(), "bot")
	openIn(t, dir)
	for _, name := range []string{".", FileName, FileName + "-wal", FileName + "-shm"} {
		info, err := os.Stat(filepath.Join(dir, name))
		if must(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}

func TestAClosedDatabaseRefusesEverything(t *testing.T) {
	db := openIn(t, t.TempDir())
	must(t, db.Close())
	for i, err := range []error{db.Ping(), db.Flush(), db.Compact(t.Context()), db.Write(t.Context(), insert(1))} {
		if !errors.Is(err, ErrClosed) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
}
