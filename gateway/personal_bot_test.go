package gateway_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/redistest"
)

func TestAnHTTPUserLinksWithTelegramAndErasesBoth(t *testing.T) {
	o := newOffice(t, modeltest.Start(t, func(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: r.Last()} }))
	session := channels.Room{Alias: identity.Alias{Realm: gateway.Sessions, ID: "cli"}, Direct: true}
	overHTTP := func(text string) string {
		receipts, err := o.Gateway.Submit(t.Context(), gateway.Submission{Event: channels.Message{
			Room: session, From: channels.Person{Alias: identity.Alias{Realm: gateway.Users, ID: "user"}}, Key: gateway.NewKey(), Content: identity.Content{Text: text},
		}})
		if err != nil || !receipts[0].Queued {
			t.Fatalf("%q: receipts %+v, error %v", text, receipts, err)
		}
		return (<-receipts[0].Done).Reply.Text
	}
	o.say(standin.Speech{From: o.alex, Text: "the merger is with zqmerger"})
	standin.Holds(t, overHTTP("who is the merger with? zqtyped"), "!zqmerger")

	private := o.telegram.DM(o.alex)
	o.telegram.Say(standin.Speech{Room: private, From: o.alex, Text: linkCode.FindString(overHTTP("/link"))})
	standin.Await(t, "the second code", func() bool { return len(o.telegram.Posts(private)) > 0 })
	standin.Holds(t, overHTTP(linkCode.FindString(o.telegram.Posts(private)[0].Text)), "now linked")
	standin.Holds(t, overHTTP("who is the merger with?"), "zqmerger")
	standin.Holds(t, overHTTP("/export"), `"text":"the merger is with zqmerger"`, "zqtyped")

	room, err := o.Journal.Room(session.Alias)
	if err == nil {
		err = o.Sandbox.Workspace(identity.NewTurn(identity.Origin{Agent: o.Agent.ID, Room: room}, nil, nil)).WriteFile("notes", []byte("zqnotes"))
	}
	if err != nil || os.WriteFile(filepath.Join(o.Config.DataDir, "chat_history"), []byte(`"zqtyped"`), 0o600) != nil {
		t.Fatal("the files were not written:", err)
	}
	overHTTP("/erase")
	standin.Holds(t, overHTTP("/erase confirm"), "It is erased")
	onDisk(t, o.Config.DataDir, "!zqmerger", "!zqtyped", "!zqnotes", "!Alex")
}

func TestErasingEmptiesRedisAndHasTheRestDistilledAgain(t *testing.T) {
	server := redistest.New(t)
	cached := func() string {
		return server.Do("EVAL", `local all = '' for _, key in ipairs(redis.call('KEYS', '*')) do all = all .. redis.call('GET', key) end return all`, 0)
	}
	// Each memory is of the second message, but repeats all that the model saw.
	marks := regexp.MustCompile(`(zq|kept)word`)
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		seen := strings.Join(marks.FindAllString(r.Last(), -1), " ")
		return modeltest.Reply{Text: `{"patches":[{"op":"add","type":"event","name":"n","abstract":"learnt ` + seen + `","cites":[2]}]}`}
	})
	b := apptest.Open(t, apptest.WriteSettings(t, model, apptest.Object{"redis": apptest.Object{"url": server.URL}}))
	room := channels.Room{Alias: identity.Alias{Realm: gateway.Groups, ID: "r0"}}
	for i, text := range []string{"zqword", "keptword"} {
		from := channels.Person{Alias: identity.Alias{Realm: "import.r0", ID: fmt.Sprint("s", i)}}
		if _, err := b.Gateway.Submit(t.Context(), gateway.Submission{Event: channels.Message{
			Room: room, From: from, Key: gateway.NewKey(), Content: identity.Content{Text: text}, Passive: true,
		}}); err != nil {
			t.Fatal(err)
		}
	}
	distil := func() {
		if err := b.Distiller.CatchUp(t.Context(), time.Now()); err != nil {
			t.Fatal(err)
		}
	}
	stored, err := b.Journal.Room(room.Alias)
	if err == nil {
		_, err = b.Agent.Window.Recent(t.Context(), identity.NewTurn(identity.Origin{Room: stored}, nil, nil), time.Now())
	}
	if distil(); err != nil {
		t.Fatal(err)
	}
	standin.Holds(t, cached(), "zqword")
	onDisk(t, b.Config.DataDir, "learnt zqword")
	eraseImported(t, b)
	distil()
	standin.Holds(t, cached(), "!zqword")
	onDisk(t, b.Config.DataDir, "!zqword", "learnt keptword")
}

