package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"vikingbot/channels"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
)

const (
	writeTimeout = 10 * time.Second
	maxFrame     = 16 << 20
)

// A socket is one Socket Mode connection. The SDK's own loop is not used,
// since it reconnects by itself and hides keep-alives.
type socket struct {
	conn    *websocket.Conn
	silence time.Duration
}

// An envelope is one frame from Slack.
type envelope struct {
	Type string `json:"type"`
	ID   string `json:"envelope_id"`
	// Connections comes with a hello, and Reason with a disconnect.
	Connections int    `json:"num_connections"`
	Reason      string `json:"reason"`
	Payload     struct {
		Type      string `json:"type"`
		EventTime int64  `json:"event_time"`
		ExtShared bool   `json:"is_ext_shared_channel"`
		Event     event  `json:"event"`
		command
		press
	} `json:"payload"`

	from *socket
	// hint, if set, goes with the acknowledgement to whoever typed a command.
	hint string
}

func (c *Channel) socketURL(ctx context.Context) (string, error) {
	_, url, err := c.api.StartSocketModeContext(ctx)
	if response, ok := errors.AsType[slack.SlackErrorResponse](err); ok && channels.Lasting(explainCode(response)) {
		return "", badAppToken("was refused (" + response.Err + ")")
	}
	return url, explain("open a socket", err)
}

func (c *Channel) dial(ctx context.Context) (*socket, error) {
	url, err := c.socketURL(ctx)
	if err != nil {
		return nil, err
	}
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: 30 * time.Second, ReadBufferSize: 32 << 10}
	conn, _, err := dialer.DialContext(ctx, url, http.Header{"Origin": {"https://api.slack.com"}}) //nolint:bodyclose // The connection owns it.
	if err != nil {
		return nil, explain("open a socket", err)
	}
	conn.SetReadLimit(maxFrame)
	return &socket{conn, c.silence}, nil
}

// read passes frames to take until it or the socket fails, or ctx ends, and
// then closes the socket. It calls alive for each keep-alive.
func (k *socket) read(ctx context.Context, alive func(), take func(frame []byte) error) error {
	defer k.conn.Close()
	defer context.AfterFunc(ctx, func() { k.conn.Close() })()
	extend := func() error { return k.conn.SetReadDeadline(time.Now().Add(k.silence)) }
	k.conn.SetPingHandler(func(data string) error {
		alive()
		return errors.Join(extend(), k.conn.WriteControl(websocket.PongMessage, []byte(data), time.Now().Add(writeTimeout)))
	})
	for {
		_ = extend() // It fails only if the read will.
		_, frame, err := k.conn.ReadMessage()
		if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
			return fmt.Errorf("no keep-alive from Slack for %s", k.silence)
		} else if err != nil {
			return fmt.Errorf("read the socket: %w", err)
		}
		if err := take(frame); err != nil {
			return err
		}
	}
}

// acknowledge tells Slack that e is stored. One goroutine calls it. If the
// socket has failed, its reader says so, and Slack sends e again.
func (e *envelope) acknowledge() {
	type hint struct {
		Text string `json:"text"`
	}
	frame, _ := json.Marshal(struct {
		ID      string `json:"envelope_id"`
		Payload hint   `json:"payload,omitzero"`
	}{e.ID, hint{e.hint}})
	conn := e.from.conn
	_ = conn.SetWriteDeadline(time.Now().Add(writeTimeout))
	if conn.WriteMessage(websocket.TextMessage, frame) != nil {
		conn.Close()
	}
}
