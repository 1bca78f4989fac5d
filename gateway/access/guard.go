package access

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// The headers that carry credentials, beside Authorization, and the choice of agent.
const (
	TokenHeader = "X-Gateway-Token"
	KeyHeader   = "X-API-Key"
	AgentHeader = "X-VikingBot-Agent"
)

// A Guard admits callers to an installation's agents. It reads keys from the
// database at each request, so a revoked one stops at once, on every replica.
type Guard struct {
	// Token is the operator's. With none, a direct local caller is the operator.
	Token string
	// Seats are all agents. The first is the operator's, unless another is asked for.
	Seats []*Seat
}

// A Refusal is why a request is not served. It holds no credential.
type Refusal struct {
	Status int    `json:"-"`
	Detail string `json:"detail"`
}

// Write answers the request.
func (r *Refusal) Write(w http.ResponseWriter) {
	w.Header().Set("X-VikingBot-Gateway", "true") // on a 401, `ov` then sends its token
	if r.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	WriteJSON(w, r.Status, r)
}

// Protect serves next to those whom Admit lets in. It finds them with From.
func (g *Guard) Protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if caller, refusal := g.Admit(r); refusal != nil {
			refusal.Write(w)
		} else {
			next.ServeHTTP(w, r.WithContext(With(r.Context(), caller)))
		}
	})
}

// Admit finds a request's caller. Whoever shows a key is its holder, and never the operator.
func (g *Guard) Admit(r *http.Request) (Caller, *Refusal) {
	if admitted, ok := r.Context().Value(callerKey{}).(Caller); ok {
		return admitted, nil
	}
	bearer, token, agent := Bearer(r), r.Header.Get(TokenHeader), r.Header.Get(AgentHeader)
	for _, shown := range []string{r.Header.Get(KeyHeader), bearer, token} {
		if IsKey(shown) {
			return g.Key(shown, agent)
		}
	}
	if refusal := g.checkOperator(r, token, bearer); refusal != nil {
		return Caller{}, refusal
	}
	seat, refusal := choose(g.Seats, agent)
	return Caller{Seat: seat, Role: identity.Admin}, refusal
}

func (g *Guard) checkOperator(r *http.Request, token, bearer string) *Refusal {
	const fix = "Send an API key or the value of bot.gateway.token, as " + TokenHeader + " or as a Bearer token. For ov, set gateway_token in ovcli.conf."
	switch {
	case g.Token == "":
		if cause := WhyNotLocal(r); cause != "" {
			return &Refusal{http.StatusForbidden, "Without a token only direct local callers are served, and this request " + cause +
				". Call 127.0.0.1 directly, or set bot.gateway.token and send it as " + TokenHeader + "."}
		}
		return nil
	case g.IsToken(token), g.IsToken(bearer):
		return nil
	case token != "":
		return &Refusal{http.StatusForbidden, "The gateway token is wrong. " + fix}
	}
	// Another Bearer token may be an OpenViking key, from a caller who awaits the challenge.
	return &Refusal{http.StatusUnauthorized, "The gateway token is required. " + fix}
}

// Bearer is a request's Bearer token, or empty.
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// IsToken reports whether text is the operator's token.
func (g *Guard) IsToken(text string) bool { return g.Token != "" && Matches(text, Hash(g.Token)) }

// Key admits the holder of a key to the named agent, or with "" to the first that it may call.
func (g *Guard) Key(secret, agent string) (Caller, *Refusal) {
	key, err := g.Seats[0].Journal.Key(KeyID(secret))
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return Caller{}, &Refusal{http.StatusServiceUnavailable, "The database cannot be used now, so the key was not checked. Try again."}
	} else if err != nil || !Matches(secret, key.Hash) {
		return Caller{}, &Refusal{http.StatusUnauthorized, "The API key is wrong or revoked. `vikingbot key create` makes another."}
	}
	seat, refusal := choose(g.SeatsOf(key), agent)
	return Caller{Seat: seat, Role: key.Role, Key: key, Peer: holder(key)}, refusal
}

// SeatsOf lists the agents that a key may call.
func (g *Guard) SeatsOf(key journal.Key) (seats []*Seat) {
	for _, seat := range g.Seats {
		if seat.Config.ID() == string(key.Account)+"/"+string(cmp.Or(key.Agent, seat.Agent.ID)) {
			seats = append(seats, seat)
		}
	}
	return seats
}

func choose(seats []*Seat, name string) (*Seat, *Refusal) {
	if len(seats) == 0 {
		return nil, &Refusal{http.StatusForbidden, "This key's account or agent is no longer in the settings."}
	} else if name == "" {
		return seats[0], nil
	}
	ids := make([]string, len(seats))
	for i, seat := range seats {
		ids[i] = seat.Config.ID()
	}
	if i := configs.Choose(ids, name, cmp.Or(seats[0].Config.Account, configs.Default)); i >= 0 {
		return seats[i], nil
	}
	return nil, &Refusal{http.StatusNotFound, AgentHeader + " must name one of " + strings.Join(ids, ", ") + "."}
}
