package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"vikingbot/configs"
	"vikingbot/gateway/access"
	"vikingbot/memoryclient/openviking"
)

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true)) // fails only if the caller has gone
}

// fail answers as the server would.
func fail(w http.ResponseWriter, status int, code, message string) {
	writeJSON(w, status, map[string]any{"status": "error", "error": map[string]string{"code": code, "message": message}})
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

// describePatience keeps the gateway's health from waiting on the server's.
const describePatience = 3 * time.Second

// withheld is an answer that is not sent yet.
type withheld struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (w *withheld) WriteHeader(status int)      { w.status = status }
func (w *withheld) Write(p []byte) (int, error) { return w.body.Write(p) }

// describe adds to the gateway's own /health what the server says of itself and
// the caller, by which `ov` chooses the headers that it sends.
func (f *front) describe(w http.ResponseWriter, r *http.Request, server configs.OpenViking) {
	own := &withheld{ResponseWriter: w}
	f.next.ServeHTTP(own, r)
	var d map[string]any
	if own.status != http.StatusOK || json.Unmarshal(own.body.Bytes(), &d) != nil {
		w.WriteHeader(cmp.Or(own.status, http.StatusOK))
		_, _ = own.body.WriteTo(w) // fails only if the caller has gone
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), describePatience)
	defer cancel()
	source := "explicit"
	if server.Inherited {
		source = "inherited"
	}
	d["mode"], d["upstream_configured"], d["upstream_source"], d["upstream_url"] = "openviking_"+source, true, source, server.URL
	d["upstream_api_key_source"], d["upstream_status"] = cmp.Or(server.KeySource, "none"), "ok"
	id, err := health(ctx, f.shown(r, server))
	if err != nil {
		d["upstream_error"] = err.Error()
	}
	if _, refused := errors.AsType[*openviking.Refusal](err); refused {
		id, err = health(ctx, configs.OpenViking{URL: server.URL})
	}
	if err != nil {
		d["upstream_status"] = "unavailable"
	}
	for name, value := range map[string]string{"auth_mode": id.AuthMode, "account_id": id.Account, "user_id": id.User, "role": id.Role} {
		if d[name] = value; value == "" {
			delete(d, name)
		}
	}
	writeJSON(w, http.StatusOK, d)
}
