package history_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/telegramtest"
)

func telegramChat(room identity.Alias, kind string, messages ...string) string {
	id, _ := strconv.ParseInt(strings.TrimPrefix(room.ID, "-"), 10, 64)
	return fmt.Sprintf(`{"name":"Old title","type":%q,"id":%d,"messages":%s}`, kind, id%1_000_000_000_000, list(messages...))
}

// telegramMessage takes the rest of its fields as JSON.
func telegramMessage(id any, from identity.Alias, at int64, rest string) string {
	return fmt.Sprintf(`{"id":%v,"type":"message","date_unixtime":"%d","from":"Nickname","from_id":"user%s",%s}`, id, at, from.ID, rest)
}

func TestTelegramHistoryIsRecalledAndStoredOnce(t *testing.T) {
	s := telegramtest.Start(t)
	maya, chris := s.Person("Maya"), s.Person("Chris")
	group := s.Group("team", true, maya, chris)
	queued := s.Say(standin.Speech{Room: group, From: maya, Text: "queued"})
	bot, _, _ := strings.Cut(s.Token, ":")
	account := `{"about":"","contacts":{"list":[{"id":"x"}]},"chats":{"about":"","list":` + list(
		telegramChat(chris, "personal_chat", telegramMessage(1, chris, longAgo, `"text":"offsite gossip"`)),
		telegramChat(group, "private_supergroup",
			telegramMessage(-999999990, maya, longAgo, `"text":["😀 The offsite is in ",{"type":"text_link","text":"Lisbon","href":"https://example.com"}]`),
			`{"id":900,"type":"service","action":"topic_created","text":""}`,
			telegramMessage(901, maya, longAgo, `"reply_to_message_id":900,"forwarded_from":"Noor","text":"Book early"`),
			telegramMessage(902, maya, longAgo, `"reply_to_message_id":901,"file":"(File not included.)","file_name":"plan.pdf","text":""`),
			telegramMessage(903, identity.Alias{ID: bot}, longAgo, `"text":"An offsite reply"`),
			telegramMessage(queued, maya, time.Now().Unix(), `"text":"queued"`))) + "}}"
	r := open(t, s, nil)
	leftOut := map[string]int{"in personal chats": 1, "from the bot itself": 1, "notices from Telegram": 1}
	wantTally(t, r.load(file(t, "renamed.json", account)), 4, 0, leftOut)
	r.connect()
	wantTally(t, r.load(folder(t, map[string]string{"result.json": account})), 0, 4, leftOut)
	r.wantSaid(group, "Maya: 😀 The offsite is in [Lisbon](https://example.com)", "Maya: [quoting Noor: Book early]", "Maya: [file: plan.pdf]", "Maya: queued")
	if m := r.stored(group); m[1].Thread != "900" || m[1].ReplyTo != "" || m[2].Thread != "900" || m[2].ReplyTo != "901" {
		t.Errorf("the topic is read as %+v", m[1:3])
	}
	wantAll(t, r.ask(group, chris, "Where is the offsite?"), "Lisbon")
	wantNone(t, r.ask(s.DM(chris), chris, "Any offsite news?"), "gossip")
}

func TestBasicGroupNumbersAreNotTheBots(t *testing.T) {
	s := telegramtest.Start(t)
	maya := s.Person("Maya")
	group, now := s.BasicGroup("team", maya), time.Now()
	r := open(t, s, nil)
	r.connect()
	s.Say(standin.Speech{Room: group, From: maya, Text: "heard", Time: now})
	r.settle()
	export := func(first int) string {
		return file(t, "result.json", telegramChat(group, "private_group", telegramMessage(first, maya, longAgo, `"text":"one"`),
			telegramMessage(first+1, maya, longAgo, `"text":"two"`), telegramMessage(first+2, maya, now.Unix(), `"text":"heard"`)))
	}
	wantTally(t, r.load(export(1)), 2, 1, nil)
	wantTally(t, r.load(export(5000)), 0, 3, nil)
	s.Say(standin.Speech{Room: group, From: maya, Text: "later"})
	r.settle()
	r.wantSaid(group, "Maya: heard", "Maya: one", "Maya: two", "Maya: later")
}

