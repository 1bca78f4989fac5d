package console_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const benchGroups = 200

// fill stores so many messages. Of each ten, two are questions and two their replies.
// Each hundred come with two people, two sessions, five memories and ten tool events.
func fill(s *site, messages int) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() int { return int(random.ExpFloat64() * 2000) }
	for batch := 0; batch < messages/10; batch += 500 {
		s.write(func(tx *journal.Tx) error {
			self, err := tx.Meet(journal.Sighting{Alias: identity.Alias{Realm: "agent", ID: "default"}, Name: "VikingBot", Bot: true})
			for n := batch; n < batch+500 && err == nil; n++ {
				person := n / 5
				speaker := must(tx.Meet(journal.Sighting{Alias: identity.Alias{Realm: gateway.Users, ID: fmt.Sprint("u", person)}, Name: fmt.Sprint("Person ", word(), " ", person)}))
				room := identity.Room{Alias: groupRoom(fmt.Sprint("group-", min(word()/40, benchGroups-1))).Alias, Channel: gateway.LocalChannel}
				if n%5 == 1 {
					room.Alias, room.With = session(fmt.Sprint(n)).Alias, speaker.ID
				}
				room = must(tx.Describe(room))
				var id identity.MessageID
				for i := range 8 {
					m := identity.Message{Key: gateway.NewKey(), Speaker: speaker, Time: tx.Now}
					if m.Text = fmt.Sprintf("The w%d of w%d needs w%d before w%d, as w%d said about w%d.", word(), word(), word(), word(), word(), word()); i < 6 {
						id = must(tx.Append(room.Alias, m))
						continue
					}
					m.Kind = identity.Asked
					t := journal.Turn{
						Conversation: identity.Conversation{Room: room.ID}, Agent: "default", Channel: room.Channel, Asker: speaker.ID,
						Question: must(tx.Append(room.Alias, m)), Sent: []identity.MessageKey{gateway.NewKey()},
						Reply: journal.Reply{Text: "**Yes.** " + m.Text, Kind: identity.Answered},
					}
					for given := max(id.Seq()-60, 1); given <= id.Seq(); given++ {
						t.Reply.Given = append(t.Reply.Given, room.ID.At(given))
					}
					t.ID = must(tx.Enqueue(t))
					if must(tx.Deliver(t, room.Alias, self)); i == 6 {
						err = tx.Audit(journal.Entry{Room: room.ID, Peer: speaker, Turn: t.ID, Tool: "web_fetch", Event: journal.Done})
					}
				}
				if n%2 == 0 {
					m := identity.Memory{Agent: "default", Room: room.ID, Cites: []identity.MessageID{id}, Time: tx.Now, Type: identity.DistilledTypes[n/2%11]}
					if m.Name, m.Abstract = fmt.Sprint("w", word()), fmt.Sprintf("The w%d needs w%d.", word(), word()); !m.Type.Lesson() {
						m.Peer = speaker
					}
					_, failure := tx.Remember(m)
					err = errors.Join(err, failure)
				}
			}
			return err
		})
	}
}

// benchPages lists each page's name and path.
func benchPages(s *site, messages int) [][2]string {
	room := must(s.Journal.Room(groupRoom("group-0").Alias))
	memory := must(s.Journal.Excerpts(journal.Folder{Common: true}, journal.Page{Limit: 50}))
	for must(s.Journal.Place(memory[0].Room)).Private {
		memory = memory[1:]
	}
	return [][2]string{
		{"overview", "./"}, {"groups", "rooms"}, {"groups-search", "rooms?q=none"}, {"private", "rooms?kind=private"}, {"private-search", "rooms?kind=private&q=person"},
		{"room", fmt.Sprint("room?id=", room.ID)}, {"room-middle", fmt.Sprint("room?at=", room.Head/2, "&id=", room.ID)}, {"trace", fmt.Sprint("message?id=", room.ID.At(room.Head-1))},
		{"memory", "memory?layer=L1"}, {"memory-common", "memory?in=memories&type=case"}, {"memory-peers", "memory?in=peers"}, {"resources", "memory?in=resources"},
		{"item", fmt.Sprint("item?id=", memory[0].ID)}, {"ask", fmt.Sprint("ask?q=w10+w200+w3000&room=", room.ID)},
		{"people", "people"}, {"people-search", "people?q=u199"}, {"people-last", fmt.Sprint("people?page=", messages/2500-1)}, {"person", "person?id=2"},
		{"persona", "agent"}, {"skills", "skills"}, {"experiences", "experiences"}, {"schedules", "schedules"}, {"approvals", "approvals"},
		{"audit", "audit"}, {"audit-tools", "audit?of=tools"}, {"playground", "playground/"},
	}
}

// BenchmarkPages times each page. first-ms is its first showing, with nothing cached or parsed.
func BenchmarkPages(b *testing.B) {
	for _, messages := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(messages), func(b *testing.B) { timePages(b, messages) })
	}
}

func timePages(b *testing.B, messages int) {
	bot := apptest.Open(b, apptest.WriteSettings(b, nil, nil))
	s := &site{bot, b, "http://localhost", nil}
	fill(s, messages)
	must(s.Recall(b.Context(), "group-0", "w1", time.Now(), 4000)) // indexes it, as a gateway does while it hears
	bot.Restart()
	s.transport = handlerTransport{s.Handler("")}
	c := s.operator()
	c.post("playground/scene")
	for _, page := range benchPages(s, messages) {
		b.Run(page[0], func(b *testing.B) {
			began := time.Now()
			c.get(page[1]).is(http.StatusOK)
			first := time.Since(began)
			for b.Loop() {
				c.get(page[1])
			}
			b.ReportMetric(first.Seconds()*1000, "first-ms")
		})
	}
}
