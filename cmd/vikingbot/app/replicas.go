package app

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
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
