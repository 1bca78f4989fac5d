package terminal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"vikingbot/gateway/access"
)

// stopPatience is how long an interrupted turn may take to stop.
const stopPatience = 5 * time.Second

var (
	errStopped = errors.New("stopped")
	errFailed  = errors.New("the bot could not answer; `vikingbot status` gives the cause")
)

// direct uses no proxy, follows no redirect and keeps no connection, so that
// the token goes to the gateway alone and a restart of it goes unnoticed.
var direct = &http.Transport{DisableKeepAlives: true}

// A reply is the outcome of a turn, as Options.JSON prints it.
type reply struct {
	Message    string         `json:"message"`
	ResponseID *string        `json:"response_id"`
	SessionID  string         `json:"session_id"`
	TokenUsage map[string]int `json:"token_usage"`
	Failed     bool           `json:"failed,omitempty"`
}

// say sends a message and waits for its reply, passing report each event that
// comes before. If ctx ends first, it stops the turn and returns errStopped.
func (c *chat) say(ctx context.Context, message string, report func(event, text string)) (reply, error) {
	// The request outlives ctx, or /stop could overtake it.
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopPatience, giveUp) })()
	stream, err := c.post(patient, message)
	if err != nil {
		return reply{}, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	r, err := readReply(stream, report)
	if r.ResponseID != nil && c.Later != nil {
		c.shown = append(c.shown, *r.ResponseID)
	}
	if r.SessionID = cmp.Or(c.Room, c.Session); err == nil || ctx.Err() == nil {
		return r, err
	}
	stopping, err := c.post(patient, "/stop")
	if err != nil {
		return r, fmt.Errorf("stop the reply: %w", err)
	}
	defer stopping.Close()
	_, _ = io.Copy(io.Discard, stopping) // at its end, the session is free
	return r, errStopped
}

// post returns the events of a message that the gateway has taken.
func (c *chat) post(ctx context.Context, message string) (io.ReadCloser, error) {
	path, fields := "/bot/v1/chat/stream", map[string]string{"session_id": c.Session, "user_id": c.Sender, "message": message}
	if c.Room != "" {
		path = "/bot/v1/rooms/" + url.PathEscape(c.Room) + "/messages/stream"
		fields = map[string]string{"speaker_id": c.Sender, "speaker_name": c.Sender, "text": message}
	}
	body, _ := json.Marshal(fields) // strings always encode
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(access.AgentHeader, c.Agent)
	if c.Token != "" {
		request.Header.Set(access.TokenHeader, c.Token)
	}
	response, err := direct.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the gateway at %s: %w", c.URL, err)
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response.Body, nil
}

// refusal explains a status other than 200.
func refusal(response *http.Response) error {
	var body struct{ Detail json.RawMessage }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&body) // without a detail, the status must do
	var detail string
	var faults []struct{ Msg string }
	if json.Unmarshal(body.Detail, &detail) != nil && json.Unmarshal(body.Detail, &faults) == nil && len(faults) > 0 {
		detail = faults[0].Msg
	}
	if response.StatusCode == http.StatusConflict {
		detail = "this session is still answering another message; wait, send /stop, or use another session"
	}
	return fmt.Errorf("the gateway refused the message (%d): %s", response.StatusCode, printable(cmp.Or(detail, http.StatusText(response.StatusCode))))
}

// readReply reads events up to the response.
func readReply(stream io.Reader, report func(event, text string)) (reply, error) {
	for frame, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: maxLine}) {
		if err != nil {
			return reply{}, fmt.Errorf("lost the gateway before it replied: %w", err)
		}
		var e struct {
			Event string
			Data  json.RawMessage
		}
		var text string
		if err := json.Unmarshal([]byte(frame.Data), &e); err != nil {
			return reply{}, fmt.Errorf("read the gateway's stream: %w", err)
		} else if e.Event == "response" {
			return parseResponse(e.Data)
		} else if json.Unmarshal(e.Data, &text) == nil {
			report(e.Event, text)
		}
	}
	return reply{}, errors.New("the gateway ended its stream without a reply")
}

func parseResponse(data []byte) (reply, error) {
	response := struct {
		reply
		Content, Error string
	}{reply: reply{TokenUsage: map[string]int{}}}
	if err := json.Unmarshal(data, &response); err != nil {
		return reply{}, fmt.Errorf("read the gateway's reply: %w", err)
	}
	if response.Error != "" {
		return reply{}, fmt.Errorf("the gateway gave no reply: %s", printable(response.Error))
	}
	response.Message = printable(response.Content)
	return response.reply, nil
}
