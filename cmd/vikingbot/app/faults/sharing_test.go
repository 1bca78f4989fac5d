//go:build linux

package faults_test

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/redistest"
	"vikingbot/internal/standin/slacktest"
)

// A slowModel answers about ticket0 only once it is let, or its caller has left.
type slowModel struct {
	*modeltest.Server
	thinking, left, let chan struct{}
}

func newSlowModel(t *testing.T) slowModel {
	m := slowModel{thinking: make(chan struct{}, 9), left: make(chan struct{}, 9), let: make(chan struct{})}
	m.Server = modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		reply := answer(r)
		if strings.HasSuffix(reply.Text, "ticket0") {
			m.thinking <- struct{}{}
			select {
			case <-m.let:
			case <-r.Context.Done():
				m.left <- struct{}{}
			}
		}
		return reply
	})
	return m
}

func await(t *testing.T, what string, c chan struct{}) {
	t.Helper()
	standin.Await(t, what, func() bool { return len(c) > 0 })
	<-c
}

// pair returns the settings of replicas on a fresh database.
func pair(t *testing.T, model *modeltest.Server, redis bool, more apptest.Object) (dir, path string) {
	dir = t.TempDir()
	bot := apptest.Object{"database": at(databasetest.PostgresURL(t, dir))}
	if maps.Copy(bot, more); redis {
		bot["redis"] = at(redistest.New(t).URL)
	}
	return dir, settings(t, dir, model, bot)
}

func withAndWithoutRedis(t *testing.T, test func(t *testing.T, redis bool)) {
	t.Parallel()
	t.Run("with Redis", func(t *testing.T) { test(t, true) })
	t.Run("without", func(t *testing.T) { test(t, false) })
}

func inRoom(n int) apptest.Object {
	return apptest.Object{"speaker_id": "maya", "text": question(n), "mention": true}
}

const askInRoom = "/bot/v1/rooms/team/messages/stream"

func TestAnyReplicaServesAnyRequest(t *testing.T) {
	withAndWithoutRedis(t, func(t *testing.T, redis bool) {
		model := newSlowModel(t)
		dir, path := pair(t, model.Server, redis, nil)
		a, b := spawn(t, path), spawn(t, path)

		session := func(text string) apptest.Object { return apptest.Object{"session_id": "s", "message": text} }
		stopped := a.request("/bot/v1/chat/stream", session(question(0)))
		await(t, "the model", model.thinking)
		standin.Holds(t, b.request("/bot/v1/chat", session(question(1)))(), "409")
		standin.Holds(t, b.request("/bot/v1/chat", session("/stop"))(), "200", "Stopped")
		await(t, "the model call to be cut", model.left)
		standin.Holds(t, stopped(), `"response"`, "!ticket0")
		standin.Holds(t, b.request("/bot/v1/chat", session(question(1)))(), "All is well with ticket1")

		first := a.request(askInRoom, inRoom(0))
		await(t, "the model", model.thinking)
		second := b.request(askInRoom, inRoom(2)) // which a runs, since it has the conversation
		close(model.let)
		standin.Holds(t, first(), `"content_delta"`, `"content":"All is well with ticket0"`)
		if got := second(); redis {
			standin.Holds(t, got, `"content_delta"`, `"content":"All is well with ticket2"`, "total_tokens")
		} else {
			standin.Holds(t, got, `"content":"All is well with ticket2"`)
		}

		a.kill()
		standin.Await(t, "commands to find the other replica", func() bool {
			endpoint, _, _ := app.Running(dir + "/bot")
			return endpoint.URL == b.url
		})
	})
}

func TestAStreamOutlastsTheReplicaThatRanItsConversation(t *testing.T) {
	t.Parallel()
	model := newSlowModel(t)
	_, path := pair(t, model.Server, true, nil)
	a, b := spawn(t, path), spawn(t, path)
	defer a.open(askInRoom, inRoom(0)).Body.Close()
	await(t, "the model", model.thinking)
	second := b.request(askInRoom, inRoom(1))
	a.kill()
	close(model.let)
	standin.Holds(t, second(), `"content":"All is well with ticket1"`)
	if said := tickets.FindAllString(b.request("/bot/v1/rooms/team/messages", nil)(), -1); !slices.Equal(said, []string{"ticket0", "ticket1", "ticket0", "ticket1"}) {
		t.Errorf("the room holds %q", said)
	}
}

func TestAPausedReplicaWakesToNothing(t *testing.T) {
	t.Parallel()
	l, model := newLedger(t, 2), newSlowModel(t)
	_, path := pair(t, model.Server, false, apptest.Object{"channels": []any{apptest.Channel(t, l.telegram, nil)}})
	paused := spawn(t, path)
	l.ask(l.chats[0]) // it will be thinking about one question
	await(t, "the model", model.thinking)
	l.telegram.Throttle(3 * time.Second) // and waiting to send the answer to another
	sends := l.telegram.Calls("sendMessage")
	l.ask(l.chats[1])
	standin.Await(t, "a refused send", func() bool { return l.telegram.Calls("sendMessage") > sends })
	paused.signal(syscall.SIGSTOP)
	close(model.let)

	other := spawn(t, path)
	l.await(t)
	paused.signal(syscall.SIGCONT)
	paused.awaitLog("joining again")
	other.signal(syscall.SIGTERM)
	must(t, other.wait())
	l.ask(l.chats[0])
	l.await(t)
	l.verify(t)
}

func TestReplicasShareTheTurnsOfOneConnection(t *testing.T) {
	t.Parallel()
	slack := slacktest.Start(t)
	var mu sync.Mutex
	prompts := map[string][]string{} // by replica
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		mu.Lock()
		defer mu.Unlock()
		prompts[r.Key] = append(prompts[r.Key], r.Prompt())
		return answer(r)
	})
	dir, redis := t.TempDir(), redistest.New(t)
	start := func(name string) *process {
		return spawn(t, settings(t, dir, nil, apptest.Object{
			"database": at(databasetest.PostgresURL(t, dir)), "redis": at(redis.URL), "channels": []any{apptest.Channel(t, slack, nil)},
			"agents": apptest.Object{"provider": "openai", "model": "scripted", "api_key": name, "api_base": model.URL},
		}))
	}
	connected := start("connected")
	connected.awaitConnected()
	other := start("other")
	other.awaitConnected()
	maya := slack.Person("Maya")
	slack.Say(standin.Speech{Room: slack.Group("general", false, maya), From: maya, Text: "The status of the zebra launch is green."})
	ask := func(s standin.Speech) standin.Post {
		slack.Say(s)
		var posts []standin.Post
		standin.Await(t, "an answer", func() bool { posts = slack.Posts(s.Room); return len(posts) > 0 })
		return posts[0]
	}
	ran := func(replica string) (all []string) {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(prompts[replica])
	}
	for i := 0; len(ran("other")) == 0 || len(ran("connected")) == 0; i++ {
		if i == 200 {
			t.Fatal("one replica runs every turn")
		}
		ask(standin.Speech{Room: slack.Group("team"+strings.Repeat("s", i), true, maya), From: maya, Text: "What is the status of the zebra launch?", Mention: true})
	}
	// The audience rule lets a public room through only while its channel is connected.
	standin.Holds(t, ran("other")[0], "is green")

	standin.Holds(t, ask(standin.Speech{Room: slack.DM(maya), From: maya, Text: other.adminCode}).Text, "now this bot's admin")
	standin.Holds(t, connected.logged()+other.logged(), "!data folder of its own")
}
