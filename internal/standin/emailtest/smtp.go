package emailtest

import (
	"crypto/tls"
	"io"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

var errThrottled = &smtp.SMTPError{Code: 451, EnhancedCode: smtp.EnhancedCode{4, 7, 0}, Message: "Slow down"}

func (s *Server) serveSMTP() {
	serve := func(implicit *tls.Config) (port int) {
		server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
			return &smtpSession{server: s}, nil
		}))
		server.Domain, server.TLSConfig, server.ErrorLog = AuthservID, s.certificate.config, quiet
		server.MaxMessageBytes, server.MaxRecipients = 35<<20, 100
		l, address := listen(s.tb, implicit)
		go func() { _ = server.Serve(l) }()
		s.tb.Cleanup(func() { _ = server.Close() })
		return address.Port
	}
	s.smtpPort, s.SMTPSPort = serve(nil), serve(s.certificate.config)
}

// Refuse makes SMTP answer a recipient with this code and enhanced code.
func (s *Server) Refuse(recipient string, code int, enhanced smtp.EnhancedCode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[recipient] = &smtp.SMTPError{Code: code, EnhancedCode: enhanced, Message: "Not accepted"}
}

type smtpSession struct {
	server            *Server
	loggedIn          bool
	offered, accepted []string
}

func (*smtpSession) AuthMechanisms() []string { return []string{sasl.Plain, "XOAUTH2"} }

func (m *smtpSession) Auth(mechanism string) (sasl.Server, error) {
	accept := func() { m.loggedIn = true }
	switch mechanism {
	case "XOAUTH2":
		return &xoauth2{accept: accept, refusal: smtp.ErrAuthFailed}, nil
	case sasl.Plain:
		return sasl.NewPlainServer(func(_, username, password string) error {
			if username != Address || password != Password {
				return smtp.ErrAuthFailed
			}
			accept()
			return nil
		}), nil
	}
	return nil, smtp.ErrAuthUnknownMechanism
}

func (m *smtpSession) Mail(from string, _ *smtp.MailOptions) error {
	switch {
	case !m.loggedIn:
		return &smtp.SMTPError{Code: 530, EnhancedCode: smtp.EnhancedCode{5, 7, 0}, Message: "Authentication required"}
	case from != Address:
		return &smtp.SMTPError{Code: 553, EnhancedCode: smtp.EnhancedCode{5, 7, 1}, Message: "Sender address not owned"}
	case m.server.Throttled() > 0:
		return errThrottled
	}
	return nil
}

func (m *smtpSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	m.server.mu.Lock()
	defer m.server.mu.Unlock()
	m.offered = append(m.offered, to)
	if err := m.server.refusals[to]; err != nil {
		return err
	}
	m.accepted = append(m.accepted, to)
	return nil
}

func (m *smtpSession) Data(r io.Reader) error {
	raw, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	sent, err := inspect(raw, m.offered)
	if err != nil {
		m.server.Violate("%v", err)
		return &smtp.SMTPError{Code: 550, EnhancedCode: smtp.EnhancedCode{5, 6, 0}, Message: err.Error()}
	}
	sent.Recipients = m.accepted
	m.server.post(sent, m.offered)
	return nil
}

func (m *smtpSession) Reset()      { m.offered, m.accepted = nil, nil }
func (*smtpSession) Logout() error { return nil }
