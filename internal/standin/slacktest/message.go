package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

type message struct {
	Type        string          `json:"type"`
	Subtype     string          `json:"subtype,omitempty"`
	TS          string          `json:"ts"`
	Thread      string          `json:"thread_ts,omitempty"`
	ParentUser  string          `json:"parent_user_id,omitempty"`
	LatestReply string          `json:"latest_reply,omitempty"`
	User        string          `json:"user,omitempty"`
	BotID       string          `json:"bot_id,omitempty"`
	Inviter     string          `json:"inviter,omitempty"`
	Text        string          `json:"text"`
	Blocks      json.RawMessage `json:"blocks,omitempty"`
	Metadata    json.RawMessage `json:"metadata,omitempty"`
	Files       []*file         `json:"files,omitempty"`
	Edited      object          `json:"edited,omitempty"`
	Reactions   []reaction      `json:"reactions,omitempty"`

	// shown is how one of the bot's messages reads.
	shown   standin.Post
	unfurls bool
	// onlyFor is the one reader of an ephemeral message.
	onlyFor string
}

type reaction struct {
	Name  string   `json:"name"`
	Users []string `json:"users"`
}

// A messageEvent is a message as the Events API tells of it.
type messageEvent struct {
	message
	Channel     string   `json:"channel"`
	ChannelType string   `json:"channel_type,omitempty"`
	EventTS     string   `json:"event_ts"`
	Now         *message `json:"message,omitempty"`
	Before      *message `json:"previous_message,omitempty"`
	Deleted     string   `json:"deleted_ts,omitempty"`
}

func (r *room) event(m message) messageEvent {
	m.Type = "message"
	return messageEvent{message: m, Channel: r.id, ChannelType: strings.TrimSuffix(string(r.kind), "s"), EventTS: m.TS}
}

func timestamp(at time.Time) string { return fmt.Sprintf("%d.%06d", at.Unix(), at.Nanosecond()/1000) }

func (r *room) search(ts string) (int, bool) {
	return slices.BinarySearchFunc(r.messages, ts, func(m *message, ts string) int { return cmp.Compare(m.TS, ts) })
}

func (r *room) find(ts string) *message {
	if i, ok := r.search(ts); ok {
		return r.messages[i]
	}
	return nil
}

// add gives m its timestamp and its place. m.Thread may name any message of the thread.
func (r *room) add(m *message, at time.Time) {
	if at.IsZero() {
		at = time.Now()
	}
	for r.find(timestamp(at)) != nil {
		at = at.Add(time.Microsecond)
	}
	m.Type, m.TS = "message", timestamp(at)
	if target := r.find(m.Thread); target != nil {
		m.Thread = cmp.Or(target.Thread, target.TS)
	}
	if root := r.find(m.Thread); root != nil {
		root.Thread, root.LatestReply, m.ParentUser = root.TS, max(root.LatestReply, m.TS), root.User
	}
	i, _ := r.search(m.TS)
	r.messages = slices.Insert(r.messages, i, m)
}

// publish posts m, and tells the bot.
func (s *Server) publish(r *room, m *message) {
	r.add(m, time.Time{})
	s.announce(r, m, r.event(*m))
}

