package upstream

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"vikingbot/configs"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/memoryclient/openviking"
)

// maxBodyBytes is above any body that the API takes.
const maxBodyBytes = 64 << 20

// forwarded reads the credentials that a server puts in the body when it passes
// on its own caller's request. The address that comes with them is never used.
func forwarded(w http.ResponseWriter, r *http.Request, as configs.OpenViking) configs.OpenViking {
	if r.Method != http.MethodPost || !strings.HasPrefix(r.URL.Path, "/bot/v1/chat") && r.URL.Path != "/bot/v1/feedback" {
		return as
	}
	access.AwaitBody(w, r, time.Minute)
	text, _ := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes)) // the API meets the same failure
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(text), r.Body), r.Body}
	var body struct {
		Connection *struct {
			Key     string `json:"api_key"`
			Account string `json:"account_id"`
			User    string `json:"user_id"`
		} `json:"openviking_connection"`
	}
	// The API refuses a connection that has not made its caller one of the server's users.
	if json.Unmarshal(text, &body, jsontext.AllowInvalidUTF8(true)) == nil && body.Connection != nil {
		as.Key, as.Account, as.User = body.Connection.Key, body.Connection.Account, body.Connection.User
	}
	return as
}

// identify narrows the operator to the server's user whose credentials the
// request holds. That user is a member, with sessions and memory of their own.
func (f *front) identify(w http.ResponseWriter, r *http.Request, operator access.Caller) (access.Caller, *access.Refusal) {
	as := forwarded(w, r, f.shown(r, *operator.Config.OpenViking))
	if as.Key == "" && as.User == "" {
		return operator, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), askPatience)
	defer cancel()
	id, err := openviking.NewClient(as).Identify(ctx)
	var seat *access.Seat
	if err == nil {
		seat, err = f.seatOf(ctx, r, operator.Seat, id.Account)
	}
	refusal, refused := errors.AsType[*openviking.Refusal](err)
	switch {
	case errors.Is(err, errOwnKey):
		return access.Caller{}, &access.Refusal{Status: http.StatusBadGateway, Detail: "The bot cannot sign in to the OpenViking server. `vikingbot doctor` says why."}
	case refused && refusal.Status < http.StatusInternalServerError, openviking.Unauthorized(err):
		return access.Caller{}, &access.Refusal{Status: http.StatusUnauthorized, Detail: "You are not signed in: " + err.Error() + "."}
	case err != nil:
		return access.Caller{}, &access.Refusal{Status: http.StatusBadGateway, Detail: "Your key could not be checked: " + err.Error() + "."}
	case seat == nil:
		// A server that passes on a stream does not pass on why it was refused.
		operator.Agent.Log.Warn("refused a user of an OpenViking account that no agent has; bot.ov_server.account_id names one", "account", id.Account)
		return access.Caller{}, &access.Refusal{Status: http.StatusForbidden, Detail: "No agent serves the OpenViking account " + id.Account +
			". The operator can name it as bot.ov_server.account_id, or give the bot a key of that account."}
	}
	return access.Caller{Seat: seat, Role: identity.Member, Peer: identity.Alias{Realm: access.ServerUsers, ID: id.Account + "/" + id.User}}, nil
}

var errOwnKey = errors.New("the bot's own credentials failed")

// seatOf finds the agent of an account on asked's server: asked itself, or unless
// the request names that one, the first. It is nil if there is none.
func (f *front) seatOf(ctx context.Context, r *http.Request, asked *access.Seat, account string) (_ *access.Seat, err error) {
	for _, seat := range f.guard.Seats {
		o := seat.Config.OpenViking
		if o == nil || o.URL != asked.Config.OpenViking.URL || seat != asked && r.Header.Get(access.AgentHeader) != "" {
			continue
		}
		self := openviking.Identity{Account: o.Account}
		if seat.Server != nil {
			var failure error
			if self, failure = seat.Server.Self(ctx); failure != nil {
				err = errOwnKey
				continue
			}
		}
		if self.Account == account {
			return seat, nil
		}
	}
	return nil, err
}
