package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const shuttingDown = "The gateway is shutting down. The message is stored, and will be answered after the restart."

type frame struct {
	Event     string `json:"event" enum:"iteration,reasoning_delta,content_delta,tool_call,tool_result,response"`
	Data      any    `json:"data" doc:"Text, or for response {content, response_id} or {error}."`
	Timestamp string `json:"timestamp"`
}

// A response is the data of the last event.
type response struct {
	Content    string               `json:"content"`
	ID         *identity.MessageKey `json:"response_id"`
	Failed     bool                 `json:"failed,omitempty" doc:"Set if content is an apology."`
	TokenUsage map[string]int       `json:"token_usage,omitempty"`
}

// An interruption takes the place of a response.
type interruption struct {
	Error string `json:"error"`
}

// responseTo has an ID only for a model's own words.
func responseTo(outcome gateway.Outcome) response {
	r := response{Content: outcome.Reply.Text, Failed: outcome.Failed}
	if outcome.Reply.Kind == identity.Answered {
		r.ID = &outcome.Reply.Key
	}
	if u := outcome.Usage; u.Prompt+u.Completion > 0 {
		r.TokenUsage = map[string]int{
			"prompt_tokens": u.Prompt, "completion_tokens": u.Completion, "total_tokens": u.Prompt + u.Completion, "cache_read_input_tokens": u.CacheRead,
		}
	}
	return r
}

func streamDocument() *huma.Response {
	schema := huma.SchemaFromType(huma.NewMapRegistry("", huma.DefaultSchemaNamer), reflect.TypeFor[frame]())
	return &huma.Response{
		Description: "Server-sent events, each with this JSON as its data. The last is a response.",
		Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: schema}},
	}
}

// A pending is a stored message, and what is coming of it.
type pending struct {
	// session is empty in a group.
	session  string
	progress *backlog
	done     <-chan gateway.Outcome
}

// submit stores one message. One that starts no turn is answered with silence.
func (s *server) submit(ctx context.Context, submission gateway.Submission) (pending, error) {
	p := pending{progress: newBacklog()}
	submission.Report = p.progress.add
	receipts, err := access.From(ctx).Gateway.Submit(ctx, submission)
	if err != nil {
		return p, s.unavailable(err)
	} else if receipts[0].Busy {
		return p, errBusy
	}
	if p.done = receipts[0].Done; p.done == nil {
		silence := make(chan gateway.Outcome, 1)
		silence <- gateway.Outcome{State: journal.Silent}
		p.done = silence
	}
	return p, nil
}

// stream relays a turn until it ends, falls silent or loses its caller.
func (s *server) stream(p pending) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("X-Accel-Buffering", "no")
		if p.session != "" {
			w.Header().Set("X-VikingBot-Session-ID", p.session)
		}
		silence, quiet := time.NewTimer(s.patience.reply), time.NewTimer(s.patience.keepAlive)
		defer silence.Stop()
		defer quiet.Stop()
		var text []byte
		var last any
		for s.send(w, text) == nil && last == nil {
			text = text[:0]
			select {
			case <-p.progress.stirred:
				silence.Reset(s.patience.reply)
			case <-quiet.C:
				text = append(text, ": keep-alive\n\n"...)
			case <-silence.C:
				last = interruption{"timeout"}
			case outcome := <-p.done:
				if last = responseTo(outcome); outcome.State == journal.Waiting {
					last = interruption{shuttingDown}
				}
			case <-r.Context().Done():
				return
			}
			for _, step := range p.progress.take() {
				text = appendFrame(text, frame{eventNames[step.stage], string(step.text), stamp(r.Context(), step.time)})
			}
			if last != nil {
				text = appendFrame(text, frame{"response", last, stamp(r.Context(), time.Now())})
			}
			if len(text) > 0 {
				quiet.Reset(s.patience.keepAlive)
			}
		}
	}}
}

// send writes text out at once, and gives up on a caller who does not read it.
func (s *server) send(w http.ResponseWriter, text []byte) error {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(s.patience.transfer)) // a closed connection also fails the write
	if _, err := w.Write(text); err != nil {
		return err
	}
	return control.Flush()
}

// appendFrame writes only ASCII, since `ov` decodes each network chunk by itself.
func appendFrame(text []byte, f frame) []byte {
	encoded, _ := json.Marshal(f) // it holds only strings
	text = append(text, "data: "...)
	for _, r := range string(encoded) {
		if r < utf8.RuneSelf {
			text = append(text, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
			text = fmt.Appendf(text, `\u%04x`, unit)
		}
	}
	return append(text, "\n\n"...)
}
