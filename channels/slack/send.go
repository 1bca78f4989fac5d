package slack

import (
	"context"
	"errors"
	"time"

	"github.com/slack-go/slack"

	"vikingbot/channels"
	"vikingbot/identity"
)

const (
	// postEvent is the type of the metadata that carries a post's nonce.
	postEvent = "vikingbot_post"
	// clockSkew allows for a difference between our clock and Slack's.
	clockSkew = 5 * time.Minute
)

// Send implements channels.Channel.
func (c *Channel) Send(ctx context.Context, post channels.Post) (identity.MessageKey, error) {
	ts, err := c.publish(ctx, post)
	if err == nil && ts == "" {
		err = errors.New("post: the answer names no message")
	}
	return identity.MessageKey(ts), err
}

// Draft implements channels.Drafter, with an ordinary message that is updated.
// Slack's streams can only grow and only live in threads, whereas a draft may
// be rewritten, and must outlast a restart.
func (c *Channel) Draft(ctx context.Context, post channels.Post) (string, error) {
	if isEphemeral(post.To) || post.Draft != "" && !c.redrafts.Allow() {
		return post.Draft, nil
	}
	return c.publish(ctx, post)
}

// Discard implements channels.Drafter.
func (c *Channel) Discard(ctx context.Context, to channels.Address, draft string) error {
	if draft == "" {
		return nil
	}
	_, _, err := c.api.DeleteMessageContext(ctx, to.Room.ID, draft)
	if err = explain("delete a draft", err); errors.Is(err, refusal("message_not_found")) {
		return nil
	}
	return err
}

// publish makes one message show post: its draft, the message of an earlier
// attempt, or else a new one.
func (c *Channel) publish(ctx context.Context, post channels.Post) (ts string, err error) {
	room := post.To.Room.ID
	if isEphemeral(post.To) {
		ts, err = c.api.PostEphemeralContext(ctx, room, post.To.Asker.ID, body(post))
		return ts, explain("post", err)
	}
	if post.Draft != "" {
		if err := c.update(ctx, post, post.Draft); !errors.Is(err, channels.ErrRefused) {
			return post.Draft, err
		}
		// The draft is gone, or too old to edit.
		if err := c.Discard(ctx, post.To, post.Draft); err != nil && !channels.Lasting(err) {
			return "", err
		}
	}
	earlier, err := c.earlier(ctx, post, func(m *slack.Msg) bool {
		return m.Metadata.EventType == postEvent && m.Metadata.EventPayload["nonce"] == post.Nonce && m.Timestamp != post.Draft
	})
	if err != nil {
		return "", err
	}
	if earlier != nil { // It may be a draft whose ID was lost.
		if err := c.update(ctx, post, earlier.Timestamp); !errors.Is(err, channels.ErrRefused) {
			return earlier.Timestamp, err
		}
		return earlier.Timestamp, nil
	}
	options := []slack.MsgOption{body(post), nonce(post), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl()}
	if post.Plain {
		options = append(options, slack.MsgOptionDisableMarkdown())
	}
	if thread := threadOf(post.To); thread != "" {
		options = append(options, slack.MsgOptionTS(thread))
	}
	_, ts, err = c.api.PostMessageContext(ctx, room, options...)
	return ts, explain("post", err)
}

func (c *Channel) update(ctx context.Context, post channels.Post, ts string) error {
	_, _, _, err := c.api.UpdateMessageContext(ctx, post.To.Room.ID, ts, body(post), nonce(post))
	return explain("update a post", err)
}

// body is a post's content. Its text is what notifications show, and all that
// a plain post has; escaped and unparsed, it mentions nobody.
func body(post channels.Post) slack.MsgOption {
	options := []slack.MsgOption{slack.MsgOptionText(post.Part.Plain, true), slack.MsgOptionParse(false)}
	if block := richText(post.Part.Text); !post.Plain && len(block.Elements) > 0 {
		blocks := []slack.Block{block}
		if len(post.Choices) > 0 && !isEphemeral(post.To) { // A press there would not say whose message it is.
			blocks = append(blocks, buttons(post.Choices))
		}
		options = append(options, slack.MsgOptionBlocks(blocks...))
	}
	return slack.MsgOptionCompose(options...)
}

func nonce(post channels.Post) slack.MsgOption {
	return slack.MsgOptionMetadata(slack.SlackMetadata{EventType: postEvent, EventPayload: map[string]any{"nonce": post.Nonce}})
}

// earlier finds the message of ours that an earlier attempt at post left, or nil.
func (c *Channel) earlier(ctx context.Context, post channels.Post, match func(*slack.Msg) bool) (found *slack.Msg, err error) {
	if post.MaybeSent.IsZero() {
		return nil, nil
	}
	self, err := c.whoami(ctx)
	if err != nil {
		return nil, err
	}
	h := history{room: post.To.Room.ID, thread: threadOf(post.To), oldest: timestamp(post.MaybeSent.Add(-clockSkew))}
	err = h.read(ctx, c.api, func(m slack.Msg) {
		if self.wrote(&m) && match(&m) {
			found = &m
		}
	})
	return found, err
}

// threadOf is the thread to answer in. A slash command has none.
func threadOf(to channels.Address) string {
	if timeOf(string(to.Thread)).IsZero() {
		return ""
	}
	return string(to.Thread)
}

// isEphemeral reports whether only the asker is to see the reply, as only
// they saw their slash command.
func isEphemeral(to channels.Address) bool {
	return to.Route == commandRoute && !isDM(to.Room.ID) && to.Asker.ID != ""
}
