package telegram

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"vikingbot/channels"
	"vikingbot/identity"
)

// maxUpload is the largest file that a bot may send.
const maxUpload = 50 << 20

// files returns m's attachment, if any. An album comes as one message a file.
func files(m *models.Message) []identity.File {
	file := func(name, mediaType string, size int64, id string) []identity.File {
		return []identity.File{{Name: name, Type: mediaType, Size: size, Ref: id}}
	}
	switch {
	case len(m.Photo) > 0:
		largest := m.Photo[len(m.Photo)-1]
		return file("photo.jpg", "image/jpeg", int64(largest.FileSize), largest.FileID)
	case m.Document != nil: // Set for an animation too.
		return file(m.Document.FileName, m.Document.MimeType, m.Document.FileSize, m.Document.FileID)
	case m.Voice != nil:
		return file("voice.ogg", cmp.Or(m.Voice.MimeType, "audio/ogg"), m.Voice.FileSize, m.Voice.FileID)
	case m.Audio != nil:
		return file(cmp.Or(m.Audio.FileName, m.Audio.Title), m.Audio.MimeType, m.Audio.FileSize, m.Audio.FileID)
	case m.Video != nil:
		return file(cmp.Or(m.Video.FileName, "video.mp4"), m.Video.MimeType, m.Video.FileSize, m.Video.FileID)
	case m.VideoNote != nil:
		return file("video.mp4", "video/mp4", int64(m.VideoNote.FileSize), m.VideoNote.FileID)
	}
	return nil
}

// Fetch implements channels.Fetcher. Telegram refuses files over 20 MB.
func (c *Channel) Fetch(ctx context.Context, ref string) (io.ReadCloser, error) {
	file, err := c.api.GetFile(ctx, &bot.GetFileParams{FileID: ref})
	if err != nil {
		return nil, explain(err)
	}
	return channels.Download(ctx, c.client.http, c.api.FileDownloadLink(file))
}

// Upload implements channels.Uploader. Images go as documents too, since
// Telegram shrinks photos.
func (c *Channel) Upload(ctx context.Context, post channels.Post, file identity.File) (identity.MessageKey, error) {
	if len(file.Data) > maxUpload {
		return "", fmt.Errorf("%w: the file is over %d MB", channels.ErrRefused, maxUpload>>20)
	}
	return c.at(post.To, func(to target) (identity.MessageKey, error) {
		return to.sent(c.api.SendDocument(ctx, &bot.SendDocumentParams{
			ChatID: to.chatID(), MessageThreadID: to.topic(), ReplyParameters: to.quoting(post),
			Document: &models.InputFileUpload{Filename: cmp.Or(file.Name, "file"), Data: bytes.NewReader(file.Data)},
		}))
	})
}
