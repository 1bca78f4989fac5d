package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"net/http"
	"time"

	"vikingbot/configs"
	"vikingbot/gateway/access"
	"vikingbot/memoryclient/openviking"
)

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
	access.WriteJSON(w, http.StatusOK, d)
}
