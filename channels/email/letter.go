package email

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"mime"
	netmail "net/mail"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-message/textproto"

	"vikingbot/channels"
	"vikingbot/identity"
)

// A letter is a mail that a person sent, and that is known to be theirs.
type letter struct {
	header mail.Header
	body   []byte
	from   *mail.Address
	to, cc []*mail.Address
	time   time.Time
}

// A rejection is why a mail is dropped. It holds none of the mail's text.
type rejection struct{ reason, fix string }

func (r rejection) Error() string { return r.reason }

var errMalformed = rejection{"it is malformed", "ask its sender to send it again"}

const maxHeader = 256 << 10

// open reads a mail's header, and fails with a rejection unless it is a letter.
func (c *Channel) open(raw []byte, arrived time.Time) (letter, error) {
	head := bytes.NewReader(raw[:min(len(raw), maxHeader)])
	buffered := bufio.NewReaderSize(head, 512)
	fields, err := textproto.ReadHeader(buffered)
	length := int(head.Size()) - head.Len() - buffered.Buffered()
	if err != nil && !errors.Is(err, io.EOF) || length == maxHeader {
		return letter{}, errMalformed
	}
	l := letter{header: mail.Header{Header: message.Header{Header: fields}}, body: raw[length:], time: arrived}

	from, err := parseAddresses(strings.Join(fields.Values("From"), ","))
	if sign := automatic(l.header, from); sign != "" {
		return l, rejection{"it is automatic: " + sign, "none; forward it to the bot to have it read"}
	}
	if err != nil || len(from) != 1 || len(fields.Values("From")) != 1 {
		return l, rejection{"it does not have exactly one sender", errMalformed.fix}
	}
	l.from = from[0]
	if c.isSelf(l.from) {
		return l, rejection{"it is from the bot's own address", "write from another address"}
	}
	if err := c.receiver.vouch(l.header, l.from.Address); err != nil {
		return l, err
	}
	// A field added above a signed one would leave the signature valid.
	var toErr, ccErr error
	l.to, toErr = parseAddresses(fields.Get("To"))
	l.cc, ccErr = parseAddresses(fields.Get("Cc"))
	if toErr != nil || ccErr != nil || len(fields.Values("To")) > 1 || len(fields.Values("Cc")) > 1 {
		return l, rejection{"its recipients cannot be read", errMalformed.fix}
	}
	return l, nil
}

// translate tells the gateway of a letter.
func (c *Channel) translate(l letter) []channels.Event {
	subject, _ := l.header.Subject()
	subject = oneLine(subject)
	id := firstOf(messageIDs(l.header.Get("Message-Id")))
	parent := firstOf(messageIDs(l.header.Get("In-Reply-To")))
	references := messageIDs(l.header.Get("References"))
	if parent != "" && !slices.Contains(references, parent) {
		references = append(references, parent)
	}
	// A sender chooses the Message-ID, and may leave it out or use it twice.
	key := id + "#" + digest(l.from.Address, l.header.Get("Date"), strings.TrimRight(string(l.body), "\r\n")) // mbox writers add and drop final line ends
	way := route{
		Thread:     c.thread(cmp.Or(firstOf(references), id, key)),
		People:     c.people(l),
		Subject:    subject,
		References: trimReferences(references, id),
	}
	m := channels.Message{
		Room: channels.Room{Alias: way.room(), Name: topic(subject), Direct: len(way.People) == 1},
		Key:  identity.MessageKey(key),
		From: channels.Person{
			Alias: identity.Alias{Realm: realm, ID: l.from.Address},
			Name:  cmp.Or(oneLine(l.from.Name), l.from.Address),
		},
		Time:    l.time,
		Content: readContent(l.header, l.body, subject, len(references) > 0, c.settings.MaxBodyChars),
	}
	if !m.Room.Direct {
		m.Room.Audience.Makeup = identity.WithOutsiders // anyone can be put in Cc
	}
	inTo := slices.ContainsFunc(l.to, c.isSelf)
	shown := inTo || slices.ContainsFunc(l.cc, c.isSelf)
	if _, ours := c.ownThread(parent); ours {
		m.ReplyTo = identity.MessageKey(parent)
	}
	// In Bcc the bot stays silent whatever the mail answers: a reply would give it away.
	m.ToBot = inTo || shown && m.ReplyTo != ""
	if m.ToBot {
		m.Content = isolateCommand(m.Content, m.From.Name)
	}
	if len(way.People) <= maxRecipients {
		m.Route = way.String()
	}
	m.Passive = !m.ToBot || m.Route == "" || !c.settings.AutoReplyEnabled || !c.mayAnswer(m, way.People)
	if shown && !m.Room.Direct {
		// Any mail may be its room's first, and to name the bot is to add it.
		return []channels.Event{channels.Invitation{Room: m.Room, By: m.From}, m}
	}
	return []channels.Event{m}
}

