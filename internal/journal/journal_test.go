package journal_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
)

type fixture struct {
	*testing.T
	*journal.Journal
	db  *database.DB
	dir string
}

func open(t *testing.T) fixture {
	f := fixture{T: t, dir: t.TempDir()}
	f.db = databasetest.OpenIn(t, f.dir)
	f.Journal = journal.New(f.db, identity.DefaultAccount)
	return f
}

func (f fixture) must(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f fixture) write(change func(*journal.Tx) error) {
	f.Helper()
	f.must(f.Write(f.Context(), change))
}

func alias(id string) identity.Alias { return identity.Alias{Realm: "chat", ID: id} }

// say stores texts in a room, each under its first word as the key.
func (f fixture) say(room string, texts ...string) (ids []identity.MessageID) {
	f.write(func(tx *journal.Tx) error {
		speaker, err := tx.Meet(journal.Sighting{Alias: alias("maya")})
		_, described := tx.Describe(identity.Room{Alias: alias(room)})
		for _, text := range texts {
			key, _, _ := strings.Cut(text, " ")
			id, failure := tx.Append(alias(room), identity.Message{Key: identity.MessageKey(key), Speaker: speaker, Time: tx.Now, Content: identity.Content{Text: text}})
			ids, err = append(ids, id), errors.Join(err, failure)
		}
		return errors.Join(err, described)
	})
	return ids
}

func TestRepeatsAreIgnoredAndLeaveNoGap(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		f := open(t)
		ids := append(f.say("a", "1 hello", "1 again", "2 hello"), f.say("b", "1 hello")...)
		f.write(func(tx *journal.Tx) error { return tx.Move(alias("a"), alias("moved")) })
		ids = append(append(ids, f.say("moved", "2 again", "3 hello")...), f.say("a", "4 hello")...)
		a, b := ids[0].Room(), ids[3].Room()
		if got, want := fmt.Sprint(ids), fmt.Sprint([]identity.MessageID{a.At(1), 0, a.At(2), b.At(1), 0, a.At(3), a.At(4)}); got != want || a == b {
			t.Errorf("got %v, want %v", got, want)
		}
		if m, err := f.MessageByKey(a, "1"); m.Text != "1 hello" {
			t.Errorf("got %+v, %v", m, err)
		}
	})
}

func TestAccountsShareNothing(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		f := open(t)
		room := f.say("a", "1 hello")[0].Room()
		f.Journal = journal.New(f.db, "other")
		_, byID := f.RoomByID(room)
		_, peer := f.Peer(alias("maya"))
		if id := f.say("a", "1 hello")[0]; id == 0 || id.Room() == room || !errors.Is(byID, journal.ErrNotFound) || !errors.Is(peer, journal.ErrNotFound) {
			t.Errorf("message %d, room: %v, peer: %v", id, byID, peer)
		}
	})
}

func TestRoomWithASecondReaderIsNoDM(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		f := open(t)
		f.write(func(tx *journal.Tx) error {
			_, err := tx.Describe(identity.Room{Alias: alias("a"), With: 1})
			_, appended := tx.Append(alias("a"), identity.Message{Key: "1"})
			for _, reader := range []identity.PeerID{2, 2, 1} {
				if room, err := tx.Describe(identity.Room{Alias: alias("a"), With: reader}); room.Direct() || err != nil {
					t.Errorf("got %+v, %v", room, err)
				}
			}
			return errors.Join(err, appended)
		})
	})
}

// ownServer is a fixture on a PostgreSQL of its own, whose dir holds the tables' files.
func ownServer(t *testing.T) fixture {
	server := databasetest.NewServer(t)
	db, err := database.Connect(t.Context(), server.URL)
	f := fixture{t, journal.New(db, identity.DefaultAccount), db, filepath.Join(server.Dir, "data", "base", "*")}
	f.must(err)
	t.Cleanup(func() { f.must(db.Close()) })
	return f
}

func TestScrubLeavesNoErasedText(t *testing.T) { databasetest.Each(t, scrubLeavesNoErasedText) }

