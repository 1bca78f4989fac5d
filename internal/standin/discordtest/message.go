package discordtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// The flags of a message.
const (
	suppressEmbeds = 1 << 2
	ephemeral      = 1 << 6
)

type message struct {
	id      id
	channel *channel
	author  *user
	content string
	time    time.Time
	edited  *time.Time
	replyTo *message
	files   []identity.File
	flags   int
	pings   []string
	buttons []standin.Button
	deleted bool
	extra   json.RawMessage
}

var userMention = regexp.MustCompile(`<@!?(\d+)>`)

type wireMessage struct {
	ID          id           `json:"id"`
	Type        int          `json:"type"`
	Channel     id           `json:"channel_id"`
	Guild       id           `json:"guild_id,omitempty"`
	Author      *user        `json:"author"`
	Member      *member      `json:"member,omitempty"`
	Content     string       `json:"content"`
	Time        time.Time    `json:"timestamp"`
	Edited      *time.Time   `json:"edited_timestamp"`
	Flags       int          `json:"flags"`
	Mentions    []mention    `json:"mentions"`
	Attachments []object     `json:"attachments"`
	Reference   object       `json:"message_reference,omitempty"`
	Referenced  *wireMessage `json:"referenced_message,omitempty"`
}

type mention struct {
	*user
	Member *member `json:"member,omitempty"`
}

// wire is a message as the API gives it. Only the gateway's names the guild and members.
func (s *Server) wire(m *message, gateway bool) *wireMessage {
	w := &wireMessage{
		ID: m.id, Channel: m.channel.id, Author: m.author, Content: m.content, Time: m.time,
		Edited: m.edited, Flags: m.flags, Mentions: []mention{}, Attachments: []object{},
	}
	partial := func(u *user) *member {
		if !gateway || m.channel.kind == dm {
			return nil
		}
		p := u.member()
		p.User = nil
		return p
	}
	if w.Member = partial(m.author); w.Member != nil {
		w.Guild = s.guild
	}
	readable := s.privileged&Content != 0 || m.channel.kind == dm || m.author == s.bot
	for _, match := range userMention.FindAllStringSubmatch(m.content, -1) {
		if u := s.users[parseID(match[1])]; u != nil {
			w.Mentions, readable = append(w.Mentions, mention{u, partial(u)}), readable || u == s.bot
		}
	}
	for i, f := range m.files {
		w.Attachments = append(w.Attachments, object{
			"id": id(i + 1), "filename": f.Name, "content_type": f.Type, "size": len(f.Data),
			"url": fmt.Sprintf("%s/attachments/%s/%s/%d/%s?hm=signed", s.http.URL, m.channel.id, m.id, i, url.PathEscape(f.Name)),
		})
	}
	if !readable {
		w.Content, w.Attachments = "", []object{}
	}
	if m.replyTo != nil {
		w.Type, w.Reference = 19, object{"type": 0, "channel_id": m.channel.id, "message_id": m.replyTo.id}
		shallow := *m.replyTo
		shallow.replyTo = nil
		w.Referenced = s.wire(&shallow, false)
	}
	return w
}

// payload is wire with the message's extra fields.
func (s *Server) payload(m *message, gateway bool) any {
	if m.extra == nil {
		return s.wire(m, gateway)
	}
	var merged object
	if err := cmp.Or(json.Unmarshal(standin.JSON(s.wire(m, gateway)), &merged), json.Unmarshal(m.extra, &merged)); err != nil {
		panic(err)
	}
	return merged
}

// find is nil unless the channel holds the message.
func (c *channel) find(i id) *message {
	at, ok := slices.BinarySearchFunc(c.messages, i, func(m *message, i id) int { return cmp.Compare(m.id, i) })
	if !ok {
		return nil
	}
	return c.messages[at]
}

// tell sends an event about a channel's messages, if the bot can view it.
func (s *Server) tell(c *channel, intent Intent, name string, payload any) (told bool) {
	if c.kind == dm {
		intent <<= 3
	}
	return s.can(c, View) && s.dispatch(intent, name, payload)
}

