// Package databasetest gives tests a fresh database of either kind.
//
// A test gets SQLite, unless it runs under the "postgres" half of Each or
// VIKINGBOT_TEST_DATABASE is "postgres". That variable puts any suite on
// PostgreSQL, which finds the queries that only SQLite takes.
package databasetest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"vikingbot/internal/database"
	"vikingbot/internal/standin"
)

// Each runs a test once on each kind of database.
func Each(t *testing.T, test func(t *testing.T)) {
	t.Run("sqlite", test)
	t.Run("postgres", test)
}

// OnPostgres reports which kind of database a test gets.
func OnPostgres(tb testing.TB) bool {
	path := strings.Split(tb.Name(), "/")
	return slices.Contains(path, "postgres") || os.Getenv("VIKINGBOT_TEST_DATABASE") == "postgres" && !slices.Contains(path, "sqlite")
}

// Open returns an empty database that lasts as long as the test.
func Open(tb testing.TB) *database.DB {
	tb.Helper()
	return OpenIn(tb, tb.TempDir())
}

// OpenIn opens the database of a data folder: the same one each time. It is
// closed at the test's end, if not before.
func OpenIn(tb testing.TB, dir string) *database.DB {
	tb.Helper()
	db, err := database.OpenAt(tb.Context(), dir, URL(tb, dir))
	standin.Must(tb, err)
	tb.Cleanup(func() { standin.Must(tb, db.Close()) })
	return db
}

// blank is the file of an empty SQLite database, once Furnish has made one.
var blank struct {
	once sync.Once
	file []byte
}

// Furnish puts an empty SQLite database in a new data folder, which is much
// quicker than to make its tables. On PostgreSQL it does nothing.
func Furnish(tb testing.TB, dir string) {
	tb.Helper()
	if OnPostgres(tb) {
		return
	}
	blank.once.Do(func() {
		first := tb.TempDir()
		db, err := database.Open(tb.Context(), first)
		standin.Must(tb, err)
		standin.Must(tb, db.Close())
		blank.file, err = os.ReadFile(filepath.Join(first, database.FileName))
		standin.Must(tb, err)
	})
	standin.Must(tb, os.MkdirAll(dir, 0o700))
	standin.Must(tb, os.WriteFile(filepath.Join(dir, database.FileName), blank.file, 0o600))
}

// URL is the bot.database.url for a data folder, which is empty for SQLite.
func URL(tb testing.TB, dir string) string {
	tb.Helper()
	if !OnPostgres(tb) {
		return ""
	}
	return PostgresURL(tb, dir)
}

// common is the server of all of this process's tests. It does not sync.
var common = sync.OnceValues(func() (*Server, error) { return start("-c fsync=off") })

// PostgresURL is that of a data folder's own schema, whatever kind the test gets.
func PostgresURL(tb testing.TB, dir string) string {
	tb.Helper()
	standin.Program(tb, "initdb")
	server, err := common()
	standin.Must(tb, err)
	conn, err := pgx.Connect(context.Background(), server.URL)
	standin.Must(tb, err)
	defer conn.Close(context.Background())
	schema := fmt.Sprintf("test_%.12x", sha256.Sum256([]byte(dir)))
	_, err = conn.Exec(context.Background(), "SELECT pg_advisory_xact_lock(0); CREATE SCHEMA IF NOT EXISTS "+schema)
	standin.Must(tb, err)
	return server.URL + "&search_path=" + schema
}

// Rows is the text of all that PostgreSQL holds for a data folder. On SQLite it
// is empty, since the folder's own files can be searched.
func Rows(tb testing.TB, dir string) string {
	tb.Helper()
	if !OnPostgres(tb) {
		return ""
	}
	conn, err := pgx.Connect(context.Background(), PostgresURL(tb, dir)+"&bytea_output=escape")
	standin.Must(tb, err)
	defer conn.Close(context.Background())
	collect := func(query string) []string {
		rows, _ := conn.Query(context.Background(), query) // rows has the error too
		all, err := pgx.CollectRows(rows, pgx.RowTo[string])
		standin.Must(tb, err)
		return all
	}
	tables := collect("SELECT format('SELECT t::text FROM %I t', tablename) FROM pg_tables WHERE schemaname = current_schema()")
	return strings.Join(collect(strings.Join(tables, " UNION ALL ")), "\n")
}
