package runtime

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"vikingbot/identity"
	"vikingbot/internal/document"
	"vikingbot/internal/journal"
	"vikingbot/runtime/llm"
)

const (
	// MaxFileBytes is the largest attachment that is read.
	MaxFileBytes     = 20 << 20
	maxDocumentChars = 24_000
	maxAttachments   = 4
	// followUp is how many messages back a file is still the subject.
	followUp     = 6
	filePatience = time.Minute
)

// ErrFileTooLarge is the error for an attachment over MaxFileBytes.
var ErrFileTooLarge = fmt.Errorf("it is larger than %d MB", MaxFileBytes>>20)

// An attachment is a file as the model is shown it.
type attachment struct {
	heading, text string
	image         *llm.Image
	// asked is set for the question's own files.
	asked bool
	// path is where in the workspace tools find it, if they can. data is nil once it is there.
	path string
	data []byte
}

// readAttachments reads the question's files, those of the message that it
// replies to, and those that its speaker has just posted.
func (w *work) readAttachments(ctx context.Context) (read []attachment) {
	subjects := slices.Concat([]identity.Message{w.Question}, w.fragments, w.context.repliedTo)
	for _, m := range slices.Backward(w.context.recent[max(len(w.context.recent)-followUp, 0):]) {
		if len(m.Files) > 0 && m.Key != w.Question.ReplyTo && (m.Speaker.ID == w.Question.Speaker.ID || m.Thread != "" && m.Thread == w.Question.Thread) {
			subjects = append(subjects, m)
		}
	}
	for _, m := range subjects {
		for i, file := range m.Files {
			if file.Speech != "" || m.Kind.Ours() || len(read) >= maxAttachments && m.ID != w.Question.ID {
				continue
			}
			a := attachment{text: fmt.Sprintf("Not read: only %d files are read at a time.", maxAttachments)}
			if len(read) < maxAttachments {
				a = w.readAttachment(ctx, m, i)
			}
			a.heading = fmt.Sprintf("File %q, posted by %s at %s", identity.CleanName(file.Name), w.transcript.Name(m.Speaker), m.Time.In(w.zone).Format("15:04"))
			if a.asked = m.ID == w.Question.ID; a.data != nil && w.Sandbox != nil && !w.onlyReads() {
				a.path = uploadPath(m, i)
			}
			read = append(read, a)
		}
	}
	return read
}

func (w *work) readAttachment(ctx context.Context, m identity.Message, position int) attachment {
	const shown, unread = "The image is attached.", "It could not be read (%v). Say so if you are asked about it."
	ctx, cancel := context.WithTimeout(ctx, filePatience)
	defer cancel()
	file := m.Files[position]
	if file.URL != "" {
		return attachment{text: shown, image: &llm.Image{URL: file.URL}}
	} else if isRecording(file) {
		return attachment{text: fmt.Sprintf(unread, "the recording was not transcribed")}
	}
	data, err := w.fileData(ctx, m, position)
	if err != nil {
		return attachment{text: fmt.Sprintf(unread, err)}
	}
	if kind := http.DetectContentType(data); slices.Contains(llm.ImageTypes, kind) {
		return attachment{text: shown, image: &llm.Image{Type: kind, Data: data}, data: data}
	}
	text, _, err := document.Text(ctx, file.Name, file.Type, data, maxDocumentChars+1) // the prompt says that it was cut
	if ctx.Err() != nil {
		return attachment{text: fmt.Sprintf(unread, "it took too long"), data: data}
	} else if err != nil {
		return attachment{text: fmt.Sprintf(unread, err), data: data}
	}
	return attachment{text: text, data: data}
}

// uploads is the workspace's folder for attachments.
const uploads = "uploads"

// uploadPath is a file's own, and needs no quoting in a command.
func uploadPath(m identity.Message, position int) string {
	const longest = 60
	name := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, m.Files[position].Name))
	return fmt.Sprintf("%s/%d-%d-%d-%s", uploads, m.ID.Room(), m.ID.Seq(), position+1, string(name[max(len(name)-longest, 0):]))
}

// unpack saves the attachments in the workspace, once a call names their folder.
// A file that is there already may have been worked on, and stays as it is.
func (w *work) unpack(c *call) error {
	for i, a := range w.context.attachments {
		if a.path == "" || a.data == nil || !strings.Contains(c.Arguments, uploads) {
			continue
		}
		workspace := w.Sandbox.Workspace(w.Turn)
		if _, err := workspace.ReadFile(a.path); errors.Is(err, fs.ErrNotExist) {
			if err := workspace.WriteFile(a.path, a.data); err != nil && strings.Contains(c.Arguments, a.path) {
				return fmt.Errorf("the attachment could not be saved: %w", err)
			} else if err != nil {
				continue
			}
		}
		w.context.attachments[i].data = nil
	}
	return nil
}

// fileData returns an attachment's bytes, or an error fit to show the model.
func (w *work) fileData(ctx context.Context, m identity.Message, position int) (data []byte, err error) {
	switch file := m.Files[position]; {
	case file.Size > MaxFileBytes:
		err = ErrFileTooLarge
	case file.Ref != "" && w.Fetch != nil:
		data, err = w.Fetch(ctx, file.Ref)
	default:
		data, err = w.Journal.FileData(m.ID, position)
	}
	if err != nil && !errors.Is(err, ErrFileTooLarge) {
		w.Log.Warn("could not get an attachment", "message", m.ID, "error", err)
		err = errors.New("it could not be downloaded")
	}
	return data, err
}

func isRecording(file identity.File) bool { return strings.HasPrefix(file.Type, "audio/") }

// hear returns m with its recordings transcribed, and stores their words as
// part of it, so that they can be recalled.
func (w *work) hear(ctx context.Context, m identity.Message) identity.Message {
	if w.Transcriber == nil || !slices.ContainsFunc(m.Files, func(f identity.File) bool { return isRecording(f) && f.Speech == "" }) {
		return m
	}
	ctx, cancel := context.WithTimeout(ctx, filePatience)
	defer cancel()
	m.Files = slices.Clone(m.Files)
	for i, file := range m.Files[:min(len(m.Files), maxAttachments)] {
		if !isRecording(file) || file.Speech != "" {
			continue
		}
		audio, err := w.fileData(ctx, m, i)
		if err == nil {
			const aMinute = 60 * llm.TokensPerAudioSecond
			err = w.Tab.Pay(ctx, aMinute, func() (cost llm.Usage, err error) {
				m.Files[i].Speech, cost, err = w.Transcriber.Transcribe(ctx, file.Name, file.Type, audio)
				return cost, err
			})
		}
		if err != nil {
			w.Log.Warn("could not transcribe a recording", "message", m.ID, "error", err)
		}
	}
	if err := w.Journal.Write(ctx, func(tx *journal.Tx) error {
		stored, err := tx.Message(m.ID)
		if err == nil && len(stored.Files) == len(m.Files) {
			_, err = tx.Edit(stored, identity.Content{Text: stored.Text, Quotes: stored.Quotes, Files: m.Files}, time.Time{})
		}
		return err
	}); err != nil {
		w.Log.Warn("could not store a transcript", "message", m.ID, "error", err)
	}
	return m
}
