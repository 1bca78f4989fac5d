package access

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"
	"time"
)

// AwaitBody gives a request's body so long to arrive. Reaching its end lifts the deadline.
func AwaitBody(w http.ResponseWriter, r *http.Request, patience time.Duration) {
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) // a writer without deadlines has no slow callers
	}
}

// WriteJSON answers a request.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // fails only if the caller has gone
}
