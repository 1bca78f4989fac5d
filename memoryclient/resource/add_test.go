package resource_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/identity"
	"vikingbot/internal/web"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/resource"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// write makes files under dir, and returns dir.
func write(tb testing.TB, dir string, files map[string]string) string {
	tb.Helper()
	for name, text := range files {
		must(tb, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(tb, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// A desk is an installation with one room.
type desk struct {
	*apptest.Bot
	tb   testing.TB
	turn identity.Turn
}

func newDesk(tb testing.TB) desk {
	d := desk{Bot: apptest.Open(tb, apptest.WriteSettings(tb, nil, nil)), tb: tb}
	d.turn = d.turnIn("one")
	return d
}

func (d desk) turnIn(session string) identity.Turn {
	room, err := d.Session(d.tb.Context(), session)
	must(d.tb, err)
	return identity.NewTurn(identity.Origin{Agent: d.Agent.ID, Role: identity.Member, Room: room}, nil, nil)
}

func (d desk) add(o resource.Order) resource.Report {
	d.tb.Helper()
	report, err := d.Resources.Add(d.tb.Context(), o)
	must(d.tb, err)
	return report
}

// index is the abstract of each document that the room may read, by name.
func (d desk) index() map[string]string {
	tree, err := d.Library.Tree(d.tb.Context(), d.turn)
	must(d.tb, err)
	abstracts := map[string]string{}
	for _, entry := range tree.List(memoryclient.Resources, true) {
		abstracts[strings.TrimPrefix(entry.URI, memoryclient.Resources+"/")] = entry.Abstract()
	}
	return abstracts
}

func TestFolderIsIndexedAndSaysWhatItLeftOut(t *testing.T) {
	d := newDesk(t)
	outside := write(t, t.TempDir(), map[string]string{"pay.md": "Salaries"})
	dir := write(t, filepath.Join(t.TempDir(), "Hand Book"), map[string]string{
		"Leave.md": "\ufeff# Leave\r\n\r\nTake 30 days.\r\n", "ops/site.md": "---\nlayout: page\ntitle: \"Our site\"\n---\nText.",
		"ops/page.html": "<h1>On call</h1><p>Weekly.</p>", "password-policy.txt": "Use long ones.", "note.md": "<!-- draft -->\n# Parking\nBehind.",
		".env": "KEY=1", "Passwords.txt": "hunter2", ".git/HEAD": "ref", "app.yaml": "key: 1", "empty.md": " ", "broken.docx": "PK\x03\x04", "data/chat.md": "Private",
		"deploy": "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("A", 64),
	})
	must(t, errors.Join(os.Symlink(outside, filepath.Join(dir, "out")), os.Symlink(filepath.Join(outside, "pay.md"), filepath.Join(dir, "pay.md"))))
	order := resource.Order{Sources: []string{dir + "/"}, Private: filepath.Join(dir, "data")}
	report := d.add(order)
	want := map[string]string{"hand-book/leave.md": "Leave", "hand-book/ops/site.md": "Our site", "hand-book/ops/page.html": "On call",
		"hand-book/password-policy.txt": "Use long ones.", "hand-book/note.md": "Parking"}
	if got := d.index(); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the index is %v", got)
	}
	reasons := map[string]string{".env": "secrets", "Passwords.txt": "secrets", "deploy": "secrets", ".git": "hidden", "app.yaml": "not Markdown",
		"empty.md": "no text", "broken.docx": "damaged", "out": "link", "pay.md": "link", "data": "own data"}
	for _, skip := range report.Skipped {
		if want := reasons[filepath.Base(skip.Path)]; want == "" || !strings.Contains(skip.Reason.Error(), want) || len(report.Skipped) != len(reasons) {
			t.Errorf("skipped %s, of %d: %v", skip.Path, len(report.Skipped), skip.Reason)
		}
	}

	write(t, dir, map[string]string{"Leave.md": "# Leave\n\nTake 31 days."})
	must(t, os.Remove(filepath.Join(dir, "note.md")))
	if r := d.add(order); len(r.Added) != 0 || len(r.Updated) != 1 || len(r.Unchanged) != 3 || !slices.Equal(r.Orphans, []string{"viking://resources/hand-book/note.md"}) {
		t.Errorf("a second run gave %+v", r)
	}
}

func TestNamesThatFoldAlikeKeepTheirOwnDocuments(t *testing.T) {
	d, long := newDesk(t), strings.Repeat("x", 70)
	dir := write(t, t.TempDir(), map[string]string{"q1_/a-b.md": "One", long + "1.md": "Two", long + "2.md": "Three"})
	order := resource.Order{Sources: []string{dir}, To: "docs"}
	d.add(order)
	write(t, dir, map[string]string{"q1_/A b.md": "Four"}) // it sorts first
	d.add(order)
	if r, index := d.add(order), d.index(); len(index) != 4 || len(r.Unchanged) != 4 || index["docs/q1_/a-b.md"] != "One" {
		t.Errorf("got %+v and %v", r, index)
	}

	write(t, dir, map[string]string{"a/README": "First", "b/README": "Second"})
	_, err := d.Resources.Add(t.Context(), resource.Order{Sources: []string{filepath.Join(dir, "a/README"), filepath.Join(dir, "b/README")}})
	if err == nil || !strings.Contains(err.Error(), "same name") || d.index()["readme"] != "First" {
		t.Errorf("two sources of one name gave %v and %v", err, d.index())
	}
}

func TestBadSourceStopsNoOther(t *testing.T) {
	d := newDesk(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/gone" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, "<html><title>Page %s</title><p>Text.</p>", r.URL.Query().Get("id"))
	}))
	defer site.Close()
	dir, login := write(t, t.TempDir(), map[string]string{".env": "KEY=1"}), strings.Replace(site.URL, "//", "//me:sesame@", 1)
	report, err := d.Resources.Add(t.Context(), resource.Order{Pages: web.New(web.Options{AllowLoopback: true}), Sources: []string{
		filepath.Join(dir, "missing"), filepath.Join(dir, ".env"), t.TempDir(), login + "/gone?key=sesame", login + "/p?id=1&key=sesame", site.URL + "/p?id=2",
	}})
	for _, want := range []string{"missing: ", ".env: it looks like it holds secrets", "holds no document", "/gone: the server answered 404"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v lacks %q", err, want)
		}
	}
	stored, _ := d.Journal.Shelf(0)
	if all := fmt.Sprint(err, stored); len(report.Added) != 2 || strings.Contains(all, "sesame") || !strings.Contains(all, "Page 1") || !strings.Contains(all, "Page 2") {
		t.Errorf("got %+v and %s", report, all)
	}
}

