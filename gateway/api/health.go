package api

import (
	"context"
	"time"

	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
)

// Both routes answer 200 while a channel is down, since the others still work.

type description struct {
	Status               string                  `json:"status" enum:"ok,degraded"`
	Healthy              bool                    `json:"healthy" doc:"Whether every channel is connected."`
	Version              string                  `json:"version"`
	Gateway              string                  `json:"gateway"`
	Mode                 string                  `json:"mode"`
	UpstreamConfigured   bool                    `json:"upstream_configured"`
	UpstreamSource       *string                 `json:"upstream_source"`
	UpstreamAPIKeySource *string                 `json:"upstream_api_key_source"`
	TokenRequired        bool                    `json:"gateway_token_required"`
	Channels             []gateway.ChannelStatus `json:"channels"`
	// These say who the caller is, in the words of `ov health`.
	AuthMode string `json:"auth_mode"`
	Account  string `json:"account_id"`
	User     string `json:"user_id"`
	Role     string `json:"role"`
}

func (s *server) describe(ctx context.Context, _ *struct{}) (*answer[description], error) {
	caller := access.From(ctx)
	d := description{Status: "ok", Version: s.Version, Gateway: "vikingbot", Mode: "standalone", TokenRequired: s.Guard.Token != "", Channels: caller.Gateway.Channels()}
	d.AuthMode, d.Account, d.User, d.Role = "api_key", caller.Config.Account, caller.Person().ID, caller.Role.String()
	if caller.Operator() {
		d.AuthMode = "operator"
	} else if caller.Role == identity.Member {
		d.Role = "user"
	}
	if d.Healthy = gateway.Healthy(d.Channels); !d.Healthy {
		d.Status = "degraded"
	}
	return ok(d), nil
}

type health struct {
	Status    string                  `json:"status" enum:"healthy,unhealthy"`
	Version   string                  `json:"version"`
	Timestamp string                  `json:"timestamp"`
	Channels  []gateway.ChannelStatus `json:"channels"`
}

func (s *server) health(ctx context.Context, _ *struct{}) (*answer[health], error) {
	h := health{Status: "healthy", Version: s.Version, Timestamp: stamp(ctx, time.Now()), Channels: access.From(ctx).Gateway.Channels()}
	if !gateway.Healthy(h.Channels) {
		h.Status = "unhealthy"
	}
	return ok(h), nil
}
