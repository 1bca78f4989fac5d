package api

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"vikingbot/channels"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

func group(ctx context.Context, room label) identity.Alias {
	return access.From(ctx).Alias(gateway.Groups, string(room))
}

// A speech is a message for a group.
type speech struct {
	ID          label  `json:"id,omitempty" doc:"Unique in the room. A repeat is not stored again."`
	SpeakerID   label  `json:"speaker_id"`
	SpeakerName string `json:"speaker_name,omitempty" maxLength:"256"`
	Text        words  `json:"text"`
	Time        string `json:"time,omitempty" doc:"RFC 3339. Now, if absent."`
	Thread      label  `json:"thread,omitempty"`
	ReplyTo     label  `json:"reply_to,omitempty" doc:"A message's id. A reply to the bot is answered."`
	Mention     bool   `json:"mention,omitempty" doc:"Whether it addresses the bot."`
	IsBot       bool   `json:"is_bot,omitempty" doc:"Bots are heard, and never answered."`
}

// message checks a speech, which stands at place in the request.
func (s speech) message(ctx context.Context, room label, place string) (channels.Message, error) {
	if blank(s.SpeakerID) {
		return channels.Message{}, invalid(place+".speaker_id", notBlank)
	} else if blank(s.Text) {
		return channels.Message{}, invalid(place+".text", notBlank)
	}
	at, err := time.Parse(time.RFC3339, strings.Replace(s.Time, " ", "T", 1))
	if err != nil && s.Time != "" {
		return channels.Message{}, invalid(place+".time", "expected an RFC 3339 time with its zone, such as 2027-01-04T09:14:00+01:00")
	}
	return channels.Message{
		Room: channels.Room{Alias: group(ctx, room), Name: string(room)}, Thread: identity.ThreadID(s.Thread),
		Key: cmp.Or(identity.MessageKey(s.ID), gateway.NewKey()), ReplyTo: identity.MessageKey(s.ReplyTo),
		From: channels.Person{Alias: user(ctx, s.SpeakerID), Name: s.SpeakerName, Bot: s.IsBot},
		Time: at, Content: identity.Content{Text: string(s.Text)}, ToBot: s.Mention,
	}, nil
}

// A posting is one speech, or a batch.
type posting struct {
	speech
	Messages []speech `json:"messages,omitempty" maxItems:"1000" doc:"A batch, in place of the other fields."`
}

// TransformSchema adds a speech's fields, as optional. A oneOf would not say
// where a fault is.
func (posting) TransformSchema(r huma.Registry, batch *huma.Schema) *huma.Schema {
	fields := maps.Clone(r.Schema(reflect.TypeFor[speech](), false, "").Properties)
	maps.Copy(fields, batch.Properties)
	return &huma.Schema{Type: huma.TypeObject, Properties: fields}
}

type receipt struct {
	ID      identity.MessageKey `json:"id"`
	Stored  bool                `json:"stored" doc:"False for a repeat."`
	Reply   *reply              `json:"reply"`
	Pending bool                `json:"pending,omitempty" doc:"A reply is still to come, in the room's history."`
}

type reply struct {
	_    struct{}            `nullable:"true"`
	ID   identity.MessageKey `json:"id"`
	Text string              `json:"text"`
}

type receipts struct {
	Messages []receipt `json:"messages"`
}

func (s *server) post(ctx context.Context, in *struct {
	Room label  `path:"room"`
	Wait string `query:"wait" enum:"true,false" default:"true" doc:"Whether to wait for replies."`
	Body posting
}) (*answer[receipts], error) {
	speeches, single := in.Body.Messages, in.Body.Messages == nil
	if single {
		speeches = []speech{in.Body.speech}
	} else if in.Body.speech != (speech{}) {
		return nil, invalid("body.messages", "expected either messages or the fields of one message, not both")
	}
	batch, results := make([]gateway.Submission, len(speeches)), make([]receipt, len(speeches))
	for i, speech := range speeches {
		place := "body"
		if !single {
			place = fmt.Sprintf("body.messages[%d]", i)
		}
		m, err := speech.message(ctx, in.Room, place)
		if err != nil {
			return nil, err
		}
		batch[i].Event, results[i].ID = m, m.Key
	}
	stored, err := access.From(ctx).Gateway.Submit(ctx, batch...)
	if err != nil {
		return nil, s.unavailable(err)
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience.reply)
	defer cancel()
	for i, r := range stored {
		if results[i].Stored, results[i].Pending = r.ID != 0, r.Queued; r.Queued && in.Wait == "true" {
			results[i].await(ctx, r.Done)
		}
	}
	return ok(receipts{results}), nil
}

// await leaves the receipt pending if ctx ends or the gateway shuts down first.
func (r *receipt) await(ctx context.Context, done <-chan gateway.Outcome) {
	select {
	case outcome := <-done:
		if r.Pending = outcome.State == journal.Waiting; outcome.State == journal.Delivered {
			r.Reply = &reply{ID: outcome.Reply.Key, Text: outcome.Reply.Text}
		}
	case <-ctx.Done():
	}
}

func (s *server) ask(ctx context.Context, in *struct {
	Room label `path:"room"`
	Body speech
}) (*huma.StreamResponse, error) {
	in.Body.Mention = true
	m, err := in.Body.message(ctx, in.Room, "body")
	if err != nil {
		return nil, err
	}
	p, err := s.submit(ctx, gateway.Submission{Event: m})
	if err != nil {
		return nil, err
	}
	return s.stream(p), nil
}
