package openviking

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"vikingbot/internal/journal"
)

// A line is a message as the server takes it.
type line struct {
	Role    string    `json:"role"`
	Peer    string    `json:"peer_id,omitempty"`
	Content string    `json:"content"`
	Time    time.Time `json:"created_at"`
}

// A progress is how far the server is with a session.
type progress int

const (
	// learnt means that the server has read each message once, and is done.
	learnt progress = iota
	// unsound means that it did not get each message exactly once, or has lost the session.
	unsound
	// failed means that it tried to learn from the session, and could not.
	failed
	// learning means that it is at work.
	learning
	// stuck means that it has long made no progress, and will not stop.
	stuck
)

const (
	// taskPatience is how long after a batch began a commit may still lack its task.
	taskPatience = 5 * time.Minute
	// stuckAfter is how long a task may go without progress.
	stuckAfter = time.Hour
)

var errStuck = errors.New("the OpenViking server has been at one task for over an hour, and no more is sent until that ends; check its log, and restart it")

// advance takes a session as far as it can go now, from wherever the server says
// that it is. So it may be called again after any failure. The server takes no
// idempotency key: a session is used for one batch, and its counts show whether
// a call that seemed to fail took effect. With no lines, nothing new is begun.
func (c *Client) advance(ctx context.Context, s journal.Session, lines []line, began time.Time) (p progress, tokens int, err error) {
	route := "sessions/" + s.ID
	state, _, err := call[struct {
		Waiting int `json:"message_count"`
		Total   int `json:"total_message_count"`
		Commits int `json:"commit_count"`
		// Policy is nil if a late call has made the session anew.
		Policy *struct{} `json:"memory_policy"`
	}](ctx, c, http.MethodGet, route, nil, nil)
	switch absent := missing(err); {
	case err != nil && !absent:
		return p, 0, err
	case state.Commits > 0:
		if p, tokens, err = c.outcome(ctx, s.ID, began); p == learnt && (state.Total != s.Messages || state.Commits > 1) {
			p = unsound
		}
		return p, tokens, err
	case len(lines) != s.Messages || !absent && state.Policy == nil:
		return unsound, 0, nil
	case absent:
		if err := c.create(ctx, s); err != nil {
			return p, 0, err
		}
	}
	if state.Waiting == 0 {
		added, _, err := call[struct {
			Waiting int `json:"message_count"`
		}](ctx, c, http.MethodPost, route+"/messages/batch", nil, map[string][]line{"messages": lines})
		if state.Waiting = added.Waiting; err != nil {
			return p, 0, err
		}
	}
	if state.Waiting != s.Messages {
		return unsound, 0, nil
	}
	_, _, err = call[struct{}](ctx, c, http.MethodPost, route+"/commit", nil, struct{}{})
	return learning, 0, err
}

// create makes a session that can write into one folder only, and that the server will not commit itself.
func (c *Client) create(ctx context.Context, s journal.Session) error {
	enabled := func(on bool) map[string]bool { return map[string]bool{"enabled": on} }
	_, _, err := call[struct{}](ctx, c, http.MethodPost, "sessions", nil, map[string]any{
		"session_id": s.ID, "auto_commit_policy": nil,
		"memory_policy": map[string]any{"self": enabled(s.Peer == ""), "peer": enabled(s.Peer != ""), "working_memory": enabled(false), "memory_types": s.Types},
	})
	return err
}

// outcome is how the task of a committed session stands, and what it has cost.
func (c *Client) outcome(ctx context.Context, session string, began time.Time) (p progress, tokens int, err error) {
	tasks, _, err := call[[]struct {
		ID      string  `json:"task_id"`
		Status  string  `json:"status"`
		Updated float64 `json:"updated_at"`
		Result  struct {
			Usage struct {
				Model struct {
					Tokens int `json:"total_tokens"`
				} `json:"llm"`
			} `json:"token_usage"`
		} `json:"result"`
	}](ctx, c, http.MethodGet, "tasks", url.Values{"task_type": {"session_commit"}, "resource_id": {session}}, nil)
	if len(tasks) == 0 && time.Since(began) < taskPatience {
		return learning, 0, err
	} else if len(tasks) == 0 {
		return unsound, 0, err
	}
	for _, task := range tasks {
		switch tokens += task.Result.Usage.Model.Tokens; task.Status {
		case "completed":
		case "failed", "cancelled":
			p = max(p, failed)
		default:
			// Either clock alone may be wrong, and a batch may have waited long for the server.
			if min(time.Since(began), time.Since(time.Unix(int64(task.Updated), 0))) < stuckAfter || task.Status == "running" && c.cancel(ctx, task.ID) == nil {
				p = max(p, learning)
			} else {
				p = stuck
			}
		}
	}
	return p, tokens, nil
}

// cancel asks the server to end a task.
func (c *Client) cancel(ctx context.Context, task string) error {
	_, _, err := call[struct{}](ctx, c, http.MethodPost, "tasks/"+url.PathEscape(task)+"/cancel", nil, nil)
	return err
}

func (c *Client) removeSession(ctx context.Context, id string) error {
	_, _, err := call[struct{}](ctx, c, http.MethodDelete, "sessions/"+url.PathEscape(id), nil, nil)
	return ignoreMissing(err)
}
