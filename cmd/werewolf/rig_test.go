package main

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/cmd/werewolf/club"
	"vikingbot/cmd/werewolf/rulebot"
	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/table"
	"vikingbot/cmd/werewolf/words"
	"vikingbot/configs"
	"vikingbot/internal/standin/modeltest"
)

// A call is one request to the model.
type call struct {
	modeltest.Request
	// seat is told by its SOUL.md. It is Nobody for distilling.
	seat rules.Seat
	// dialogue is all but the system prompt, and question the end of that.
	dialogue, question string
}

func (c call) private() bool { return strings.Contains(c.question, "one of these") }
func (c call) review() bool  { return strings.Contains(c.question, "in later games?") }

// A rig is a table on the real gateway, whose model is scripted.
type rig struct {
	*testing.T
	*table.Table
	club     *club.Club
	dir      string
	seed     uint64
	settings *configs.Config

	mu    sync.Mutex
	calls []call
	// script answers in place of the rule-based players, if it is set.
	script func(c call, usual string) modeltest.Reply
}

var soulMark = regexp.MustCompile(`soul of seat (\d)`)

func newRig(t *testing.T, seed uint64) *rig {
	r := &rig{T: t, dir: t.TempDir(), seed: seed}
	var err error
	r.settings, err = configs.Load(apptest.WriteSettings(t, modeltest.Start(t, r.complete, modeltest.Forget), apptest.Object{"budget": apptest.Object{"daily_tokens": 0}}))
	r.must(err)
	for _, s := range rules.All() {
		persona := filepath.Join(r.dir, "bot", "workspace", "agents", "default", fmt.Sprint("player", s))
		r.must(os.MkdirAll(persona, 0o700))
		r.must(os.WriteFile(filepath.Join(persona, "SOUL.md"), fmt.Append(nil, "soul of seat ", s), 0o600))
	}
	r.open()
	t.Cleanup(func() { r.must(r.club.Close()) })
	return r
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) open() {
	var err error
	r.club, err = club.Open(r.Context(), r.dir, r.settings, slog.New(slog.NewTextHandler(r.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})))
	r.must(err)
	r.Table, err = table.Open(r.club, filepath.Join(r.dir, "games"), r.seed)
	r.must(err)
}

func (r *rig) restart() {
	r.must(r.club.Close())
	r.open()
}

func (r *rig) complete(request modeltest.Request) modeltest.Reply {
	c := call{Request: request}
	for _, m := range request.Messages {
		c.dialogue += "\n" + m.Text
	}
	_, c.question, _ = strings.Cut(c.dialogue, "\n# Answer this")
	if found := soulMark.FindStringSubmatch(request.System); found != nil {
		c.seat = rules.Seat(found[1][0] - '0')
	}
	r.mu.Lock()
	r.calls = append(r.calls, c)
	script := r.script
	r.mu.Unlock()
	if script != nil {
		return script(c, rulebot.Answer(c.dialogue))
	}
	return modeltest.Reply{Text: rulebot.Answer(c.dialogue)}
}

func (r *rig) follow(script func(c call, usual string) modeltest.Reply) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = script
}

// take returns the calls since it last did.
func (r *rig) take() (calls []call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	calls, r.calls = r.calls, nil
	return calls
}

func (r *rig) order(games int, human bool) {
	r.Helper()
	r.must(r.Start(table.Order{Games: games, Human: human, Language: words.English}))
}

func (r *rig) state() table.State {
	state, _ := r.Watch()
	return state
}

// log is all that happened in a game that is over.
func (r *rig) log(game int) (log rules.Log) {
	r.Helper()
	view, err := r.Replay(game)
	r.must(err)
	for _, scene := range view.Scenes {
		log = append(log, scene.Event)
	}
	return log
}
