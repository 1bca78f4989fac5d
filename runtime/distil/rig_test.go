package distil_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/memoryclient/local"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/distil"
	"vikingbot/runtime/llm"
)

// A rig is a distiller on a real database, in simulated time, and its model.
type rig struct {
	testing.TB
	*distil.Distiller
	dir    string
	limits configs.Budget
	// script answers all that the model is shown.
	script func(shown string) (string, error)

	mu    sync.Mutex
	calls []string
	keys  int
}

func simulate(t *testing.T, test func(r *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{TB: t, dir: t.TempDir()}
		r.Distiller = r.process()
		r.answers(propose())
		test(r)
	})
}

// process opens the database as another process would.
func (r *rig) process() *distil.Distiller {
	db := databasetest.OpenIn(r.TB, r.dir)
	j := journal.New(db, identity.DefaultAccount)
	return &distil.Distiller{
		Agent: identity.DefaultAgent, Model: r, Journal: j, Library: local.NewLibrary(j, nil), Every: 10, Zone: time.UTC,
		Meter: budget.NewMeter(j, r.limits, time.UTC), Log: slog.New(slog.DiscardHandler),
	}
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(change func(*journal.Tx) error) {
	r.Helper()
	r.must(r.Journal.Write(r.Context(), change))
}

func (r *rig) Complete(_ context.Context, req llm.Request, _ func(llm.Delta)) (llm.Response, error) {
	var shown []string
	for _, m := range req.Messages {
		shown = append(shown, m.Text)
	}
	r.mu.Lock()
	r.calls = append(r.calls, strings.Join(shown, "\n"))
	script := r.script
	r.mu.Unlock()
	text, err := script(strings.Join(shown, "\n"))
	return llm.Response{Message: llm.Message{Text: text}, Usage: llm.Usage{Prompt: 1000}}, err
}

func (r *rig) called() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// answers scripts the next calls. The last answer is given from then on.
func (r *rig) answers(texts ...string) {
	r.script = func(string) (string, error) {
		text := texts[0]
		texts = texts[min(1, len(texts)-1):]
		return text, nil
	}
}

// distil catches up, on a model that gives these answers.
func (r *rig) distil(answers ...string) {
	if r.Helper(); len(answers) > 0 {
		r.answers(answers...)
	}
	r.must(r.CatchUp(r.Context(), time.Now()))
}

// run has the distiller work in the background until the test ends.
func (r *rig) run() (wake chan struct{}) {
	wake, ended := make(chan struct{}), make(chan struct{})
	go func() { r.Run(r.Context(), wake); close(ended) }()
	r.Cleanup(func() { <-ended })
	return wake
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func alias(id string) identity.Alias { return identity.Alias{Realm: "test", ID: id} }

// post stores messages. A speaker whose name ends in "bot" is one.
func (r *rig) post(room string, messages ...identity.Message) (id identity.MessageID) {
	r.Helper()
	r.write(func(tx *journal.Tx) error {
		_, err := tx.Describe(identity.Room{Alias: alias(room), Name: room})
		for _, m := range messages {
			r.keys++
			name := m.Speaker.Name
			if err == nil {
				m.Speaker, err = tx.Meet(journal.Sighting{Alias: alias(name), Name: name, Bot: strings.HasSuffix(name, "bot")})
			}
			if m.Key, m.Time = identity.MessageKey(strconv.Itoa(r.keys)), cmp.Or(m.Time, time.Now()); err == nil {
				id, err = tx.Append(alias(room), m)
			}
		}
		return err
	})
	return id
}

func line(speaker, text string) identity.Message {
	return identity.Message{Speaker: identity.Peer{Name: speaker}, Content: identity.Content{Text: text}}
}

func (r *rig) say(speaker, text string) identity.MessageID {
	r.Helper()
	time.Sleep(time.Second)
	return r.post("team", line(speaker, text))
}

// edit replaces a message's text or, with "", deletes it.
func (r *rig) edit(id identity.MessageID, text string) {
	r.write(func(tx *journal.Tx) error {
		m, err := tx.Message(id)
		room, _ := tx.RoomByID(id.Room())
		if err == nil && text == "" {
			_, err = tx.Delete(room, m.Key)
		} else if err == nil {
			_, err = tx.Edit(m, identity.Content{Text: text}, tx.Now)
		}
		return err
	})
}

func (r *rig) shelf(name string) []identity.Memory {
	r.Helper()
	room, err := r.Journal.Room(alias(name))
	r.must(err)
	memories, err := r.Journal.Shelf(room.ID)
	r.must(err)
	return memories
}

// holds checks the team's memories, each as "owner: abstract [cites]".
func (r *rig) holds(want ...string) {
	r.Helper()
	var got []string
	for _, m := range r.shelf("team") {
		var cites []identity.Seq
		for _, id := range m.Cites {
			cites = append(cites, id.Seq())
		}
		got = append(got, fmt.Sprintf("%s: %s %v", cmp.Or(m.Peer.Name, "-"), m.Abstract, cites))
	}
	if !slices.Equal(got, want) {
		r.Fatalf("the memories are %q, want %q", got, want)
	}
}

// setAside is the causes of what was.
func (r *rig) setAside() (causes string) {
	runs, err := r.Journal.SetAside(100)
	r.must(err)
	for _, run := range runs {
		causes += fmt.Sprintf("%d-%d %s\n", run.First.Seq(), run.Last.Seq(), run.Cause)
	}
	return causes
}

type object = map[string]any

func propose(patches ...object) string {
	text, _ := json.Marshal(object{"patches": append([]object{}, patches...)})
	return string(text)
}

func add(kind, abstract string, cites ...int) object {
	return object{"op": "add", "type": kind, "name": strings.Fields(abstract)[0], "abstract": abstract, "cites": cites}
}

func patch(op string, memory int, abstract string, cites ...int) object {
	return object{"op": op, "memory": memory, "abstract": abstract, "cites": cites}
}

var numbered = regexp.MustCompile(`^\[(\d+)\] \S+ [^:]*: (.+)`)

// noting is a model that makes a memory of each new message.
func noting(shown string) (string, error) {
	var patches []object
	fresh := false
	for text := range strings.Lines(shown) {
		if strings.HasPrefix(text, "# ") {
			fresh = strings.HasPrefix(text, "# New")
		} else if found := numbered.FindStringSubmatch(text); found != nil && fresh {
			seq, _ := strconv.Atoi(found[1])
			patches = append(patches, add("event", found[2], seq))
		}
	}
	return propose(patches...), nil
}
