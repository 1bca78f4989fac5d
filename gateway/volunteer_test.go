package gateway_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/discordtest"
	"vikingbot/internal/standin/feishutest"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/slacktest"
	"vikingbot/internal/standin/telegramtest"
)

// overheard has three people talk and a fourth ask the room, and returns the bot's posts.
func overheard(t *testing.T, platform standin.Platform, model *modeltest.Server, engage apptest.Object) []standin.Post {
	maya, chris, alex, dana := platform.Person("Maya"), platform.Person("Chris"), platform.Person("Alex"), platform.Person("Dana")
	room := platform.Group("launch", true, maya, chris, alex, dana)
	engage["wait_seconds"] = 0
	bot := apptest.Start(t, model, apptest.Object{
		"channels": []apptest.Object{apptest.Channel(t, platform, nil)}, "engage": engage, "memory": apptest.Object{"sync": false},
	})
	bot.AwaitConnected()
	// The question names the date, so that the test passes at any hour.
	morning := time.Now().UTC().Truncate(24 * time.Hour).Add(-15 * time.Hour)
	for i, s := range []standin.Speech{
		{From: maya, Time: morning, Text: "The demo moved to Friday."},
		{From: chris, Time: morning.Add(time.Minute), Text: "Login is a release blocker."},
		{From: alex, Time: morning.Add(time.Hour), Text: "I am in a client meeting."},
		{From: dana, Text: "What changed on " + morning.Format(time.DateOnly) + "?"},
	} {
		s.Room = room
		platform.Say(s)
		standin.Await(t, "the message to be stored", func() bool {
			stored, err := bot.Journal.Room(room)
			return err == nil && int(stored.Head) > i
		})
	}
	bot.AwaitIdle()
	return platform.Posts(room)
}

func TestTheMorningOnEveryGroupPlatform(t *testing.T) {
	for name, start := range map[string]func(*testing.T) standin.Platform{
		"slack":    func(t *testing.T) standin.Platform { return slacktest.Start(t) },
		"discord":  func(t *testing.T) standin.Platform { return discordtest.Start(t) },
		"telegram": func(t *testing.T) standin.Platform { return telegramtest.Start(t) },
		"feishu":   func(t *testing.T) standin.Platform { return feishutest.Start(t) },
	} {
		t.Run(name, func(t *testing.T) {
			model := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "Three things."} })
			posts := overheard(t, start(t), model, apptest.Object{})
			if len(posts) != 1 || len(model.Requests()) != 1 {
				t.Fatalf("posted %+v after %d model calls", posts, len(model.Requests()))
			}
			standin.Holds(t, model.Requests()[0].Last(), "Maya: The demo moved", "Chris: Login is", "Alex: I am")
		})
	}
}

func TestCheaperModelJudgesFirst(t *testing.T) {
	for verdict, want := range map[string][]string{"**Yes**": {"cheap", "scripted"}, "NO": {"cheap"}} {
		t.Run(verdict, func(t *testing.T) {
			model := modeltest.Start(t, func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: verdict} })
			posts := overheard(t, telegramtest.Start(t), model, apptest.Object{"model": "cheap"})
			var called []string
			for _, request := range model.Requests() {
				called = append(called, request.Model)
			}
			if !slices.Equal(called, want) || len(posts) != len(want)-1 {
				t.Errorf("called %s and posted %+v", strings.Join(called, ", "), posts)
			}
		})
	}
}
