package email

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"vikingbot/channels"
	"vikingbot/channels/markup/markuptest"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/standin"
)

func TestStandInAndAdapterAgree(t *testing.T) {
	r := connected(t)
	maya, chris := r.Person("Maya"), r.Person("克里斯")
	group, dm := r.Group("Démo", true, maya, chris), r.DM(maya)
	file := identity.File{Name: "计划.pdf", Type: "application/pdf", Size: 3, Data: []byte{0, 1, 255}}
	keys := []identity.MessageKey{
		r.Say(standin.Speech{Room: group, From: maya, Text: "Moved to Friday.", Files: []identity.File{file}}),
		r.Say(standin.Speech{Room: group, From: chris, Text: "When?", Mention: true}),
		r.Say(standin.Speech{Room: dm, From: maya, Text: "Hello"}),
	}
	r.Redeliver()
	heard := r.heard()
	for i, want := range []channels.Message{
		{Key: keys[0], Room: channels.Room{Alias: group, Name: "Démo", Audience: identity.Audience{Makeup: identity.WithOutsiders}}, From: channels.Person{Alias: maya, Name: "Maya"},
			Content: identity.Content{Text: "Moved to Friday.", Files: []identity.File{file}}, Passive: true},
		{Key: keys[1], Room: channels.Room{Alias: group, Name: "Démo", Audience: identity.Audience{Makeup: identity.WithOutsiders}}, From: channels.Person{Alias: chris, Name: "克里斯"},
			Content: identity.Content{Text: "When?"}, ToBot: true},
		{Key: keys[2], Room: channels.Room{Alias: dm, Name: "Hello", Direct: true}, From: channels.Person{Alias: maya, Name: "Maya"},
			Content: identity.Content{Text: "Hello"}, ToBot: true},
	} {
		if want.Time, want.Route = heard[i].Time, heard[i].Route; !reflect.DeepEqual(heard[i], want) {
			t.Errorf("heard %+v\nwant  %+v", heard[i], want)
		}
	}
	if heard[3].Key != keys[2] {
		t.Errorf("a repeat has key %s, want %s", heard[3].Key, keys[2])
	}

	post, err := r.answer(heard[1], "n1", "On **Friday**.")
	check(t, err)
	post.Nonce = "n2"
	_, err = r.channel.Upload(t.Context(), post, file)
	check(t, err)
	posts := r.Posts(group)
	file.Size = 0
	if len(posts) != 2 || posts[0].Text != "On Friday." || posts[0].Under != keys[1] || !reflect.DeepEqual(posts[1].Files, []identity.File{file}) {
		t.Fatalf("posts: %+v", posts)
	}
	r.Say(standin.Speech{Room: group, From: maya, Text: "Thanks", ReplyTo: posts[0].Key})
	if m := r.heard()[4]; !m.ToBot || m.Passive || m.ReplyTo != posts[0].Key || m.Room.Alias != group {
		t.Errorf("an answer to the bot, with the bot in Cc: %+v", m)
	}
}

