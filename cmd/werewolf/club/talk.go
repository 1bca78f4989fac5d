package club

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
	"vikingbot/runtime/budget"
)

var referee = person("referee", "Referee")

func person(id, name string) channels.Person {
	return channels.Person{Alias: identity.Alias{Realm: gateway.Users, ID: id}, Name: name}
}

// A talk is one room, as reached through one agent.
type talk struct {
	*app.App
	room identity.Alias
	name string
}

// said is a message that asks for no reply, and is never read as a command.
func (t talk) said(from channels.Person, key, text string) channels.Message {
	return channels.Message{
		Room: channels.Room{Alias: t.room, Name: t.name}, From: from, Key: identity.MessageKey(key),
		Content: identity.Content{Text: text}, Passive: true,
	}
}

// ask posts some messages and then the referee's question, and returns its ended
// turn. A reply that is missing is empty. A question that the model could not be
// asked is an error, and is taken back so that it can be put again.
func (t talk) ask(ctx context.Context, key, text string, first ...channels.Message) (turn journal.Turn, err error) {
	question := t.said(referee, "", text)
	question.Passive, question.ToBot = false, true
	for attempt := 1; ; attempt++ {
		question.Key = identity.MessageKey(fmt.Sprint(key, "/", attempt))
		if earlier, err := t.find(question.Key); journal.IgnoreMissing(err) != nil {
			return turn, err
		} else if earlier.Kind != identity.Deleted {
			break
		}
	}
	var batch []gateway.Submission
	for _, m := range append(first, question) {
		batch = append(batch, gateway.Submission{Event: m})
	}
	receipts, err := t.Gateway.Submit(ctx, batch...)
	if err != nil {
		return turn, err
	}
	if turn, err = t.await(ctx, question.Key, receipts[len(first)].Done); err != nil {
		return turn, err
	}
	switch {
	case turn.State == journal.Silent, strings.HasPrefix(turn.Failure, runtime.ErrNoAnswer.Error()):
		turn.Reply.Text = ""
	case turn.Failure != "" || turn.State != journal.Delivered:
		_, err = t.Gateway.Submit(ctx, gateway.Submission{Event: channels.Deletion{Room: t.room, Key: question.Key}})
		if strings.HasPrefix(turn.Failure, budget.ErrSpent.Error()) {
			return turn, errors.Join(budget.ErrSpent, err)
		}
		// A person at the table reads this, and whoever is asked at night has a power.
		return turn, errors.Join(fmt.Errorf("a player could not be asked: %s", cmp.Or(turn.Failure, "its turn was stopped")), err)
	default:
		var reply identity.Message
		reply, err = t.Journal.Message(turn.Answer)
		turn.Reply.Text = reply.Text
	}
	return turn, err
}

func (t talk) find(key identity.MessageKey) (identity.Message, error) {
	room, err := t.Journal.Room(t.room)
	if err != nil {
		return identity.Message{}, err
	}
	return t.Journal.MessageByKey(room.ID, key)
}

// await returns a question's turn once it has ended. done is nil for one that
// was put before.
func (t talk) await(ctx context.Context, key identity.MessageKey, done <-chan gateway.Outcome) (turn journal.Turn, err error) {
	question, err := t.find(key)
	for err == nil {
		select {
		case <-ctx.Done():
			return turn, ctx.Err()
		case <-done:
		case <-time.After(250 * time.Millisecond):
		}
		if turn, err = t.Journal.TurnFor(question.ID, gateway.LocalChannel); turn.State >= journal.Delivered {
			break
		}
	}
	return turn, err
}
