package discordtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"vikingbot/internal/standin"

	"github.com/gorilla/websocket"
)

const gatewayPath = "/gateway/"

// An Intent is a set of kinds of event.
type Intent int

// The privileged intents.
const (
	Members Intent = 1 << 1
	Content Intent = 1 << 15
)

// The intents for DMs' messages and reactions are three bits above the guild's.
const (
	guilds    Intent = 1 << 0
	messages  Intent = 1 << 9
	reactions Intent = 1 << 10
)

// A socket is one gateway connection. The server's lock guards it.
type socket struct {
	*standin.Socket
	identified bool
	intents    Intent
	frozen     bool
	// sent and seen are sequence numbers; probing is set while a heartbeat is due.
	sent, seen int
	probing    bool
}

func (k *socket) send(frame []byte) {
	if !k.frozen {
		k.Send(frame)
	}
}

func (k *socket) event(name string, data []byte) {
	k.sent++
	k.send(fmt.Appendf(nil, `{"t":%q,"s":%d,"op":0,"d":%s}`, name, k.sent, data))
}

// dispatch sends an event to each session that asked for its kind.
func (s *Server) dispatch(intent Intent, name string, payload any) (sent bool) {
	if s.outage && intent&((messages|reactions)<<3) == 0 {
		return false
	}
	for k := range s.sockets {
		if k.identified && !k.frozen && k.intents&intent == intent {
			k.event(name, standin.JSON(payload))
			sent = true
		}
	}
	return sent
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	s.serving.Add(1)
	defer s.serving.Done()
	if query := r.URL.Query(); query.Get("v") != "9" || query.Get("encoding") != "json" {
		s.Violate("gateway asked for %s", r.URL.RawQuery)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	// The lock is held from before the upgrade, so that Drop misses no socket.
	s.mu.Lock()
	conn, err := standin.Upgrade(w, r, websocket.TextMessage)
	if err != nil {
		s.mu.Unlock()
		return
	}
	k := &socket{Socket: conn}
	s.sockets[k] = true
	k.send(fmt.Appendf(nil, `{"op":10,"d":{"heartbeat_interval":%d}}`, s.heartbeat.Milliseconds()))
	s.mu.Unlock()
	k.Serve(func(frame []byte) {
		if code := s.receive(k, frame); code != 0 {
			_ = k.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""), time.Time{})
			k.Close()
		}
	})
	defer s.lock()()
	delete(s.sockets, k)
}

// receive handles a frame, and returns the code to close with, if any.
func (s *Server) receive(k *socket, frame []byte) (code int) {
	defer s.lock()()
	var in struct {
		Op   int             `json:"op"`
		Data json.RawMessage `json:"d"`
	}
	switch err := json.Unmarshal(frame, &in); {
	case err != nil || len(frame) > 4096:
		s.Violate("gateway frame is too long or not JSON")
		return 4002
	case in.Op == 1:
		k.seen, k.probing = int(parseID(string(in.Data))), false
		k.send([]byte(`{"op":11}`))
	case in.Op == 2:
		return s.identify(k, in.Data)
	case in.Op == 6:
		k.send([]byte(`{"op":9,"d":false}`))
	default:
		s.Violate("gateway opcode %d", in.Op)
		return 4001
	}
	return 0
}

func (s *Server) identify(k *socket, data []byte) (code int) {
	var in struct {
		Token   string `json:"token"`
		Intents Intent `json:"intents"`
	}
	if s.identifies--; s.identifies < 0 {
		s.Violate("the day's identifies are used up")
		return 4004
	}
	switch err := json.Unmarshal(data, &in); {
	case err != nil || k.identified:
		s.Violate("bad or repeated identify")
		return 4002
	case strings.TrimPrefix(in.Token, "Bot ") != Token:
		return 4004
	case in.Intents&(Members|Content)&^s.privileged != 0:
		return 4014
	case s.rebuff:
		s.rebuff = false
		k.send([]byte(`{"op":7,"d":null}`))
		return 0
	}
	k.identified, k.intents, s.met = true, in.Intents, true
	k.event("READY", standin.JSON(object{
		"v": 9, "user": s.bot, "session_id": s.newID(), "application": object{"id": s.bot.ID},
		"guilds": []object{{"id": s.guild, "unavailable": true}},
	}))
	name, payload := s.guildEvent(s.outage)
	k.event(name, standin.JSON(payload))
	return 0
}

// Settled implements standin.Platform. Discord has no acknowledgements, so it
// means that a heartbeat has named the latest event, and that the bot has
// fetched what it missed. The bot may not have stored those yet.
func (s *Server) Settled() bool {
	defer s.lock()()
	settled := len(s.sockets) > 0
	for k := range s.sockets {
		if k.identified && k.seen < k.sent && !k.probing {
			k.probing = true
			k.send([]byte(`{"op":1,"d":null}`))
		}
		settled = settled && k.identified && !k.frozen && k.seen == k.sent
	}
	for _, c := range s.channels {
		settled = settled && c.missed == 0
	}
	return settled
}

func (s *Server) eachSocket(f func(*socket)) {
	defer s.lock()()
	for k := range s.sockets {
		f(k)
	}
}

// Drop implements standin.Platform.
func (s *Server) Drop() {
	s.eachSocket(func(k *socket) {
		delete(s.sockets, k)
		k.Close()
	})
}

// Freeze leaves the open connections open, but sends nothing more on them.
func (s *Server) Freeze() { s.eachSocket(func(k *socket) { k.frozen = true }) }

// AskToReconnect sends opcode 7, as Discord does every few hours.
func (s *Server) AskToReconnect() {
	s.eachSocket(func(k *socket) {
		k.send([]byte(`{"op":7,"d":null}`))
		k.frozen = true
	})
}

// Invalidate ends the sessions with opcode 9, and leaves their connections open.
func (s *Server) Invalidate() {
	s.eachSocket(func(k *socket) {
		k.identified = false
		k.send([]byte(`{"op":9,"d":false}`))
	})
}

// Rebuff answers the next identify with opcode 7.
func (s *Server) Rebuff() {
	defer s.lock()()
	s.rebuff = true
}

// SetHeartbeat sets the interval that new connections are told to keep.
func (s *Server) SetHeartbeat(every time.Duration) {
	defer s.lock()()
	s.heartbeat = every
}

// SetPrivileged sets which privileged intents are switched on in the portal.
func (s *Server) SetPrivileged(intents Intent) {
	defer s.lock()()
	s.privileged = intents
}

// SetIdentifies sets how many more sessions may start today.
func (s *Server) SetIdentifies(left int) {
	defer s.lock()()
	s.identifies = left
}
