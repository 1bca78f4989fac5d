package telegramtest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"
)

// A method is served with the lock held. Any parameter but those listed is a violation.
type method struct {
	serve  func(*Server, *call) (any, *refusal)
	params []string
}

var methods = map[string]method{
	"getMe":            {(*Server).getMe, nil},
	"getWebhookInfo":   {(*Server).getWebhookInfo, nil},
	"getUpdates":       {(*Server).getUpdates, []string{"offset", "limit", "timeout", "allowed_updates"}},
	"getChat":          {inChat((*Server).getChat), []string{"chat_id"}},
	"getChatMember":    {inChat((*Server).getChatMember), []string{"chat_id", "user_id"}},
	"getFile":          {(*Server).getFile, []string{"file_id"}},
	"sendMessage":      {posting((*Server).sendMessage), []string{"chat_id", "message_thread_id", "text", "parse_mode", "link_preview_options", "reply_parameters", "reply_markup"}},
	"sendMessageDraft": {posting((*Server).sendMessageDraft), []string{"chat_id", "message_thread_id", "draft_id", "text", "parse_mode"}},
	"sendDocument":     {posting((*Server).sendDocument), []string{"chat_id", "message_thread_id", "document", "reply_parameters"}},
	"editMessageText":  {posting((*Server).editMessageText), []string{"chat_id", "message_id", "text", "parse_mode", "link_preview_options", "reply_markup"}},
	"deleteMessage":    {inChat((*Server).deleteMessage), []string{"chat_id", "message_id"}},
	"sendChatAction":   {inChat((*Server).sendChatAction), []string{"chat_id", "message_thread_id", "action"}},

	"answerCallbackQuery": {(*Server).answerCallbackQuery, []string{"callback_query_id"}},
	"getMyCommands":       {(*Server).getMyCommands, nil},
	"setMyCommands":       {(*Server).setMyCommands, []string{"commands"}},
}

type chatMethod func(*Server, *call, *chat) (any, *refusal)

// inChat finds the chat that a method is about.
func inChat(serve chatMethod) func(*Server, *call) (any, *refusal) {
	return func(s *Server, c *call) (any, *refusal) {
		in := s.chats[c.integer("chat_id")]
		if in == nil {
			return nil, cannot("chat not found")
		}
		if in.movedTo != 0 {
			moved := cannot("group chat was upgraded to a supergroup chat")
			moved.Parameters = object{"migrate_to_chat_id": in.movedTo}
			return nil, moved
		}
		if topic := int(c.integer("message_thread_id")); topic != 0 && (in.messages[topic] == nil || in.messages[topic].TopicCreated == nil) {
			return nil, violation("message thread not found")
		}
		return serve(s, c, in)
	}
}

func (s *Server) getMe(*call) (any, *refusal) {
	return struct {
		user
		CanJoin bool `json:"can_join_groups"`
		CanRead bool `json:"can_read_all_group_messages"`
	}{s.bot, true, !s.privacy}, nil
}

func (s *Server) getWebhookInfo(*call) (any, *refusal) {
	info := object{"url": "", "has_custom_certificate": false, "pending_update_count": len(s.queue.pending)}
	if s.webhook {
		info["url"] = "https://example.com/hook"
	}
	return info, nil
}

func (s *Server) getUpdates(c *call) (any, *refusal) {
	const maxBatch = 100
	conflict := func(reason string) *refusal {
		return &refusal{Code: http.StatusConflict, Description: "Conflict: " + reason}
	}
	q := &s.queue
	if s.webhook {
		return nil, conflict("can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first")
	}
	offset := c.integer("offset")
	if offset < 0 && s.lenient {
		offset += q.lastID + 1 // Only so many of the newest are kept.
	} else if offset < 0 {
		return nil, violation("a negative offset drops updates")
	}
	if kinds, ok := c.params["allowed_updates"]; ok && json.Unmarshal([]byte(kinds), &q.allowed) != nil {
		return nil, violation("can't parse allowed_updates")
	}
	if c.Context().Err() != nil {
		return nil, cannot("the client has left")
	}
	q.wake(conflict("terminated by other getUpdates request; make sure that only one bot instance is running"))
	q.confirm(offset)
	if wait := time.Duration(c.integer("timeout")) * time.Second; len(q.pending) == 0 && wait > 0 {
		if refused := s.hold(c, wait); refused != nil {
			return nil, refused
		}
		q.confirm(offset)
	}
	return q.first(min(cmp.Or(int(c.integer("limit")), maxBatch), maxBatch)), nil
}

// hold waits, without the lock, until something ends a poll.
func (s *Server) hold(c *call, wait time.Duration) (refused *refusal) {
	woken := make(chan *refusal, 1)
	s.queue.waiting = woken
	s.mu.Unlock()
	select {
	case refused = <-woken:
	case <-time.After(wait):
	case <-c.Context().Done():
	}
	s.mu.Lock()
	if s.queue.waiting == woken {
		s.queue.waiting = nil
	}
	return refused
}

func (*Server) getChat(_ *call, in *chat) (any, *refusal) {
	info := struct {
		*chat
		History bool  `json:"has_visible_history,omitempty"`
		Linked  int64 `json:"linked_chat_id,omitempty"`
	}{chat: in, History: in.Type == "supergroup" && !in.hiddenHistory}
	if in.linked {
		info.Linked = supergroupBase
	}
	return info, nil
}

func (s *Server) getChatMember(c *call, in *chat) (any, *refusal) {
	id := c.integer("user_id")
	switch u := s.people[aliasOf(id)]; {
	case id == s.bot.ID && s.isAdmin(in):
		return object{"status": "administrator", "user": s.bot}, nil
	case id == s.bot.ID:
		return standing(&s.bot, true), nil
	case u != nil:
		return standing(u, in.members[id]), nil
	}
	return nil, cannot("PARTICIPANT_ID_INVALID")
}

func (s *Server) getFile(c *call) (any, *refusal) {
	const maxDownload = 20 << 20
	id := c.params["file_id"]
	data, ok := s.files[id]
	if !ok {
		return nil, cannot("invalid file_id")
	}
	if len(data) > maxDownload {
		return nil, cannot("file is too big")
	}
	return object{"file_id": id, "file_unique_id": id, "file_size": len(data), "file_path": "documents/" + id}, nil
}

func (*Server) sendChatAction(c *call, _ *chat) (any, *refusal) {
	if c.params["action"] != "typing" {
		return nil, violation("wrong parameter action in request")
	}
	return true, nil
}
