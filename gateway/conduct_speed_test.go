package gateway

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/database"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
)

// BenchmarkDecision times all that is done to decide on a message in a busy room.
func BenchmarkDecision(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	db, err := database.Open(b.Context(), b.TempDir())
	must(err)
	defer db.Close()
	g := New(Options{
		Config: &configs.Config{}, Agent: &runtime.Agent{Journal: journal.New(db, identity.DefaultAccount), Zone: time.UTC},
		Logins:  []Login{{Settings: configs.Channel{ID: "chat", AllowFrom: []string{"*"}, Engage: configs.Helpful}, Channel: localLogin.Channel}},
		Observe: func(identity.MessageID) {}, Log: slog.New(slog.DiscardHandler),
	})
	message := func(key int, line string) channels.Message {
		name, text, _ := strings.Cut(line, ": ")
		return channels.Message{
			Room: channels.Room{Alias: identity.Alias{Realm: "chat", ID: "room"}}, Key: identity.MessageKey(fmt.Sprint(key)), Time: time.Now(),
			From: channels.Person{Alias: identity.Alias{Realm: "chat", ID: name}, Name: name}, Content: identity.Content{Text: text},
		}
	}
	argument, err := os.ReadFile("testdata/argument.txt")
	must(err)
	for i, line := range strings.Split(strings.TrimSpace(string(argument))+"\nAlex: Viking, sum it up", "\n") {
		must(sink{link: g.links[0], connection: b.Context()}.Store(b.Context(), message(i, line)))
	}
	for name, line := range map[string]string{
		"talk": "Sam: I still think the build takes too long, and it's getting worse", "chinese": "Sam: 我觉得拆仓库解决不了问题，构建还是很慢",
		"open question": "Sam: when is the demo?", "called": "Sam: Viking, when is the demo?", "fragment": "Alex: in three lines",
	} {
		b.Run(name, func(b *testing.B) {
			must(g.journal.Write(b.Context(), func(tx *journal.Tx) error {
				in, located := &intake{link: g.links[0], tx: tx}, arrival{Message: message(-1, line)}
				_, err := in.locate(&located)
				for b.Loop() {
					if a := located; err == nil {
						_, err = in.judge(&a)
					}
				}
				return err
			}))
		})
	}
}
