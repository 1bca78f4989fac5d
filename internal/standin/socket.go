package standin

import (
	"net/http"
	"sync"

	"github.com/gorilla/websocket"
)

// A Socket is a server's end of a WebSocket, on which sending never blocks.
type Socket struct {
	*websocket.Conn
	kind int
	wake chan struct{}

	mu     sync.Mutex
	frames [][]byte
}

// Upgrade opens a socket for frames of one kind, such as websocket.TextMessage.
// If that fails, it has answered the request.
func Upgrade(w http.ResponseWriter, r *http.Request, kind int) (*Socket, error) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return nil, err
	}
	return &Socket{Conn: conn, kind: kind, wake: make(chan struct{}, 1)}, nil
}

// Send queues a frame, which Serve writes.
func (s *Socket) Send(frame []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frames = append(s.frames, frame)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Serve passes the client's frames to receive until either end closes the socket.
func (s *Socket) Serve(receive func(frame []byte)) {
	closed := make(chan struct{})
	var writing sync.WaitGroup
	writing.Go(func() { s.write(closed) })
	for _, frame, err := s.ReadMessage(); err == nil; _, frame, err = s.ReadMessage() {
		receive(frame)
	}
	close(closed)
	s.Close()
	writing.Wait()
}

func (s *Socket) write(closed <-chan struct{}) {
	for {
		select {
		case <-closed:
			return
		case <-s.wake:
		}
		s.mu.Lock()
		frames := s.frames
		s.frames = nil
		s.mu.Unlock()
		for _, frame := range frames {
			_ = s.WriteMessage(s.kind, frame) // A failure shows in Serve's read.
		}
	}
}
