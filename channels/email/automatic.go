package email

import (
	"slices"
	"strings"

	"github.com/emersion/go-message/mail"

	"vikingbot/internal/lazy"
)

var (
	machineFields = []string{
		"List-Id", "List-Post", "List-Unsubscribe", "Mailing-List",
		"X-Autoreply", "X-Autorespond", "X-Failed-Recipients", "X-Ms-Exchange-Inbox-Rules-Loop",
	}
	machineSender = lazy.Regexp(`^(mailer-daemon|postmaster|bounces?)[@+_.-]|^([^@]*[+_.-])?(no|do[_.-]?not)[_.-]?reply[@+_.\d-]|-bounces[@+]`)
	// machineSubject is for responders that set no field. It asks for the colon that they add.
	machineSubject = lazy.Regexp(`(?i)^(automatic reply|auto[- ]?(reply|response)|out of office auto[- ]?reply|undeliverable|` +
		`automatische antwort|réponse automatique|respuesta automática|自动回复|自動回覆) ?[:：]`)
)

// automatic names the sign that a machine sent a mail, or returns "".
func automatic(header mail.Header, from []*mail.Address) (sign string) {
	word := func(field string) string {
		value := header.Get(field) + " "
		return lower(value[:strings.IndexAny(value, " ;(")])
	}
	subject, _ := header.Subject()
	listed := slices.IndexFunc(machineFields, header.Has)
	switch {
	case header.Has("Auto-Submitted") && word("Auto-Submitted") != "no":
		return "Auto-Submitted"
	case header.Has("Return-Path") && strings.Trim(header.Get("Return-Path"), "<> ") == "":
		return "an empty Return-Path"
	case slices.Contains([]string{"bulk", "list", "junk", "auto_reply"}, word("Precedence")):
		return "Precedence"
	case word("Content-Type") == "multipart/report":
		return "a delivery report"
	case listed >= 0:
		return machineFields[listed]
	case slices.ContainsFunc(from, func(a *mail.Address) bool { return machineSender().MatchString(a.Address) }):
		return "a no-reply address"
	case machineSubject().MatchString(subject):
		return "an automatic reply's subject"
	}
	return ""
}
