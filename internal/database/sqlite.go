package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	driver "modernc.org/sqlite"
)

// FileName is the database's name in the data folder.
const FileName = "vikingbot.db"

const sqliteReaders = 4

// Each commit empties the readers' caches of pages, so only the writer's is of much use.
const readerCache, writerCache = "cache_size(-256)", "cache_size(-2000)" // KiB

// sqlite is the engine of one file.
type sqlite struct {
	Querier
	path string
	pool *sql.DB

	// inUse is full while conn, the one connection that writes, is in use. Unlike a
	// mutex, it lets simulated time pass for a checkpoint that waits.
	inUse  chan struct{}
	conn   *sql.Conn
	writes *statements
}

// Open creates or upgrades the SQLite database in dir. It refuses one from a newer release.
func Open(ctx context.Context, dir string) (*DB, error) { return openFormat(ctx, dir, newest) }

func openFormat(ctx context.Context, dir string, format int64) (*DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	s, err := openSQLite(ctx, path, format)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &DB{s, startWriter(s)}, nil
}

func openSQLite(ctx context.Context, path string, format int64) (*sqlite, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Two first starts must not both create the schema.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	// SQLite would let everyone read a new file, and gives its log the same mode.
	// An existing one is not opened: closing it would drop this process's locks.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close() // nothing was written
	}

	_, _ = driver.Fdatasync(true) // as durable as fsync, which stays in use where this is missing
	pool, err := sql.Open("sqlite", sqliteSource(path, "journal_mode(WAL)", "synchronous(FULL)", "secure_delete(ON)", "journal_size_limit(33554432)", readerCache))
	if err != nil {
		return nil, err
	}
	if err := migrateSQLite(ctx, pool, format); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	pool.SetMaxOpenConns(sqliteReaders + 1)
	pool.SetMaxIdleConns(sqliteReaders + 1)
	conn, err := pool.Conn(ctx)
	if err == nil {
		_, err = conn.ExecContext(ctx, "PRAGMA "+writerCache)
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &sqlite{inUse: make(chan struct{}, 1), Querier: admitted{&statements{on: pool}, newTurnstile(sqliteReaders)}, path: path, pool: pool, conn: conn, writes: &statements{on: conn}}, nil
}

// sqliteSource is how the driver is told of an absolute path.
func sqliteSource(path string, pragmas ...string) string {
	query := url.Values{"_pragma": append([]string{"busy_timeout(60000)"}, pragmas...)}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}).String()
}

// migrateSQLite does not wait for the disk. An upgrade that a power cut undoes is
// made again, and the first write takes it to disk.
func migrateSQLite(ctx context.Context, pool *sql.DB, format int64) error {
	pool.SetMaxOpenConns(1) // the setting is one connection's
	if _, err := pool.ExecContext(ctx, "PRAGMA synchronous = NORMAL"); err != nil {
		return err
	}
	if _, err := migrate(ctx, pool, sqliteDialect, format); err != nil {
		return err
	}
	_, err := pool.ExecContext(ctx, "PRAGMA synchronous = FULL")
	return err
}

// SQLite's primary result codes.
const busy, locked, noMemory, readOnly, ioFailed, full, cannotOpen = 5, 6, 7, 8, 10, 13, 14

func passingOnSQLite(err error) bool {
	return hasCode(err, busy, locked, noMemory, readOnly, ioFailed, full, cannotOpen)
}

func hasCode(err error, codes ...int) bool {
	coded, ok := errors.AsType[interface {
		error
		Code() int
	}](err)
	return ok && slices.Contains(codes, coded.Code()&0xff)
}

func (s *sqlite) transact(change func(session) error) (err error) {
	s.inUse <- struct{}{}
	defer func() { <-s.inUse }()
	if err := s.writes.do("BEGIN IMMEDIATE", nil); err != nil {
		return fmt.Errorf("begin: %w", err)
	}
	defer func() {
		if err != nil {
			_ = s.writes.do("ROLLBACK", nil) // some failures have rolled back already
		}
	}()
	if err := change(s.writes); err != nil {
		return err
	}
	if err := s.writes.do("COMMIT", nil); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}

func (s *sqlite) snapshot(ctx context.Context, read func(Querier) error) error {
	tx, err := s.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it has only read
	return read(&statements{on: tx})
}

func (s *sqlite) urgent() Querier { return s }

func (s *sqlite) flush() error {
	s.inUse <- struct{}{}
	defer func() { <-s.inUse }()
	busy, err := One(s.writes, func(row Row) (busy bool, err error) {
		err = row.Scan(&busy, new(int), new(int))
		return busy, err
	}, "PRAGMA wal_checkpoint(TRUNCATE)")
	if err == nil && busy {
		return errors.New("another process is still reading the log")
	}
	return err
}

func (s *sqlite) compact(context.Context) error {
	s.inUse <- struct{}{}
	err := s.writes.do("VACUUM", nil)
	<-s.inUse
	if err != nil {
		return err
	}
	return s.flush()
}

func (s *sqlite) size() (int64, error) {
	info, err := os.Stat(s.path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (s *sqlite) check() error {
	verdict, err := One(s, Value[string], "PRAGMA quick_check(1)")
	if err == nil && verdict != "ok" {
		return fmt.Errorf("%s is damaged: %s", s.path, verdict)
	}
	return err
}

func (s *sqlite) close() (err error) {
	s.inUse <- struct{}{}
	defer func() { <-s.inUse }()
	for _, stmt := range s.writes.prepared.Range {
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return errors.Join(err, s.conn.Close(), s.pool.Close())
}

// statements prepares each query once.
type statements struct {
	on interface {
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
	prepared sync.Map
}

func (s *statements) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := s.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.on.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	if first, raced := s.prepared.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (s *statements) query(query string, args []any) (rows, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.Query(args...) //nolint:rowserrcheck // the caller checks
}

func (s *statements) exec(query string, args []any) (int64, error) {
	stmt, err := s.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (s *statements) do(query string, args []any) error {
	_, err := s.exec(query, args)
	return err
}
