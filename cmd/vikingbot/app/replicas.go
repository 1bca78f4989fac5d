package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"vikingbot/configs"
	"vikingbot/internal/database"
	"vikingbot/internal/journal"
	"vikingbot/internal/redislink"
	"vikingbot/internal/replica"
	"vikingbot/runtime/window"
)

// CheckMoved refuses settings that pass over a data folder's SQLite file, which
// would look like the loss of everything.
func CheckMoved(config *configs.Config) error {
	path := filepath.Join(config.DataDir, database.FileName)
	if _, err := os.Stat(path); err == nil && config.DatabaseURL != "" {
		return fmt.Errorf("bot.database.url is set, but there is data in %s: run `vikingbot migrate` to move it, or remove that file to do without it", path)
	}
	return nil
}

func openDatabase(ctx context.Context, config *configs.Config) (*database.DB, error) {
	if err := cmp.Or(CheckMoved(config), os.MkdirAll(config.DataDir, 0o700)); err != nil {
		return nil, err
	}
	return database.OpenAt(ctx, config.DataDir, config.DatabaseURL)
}

// share chooses where the window, the leases and the limits are kept.
func (in *Installation) share(config *configs.Config) error {
	in.windows, in.leases, in.limits = window.InProcess(), replica.Alone(), replica.LimitsInProcess()
	if config.RedisURL != "" {
		id, err := journal.New(in.db, "").Installation()
		if err != nil {
			return err
		}
		if in.redis, err = redislink.New(config.RedisURL, id, in.log); err != nil {
			return err
		}
		in.windows, in.limits = window.OnRedis(in.redis), replica.LimitsOnRedis(in.redis)
	}
	if in.db.Shared() {
		in.crew = replica.New(replica.Options{DB: in.db, Redis: in.redis, Log: in.log})
		in.leases = in.crew
	}
	return nil
}

// AsGuest has Run take on none of the work of other replicas. It is for a
// terminal's own gateway, which has no channels and soon ends.
func (in *Installation) AsGuest() {
	if in.crew != nil {
		in.crew.Guest = true
	}
}

// Replicas lists the gateways that run on the installation's PostgreSQL, on any machine.
func (in *Installation) Replicas(ctx context.Context) ([]journal.Replica, error) {
	if in.crew == nil {
		return nil, nil
	}
	return in.crew.Alive(ctx)
}

// Attended reports whether any gateway runs the installation.
func (in *Installation) Attended(ctx context.Context) (bool, error) {
	if _, here, err := Running(in.configs[0].DataDir); here || err != nil {
		return here, err
	}
	elsewhere, err := in.Replicas(ctx)
	return len(elsewhere) > 0, err
}

// markFolder returns what tells a data folder from any other.
func markFolder(dataDir string) (string, error) {
	path := filepath.Join(dataDir, hostsFolder, "mark")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(path)
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return "", err
	}
	mark, err := os.ReadFile(path + ".id")
	if errors.Is(err, fs.ErrNotExist) {
		mark = []byte(rand.Text())
		err = os.WriteFile(path+".id", mark, 0o600)
	}
	return string(mark), err
}

// Migrate moves a data folder's SQLite database into the configured PostgreSQL,
// which must be empty. It returns what the old file has been renamed to.
func Migrate(ctx context.Context, config *configs.Config) (copied database.Copied, old string, err error) {
	path := filepath.Join(config.DataDir, database.FileName)
	if old = path + ".moved"; config.DatabaseURL == "" {
		return copied, "", errors.New("first set bot.database.url to the PostgreSQL database that is to take the data")
	} else if _, err := os.Stat(path); err != nil {
		return copied, "", fmt.Errorf("there is nothing to move: %w", err)
	} else if _, err := os.Lstat(old); err == nil {
		return copied, "", fmt.Errorf("%s is left from an earlier move: delete it, or put it elsewhere", old)
	}
	release, err := Claim(ctx, config.DataDir)
	if err != nil {
		return copied, "", err
	}
	defer release() //nolint:errcheck // the lock goes with the process
	from, err := database.Open(ctx, config.DataDir)
	if err != nil {
		return copied, "", err
	}
	defer from.Close()
	to, err := database.Connect(ctx, config.DatabaseURL)
	if err != nil {
		return copied, "", err
	}
	defer to.Close()
	if err = from.Check(ctx); err == nil {
		copied, err = database.Copy(ctx, from, to)
	}
	if err != nil {
		return copied, "", fmt.Errorf("nothing was moved: %w", err)
	}
	if err := errors.Join(from.Flush(), from.Close()); err != nil {
		return copied, "", fmt.Errorf("the data was moved, but %s is still in use; remove it by hand: %w", path, err)
	}
	return copied, old, os.Rename(path, old)
}
