package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"vikingbot/configs"
	"vikingbot/internal/database"
	"vikingbot/internal/journal"
	"vikingbot/internal/replica"
	"vikingbot/internal/scratch"
)

// sqliteFiles are the database, last, and what SQLite may keep beside it.
var sqliteFiles = []string{database.FileName + "-wal", database.FileName + "-shm", database.FileName}

// Restore makes a backup the installation's data, which nothing may use
// meanwhile. It changes nothing until the whole backup has been read and found
// sound. With replace, what the data folder held is moved aside; a PostgreSQL
// database must always be empty.
func Restore(ctx context.Context, config *configs.Config, from *os.File, replace bool) (report Report, err error) {
	incoming, outgoing := []string{workspace}, []string{workspace}
	if config.DatabaseURL == "" {
		incoming, outgoing = append(incoming, database.FileName), append(outgoing, sqliteFiles...)
	} else if err := database.CheckEmpty(ctx, config.DatabaseURL); err != nil {
		return report, explain(err)
	}
	outgoing = slices.DeleteFunc(outgoing, func(name string) bool {
		_, err := os.Lstat(filepath.Join(config.DataDir, name))
		return errors.Is(err, fs.ErrNotExist)
	})
	if len(outgoing) > 0 && !replace {
		return report, fmt.Errorf("%s holds data already; --force moves that aside", config.DataDir)
	}
	staged, remove, err := scratch.Make(config.DataDir)
	if err != nil {
		return report, err
	}
	defer remove()
	if report, err = stage(ctx, from, staged); err != nil {
		return report, err
	}

	var moved moves
	if len(outgoing) > 0 {
		if report.Replaced, err = os.MkdirTemp(config.DataDir, time.Now().Format("replaced-2006-01-02-")); err != nil {
			return report, err
		}
		err = moved.move(config.DataDir, report.Replaced, outgoing)
	}
	if err == nil {
		err = moved.move(staged, config.DataDir, incoming)
	}
	if err == nil && config.DatabaseURL != "" {
		err = upload(ctx, staged, config.DatabaseURL)
	}
	if err != nil {
		err = errors.Join(err, moved.undo())
		_ = os.Remove(report.Replaced) // unless something is left in it
	}
	return report, err
}

// stage makes a backup a data folder in the current format.
func stage(ctx context.Context, from *os.File, folder string) (Report, error) {
	if info, err := from.Stat(); err == nil && info.IsDir() {
		return Report{}, errNoBackup
	} else if err != nil || !info.Mode().IsRegular() { // a zip is read from its end
		spool, err := os.CreateTemp(folder, "")
		if err != nil {
			return Report{}, err
		}
		defer spool.Close()
		if _, err := io.Copy(spool, interruptible{ctx, from}); err != nil {
			return Report{}, err
		}
		from = spool
	}
	report, err := unpack(ctx, from, folder)
	if err != nil {
		return report, err
	}
	db, err := database.Open(ctx, folder)
	if err != nil {
		return report, fmt.Errorf("its database cannot be used: %w", errors.Unwrap(err))
	}
	if err = db.Check(ctx); err == nil {
		err = journal.Renew(ctx, db)
	}
	return report, errors.Join(err, db.Flush(), db.Close())
}

func upload(ctx context.Context, staged, url string) error {
	from, err := database.Open(ctx, staged)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := database.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer to.Close()
	if running, err := replica.New(replica.Options{DB: to}).Alive(ctx); err != nil || len(running) > 0 {
		return cmp.Or(err, errors.New("the database is in use by a gateway; stop every replica first"))
	}
	_, err = database.Copy(ctx, from, to)
	return explain(err)
}

func explain(err error) error {
	if errors.Is(err, database.ErrNotEmpty) {
		return errors.New("the PostgreSQL database holds data already, and is never overwritten: create an empty one, and name it in bot.database.url")
	}
	return err
}

// moves are the renames made so far, each from and to.
type moves [][2]string

func (m *moves) move(from, to string, names []string) error {
	for _, name := range names {
		move := [2]string{filepath.Join(from, name), filepath.Join(to, name)}
		if err := os.Rename(move[0], move[1]); err != nil {
			return err
		}
		*m = append(*m, move)
	}
	return nil
}

func (m *moves) undo() (err error) {
	for _, move := range slices.Backward(*m) {
		err = errors.Join(err, os.Rename(move[1], move[0]))
	}
	return err
}
