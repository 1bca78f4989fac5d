package database

import (
	"embed"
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
func formatOf(q Querier, d dialect) (int64, error) {
	if installed, err := One(q, Value[int64], d.installed); installed == 0 || err != nil {
		return 0, err
	}
	all := steps()
	format, err := One(q, Value[int64], "SELECT version FROM format")
	if known := all[len(all)-1].format; format > known {
		return 0, fmt.Errorf("its format is version %d, and this release knows up to %d: use a newer vikingbot", format, known)
	}
	return format, err
}

// upgrading returns the transaction that applies the steps which a database lacks
// of a format, or nothing. The caller keeps other processes from doing the same.
func upgrading(q Querier, d dialect, format int64) (script string, err error) {
	stored, err := formatOf(q, d)
	reached := stored
	for _, s := range steps() {
		if s.format > stored && s.format <= format {
			script, reached = script+s.text+"\n", s.format
		}
	}
	if err != nil || reached == stored {
		return "", err
	}
	return fmt.Sprintf("BEGIN; %s UPDATE format SET version = %d; COMMIT; ", d.spell(script), reached), nil
}
