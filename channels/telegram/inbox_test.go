package telegram_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/telegramtest"
)

const handle = "@" + telegramtest.BotUsername

// raw delivers a message of Maya's in the team's group, with more fields.
func (s *scene) raw(kind, fields string) {
	s.Update(kind, fmt.Sprintf(`{"message_id":77,"date":1700000000,"from":{"id":%s,"first_name":"Maya"},
		"chat":{"id":%s,"type":"supergroup","title":"Team"},%s}`, s.maya.ID, s.team.ID, fields))
}

func TestMessagesInAGroupAndADM(t *testing.T) {
	s := newScene(t)
	when := time.Unix(1_700_000_000, 0)
	first := s.Say(standin.Speech{Room: s.team, From: s.maya, Text: "The demo moved.", Time: when})
	s.Rename(s.maya, "Maya K", "mk")
	second := s.Say(standin.Speech{Room: s.DM(s.maya), From: s.maya, Text: "Hello", Time: when})
	s.connect()
	botID, _, _ := strings.Cut(s.Token, ":")
	equal(t, s.heard(), []channels.Message{{
		Room: channels.Room{Alias: s.team, Name: "Team"}, Key: first, Time: when,
		From:    channels.Person{Alias: s.maya, Name: "Maya", Handle: "Maya_K"},
		Content: identity.Content{Text: "The demo moved."},
	}, {
		Room: channels.Room{Alias: identity.Alias{Realm: "telegram", ID: s.maya.ID + "@" + botID}, Name: "Maya K", Direct: true}, Key: second, Time: when,
		From:    channels.Person{Alias: s.maya, Name: "Maya K", Handle: "mk"},
		Content: identity.Content{Text: "Hello"},
	}})
}

func TestMentionsAndCommands(t *testing.T) {
	type reading struct {
		text, mention  string
		toBot, passive bool
	}
	s := newScene(t)
	s.connect()
	for typed, want := range map[string]reading{
		"🎉🎉 " + strings.ToUpper(handle) + " hi": {text: "🎉🎉 " + handle + " hi", mention: handle},
		handle + "2 hi":            {text: handle + "2 hi"},
		"me" + handle:              {text: "me" + handle},
		"ask @maya_k or @stranger": {text: "ask @Maya or @stranger"},
		"/new" + handle + " now":   {text: "/new now", toBot: true},
		"/new@other_bot":           {text: "/new@other_bot", passive: true},
		"/new":                     {text: "/new"},
		"try /new@other_bot":       {text: "try /new@other_bot"},
	} {
		s.say(s.team, typed)
		heard := s.heard()
		m := heard[len(heard)-1]
		equal(t, reading{m.Text, m.Mention, m.ToBot, m.Passive}, want)
	}
}

func TestContent(t *testing.T) {
	s := newScene(t)
	s.connect()
	const origin = `{"type":"hidden_user","date":1,"sender_user_name":"Chris"}`
	for fields, want := range map[string]identity.Content{
		`"text":"😀 Al see this x","entities":[{"type":"text_mention","offset":3,"length":2,"user":{"id":5,"first_name":"Alex","last_name":"B"}},
			{"type":"text_link","offset":6,"length":8,"url":"https://example.com"},{"type":"strikethrough","offset":10,"length":4},
			{"type":"code","offset":15,"length":1},{"type":"code","offset":15,"length":9}]`: {Text: "😀 @Alex B [see ~~this~~](https://example.com) `x`"},
		`"forward_origin":` + origin + `,"text":"` + handle + ` go","entities":[{"type":"mention","offset":0,"length":16}]`: {
			Quotes: []identity.Quote{{Author: "Chris", Text: handle + " go"}},
		},
		`"external_reply":{"origin":` + origin + `},"quote":{"text":"Friday","position":0},"text":"Really?"`: {
			Text: "Really?", Quotes: []identity.Quote{{Author: "Chris", Text: "Friday"}},
		},
		`"rich_message":{"blocks":[{"type":"heading","size":1,"text":"Plan"},{"type":"paragraph","text":["Ship ",{"type":"url","text":"it","url":"https://example.com"}]}]}`: {
			Text: "Plan\nShip it (https://example.com)",
		},
		`"poll":{"question":"When?","options":[{"text":"Now"},{"text":"Later"}]}`: {Text: "[poll] When?\n- Now\n- Later"},
		`"sticker":{"emoji":"👍"}`:                {Text: "👍"},
		`"text":"kept","effect_id":{"new":true}`: {Text: "kept"},
		`"pinned_message":[],"text":"kept too"`:  {Text: "kept too"},
	} {
		before := len(s.heard())
		s.raw("message", fields)
		if heard := s.heard()[before:]; len(heard) != 1 {
			t.Errorf("%d messages from %s", len(heard), fields)
		} else {
			equal(t, heard[0].Content, want)
			equal(t, heard[0].Mention, "")
		}
	}
}