// announce sends the events for a new message, or notes that the bot has missed it.
func (s *Server) announce(r *room, m *message, events ...any) {
	if m.User != BotUser && r.has(BotUser) && s.known && len(s.sockets) == 0 {
		s.missed[m] = true
	}
	s.emit(r, events...)
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Say implements standin.Platform. A mention in a group arrives twice, as on
// Slack, and the two events take turns at being first.
func (s *Server) Say(speech standin.Speech) identity.MessageKey {
	defer s.lock()()
	r := s.roomByID[speech.Room.ID]
	m := &message{User: speech.From.ID, Text: escaper.Replace(speech.Text), Thread: string(speech.ReplyTo)}
	m.Blocks, _ = json.Marshal([]block{{Type: "rich_text", Elements: []block{
		{Type: "rich_text_section", Elements: []block{{Type: "text", Text: speech.Text}}},
	}}})
	if speech.Mention {
		m.Text = "<@" + BotUser + "> " + m.Text
	}
	if s.userByID[m.User].bot {
		m.BotID = "B" + m.User[1:]
	}
	for _, f := range speech.Files {
		m.Subtype, m.Files = "file_share", append(m.Files, s.addFile(f))
	}

	r.add(m, speech.Time)
	s.latest = []any{r.event(*m)}
	if speech.Mention && r.kind != im {
		mention := r.event(*m)
		mention.Type, mention.ChannelType = "app_mention", ""
		s.latest = slices.Insert(s.latest, len(r.messages)%2, any(mention))
	}
	s.latestRoom = r
	s.announce(r, m, s.latest...)
	return identity.MessageKey(m.TS)
}

// Redeliver implements standin.Platform.
func (s *Server) Redeliver() {
	defer s.lock()()
	s.emit(s.latestRoom, s.latest...)
}

// Edit implements standin.Editor.
func (s *Server) Edit(room identity.Alias, key identity.MessageKey, text string) {
	defer s.lock()()
	r := s.roomByID[room.ID]
	s.revise(r, r.find(string(key)), func(m *message) {
		m.Text, m.Blocks = escaper.Replace(text), nil
		m.Edited = object{"user": m.User, "ts": timestamp(time.Now())}
	})
}

func (s *Server) revise(r *room, m *message, change func(*message)) {
	before := *m
	change(m)
	event := r.event(message{Subtype: "message_changed", TS: timestamp(time.Now())})
	event.Now, event.Before = m, &before
	s.emit(r, event)
}

// Delete implements standin.Deleter. A thread's root leaves a tombstone.
func (s *Server) Delete(room identity.Alias, key identity.MessageKey) {
	defer s.lock()()
	r := s.roomByID[room.ID]
	s.remove(r, r.find(string(key)))
}

func (s *Server) remove(r *room, m *message) {
	delete(s.missed, m)
	if m.LatestReply != "" {
		s.revise(r, m, func(m *message) {
			*m = message{Type: "message", Subtype: "tombstone", TS: m.TS, Thread: m.TS, LatestReply: m.LatestReply, User: "USLACKBOT", Text: "This message was deleted."}
		})
		return
	}
	i, _ := r.search(m.TS)
	r.messages = slices.Delete(r.messages, i, i+1)
	event := r.event(message{Subtype: "message_deleted", TS: timestamp(time.Now())})
	event.Deleted, event.Before = m.TS, m
	s.emit(r, event)
}

// React implements standin.Reactor.
func (s *Server) React(room identity.Alias, key identity.MessageKey, from identity.Alias, up bool) {
	defer s.lock()()
	r, name := s.roomByID[room.ID], "-1"
	if up {
		name = "+1"
	}
	s.react(r, r.find(string(key)), from.ID, name, true)
}

// react adds or removes a reaction, and reports whether that changed anything.
func (s *Server) react(r *room, m *message, user, name string, add bool) bool {
	i := slices.IndexFunc(m.Reactions, func(r reaction) bool { return r.Name == name && r.Users[0] == user })
	event := object{"user": user, "reaction": name, "item_user": m.User, "item": object{"type": "message", "channel": r.id, "ts": m.TS}}
	switch {
	case add && i < 0:
		m.Reactions, event["type"] = append(m.Reactions, reaction{name, []string{user}}), "reaction_added"
	case !add && i >= 0:
		m.Reactions, event["type"] = slices.Delete(m.Reactions, i, i+1), "reaction_removed"
	default:
		return false
	}
	s.emit(r, event)
	return true
}

// Signs counts the bot's reactions in a room.
func (s *Server) Signs(room identity.Alias) (n int) {
	defer s.lock()()
	for _, m := range s.roomByID[room.ID].messages {
		for _, r := range m.Reactions {
			if r.Users[0] == BotUser {
				n++
			}
		}
	}
	return n
}

// Posts implements standin.Platform. It includes ephemeral messages.
func (s *Server) Posts(room identity.Alias) []standin.Post {
	defer s.lock()()
	var posts []standin.Post
	for _, m := range s.roomByID[room.ID].messages {
		if m.BotID == botID {
			posts = append(posts, m.post())
		}
	}
	return posts
}

// OnlyFor is the one person who sees an ephemeral post, and zero for any other.
func (s *Server) OnlyFor(room identity.Alias, key identity.MessageKey) (person identity.Alias) {
	defer s.lock()()
	if m := s.roomByID[room.ID].find(string(key)); m.onlyFor != "" {
		return alias(m.onlyFor)
	}
	return person
}

func (m *message) post() standin.Post {
	post := m.shown
	post.Key = identity.MessageKey(m.TS)
	if m.Thread != m.TS {
		post.Under = identity.MessageKey(m.Thread)
	}
	return post
}
