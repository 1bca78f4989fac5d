package discordtest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// A form is the body of a request that makes or changes a message.
type form struct {
	Content      string `json:"content"`
	Flags        *int   `json:"flags"`
	Nonce        string `json:"nonce"`
	EnforceNonce bool   `json:"enforce_nonce"`
	Allowed      *struct {
		Parse       []string `json:"parse"`
		RepliedUser bool     `json:"replied_user"`
	} `json:"allowed_mentions"`
	Reference *struct {
		Message string `json:"message_id"`
		Fail    *bool  `json:"fail_if_not_exists"`
	} `json:"message_reference"`
	Rows  []component `json:"components"`
	files []identity.File
}

type component struct {
	Type     int         `json:"type"`
	Children []component `json:"components"`
	Style    int         `json:"style"`
	Label    string      `json:"label"`
	Value    string      `json:"custom_id"`
}

// buttons reads up to five rows of up to five buttons.
func (f *form) buttons() (buttons []standin.Button, ok bool) {
	for _, row := range f.Rows {
		if row.Type != 1 || len(row.Children) == 0 || len(row.Children) > 5 {
			return nil, false
		}
		for _, c := range row.Children {
			taken := slices.ContainsFunc(buttons, func(b standin.Button) bool { return b.Value == c.Value })
			if c.Type != 2 || c.Style < 1 || c.Style > 4 || c.Label == "" || len(c.Label) > 80 || c.Value == "" || len(c.Value) > 100 || taken {
				return nil, false
			}
			buttons = append(buttons, standin.Button{Label: c.Label, Value: c.Value})
		}
	}
	return buttons, len(f.Rows) <= 5
}

// read fills the form from a request, or returns the refusal.
func (s *Server) read(r *http.Request, f *form) any {
	if wait := s.Throttled(); wait > 0 {
		return refusal{status: 429, Message: "You are being rate limited.", RetryAfter: wait.Seconds()}
	}
	body := io.Reader(r.Body)
	if r.ParseMultipartForm(32<<20) == nil {
		body = strings.NewReader(r.FormValue("payload_json"))
		for _, header := range r.MultipartForm.File["files[0]"] {
			if header.Size > 10<<20 {
				return refusal{status: 413, Code: 40005, Message: "Request entity too large"}
			}
			file, err := header.Open()
			if err != nil {
				panic(err)
			}
			data, _ := io.ReadAll(file)
			file.Close()
			f.files = append(f.files, identity.File{Name: header.Filename, Type: header.Header.Get("Content-Type"), Data: data})
		}
	} else if r.Header.Get("Content-Type") != "application/json" {
		return s.invalid(r, "bad Content-Type")
	}
	if err := json.NewDecoder(body).Decode(f); err != nil {
		return s.invalid(r, err.Error())
	}
	return s.validate(r, f)
}

func (s *Server) validate(r *http.Request, f *form) any {
	switch _, ok := f.buttons(); {
	case !ok:
		return s.invalid(r, "the components are malformed")
	case utf8.RuneCountInString(f.Content) > 2000:
		return s.invalid(r, "content is over 2000 characters")
	case strings.TrimSpace(f.Content) == "" && f.files == nil:
		return s.invalid(r, "the message is empty")
	case len(f.Nonce) > 25:
		return s.invalid(r, "nonce is over 25 characters")
	}
	return nil
}

var pings = map[string]*regexp.Regexp{
	"everyone": regexp.MustCompile(`@(everyone|here)`),
	"roles":    regexp.MustCompile(`<@&(\d+)>`),
	"users":    userMention,
}

// apply writes a form into a message. Without allowed_mentions, all are live.
func (f *form) apply(m *message) {
	m.content, m.pings = strings.TrimSpace(f.Content), nil
	if m.files = append(m.files, f.files...); f.Rows != nil {
		m.buttons, _ = f.buttons()
	}
	if f.Flags != nil {
		m.flags = m.flags&ephemeral | *f.Flags
	}
	for kind, pattern := range pings {
		if f.Allowed == nil || slices.Contains(f.Allowed.Parse, kind) {
			for _, match := range pattern.FindAllStringSubmatch(m.content, -1) {
				m.pings = append(m.pings, match[1])
			}
		}
	}
	if m.replyTo != nil && (f.Allowed == nil || f.Allowed.RepliedUser) {
		m.pings = append(m.pings, m.replyTo.author.ID.String())
	}
}

func (s *Server) createMessage(r *http.Request, c *channel) any {
	var f form
	if refused := s.read(r, &f); refused != nil {
		return refused
	}
	needs := Send
	if c.parent != nil {
		needs = SendInThreads
	}
	if f.files != nil {
		needs |= Attach
	}
	if !s.can(c, needs) {
		return missingPermissions
	}
	if earlier := s.nonces[f.Nonce]; earlier != nil && f.EnforceNonce {
		return s.wire(earlier, false)
	}
	m := &message{channel: c, author: s.bot}
	if ref := f.Reference; ref != nil {
		if !s.can(c, History) {
			return refusal{status: 400, Code: 160002, Message: "Cannot reply without permission to read message history"}
		}
		if m.replyTo = c.find(parseID(ref.Message)); m.replyTo == nil && (ref.Fail == nil || *ref.Fail) {
			return s.invalid(r, "the message replied to is unknown")
		}
	}
	if f.apply(m); f.Nonce != "" {
		s.nonces[f.Nonce] = m
	}
	s.add(m)
	return s.posted(m)
}

func (s *Server) editMessage(r *http.Request, m *message) any {
	var f form
	if refused := s.read(r, &f); refused != nil {
		return refused
	}
	if m.author != s.bot {
		return s.invalid(r, "the message is someone else's")
	}
	if !m.channel.archived.IsZero() {
		return refusal{status: 400, Code: 50083, Message: "Thread is archived"}
	}
	f.apply(m)
	m.edited = new(time.Now())
	s.tell(m.channel, messages, "MESSAGE_UPDATE", s.wire(m, true))
	return s.posted(m)
}

func (s *Server) deleteMessage(_ *http.Request, m *message) any {
	if m.author != s.bot {
		return missingPermissions
	}
	s.delete(m.channel, m.id)
	return nil
}

// ForgetNonces lets the few minutes pass for which a nonce is remembered.
func (s *Server) ForgetNonces() {
	defer s.lock()()
	clear(s.nonces)
}

func (s *Server) posted(m *message) *wireMessage {
	s.Posted(m.channel.room().id.alias(), m.post())
	return s.wire(m, false)
}

func (m *message) post() standin.Post {
	p := standin.Post{
		Key: m.id.key(), Text: Read(m.content), Pings: m.pings, Files: m.files, Buttons: m.buttons,
		Previews: m.flags&suppressEmbeds == 0 && strings.Contains(m.content, "http"),
	}
	if m.replyTo != nil {
		p.Under = m.replyTo.id.key()
	} else if m.channel.kind == publicThread {
		p.Under = m.channel.id.key()
	}
	return p
}

// Posts implements standin.Platform. A channel's include its public threads'.
func (s *Server) Posts(room identity.Alias) []standin.Post {
	defer s.lock()()
	var posts []standin.Post
	for _, c := range s.channels {
		if c != s.channel(room) && c.room() != s.channel(room) {
			continue
		}
		for _, m := range c.messages {
			if m.author == s.bot && m.flags&ephemeral == 0 {
				posts = append(posts, m.post())
			}
		}
	}
	slices.SortFunc(posts, func(a, b standin.Post) int { return cmp.Compare(parseID(a.Key), parseID(b.Key)) })
	return posts
}