// mayAnswer applies the cap on replies, and counts m if it is within it. Mails
// count only against their sender, so that a stranger cannot use up another's share.
func (c *Channel) mayAnswer(m channels.Message, people []string) bool {
	if c.sent.wait(people, time.Now()) == 0 && c.asked.admit(m.From.Alias.ID, string(m.Key), m.Time) {
		return true
	}
	c.log.Warn("mail not answered", "from", m.From.Alias.ID, "reason", "an address has had its replies for this hour",
		"fix", "raise max_replies_per_hour, unless this is a loop")
	return false
}

// people lists the sender, and then every other recipient but the bot.
func (c *Channel) people(l letter) []string {
	var others []string
	for _, a := range slices.Concat(l.to, l.cc) {
		if !c.isSelf(a) && a.Address != l.from.Address {
			others = append(others, a.Address)
		}
	}
	slices.Sort(others)
	return append([]string{l.from.Address}, slices.Compact(others)...)
}

// isSelf reports whether an address is one of the bot's, with or without a +tag.
func (c *Channel) isSelf(a *mail.Address) bool {
	local, domain, _ := strings.Cut(a.Address, "@")
	local, _, _ = strings.Cut(local, "+")
	is := func(own string) bool { own = lower(own); return own == a.Address || own == local+"@"+domain }
	return is(c.self.Address) || is(c.settings.IMAPUsername) || slices.ContainsFunc(c.settings.OtherAddresses, is)
}

// addressParser keeps a name in an unknown charset as it is.
var addressParser = netmail.AddressParser{WordDecoder: &mime.WordDecoder{
	CharsetReader: func(label string, text io.Reader) (io.Reader, error) {
		if decoded, err := message.CharsetReader(label, text); err == nil {
			return decoded, nil
		}
		return text, nil
	},
}}

// isPlain reports whether an address needs no quoting, in a header, an SMTP
// command or a room's alias.
func isPlain(address string) bool {
	local, domain, _ := strings.Cut(address, "@")
	return local != "" && domain != "" && len(address) <= 254 && !strings.ContainsAny(domain, "@/") &&
		!strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\x7f\ufffd()<>[]:;\\,\"", r) })
}

// parseAddresses reads a list of plain addresses, and puts them in lower case.
func parseAddresses(field string) ([]*mail.Address, error) {
	if strings.TrimSpace(field) == "" {
		return nil, nil
	}
	list, err := addressParser.ParseList(strings.ToValidUTF8(field, "\ufffd"))
	for _, a := range list {
		if a.Address = lower(a.Address); !isPlain(a.Address) {
			return nil, errMalformed
		}
	}
	return list, err
}

// messageIDs finds what a field holds in angle brackets. It is laxer than the
// standard, as mail programs are.
func messageIDs(field string) (ids []string) {
	_, field, _ = strings.Cut(field, "<")
	for opened := range strings.SplitSeq(field, "<") {
		id, _, closed := strings.Cut(opened, ">")
		if closed && id != "" && len(id) <= 248 && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' }) {
			ids = append(ids, id)
		}
	}
	return ids
}

func firstOf(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[0]
}

// oneLine makes a name or a subject valid, short and free of control characters.
func oneLine(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, "\ufffd"), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line, _ := cut(strings.Join(words, " "), 250)
	return line
}