// importLines imports a message for each of numbers. Speaker 0 says "zq" words.
func importLines(tb testing.TB, b *apptest.Bot, from, to, rooms, speakers int) {
	tb.Helper()
	var lines strings.Builder
	for i := from; i < to; i++ {
		word := "kept"
		if i/rooms%speakers == 0 {
			word = "zq"
		}
		fmt.Fprintf(&lines, `{"room":"r%d","speaker_id":"s%d","speaker_name":"%sname","time":%d,"text":"%sword about the release of build %d next week"}`+"\n",
			i%rooms, i/rooms%speakers, word, 1700000000+i, word, i)
	}
	if _, err := history.Store(tb.Context(), b.App, history.JSONLines(strings.NewReader(lines.String()), time.UTC)); err != nil {
		tb.Fatal(err)
	}
}

func eraseImported(tb testing.TB, b *apptest.Bot) {
	tb.Helper()
	person := journal.Person{Aliases: []identity.Alias{{Realm: journal.Imported, ID: "s0"}}}
	known, err := b.Journal.Acquaintances()
	for _, p := range known {
		if p.Is(person.Aliases[0]) {
			person.Peers = append(person.Peers, p.ID)
		}
	}
	if err != nil || b.Gateway.Erase(tb.Context(), person) != nil {
		tb.Fatal("the erasure was not stored:", err)
	} else if err := b.Gateway.Fulfil(tb.Context()); err != nil {
		tb.Fatal(err)
	}
}

func TestErasingAnImportedSpeakerHoldsInRoomsNotYetImported(t *testing.T) {
	b := apptest.Open(t, apptest.WriteSettings(t, nil, nil))
	importLines(t, b, 0, 1200, 2, 2)
	onDisk(t, b.Config.DataDir, "zqword", "zqname")
	eraseImported(t, b)
	importLines(t, b, 0, 1200, 2, 2)
	importLines(t, b, 1200, 1260, 3, 2)
	onDisk(t, b.Config.DataDir, "!zqword", "!zqname", "keptword")
	if found, err := b.Recall(t.Context(), "r0", "zqword keptword release", time.Now(), 4000); err != nil {
		t.Fatal(err)
	} else {
		standin.Holds(t, found.Text, "keptword", "!zq")
	}
}

// BenchmarkErase erases one of 50 speakers from a million messages, and reports
// the longest that another write waited meanwhile.
func BenchmarkErase(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		bot := apptest.Open(b, apptest.WriteSettings(b, nil, nil))
		importLines(b, bot, 0, 1_000_000, 200, 50)
		done, longest := make(chan struct{}), make(chan time.Duration)
		go func() {
			for most := time.Duration(0); ; {
				began := time.Now()
				_ = bot.Journal.Write(b.Context(), func(*journal.Tx) error { return nil }) // only its wait matters
				most = max(most, time.Since(began))
				select {
				case <-done:
					longest <- most
					return
				case <-time.After(10 * time.Millisecond):
				}
			}
		}()
		b.StartTimer()
		eraseImported(b, bot)
		close(done)
		b.ReportMetric((<-longest).Seconds(), "s-held")
	}
}
