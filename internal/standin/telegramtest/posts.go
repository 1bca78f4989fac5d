package telegramtest

import (
	"encoding/json"
	"math"
	"mime"
	"net/http"
	"path"
	"slices"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// posting is inChat for the methods that Throttle holds back.
func posting(serve chatMethod) func(*Server, *call) (any, *refusal) {
	return inChat(func(s *Server, c *call, in *chat) (any, *refusal) {
		if left := s.Throttled(); left > 0 {
			return nil, slowDown(int(math.Ceil(left.Seconds())))
		}
		c.room = s.alias(in)
		return serve(s, c, in)
	})
}

// text reads a call's text as Telegram would show it.
func (c *call) text() (standin.Post, *refusal) {
	if c.lenient && c.params["text"] != "" {
		return standin.Post{Text: c.params["text"]}, nil
	}
	var options struct {
		Disabled bool `json:"is_disabled"`
	}
	if raw, ok := c.params["link_preview_options"]; ok && json.Unmarshal([]byte(raw), &options) != nil {
		return standin.Post{}, violation("can't parse link preview options")
	}
	mode := c.params["parse_mode"]
	if mode != "" && mode != "HTML" {
		return standin.Post{}, violation("unsupported parse_mode")
	}
	post, err := Read(c.params["text"], mode == "HTML")
	if err != nil {
		return post, violation(err.Error())
	}
	post.Previews = post.Previews && !options.Disabled
	var refused *refusal
	post.Buttons, refused = c.buttons()
	return post, refused
}

func (s *Server) sendMessage(c *call, in *chat) (any, *refusal) {
	post, refused := c.text()
	if refused != nil {
		return nil, refused
	}
	return s.publish(c, in, post)
}

func (s *Server) sendDocument(c *call, in *chat) (any, *refusal) {
	const maxUpload = 50 << 20
	switch {
	case c.file == nil || c.file.Size == 0:
		return nil, cannot("file must be non-empty")
	case c.file.Size > maxUpload:
		return nil, &refusal{Code: http.StatusRequestEntityTooLarge, Description: "Request Entity Too Large", violation: true}
	}
	c.file.Type, _, _ = mime.ParseMediaType(mime.TypeByExtension(path.Ext(c.file.Name)))
	return s.publish(c, in, standin.Post{Files: []identity.File{*c.file}})
}

func (s *Server) publish(c *call, in *chat, post standin.Post) (any, *refusal) {
	m := &message{From: s.bot, Text: post.Text, Topic: int(c.integer("message_thread_id")), source: c.params["text"]}
	m.Markup = json.RawMessage(c.params["reply_markup"])
	if m.InTopic = m.Topic != 0; m.InTopic {
		post.Under = s.key(in, m.Topic)
	}
	if raw, ok := c.params["reply_parameters"]; ok {
		var reply struct {
			Number   int  `json:"message_id"`
			Optional bool `json:"allow_sending_without_reply"`
		}
		switch {
		case json.Unmarshal([]byte(raw), &reply) != nil:
			return nil, violation("can't parse reply parameters")
		case in.messages[reply.Number] != nil:
			post.Under = s.key(in, reply.Number)
		case !reply.Optional:
			return nil, cannot("message to be replied not found")
		}
	}
	post.Key = s.key(in, in.post(m).Number)
	in.posts, in.preview, c.posted = append(in.posts, post), nil, &post
	return m, nil
}

func (*Server) sendMessageDraft(c *call, in *chat) (any, *refusal) {
	post, refused := c.text()
	switch {
	case refused != nil:
		return nil, refused
	case in.Type != "private":
		return nil, violation("TEXTDRAFT_PEER_INVALID")
	case c.integer("draft_id") == 0:
		return nil, violation("RANDOM_ID_INVALID")
	}
	post.Draft, post.Previews, post.Pings = true, false, nil
	in.preview, c.posted = &post, &post
	return true, nil
}

// ownPost returns the place in in.posts of the message that c names, or -1.
func (c *call) ownPost(in *chat) int {
	wanted := int(c.integer("message_id"))
	for i, post := range slices.Backward(in.posts) {
		if number(post.Key) == wanted {
			return i
		}
	}
	return -1
}

func (*Server) editMessageText(c *call, in *chat) (any, *refusal) {
	post, refused := c.text()
	if refused != nil {
		return nil, refused
	}
	i := c.ownPost(in)
	if i < 0 {
		return nil, cannot("message to edit not found")
	}
	post.Key, post.Under = in.posts[i].Key, in.posts[i].Under
	m := in.messages[number(post.Key)]
	if m.source == c.params["text"] && string(m.Markup) == c.params["reply_markup"] {
		return nil, cannot("message is not modified: specified new message content and reply markup are exactly the same as a current content and reply markup of the message")
	}
	m.Text, m.source, m.EditDate = post.Text, c.params["text"], time.Now().Unix()
	m.Markup = json.RawMessage(c.params["reply_markup"])
	in.posts[i], c.posted = post, &post
	return m, nil
}

func (*Server) deleteMessage(c *call, in *chat) (any, *refusal) {
	i := c.ownPost(in)
	if i < 0 {
		return nil, cannot("message to delete not found")
	}
	delete(in.messages, number(in.posts[i].Key))
	in.posts = slices.Delete(in.posts, i, i+1)
	return true, nil
}
