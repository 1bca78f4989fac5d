package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"path"
	"strings"
	"time"

	"vikingbot/configs"
)

// MaxAudio is the size in bytes of the largest recording that is transcribed.
const MaxAudio = 25 << 20

// TokensPerAudioSecond is what a recording counts for where a server bills by time.
const TokensPerAudioSecond = 15

// transcriptionTimeout is long because nothing arrives until all is transcribed.
const transcriptionTimeout = 2 * time.Minute

// audioExtensions are the ones that servers know, since they tell formats by the file's name.
var audioExtensions = map[string]string{
	"audio/ogg": ".ogg", "audio/opus": ".ogg", "audio/mpeg": ".mp3", "audio/mp4": ".m4a", "audio/x-m4a": ".m4a",
	"audio/wav": ".wav", "audio/x-wav": ".wav", "audio/webm": ".webm", "audio/flac": ".flac", "video/mp4": ".mp4", "video/webm": ".webm",
}

// A Transcriber turns speech into text. It is safe for concurrent use.
type Transcriber struct {
	settings configs.Transcription
}

// NewTranscriber uses an OpenAI-compatible server.
func NewTranscriber(settings configs.Transcription) *Transcriber { return &Transcriber{settings} }

// Transcribe returns the words of a recording, and their cost: as the server
// reports it, or else a token for each byte of them. It retries as a Model does.
func (t *Transcriber) Transcribe(ctx context.Context, name, mediaType string, audio []byte) (string, Usage, error) {
	if len(audio) > MaxAudio {
		return "", Usage{}, fmt.Errorf("the recording is larger than %d MiB", MaxAudio>>20)
	}
	s := newServer("transcription", t.settings.APIKey, transcriptionTimeout)
	s.url = t.settings.APIBase + "/audio/transcriptions"

	// Writes to a buffer cannot fail.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("model", t.settings.Model)
	file, _ := form.CreatePart(audioHeader(name, mediaType))
	_, _ = file.Write(audio)
	_ = form.Close()
	s.header.Set("Content-Type", form.FormDataContentType())

	var transcript struct {
		Text  *string
		Usage struct {
			Tokens  int `json:"total_tokens"`
			Seconds float64
		}
	}
	err := retry(ctx, 1, func(int) *Failure {
		return s.post(ctx, body.Bytes(), func(answer io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(answer, maxEvent))
			if err == nil && (json.Unmarshal(data, &transcript) != nil || transcript.Text == nil) {
				return &Failure{Problem: "the answer is not a transcript: check api_base"}
			}
			return err
		})
	})
	if err != nil {
		return "", Usage{}, err
	}
	cost := cmp.Or(max(transcript.Usage.Tokens, int(transcript.Usage.Seconds*TokensPerAudioSecond), 0), len(*transcript.Text))
	return strings.TrimSpace(*transcript.Text), Usage{Prompt: cost}, nil
}

// audioHeader describes a recording, letting nothing of the sender's into the header unchecked.
func audioHeader(name, mediaType string) textproto.MIMEHeader {
	mediaType, _, _ = mime.ParseMediaType(mediaType)
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	if !isWord(stem) {
		stem = "audio"
	}
	if !isWord(strings.TrimPrefix(extension, ".")) {
		extension = ""
	}
	return textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", stem+cmp.Or(audioExtensions[mediaType], extension))},
		"Content-Type":        {cmp.Or(mediaType, "application/octet-stream")},
	}
}
