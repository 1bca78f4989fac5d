package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"vikingbot/configs"
	"vikingbot/gateway"
)

// linger is how long a request may go on under settings that have been replaced.
// It is as long as the API waits for a reply.
const linger = 5 * time.Minute

// A Service is a gateway whose settings can be replaced while it runs. Each set
// of settings gets an Installation of its own, behind the one listener.
type Service struct {
	// Load reads the settings: at the start, and at each signal on Reload.
	Load   func() (*configs.Config, error)
	Reload <-chan os.Signal
	// Log and Handler make those for a set of settings.
	Log     func(*configs.Config) *slog.Logger
	Handler func(*App) http.Handler
	// Ready is called once requests are taken, and again after each reload.
	Ready func(a *App, endpoint Endpoint, reloaded bool)

	mu       sync.RWMutex
	current  *generation
	retiring sync.WaitGroup
}

// A generation is the installation under one set of settings.
type generation struct {
	*App
	handler  http.Handler
	requests sync.WaitGroup
	// allowed ends when its requests have to.
	allowed context.Context
	cutOff  func()
}

// Run serves until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	config, err := s.Load()
	if err == nil {
		s.current, err = s.open(ctx, config)
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { s.now().leaving.Store(true) })()
	err = s.current.listen(ctx, http.HandlerFunc(s.serveHTTP), s.runEach)
	s.retiring.Wait()
	return errors.Join(err, s.current.Close())
}

func (s *Service) open(ctx context.Context, config *configs.Config) (*generation, error) {
	a, err := Open(ctx, config, s.Log(config))
	if err != nil {
		return nil, err
	}
	g := &generation{App: a, handler: s.Handler(a)}
	g.allowed, g.cutOff = context.WithCancel(context.Background())
	return g, nil
}

func (s *Service) now() *generation {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.current
}

func (s *Service) serveHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.RLock()
	g := s.current
	g.requests.Add(1)
	s.mu.RUnlock()
	defer g.requests.Done()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(g.allowed, cancel)()
	g.handler.ServeHTTP(w, r.WithContext(ctx))
}

// runEach runs one generation after another. One takes requests until the next
// runs, and only one is ever connected to the platforms.
func (s *Service) runEach(ctx context.Context, url string) error {
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	for reloaded := false; ; reloaded = true {
		old := s.current
		running, stop := context.WithCancelCause(ctx)
		var next *generation
		var reloading sync.WaitGroup
		reloading.Go(func() {
			if next = s.awaitNext(running, old); next != nil {
				stop(gateway.ErrReplaced)
			}
		})
		err := old.runAt(running, url, func(endpoint Endpoint) { s.Ready(old.App, endpoint, reloaded) })
		stop(nil)
		if reloading.Wait(); next == nil {
			return err
		}
		s.mu.Lock()
		s.current = next
		s.mu.Unlock()
		s.retiring.Go(func() { s.retire(serving, old) })
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
}

// awaitNext returns the first generation that a reload can open, or nil once ctx ends.
func (s *Service) awaitNext(ctx context.Context, old *generation) *generation {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.Reload:
		}
		next, err := s.prepare(ctx, old)
		if err == nil {
			return next
		}
		old.stale.Store(true)
		old.log.Error("the settings were not reloaded, and the old ones stay in use", "error", err)
	}
}

// prepare does all that could make new settings fail, while the old ones still run.
func (s *Service) prepare(ctx context.Context, old *generation) (*generation, error) {
	config, err := s.Load()
	if err != nil {
		return nil, err
	} else if config.Path != old.Config.Path && config.Path == "" { // the defaults would drop every channel
		return nil, fmt.Errorf("%s is gone", old.Config.Path)
	} else if fixed := fixedChanges(old.Config, config); len(fixed) > 0 {
		return nil, fmt.Errorf("a change to %s needs a restart", strings.Join(fixed, " or "))
	}
	next, err := s.open(ctx, config)
	if err != nil {
		return nil, err
	}
	for _, a := range next.Agents {
		if err := a.mirror(ctx); err != nil {
			return nil, errors.Join(err, next.Close())
		} else if before := old.gatewayOf(a.Config.ID()); before != nil {
			a.Gateway.Succeed(before)
		}
	}
	return next, nil
}

// fixedChanges names the settings that differ, of those that hold for a process's life.
func fixedChanges(old, config *configs.Config) (keys []string) {
	if old.DataDir != config.DataDir {
		keys = append(keys, "storage.workspace")
	}
	if old.DatabaseURL != config.DatabaseURL {
		keys = append(keys, "bot.database.url")
	}
	if old.Gateway.Addr() != config.Gateway.Addr() {
		keys = append(keys, "bot.gateway.host", "bot.gateway.port")
	}
	return keys
}

func (in *Installation) gatewayOf(agent string) *gateway.Gateway {
	for _, a := range in.Agents {
		if a.Config.ID() == agent {
			return a.Gateway
		}
	}
	return nil
}

// retire closes a generation that no longer runs, once its requests are over.
func (s *Service) retire(serving context.Context, old *generation) {
	defer time.AfterFunc(linger, old.cutOff).Stop()
	waiting, stop := context.WithCancel(serving)
	var handovers sync.WaitGroup
	for _, a := range old.Agents {
		handovers.Go(func() {
			a.Gateway.HandOver(waiting, func() *gateway.Gateway { return s.now().gatewayOf(a.Config.ID()) })
		})
	}
	old.requests.Wait()
	stop()
	handovers.Wait()
	if err := old.Close(); err != nil {
		old.log.Warn("could not close what the old settings had opened", "error", err)
	}
}
