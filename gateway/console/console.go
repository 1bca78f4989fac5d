// Package console serves the admin's pages under /console/, as docs/console.md
// describes.
//
// All of an agent's pages lie in one folder, and those of its playground in one
// below that, so links between pages are relative and serve both.
package console

import (
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"vikingbot/gateway/access"
	"vikingbot/gateway/console/look"
	"vikingbot/runtime/skills"
)

// Root is the path under which the console is served.
const Root = "/console/"

const (
	maxFormBytes = 1 << 20
	// formPatience is how long a form may take to arrive.
	formPatience = time.Minute
)

//go:embed static templates
var files embed.FS

// Options are the console's parts.
type Options struct {
	Guard *access.Guard
	// Skills lists an agent's.
	Skills func(*access.Seat) []skills.Skill
	// Playground returns the running twin of an agent, in its playground's account.
	Playground func(*access.Seat) (*access.Seat, error)
	Version    string
	Log        *slog.Logger
}

type server struct{ Options }

// New returns the handler of all that is under Root. It builds it at the first request.
func New(o Options) http.Handler {
	routes := sync.OnceValue((&server{o}).routes)
	return look.Secure(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if access.AwaitBody(w, r, formPatience); r.ContentLength != 0 {
			r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		}
		routes().ServeHTTP(w, r)
	}))
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	static, _ := fs.Sub(files, "static") // the name is valid
	mux.Handle("GET "+Root+"static/", look.Files(static))
	mux.HandleFunc("GET "+Root+"login", s.loginPage)
	mux.HandleFunc("POST "+Root+"login", s.signIn)
	mux.Handle("GET "+Root+"{$}", s.visited(false, func(v *visit) { v.redirect(v.Home()) }))
	mux.Handle(Root, s.visited(false, (*visit).notFound))

	const agent, playground = Root + "agents/{agent}/", Root + "agents/{agent}/playground/"
	for name, show := range map[string]view{
		"{$}": overview, "rooms": rooms, "room": timeline, "message": trace, "memory": tree, "item": item, "ask": ask,
		"people": people, "person": person, "agent": persona, "skills": skillList, "experiences": experiences,
		"schedules": schedules, "approvals": approvals, "audit": audit,
	} {
		mux.Handle("GET "+agent+name, s.visited(false, show.serve))
	}
	for name, do := range map[string]action{
		"logout": signOut, "reveal": reveal, "conceal": conceal, "retry": retry, "engage": engage, "correct": correct, "forget": forget,
		"pair": pair, "role": setRole, "style": setStyle, "unlink": unlink, "opt": opt, "erase": erase,
		"rewrite": rewrite, "schedule": changeSchedule, "rule": rule,
	} {
		mux.Handle("POST "+agent+name, s.visited(false, do.serve))
	}
	mux.Handle("POST "+agent+"export", s.visited(false, export))

	for name, show := range map[string]view{"{$}": stage, "room": stageOf, "message": trace, "item": item} {
		mux.Handle("GET "+playground+name, s.visited(true, show.serve))
	}
	for name, do := range map[string]action{"say": say, "scene": loadScene, "reset": startOver, "correct": correct, "forget": forget} {
		mux.Handle("POST "+playground+name, s.visited(true, do.serve))
	}
	return mux
}