func scrubLeavesNoErasedText(t *testing.T) {
	f := open(t)
	if databasetest.OnPostgres(t) {
		f = ownServer(t)
	}
	for name, erase := range map[string]func(*journal.Tx, identity.Message) error{
		"edit": func(tx *journal.Tx, m identity.Message) error {
			_, err := tx.Edit(m, identity.Content{Text: "harmless"}, tx.Now)
			return err
		},
		"deletion": func(tx *journal.Tx, m identity.Message) error {
			_, err := tx.Delete(identity.Room{ID: m.ID.Room()}, m.Key)
			return err
		},
		"room": func(tx *journal.Tx, m identity.Message) error { return tx.DeleteRoom(m.ID.Room()) },
	} {
		t.Run(name, func(t *testing.T) {
			f.T = t
			var secrets []identity.MessageID
			for i := range 30 { // rooms that grow in turn have SQLite rearrange its pages
				secrets = append(secrets, f.say(name, fmt.Sprint(i, strings.Repeat(" zanzibar", 1+i*i)))...)
				f.say("b", fmt.Sprint(i, strings.Repeat(" kept", 50)))
			}
			f.must(f.SaveSegment(t.Context(), journal.Segment{First: secrets[0], Last: secrets[29], Data: []byte("zanzibar")}, 0))
			messages, err := f.Messages(secrets)
			f.must(err)
			for _, m := range messages {
				f.write(func(tx *journal.Tx) error { return erase(tx, m) })
			}
			f.must(f.Scrubber().Scrub(t.Context(), time.Now().Add(time.Hour)))
			if databasetest.OnPostgres(t) { // as the server does every few minutes
				f.must(f.db.Write(t.Context(), func(tx database.Tx) error { return tx.Do("CHECKPOINT") }))
			}
			var all []byte
			paths, _ := filepath.Glob(filepath.Join(f.dir, "*"))
			for _, path := range paths {
				data, err := os.ReadFile(path)
				f.must(err)
				all = append(all, data...)
			}
			if erased, kept := bytes.Contains(all, []byte("zanzibar")), bytes.Contains(all, []byte("kept kept")); erased || !kept {
				t.Errorf("the files hold erased text: %v, other text: %v", erased, kept)
			}
		})
	}
}

func TestNoNumberOfSessionsPushesOutAKeysDesk(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		f := open(t)
		for _, room := range []identity.Alias{{Realm: "desk@key=ann", ID: "desk"}, alias("later"), alias("latest")} {
			f.write(func(tx *journal.Tx) error {
				tx.Now = time.Unix(int64(len(room.ID)), 0)
				_, err := tx.Describe(identity.Room{Alias: room, With: 1})
				return err
			})
		}
		if dms, err := f.DMs(1, 2); err != nil || len(dms) != 2 || dms[0].Alias.ID != "desk" || dms[1].Alias.ID != "latest" {
			t.Errorf("got %v, %v", dms, err)
		}
	})
}

func TestHauntsPreferOnesOwnGroups(t *testing.T) {
	databasetest.Each(t, func(t *testing.T) {
		f := open(t)
		var first identity.Peer
		for i, name := range []string{"own", "old", "new"} {
			f.write(func(tx *journal.Tx) error {
				tx.Now = time.Unix(int64(i+1), 0)
				speaker, err := tx.Meet(journal.Sighting{Alias: alias(name)})
				_, described := tx.Describe(identity.Room{Alias: alias(name), Channel: "chat"})
				_, appended := tx.Append(alias(name), identity.Message{Key: "1", Speaker: speaker, Time: tx.Now})
				first = cmp.Or(first, speaker)
				return errors.Join(err, described, appended)
			})
		}
		for limit, want := range map[int]string{0: "new old own*", 1: "own*", 2: "new own*", 3: "new old own*", 4: "new old own*"} {
			haunts, err := f.Haunts(first.ID, "chat", limit)
			var got []string
			for _, h := range haunts {
				if got = append(got, h.Alias.ID); !h.Since.IsZero() {
					got[len(got)-1] += "*"
				}
			}
			if slices.Sort(got); err != nil || strings.Join(got, " ") != want {
				t.Errorf("limit %d: got %q, %v; want %s", limit, got, err, want)
			}
		}
	})
}
