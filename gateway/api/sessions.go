package api

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"
	"uuid"

	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// channel finds an enabled bot_api channel. The empty ID is the zero channel.
func (s *server) channel(ctx context.Context, id label) (configs.Channel, error) {
	if id == "" {
		return configs.Channel{}, nil
	}
	for _, c := range access.From(ctx).Config.Channels {
		if c.Enabled && c.APIChannel == string(id) {
			return c, nil
		}
	}
	return configs.Channel{}, fail(http.StatusNotFound, "Channel not found. channel_id must be the id of an enabled bot_api entry in bot.channels.")
}

// sessionRealm keeps each channel's sessions apart from all others.
func sessionRealm(ctx context.Context, c configs.Channel) identity.Realm {
	realm := gateway.Sessions
	if c.APIChannel != "" {
		realm += "." + identity.Realm(url.QueryEscape(c.APIChannel))
	}
	return gateway.Within(access.From(ctx).Peer, realm)
}

type sessionPath struct {
	ID      label `path:"id"`
	Channel label `query:"channel_id" doc:"For a session of a bot_api channel."`
}

func (s *server) session(ctx context.Context, path sessionPath) (identity.Room, error) {
	channel, err := s.channel(ctx, path.Channel)
	if err != nil {
		return identity.Room{}, err
	}
	room, err := access.From(ctx).Journal.Room(identity.Alias{Realm: sessionRealm(ctx, channel), ID: string(path.ID)})
	if err != nil {
		return room, s.missing(err, "Session")
	}
	return room, nil
}

type sessionRequest struct {
	UserID   label    `json:"user_id,omitempty" doc:"Ignored: each message names its sender."`
	Metadata struct{} `json:"metadata,omitzero" doc:"Ignored."`
}

type newSession struct {
	SessionID string `json:"session_id"`
	CreatedAt string `json:"created_at"`
}

func (s *server) createSession(ctx context.Context, _ *struct{ Body *sessionRequest }) (*answer[newSession], error) {
	alias := access.From(ctx).Alias(gateway.Sessions, uuid.New().String())
	if err := access.From(ctx).Gateway.CreateRoom(ctx, alias); err != nil {
		return nil, s.unavailable(err)
	}
	return ok(newSession{alias.ID, stamp(ctx, time.Now())}), nil
}

type sessionSummary struct {
	ID           string       `json:"id"`
	CreatedAt    string       `json:"created_at"`
	LastActive   string       `json:"last_active"`
	MessageCount identity.Seq `json:"message_count" doc:"Replies included."`
}

func summarize(ctx context.Context, l journal.Listing) sessionSummary {
	return sessionSummary{l.Alias.ID, stamp(ctx, l.Created), stamp(ctx, l.Active), l.Head}
}

type sessionList struct {
	Sessions []sessionSummary `json:"sessions" doc:"Latest first."`
	Total    int              `json:"total"`
}

func (s *server) listSessions(ctx context.Context, in *struct {
	Channel label `query:"channel_id" doc:"For the sessions of a bot_api channel."`
}) (*answer[sessionList], error) {
	channel, err := s.channel(ctx, in.Channel)
	if err != nil {
		return nil, err
	}
	rooms, err := access.From(ctx).Journal.RoomsIn(sessionRealm(ctx, channel))
	if err != nil {
		return nil, s.unavailable(err)
	}
	sessions := make([]sessionSummary, len(rooms))
	for i, room := range rooms {
		sessions[i] = summarize(ctx, room)
	}
	return ok(sessionList{sessions, len(sessions)}), nil
}

type sessionMessage struct {
	Role      string `json:"role" enum:"user,assistant"`
	Content   string `json:"content"`
	Timestamp string `json:"timestamp"`
}

type sessionHistory struct {
	Session  sessionSummary   `json:"session"`
	Messages []sessionMessage `json:"messages"`
}

func (s *server) readSession(ctx context.Context, path *sessionPath) (*answer[sessionHistory], error) {
	room, err := s.session(ctx, *path)
	if err != nil {
		return nil, err
	}
	listing, err := access.From(ctx).Journal.Listing(room.ID)
	if err != nil {
		return nil, s.unavailable(err)
	}
	stored, err := access.From(ctx).Journal.Range(room.ID, 0, listing.Head)
	if err != nil {
		return nil, s.unavailable(err)
	}
	messages := []sessionMessage{}
	for _, m := range stored {
		if m.Kind.Ours() {
			messages = append(messages, sessionMessage{"assistant", m.Body(), stamp(ctx, m.Time)})
		} else if m.Kind != identity.Deleted {
			messages = append(messages, sessionMessage{"user", m.Body(), stamp(ctx, m.Time)})
		}
	}
	return ok(sessionHistory{summarize(ctx, listing), messages}), nil
}

type erasure struct {
	Deleted bool `json:"deleted"`
}

func (s *server) eraseSession(ctx context.Context, path *sessionPath) (*answer[erasure], error) {
	room, err := s.session(ctx, *path)
	if err != nil {
		return nil, err
	}
	return s.erase(ctx, room)
}

func (s *server) erase(ctx context.Context, room identity.Room) (*answer[erasure], error) {
	if err := access.From(ctx).Gateway.DeleteRoom(ctx, room.ID); errors.Is(err, gateway.ErrBusy) {
		return nil, errBusy
	} else if err != nil {
		return nil, s.unavailable(err)
	}
	return ok(erasure{true}), nil
}
