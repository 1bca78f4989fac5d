package discord

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"vikingbot/channels"
	"vikingbot/identity"
)

// An outgoing is a message's body. The SDK's has no nonce.
type outgoing struct {
	Content   string                           `json:"content"`
	Flags     discordgo.MessageFlags           `json:"flags"`
	Mentions  discordgo.MessageAllowedMentions `json:"allowed_mentions"`
	Nonce     string                           `json:"nonce,omitempty"`
	Enforce   bool                             `json:"enforce_nonce,omitempty"`
	Reference *reference                       `json:"message_reference,omitempty"`
	Buttons   []widget                         `json:"components,omitempty"`

	file *identity.File
}

type reference struct {
	Message   identity.MessageKey `json:"message_id"`
	MustExist bool                `json:"fail_if_not_exists"`
}

// newOutgoing is a message, or an edit, that notifies nobody and previews no link.
func newOutgoing(content string) outgoing {
	return outgoing{
		Content:  strings.TrimSpace(content),
		Flags:    discordgo.MessageFlagsSuppressEmbeds,
		Mentions: discordgo.MessageAllowedMentions{Parse: []discordgo.AllowedMentionType{}},
	}
}

const (
	// nonceLasts is well within the "few minutes" for which Discord remembers one.
	nonceLasts = time.Minute
	// clockSlack allows for our clock being ahead of Discord's.
	clockSlack = 5 * time.Second
)

// channelOf is the channel or thread that a reply goes to.
func channelOf(to channels.Address) id { return cmp.Or(parseID(to.Thread), idOf(to.Room)) }

func messagePath(to channels.Address, message id) string {
	return fmt.Sprintf("/channels/%s/messages/%s", channelOf(to), message)
}

// Send implements channels.Channel.
func (c *Channel) Send(ctx context.Context, post channels.Post) (key identity.MessageKey, err error) {
	out := newOutgoing(post.Part.Text)
	if post.Plain {
		out = newOutgoing(post.Part.Plain)
	}
	out.Buttons = buttons(post.Choices)
	if key, err = c.respond(ctx, post, out); key != "" || err != nil {
		return key, err
	}
	draft := parseID(post.Draft)
	if draft == 0 {
		sent, err := c.create(ctx, post, out)
		if err != nil {
			return "", err
		}
		if sent.Content == out.Content {
			return sent.ID.key(), nil
		}
		draft = sent.ID // The nonce found a draft whose id was never stored.
	}
	if key, err = c.edit(ctx, messagePath(post.To, draft), out); key != "" || err != nil {
		return key, err
	}
	post.Nonce = nonceAfter(post.Nonce, draft)
	sent, err := c.create(ctx, post, out)
	if err != nil {
		return "", err
	}
	return sent.ID.key(), nil
}

// nonceAfter is the nonce of the message that replaces a lost draft, which holds the first.
func nonceAfter(nonce string, draft id) string {
	sum := sha256.Sum256([]byte(nonce + draft.String()))
	return hex.EncodeToString(sum[:12])
}

// edit returns an empty key if the message is gone, or frozen in an archived thread.
func (c *Channel) edit(ctx context.Context, path string, out outgoing) (identity.MessageKey, error) {
	edited, err := c.submit(ctx, http.MethodPatch, path, out)
	if hasCode(err, unknownMessage, archivedThread) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return edited.ID.key(), nil
}

// create posts a message, or returns the one that an earlier attempt posted.
func (c *Channel) create(ctx context.Context, post channels.Post, out outgoing) (sent message, err error) {
	out.Nonce, out.Enforce = post.Nonce, post.Nonce != ""
	if post.Index == 0 && !post.To.Direct && post.To.Route == "" && parseID(post.To.ReplyTo) != 0 {
		out.Reference = &reference{Message: post.To.ReplyTo}
	}
	if !post.MaybeSent.IsZero() && time.Since(post.MaybeSent) > nonceLasts {
		if sent, err = c.find(ctx, post, out); sent.ID != 0 || err != nil {
			return sent, err
		}
	}
	path := fmt.Sprintf("/channels/%s/messages", channelOf(post.To))
	if sent, err = c.submit(ctx, http.MethodPost, path, out); out.Reference != nil && hasCode(err, replyNeedsHistory) {
		out.Reference = nil
		return c.submit(ctx, http.MethodPost, path, out)
	}
	return sent, err
}

