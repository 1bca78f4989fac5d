// Package access says who an HTTP request is from, and which agent it is for.
package access

import (
	"context"

	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient/openviking"
	"vikingbot/memoryclient/resource"
	"vikingbot/runtime"
)

// ServerUsers is the realm of callers whom an OpenViking server vouches for, each as "account/user".
const ServerUsers identity.Realm = "openviking"

// A Seat is one agent of one account, with the parts that serve its callers.
type Seat struct {
	Config    *configs.Config
	Gateway   *gateway.Gateway
	Journal   *journal.Journal
	Agent     *runtime.Agent
	Resources *resource.Keeper
	// Server is nil unless the agent's memory is kept on one.
	Server *openviking.Client
}

// A Caller is someone who has been admitted, at the seat that they asked for.
type Caller struct {
	*Seat
	Role identity.Role
	// Key is the API key that was shown. Its ID is empty if there was none.
	Key journal.Key
	// Peer holds the credentials. It is zero for the operator.
	Peer identity.Alias
}

// Operator reports whether the caller runs the installation, and so may choose any agent.
func (c Caller) Operator() bool { return c.Peer == identity.Alias{} }

// Alias names a session, a group or a user inside the caller's own credentials.
func (c Caller) Alias(realm identity.Realm, id string) identity.Alias {
	return identity.Alias{Realm: gateway.Within(c.Peer, realm), ID: id}
}

// Person is who the caller speaks as: Peer, or for the operator the sender
// that `vikingbot chat` uses.
func (c Caller) Person() identity.Alias {
	if c.Operator() {
		return identity.Alias{Realm: gateway.Users, ID: "user"}
	}
	return c.Peer
}

// Desk is the DM in which Turn takes place. No chat request can name it.
func (c Caller) Desk() identity.Alias { return c.Alias("desk", "desk") }

// Turn reads what Person could in a DM, through linked IDs too.
func (c Caller) Turn(ctx context.Context) (identity.Turn, error) {
	return c.Gateway.TurnWith(ctx, c.Person(), c.Role, c.Desk())
}

type callerKey struct{}

// With returns a context that carries a caller.
func With(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// From returns the caller of a request that has passed a Guard. It panics for any other.
func From(ctx context.Context) Caller { return ctx.Value(callerKey{}).(Caller) }
