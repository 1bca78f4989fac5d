// Package emailtest is a mail provider on loopback: IMAP and SMTP over TLS, and
// an OAuth 2 token endpoint.
//
// Mail fits standin.Platform loosely:
//   - A group is a thread among its members, with the bot in Cc, where it never
//     speaks. A mention puts the bot in To and adds no text.
//   - Every group is private, and nobody is a member of a workspace.
//   - Nobody joins or leaves, since other recipients make another room. There are
//     no edits, deletions, thumbs, drafts, pings or previews.
//   - Mail said before the bot's first connection is not heard.
//   - SMTP takes no idempotency key, so a mail sent twice is two posts.
//   - Throttle cannot tell the bot how long to wait.
package emailtest

import (
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"vikingbot/identity"
	"vikingbot/internal/standin"
)

// The bot's account, and the name under which the provider vouches for senders.
const (
	Address      = "viking@example.com"
	Password     = "mailbox-password"
	ClientID     = "viking-client"
	RefreshToken = "refresh-token"
	AuthservID   = "mx.example.com"

	accessToken = "access-token"
)

// A Server is a provider with one account.
type Server struct {
	standin.Clerk
	// TokenURL exchanges RefreshToken for a token that IMAP and SMTP accept.
	TokenURL string
	// StartTLSPort is IMAP with STARTTLS. Settled, Drop and Silence do not cover it.
	StartTLSPort int
	// SMTPSPort is SMTP with implicit TLS.
	SMTPSPort int
	// HidesIdle keeps IDLE from later connections. They never count as Settled.
	HidesIdle atomic.Bool

	tb                 testing.TB
	certificate        certificate
	imapPort, smtpPort int
	mailbox            string
	appended           broadcast

	delivery  sync.Mutex // orders changes to the mailbox; taken before mu
	postman   *imapclient.Client
	delivered []delivered

	mu         sync.Mutex
	lastUID    imap.UID
	links      map[*link]bool
	names      map[string]string // by address
	threads    map[identity.Alias]thread
	keys       map[string]identity.MessageKey // by Message-ID
	serial     int
	posts      map[identity.Alias][]standin.Post
	sent       []Sent
	refusals   map[string]error
	unreadable imap.UID
}

var _ standin.Platform = (*Server)(nil)

// Start serves a mailbox from memory until the test ends.
func Start(tb testing.TB) *Server {
	s := newServer(tb, "INBOX")
	s.open(s.serveMemory())
	return s
}

func newServer(tb testing.TB, mailbox string) *Server {
	return &Server{
		tb:          tb,
		certificate: newCertificate(tb),
		mailbox:     mailbox,
		links:       map[*link]bool{},
		names:       map[string]string{},
		threads:     map[identity.Alias]thread{},
		keys:        map[string]identity.MessageKey{},
		posts:       map[identity.Alias][]standin.Post{},
		refusals:    map[string]error{},
	}
}

// open puts the provider's other services around an IMAP server.
func (s *Server) open(store *net.TCPAddr) {
	postman, err := imapclient.DialInsecure(store.String(), nil)
	standin.Must(s.tb, err)
	s.tb.Cleanup(func() { _ = postman.Close() })
	standin.Must(s.tb, postman.Login(Address, Password).Wait())
	standin.Must(s.tb, postman.Create(s.mailbox, nil).Wait())
	s.postman, s.StartTLSPort = postman, store.Port
	s.serveFront(store)
	s.serveSMTP()
	s.serveTokens()
}

// Settings implements standin.Platform.
func (s *Server) Settings() string {
	return string(standin.JSON(map[string]any{
		"type": "email", "consent_granted": true, "authserv_id": AuthservID, "ca_file": s.certificate.file,
		"imap_host": "127.0.0.1", "imap_port": s.imapPort, "imap_username": Address, "imap_password": Password,
		"imap_mailbox": s.mailbox,
		"smtp_host":    "127.0.0.1", "smtp_port": s.smtpPort, "smtp_username": Address, "smtp_password": Password,
	}))
}

// listen opens a loopback port, with implicit TLS if config is set.
func listen(tb testing.TB, config *tls.Config) (net.Listener, *net.TCPAddr) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	standin.Must(tb, err)
	tb.Cleanup(func() { _ = l.Close() })
	if config != nil {
		return tls.NewListener(l, config), l.Addr().(*net.TCPAddr)
	}
	return l, l.Addr().(*net.TCPAddr)
}
