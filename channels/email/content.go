package email

import (
	"bytes"
	"cmp"
	"io"
	"strings"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/charset"
	"github.com/emersion/go-message/mail"
	"golang.org/x/text/encoding/charmap"

	"vikingbot/identity"
	"vikingbot/internal/lazy"
)

const (
	// maxFile is the largest attachment that is kept. A larger one is only named.
	maxFile = 25 << 20
	// maxMail is the largest mail that is downloaded whole; of a larger one,
	// only the first maxText bytes are.
	maxMail = 50 << 20
	// maxText is how much of a mail's text parts is read, markup included.
	maxText  = 2 << 20
	maxParts = 200
	maxDepth = 16
)

// Mail that claims Latin-1 is often Windows-1252, which extends it.
func init() { charset.RegisterEncoding("iso-8859-1", charmap.Windows1252) }

var (
	subjectMarks = lazy.Regexp(`(?i)^((re|fwd?|aw|wg|sv|tr|rv|回复|答复|回覆|转发|轉寄)(\[\d+\])? ?[:：] *)+`)
	forwardMark  = lazy.Regexp(`(?i)^(fwd?|wg|tr|rv|转发|轉寄) ?[:：]`)
)

// topic is a subject without "Re:" and its like.
func topic(subject string) string { return subjectMarks().ReplaceAllString(subject, "") }

// readContent reads as much of a mail as is well formed. The sender's own words
// are cut at limit characters, and so are all quotations together.
func readContent(header mail.Header, body []byte, subject string, isReply bool, limit int) identity.Content {
	entity, _ := message.New(header.Header, bytes.NewReader(body)) // an unknown encoding leaves the bytes as they are
	w := walk{textLeft: maxText}
	text := render(w.read(entity, 0))
	own, quotes := separate(strings.Split(text, "\n"), isReply && !forwardMark().MatchString(subject), 0)

	// A thread's subject is part of its first words, unless those are a command or a code.
	first := !isReply && subject == topic(subject) && !strings.Contains(own, subject)
	if first && (own == "" || own[0] != '/' && !isCode().MatchString(own)) {
		own = strings.TrimSpace(subject + "\n\n" + own)
	}
	content := identity.Content{Text: clip(own, limit), Files: w.files}
	for _, q := range append(quotes, w.quotes...) {
		if q.Text != "" && limit > 0 {
			q.Text = clip(q.Text, limit)
			limit -= len([]rune(q.Text))
			content.Quotes = append(content.Quotes, q)
		}
	}
	return content
}

// leadingCommand is a first line that may be a command, even one pasted as code.
// A line long enough to have been wrapped runs on to the end of its paragraph.
var leadingCommand = lazy.Regexp("^`?(/[A-Za-z]+(?: .{55,}(?:\n.+)*| .*?)?)`? *(?:\n|$)")

// isolateCommand leaves a command as a mail's whole text. What follows it,
// usually a sign-off, is kept as a quotation of its author.
func isolateCommand(c identity.Content, author string) identity.Content {
	found := leadingCommand().FindStringSubmatch(c.Text)
	if found == nil {
		return c
	}
	if rest := strings.TrimSpace(c.Text[len(found[0]):]); rest != "" {
		c.Quotes = append([]identity.Quote{{Author: author, Text: rest}}, c.Quotes...)
	}
	c.Text = strings.Join(strings.Fields(found[1]), " ")
	return c
}

var isCode = lazy.Regexp(`^[0-9A-Za-z-]+$`)

// A walk gathers what a mail's parts hold beside its text.
type walk struct {
	parts    int
	textLeft int64
	// surplus counts the open alternatives whose text is not wanted.
	surplus int
	files   []identity.File
	quotes  []identity.Quote
}

// A passage is one text part.
type passage struct {
	text string
	html bool
}

