package email

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
)

type security int

const (
	startTLS security = iota
	implicitTLS
	clearText
)

// A server is how to reach, and log in to, IMAP or SMTP.
type server struct {
	// protocol is also the start of its settings' names.
	protocol           string
	host               string
	port               int
	security           security
	caFile             string
	username, password string
	// patience is how long a read or a write may stall.
	patience time.Duration
}

func imapServer(settings configs.Email, patience time.Duration) server {
	s := server{
		protocol: "imap", host: settings.IMAPHost, port: settings.IMAPPort, caFile: settings.CAFile,
		username: settings.IMAPUsername, password: settings.IMAPPassword, patience: patience,
	}
	switch {
	case settings.IMAPUseSSL:
		s.security = implicitTLS
	case isLoopback(s.host) && s.caFile == "":
		s.security = clearText
	}
	return s
}

func smtpServer(settings configs.Email) server {
	s := server{
		protocol: "smtp", host: settings.SMTPHost, port: settings.SMTPPort, caFile: settings.CAFile,
		username: cmp.Or(settings.SMTPUsername, settings.IMAPUsername), password: settings.SMTPPassword,
		patience: 5 * time.Minute,
	}
	anonymous := s.password == "" && settings.OAuthRefreshToken == ""
	switch {
	case settings.SMTPUseSSL || s.port == 465:
		s.security = implicitTLS
	case !settings.SMTPUseTLS && (isLoopback(s.host) || anonymous):
		s.security = clearText
	}
	return s
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// dial returns a connection that ends with ctx, and the settings for STARTTLS.
func (s server) dial(ctx context.Context) (net.Conn, *tls.Config, error) {
	config := &tls.Config{ServerName: s.host}
	if s.caFile != "" {
		roots, _ := x509.SystemCertPool()
		config.RootCAs = cmp.Or(roots, x509.NewCertPool())
		if pem, err := os.ReadFile(s.caFile); err != nil || !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, nil, misconfigured("no certificate can be read from "+s.caFile, "point ca_file at a PEM file")
		}
	}
	dialer := net.Dialer{Timeout: 30 * time.Second}
	socket, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(s.host, strconv.Itoa(s.port)))
	if err != nil {
		return nil, nil, err
	}
	conn := &watchedConn{socket, s.patience, context.AfterFunc(ctx, func() { _ = socket.Close() })}
	if s.security != implicitTLS {
		return conn, config, nil
	}
	secured := tls.Client(conn, config)
	if err := secured.Handshake(); err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	return secured, config, nil
}

// explain turns a failure of TLS into a Problem, and names the server in any other.
func (s server) explain(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case untrusted:
		return misconfigured("the certificate of "+s.host+" is not trusted",
			"check "+s.protocol+"_host, or set ca_file for a private authority")
	case notTLS:
		return misconfigured(fmt.Sprintf("port %d of %s does not start with TLS", s.port, s.host),
			"check "+s.protocol+"_port and "+s.protocol+"_use_ssl")
	case channels.Lasting(err):
		return err
	}
	return fmt.Errorf("%s: %w", s.protocol, err)
}

// problem describes any failure to the operator.
func (s server) problem(err error) channels.Problem {
	if problem, ok := errors.AsType[channels.Problem](err); ok {
		return problem
	}
	return misconfigured(err.Error(), fmt.Sprintf("check %[1]s_host, %[1]s_port, %[1]s_use_ssl and the firewall", s.protocol))
}

func (s server) badCredentials() channels.Problem {
	fix := fmt.Sprintf("check %[1]s_username and %[1]s_password; most providers want an app password or OAuth, "+
		"and %[1]s switched on for the mailbox", s.protocol)
	return channels.Problem{State: channels.BadCredentials, What: s.host + " refused the " + s.protocol + " login", Fix: fix}
}

// A watchedConn fails once a read or write has stalled, however long a whole
// transfer takes. The IMAP client would wait for an answer for ever.
type watchedConn struct {
	net.Conn
	patience time.Duration
	release  func() bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.patience))
	return c.Conn.Read(p)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(p)
}

func (c *watchedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
