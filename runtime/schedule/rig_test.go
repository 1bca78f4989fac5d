package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/runtime/tools"
)

// A rig is a Scheduler on a real journal, with a stand-in for the gateway. Its
// clock starts at midnight UTC on Saturday 2000-01-01.
type rig struct {
	testing.TB
	*journal.Journal
	book      Book
	scheduler *Scheduler
	dir       string
	began     time.Time
	stop      func()

	mu      sync.Mutex
	gateway gateway
}

// gateway is how the stand-in behaves, and what it has been asked.
type gateway struct {
	// ends is the state in which a run ends at once, with failure.
	ends    journal.State
	failure string
	denies  bool
	broken  error

	runs    []run
	notices []string
	wakes   int
}

type run struct {
	journal.Errand
	turn  journal.TurnID
	after time.Duration
}

func inRig(t *testing.T, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{TB: t, dir: t.TempDir(), began: time.Now(), gateway: gateway{ends: journal.Delivered}, stop: func() {}}
		r.Journal = r.open()
		r.book = Book{r.Journal}
		r.scheduler = &Scheduler{Journal: r.Journal, Dispatcher: r, Log: slog.New(slog.DiscardHandler), lookEvery: time.Hour,
			Serves: func(channel identity.ChannelID) bool { return channel == "chat" }}
		defer func() { r.stop() }()
		test(r)
	})
}

func (r *rig) open() *journal.Journal {
	db := databasetest.OpenIn(r, r.dir)
	return journal.New(db, identity.DefaultAccount)
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { r.scheduler.Run(ctx) })
	r.stop = func() { cancel(); running.Wait() }
	synctest.Wait()
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(change func(*journal.Tx) error) {
	r.Helper()
	r.must(r.Write(r.Context(), change))
}

func (r *rig) set(change func(*gateway)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.gateway)
}

func (r *rig) seen() (g gateway) {
	r.set(func(now *gateway) { g = *now })
	return g
}

func (r *rig) Dispatch(tx *journal.Tx, e journal.Errand) (journal.TurnID, error) {
	g := r.seen()
	if g.denies {
		return 0, nil
	}
	lane := identity.Conversation{Room: e.Room, Thread: identity.ThreadID(fmt.Sprint(len(g.runs)))}
	id, err := tx.Enqueue(journal.Turn{Conversation: lane})
	turn, missing := tx.Turn(id)
	if err := errors.Join(err, missing, g.broken); err != nil {
		return 0, err
	}
	r.set(func(g *gateway) { g.runs = append(g.runs, run{e, turn.ID, time.Since(r.began)}) })
	if g.ends != journal.Waiting {
		err = tx.End(journal.Turn{ID: id, State: g.ends, Failure: g.failure})
	}
	return turn.ID, err
}

func (r *rig) Notify(_ *journal.Tx, _ journal.Errand, markdown string) error {
	r.set(func(g *gateway) { g.notices = append(g.notices, markdown) })
	return nil
}

func (r *rig) Wake(journal.Errand) { r.set(func(g *gateway) { g.wakes++ }) }

// ranAt checks when every run so far began, in minutes from the start.
func (r *rig) ranAt(minutes ...float64) {
	r.Helper()
	var got []float64
	for _, run := range r.seen().runs {
		got = append(got, run.after.Minutes())
	}
	if !slices.Equal(got, minutes) {
		r.Fatalf("ran at minutes %v, want %v", got, minutes)
	}
}

// toldOnce checks that there has been one notice, with these words.
func (r *rig) toldOnce(words string) {
	r.Helper()
	if notices := r.seen().notices; len(notices) != 1 || !strings.Contains(notices[0], words) {
		r.Fatalf("notices %q, want one with %q", notices, words)
	}
}

func (r *rig) room(name string) (room identity.Room) {
	r.write(func(tx *journal.Tx) (err error) {
		room, err = tx.Describe(identity.Room{Alias: identity.Alias{Realm: "chat", ID: name}, Channel: "chat"})
		return err
	})
	return room
}

func (r *rig) say(room identity.Room, bot bool) {
	r.write(func(tx *journal.Tx) error {
		speaker, err := tx.Meet(journal.Sighting{Alias: identity.Alias{Realm: "chat", ID: fmt.Sprint(bot)}, Bot: bot})
		_, unsaid := tx.Append(room.Alias, identity.Message{Key: identity.MessageKey(fmt.Sprint(bot, tx.Now)), Speaker: speaker, Time: tx.Now})
		return errors.Join(err, unsaid)
	})
}

// add schedules a task of peer 1 in the room "team".
func (r *rig) add(when When) journal.ScheduleID {
	r.Helper()
	timing, err := when.Timing(time.Now().UTC())
	r.must(err)
	s, err := r.book.Add(r.Context(), "", journal.Errand{Room: r.room("team").ID, Channel: "chat", Owner: 1, Task: "check the build"}, timing)
	r.must(err)
	return s.ID
}

func (r *rig) stored() []journal.Schedule {
	all, err := r.Schedules()
	r.must(err)
	return all
}

// An asker uses the tool in a room, and is its turn's desk.
type asker struct {
	tools.Desk
	room identity.Room
	peer identity.PeerID
	role identity.Role
	zone *time.Location
}

func (a asker) Errand(task string) journal.Errand {
	return journal.Errand{Room: a.room.ID, Channel: "chat", Owner: a.peer, Task: task}
}

// use returns what the model is told.
func (r *rig) use(a asker, arguments string) string {
	asked := time.Now().UTC()
	if a.zone != nil {
		asked = asked.In(a.zone)
	}
	turn := identity.NewTurn(identity.Origin{Room: a.room, Speaker: identity.Peer{ID: a.peer}, Role: a.role}, nil, nil)
	result, err := r.book.Tool().Run(r.Context(), turn, tools.Call{Arguments: []byte(arguments), Asked: asked, Desk: a})
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Text
}

func (r *rig) contains(text, words string) {
	if r.Helper(); !strings.Contains(text, words) {
		r.Errorf("got %q, want %q in it", text, words)
	}
}
