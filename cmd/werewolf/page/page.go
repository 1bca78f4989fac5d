// Package page is the table's web page, and the API behind it.
package page

import (
	"bytes"
	"embed"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"time"

	"vikingbot/cmd/werewolf/club"
	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/score"
	"vikingbot/cmd/werewolf/table"
	"vikingbot/gateway/access"
	"vikingbot/gateway/console/look"
)

const (
	// UsualPace is slow enough to read along.
	UsualPace = 1500 * time.Millisecond
	maxPace   = 10 * time.Second
	maxBody   = 64 << 10
	// redrawEvery spares a page that watches games at full speed.
	redrawEvery = 50 * time.Millisecond
)

//go:embed static
var embedded embed.FS

// Players says who plays the agents' seats.
type Players struct {
	Model     string `json:"model"`
	RuleBased bool   `json:"rule_based"`
}

type server struct {
	table   *table.Table
	club    *club.Club
	players Players
}

// New serves only direct callers on this machine, and no other site's page.
func New(t *table.Table, c *club.Club, players Players) http.Handler {
	s, mux := server{t, c, players}, http.NewServeMux()
	static, _ := fs.Sub(embedded, "static") // the name is valid
	mux.Handle("GET /static/", look.Files(static))
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, static, "index.html") })
	mux.HandleFunc("GET /api/live", s.live)
	mux.Handle("GET /api/scores", query(s.scores))
	mux.Handle("GET /api/games/{number}", query(t.Replay))
	mux.Handle("GET /api/memories/{number}", query(s.memories))
	mux.Handle("POST /api/start", action(t.Start))
	mux.Handle("POST /api/move", action(t.Move))
	mux.Handle("POST /api/pause", action(func(paused bool) error { t.Pause(paused); return nil }))
	mux.Handle("POST /api/stop", action(func(struct{}) error { return t.Stop() }))
	mux.Handle("POST /api/pace", action(s.pace))
	return look.Secure(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A link from elsewhere may open the page, which holds no data.
		if cause := access.WhyNotLocal(r); cause != "" && (r.URL.Path != "/" || !access.IsLoopback(r.Host)) {
			http.Error(w, "Only this machine's own page is served, and this request "+cause+".", http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	}))
}

// query answers with what get makes of the path's number.
func query[T any](get func(number int) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.PathValue("number")) // zero is no game and no seat
		value, err := get(number)
		if err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, value) // the caller has gone
	}
}

// action passes a request's body to do.
func action[T any](do func(T) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body T
		if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBody), &body, json.RejectUnknownMembers(true)); err != nil {
			http.Error(w, "the body is not the JSON that this route takes", http.StatusBadRequest)
		} else if err := do(body); err != nil {
			refuse(w, err)
		} else {
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

var errNoSeat = errors.New("there is no such seat")

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if _, ok := errors.AsType[table.Refusal](err); ok {
		status = http.StatusConflict
	} else if errors.Is(err, table.ErrNoGame) || errors.Is(err, errNoSeat) {
		status = http.StatusNotFound
	}
	http.Error(w, err.Error(), status)
}

// live streams the table's state. It sends nothing for a change that the viewer
// may not see, or the frames would count the wolves.
func (s server) live(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	var sent []byte
	for {
		state, changed := s.table.Watch()
		text, err := json.Marshal(struct {
			table.State
			Players
		}{state, s.players})
		if err != nil {
			return
		} else if !bytes.Equal(text, sent) {
			fmt.Fprintf(w, "retry: 1000\ndata: %s\n\n", text)
			if sent = text; http.NewResponseController(w).Flush() != nil {
				return
			}
		}
		select {
		case <-changed:
			time.Sleep(redrawEvery)
		case <-r.Context().Done():
			return
		}
	}
}

func (s server) pace(millis int64) error {
	if millis < 0 || millis > maxPace.Milliseconds() {
		return table.Refusal(fmt.Sprintf("the pace must be from 0 to %d ms", maxPace.Milliseconds()))
	}
	s.table.SetPace(time.Duration(millis) * time.Millisecond)
	return nil
}

type scores struct {
	// Games are all that are over, stopped ones included.
	Games     []score.Result   `json:"games"`
	Curve     []score.Rates    `json:"curve"`
	Standings []score.Standing `json:"standings"`
}

func (s server) scores(int) (scores, error) {
	games := s.table.Results()
	return scores{games, score.Curve(games), score.Standings(games)}, nil
}

func (s server) memories(seat int) ([]club.Memory, error) {
	if !slices.Contains(rules.All(), rules.Seat(seat)) {
		return nil, errNoSeat
	}
	return s.club.Memories(rules.Seat(seat))
}
