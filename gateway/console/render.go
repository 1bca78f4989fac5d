package console

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"vikingbot/channels"
	"vikingbot/gateway"
	"vikingbot/internal/journal"
)

// templates holds each page's, by name. Each is parsed when it is first shown.
var templates = sync.OnceValue(func() map[string]func() *template.Template {
	pages := map[string]func() *template.Template{}
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is valid
	for _, name := range names {
		pages[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValue(func() *template.Template {
			return template.Must(template.New("").Funcs(template.FuncMap{
				"ago": humanize.Time, "comma": humanize.Comma, "count": count, "hue": hue, "initial": initial, "capital": capital, "tone": tone,
				"stamp": func(t time.Time) string { return t.Format(time.RFC3339) },
			}).ParseFS(files, "templates/shared/*.html", name))
		})
	}
	return pages
})

func (s *server) render(w http.ResponseWriter, status int, name string, data any) {
	var page bytes.Buffer
	if err := templates()[name]().ExecuteTemplate(&page, "page", data); err != nil {
		s.unavailable(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // the browser has gone
}

func (s *server) unavailable(w http.ResponseWriter, err error) {
	s.Log.Error("the console could not show a page", "error", err)
	http.Error(w, "The console cannot show this now. The gateway's log has the cause.", http.StatusServiceUnavailable)
}

// count is a number with its noun.
func count(number any, noun string) string {
	n := reflect.ValueOf(number).Int()
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// tone is the look's colour for a state, if it has one.
func tone(state any) string {
	switch state {
	case gateway.Spoke, channels.Connected, journal.Approved, journal.Done:
		return "good"
	case gateway.Considering, journal.Requested:
		return "accent"
	case channels.Connecting, journal.Declined, journal.Expired, journal.Refused:
		return "warn"
	case gateway.Failed, channels.BadCredentials, channels.MissingPermission, channels.Misconfigured, journal.Failed:
		return "bad"
	}
	return ""
}

// hue picks one of the look's colours for a name.
func hue(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) % 8 }

func initial(name string) string {
	for _, r := range name {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return string(unicode.ToUpper(r))
		}
	}
	return "?"
}

// capital starts one of our own phrases with a capital.
func capital(phrase any) string {
	text := fmt.Sprint(phrase)
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}