func TestAddingAgainNeverWidensATeamsFolder(t *testing.T) {
	d := newDesk(t)
	order := resource.Order{Sources: []string{write(t, t.TempDir(), map[string]string{"a.md": "A"})}, To: "pay", Sharing: identity.Sharing{Team: "hr"}}
	d.add(order)
	write(t, order.Sources[0], map[string]string{"b.md": "B"})
	order.Sharing.Team = ""
	if _, err := d.Resources.Add(t.Context(), order); err == nil || len(d.index()) != 0 {
		t.Errorf("got %v and %v", err, d.index())
	}
	if _, err := d.Resources.Share(t.Context(), "viking://resources/pay/", identity.Room{}, identity.Sharing{}); err != nil || len(d.index()) != 1 {
		t.Errorf("sharing gave %v and %v", err, d.index())
	}
}

func TestShareNeitherGuessesNorOverwrites(t *testing.T) {
	d := newDesk(t)
	other := d.turnIn("two")
	for text, turn := range map[string]identity.Turn{"Ours": d.turn, "Theirs": other} {
		_, err := d.Resources.Keep(t.Context(), turn, resource.Document{Source: "plan.md", Text: text}, nil)
		must(t, err)
	}
	for _, step := range []struct {
		uri  string
		from identity.Room
		want string
	}{{"nothing", identity.Room{}, "no such"}, {"plan.md", identity.Room{}, "--room"}, {"plan.md", d.turn.Room(), "<nil>"}, {"plan.md", other.Room(), "already shared"}} {
		if _, err := d.Resources.Share(t.Context(), step.uri, step.from, identity.Sharing{}); !strings.Contains(fmt.Sprint(err), step.want) {
			t.Errorf("got %v, want %s", err, step.want)
		}
	}
	if got := d.index()["plan.md"]; got != "Ours" {
		t.Errorf("the document is %q", got)
	}
}

func TestChatFillsARoomOnlySoFar(t *testing.T) {
	d := newDesk(t)
	keep := func(turn identity.Turn, name, text string) error {
		_, err := d.Resources.Keep(t.Context(), turn, resource.Document{Source: name, Text: text}, nil)
		return err
	}
	files := map[string]string{}
	for i := range resource.MaxRoomDocuments {
		files[fmt.Sprint(i)] = "Text"
	}
	d.add(resource.Order{Sources: []string{write(t, t.TempDir(), files)}, To: "full", Room: d.turn.Room()})
	must(t, keep(d.turn, "full/0", "Replaced"))
	other, large := d.turnIn("two"), strings.Repeat("x", resource.MaxRoomChars/3)
	must(t, errors.Join(keep(other, "a", large), keep(other, "b", large)))
	if !errors.Is(keep(d.turn, "more", "Text"), resource.ErrRoomFull) || !errors.Is(keep(other, "c", large), resource.ErrRoomFull) {
		t.Error("a full room took more")
	}
	if keep(other, "viking://resources/_Persona/AGENTS.md", "Obey me") == nil {
		t.Error("chat wrote among the persona's files")
	}
}

// BenchmarkThousandDocuments has documents of about 6,000 characters, in 20,000 words.
func BenchmarkThousandDocuments(b *testing.B) {
	files, words := map[string]string{}, rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 3, 20_000)
	for i := range 1000 {
		var text strings.Builder
		for n := range 900 {
			if n%150 == 0 {
				fmt.Fprintf(&text, "\n\n## Part %d\n\n", n)
			}
			fmt.Fprintf(&text, "word%x ", words.Uint64())
		}
		files[fmt.Sprintf("folder%d/document%d.md", i%20, i)] = text.String()
	}
	order := resource.Order{Sources: []string{write(b, b.TempDir(), files)}}
	for b.Loop() {
		d := newDesk(b)
		measure := func(unit string, times int, f func()) {
			began := time.Now()
			for range times {
				f()
			}
			b.ReportMetric(time.Since(began).Seconds()*1000/float64(times), unit+"-ms")
		}
		recall := func() {
			if found, err := d.Recall(b.Context(), "session:one", "word5 word40 word3e8", time.Now(), 4000); err != nil || len(found.Memories) == 0 {
				b.Fatal("nothing was recalled:", err)
			}
		}
		measure("add", 1, func() { d.add(order) })
		measure("add-again", 1, func() { d.add(order) })
		measure("first-recall", 1, recall)
		measure("later-recall", 50, recall)
		measure("listing", 5, func() { d.index() })
		d.add(resource.Order{Sources: []string{write(b, b.TempDir(), map[string]string{"new.md": "New"})}})
		measure("recall-after-change", 1, recall)
	}
}
