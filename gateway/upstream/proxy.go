package upstream

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"

	"vikingbot/configs"
	"vikingbot/gateway/access"
	"vikingbot/memoryclient/openviking"
)

// fail answers as the server would.
func fail(w http.ResponseWriter, status int, code, message string) {
	access.WriteJSON(w, status, map[string]any{"status": "error", "error": map[string]string{"code": code, "message": message}})
}

func unreachable(w http.ResponseWriter) {
	fail(w, http.StatusBadGateway, "UNAVAILABLE", "The OpenViking server cannot be reached. `vikingbot doctor` says why.")
}

// proxy streams a request to the server, and its answer back.
func (f *front) proxy(w http.ResponseWriter, r *http.Request, server configs.OpenViking) {
	if access.WhyNotLocal(r) != "" {
		// Such a server trusts whoever can reach it, and so listens only on its own machine.
		if id, err := health(r.Context(), configs.OpenViking{URL: server.URL}); err != nil {
			unreachable(w)
			return
		} else if id.Open() {
			fail(w, http.StatusForbidden, "PERMISSION_DENIED", "The OpenViking server is in dev mode, so it is proxied only for direct local callers. Set server.root_api_key.")
			return
		}
	}
	target, _ := url.Parse(server.URL) // the settings were checked
	(&httputil.ReverseProxy{
		Transport: openviking.Transport,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(target)
			for _, name := range []string{access.TokenHeader, access.AgentHeader, "Cookie"} {
				p.Out.Header.Del(name)
			}
			for name, value := range map[string]string{"Authorization": access.Bearer(r), openviking.KeyHeader: r.Header.Get(openviking.KeyHeader)} {
				if f.guard.IsToken(value) {
					p.Out.Header.Del(name)
				}
			}
		},
		// The console shares this origin, so no stored file may run as a page of it.
		ModifyResponse: func(response *http.Response) error {
			response.Header.Del("Set-Cookie")
			response.Header.Set("Content-Security-Policy", "sandbox")
			response.Header.Set("X-Content-Type-Options", "nosniff")
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { unreachable(w) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}).ServeHTTP(w, r)
}