func TestPrivateMessagesAndNoticesAreNotTheGroups(t *testing.T) {
	s := newScene(t)
	s.connect()
	s.raw("message", `"text":"secret","ephemeral_message_id":3`)
	s.raw("message", `"text":"secret","receiver_user":{"id":5}`)
	s.raw("edited_message", `"text":"secret","ephemeral_message_id":3`)
	s.raw("guest_message", `"text":"secret","guest_query_id":"q"`)
	s.raw("message", `"text":"secret","chat":{"is_direct_messages":true}`)
	s.raw("message", `"pinned_message":{"message_id":1,"date":1,"text":"pinned"}`)
	equal(t, s.heard(), nil)
	equal(t, settled[channels.Edit](s), nil)
}

func TestSpeakingAsAChat(t *testing.T) {
	s := newScene(t)
	s.connect()
	s.raw("message", `"text":"hi","from":{"id":1087968824,"is_bot":true,"first_name":"Group"},"sender_chat":{"id":`+s.team.ID+`,"title":"Team"}`)
	equal(t, s.heard()[0].From, channels.Person{Alias: s.team, Name: "Team"})

	s.Link(s.team)
	s.raw("message", `"text":"news","is_automatic_forward":true,"sender_chat":{"id":-1005,"title":"News"},
		"forward_origin":{"type":"channel","chat":{"id":-1005,"title":"News"}}`)
	m := s.heard()[1]
	equal(t, m.From, channels.Person{Alias: identity.Alias{Realm: "telegram", ID: "-1005"}, Name: "News"})
	equal(t, m.Content, identity.Content{Text: "news"})
	equal(t, m.Room.Audience.Makeup, identity.WithOutsiders)
}

func TestTopicsAreThreads(t *testing.T) {
	s := newScene(t)
	s.connect()
	topic := s.Topic(s.team, "Releases")
	question := s.Say(standin.Speech{Room: s.team, From: s.maya, Text: "When?", ReplyTo: topic})
	m := s.heard()[0]
	equal(t, []any{m.Thread, m.ReplyTo, m.ToBot}, []any{identity.ThreadID(topic), identity.MessageKey(""), false})

	p := post(s.bot, s.team, "Friday.")
	p.To.Thread, p.To.ReplyTo = m.Thread, question
	answer := s.send(p)
	s.Say(standin.Speech{Room: s.team, From: s.maya, Text: "Thanks", ReplyTo: answer})
	m = s.heard()[1]
	equal(t, []any{m.Thread, m.ReplyTo, m.ToBot}, []any{identity.ThreadID(topic), answer, true})

	s.raw("message", `"text":"a reply outside any topic","message_thread_id":5`)
	equal(t, s.heard()[2].Thread, "")
}

func TestAudience(t *testing.T) {
	s := newScene(t)
	public, linked, unseen := s.Group("Public", false), s.Group("Comments", true), s.Group("Unseen", true)
	s.Link(linked)
	stop := s.connect()
	for _, room := range []identity.Alias{s.team, public, linked} {
		s.say(room, "hello")
	}
	s.heard()
	s.Refuse("getChat", http.StatusInternalServerError, "Internal Server Error")
	s.say(unseen, "hello")
	var makeups []identity.Makeup
	for _, m := range s.heard() {
		makeups = append(makeups, m.Room.Audience.Makeup)
	}
	equal(t, makeups, []identity.Makeup{identity.UnknownMakeup, identity.WithOutsiders, identity.WithOutsiders, identity.WithOutsiders})

	stop()
	s.Refuse("getChat", 0, "")
	s.Link(s.team)
	s.connect()
	changes := settled[channels.RoomChange](s)
	equal(t, changes[0].Room, channels.Room{Alias: s.team, Name: "Team", Audience: identity.Audience{Makeup: identity.WithOutsiders}})
	equal(t, changes[3].Room, channels.Room{Alias: unseen, Name: "Unseen"})
}

