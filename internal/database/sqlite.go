package database

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	modernc "modernc.org/sqlite"
)

// FileName is the database's name in the data folder.
const FileName = "vikingbot.db"

// sqlite is the engine of one file.
type sqlite struct {
	*readers
	// inUse is full while writes, the one connection that does, is in use. Unlike a
	// mutex, it lets simulated time pass for a checkpoint that waits.
	inUse  chan struct{}
	writes *connection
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

	_, _ = modernc.Fdatasync(true) // as durable as fsync, which stays in use where this is missing
	// Migrating does not wait for the disk. An upgrade that a power cut undoes is made
	// again, and the first write takes it to disk.
	writes, err := dial(path, "journal_mode(WAL)", "synchronous(NORMAL)", "secure_delete(ON)", "journal_size_limit(33554432)")
	if err != nil {
		return nil, err
	}
	script, err := upgrading(writes, sqliteDialect, format)
	if err == nil {
		_, err = writes.run(ctx, script+"PRAGMA synchronous = FULL")
	}
	if err != nil {
		return nil, errors.Join(err, writes.close())
	}
	return &sqlite{newReaders(path), make(chan struct{}, 1), writes}, nil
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

func (s *sqlite) snapshot(_ context.Context, read func(Querier) error) error {
	return withFile(s.path, func(c *connection) error {
		if err := c.do("BEGIN", nil); err != nil {
			return err
		}
		return read(c)
	})
}

// withFile opens a SQLite file as it is, for the length of use.
func withFile(path string, use func(*connection) error) error {
	c, err := dial(path)
	if err != nil {
		return err
	}
	return errors.Join(use(c), c.close())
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

func (s *sqlite) check() error { return checkFile(s, s.path) }

func checkFile(q Querier, name string) error {
	verdict, err := One(q, Value[string], "PRAGMA quick_check(1)")
	if err == nil && verdict != "ok" {
		return fmt.Errorf("%s is damaged: %s", name, verdict)
	}
	return err
}

func (s *sqlite) close() error {
	s.inUse <- struct{}{}
	defer func() { <-s.inUse }()
	return errors.Join(s.readers.close(), s.writes.close())
}
