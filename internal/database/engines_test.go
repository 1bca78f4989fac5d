package database_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"vikingbot/internal/database"
	"vikingbot/internal/standin/databasetest"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, url string) *database.DB {
	t.Helper()
	db, err := database.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func do(t *testing.T, db *database.DB, query string, args ...any) {
	t.Helper()
	must(t, db.Write(t.Context(), func(tx database.Tx) error { return tx.Do(query, args...) }))
}

func column[T any](t *testing.T, db *database.DB, query string) []T {
	t.Helper()
	all, err := database.All(db, database.Value[T], query)
	must(t, err)
	return all
}

// count has no effect twice over if it is made twice: it adds a row each time.
func count(tx database.Tx) error {
	n, err := database.One(tx, database.Value[int], "SELECT COUNT(*) FROM forgotten")
	return errors.Join(err, tx.Do("INSERT INTO forgotten VALUES ($1)", n))
}

func TestTransactionsAreSerialAcrossProcesses(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		dir := t.TempDir()
		var all sync.WaitGroup
		for range 3 { // which also race to create the tables
			all.Go(func() {
				db := databasetest.OpenIn(t, dir)
				for range 30 {
					must(t, db.Write(t.Context(), count))
				}
			})
		}
		all.Wait()
		db := databasetest.OpenIn(t, dir)
		must(t, errors.Join(db.Compact(t.Context()), db.Check(t.Context()), db.Ping()))
		if got := column[int](t, db, "SELECT message FROM forgotten"); len(got) != 90 {
			t.Errorf("stored %v", got)
		}
	})
}

func TestAFailedStatementFailsItsTransaction(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		db := databasetest.Open(t)
		err := db.Write(t.Context(), func(tx database.Tx) error {
			for _, n := range []int{1, 1, 2} {
				_ = tx.Do("INSERT INTO forgotten VALUES ($1)", n)
			}
			return nil
		})
		must(t, db.Write(t.Context(), count))
		if got := column[int](t, db, "SELECT message FROM forgotten"); err == nil || database.Passing(err) || !slices.Equal(got, []int{0}) {
			t.Errorf("stored %v, with the error %v", got, err)
		}
	})
}

func TestValuesMeanTheSameOnBoth(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		db := databasetest.Open(t)
		names := []string{"B", "a", "z", "é", "长"}
		for _, name := range names {
			do(t, db, "INSERT INTO manners VALUES (NULLIF($1, 0), $2, $3)", int64(1)<<40, name, 0)
		}
		if got := column[string](t, db, "SELECT name FROM manners WHERE room > 4294967296 ORDER BY name"); !slices.Equal(got, names) {
			t.Errorf("got %q", got)
		}
		do(t, db, "INSERT INTO reasons VALUES (1, $1)", "a\x00b\xff")
		if got := column[string](t, db, "SELECT reason FROM reasons")[0]; !strings.HasPrefix(got, "a") || !strings.Contains(got, "b") {
			t.Errorf("got %q", got)
		}
	})
}

func TestCutConnectionsNeitherLoseNorRepeatAWrite(t *testing.T) {
	address := databasetest.PostgresURL(t, t.TempDir())
	var mu sync.Mutex
	var dice *rand.Rand
	var cuts int
	db := connect(t, databasetest.Relay(t, address, func(net.Addr, []byte) databasetest.Fate {
		mu.Lock()
		defer mu.Unlock()
		if dice == nil || dice.IntN(12) > 0 {
			return databasetest.Passed
		}
		cuts++
		return databasetest.Fate(1 + dice.IntN(3))
	}))
	do(t, db, "INSERT INTO erasures VALUES (1, 0, 0)")
	mu.Lock()
	dice = rand.New(rand.NewPCG(1, 2))
	mu.Unlock()
	made := 0
	for i := range 150 {
		err := db.Write(t.Context(), func(tx database.Tx) error {
			if i%2 == 0 { // the others are sent whole, with their commit
				_, _ = database.Exists(tx, "SELECT 1")
			}
			return tx.Do("UPDATE erasures SET count = count + 1")
		})
		if err == nil {
			made++
		} else if !database.Passing(err) {
			t.Fatal(err)
		}
	}
	direct := connect(t, address)
	do(t, direct, "SELECT 1")
	mu.Lock()
	defer mu.Unlock()
	if got := column[int](t, direct, "SELECT count FROM erasures")[0]; got != made || cuts < 10 {
		t.Errorf("%d writes were said to be made, and %d were, after %d cuts", made, got, cuts)
	}
}