// submit sends out, with its file if it has one.
func (c *Channel) submit(ctx context.Context, method, path string, out outgoing) (sent message, err error) {
	var body any = out
	if f := out.file; f != nil {
		files := []*discordgo.File{{Name: f.Name, ContentType: f.Type, Reader: bytes.NewReader(f.Data)}}
		contentType, data, err := discordgo.MultipartBodyWithJSON(out, files)
		if err != nil {
			return sent, err
		}
		body = encoded{contentType, data}
	}
	err = c.api.do(ctx, method, path, body, &sent)
	return sent, err
}

// find looks in history, which shows no nonces, for the bot's message with the
// same words, or a file of the same size, in reply to the same message.
func (c *Channel) find(ctx context.Context, post channels.Post, out outgoing) (message, error) {
	self, err := c.api.me(ctx)
	for after := idAt(post.MaybeSent.Add(-clockSlack)); err == nil; {
		var page []message
		page, err = c.api.history(ctx, channelOf(post.To), after)
		for _, m := range page {
			after = m.ID
			sameFile := out.file == nil || len(m.Attachments) == 1 && m.Attachments[0].Size == int64(len(out.file.Data))
			sameQuestion := m.Reference.Message == 0 || out.Reference != nil && m.Reference.Message == parseID(out.Reference.Message)
			if m.Author.ID == self && m.Content == out.Content && sameFile && sameQuestion {
				return m, nil
			}
		}
		if len(page) < pageSize {
			break
		}
	}
	return message{}, err
}

// Draft implements channels.Drafter by posting the message, and then editing it.
func (c *Channel) Draft(ctx context.Context, post channels.Post) (string, error) {
	if post.To.Route != "" { // A slash command's response stands in for it.
		return "", nil
	}
	key, err := c.Send(ctx, post)
	return string(key), err
}

// Discard implements channels.Drafter.
func (c *Channel) Discard(ctx context.Context, to channels.Address, draft string) error {
	if err := c.api.do(ctx, http.MethodDelete, messagePath(to, parseID(draft)), nil, nil); !hasCode(err, unknownMessage) {
		return err
	}
	return nil
}

// Typing implements channels.Typist. The sign cannot be ended; the bot's next message ends it.
func (c *Channel) Typing(ctx context.Context, to channels.Address, on bool) error {
	if !on {
		return nil
	}
	return c.api.do(ctx, http.MethodPost, fmt.Sprintf("/channels/%s/typing", channelOf(to)), nil, nil)
}

// Upload implements channels.Uploader.
func (c *Channel) Upload(ctx context.Context, post channels.Post, file identity.File) (identity.MessageKey, error) {
	// The SDK writes both into headers as they are.
	oneLine := strings.NewReplacer("\r", " ", "\n", " ")
	file.Name, file.Type = cmp.Or(oneLine.Replace(file.Name), "file"), oneLine.Replace(file.Type)
	out := newOutgoing("")
	out.file = &file
	if key, err := c.respond(ctx, post, out); key != "" || err != nil {
		return key, err
	}
	sent, err := c.create(ctx, post, out)
	if err != nil {
		return "", err
	}
	return sent.ID.key(), nil
}

// Fetch implements channels.Fetcher. An attachment's URL expires, so ref names
// its channel, its message and itself, and the message is read for a fresh one.
func (c *Channel) Fetch(ctx context.Context, ref string) (io.ReadCloser, error) {
	ids := strings.Split(ref, "/")
	if len(ids) != 3 {
		return nil, errors.New("not a Discord attachment")
	}
	m, err := get[message](ctx, c.api, "/channels/%s/messages/%s", parseID(ids[0]), parseID(ids[1]))
	if err != nil {
		return nil, fmt.Errorf("look up an attachment: %w", err)
	}
	files := m.files()
	i := slices.IndexFunc(files, func(a attachment) bool { return a.ID == parseID(ids[2]) })
	if i < 0 {
		return nil, errors.New("the attachment has been removed")
	}
	return channels.Download(ctx, &http.Client{Transport: c.api.transport}, files[i].URL)
}
