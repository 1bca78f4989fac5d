package history_test

import (
	"io"
	"iter"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf8"

	"vikingbot/channels"
	"vikingbot/channels/email"
	"vikingbot/channels/slack"
	"vikingbot/channels/telegram"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/emailtest"
	"vikingbot/internal/standin/slacktest"
	"vikingbot/internal/standin/telegramtest"
)

// fuzzReader checks that each message of a file has all that storing it needs,
// and that the file gives the same messages as Windows saves it.
func fuzzReader[E channels.Event](f *testing.F, read func(text string) iter.Seq2[E, error]) {
	collect := func(text string) (messages []channels.Message) {
		for event, err := range read(text) {
			if m, ok := any(event).(channels.Message); ok && err == nil {
				messages = append(messages, m)
			}
		}
		return messages
	}
	f.Fuzz(func(t *testing.T, text string) {
		messages := collect(text)
		for _, m := range messages {
			if m.Room.Alias.ID == "" || m.From.Alias.ID == "" || m.Key == "" || m.Time.IsZero() ||
				!utf8.ValidString(m.Body()+m.From.Name+m.From.Alias.ID+m.Room.Name+m.Room.Alias.ID+string(m.Key)) {
				t.Errorf("%+v cannot be stored", m)
			}
		}
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		if again := collect("\ufeff" + crlf(text)); !reflect.DeepEqual(again, messages) {
			t.Errorf("read %+v, but from Windows %+v", messages, again)
		}
	})
}

func adapter[C channels.Channel](f *testing.F, platform standin.Platform) C {
	bot := apptest.Open(f, apptest.WriteSettings(f, nil, apptest.Object{"channels": []any{apptest.Channel(f, platform, nil)}}))
	return bot.Logins[0].Channel.(C)
}

func ignore(string) {}

func FuzzJSONLines(f *testing.F) {
	f.Add(`{"id":1,"room":"team","speaker_id":"maya","time":"2027/1/4 9:02 UTC","text":"é\n","reply_to":null}` + "\n\n" +
		`{"room":7,"speaker_id":"a","speaker_name":"A","time":1700000000.5,"text":"b","is_bot":true,"thread":"t"}`)
	fuzzReader(f, func(text string) iter.Seq2[channels.Message, error] {
		return history.JSONLines(strings.NewReader(text), time.UTC)
	})
}

func FuzzTelegramExport(f *testing.F) {
	c, maya := adapter[*telegram.Channel](f, telegramtest.Start(f)), identity.Alias{ID: "5"}
	for _, kind := range []string{"private_group", "public_supergroup"} {
		f.Add(`{"chats":{"list":[` + telegramChat(identity.Alias{ID: "-9"}, kind,
			telegramMessage(-1, maya, longAgo, `"text":["😀 in ",{"type":"text_link","text":"Lisbon","href":"https://example.com"},{"type":"mention_name","text":"A","user_id":3}]`),
			`{"id":2,"type":"service","action":"topic_created","text":""}`,
			telegramMessage(3, maya, longAgo, `"reply_to_message_id":2,"forwarded_from":"Noor","file":"a","file_name":"plan.pdf","text":""`)) + "]}}")
	}
	fuzzReader(f, func(text string) iter.Seq2[channels.Event, error] {
		return c.ReadExport(strings.NewReader(text), ignore)
	})
}

func FuzzSlackExport(f *testing.F) {
	c, maya := adapter[*slack.Channel](f, slacktest.Start(f)), identity.Alias{ID: "U0MAYA"}
	f.Add(list(slackMessage(maya.ID, 1, "a &amp; <@U0MAYA> <https://example.com|b> <#C0A|c>"),
		`{"user":"U0FAR","ts":"1700000009.000100","thread_ts":"1700000001.000100","user_profile":{"real_name":"Noor"},"files":[{"name":"a.pdf"}],`+
			`"attachments":[{"author_name":"A","text":"q"}],"blocks":[{"type":"rich_text","elements":[{"type":"rich_text_quote","elements":[{"type":"text","text":"t"}]}]}]}`))
	ctx := f.Context()
	fuzzReader(f, func(text string) iter.Seq2[channels.Event, error] {
		return c.ReadExport(ctx, fstest.MapFS{
			"users.json":           {Data: []byte(list(slackUser(maya, "Maya")))},
			"channels.json":        {Data: []byte(list(slackRoom("C0A", "team")))},
			"team/2023-11-14.json": {Data: []byte(text)},
		}, ignore)
	})
}

func FuzzMbox(f *testing.F) {
	c := adapter[*email.Channel](f, emailtest.Start(f))
	f.Add(mbox("From - Thu Nov  2 09:00:00 2023", mail(vouched, 2, emailtest.Address, "Yes.\nFrom now on.\n\nOn 1 Nov 2023, Chris wrote:\n> Well?"),
		mail("Received: by mx;\n 1 Nov 2023 09:00:00 +0000\n"+vouched+"Content-Type: text/html\n", 1, emailtest.Address, "<p>First")))
	ctx := f.Context()
	fuzzReader(f, func(text string) iter.Seq2[channels.Event, error] {
		return c.ReadMbox(ctx, io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))), ignore)
	})
}
