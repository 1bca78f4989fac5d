package apptest

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// Listen serves the bot's routes until the test ends, and returns their URL.
func (b *Bot) Listen() string {
	server := httptest.NewServer(b.Handler("test"))
	b.tb.Cleanup(server.Close)
	return server.URL
}

// Admit makes a key for one agent, such as "default/default", and returns it with its caller.
func (b *Bot) Admit(agent, peer string, role identity.Role) (string, access.Caller) {
	b.tb.Helper()
	guard := b.Guard()
	seat := guard.Seats[slices.IndexFunc(guard.Seats, func(s *access.Seat) bool { return s.Config.ID() == agent })]
	key, _, err := access.CreateKey(b.tb.Context(), seat.Journal, journal.Key{Agent: seat.Agent.ID, Peer: peer, Role: role})
	caller, refusal := guard.Key(key, "")
	if err != nil || refusal != nil {
		b.tb.Fatal(err, refusal)
	}
	return key, caller
}

// Stock gives a caller, for a benchmark, so many memories in their own DM, five
// messages for each, and a shared document of about 6 KB for every ten. Their
// words are w1, w2 and so on, the first the most common.
func (b *Bot) Stock(caller access.Caller, memories int) {
	b.tb.Helper()
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 50_000)
	sentence := func() string {
		var words strings.Builder
		for range 14 {
			fmt.Fprintf(&words, "w%d ", zipf.Uint64()+1)
		}
		return words.String()
	}
	turn, err := caller.Turn(b.tb.Context())
	for i := 0; i < memories && err == nil; i += 100 {
		err = caller.Journal.Write(b.tb.Context(), func(tx *journal.Tx) (err error) {
			for n := i; n < min(i+100, memories) && err == nil; n++ {
				m := identity.Memory{Agent: turn.Agent(), Room: turn.Room().ID, Peer: turn.Speaker(), Type: identity.Entity, Name: fmt.Sprint("note-", n), Abstract: sentence(), Time: time.Now()}
				for said := 0; said < 5 && err == nil; said++ {
					var id identity.MessageID
					id, err = tx.Append(caller.Desk(), identity.Message{Key: identity.MessageKey(fmt.Sprint(n, ".", said)), Speaker: m.Peer, Time: m.Time, Content: identity.Content{Text: sentence()}})
					m.Cites = []identity.MessageID{id}
				}
				if err == nil {
					_, err = tx.Remember(m)
				}
				if m = (identity.Memory{Type: identity.Resource, Name: fmt.Sprintf("shelf-%d/page-%d.md", n/1000, n), Abstract: "A page", Time: m.Time}); n%10 == 0 && err == nil {
					for range 90 {
						m.Text += sentence() + "\n"
					}
					_, err = tx.Remember(m)
				}
			}
			return err
		})
	}
	if err != nil {
		b.tb.Fatal(err)
	}
}