func render(passages []passage) string {
	texts := make([]string, len(passages))
	for i, p := range passages {
		if texts[i] = p.text; p.html {
			texts[i] = visibleText(p.text)
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n"))
}

func (w *walk) read(entity *message.Entity, depth int) []passage {
	if w.parts++; depth > maxDepth {
		return nil
	}
	kind, params, err := entity.Header.ContentType()
	if err != nil {
		kind, _, _ = strings.Cut(lower(kind), ";")
	}
	disposition, _, _ := entity.Header.ContentDisposition()
	var name string
	if entity.Header.Has("Content-Disposition") || err != nil || params["name"] != "" {
		name, _ = (&mail.AttachmentHeader{Header: entity.Header}).Filename()
	}
	switch {
	case strings.HasPrefix(kind, "multipart/") && err == nil:
		return w.readParts(entity.MultipartReader(), kind == "multipart/alternative", depth)
	case kind == "message/rfc822":
		w.readAttachedMail(entity.Body, depth)
	case (kind == "text/plain" || kind == "text/html") && disposition != "attachment" && name == "":
		if w.surplus > 0 {
			break
		}
		data, _ := io.ReadAll(io.LimitReader(entity.Body, w.textLeft))
		w.textLeft -= int64(len(data))
		text := strings.ToValidUTF8(lineEnds.Replace(string(data)), "\ufffd")
		if lower(params["format"]) == "flowed" {
			text = unflow(text, lower(params["delsp"]) == "yes")
		}
		if strings.TrimSpace(text) != "" {
			return []passage{{text, kind == "text/html"}}
		}
	case !strings.HasSuffix(kind, "-signature"): // of S/MIME or PGP
		w.readFile(entity.Body, name, kind)
	}
	return nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "", "\ufeff", "")

// readParts takes the text of all parts or, of alternatives, the first and so
// plainest that has any. Files may hang from any of them.
func (w *walk) readParts(parts message.MultipartReader, alternatives bool, depth int) (passages []passage) {
	for w.parts < maxParts {
		part, _ := parts.NextPart()
		if part == nil {
			break
		}
		if alternatives && len(passages) > 0 {
			w.surplus++
			w.read(part, depth+1)
			w.surplus--
		} else {
			passages = append(passages, w.read(part, depth+1)...)
		}
	}
	return passages
}

func (w *walk) readAttachedMail(body io.Reader, depth int) {
	entity, _ := message.ReadWithOptions(body, &message.ReadOptions{MaxHeaderBytes: maxHeader})
	if entity == nil {
		w.files = append(w.files, identity.File{Type: "message/rfc822"})
		return
	}
	author, _ := entity.Header.Text("From")
	subject, _ := entity.Header.Text("Subject")
	surplus := w.surplus
	w.surplus = 0
	text := render(w.read(entity, depth+1))
	w.surplus = surplus
	w.quotes = append(w.quotes, quote(author, subject, strings.Split(text, "\n"), depth)...)
}

// readFile keeps an attachment. One that is too large or damaged gets no Data.
func (w *walk) readFile(body io.Reader, name, kind string) {
	file := identity.File{Name: oneLine(name[strings.LastIndexAny(name, `/\`)+1:]), Type: oneLine(kind)}
	data, err := io.ReadAll(io.LimitReader(body, maxFile+1))
	rest, restErr := io.Copy(io.Discard, body)
	if cmp.Or(err, restErr) == nil {
		if file.Size = int64(len(data)) + rest; file.Size <= maxFile {
			file.Data = data
		}
	}
	w.files = append(w.files, file)
}

// unflow joins the lines that a mail program wrapped (RFC 3676).
func unflow(text string, deleteSpace bool) string {
	var out strings.Builder
	open, openMarks := false, ""
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.TrimLeft(line, ">")
		marks := line[:len(line)-len(words)]
		words = strings.TrimPrefix(words, " ")
		if !open || marks != openMarks || words == "-- " {
			out.WriteString("\n" + marks)
			if marks != "" {
				out.WriteByte(' ')
			}
		}
		open, openMarks = strings.HasSuffix(words, " ") && words != "-- ", marks
		if open && deleteSpace {
			words = words[:len(words)-1]
		}
		out.WriteString(words)
	}
	return strings.TrimPrefix(out.String(), "\n")
}

// cut returns the first limit characters of text, and whether there were more.
func cut(text string, limit int) (string, bool) {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i], true
		}
	}
	return text, false
}

func clip(text string, limit int) string {
	if text, longer := cut(text, limit); longer {
		return text + " [the rest is cut off]"
	}
	return text
}
