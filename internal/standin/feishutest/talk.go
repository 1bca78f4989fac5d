package feishutest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	larkim "github.com/larksuite/oapi-sdk-go/v3/service/im/v1"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

type message struct {
	id, kind, content string
	chat              *chat
	from              *user
	at, editedAt      time.Time
	root, parent      *message
	thread            string
	mentions          []*user
	deleted           bool
	// forwards are the messages in a merged forward.
	forwards  []*message
	reactions []reaction
	// post is how one of the bot's messages reads.
	post standin.Post
}

type reaction struct {
	id, emoji string
	from      *user
}

// A Raw is a message in Feishu's own terms.
type Raw struct {
	Room, From identity.Alias
	// Type is a message_type, and Content is its JSON.
	Type, Content string
	// Mentions are who @_user_1, @_user_2 and so on stand for.
	Mentions []identity.Alias
	ReplyTo  identity.MessageKey
	// InTopic answers ReplyTo in its topic, which it opens if need be.
	InTopic bool
	// Forwards are the messages that a merge_forward holds.
	Forwards []identity.MessageKey
	// Time is zero for now.
	Time time.Time
}

// Say implements standin.Platform. A reply is a quotation, unless it answers a
// message in a topic. Words with pictures make one rich text; any other file
// must be a message of its own, which comes first, and which the words quote.
func (s *Server) Say(speech standin.Speech) identity.MessageKey {
	defer s.lock()()
	raw := Raw{Room: speech.Room, From: speech.From, ReplyTo: speech.ReplyTo, Time: speech.Time}
	hasWords := speech.Mention || speech.Text != ""
	var line []map[string]string
	for _, file := range speech.Files {
		key, alone := s.newID("file"), raw
		s.files[key] = file
		switch kind, _, _ := strings.Cut(file.Type, "/"); {
		case kind == "image" && hasWords:
			line = append(line, map[string]string{"tag": "img", "image_key": key})
			continue
		case kind == "image":
			alone.Type, alone.Content = "image", encode(larkim.MessageImage{ImageKey: key})
		case file.Type == "audio/ogg":
			alone.Type, alone.Content = "audio", encode(larkim.MessageAudio{FileKey: key})
		default:
			alone.Type, alone.Content = "file", encode(map[string]string{"file_key": key, "file_name": file.Name})
		}
		raw.ReplyTo = s.say(alone)
	}
	if !hasWords && len(speech.Files) > 0 {
		return raw.ReplyTo
	}
	text, words := speech.Text, []map[string]string{{"tag": "text", "text": speech.Text}}
	if speech.Mention {
		text, raw.Mentions = "@_user_1 "+text, []identity.Alias{s.Bot()}
		words = slices.Insert(words, 0, map[string]string{"tag": "at", "user_id": "@_user_1", "user_name": BotName}, map[string]string{"tag": "text", "text": " "})
	}
	raw.Type, raw.Content = "text", encode(map[string]string{"text": text})
	if len(line) > 0 {
		raw.Type, raw.Content = "post", encode(map[string]any{"title": "", "content": []any{words, line}})
	}
	return s.say(raw)
}

// SayRaw is Say for any type of message.
func (s *Server) SayRaw(raw Raw) identity.MessageKey {
	defer s.lock()()
	return s.say(raw)
}

func (s *Server) say(raw Raw) identity.MessageKey {
	m := &message{kind: raw.Type, content: raw.Content, chat: s.chats[raw.Room.ID], from: s.users[raw.From.ID], at: raw.Time}
	for _, person := range raw.Mentions {
		m.mentions = append(m.mentions, s.users[person.ID])
	}
	for _, key := range raw.Forwards {
		m.forwards = append(m.forwards, s.messages[string(key)])
	}
	s.record(m, s.messages[string(raw.ReplyTo)], raw.InTopic)
	if !m.chat.botLeft && (m.chat.direct || slices.Contains(m.mentions, s.bot) || s.holds("im:message.group_msg")) {
		s.latest = m
		s.announce(m)
	}
	return identity.MessageKey(m.id)
}

// record adds m to its chat. In a topic, every reply's parent is the root.
func (s *Server) record(m, parent *message, inTopic bool) {
	m.id = s.newID("om")
	if m.at.IsZero() {
		m.at = time.Now()
	}
	switch {
	case parent == nil:
	case parent.thread == "" && !inTopic:
		m.parent, m.root = parent, cmp.Or(parent.root, parent)
	case parent.inTopic():
		m.parent, m.root, m.thread = parent.root, parent.root, parent.thread
	default:
		parent.thread = cmp.Or(parent.thread, s.newID("omt"))
		m.parent, m.root, m.thread = parent, parent, parent.thread
	}
	s.messages[m.id], m.chat.messages = m, append(m.chat.messages, m)
}

