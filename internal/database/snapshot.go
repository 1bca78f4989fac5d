package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Snapshot writes what the database of OpenAt holds at one moment as a SQLite
// file in the folder into, and reads that back for damage. Others may write
// meanwhile. The database is not upgraded, so an older release can still
// use both it and the copy.
func Snapshot(ctx context.Context, dir, url, into string) error {
	if url == "" {
		return snapshotFile(ctx, filepath.Join(dir, FileName), filepath.Join(into, FileName))
	}
	from, err := connectFormat(ctx, url, asItIs)
	if err != nil {
		return err
	}
	err = from.engine.snapshot(ctx, func(source Querier) error {
		format, err := formatOf(source, postgresDialect)
		if format == 0 {
			return cmp.Or(err, errors.New("it holds nothing of vikingbot's"))
		}
		to, err := openFormat(ctx, into, format)
		if err != nil {
			return err
		}
		_, err = copySnapshot(ctx, from.engine, source, to)
		return errors.Join(err, to.Close())
	})
	if err = errors.Join(err, from.Close()); err != nil {
		return fmt.Errorf("copy the database at bot.database.url: %w", err)
	}
	return nil
}

// CheckEmpty returns ErrNotEmpty if Copy would, for the PostgreSQL database at
// url. It neither creates nor upgrades anything there.
func CheckEmpty(ctx context.Context, url string) error {
	db, err := connectFormat(ctx, url, asItIs)
	if err != nil {
		return err
	}
	defer db.Close()
	if installed, err := One(db, Value[int64], postgresDialect.installed); installed == 0 {
		return err
	}
	tables, err := tablesOf(db, db.engine)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if t.name == "installation" || !creates(t.name) { // the schema may hold others' tables too
			continue
		}
		if used, err := Exists(db, `SELECT 1 FROM "`+t.name+`" LIMIT 1`); err != nil || used {
			return cmp.Or(err, ErrNotEmpty)
		}
	}
	return nil
}

// creates reports whether a migration makes a table.
func creates(table string) bool {
	return slices.ContainsFunc(steps(), func(s step) bool { return strings.Contains(s.text, "CREATE TABLE "+table+" (") })
}

func snapshotFile(ctx context.Context, from, to string) error {
	if _, err := os.Stat(from); err != nil {
		return err
	}
	to, err := filepath.Abs(to)
	if err == nil {
		err = os.WriteFile(to, nil, 0o600) // SQLite would let everyone read it
	}
	if err != nil {
		return err
	}
	err = withFile(from, func(c *connection) error {
		_, err := c.run(ctx, "VACUUM INTO $1", to)
		return err
	})
	if err == nil {
		err = withFile(to, func(c *connection) error {
			_, err := formatOf(c, sqliteDialect)
			return errors.Join(err, checkFile(c, "the copy"))
		})
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", from, err)
	}
	return nil
}

// InUse reports whether anything has the SQLite database in dir open, even idly.
func InUse(ctx context.Context, dir string) bool {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path + "-wal"); err != nil { // the last to close it removes that
		return false
	}
	return hasCode(withFile(path, func(c *connection) error {
		_, err := c.run(ctx, "PRAGMA busy_timeout = 250; PRAGMA locking_mode = EXCLUSIVE; SELECT count(*) FROM sqlite_schema")
		return err
	}), busy)
}
