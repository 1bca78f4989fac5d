package console_test

import (
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway"
	"vikingbot/gateway/access"
	"vikingbot/gateway/console"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/browsertest"
	"vikingbot/internal/standin/modeltest"
)

const home = console.Root + "agents/default/"

var markup = regexp.MustCompile(`<[^>]*>`)

type object = apptest.Object

// A site is an installation, served.
type site struct {
	*apptest.Bot
	tb  testing.TB
	url string
	// transport is nil for the network.
	transport http.RoundTripper
}

func start(tb testing.TB, model *modeltest.Server, bot object) *site {
	tb.Helper()
	return serve(tb, apptest.Start(tb, model, bot))
}

func serve(tb testing.TB, bot *apptest.Bot) *site {
	server := httptest.NewServer(bot.Handler("0.1.0"))
	tb.Cleanup(server.Close)
	return &site{bot, tb, server.URL, nil}
}

// replica is another process's view of the same installation. It runs no turn.
func (s *site) replica() *site { return serve(s.tb, apptest.Open(s.tb, s.Path)) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) write(change func(*journal.Tx) error) {
	s.tb.Helper()
	if err := s.Journal.Write(s.tb.Context(), change); err != nil {
		s.tb.Fatal(err)
	}
}

func (s *site) seat(id string) *access.Seat {
	for _, seat := range s.Guard().Seats {
		if seat.Config.ID() == id {
			return seat
		}
	}
	panic("no agent " + id)
}

func (s *site) link() string {
	return must(console.Link(s.tb.Context(), s.seat("default/default"), s.url))
}

func (s *site) key(seat string, agent identity.AgentID, role identity.Role) (secret, id string) {
	secret, key, err := access.CreateKey(s.tb.Context(), s.seat(seat).Journal, journal.Key{Agent: agent, Peer: role.String(), Role: role})
	return must(secret, err), key.ID
}

func groupRoom(name string) channels.Room {
	return channels.Room{Alias: identity.Alias{Realm: gateway.Groups, ID: name}, Name: name}
}

func session(id string) channels.Room {
	return channels.Room{Alias: identity.Alias{Realm: gateway.Sessions, ID: id}, Direct: true}
}

// say stores a message, and waits for any reply. One that starts with "@bot" mentions it.
func (s *site) say(room channels.Room, speaker, text string) identity.Message {
	s.tb.Helper()
	m := channels.Message{Room: room, Key: gateway.NewKey(), From: channels.Person{Alias: identity.Alias{Realm: gateway.Users, ID: strings.ToLower(speaker)}, Name: speaker}}
	if m.Text = text; strings.HasPrefix(text, "@bot") {
		m.Mention = "@bot"
	}
	receipt := must(s.Gateway.Submit(s.tb.Context(), gateway.Submission{Event: m}))[0]
	if receipt.Queued {
		<-receipt.Done
	}
	return must(s.Journal.Message(receipt.ID))
}

// remember stores a memory as citing a message. A personal one is its speaker's.
func (s *site) remember(from identity.Message, m identity.Memory) identity.Memory {
	s.tb.Helper()
	if m.Agent, m.Room, m.Cites, m.Time = s.Agent.ID, from.ID.Room(), []identity.MessageID{from.ID}, time.Now(); m.Type.Personal() {
		m.Peer = from.Speaker
	}
	stored := m
	s.write(func(tx *journal.Tx) (err error) {
		stored.ID, err = tx.Remember(m)
		return err
	})
	return stored
}

// browse signs in with a browser, by a link.
func (s *site) browse() *browsertest.Tab {
	s.tb.Helper()
	tab := browsertest.Open(s.tb)
	tab.Go(s.link())
	tab.Click("button", "Sign in")
	tab.Await("h1", "Overview")
	return tab
}

// A client keeps cookies and follows redirects.
type client struct {
	*site
	http *http.Client
}

func (s *site) stranger() client {
	return client{s, &http.Client{Jar: must(cookiejar.New(nil)), Transport: s.transport}}
}

func (s *site) operator() client {
	s.tb.Helper()
	c := s.stranger()
	c.post(console.Root+"login", "code", must(url.Parse(s.link())).Query().Get("code")).has("Overview")
	return c
}

func (s *site) holder(key string) client {
	s.tb.Helper()
	c := s.stranger()
	c.post(console.Root+"login", "key", key).has("Overview")
	return c
}

// at is the same client at another replica.
func (c client) at(s *site) client { return client{s, c.http} }

// A page is where a request ended.
type page struct {
	tb     testing.TB
	status int
	path   string
	// text is its source, unescaped.
	text string
}

func (c client) do(method, path string, form url.Values, header ...string) page {
	c.tb.Helper()
	if !strings.HasPrefix(path, "/") {
		path = home + path
	}
	r := must(http.NewRequest(method, c.url+path, strings.NewReader(form.Encode())))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	resp, err := c.http.Do(r)
	if err != nil {
		c.tb.Fatal(err)
	}
	defer resp.Body.Close()
	return page{c.tb, resp.StatusCode, resp.Request.URL.RequestURI(), html.UnescapeString(string(must(io.ReadAll(resp.Body))))}
}

// get takes a path from the agent's home, or from the top.
func (c client) get(path ...any) page {
	c.tb.Helper()
	return c.do(http.MethodGet, fmt.Sprint(path...), nil)
}

// post takes names and values in turn.
func (c client) post(path string, fields ...any) page {
	c.tb.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i].(string), fmt.Sprint(fields[i+1]))
	}
	return c.do(http.MethodPost, path, form)
}

// await loads a page until it holds a text.
func (c client) await(path, text string) (p page) {
	c.tb.Helper()
	standin.Await(c.tb, text, func() bool {
		time.Sleep(20 * time.Millisecond)
		p = c.get(path)
		return strings.Contains(p.text, text)
	})
	return p
}

func (p page) has(texts ...string) page {
	p.tb.Helper()
	for _, text := range texts {
		if !strings.Contains(p.text, text) {
			_, main, _ := strings.Cut(p.text, "<main")
			p.tb.Fatalf("%s (%d) lacks %q:\n%s", p.path, p.status, text, strings.Join(strings.Fields(markup.ReplaceAllString(main, " ")), " "))
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.tb.Helper()
	for _, text := range texts {
		if i := strings.Index(p.text, text); i >= 0 {
			p.tb.Errorf("%s shows %q in %q", p.path, text, p.text[max(i-150, 0):min(i+150, len(p.text))])
		}
	}
	return p
}

func (p page) is(status int) page {
	p.tb.Helper()
	if p.status != status {
		p.tb.Errorf("%s: got status %d, want %d", p.path, p.status, status)
	}
	return p
}

// handlerTransport serves requests without a socket.
type handlerTransport struct{ http.Handler }

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, r.Clone(r.Context()))
	resp := recorder.Result()
	resp.Request = r
	return resp, nil
}

// inProcess is start for a test with a clock of its own.
func inProcess(tb testing.TB) *site {
	bot := apptest.Start(tb, nil, nil)
	return &site{bot, tb, "http://localhost", handlerTransport{bot.Handler("")}}
}