func (s *Server) add(m *message) {
	c := m.channel
	if !c.archived.IsZero() {
		s.setArchived(c, time.Time{})
	}
	m.id, m.time = s.newID(), cmp.Or(m.time, time.Now())
	c.messages, c.last = append(c.messages, m), m.id
	if s.tell(c, messages, "MESSAGE_CREATE", s.payload(m, true)) {
		c.known = true
	} else if s.met && m.author != s.bot && s.can(c, History) && (c.known || c.kind != dm) {
		c.missed = m.id
	}
}

// Say implements standin.Platform.
func (s *Server) Say(speech standin.Speech) identity.MessageKey { return s.SayWith(speech, "") }

// SayWith is Say with more fields, as a JSON object, laid over the message's own.
func (s *Server) SayWith(speech standin.Speech, fields string) identity.MessageKey {
	defer s.lock()()
	c := s.channel(speech.Room)
	m := &message{
		channel: c, author: s.user(speech.From), content: speech.Text, time: speech.Time,
		replyTo: c.find(parseID(speech.ReplyTo)), files: speech.Files,
	}
	if speech.Mention {
		m.content = "<@" + s.bot.ID.String() + "> " + m.content
	}
	if fields != "" {
		m.extra = json.RawMessage(fields)
	}
	s.add(m)
	s.latest = m
	return m.id.key()
}

// Redeliver implements standin.Platform.
func (s *Server) Redeliver() {
	defer s.lock()()
	s.tell(s.latest.channel, messages, "MESSAGE_CREATE", s.payload(s.latest, true))
}

// Edit implements standin.Editor.
func (s *Server) Edit(room identity.Alias, key identity.MessageKey, text string) {
	defer s.lock()()
	m := s.channel(room).find(parseID(key))
	m.content, m.edited = text, new(time.Now())
	s.tell(m.channel, messages, "MESSAGE_UPDATE", s.payload(m, true))
}

// Unfurl sends the update that follows a link's preview, in which nothing was edited.
func (s *Server) Unfurl(room identity.Alias, key identity.MessageKey) {
	defer s.lock()()
	c := s.channel(room)
	s.tell(c, messages, "MESSAGE_UPDATE", s.payload(c.find(parseID(key)), true))
}

// Delete implements standin.Deleter.
func (s *Server) Delete(room identity.Alias, key identity.MessageKey) {
	defer s.lock()()
	s.delete(s.channel(room), parseID(key))
}

func (s *Server) delete(c *channel, i id) {
	c.erase(i)
	s.tell(c, messages, "MESSAGE_DELETE", s.within(c, object{"id": i}))
}

// Purge deletes several messages in one event.
func (s *Server) Purge(room identity.Alias, keys ...identity.MessageKey) {
	defer s.lock()()
	c := s.channel(room)
	for _, key := range keys {
		c.erase(parseID(key))
	}
	s.tell(c, messages, "MESSAGE_DELETE_BULK", s.within(c, object{"ids": keys}))
}

func (c *channel) erase(i id) {
	c.find(i).deleted = true
	c.messages = slices.DeleteFunc(c.messages, func(m *message) bool { return m.deleted })
	if c.missed == i {
		c.missed = 0
	}
}

// React implements standin.Reactor.
func (s *Server) React(room identity.Alias, key identity.MessageKey, from identity.Alias, up bool) {
	emoji := "👎"
	if up {
		emoji = "👍"
	}
	s.ReactWith(room, key, from, emoji, false)
}

// ReactWith adds any emoji to a message, or removes it.
func (s *Server) ReactWith(room identity.Alias, key identity.MessageKey, from identity.Alias, emoji string, remove bool) {
	defer s.lock()()
	c, name := s.channel(room), "MESSAGE_REACTION_ADD"
	if remove {
		name = "MESSAGE_REACTION_REMOVE"
	}
	s.tell(c, reactions, name, s.within(c, object{"message_id": key, "user_id": from.ID, "emoji": object{"id": nil, "name": emoji}}))
}

// within adds to an event where it happened.
func (s *Server) within(c *channel, event object) object {
	if event["channel_id"] = c.id; c.kind != dm {
		event["guild_id"] = s.guild
	}
	return event
}
