package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/slack-go/slack"

	"vikingbot/channels"
	"vikingbot/identity"
)

// A message is the SDK's, without the blocks, which repeat the text and are
// slow to decode. An attachment that cannot be decoded costs only itself.
type message struct {
	slack.Msg
	Blocks      ignored           `json:"blocks"`
	Attachments []json.RawMessage `json:"attachments"`
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

func (m *message) decoded() *slack.Msg {
	m.Msg.Attachments = make([]slack.Attachment, len(m.Attachments))
	for i, raw := range m.Attachments {
		_ = json.Unmarshal(raw, &m.Msg.Attachments[i])
	}
	return &m.Msg
}

// A subject is a user or a channel, which some events name and others describe.
type subject struct {
	ID   string
	full json.RawMessage
}

func (s *subject) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &s.ID)
	}
	s.full = append(s.full, data...)
	return json.Unmarshal(data, &struct{ ID *string }{&s.ID})
}

// An event has the fields of every type in handlers.
type event struct {
	message
	User        subject  `json:"user"`
	Channel     subject  `json:"channel"`
	ChannelType string   `json:"channel_type"`
	Now         *message `json:"message"`
	Before      *message `json:"previous_message"`
	Reaction    string   `json:"reaction"`
	Item        struct {
		Channel string `json:"channel"`
		TS      string `json:"ts"`
	} `json:"item"`
	OldChannel string `json:"old_channel_id"`
	NewChannel string `json:"new_channel_id"`
}

// handlers translate the events that the app subscribes to, apart from messages.
var handlers = map[string]func(*directory, context.Context, *event) []channels.Event{
	"reaction_added":        (*directory).reacted,
	"reaction_removed":      (*directory).reacted,
	"member_joined_channel": (*directory).entered,
	"member_left_channel":   (*directory).left,
	"user_change":           (*directory).userChanged,
	"channel_id_changed":    (*directory).moved,
	"channel_shared":        (*directory).groupChanged,
	"channel_unshared":      (*directory).groupChanged,
	"channel_left":          (*directory).groupChanged,
	"group_left":            (*directory).groupChanged,
	"channel_deleted":       (*directory).groupChanged,
	"group_deleted":         (*directory).groupChanged,
}

// translate fails only if the envelope must be delivered again.
func (d *directory) translate(ctx context.Context, from *envelope) ([]channels.Event, error) {
	e := &from.Payload.Event
	switch {
	case from.Type == "slash_commands":
		return d.commanded(ctx, from), nil
	case from.Type == "interactive":
		return d.pressed(ctx, from), nil
	case handlers[e.Type] != nil:
		return handlers[e.Type](d, ctx, e), nil
	case e.Type != "message" && e.Type != "app_mention", e.Channel.ID == "":
		return nil, nil
	}

	room := e.Channel.ID
	switch e.SubType {
	case slack.MsgSubTypeMessageChanged:
		return d.edited(ctx, e), nil
	case slack.MsgSubTypeMessageDeleted:
		return []channels.Event{deletion(room, e.DeletedTimestamp)}, nil
	case "channel_convert_to_private", "channel_convert_to_public", slack.MsgSubTypeChannelName, slack.MsgSubTypeGroupName:
		return d.groupChanged(ctx, e), nil
	}
	m := e.decoded()
	m.User = e.User.ID
	if !d.isSpeech(m) {
		return nil, nil
	}
	// Events can overtake each other, so a message may be the first sign of a change.
	d.narrow(ctx, room, e.ChannelType == "group" || e.ChannelType == "mpim", from.Payload.ExtShared)
	if speaker := d.speaker(ctx, m); !speaker.Bot {
		d.admit(ctx, room, speaker)
	}
	said, err := d.said(ctx, room, m)
	return []channels.Event{said}, err
}

// isSpeech reports whether m is someone else's words, and no notice of Slack's.
func (d *directory) isSpeech(m *slack.Msg) bool {
	switch m.SubType {
	case "", slack.MsgSubTypeFileShare, slack.MsgSubTypeThreadBroadcast, slack.MsgSubTypeMeMessage, slack.MsgSubTypeBotMessage:
		return !d.login.wrote(m) && m.Timestamp != "" && cmp.Or(m.User, m.BotID) != ""
	}
	return false
}

func (d *directory) speaker(ctx context.Context, m *slack.Msg) person {
	if m.User != "" {
		p := d.person(ctx, m.User)
		p.Bot = p.Bot || p.err != nil && m.BotID != ""
		return p
	}
	name := m.Username
	if m.BotProfile != nil {
		name = cmp.Or(m.BotProfile.Name, name)
	}
	return person{Person: channels.Person{Alias: alias(m.BotID), Name: name, Bot: true}}
}

// said translates speech. It fails on a DM whose speaker cannot be looked up
// just now, since a member would be turned away as a stranger.
func (d *directory) said(ctx context.Context, room string, m *slack.Msg) (channels.Message, error) {
	speaker := d.speaker(ctx, m)
	if isDM(room) && speaker.err != nil && !channels.Lasting(speaker.err) {
		return channels.Message{}, speaker.err
	}
	said := channels.Message{
		Room: d.room(ctx, room),
		Key:  identity.MessageKey(m.Timestamp),
		From: speaker.Person,
		Time: timeOf(m.Timestamp),
	}
	said.Content, said.Mention = d.content(ctx, m)
	if root := m.ThreadTimestamp; root != "" && root != m.Timestamp {
		said.Thread, said.ReplyTo, said.ToBot = identity.ThreadID(root), identity.MessageKey(root), m.ParentUserId == d.login.UserID
	}
	return said, nil
}

// tombstone is the subtype of a deleted message that had a thread.
const tombstone = "tombstone"

// edited ignores changes that leave the content alone, such as a link's preview.
func (d *directory) edited(ctx context.Context, e *event) []channels.Event {
	if e.Now == nil {
		return nil
	}
	room, now := e.Channel.ID, e.Now.decoded()
	if now.SubType == tombstone {
		return []channels.Event{deletion(room, now.Timestamp)}
	}
	if !d.isSpeech(now) {
		return nil
	}
	edit := d.edit(ctx, room, now, e.Timestamp)
	if e.Before != nil {
		if before, _ := d.content(ctx, e.Before.decoded()); reflect.DeepEqual(before, edit.Content) {
			return nil
		}
	}
	return []channels.Event{edit}
}

func (d *directory) edit(ctx context.Context, room string, m *slack.Msg, ts string) channels.Edit {
	content, _ := d.content(ctx, m)
	return channels.Edit{Room: alias(room), Key: identity.MessageKey(m.Timestamp), Time: timeOf(ts), Content: content}
}

func deletion(room, ts string) channels.Deletion {
	return channels.Deletion{Room: alias(room), Key: identity.MessageKey(ts)}
}

func (d *directory) reacted(_ context.Context, e *event) []channels.Event {
	name, _, _ := strings.Cut(e.Reaction, "::") // A skin tone may follow.
	up, down := name == "+1" || name == "thumbsup", name == "-1" || name == "thumbsdown"
	if !up && !down || e.Item.TS == "" || e.User.ID == d.login.UserID {
		return nil
	}
	return []channels.Event{channels.Reaction{
		Room:    alias(e.Item.Channel),
		Key:     identity.MessageKey(e.Item.TS),
		From:    alias(e.User.ID),
		Up:      up,
		Removed: e.Type == "reaction_removed",
	}}
}
