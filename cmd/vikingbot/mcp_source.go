package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/configs"
	"vikingbot/gateway/access"
	"vikingbot/gateway/mcp"
	"vikingbot/identity"
)

// A memorySource finds a coding agent's memory afresh for each operation, so
// that a login, or a gateway that starts or stops, needs no restart of the agent.
type memorySource struct {
	*globals

	mu     sync.Mutex
	config *configs.Config
	// app is nil until it is needed.
	app *app.App
}

func loginPath() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "vikingbot", "login.json"), err
}

// remote is what the environment names, or else the login. Its URL is empty for
// this machine's installation. A saved key goes to no URL but its own.
func (s *memorySource) remote() (mcp.Remote, error) {
	named := mcp.Remote{URL: os.Getenv("VIKINGBOT_URL"), Key: strings.TrimSpace(os.Getenv("VIKINGBOT_API_KEY")), Agent: s.Agent}
	path, homeless := loginPath()
	if named.URL != "" || s.Config != "" || homeless != nil {
		return named, nil //nolint:nilerr // with no home there is no login
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return named, nil
	}
	var saved mcp.Remote
	if err != nil || json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &saved) != nil || saved.URL == "" {
		return named, fmt.Errorf("%s cannot be read; run `vikingbot mcp login` again", path)
	}
	return mcp.Remote{URL: saved.URL, Key: cmp.Or(named.Key, saved.Key), Agent: cmp.Or(named.Agent, saved.Agent)}, nil
}

// perform is an mcp.Performer.
func (s *memorySource) perform(ctx context.Context, operation string, arguments jsontext.Value) (string, error) {
	remote, err := s.remote()
	perform := mcp.Performer(remote.Perform)
	if err == nil && remote.URL == "" {
		perform, err = s.local(ctx, remote)
	}
	if err != nil {
		return "", err
	}
	return perform(ctx, operation, arguments)
}

// local is this machine's gateway, which can ask the platforms who reads what,
// or while none runs its database.
func (s *memorySource) local(ctx context.Context, as mcp.Remote) (_ mcp.Performer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if as.Key != "" && !access.IsKey(as.Key) {
		// Going on as the operator would give more than was meant.
		return nil, errors.New("VIKINGBOT_API_KEY is not a key from `vikingbot key create`; for a gateway's token, set VIKINGBOT_URL too")
	}
	if s.config == nil {
		if s.config, err = s.load(); err != nil {
			return nil, err
		}
	}
	if as.Agent != "" || as.Key == "" { // the gateway may have been started with another agent first
		as.Agent = s.config.ID()
	}
	if endpoint, running, err := app.Running(s.config.DataDir); running || err != nil {
		return mcp.Remote{URL: endpoint.URL, Key: cmp.Or(as.Key, endpoint.Token), Agent: as.Agent}.Perform, err
	}
	if s.app == nil {
		if s.app, err = app.Open(context.WithoutCancel(ctx), s.config, s.logger(slog.LevelWarn)); err != nil {
			return nil, err
		}
	}
	guard := s.app.Guard()
	if as.Key == "" {
		return mcp.As(access.Caller{Seat: guard.Seats[0], Role: identity.Admin}, s.app.Log), nil
	}
	caller, refusal := guard.Key(as.Key, as.Agent)
	if refusal != nil {
		return nil, errors.New(refusal.Detail)
	}
	return mcp.As(caller, s.app.Log), nil
}

func (s *memorySource) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.app == nil {
		return nil
	}
	return s.app.Close()
}
