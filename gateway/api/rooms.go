package api

import (
	"context"
	"net/http"

	"vikingbot/channels"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

func (s *server) room(ctx context.Context, name label) (identity.Room, error) {
	room, err := access.From(ctx).Journal.Room(group(ctx, name))
	if err != nil {
		return room, s.missing(err, "Room")
	}
	return room, nil
}

func (s *server) message(ctx context.Context, name, id label) (identity.Message, error) {
	room, err := s.room(ctx, name)
	if err != nil {
		return identity.Message{}, err
	}
	m, err := access.From(ctx).Journal.MessageByKey(room.ID, identity.MessageKey(id))
	if err != nil {
		return m, s.missing(err, "Message")
	}
	return m, nil
}

type roomMessage struct {
	Seq         identity.Seq         `json:"seq" doc:"Its place in the room."`
	ID          identity.MessageKey  `json:"id"`
	SpeakerID   *string              `json:"speaker_id" doc:"Null for the bot and for imported speakers."`
	SpeakerName string               `json:"speaker_name"`
	IsBot       bool                 `json:"is_bot"`
	Text        string               `json:"text"`
	Time        string               `json:"time" format:"date-time"`
	Thread      *identity.ThreadID   `json:"thread"`
	ReplyTo     *identity.MessageKey `json:"reply_to"`
	Answers     *identity.Seq        `json:"answers" doc:"On the bot's replies, the seq of the question."`
}

type page struct {
	Messages []roomMessage `json:"messages" doc:"Oldest first, without erased ones."`
	Next     *identity.Seq `json:"next" doc:"The next page's after; null on the last page."`
}

func (s *server) readRoom(ctx context.Context, in *struct {
	Room  label        `path:"room"`
	After identity.Seq `query:"after" minimum:"0" maximum:"4294967295" doc:"The seq after which the page starts."`
	Limit identity.Seq `query:"limit" minimum:"1" maximum:"1000" default:"100"`
}) (*answer[page], error) {
	room, err := s.room(ctx, in.Room)
	if err != nil {
		return nil, err
	}
	end := in.After + in.Limit
	stored, err := access.From(ctx).Journal.Range(room.ID, in.After, min(end, room.Head))
	if err != nil {
		return nil, s.unavailable(err)
	}
	p := page{Messages: []roomMessage{}}
	if end < room.Head {
		p.Next = &end
	}
	speakers := map[identity.PeerID]*string{}
	for _, m := range stored {
		if m.Kind == identity.Deleted {
			continue
		}
		if _, known := speakers[m.Speaker.ID]; !known {
			if speakers[m.Speaker.ID], err = s.speakerID(ctx, m.Speaker.ID); err != nil {
				return nil, s.unavailable(err)
			}
		}
		p.Messages = append(p.Messages, roomMessage{
			Seq: m.ID.Seq(), ID: m.Key, SpeakerID: speakers[m.Speaker.ID], SpeakerName: m.Speaker.Name, IsBot: m.Speaker.Bot,
			Text: m.Body(), Time: m.Time.UTC().Format("2006-01-02T15:04:05.000Z"),
			Thread: orNull(m.Thread), ReplyTo: orNull(m.ReplyTo), Answers: orNull(m.Answers),
		})
	}
	return ok(p), nil
}

// speakerID is nil for someone whom callers cannot name.
func (s *server) speakerID(ctx context.Context, peer identity.PeerID) (*string, error) {
	alias, err := access.From(ctx).Journal.Alias(peer)
	if alias.Realm != gateway.Within(access.From(ctx).Peer, gateway.Users) {
		return nil, err
	}
	return &alias.ID, nil
}

type newText struct {
	Text words `json:"text"`
}

type revision struct {
	Edited bool `json:"edited"`
}

func (s *server) edit(ctx context.Context, in *struct {
	Room label `path:"room"`
	ID   label `path:"id"`
	Body newText
}) (*answer[revision], error) {
	if blank(in.Body.Text) {
		return nil, invalid("body.text", notBlank)
	}
	m, err := s.message(ctx, in.Room, in.ID)
	switch {
	case err != nil:
		return nil, err
	case m.Kind == identity.Deleted:
		return nil, s.missing(journal.ErrNotFound, "Message")
	case m.Kind != identity.Said && m.Kind != identity.Asked:
		return nil, fail(http.StatusConflict, "Commands and the bot's replies cannot be edited, only erased.")
	}
	m.Text = string(in.Body.Text)
	if _, err := access.From(ctx).Gateway.Submit(ctx, gateway.Submission{Event: channels.Edit{Room: group(ctx, in.Room), Key: m.Key, Content: m.Content}}); err != nil {
		return nil, s.unavailable(err)
	}
	return ok(revision{true}), nil
}

func (s *server) eraseMessage(ctx context.Context, in *struct {
	Room label `path:"room"`
	ID   label `path:"id"`
}) (*answer[erasure], error) {
	m, err := s.message(ctx, in.Room, in.ID)
	if err != nil {
		return nil, err
	}
	if _, err := access.From(ctx).Gateway.Submit(ctx, gateway.Submission{Event: channels.Deletion{Room: group(ctx, in.Room), Key: m.Key}}); err != nil {
		return nil, s.unavailable(err)
	}
	return ok(erasure{true}), nil
}

func (s *server) eraseRoom(ctx context.Context, in *struct {
	Room label `path:"room"`
}) (*answer[erasure], error) {
	room, err := s.room(ctx, in.Room)
	if err != nil {
		return nil, err
	}
	return s.erase(ctx, room)
}
