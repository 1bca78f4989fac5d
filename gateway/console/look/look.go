// Package look is what every page of ours shares: the stylesheet, the icon and
// the headers that confine a page to its own origin.
package look

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"
)

//go:embed look.css icon.svg
var shared embed.FS

// policy allows only files of our own origin: no inline script or style, and
// no script that turns text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Secure refuses a browser's writes from any other origin, and keeps what next
// serves from being framed, stored, or loading anything from elsewhere.
func Secure(next http.Handler) http.Handler {
	guarded := http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		guarded.ServeHTTP(w, r)
	})
}

// Files serves look.css, icon.svg and a page's own files, by the last element
// of the path.
func Files(own fs.FS) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		for _, files := range []fs.FS{shared, own} {
			if data, err := fs.ReadFile(files, name); err == nil {
				w.Header().Set("Cache-Control", "no-cache")
				w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(data)))
				http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
				return
			}
		}
		http.NotFound(w, r)
	})
}