func TestMigrationKeepsTheRoomAndItsKeysApart(t *testing.T) {
	s := newScene(t)
	old := s.BasicGroup("Small", s.maya)
	stop := s.connect()
	s.say(old, "one")
	s.heard()
	stop()
	question := s.say(old, "two")
	moved := s.Migrate(old, s.maya)
	s.say(moved, "three")
	s.connect()

	heard := s.heard()
	botID, _, _ := strings.Cut(s.Token, ":")
	equal(t, settled[channels.RoomMove](s)[0], channels.RoomMove{From: old, To: moved})
	equal(t, []identity.Alias{heard[1].Room.Alias, heard[2].Room.Alias}, []identity.Alias{moved, moved})
	equal(t, []identity.MessageKey{heard[0].Key, heard[1].Key, heard[2].Key}, []identity.MessageKey{identity.MessageKey("1@" + botID), identity.MessageKey("2@" + botID), "2"})

	p := post(s.bot, old, "Late answer")
	p.To.ReplyTo, p.Draft = question, string(heard[0].Key)
	equal(t, s.send(p), "3")
	equal(t, s.Posts(moved), []standin.Post{{Key: "3", Text: "Late answer"}})
}

func TestEditsThumbsAndMembers(t *testing.T) {
	s := newScene(t)
	s.connect()
	key := s.say(s.team, "Thursday")
	s.Edit(s.team, key, "Friday")
	edit := settled[channels.Edit](s)[0]
	equal(t, edit, channels.Edit{Room: s.team, Key: key, Time: edit.Time, Content: identity.Content{Text: "Friday"}})

	s.React(s.team, key, s.maya, true)
	s.React(s.team, key, s.maya, false)
	equal(t, settled[channels.Reaction](s), []channels.Reaction{
		{Room: s.team, Key: key, From: s.maya, Up: true},
		{Room: s.team, Key: key, From: s.maya, Up: true, Removed: true},
		{Room: s.team, Key: key, From: s.maya},
	})

	chris := s.Person("Chris")
	s.Join(s.team, chris)
	s.Leave(s.team, chris)
	var left []bool
	for _, m := range settled[channels.Membership](s) { // Telegram tells an admin twice.
		equal(t, []any{m.Room, m.Person}, []any{s.team, channels.Person{Alias: chris, Name: "Chris"}})
		left = append(left, m.Left)
	}
	equal(t, left, []bool{false, false, true, true})

	s.Invite(s.team, chris)
	equal(t, settled[channels.Invitation](s), []channels.Invitation{{
		Room: channels.Room{Alias: s.team, Name: "Team"}, By: channels.Person{Alias: chris, Name: "Chris"},
	}})
	equal(t, len(s.heard()), 1)
}

func TestRoster(t *testing.T) {
	s := newScene(t)
	hidden, left, other := s.Group("Hidden", true, s.maya), s.Group("Left", true, s.maya), s.Group("Other", false)
	s.HideHistory(hidden)
	s.Leave(left, s.maya)
	basic := s.BasicGroup("Basic", s.maya)
	anotherBots := identity.Alias{Realm: "telegram", ID: basic.ID + "0"}
	rooms := []identity.Alias{s.team, hidden, left, other, basic, anotherBots, s.DM(s.maya), {Realm: "slack", ID: s.team.ID}}
	readable := func(person identity.Alias) []channels.Reading {
		readings, err := s.bot.Readable(t.Context(), person, rooms)
		equal(t, err, nil)
		return readings
	}
	equal(t, readable(s.maya), []channels.Reading{{Room: s.team, History: true}, {Room: hidden}, {Room: basic}})
	equal(t, len(readable(identity.Alias{Realm: "discord", ID: s.maya.ID})), 0)
	s.Refuse("getChatMember", http.StatusBadRequest, "Bad Request: CHAT_ADMIN_REQUIRED")
	equal(t, len(readable(s.maya)), 0)
	s.Refuse("getChatMember", http.StatusBadGateway, "Bad Gateway")
	if readings, err := s.bot.Readable(t.Context(), s.maya, rooms); len(readings) > 0 || err == nil {
		t.Errorf("an outage gave %v, %v", readings, err)
	}
}
