package telegramtest

import "strconv"

// ServeAnyBot serves until Close, for measuring bots that are not ours. It
// takes text as it comes, and humours methods and parameters that it does not know.
func ServeAnyBot() *Server { return serve(true) }

// humour answers a method that our bot never calls, in the shape that SDKs expect.
func (s *Server) humour(method string, c *call) any {
	switch method {
	case "deleteWebhook":
		if drop, _ := strconv.ParseBool(c.params["drop_pending_updates"]); drop {
			s.queue.pending = nil
		}
	case "getChatAdministrators":
		return []object{}
	case "sendPhoto", "sendAudio", "sendVoice", "sendVideo", "sendSticker":
		if in := s.chats[c.integer("chat_id")]; in != nil {
			return in.post(&message{From: s.bot})
		}
	}
	return true
}
