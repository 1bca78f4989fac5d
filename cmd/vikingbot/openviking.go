package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/internal/journal"
)

// A serverStatus is an agent's OpenViking server, and what waits for it.
type serverStatus struct {
	URL     string `json:"url"`
	Version string `json:"version,omitempty"`
	Mode    string `json:"auth_mode,omitempty"`
	// User is "account/user".
	User      string `json:"user,omitempty"`
	Problem   string `json:"problem,omitempty"`
	Messages  int    `json:"messages"`
	Failed    int    `json:"failed"`
	Deletions int    `json:"deletions"`
}

func askServer(ctx context.Context, a *app.App) (*serverStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	id, err := a.CheckServer(ctx)
	s := &serverStatus{URL: a.Config.OpenViking.URL}
	if err != nil {
		s.Problem = err.Error()
	} else if a.Syncer != nil {
		s.Version, s.Mode, s.User = id.Version, id.AuthMode, id.Account+"/"+id.User
	}
	return s, err
}

func (s *serverStatus) name() string {
	if s.User == "" {
		return s.URL
	}
	return fmt.Sprintf("%s (%s, %s mode) as %s", s.URL, s.Version, s.Mode, s.User)
}

func (s *serverStatus) print() {
	if s == nil {
		return
	}
	if fmt.Println("Memory:   OpenViking at", s.name()); s.Problem != "" {
		fmt.Println("         ", s.Problem)
	}
	fmt.Printf("          waiting for it: %s (%d of which it failed on) and %s\n", count(s.Messages, "message"), s.Failed, count(s.Deletions, "deletion"))
}

func (s *status) readServer(ctx context.Context, a *app.App) error {
	if a.Syncer == nil {
		return nil
	}
	s.Server, _ = askServer(ctx, a) // it holds the problem
	backlog, err := a.Syncer.Backlog()
	s.Server.Messages, s.Server.Failed, s.Server.Deletions = backlog.Messages, backlog.Failed, backlog.Deletions
	return err
}

func (c *checkup) server(ctx context.Context, a *app.App) {
	if a.Config.OpenViking == nil {
		return
	}
	server, err := askServer(ctx, a)
	if err == nil && a.Syncer != nil {
		err = a.Syncer.Check(ctx)
	}
	c.report("openviking "+server.name(), err)
}

// catchUpServer sends all that waits, and with retry what the server failed on too.
func catchUpServer(ctx context.Context, a *app.App, retry bool) (err error) {
	if a.Syncer == nil {
		return nil
	} else if retry {
		err = a.Journal.Write(ctx, (*journal.Tx).SyncNow)
	}
	var s status
	err = errors.Join(err, a.Syncer.CatchUp(ctx, time.Now()), s.readServer(ctx, a))
	if s.Server.print(); s.Server.Failed > 0 {
		err = errors.Join(err, errors.New("the server failed to learn from some messages; its log says why"))
	}
	return err
}

// eraseOnServer carries erasures to each of the account's servers now.
func eraseOnServer(ctx context.Context, a *app.App) error {
	for _, agent := range a.Agents {
		if agent.Account != a.Account || agent.Syncer == nil {
			continue
		}
		if err := agent.Syncer.Purge(ctx); err != nil {
			return fmt.Errorf("erased here, but not yet on the server; the gateway goes on with that: %w", err)
		}
	}
	return nil
}
