package access

import (
	"net/http"
	"strings"

	"vikingbot/identity"
)

// ServerUsers is the realm of callers whom an OpenViking server vouches for, each as "account/user".
const ServerUsers identity.Realm = "openviking"

// Bearer is a request's Bearer token, or empty.
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// IsToken reports whether text is the operator's token.
func (g *Guard) IsToken(text string) bool { return g.Token != "" && same(text, g.Token) }
