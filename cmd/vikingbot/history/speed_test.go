package history_test

import (
	"fmt"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/slacktest"
	"vikingbot/internal/standin/telegramtest"
)

const chatter = "The offsite is in Lisbon in week %d, and Chris books the rooms."

// timeImport imports b.N messages.
func timeImport(b *testing.B, platform standin.Platform, path string) {
	bot := apptest.Open(b, apptest.WriteSettings(b, nil, apptest.Object{"channels": []any{apptest.Channel(b, platform, nil)}}))
	b.ReportAllocs()
	b.ResetTimer()
	if tally, err := history.Import(b.Context(), bot.App, history.Source{Path: path}); err != nil || tally.Stored != b.N {
		b.Fatal(tally.Stored, tally.LeftOut, err)
	}
}

// BenchmarkSlack imports a channel with a hundred messages a day.
func BenchmarkSlack(b *testing.B) {
	s := slacktest.Start(b)
	maya := s.Person("Maya")
	files := map[string]string{"users.json": list(slackUser(maya, "Maya")), "channels.json": list(slackRoom("C1", "team"))}
	for first := 0; first < b.N; first += 100 {
		var day []string
		for i := first; i < min(first+100, b.N); i++ {
			day = append(day, slackMessage(maya.ID, i, fmt.Sprintf(chatter, i)))
		}
		files["team/"+time.Unix(longAgo, 0).AddDate(0, 0, first/100).Format(time.DateOnly)+".json"] = list(day...)
	}
	timeImport(b, s, folder(b, files))
}

func BenchmarkTelegram(b *testing.B) {
	messages := make([]string, b.N)
	for i := range messages {
		messages[i] = telegramMessage(i+1, identity.Alias{ID: "7"}, longAgo+int64(i), fmt.Sprintf(`"text":"`+chatter+`"`, i))
	}
	timeImport(b, telegramtest.Start(b), file(b, "result.json", telegramChat(identity.Alias{ID: "5"}, "private_supergroup", messages...)))
}
