package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
)

// Snapshot writes what the database of OpenAt holds at one moment as a SQLite
// file in the folder into, and reads that back for damage. Others may write
// meanwhile. A SQLite database is not upgraded, so an older release can still
// use both it and the copy.
func Snapshot(ctx context.Context, dir, url, into string) error {
	if url == "" {
		return snapshotFile(ctx, filepath.Join(dir, FileName), filepath.Join(into, FileName))
	}
	from, err := Connect(ctx, url)
	if err != nil {
		return err
	}
	to, err := Open(ctx, into)
	if err == nil {
		_, err = Copy(ctx, from, to)
		err = errors.Join(err, to.Close())
	}
	return errors.Join(err, from.Close())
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
	err = withFile(from, func(pool *sql.DB) error {
		_, err := pool.ExecContext(ctx, "VACUUM INTO $1", to)
		return err
	})
	if err == nil {
		err = withFile(to, func(pool *sql.DB) error {
			_, _, err := plan(ctx, goose.DialectSQLite3, pool, migrations)
			return errors.Join(err, (&sqlite{statements: &statements{on: pool}, path: "the copy"}).check())
		})
	}
	if err != nil {
		return fmt.Errorf("copy %s: %w", from, err)
	}
	return nil
}

// withFile opens a SQLite file as it is, for the length of use.
func withFile(path string, use func(*sql.DB) error) error {
	pool, err := sql.Open("sqlite", sqliteSource(path))
	if err != nil {
		return err
	}
	return errors.Join(use(pool), pool.Close())
}
