package emailtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/emersion/go-message/mail"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// Sent is one of the bot's mails.
type Sent struct {
	// Recipients are those of the envelope that were accepted.
	Recipients []string
	Header     mail.Header
	Text, HTML string
	Files      []identity.File
}

// inspect reads a mail, and refuses one that breaks RFC 5322, is not marked as
// automatic or has hidden recipients.
func inspect(raw []byte, envelope []string) (sent Sent, err error) {
	for line := range bytes.Lines(raw) {
		if len(line) > 1000 || !bytes.HasSuffix(line, []byte("\r\n")) {
			return sent, errors.New("a line is too long or does not end in CRLF")
		}
	}
	r, err := mail.CreateReader(bytes.NewReader(raw))
	if err != nil {
		return sent, err
	}
	sent.Header = r.Header
	for _, name := range []string{"From", "To", "Date", "Subject", "Message-Id", "Auto-Submitted"} {
		if n := len(r.Header.Values(name)); n != 1 {
			return sent, fmt.Errorf("%d %s fields", n, name)
		}
	}
	if _, err := r.Header.MessageID(); err != nil {
		return sent, err
	}
	to, toErr := r.Header.AddressList("To")
	cc, ccErr := r.Header.AddressList("Cc")
	if err := errors.Join(toErr, ccErr); err != nil {
		return sent, err
	}
	var named []string
	for _, address := range append(to, cc...) {
		named = append(named, address.Address)
	}
	if !slices.Equal(slices.Sorted(slices.Values(named)), slices.Sorted(slices.Values(envelope))) {
		return sent, fmt.Errorf("the header names %q, but the envelope %q", named, envelope)
	}
	for {
		part, err := r.NextPart()
		if errors.Is(err, io.EOF) {
			return sent, nil
		} else if err != nil {
			return sent, err
		}
		data, err := io.ReadAll(part.Body)
		if err != nil {
			return sent, err
		}
		text := strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))
		if h, ok := part.Header.(*mail.AttachmentHeader); ok {
			name, _ := h.Filename()
			kind, _, _ := h.ContentType()
			sent.Files = append(sent.Files, identity.File{Name: name, Type: kind, Data: data})
		} else if strings.HasPrefix(part.Header.Get("Content-Type"), "text/html") {
			sent.HTML = text
		} else {
			sent.Text = text
		}
	}
}

// post files a mail under the thread that a mail client would show it in.
func (s *Server) post(sent Sent, recipients []string) {
	id, _ := sent.Header.MessageID()
	t := thread{root: id, members: recipients}
	if references, _ := sent.Header.MsgIDList("References"); len(references) > 0 {
		t.root = references[0]
	}
	room := t.alias()
	post := standin.Post{Key: identity.MessageKey(id), Text: sent.Text, Files: sent.Files}

	s.mu.Lock()
	post.Under = s.keys[strings.Trim(sent.Header.Get("In-Reply-To"), "<>")]
	s.sent = append(s.sent, sent)
	s.posts[room] = append(s.posts[room], post)
	s.mu.Unlock()
	s.Posted(room, post)
}

// Sent lists the bot's mails, oldest first.
func (s *Server) Sent() []Sent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

// Posts implements standin.Platform. A post's Text is its text/plain part.
func (s *Server) Posts(room identity.Alias) []standin.Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts[room])
}