// inTopic reports whether m is a reply in a topic, and so off the main line.
func (m *message) inTopic() bool { return m.thread != "" && m.root != nil && m.root.thread == m.thread }

func (m *message) key() *string {
	if m == nil {
		return nil
	}
	return &m.id
}

func placeholder(i int) *string { return new("@_user_" + strconv.Itoa(i+1)) }

func (s *Server) announce(m *message) {
	from := &larkim.EventSender{SenderId: m.from.userID(), SenderType: new("user"), TenantKey: &m.from.tenant}
	said := &larkim.EventMessage{
		MessageId: &m.id, RootId: m.root.key(), ParentId: m.parent.key(), ThreadId: optional(m.thread), CreateTime: millis(m.at),
		ChatId: &m.chat.id, ChatType: new("group"), MessageType: &m.kind, Content: &m.content,
	}
	if m.from.bot {
		from.SenderType = new("bot")
	}
	if m.chat.direct {
		said.ChatType = new("p2p")
	}
	for i, u := range m.mentions {
		said.Mentions = append(said.Mentions, &larkim.MentionEvent{Key: placeholder(i), Id: u.userID(), Name: &u.name, TenantKey: &u.tenant})
	}
	s.emit("im.message.receive_v1", larkim.P2MessageReceiveV1Data{Sender: from, Message: said})
}

// Redeliver implements standin.Platform. The event has a new event_id.
func (s *Server) Redeliver() {
	defer s.lock()()
	s.announce(s.latest)
}

// Revise edits a text message, which only history shows.
func (s *Server) Revise(key identity.MessageKey, text string) {
	defer s.lock()()
	m := s.messages[string(key)]
	m.content, m.editedAt = encode(map[string]string{"text": text}), time.Now()
}

// Delete implements standin.Deleter.
func (s *Server) Delete(_ identity.Alias, key identity.MessageKey) {
	defer s.lock()()
	s.recall(s.messages[string(key)])
}

func (s *Server) recall(m *message) {
	m.deleted, m.content, m.reactions = true, "This message was recalled", nil
	s.emit("im.message.recalled_v1", larkim.P2MessageRecalledV1Data{MessageId: &m.id, ChatId: &m.chat.id, RecallTime: millis(time.Now())})
}

// React implements standin.Reactor.
func (s *Server) React(_ identity.Alias, key identity.MessageKey, from identity.Alias, up bool) {
	emoji := "ThumbsDown"
	if up {
		emoji = "THUMBSUP"
	}
	s.ToggleReaction(key, from, emoji)
}

// ToggleReaction adds a person's reaction, or takes back one that they have given.
func (s *Server) ToggleReaction(key identity.MessageKey, from identity.Alias, emoji string) {
	defer s.lock()()
	m, u, event := s.messages[string(key)], s.users[from.ID], "im.message.reaction.created_v1"
	if i := m.reactionBy(u, emoji); i >= 0 {
		m.reactions, event = slices.Delete(m.reactions, i, i+1), "im.message.reaction.deleted_v1"
	} else {
		m.reactions = append(m.reactions, reaction{s.newID("re"), emoji, u})
	}
	s.emit(event, larkim.P2MessageReactionCreatedV1Data{MessageId: &m.id, ReactionType: &larkim.Emoji{EmojiType: &emoji}, OperatorType: new("user"), UserId: u.userID()})
}

func (m *message) reactionBy(u *user, emoji string) int {
	return slices.IndexFunc(m.reactions, func(r reaction) bool { return r.from == u && r.emoji == emoji })
}

// Reactions are the emoji on a message.
func (s *Server) Reactions(key identity.MessageKey) (emoji []string) {
	defer s.lock()()
	for _, r := range s.messages[string(key)].reactions {
		emoji = append(emoji, r.emoji)
	}
	return emoji
}

// Topic is the ID of the topic that a message opens or is in, if any.
func (s *Server) Topic(key identity.MessageKey) identity.ThreadID {
	defer s.lock()()
	return identity.ThreadID(s.messages[string(key)].thread)
}

// Posts implements standin.Platform.
func (s *Server) Posts(room identity.Alias) (posts []standin.Post) {
	defer s.lock()()
	for _, m := range s.chats[room.ID].messages {
		if m.from == s.bot && !m.deleted {
			posts = append(posts, m.post)
		}
	}
	return posts
}
