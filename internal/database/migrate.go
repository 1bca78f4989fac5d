package database

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
)

//go:embed migrations/*.sql
var embedded embed.FS

// migrations holds files that are named for the format that they lead to. They
// run in the order of their names.
var migrations fs.FS = embedded

// A step is one of those files.
type step struct {
	format int64
	text   string
}

func steps() (all []step) {
	names, _ := fs.Glob(migrations, "migrations/*.sql") // the pattern is valid
	for _, name := range names {
		number, _, _ := strings.Cut(path.Base(name), "_")
		format, _ := strconv.ParseInt(number, 10, 64)
		text, _ := fs.ReadFile(migrations, name) // it is embedded
		all = append(all, step{format, string(text)})
	}
	return all
}

// newest is a format that stands for the latest that this release knows.
const newest = math.MaxInt64

// A dialect is what migrating needs to know of an engine.
type dialect struct {
	// installed selects whether the database holds our tables.
	installed string
	// spell translates a step from SQLite's spelling.
	spell func(string) string
}

// formatOf reads a database's format, which is zero for an empty one. It refuses
// that of a newer release.
func formatOf(number func(query string) (int64, error), d dialect) (int64, error) {
	if installed, err := number(d.installed); installed == 0 || err != nil {
		return 0, err
	}
	all := steps()
	format, err := number("SELECT version FROM format")
	if known := all[len(all)-1].format; format > known {
		return 0, fmt.Errorf("its format is version %d, and this release knows up to %d: use a newer vikingbot", format, known)
	}
	return format, err
}

// askNumber has formatOf read from q.
func askNumber(q Querier) func(string) (int64, error) {
	return func(query string) (int64, error) { return One(q, Value[int64], query) }
}

// migrate applies the steps that a database lacks of a format, all or none, and
// reports whether there were any. The caller keeps other processes from doing the same.
func migrate(ctx context.Context, pool *sql.DB, d dialect, format int64) (changed bool, err error) {
	stored, err := formatOf(func(query string) (n int64, err error) {
		err = pool.QueryRowContext(ctx, query).Scan(&n)
		return n, err
	}, d)
	script, reached := "", stored
	for _, s := range steps() {
		if s.format > stored && s.format <= format {
			script, reached = script+s.text+"\n", s.format
		}
	}
	if err != nil || reached == stored {
		return false, err
	}
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprint(d.spell(script), "UPDATE format SET version = ", reached)); err != nil {
		return false, errors.Join(err, tx.Rollback())
	}
	return true, tx.Commit()
}
