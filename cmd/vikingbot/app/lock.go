package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"vikingbot/internal/database"
)

// ErrRunning means that another process runs this installation.
var ErrRunning = errors.New("another vikingbot gateway or chat is using this data folder")

const (
	// The one gateway on SQLite has the lock file to itself. Replicas share it,
	// and one on each machine has that machine's in hostsFolder.
	lockFile    = "gateway.lock"
	hostsFolder = "hosts"
	// lockPatience outlasts another command's look at the lock.
	lockPatience = 250 * time.Millisecond
)

func hostLock(dataDir string) string {
	host, _ := os.Hostname() // without one, machines are not told apart
	return filepath.Join(dataDir, hostsFolder, url.PathEscape(host)+".lock")
}

// endpointFile is written by the holder of a lock.
func endpointFile(lock string) string { return strings.TrimSuffix(lock, ".lock") + ".json" }

// Running returns the endpoint of a gateway on this machine that uses a data folder, if one does.
func Running(dataDir string) (endpoint Endpoint, ok bool, err error) {
	if endpoint, ok, err = holder(filepath.Join(dataDir, lockFile)); ok || err != nil {
		return endpoint, ok, err
	}
	return holder(hostLock(dataDir))
}

func holder(path string) (endpoint Endpoint, ok bool, err error) {
	lock := flock.New(path)
	defer lock.Close()
	for began := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if free, err := lock.TryRLock(); free || errors.Is(err, fs.ErrNotExist) {
			return endpoint, false, nil
		} else if err != nil {
			return endpoint, false, err
		}
		text, err := os.ReadFile(endpointFile(path))
		if err == nil {
			err = json.Unmarshal(text, &endpoint)
		}
		if err == nil || time.Since(began) > 5*time.Second { // it may be starting or stopping
			return endpoint, err == nil, err
		}
	}
}

func lockFolder(ctx context.Context, try func(context.Context, time.Duration) (bool, error), dataDir string) error {
	patience, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	_, err := try(patience, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %s", ErrRunning, dataDir)
	}
	return err
}

// Claim keeps gateways off a data folder until release, or fails with ErrRunning.
// It also fails while a command has the SQLite file open, and would go on writing to it.
func Claim(ctx context.Context, dataDir string) (release func() error, err error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dataDir, lockFile))
	if err := lockFolder(ctx, lock.TryLockContext, dataDir); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; stop it first", err), lock.Close())
	} else if database.InUse(ctx, dataDir) {
		return nil, errors.Join(fmt.Errorf("another program, such as a coding agent's `vikingbot mcp`, has the database in %s open; stop it first", dataDir), lock.Close())
	}
	return lock.Close, nil
}

// occupy takes the data folder, or as a replica a share in it, until leave.
func (a *App) occupy(ctx context.Context) (leave func() error, err error) {
	lock := flock.New(filepath.Join(a.Config.DataDir, lockFile))
	try := lock.TryLockContext
	if a.crew != nil {
		try = lock.TryRLockContext
	}
	if err := lockFolder(ctx, try, a.Config.DataDir); err != nil {
		if errors.Is(err, ErrRunning) && a.crew == nil {
			err = fmt.Errorf("%w (several can share the work only on PostgreSQL: see bot.database.url)", err)
		}
		return nil, errors.Join(err, lock.Close())
	}
	return lock.Close, nil
}

// advertise lets Running find an endpoint, until withdraw. Of the replicas on a
// machine one is found at a time.
func (a *App) advertise(ctx context.Context, endpoint Endpoint) (withdraw func(), err error) {
	text, _ := json.Marshal(endpoint) // two strings always encode
	if a.crew == nil {
		path := endpointFile(filepath.Join(a.Config.DataDir, lockFile))
		return func() { _ = os.Remove(path) }, os.WriteFile(path, text, 0o600)
	}
	lock := flock.New(hostLock(a.Config.DataDir))
	ctx, stop := context.WithCancel(ctx)
	var waiting sync.WaitGroup
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return stop, err
	}
	waiting.Go(func() {
		defer lock.Close()
		if got, _ := lock.TryLockContext(ctx, time.Second); got && os.WriteFile(endpointFile(lock.Path()), text, 0o600) == nil {
			<-ctx.Done()
			_ = os.Remove(endpointFile(lock.Path())) // without the lock, it is not read
		}
	})
	return func() { stop(); waiting.Wait() }, nil
}