func TestARestartIsSurvived(t *testing.T) {
	server := databasetest.NewServer(t)
	db := connect(t, server.URL)
	must(t, errors.Join(db.Write(t.Context(), count), db.Ping(), server.Crash(), server.Start(), db.Ping(), db.Write(t.Context(), count)))
	must(t, server.Stop())
	if read := db.Ping(); !database.Passing(read) {
		t.Errorf("without the server, a read gave %v", read)
	}
	if written := db.Write(t.Context(), func(tx database.Tx) error { return count(tx) }); !database.Passing(written) {
		t.Errorf("without the server, a write gave %v", written)
	}
	must(t, errors.Join(server.Start(), db.Write(t.Context(), count)))
	if got := column[int](t, db, "SELECT message FROM forgotten"); len(got) != 3 {
		t.Errorf("stored %v", got)
	}
}

func TestAStalledTransactionIsEndedAndRunAgain(t *testing.T) {
	address := databasetest.PostgresURL(t, t.TempDir())
	paused, other := connect(t, address+"&idle_in_transaction_session_timeout=200ms"), connect(t, address)
	do(t, paused, "SELECT 1")
	var stalled atomic.Bool
	must(t, paused.Write(t.Context(), func(tx database.Tx) error {
		err := count(tx)
		if !stalled.Swap(true) {
			must(t, other.Write(t.Context(), count))
		}
		return err
	}))
	if got := column[int](t, other, "SELECT message FROM forgotten ORDER BY message"); !slices.Equal(got, []int{0, 1}) {
		t.Errorf("stored %v", got)
	}
}

func TestThePlannerKeepsNoWords(t *testing.T) {
	db := connect(t, databasetest.PostgresURL(t, t.TempDir()))
	do(t, db, "INSERT INTO reasons VALUES (1, 'zanzibar'), (2, 'zanzibar')")
	must(t, db.Compact(t.Context()))
	if got := column[string](t, db, "SELECT attname::text FROM pg_stats WHERE schemaname = current_schema() AND tablename = 'reasons'"); !slices.Equal(got, []string{"message"}) {
		t.Errorf("it has sampled %q", got)
	}
}

func TestPostgresRefusals(t *testing.T) {
	address := databasetest.PostgresURL(t, t.TempDir())
	do(t, connect(t, address), "UPDATE format SET version = 999")
	for address, want := range map[string]string{
		address:                                  "newer vikingbot",
		"postgres://me:hunter2@127.0.0.1:port/x": "bot.database.url",
		"postgres://me:hunter2@/x?host=" + url.QueryEscape(t.TempDir()):    `the database "x"`,
		"postgres://me:/hunter2@db/x?host=" + url.QueryEscape(t.TempDir()): "%2F",
	} {
		if _, err := database.Connect(t.Context(), address); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCopyGoesBothWays(t *testing.T) {
	open := func() *database.DB {
		db, err := database.Open(t.Context(), t.TempDir())
		must(t, err)
		t.Cleanup(func() { must(t, db.Close()) })
		return db
	}
	first, second, third := open(), connect(t, databasetest.PostgresURL(t, t.TempDir())), open()
	const petition = "INSERT INTO petitions (account, agent, kind, peers, turn, time) VALUES ('a', 'b', '长', '', 0, 0)"
	for i := range 600 {
		do(t, first, "INSERT INTO files VALUES ($1, 0, $2)", int64(i)<<32, []byte(strings.Repeat("\x00\xff", i)))
	}
	do(t, first, "INSERT INTO feedback VALUES (1, 'maya', 'rating', 0.1, 'it''s', 2)")
	do(t, first, "INSERT INTO members VALUES (1, 2, TRUE, 3), (1, 3, FALSE, 3)")
	do(t, first, petition)
	do(t, first, petition)
	do(t, first, "DELETE FROM petitions WHERE id = 2")
	describe := func(db *database.DB) string {
		return fmt.Sprint(column[string](t, db, "SELECT id FROM installation"), column[[]byte](t, db, "SELECT data FROM files ORDER BY message"),
			column[float64](t, db, "SELECT score FROM feedback"), column[int](t, db, "SELECT peer FROM members WHERE present"))
	}
	for _, pair := range [][2]*database.DB{{first, second}, {second, third}} {
		copied, err := database.Copy(t.Context(), pair[0], pair[1])
		if must(t, err); copied.Rows != 605 || describe(pair[1]) != describe(first) {
			t.Errorf("copied %+v, and it differs: %v", copied, describe(pair[1]) != describe(first))
		}
	}
	for _, db := range []*database.DB{second, third} {
		if _, err := database.Copy(t.Context(), open(), db); !errors.Is(err, database.ErrNotEmpty) || describe(db) != describe(first) {
			t.Errorf("a copy over data gave %v", err)
		}
		if do(t, db, petition); !slices.Equal(column[int](t, db, "SELECT id FROM petitions ORDER BY id"), []int{1, 3}) {
			t.Error("an ID was given again")
		}
	}
}
