//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/telegramtest"
)

// reload changes a running gateway's settings, and returns what it then logs.
func (s shell) reload(gateway *os.Process, replacements ...string) string {
	s.Helper()
	text, err := os.ReadFile(s.config)
	before := len(s.logged())
	if err := errors.Join(err, os.WriteFile(s.config, []byte(strings.NewReplacer(replacements...).Replace(string(text))), 0o600), gateway.Signal(syscall.SIGHUP)); err != nil {
		s.Fatal(err)
	}
	standin.Await(s, "the reload", func() bool { return regexp.MustCompile(`reloaded.*\n`).MatchString(s.logged()[before:]) })
	return s.logged()[before:]
}

func TestAReloadAppliesGoodSettingsAndRefusesBadOnes(t *testing.T) {
	t.Parallel()
	telegram := telegramtest.Start(t)
	model := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "I am " + req.Model} })
	s := newShell(t, apptest.WriteSettings(t, model, apptest.Object{
		"gateway": apptest.Object{"port": 0, "token": "sesame"}, "channels": []any{apptest.Channel(t, telegram, apptest.Object{"enabled": false})},
	}))
	gateway, greeting, _ := s.start()
	url := listeningAt(greeting)

	s.holds(s.reload(gateway, `"timezone"`, `"timezon"`), "not reloaded", "ov.conf:1:", "the nearest is")
	s.holds(s.reload(gateway, `"timezon"`, `"timezone"`, `"port":0`, `"port":1`, "scripted", "second"), "bot.gateway.port needs a restart")
	s.holds(s.call(url+"/metrics", "sesame", ""), "last_reload_successful 0")
	s.holds(s.run("chat", "-m", "who are you?"), "I am scripted")

	persona := filepath.Join(filepath.Dir(s.config), "bot", "workspace", "shared")
	if err := errors.Join(os.MkdirAll(persona, 0o700), os.WriteFile(filepath.Join(persona, "SOUL.md"), []byte("Speak in rhyme."), 0o600)); err != nil {
		t.Fatal(err)
	}
	s.holds(s.reload(gateway, `"port":1`, `"port":0`, "sesame", "poppy", `"enabled":false`, `"enabled":true`), "!not reloaded")
	s.holds(s.run("chat", "-m", "and now?"), "I am second")
	s.holds(model.Requests()[1].Prompt(), "Speak in rhyme.", "who are you?")
	s.holds(s.call(url+"/metrics", "poppy", ""), "last_reload_successful 1")
	s.holds(s.call(url+"/metrics", "sesame", ""), "401")

	// A code that has been printed outlasts the next reload.
	var code []string
	standin.Await(t, "the admin code", func() bool {
		code = regexp.MustCompile(`in a DM:\s+(\w+)\n`).FindStringSubmatch(s.logged())
		return code != nil
	})
	s.reload(gateway)
	maya := telegram.Person("Maya")
	telegram.Say(standin.Speech{Room: telegram.DM(maya), From: maya, Text: code[1]})
	standin.Await(t, "an answer", func() bool { return len(telegram.Posts(telegram.DM(maya))) > 0 })
	s.holds(telegram.Posts(telegram.DM(maya))[0].Text, "admin")
}

func TestReloadsLoseNoMessageAndNoCaller(t *testing.T) {
	t.Parallel()
	databasetest.Each(t, func(t *testing.T) {
		telegram, thinking := telegramtest.Start(t), make(chan struct{})
		model := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
			asked := regexp.MustCompile(`q-[\w-]+`).FindAllString(req.Last(), -1)
			if asked[len(asked)-1] == "q-slow" && req.Model == "scripted" {
				close(thinking)
				<-req.Context.Done() // longer than a reload waits
			}
			return modeltest.Reply{Text: "answer to " + strings.TrimPrefix(asked[len(asked)-1], "q-") + "."}
		})
		s := newShell(t, apptest.WriteSettings(t, model, apptest.Object{"channels": []any{apptest.Channel(t, telegram, nil)}, "memory": apptest.Object{"sync": false, "recall": false}}))
		gateway, greeting, stop := s.start()
		chat := listeningAt(greeting) + "/bot/v1/chat"
		body := func(session, question string) string {
			return fmt.Sprintf(`{"session_id":%q,"message":"q-%s"}`, session, question)
		}

		var callers sync.WaitGroup
		var enough atomic.Bool
		callers.Go(func() { s.holds(s.call(chat, "", body("slow", "slow")), "200 OK", "answer to slow.") })
		// This request's body comes only once its settings have been replaced.
		late, sender := io.Pipe()
		callers.Go(func() {
			response, err := http.Post(chat, "application/json", late)
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			text, _ := io.ReadAll(response.Body)
			s.holds(string(text), "answer to late.")
		})
		fmt.Fprint(sender, " ")
		<-thinking
		s.reload(gateway, "scripted", "second")
		for _, session := range []string{"a", "b"} {
			callers.Go(func() {
				for n := 0; !enough.Load(); n++ {
					s.holds(s.call(chat, "", body(session, fmt.Sprint(session, n))), fmt.Sprint("answer to ", session, n, "."))
				}
			})
		}
		var people []standin.Speech
		for n := range 12 {
			person := telegram.Person(fmt.Sprint("Person ", n))
			people = append(people, standin.Speech{Room: telegram.DM(person), From: person, Text: fmt.Sprint("q-", n)})
			if telegram.Say(people[n]); n%3 == 0 {
				s.reload(gateway)
			}
		}
		fmt.Fprint(sender, body("late", "late"))
		sender.Close()
		enough.Store(true)
		callers.Wait()
		for _, said := range people {
			standin.Await(t, "the answer to "+said.Text, func() bool { return len(telegram.Posts(said.Room)) > 0 })
		}
		stop()
		for n, said := range people {
			if posts := telegram.Posts(said.Room); len(posts) != 1 || posts[0].Text != fmt.Sprint("answer to ", n, ".") {
				t.Errorf("%s got %+v", said.Text, posts)
			}
		}
		s.holds(s.logged(), "!level=ERROR")
	})
}
