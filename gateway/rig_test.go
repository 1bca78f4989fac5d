package gateway_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/local"
	"vikingbot/runtime"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
	"vikingbot/runtime/window"
)

// A rig is a gateway on a real database, in simulated time. It is also the
// gateway's channel and its model. A test changes its fields only between
// steps, each of which returns once the gateway has nothing left to do at once.
type rig struct {
	*testing.T
	dir      string
	config   configs.Config
	settings configs.Channel
	traits   channels.Traits
	// script is the model; nil is none.
	script      script
	transcriber runtime.Transcriber
	// tools are offered beside the search.
	tools   []tools.Tool
	sources []tools.Source
	// memory, if set, replaces the real one.
	memory memoryclient.Memory
	// refuse, if set, may fail a send, and stands in for an upload.
	refuse   func(channels.Post) error
	readable func(person, room identity.Alias) (ok, history bool)
	files    map[string][]byte

	gateway *gateway.Gateway
	journal *journal.Journal
	stop    func()
	keys    int

	mu       sync.Mutex
	sink     channels.Sink
	posts    []channels.Post
	uploads  []identity.File
	drafts   map[string]string
	typing   bool
	requests []llm.Request
}

type script func(ctx context.Context, req llm.Request, stream func(string)) (llm.Message, error)

func says(text string) script {
	return func(context.Context, llm.Request, func(string)) (llm.Message, error) {
		return llm.Message{Text: text}, nil
	}
}

// slowly streams start, and goes on as then does after a minute.
func slowly(start string, then script) script {
	return func(ctx context.Context, req llm.Request, stream func(string)) (llm.Message, error) {
		stream(start)
		select {
		case <-ctx.Done():
			return llm.Message{}, ctx.Err()
		case <-time.After(time.Minute):
			return then(ctx, req, stream)
		}
	}
}

// searching calls the search tool once, and then goes on as then does.
func searching(query string, then script) script {
	return calling("openviking_search", fmt.Sprintf(`{"query":%q}`, query), then)
}

// counted is a tool that only counts its runs.
func counted(name string, effect tools.Effect, runs *atomic.Int32) tools.Tool {
	return tools.New(name, "", effect, "{}", func(context.Context, identity.Turn, tools.Call, struct{}) (tools.Result, error) {
		return tools.Result{Text: fmt.Sprint("run ", runs.Add(1))}, nil
	})
}

// calling calls a tool once, and then goes on as then does.
func calling(tool, arguments string, then script) script {
	return func(ctx context.Context, req llm.Request, stream func(string)) (llm.Message, error) {
		if slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Role == llm.ToolResult }) {
			return then(ctx, req, stream)
		}
		return llm.Message{Calls: []llm.Call{{ID: "1", Name: tool, Arguments: arguments}}}, nil
	}
}

// lastWord answers with the last word of the question.
func lastWord(_ context.Context, req llm.Request, _ func(string)) (llm.Message, error) {
	words := strings.Fields(text(req))
	return llm.Message{Text: words[len(words)-1]}, nil
}

func text(req llm.Request) string {
	var all []string
	for _, m := range req.Messages {
		all = append(all, m.Text)
	}
	return strings.Join(all, "\n")
}

