// Package upstream is the gateway's front for an OpenViking server. It passes
// /api/v1 on to the server, and lets the server say who a caller is.
//
// The bot's own key is never used for a caller, and the gateway's token and keys
// never reach the server.
package upstream

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"vikingbot/configs"
	"vikingbot/gateway/access"
	"vikingbot/memoryclient/openviking"
)

// askPatience is how long the server has to say who a caller is.
const askPatience = 10 * time.Second

type front struct {
	guard *access.Guard
	next  http.Handler
}

// Wrap returns next behind the front, or next itself if no agent has a server.
func Wrap(guard *access.Guard, next http.Handler) http.Handler {
	if !slices.ContainsFunc(guard.Seats, func(s *access.Seat) bool { return s.Config.OpenViking != nil }) {
		return next
	}
	return &front{guard, next}
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := path.Clean(r.URL.Path)
	proxied := strings.HasPrefix(route, "/api/v1/") && route == strings.TrimSuffix(r.URL.Path, "/")
	if !proxied && route != "/health" && !strings.HasPrefix(route, "/bot/v1/") && !strings.HasPrefix(route+"/", "/mcp/") {
		f.next.ServeHTTP(w, r)
		return
	}
	caller, refusal := f.guard.Admit(r)
	switch {
	case refusal != nil:
		refusal.Write(w)
	case !caller.Operator() || caller.Config.OpenViking == nil:
		f.next.ServeHTTP(w, r)
	case proxied:
		f.proxy(w, r, *caller.Config.OpenViking)
	case route == "/health":
		f.describe(w, r, *caller.Config.OpenViking)
	default:
		if caller, refusal = f.identify(w, r, caller); refusal != nil {
			access.WriteJSON(w, refusal.Status, refusal) // not as the gateway's own, which would have `ov` try its token
			return
		}
		f.next.ServeHTTP(w, r.WithContext(access.With(r.Context(), caller)))
	}
}

// shown are the credentials for the server that a request's headers hold.
func (f *front) shown(r *http.Request, server configs.OpenViking) configs.OpenViking {
	key := r.Header.Get(openviking.KeyHeader)
	if key == "" {
		key = access.Bearer(r)
	}
	if f.guard.IsToken(key) {
		key = ""
	}
	return configs.OpenViking{URL: server.URL, Key: key, Account: r.Header.Get(openviking.AccountHeader), User: r.Header.Get(openviking.UserHeader)}
}

func health(ctx context.Context, as configs.OpenViking) (openviking.Identity, error) {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	return openviking.NewClient(as).Health(ctx)
}
