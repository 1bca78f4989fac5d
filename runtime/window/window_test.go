package window_test

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/redislink"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/redistest"
	"vikingbot/runtime/window"
)

var now = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func onRedis(t *testing.T, url, installation string) window.Cache {
	return window.OnRedis(redistest.Link(t, url, installation))
}

func TestInProcess(t *testing.T) {
	keeps(t, window.InProcess())
	conform(t, window.InProcess(), func() {})
}

func TestRedis(t *testing.T) {
	server := redistest.New(t)
	keeps(t, onRedis(t, server.URL, "a"))
	if s := onRedis(t, server.URL, "b").Get(t.Context(), identity.Conversation{Room: 1}); s.Head != 0 {
		t.Errorf("another installation sees %+v", s)
	}
	t.Run("kept", func(t *testing.T) { conform(t, onRedis(t, server.URL, "c"), func() {}) })
	t.Run("flushed", func(t *testing.T) {
		conform(t, onRedis(t, server.URL, "d"), func() { server.Do("FLUSHALL") })
	})
}

func TestAbsentRedis(t *testing.T) {
	conform(t, onRedis(t, "redis://"+standin.FreeAddress(t).String(), "a"), func() {})
}

func TestHangingRedis(t *testing.T) {
	deaf, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer deaf.Close()
	conform(t, onRedis(t, "redis://"+deaf.Addr().String(), "a"), func() {})
}

func TestBadRedisURLShowsNoPassword(t *testing.T) {
	if _, err := redislink.New("redis://user:hunter2@127.0.0.1:port", "a", nil); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

// keeps checks that a working cache is one. It leaves a snapshot of room 1.
func keeps(t *testing.T, cache window.Cache) {
	main, thread := identity.Conversation{Room: 1}, identity.Conversation{Room: 1, Thread: "t"}
	standin.Await(t, "the cache to keep one snapshot and drop another", func() bool {
		cache.Put(t.Context(), main, window.Snapshot{Head: 1})
		cache.Put(t.Context(), thread, window.Snapshot{Head: 2})
		cache.Drop(t.Context(), thread)
		return cache.Get(t.Context(), thread).Head == 0 && cache.Get(t.Context(), main).Head == 1
	})
}

// A room is written to directly, so that its cache is told of nothing.
type room struct {
	*testing.T
	journal *journal.Journal
	window  *window.Window
	alias   identity.Alias
	disturb func()
}

func (r room) write(change func(*journal.Tx, identity.Room) error) {
	must(r.T, r.journal.Write(r.Context(), func(tx *journal.Tx) error {
		stored, err := tx.Describe(identity.Room{Alias: r.alias})
		return errors.Join(err, change(tx, stored))
	}))
}

// add stores a message like m for each text, which is also its key.
func (r room) add(m identity.Message, texts ...string) {
	r.write(func(tx *journal.Tx, _ identity.Room) (err error) {
		if m.Speaker, err = tx.Meet(journal.Sighting{Alias: r.alias, Name: m.Speaker.Name}); m.Time.IsZero() {
			m.Time = now
		}
		for i := 0; i < len(texts) && err == nil; i++ {
			m.Key, m.Text = identity.MessageKey(texts[i]), texts[i]
			_, err = tx.Append(r.alias, m)
		}
		return err
	})
}

// shows checks the first words of a conversation's window, and returns it.
func (r room) shows(thread identity.ThreadID, want ...string) (recent []identity.Message) {
	r.Helper()
	stored, err := r.journal.Room(r.alias)
	must(r.T, err)
	for range 2 { // the second may come from the cache
		r.disturb()
		recent, err = r.window.Recent(r.Context(), identity.NewTurn(identity.Origin{Room: stored, Thread: thread}, nil, nil), now)
		must(r.T, err)
		var got []string
		for _, m := range recent {
			got = append(got, strings.Fields(m.Text)[0])
		}
		if !slices.Equal(got, want) {
			r.Fatalf("the window is %q, want %q", got, want)
		}
	}
	return recent
}

func conform(t *testing.T, cache window.Cache, disturb func()) {
	db := databasetest.Open(t)
	j := journal.New(db, identity.DefaultAccount)
	var talk identity.Message
	var many []string
	for i := range window.MaxMessages + 5 {
		many = append(many, fmt.Sprint(i))
	}
	for name, test := range map[string]func(room){
		"speaker, thread and time": func(r room) {
			r.add(identity.Message{Thread: "t", Speaker: identity.Peer{Name: "Maya"}}, "a")
			if m := r.shows("", "a")[0]; m.Speaker.Name != "Maya" || m.Thread != "t" || !m.Time.Equal(now) {
				r.Errorf("got %+v", m)
			}
			r.add(identity.Message{Speaker: identity.Peer{Name: "May"}}, "b")
			if m := r.shows("", "a", "b")[0]; m.Speaker.Name != "May" {
				r.Errorf("after a renaming, got %+v", m)
			}
		},
		"count": func(r room) {
			r.add(talk, many[:9]...)
			r.shows("", many[:9]...)
			r.add(talk, many[9:]...)
			r.shows("", many[5:]...)
		},
		"age": func(r room) {
			r.add(identity.Message{Time: now.Add(-window.MaxAge - time.Second)}, "old")
			r.add(talk, "new")
			r.shows("", "new")
		},
		"size": func(r room) {
			long := " " + strings.Repeat("长", window.MaxChars)
			r.add(talk, "a"+long, "b"+long, "c"+long)
			if got := []rune(r.shows("", "b", "c")[1].Text); len(got) != window.MaxMessageChars {
				r.Errorf("a message has %d characters", len(got))
			}
		},
		"a thread is not pushed out": func(r room) {
			r.add(identity.Message{Thread: "t"}, "a")
			r.add(talk, many...)
			r.shows("t", append([]string{"a"}, many[5:]...)...)
		},
		"reset": func(r room) {
			r.add(talk, "a")
			r.shows("", "a")
			r.add(identity.Message{Kind: identity.Reset}, "/new")
			r.add(identity.Message{Kind: identity.Notice}, "afresh")
			r.add(identity.Message{Kind: identity.Answered, Answers: 1}, "late")
			r.add(talk, "b")
			r.shows("", "b")
		},
		"edit and deletion": func(r room) {
			r.add(talk, "a", "b", "c")
			first := r.shows("", "a", "b", "c")[0]
			r.write(func(tx *journal.Tx, stored identity.Room) error {
				_, edited := tx.Edit(first, identity.Content{Text: "edited"}, now)
				_, deleted := tx.Delete(stored, "b")
				return errors.Join(edited, deleted)
			})
			r.shows("", "edited", "c")
		},
	} {
		t.Run(name, func(t *testing.T) {
			test(room{t, j, window.New(j, cache), identity.Alias{Realm: "chat", ID: name}, disturb})
		})
	}
}