func TestImportShowsNoHiddenHistoryToThoseWhoOnceSpoke(t *testing.T) {
	s := telegramtest.Start(t)
	maya := s.Person("Maya")
	group := s.Group("team", true, maya)
	s.HideHistory(group)
	r := open(t, s, nil)
	r.load(file(t, "result.json", telegramChat(group, "private_supergroup", telegramMessage(900, maya, longAgo, `"text":"The offsite is in Lisbon"`))))
	later := time.Now().Add(time.Minute)
	r.connect()
	wantNone(t, r.ask(s.DM(maya), maya, "Where is the offsite?"), "Lisbon")

	s.Say(standin.Speech{Room: group, From: maya, Text: "The offsite needs a bus", Time: later})
	r.settle()
	r.load(file(t, "result.json", telegramChat(group, "private_supergroup", telegramMessage(901, maya, later.Unix()+1, `"text":"hi"`))))
	prompt := r.ask(s.DM(maya), maya, "And the offsite?")
	wantAll(t, prompt, "needs a bus")
	wantNone(t, prompt, "Lisbon")
}

func TestImportKeepsALeaverOut(t *testing.T) {
	s := telegramtest.Start(t)
	maya := s.Person("Maya")
	group := s.Group("team", true, maya)
	r := open(t, s, nil)
	r.connect()
	s.Say(standin.Speech{Room: group, From: maya, Text: "bye", Time: time.Unix(longAgo, 0)})
	s.Leave(group, maya)
	r.settle()
	left := time.Now().Unix()
	standin.Await(t, "the next second", func() bool { return time.Now().Unix() > left })
	r.load(file(t, "result.json", telegramChat(group, "private_supergroup", telegramMessage(900, maya, left+1, `"text":"hi"`))))
	peer, _ := r.Journal.Peer(maya)
	room, _ := r.Journal.Room(group)
	if haunts, err := r.Journal.Haunts(peer.ID, room.Channel, 0); len(haunts) != 1 || !haunts[0].Since.IsZero() {
		t.Errorf("she is in %+v: %v", haunts, err)
	}
}

func TestImportAdmitsNobody(t *testing.T) {
	s := telegramtest.Start(t)
	maya := s.Person("Maya")
	group := s.Group("team", true, maya)
	r := open(t, s, apptest.Object{"allow_from": []string{}})
	r.load(file(t, "result.json", telegramChat(group, "private_supergroup", telegramMessage(900, maya, longAgo, `"text":"old"`))))
	r.connect()
	s.Say(standin.Speech{Room: group, From: maya, Text: "new", Mention: true})
	s.Say(standin.Speech{Room: s.DM(maya), From: maya, Text: "hello"})
	r.settle()
	if len(r.stored(group)) != 1 || len(r.model.Requests()) > 0 {
		t.Error("the group or the person was admitted")
	}
}

func TestTelegramFieldsMayComeInAnyOrder(t *testing.T) {
	r, said := open(t, telegramtest.Start(t), nil), list(telegramMessage(1, identity.Alias{ID: "5"}, longAgo, `"text":"hi"`))
	r.load(file(t, "sorted.json", `{"id":7,"messages":`+said+`,"type":"private_supergroup"}`))
	r.wantSaid(identity.Alias{Realm: "telegram", ID: "-1000000000007"}, "Nickname: hi")
}

func TestBadTelegramExportsAreExplained(t *testing.T) {
	r := open(t, telegramtest.Start(t), nil)
	const chat = `{"type":"private_supergroup","id":7,"messages":[`
	for text, want := range map[string]string{
		chat + `{"id":1,`:   "cut short",
		chat + `{"id":1}]}`: `chat 7, entry 1: "date_unixtime" is missing`,
		chat + `{"id":1,"date_unixtime":"5","text":"x"}]}`: `"from_id" is missing`,
		`{"messages":[],"id":7}`:                           `lacks its "type"`,
		`{"about":""}`:                                     "neither",
		"<!DOCTYPE html>":                                  "not HTML",
	} {
		r.wantError(file(t, "result.json", text), want)
	}
}