// simulate runs a test on a rig, which starts at the first event.
func simulate(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{
			T: t, dir: t.TempDir(), script: says("ok"), drafts: map[string]string{}, config: configs.Config{Location: time.UTC},
			settings: configs.Channel{ID: "chat", AllowFrom: []string{"*"}, Engage: configs.Mention},
		}
		defer r.shutDown()
		test(r)
	})
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) restart() {
	r.shutDown()
	db := databasetest.OpenIn(r, r.dir)
	log := slog.New(slog.NewTextHandler(r.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	r.journal = journal.New(db, identity.DefaultAccount)
	store := local.New(r.journal, log)
	memory := cmp.Or[memoryclient.Memory](r.memory, store)
	library := local.NewLibrary(r.journal, nil)
	agent := &runtime.Agent{
		ID: identity.DefaultAgent, Persona: "Be brief.", MaxIterations: 5, RecallChars: 4000, Zone: r.config.Location, Transcriber: r.transcriber,
		Tools: append([]tools.Tool{tools.Search(memory, library, 30_000)}, r.tools...), Policy: r.config.Policy, ReadOnly: r.config.Mode == configs.ReadOnly,
		Sources: r.sources, Library: library, Meter: budget.NewMeter(r.journal, r.config.Budget, r.config.Location),
		Journal: r.journal, Window: window.New(r.journal, window.InProcess()), Memory: memory, Log: log,
	}
	if r.script != nil {
		agent.Model = r
	}
	r.gateway = gateway.New(gateway.Options{Config: &r.config, Agent: agent, Logins: []gateway.Login{{Settings: r.settings, Channel: r}}, Observe: store.Observe, Log: log})
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error)
	go func() { ended <- r.gateway.Run(ctx) }()
	r.stop = func() { cancel(); r.must(errors.Join(<-ended, db.Close())) }
	r.settle()
}

// settle waits until the gateway has nothing left to do at once. A checkpoint
// that meets a reader sleeps, in simulated time, and holds up writes meanwhile.
func (r *rig) settle() {
	for {
		synctest.Wait()
		began := time.Now()
		if r.stop != nil {
			r.must(r.journal.Write(r.Context(), func(*journal.Tx) error { return nil }))
		}
		if time.Now().Equal(began) {
			synctest.Wait()
			return
		}
	}
}

func (r *rig) shutDown() {
	if stop := r.stop; stop != nil {
		r.stop = nil
		stop()
	}
}

func (r *rig) pass(d time.Duration) {
	r.locked(func() {}) // orders what the test has read before what timers set off
	time.Sleep(d)
	r.settle()
}

func (r *rig) store(events ...channels.Event) {
	if r.Helper(); r.stop == nil {
		r.restart()
	}
	r.must(r.sink.Store(r.Context(), events...))
	r.settle()
}

func alias(id string) identity.Alias { return identity.Alias{Realm: "chat", ID: id} }

func person(name string) channels.Person { return channels.Person{Alias: alias(name), Name: name} }

func dm(p channels.Person) channels.Room {
	return channels.Room{Alias: alias("dm-" + p.Alias.ID), Direct: true}
}

func group(name string, public bool, makeup identity.Makeup) channels.Room {
	return channels.Room{Alias: alias(name), Name: name, Audience: identity.Audience{Workspace: "chat:work", Public: public, Makeup: makeup}}
}

var (
	maya, chris, alex = person("Maya"), person("Chris"), person("Alex")
	launch, general   = group("launch", false, identity.MembersOnly), group("general", true, identity.MembersOnly)
)

// message mentions the bot if text starts with "@bot".
func (r *rig) message(room channels.Room, from channels.Person, text string) channels.Message {
	r.keys++
	m := channels.Message{Room: room, From: from, Key: identity.MessageKey(fmt.Sprint("m", r.keys)), Time: time.Now(), Content: identity.Content{Text: text}}
	if strings.HasPrefix(text, "@bot") {
		m.Mention = "@bot"
	}
	return m
}

func (r *rig) say(room channels.Room, from channels.Person, text string) channels.Message {
	r.Helper()
	m := r.message(room, from, text)
	r.store(m)
	return m
}

// ask returns all that the model is shown for a question.
func (r *rig) ask(room channels.Room, from channels.Person, question string) string {
	r.Helper()
	before := len(r.requests)
	if r.say(room, from, "@bot "+question); len(r.requests) == before {
		r.Fatalf("%q reached no model", question)
	}
	return r.prompt()
}

func (r *rig) prompt() string { return text(r.requests[len(r.requests)-1]) }

// posted checks that a room's posts are these, each known by a part of its text.
func (r *rig) posted(room channels.Room, want ...string) {
	r.Helper()
	if got := r.postsIn(room); !slices.EqualFunc(got, want, strings.Contains) {
		r.Fatalf("%s has the posts %q, want %q", room.Alias, got, want)
	}
}

func (r *rig) postsIn(room channels.Room) (texts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.posts {
		if p.To.Room == room.Alias {
			texts = append(texts, p.Part.Text)
		}
	}
	return texts
}

// turn is the stored turn of a message.
func (r *rig) turn(m channels.Message) journal.Turn {
	r.Helper()
	room, err := r.journal.Room(m.Room.Alias)
	r.must(err)
	stored, err := r.journal.MessageByKey(room.ID, m.Key)
	r.must(err)
	turn, err := r.journal.TurnFor(stored.ID, identity.ChannelID(r.settings.ID))
	r.must(err)
	return turn
}

func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *rig) Complete(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	r.locked(func() { r.requests = append(r.requests, req) })
	m, err := r.script(ctx, req, func(text string) {
		if onDelta != nil {
			onDelta(llm.Delta{Text: text})
		}
	})
	m.Role = llm.Assistant
	return llm.Response{Message: m, Usage: llm.Usage{Prompt: 90, Completion: 10}}, err
}

func (r *rig) Traits() channels.Traits { return r.traits }

func (r *rig) Run(ctx context.Context, sink channels.Sink) error {
	r.locked(func() { r.sink = sink })
	sink.Connected()
	<-ctx.Done()
	return ctx.Err()
}

func (r *rig) Send(_ context.Context, post channels.Post) (identity.MessageKey, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refuse != nil {
		if err := r.refuse(post); err != nil {
			return "", err
		}
	}
	r.posts = append(r.posts, post)
	delete(r.drafts, post.Draft)
	return identity.MessageKey(fmt.Sprint("p", len(r.posts))), nil
}

func (r *rig) Upload(_ context.Context, post channels.Post, file identity.File) (identity.MessageKey, error) {
	if r.refuse != nil {
		return "", r.refuse(post)
	}
	r.locked(func() { r.uploads = append(r.uploads, file) })
	return "", nil
}

func (r *rig) Typing(_ context.Context, _ channels.Address, on bool) error {
	r.locked(func() { r.typing = on })
	return nil
}

func (r *rig) Draft(_ context.Context, post channels.Post) (string, error) {
	draft := cmp.Or(post.Draft, time.Now().String())
	r.locked(func() { r.drafts[draft] = post.Part.Text })
	return draft, nil
}

func (r *rig) Discard(_ context.Context, _ channels.Address, draft string) error {
	r.locked(func() { delete(r.drafts, draft) })
	return nil
}

func (r *rig) Readable(_ context.Context, p identity.Alias, rooms []identity.Alias) (readings []channels.Reading, _ error) {
	if r.readable == nil {
		return nil, errors.New("the look-up failed")
	}
	for _, room := range rooms {
		if ok, history := r.readable(p, room); ok {
			readings = append(readings, channels.Reading{Room: room, History: history})
		}
	}
	return readings, nil
}

func (r *rig) Fetch(_ context.Context, ref string) (io.ReadCloser, error) {
	if r.files[ref] == nil {
		return nil, errors.New("no such file")
	}
	return io.NopCloser(bytes.NewReader(r.files[ref])), nil
}