func TestReplyGoesToTheRoomAndIsMarkedAutomatic(t *testing.T) {
	r := connected(t)
	m := r.receive(mailOf("When?", "Subject: Plans", "Message-ID: <q@example.com>", "Cc: Chris@Example.com, viking+notes@example.com",
		"Reply-To: thief@example.net", "Sender: thief@example.net", "Bcc: boss@example.com"))
	for _, nonce := range []string{"n1", "n1", "n2"} {
		_, err := r.answer(m, nonce, "On **Friday** <b>")
		check(t, err)
	}
	all := r.Sent()
	sent := all[0]
	if want := []string{"maya@example.com", "chris@example.com"}; !slices.Equal(sent.Recipients, want) {
		t.Errorf("sent to %q, want %q", sent.Recipients, want)
	}
	for name, want := range map[string]string{
		"Subject": "Re: Plans", "In-Reply-To": "<q@example.com>", "References": "<root@example.com> <q@example.com>",
		"Auto-Submitted": "auto-replied", "X-Auto-Response-Suppress": "All",
	} {
		if got := sent.Header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if sent.Text != "On Friday <b>" || !strings.Contains(sent.HTML, "<p>On <b>Friday</b> &lt;b&gt;</p>") {
		t.Errorf("text %q, HTML %q", sent.Text, sent.HTML)
	}
	id := sent.Header.Get("Message-Id")
	if !strings.HasSuffix(id, "@example.com>") || id != all[1].Header.Get("Message-Id") || id == all[2].Header.Get("Message-Id") {
		t.Errorf("Message-ID %s does not follow the nonce and the bot's domain", id)
	}
	if next := r.receive(mailOf("Thanks", "References:", "In-Reply-To: "+id, "Cc: chris@example.com")); next.Room.Alias != m.Room.Alias {
		t.Errorf("an answer without References is in %s, want %s", next.Room.Alias, m.Room.Alias)
	}
}

func TestRouteOfAnotherRoomIsRefused(t *testing.T) {
	r := connected(t)
	private, shared := r.receive(mailOf("one")), r.receive(mailOf("two", "Cc: chris@example.com"))
	for _, private.Route = range []string{shared.Route, ""} {
		if _, err := r.answer(private, "n", "A secret"); !errors.Is(err, channels.ErrRefused) || len(r.Sent()) > 0 {
			t.Errorf("route %q: %v", private.Route, err)
		}
	}
}

func TestHeadersCannotBeInjected(t *testing.T) {
	r := connected(t)
	const injection = "=?utf-8?q?x=0D=0ABcc:_thief@example.net=0D=0A=0D=0A?="
	m := r.receive(mailOf("Hello", "Subject: "+injection+strings.Repeat("会", 300), "Message-ID: <a\rBcc: thief@example.net>",
		"References: "+strings.Repeat("<"+strings.Repeat("r", 200)+"@x>\r\n ", 100)+"<z@x>"))
	post, err := r.answer(m, "n\r\nBcc: thief@example.net", "One\n.\nQUIT")
	check(t, err)
	_, err = r.channel.Upload(t.Context(), post, identity.File{
		Name: "a\r\nBcc: thief@example.net" + strings.Repeat("𝒳", 300), Type: "text/plain\r\nBcc: thief@example.net", Data: []byte("x")})
	check(t, err)
	for _, sent := range r.Sent() {
		if sent.Header.Has("Bcc") || !slices.Equal(sent.Recipients, []string{"maya@example.com"}) {
			t.Errorf("sent to %q with %v", sent.Recipients, sent.Header.Map())
		}
	}
	if sent := r.Sent(); len(sent) != 2 || !strings.HasSuffix(sent[0].Text, "\n.\nQUIT") {
		t.Errorf("sent %+v", sent)
	}
}

func TestSMTPRefusals(t *testing.T) {
	r := connected(t)
	m := r.receive(mailOf("When?", "Cc: chris@example.com"))
	send := func() error { _, err := r.answer(m, "n", "Friday"); return err }

	r.Throttle(time.Hour)
	for _, want := range []time.Duration{time.Second, 2 * time.Second} {
		if limit, ok := errors.AsType[*channels.RateLimit](send()); !ok || *limit != (channels.RateLimit{Wait: want, Global: true}) {
			t.Errorf("throttled: %+v, want a wait of %s", limit, want)
		}
	}
	r.Throttle(0)

	r.Refuse("chris@example.com", 450, smtp.EnhancedCode{4, 2, 1})
	if limit, ok := errors.AsType[*channels.RateLimit](send()); !ok || limit.Global || len(r.Sent()) > 0 {
		t.Errorf("one recipient deferred: %+v, %d sent", limit, len(r.Sent()))
	}
	r.Refuse("chris@example.com", 550, smtp.EnhancedCode{5, 1, 1})
	if err := send(); err != nil || !slices.Equal(r.Sent()[0].Recipients, []string{"maya@example.com"}) {
		t.Errorf("one recipient gone: %v", err)
	}
	r.Refuse("maya@example.com", 550, smtp.EnhancedCode{5, 1, 1})
	if err := send(); !errors.Is(err, channels.ErrRefused) {
		t.Errorf("all recipients gone: %v", err)
	}
	r.Refuse("maya@example.com", 553, smtp.EnhancedCode{5, 7, 1})
	wantProblem(t, send(), channels.MissingPermission, "from_address")
}

func TestF33RepliesToOneAddressAreCappedAcrossThreads(t *testing.T) {
	r := connected(t, func(s *configs.Email) { s.MaxRepliesPerHour = 2 })
	ask := func(from, thread string, fields ...string) channels.Message {
		return r.receive(mailOf("When?", append(fields, "From: "+from+"@example.com", "References: <"+thread+"@x>")...))
	}
	for i := range 3 {
		ask("stranger", fmt.Sprint("s", i), "Cc: maya@example.com") // never answered, so nothing to Maya
	}
	first, second, third := ask("maya", "1"), ask("maya", "2"), ask("maya", "3")
	if again := ask("maya", "1"); first.Passive || second.Passive || again.Passive || !third.Passive {
		t.Fatalf("passive: %v, %v, %v, and the first again %v", first.Passive, second.Passive, third.Passive, again.Passive)
	}
	for _, nonce := range []string{"n1", "n2"} {
		_, err := r.answer(first, nonce, "Friday")
		check(t, err)
	}
	if !ask("chris", "4", "Cc: maya@example.com").Passive || ask("chris", "5").Passive {
		t.Error("the cap does not follow the recipient")
	}
	_, err := r.answer(second, "n3", "Friday")
	if limit, ok := errors.AsType[*channels.RateLimit](err); !ok || limit.Wait < 50*time.Minute || limit.Global {
		t.Errorf("a reply past the cap: %v", err)
	}
}

func TestCapLastsAnHour(t *testing.T) {
	counts, start := newTally(1), time.Now()
	counts.admit("a", "1", start)
	later := start.Add(time.Hour)
	if counts.admit("a", "2", later.Add(-time.Second)) || counts.wait([]string{"a"}, later) != 0 || !counts.admit("a", "3", later) {
		t.Error("the cap does not end after exactly an hour")
	}
}

func TestAutoReplyOffOnlyListens(t *testing.T) {
	r := connected(t, func(s *configs.Email) { s.AutoReplyEnabled, s.SMTPHost = false, "" })
	m := r.receive(mailOf("When?"))
	if _, err := r.answer(m, "n", "Friday"); !m.Passive || !errors.Is(err, channels.ErrRefused) || len(r.sink.Stats().Problems) > 0 {
		t.Errorf("passive %v, error %v, problems %v", m.Passive, err, r.sink.Stats().Problems)
	}
}

func TestFormat(t *testing.T) {
	allowed := strings.Fields("p b i s code pre a h2 h3 h4 h5 h6 blockquote ul ol li table tr th td br hr")
	markuptest.Check(t, format, func(text string) (string, error) {
		decoder := xml.NewDecoder(strings.NewReader(strings.NewReplacer("<br>", "<br/>", "<hr>", "<hr/>").Replace(text)))
		for seen := (&strings.Builder{}); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				return seen.String(), nil
			} else if err != nil {
				return "", err
			}
			switch token := token.(type) {
			case xml.CharData:
				seen.Write(token)
			case xml.StartElement:
				if !slices.Contains(allowed, token.Name.Local) || token.Name.Local == "a" && strings.HasPrefix(token.Attr[0].Value, "javascript:") {
					return "", fmt.Errorf("live markup: %v", token)
				}
			}
		}
	})
}
