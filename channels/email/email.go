// Package email reads a mailbox over IMAP and answers over SMTP.
//
// A room is one thread among one set of people. Only mail whose sender the
// receiving server vouches for, and that no machine sent, is passed on.
package email

import (
	"cmp"
	"context"
	"log/slog"
	"net/mail"
	"strings"
	"sync/atomic"
	"time"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
)

const realm identity.Realm = "email"

// A Channel is one mailbox.
type Channel struct {
	settings configs.Email
	log      *slog.Logger
	self     mail.Address
	receiver receiver
	imap     server
	smtp     server
	tokens   *tokens
	// poll is the time between two looks at a quiet mailbox, which are also
	// the keep-alives.
	poll time.Duration

	// asked counts each sender's mails that may be answered, and sent our mails
	// to each recipient.
	asked, sent *tally
	// deferrals counts the SMTP server's requests to wait since it last took a mail.
	deferrals atomic.Int32
	// unreadable is the mail that the IMAP server last refused. Run owns it.
	unreadable refusal
}

var (
	_ channels.Channel  = (*Channel)(nil)
	_ channels.Roster   = (*Channel)(nil)
	_ channels.Uploader = (*Channel)(nil)
	_ channels.Checker  = (*Channel)(nil)
)

// New makes a channel. It fails, with a channels.Problem, only if the settings
// name no mailbox. Run and Check report what else they lack.
func New(settings configs.Email, log *slog.Logger) (*Channel, error) {
	if settings.IMAPHost == "" || settings.IMAPUsername == "" {
		return nil, misconfigured("no mailbox is named", "set imap_host and imap_username")
	}
	self, err := parseAddresses(cmp.Or(settings.FromAddress, settings.IMAPUsername))
	if err != nil || len(self) != 1 {
		return nil, misconfigured("the bot has no address", "set from_address to one address, such as viking@example.com")
	}
	provider := providers[lower(settings.IMAPHost)]
	c := &Channel{
		settings: settings,
		log:      log,
		self:     *self[0],
		receiver: receiver{lower(cmp.Or(settings.AuthservID, provider.authservID)), settings.TrustExchangeInternal},
		tokens:   newTokens(settings, provider),
		poll:     min(time.Duration(cmp.Or(settings.PollIntervalSeconds, 30))*time.Second, 5*time.Minute),
		asked:    newTally(settings.MaxRepliesPerHour),
		sent:     newTally(settings.MaxRepliesPerHour),
	}
	c.imap, c.smtp = imapServer(settings, c.poll+30*time.Second), smtpServer(settings)
	return c, nil
}

// Traits implements channels.Channel.
func (c *Channel) Traits() channels.Traits {
	thread := channels.Pace{Every: 30 * time.Second, Burst: 10}
	return channels.Traits{
		Format:           format,
		Overall:          channels.Pace{Every: 3 * time.Second, Burst: 10}, // Microsoft takes 30 a minute
		PerGroup:         thread,
		PerDM:            thread,
		IgnoresStrangers: true,
		Letters:          true,
	}
}

// Check implements channels.Checker. It reads no mail and sends none.
func (c *Channel) Check(ctx context.Context) []channels.Problem {
	problems := c.unready()
	if !c.settings.ConsentGranted {
		return problems
	}
	if box, err := c.openMailbox(ctx); err != nil {
		problems = append(problems, c.imap.problem(err))
	} else {
		problems = append(problems, box.problems...)
		box.close()
	}
	return append(problems, c.checkSending(ctx)...)
}

// unready lists the settings without which no mail may be read.
func (c *Channel) unready() (problems []channels.Problem) {
	if !c.settings.ConsentGranted {
		problems = append(problems, errNoConsent)
	}
	if c.receiver.id == "" {
		problems = append(problems, misconfigured(
			"the receiving server is unknown, so a real sender cannot be told from a forged one",
			"set authserv_id to the name that starts the topmost Authentication-Results header of a mail in this mailbox"))
	}
	return problems
}

var errNoConsent = misconfigured("the mailbox may not be used yet", "set consent_granted to true once its owner agrees")

func misconfigured(what, fix string) channels.Problem {
	return channels.Problem{State: channels.Misconfigured, What: what, Fix: fix}
}

// lower folds only ASCII letters. Unicode's folding would turn the Kelvin sign
// into a k, and so one person's address into another's.
func lower(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
}
