package feishutest

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"vikingbot/internal/standin"

	"github.com/gorilla/websocket"
	larkevent "github.com/larksuite/oapi-sdk-go/v3/event"
	larkws "github.com/larksuite/oapi-sdk-go/v3/ws"
)

const (
	serviceID = 33554678
	// pieceSize is the most bytes of an event in one frame.
	pieceSize = 16 << 10
	// retryAfter stands for Feishu's 15 seconds.
	retryAfter = 50 * time.Millisecond
)

// A stream is the long connection's state. An event is sent again, after a
// refusal or on the next connection, until it is acknowledged.
type stream struct {
	pingInterval int
	// connections are those that are open. The newest gets the events.
	connections []*connection
	unanswered  map[int][]byte
	events      int
	latest      *message
}

func newStream() stream { return stream{pingInterval: 120, unanswered: map[int][]byte{}} }

type connection struct {
	*standin.Socket
	// dead belongs to Server.mu.
	dead bool
}

func (c *connection) send(frame *larkws.Frame) {
	if data, err := frame.Marshal(); err == nil && !c.dead {
		c.Send(data)
	}
}

func (s *Server) emit(kind string, body any) {
	if !slices.Contains(s.subscribed, kind) {
		return
	}
	header := larkevent.EventHeader{EventID: s.newID("ev"), EventType: kind, AppID: s.appID, TenantKey: Tenant, CreateTime: *millis(time.Now())}
	s.push(standin.JSON(map[string]any{"schema": "2.0", "header": header, "event": body}))
}

// Push sends any payload as an event.
func (s *Server) Push(payload string) {
	defer s.lock()()
	s.push([]byte(payload))
}

func (s *Server) push(payload []byte) {
	s.events++
	s.unanswered[s.events] = payload
	s.transmit(s.events)
}

func (s *Server) transmit(event int) {
	if len(s.connections) == 0 {
		return
	}
	pieces := slices.Collect(slices.Chunk(s.unanswered[event], pieceSize))
	for i, piece := range pieces {
		s.connections[len(s.connections)-1].send(&larkws.Frame{
			SeqID: uint64(event), Service: serviceID, Method: int32(larkws.FrameTypeData), Payload: piece,
			Headers: []larkws.Header{
				{Key: larkws.HeaderType, Value: string(larkws.MessageTypeEvent)},
				{Key: larkws.HeaderMessageID, Value: strconv.Itoa(event)},
				{Key: larkws.HeaderSum, Value: strconv.Itoa(len(pieces))},
				{Key: larkws.HeaderSeq, Value: strconv.Itoa(i)},
			},
		})
	}
}

func (s *Server) serveEndpoint(r *http.Request) (any, *refusal) {
	var credentials larkws.BootstrapRequest
	if json.NewDecoder(r.Body).Decode(&credentials) != nil || credentials.AppID != s.appID || credentials.AppSecret != secret {
		return nil, &refusal{status: http.StatusOK, code: larkws.AuthFailed}
	}
	address := "ws" + strings.TrimPrefix(s.http.URL, "http") + "/ws/v2?device_id=1&ticket=" + secret + "&service_id=" + strconv.Itoa(serviceID)
	return larkws.Endpoint{Url: address, ClientConfig: s.clientConfig()}, nil
}

func (s *Server) clientConfig() *larkws.ClientConfig {
	return &larkws.ClientConfig{ReconnectCount: -1, ReconnectInterval: 120, ReconnectNonce: 30, PingInterval: s.pingInterval}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("ticket") != secret {
		w.Header().Set(larkws.HeaderHandshakeStatus, strconv.Itoa(larkws.AuthFailed))
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	s.mu.Lock() // Held from before the handshake ends, so that Drop never misses a connection.
	socket, err := standin.Upgrade(w, r, websocket.BinaryMessage)
	if err != nil {
		s.mu.Unlock()
		return
	}
	c := &connection{Socket: socket}
	s.connections = append(s.connections, c)
	s.resend()
	s.mu.Unlock()

	c.Serve(func(data []byte) { s.receive(c, data) })
	defer s.lock()()
	s.connections = slices.DeleteFunc(s.connections, func(open *connection) bool { return open == c })
}

func (s *Server) resend() {
	for _, event := range slices.Sorted(maps.Keys(s.unanswered)) {
		s.transmit(event)
	}
}

func (s *Server) receive(c *connection, data []byte) {
	var frame larkws.Frame
	var answer larkws.Response
	err := frame.Unmarshal(data)
	headers := larkws.Headers(frame.Headers)
	isAnswer := larkws.FrameType(frame.Method) == larkws.FrameTypeData && json.Unmarshal(frame.Payload, &answer) == nil
	event := headers.GetInt(larkws.HeaderMessageID)

	defer s.lock()()
	switch {
	case err != nil || frame.Service != serviceID:
		s.Violate("a frame is malformed, or lacks the service's ID")
	case c.dead:
	case headers.GetString(larkws.HeaderType) == string(larkws.MessageTypePing):
		pong := []larkws.Header{{Key: larkws.HeaderType, Value: string(larkws.MessageTypePong)}}
		c.send(&larkws.Frame{Service: serviceID, Headers: pong, Payload: standin.JSON(s.clientConfig())})
	case !isAnswer || event == 0:
		s.Violate("a frame is neither a ping nor an event's answer")
	case answer.StatusCode == http.StatusOK:
		delete(s.unanswered, event)
	default:
		time.AfterFunc(retryAfter, func() {
			defer s.lock()()
			s.transmit(event)
		})
	}
}

// Settled implements standin.Platform.
func (s *Server) Settled() bool {
	defer s.lock()()
	return len(s.connections) > 0 && len(s.unanswered) == 0
}

// Unanswered counts the events that are not yet acknowledged.
func (s *Server) Unanswered() int {
	defer s.lock()()
	return len(s.unanswered)
}

// Expire gives up on the unacknowledged events, as Feishu does after about seven hours.
func (s *Server) Expire() {
	defer s.lock()()
	clear(s.unanswered)
}

// Drop implements standin.Platform.
func (s *Server) Drop() {
	defer s.lock()()
	for _, c := range s.connections {
		c.Close()
	}
	s.connections = nil
}

// Freeze leaves the open connections open, but silent and deaf.
func (s *Server) Freeze() {
	defer s.lock()()
	for _, c := range s.connections {
		c.dead = true
	}
}

// SetPingInterval sets the seconds between the pings that clients are asked for.
func (s *Server) SetPingInterval(seconds int) {
	defer s.lock()()
	s.pingInterval = seconds
}
