package slacktest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gorilla/websocket"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

const pingEvery = 10 * time.Second

// A feed is the state of Socket Mode.
type feed struct {
	tickets map[string]bool
	// sockets are oldest first. Events go to the newest.
	sockets []*standin.Socket
	// known is set once the bot has connected.
	known     bool
	envelopes int
	unacked   map[int][]byte
	// missed are the messages posted while the bot was away, until it fetches them.
	missed     map[*message]bool
	latest     []any
	latestRoom *room
	hints      []string
}

func (s *Server) openConnection(*call) (object, Fault) {
	ticket := s.newID("K")
	s.tickets[ticket] = true
	return object{"url": "ws" + s.origin[len("http"):] + "/link?ticket=" + ticket}, ""
}

func (s *Server) serveSocket(w http.ResponseWriter, req *http.Request) {
	s.serving.Add(1)
	defer s.serving.Done()
	k := s.accept(w, req)
	if k == nil {
		return
	}
	closed := make(chan struct{})
	s.serving.Go(func() { ping(k, closed) })
	k.Serve(s.acknowledged)
	close(closed)
	defer s.lock()()
	s.sockets = slices.DeleteFunc(s.sockets, func(open *standin.Socket) bool { return open == k })
}

func (s *Server) accept(w http.ResponseWriter, req *http.Request) *standin.Socket {
	defer s.lock()()
	ticket := req.URL.Query().Get("ticket")
	if !s.tickets[ticket] {
		http.Error(w, string(s.violate("invalid_ticket", "a socket's URL serves once")), http.StatusUnauthorized)
		return nil
	}
	delete(s.tickets, ticket)
	k, err := standin.Upgrade(w, req, websocket.TextMessage)
	if err != nil {
		return nil
	}
	s.sockets, s.known = append(s.sockets, k), true
	k.Send(fmt.Appendf(nil, `{"type":"hello","num_connections":%d,"connection_info":{"app_id":"A0VIKING"}}`, len(s.sockets)))
	for _, id := range slices.Sorted(maps.Keys(s.unacked)) {
		k.Send(s.unacked[id])
	}
	return k
}

func ping(k *standin.Socket, closed <-chan struct{}) {
	for {
		_ = k.WriteControl(websocket.PingMessage, []byte("Ping from applink"), time.Time{}) // A failure ends Serve.
		select {
		case <-closed:
			return
		case <-time.After(pingEvery):
		}
	}
}

func (s *Server) acknowledged(frame []byte) {
	var ack struct {
		ID      int `json:"envelope_id,string"`
		Payload struct{ Text string }
	}
	err := json.Unmarshal(frame, &ack)
	defer s.lock()()
	if err != nil || ack.ID < 1 || ack.ID > s.envelopes {
		s.violate("invalid_ack", "it names no envelope")
	}
	delete(s.unacked, ack.ID)
	if ack.Payload.Text != "" {
		s.hints = append(s.hints, ack.Payload.Text)
	}
}

// emit sends events about a room, if the bot is in it, or about the workspace if r is nil.
func (s *Server) emit(r *room, events ...any) {
	if r != nil && !r.has(BotUser) {
		return
	}
	for _, event := range events {
		s.deliver("events_api", fmt.Appendf(nil,
			`{"type":"event_callback","team_id":%q,"api_app_id":"A0VIKING","event_id":"Ev%d","event_time":%d,"is_ext_shared_channel":%t,"event":%s}`,
			Team, s.envelopes, time.Now().Unix(), r != nil && r.shared, standin.JSON(event)))
	}
}

func (s *Server) deliver(kind string, payload []byte) {
	if len(s.sockets) == 0 {
		return
	}
	s.envelopes++
	frame := fmt.Appendf(nil, `{"envelope_id":"%d","type":%q,"accepts_response_payload":%t,"payload":%s}`, s.envelopes, kind, kind == "slash_commands", payload)
	s.unacked[s.envelopes] = frame
	s.sockets[len(s.sockets)-1].Send(frame)
}

// Emit sends an event, given as JSON, that changes nothing in the workspace.
func (s *Server) Emit(event string) {
	defer s.lock()()
	s.emit(nil, json.RawMessage(event))
}

// Command has a person type "/viking text" in a room, which the bot need not be in.
func (s *Server) Command(room, from identity.Alias, text string) {
	defer s.lock()()
	payload, _ := json.Marshal(object{
		"command": "/viking", "text": escaper.Replace(text), "team_id": Team, "channel_id": room.ID,
		"user_id": from.ID, "trigger_id": "1.2." + strconv.Itoa(s.envelopes),
	})
	s.deliver("slash_commands", payload)
}

// Hints are the texts with which the bot has acknowledged commands.
func (s *Server) Hints() []string {
	defer s.lock()()
	return slices.Clone(s.hints)
}

// Disconnect gives notice that the newest socket will close, for a reason
// such as "refresh_requested". It closes those before it.
func (s *Server) Disconnect(reason string) {
	defer s.lock()()
	last := len(s.sockets) - 1
	for _, k := range s.sockets[:last] {
		k.Close()
	}
	s.sockets[last].Send(fmt.Appendf(nil, `{"type":"disconnect","reason":%q}`, reason))
}

// Sockets counts the open sockets.
func (s *Server) Sockets() int {
	defer s.lock()()
	return len(s.sockets)
}

// Drop implements standin.Platform.
func (s *Server) Drop() {
	defer s.lock()()
	for _, k := range s.sockets {
		k.Close()
	}
	s.sockets = nil
}

// Settled implements standin.Platform. A message that the bot missed counts
// as taken once it has been fetched, which is a moment before it is stored.
func (s *Server) Settled() bool {
	defer s.lock()()
	return len(s.sockets) > 0 && len(s.unacked) == 0 && len(s.missed) == 0
}
