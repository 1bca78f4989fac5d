package club

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vikingbot/channels"
	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/words"
)

// newsLines keeps one message of news within what a window shows of it.
const newsLines = 8

// An Answer is a seat's reply, and what it was given of earlier games.
type Answer struct {
	rules.Reply
	Given Given `json:"given,omitzero"`
}

// Ask has an agent make its move: a speech at the table, and any other in its
// corner. With an error, the move may be asked for again.
func (c *Club) Ask(ctx context.Context, s words.Script, log rules.Log, a rules.Ask) (Answer, error) {
	t, listener := talk{c.player(a.Seat), corner(a.Seat), fmt.Sprint("game ", s.Game, ", in private")}, a.Seat
	if a.Move.Spoken() {
		t.room, t.name, listener = tableRoom, fmt.Sprint("game ", s.Game), rules.Nobody
	}
	if err := write(ctx, t.App, t.room, notesFile, s.Notes(a.Seat, log)); err != nil {
		return Answer{}, err
	}
	key := fmt.Sprintf("move-%d-%d", a.Seat, a.Turn)
	turn, err := t.ask(ctx, key, s.Question(a, log.KnownTo(rules.Nobody).Board().Alive), t.news(s, log, key, listener)...)
	if err != nil {
		return Answer{}, err
	}
	given, err := c.given(a.Seat, turn)
	return Answer{words.Read(a, turn.Reply.Text), given}, err
}

// news is what has happened in public since the room was last asked anything.
// The room is a listener's corner or, for Nobody, the table, where a person's
// speeches are posted as their own.
func (t talk) news(s words.Script, log rules.Log, key string, listener rules.Seat) (messages []channels.Message) {
	since := 0
	for i, e := range log {
		atTable := e.Move.Spoken() && e.Seat != s.Human
		if e.Turn != 0 && (listener == rules.Nobody && atTable || !e.Move.Spoken() && e.Seat == listener) {
			since = i + 1
		}
	}
	post := func(from channels.Person, text string) {
		messages = append(messages, t.said(from, fmt.Sprint(key, "-news-", len(messages)), text))
	}
	var told rules.Log
	tell := func() {
		for lines := range slices.Chunk(s.News(told), newsLines) {
			post(referee, strings.Join(lines, "\n"))
		}
		told = nil
	}
	for _, e := range log[since:].KnownTo(rules.Nobody) {
		if e.Kind == rules.Spoke && listener == rules.Nobody {
			tell()
			post(person("guest", s.Name(e.Seat)), e.Text)
		} else {
			told = append(told, e)
		}
	}
	tell()
	return messages
}

// Record keeps all that has happened, secrets included, in the god's workspace.
func (c *Club) Record(ctx context.Context, s words.Script, log rules.Log) error {
	return write(ctx, c.god, tableRoom, recordFile, strings.Join(s.News(log), "\n")+"\n")
}
