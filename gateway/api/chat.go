package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"time"
	"uuid"

	"github.com/danielgtaylor/huma/v2"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/runtime"
)

var errBusy = fail(http.StatusConflict, "A reply is still being worked out here. Wait for it, or send /stop.")

type chatRequest struct {
	Message       words             `json:"message,omitempty" doc:"May be blank only with images."`
	Images        []image           `json:"images,omitempty" maxItems:"4"`
	SessionID     label             `json:"session_id,omitempty" doc:"Created if unknown; made up if absent."`
	UserID        label             `json:"user_id,omitempty" doc:"The sender. One user's sessions share memory; a session without one shares none."`
	NeedReply     *bool             `json:"need_reply,omitempty" doc:"False only stores the message."`
	DisabledTools []label           `json:"disabled_tools,omitempty" maxItems:"256"`
	Context       []json.RawMessage `json:"context,omitempty" maxItems:"0" doc:"Must be empty: the session holds the history."`
	Stream        bool              `json:"stream,omitempty" doc:"Ignored: the route decides."`
	ChannelID     label             `json:"channel_id,omitempty" doc:"The id of a bot_api channel, on the channel routes."`
	Connection    *connection       `json:"openviking_connection,omitempty"`
}

// A connection is an identity that an OpenViking server forwards.
type connection struct{}

// A call is a body with the address that it came from.
type call[T any] struct {
	Body T
	peer string
}

// Resolve notes the caller's address.
func (c *call[T]) Resolve(ctx huma.Context) []error {
	c.peer = ctx.RemoteAddr()
	return nil
}

// refuse is the error for a connection that is present, since none can be checked.
func (c *connection) refuse(ctx context.Context, peer string) error {
	switch {
	case c == nil, access.From(ctx).Peer.Realm == access.ServerUsers:
		return nil
	case !access.IsLoopback(peer):
		return fail(http.StatusForbidden, "openviking_connection is taken only from this machine. Leave it out.")
	}
	return fail(http.StatusServiceUnavailable, noUpstreamDetail+" Leave out openviking_connection.")
}

// anonymous speaks for each of the operator's callers who names no user, and so has no DM.
var anonymous = identity.Alias{Realm: gateway.Users, ID: "anonymous"}

// user is someone whom the caller names. A key's holder who names nobody speaks for themself.
func user(ctx context.Context, id label) identity.Alias {
	switch caller := access.From(ctx); {
	case !blank(id):
		return caller.Alias(gateway.Users, string(id))
	case caller.Operator():
		return anonymous
	default:
		return caller.Peer
	}
}

// A chooser finds the channel of a chat request, from its channel_id.
type chooser func(context.Context, label) (configs.Channel, error)

func (*server) ownSession(context.Context, label) (configs.Channel, error) {
	return configs.Channel{}, nil
}

func (s *server) channelSession(ctx context.Context, id label) (configs.Channel, error) {
	if id == "" {
		return configs.Channel{}, fail(http.StatusBadRequest, "channel_id is required on this route.")
	}
	return s.channel(ctx, id)
}

// begin stores a chat request's message.
func (s *server) begin(ctx context.Context, in *call[chatRequest], choose chooser) (p pending, err error) {
	request := in.Body
	m := channels.Message{Key: gateway.NewKey(), From: channels.Person{Alias: user(ctx, request.UserID)}, ToBot: true}
	if m.Content, err = request.content(); err != nil {
		return p, err
	} else if err := request.Connection.refuse(ctx, in.peer); err != nil {
		return p, err
	}
	channel, err := choose(ctx, request.ChannelID)
	if err != nil {
		return p, err
	}
	session := cmp.Or(string(request.SessionID), uuid.New().String())
	m.Room = channels.Room{Alias: identity.Alias{Realm: sessionRealm(ctx, channel), ID: session}, Direct: m.From.Alias != anonymous}
	m.Passive = request.NeedReply != nil && !*request.NeedReply || channel.EngageIn(session) == configs.Silent
	submission := gateway.Submission{Event: m, Alone: !m.Passive}
	for _, tool := range request.DisabledTools {
		submission.DisabledTools = append(submission.DisabledTools, string(tool))
	}
	p, err = s.submit(ctx, submission)
	p.session = session
	return p, err
}

func (r chatRequest) content() (identity.Content, error) {
	content := identity.Content{Text: string(r.Message)}
	if blank(r.Message) && len(r.Images) == 0 {
		return content, invalid("body.message", notBlank+", or images")
	}
	for i, image := range r.Images {
		file, err := image.file()
		if err != nil {
			return content, invalid(fmt.Sprintf("body.images[%d].image_url.url", i), err.Error())
		}
		content.Files = append(content.Files, file)
	}
	return content, nil
}

func (s *server) streamChat(choose chooser) func(context.Context, *call[chatRequest]) (*huma.StreamResponse, error) {
	return func(ctx context.Context, in *call[chatRequest]) (*huma.StreamResponse, error) {
		p, err := s.begin(ctx, in, choose)
		if err != nil {
			return nil, err
		}
		return s.stream(p), nil
	}
}

type chatResponse struct {
	SessionID        string               `json:"session_id"`
	ResponseID       *identity.MessageKey `json:"response_id" doc:"Null unless a model wrote the message."`
	Message          string               `json:"message"`
	Events           []event              `json:"events"`
	RelevantMemories *string              `json:"relevant_memories"`
	TokenUsage       map[string]int       `json:"token_usage"`
	Timestamp        string               `json:"timestamp"`
}

type event struct {
	Type      string `json:"type" enum:"iteration,reasoning,tool_call,tool_result,response"`
	Data      any    `json:"data"`
	Timestamp string `json:"timestamp"`
}

func (s *server) chat(choose chooser) func(context.Context, *call[chatRequest]) (*answer[chatResponse], error) {
	return func(ctx context.Context, in *call[chatRequest]) (*answer[chatResponse], error) {
		p, err := s.begin(ctx, in, choose)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, s.patience.reply)
		defer cancel()
		select {
		case outcome := <-p.done:
			if outcome.State == journal.Waiting {
				return nil, fail(http.StatusServiceUnavailable, shuttingDown)
			}
			return ok(account(ctx, p, outcome)), nil
		case <-ctx.Done():
			return nil, fail(http.StatusGatewayTimeout, "No answer came in time. The message is stored, and the answer will be among the session's messages.")
		}
	}
}

// account tells a whole turn at once.
func account(ctx context.Context, p pending, outcome gateway.Outcome) chatResponse {
	last := responseTo(outcome)
	r := chatResponse{
		SessionID: p.session, ResponseID: last.ID, Message: last.Content,
		RelevantMemories: orNull(outcome.Recalled), TokenUsage: map[string]int{}, Timestamp: stamp(ctx, time.Now()),
	}
	maps.Copy(r.TokenUsage, last.TokenUsage)
	last.TokenUsage = nil // only a stream has nowhere else for it
	for _, step := range p.progress.take() {
		name := eventNames[step.stage]
		if step.stage == runtime.Reasoning {
			name = "reasoning"
		}
		if step.stage != runtime.Content {
			r.Events = append(r.Events, event{name, string(step.text), stamp(ctx, step.time)})
		}
	}
	r.Events = append(r.Events, event{"response", last, r.Timestamp})
	return r
}
