package email

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"vikingbot/channels"
)

// A step is a part of an SMTP session, which decides what a refusal means.
type step string

const (
	atGreeting  step = "connection"
	atLogin     step = "login"
	atSender    step = "sender"
	atRecipient step = "recipient"
	atData      step = "mail"
)

// submit hands one mail to the SMTP server.
func (c *Channel) submit(ctx context.Context, recipients []string, text []byte) error {
	client, err := c.openEnvelope(ctx, recipients)
	if err != nil {
		return err
	}
	defer client.Close()
	w, err := client.Data()
	// In pieces, since each write has its own deadline.
	for piece := range slices.Chunk(text, 64<<10) {
		if err == nil {
			_, err = w.Write(piece)
		}
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		return c.smtpError(atData, err)
	}
	c.deferrals.Store(0)
	quit(client)
	return nil
}

// checkSending goes through the steps of a mail to the bot itself, short of sending it.
func (c *Channel) checkSending(ctx context.Context) []channels.Problem {
	if !c.settings.AutoReplyEnabled {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	client, err := c.openEnvelope(ctx, []string{c.self.Address})
	if err == nil {
		quit(client)
		return nil
	}
	if _, busy := errors.AsType[*channels.RateLimit](err); busy {
		return nil
	}
	problem := c.smtp.problem(err)
	problem.What = "no reply can be sent: " + problem.What
	return []channels.Problem{problem}
}

// quit ends a session politely, but does not wait long for that.
func quit(client *smtp.Client) {
	defer time.AfterFunc(5*time.Second, func() { _ = client.Close() }).Stop()
	if client.Quit() != nil {
		_ = client.Close()
	}
}

// openEnvelope takes a new session as far as the mail's text.
func (c *Channel) openEnvelope(ctx context.Context, recipients []string) (*smtp.Client, error) {
	if c.smtp.host == "" {
		return nil, misconfigured("there is no SMTP server", "set smtp_host, or set auto_reply_enabled to false")
	}
	conn, config, err := c.smtp.dial(ctx)
	if err != nil {
		return nil, c.smtp.explain(err)
	}
	client := smtp.NewClient(conn)
	if c.smtp.security == startTLS {
		client, err = smtp.NewClientStartTLS(conn, config)
	}
	if err == nil {
		err = client.Hello("localhost") // and not the machine's name
	}
	if err != nil {
		err = c.smtpError(atGreeting, err)
	} else if err = c.authenticate(ctx, client); err == nil {
		err = c.address(client, recipients)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return client, nil
}

func (c *Channel) authenticate(ctx context.Context, client *smtp.Client) (err error) {
	var exchange sasl.Client
	switch {
	case c.smtp.password != "" && client.SupportsAuth(sasl.Plain):
		exchange = sasl.NewPlainClient("", c.smtp.username, c.smtp.password)
	case c.smtp.password != "":
		exchange = sasl.NewLoginClient(c.smtp.username, c.smtp.password)
	case c.tokens == nil:
		return nil
	default:
		if exchange, err = c.tokens.login(ctx, c.smtp.username); err != nil {
			return err
		}
	}
	return c.smtpError(atLogin, client.Auth(exchange))
}

// address names the sender and recipients. One who has left does not keep the
// mail from the others.
func (c *Channel) address(client *smtp.Client, recipients []string) error {
	international := strings.ContainsFunc(c.self.Address+strings.Join(recipients, ""), func(r rune) bool { return r > unicode.MaxASCII })
	supported, _ := client.Extension("SMTPUTF8")
	if err := client.Mail(c.self.Address, &smtp.MailOptions{UTF8: international && supported}); err != nil {
		return c.smtpError(atSender, err)
	}
	var refusals []error
	for _, recipient := range recipients {
		err := c.smtpError(atRecipient, client.Rcpt(recipient, nil))
		if channels.Lasting(err) {
			c.log.Warn("recipient refused", "address", recipient, "error", err)
			refusals = append(refusals, err)
		} else if err != nil {
			return err
		}
	}
	if len(refusals) == len(recipients) {
		return cmp.Or(refusals...)
	}
	return nil
}

// Enhanced status codes (RFC 3463) with a meaning of their own.
var (
	gmailQuota = smtp.EnhancedCode{5, 4, 5}
	// sendAsDenied is Exchange's refusal of a From that is not the account's.
	sendAsDenied = []smtp.EnhancedCode{{5, 2, 252}, {5, 7, 60}}
)

// smtpError says what the gateway should make of err. It keeps a reply's codes
// but not its text, which may quote the mail.
func (c *Channel) smtpError(at step, err error) error {
	reply, ok := errors.AsType[*smtp.SMTPError](err)
	if err == nil {
		return nil
	} else if !ok {
		return c.smtp.explain(err)
	}
	code := reply.EnhancedCode
	what := fmt.Sprintf("%s refused the %s (%d %d.%d.%d)", c.smtp.host, at, reply.Code, code[0], code[1], code[2])
	switch {
	case reply.Temporary():
		// SMTP names no time, so the wait doubles from a second to about eight minutes.
		return &channels.RateLimit{Wait: time.Second << min(c.deferrals.Add(1)-1, 9), Global: at != atRecipient}
	case code == gmailQuota:
		return &channels.RateLimit{Wait: time.Hour, Global: true}
	case at == atLogin && c.smtp.password == "":
		return c.tokens.refusedBy(c.smtp)
	case at == atLogin || reply.Code == 530:
		return c.smtp.badCredentials()
	case at == atGreeting:
		return misconfigured(what, "check smtp_host and smtp_port, and that this machine may use them")
	// Postfix keeps its refusal of a sender until the recipients are named.
	case at == atSender || at == atRecipient && reply.Code == 553 && code[1] == 7 || slices.Contains(sendAsDenied, code):
		return channels.Problem{State: channels.MissingPermission, What: what, Fix: "let smtp_username send as " + c.self.Address + ", or change from_address"}
	}
	return fmt.Errorf("%w: %s", channels.ErrRefused, what)
}
