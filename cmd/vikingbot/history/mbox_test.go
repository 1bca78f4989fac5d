package history_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin/emailtest"
)

const vouched = "Authentication-Results: " + emailtest.AuthservID + "; dmarc=pass header.from=example.com\n"

func mail(fields string, day int, to, body string) string {
	return fmt.Sprintf("%sFrom: Maya <maya@example.com>\nTo: %s\nSubject: Re: Plans\nDate: %d Nov 2023 09:00:00 +0000\n"+
		"Message-ID: <%d@example.com>\nReferences: <root@example.com>\n\n%s\n", fields, to, day, day, body)
}

func mbox(separator string, mails ...string) (text string) {
	for _, m := range mails {
		text += separator + "\n" + strings.ReplaceAll(m, "\nFrom ", "\n>From ") + "\n"
	}
	return text
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func TestMailIsRecalledAndStoredOnce(t *testing.T) {
	s := emailtest.Start(t)
	chris, alex := s.Person("Chris"), s.Person("Alex")
	const both = "chris@example.com, " + emailtest.Address
	lisbon := mail(vouched, 2, both, "The offsite is in Lisbon.\nFrom Monday on.")
	mails := []string{
		lisbon, mail(vouched, 1, both, "First"),
		mail("", 3, both, "offsite forgery"),
		mail(strings.Replace(vouched, "pass", "fail", 1), 4, both, "offsite forgery"),
		mail(vouched+"List-Id: <news.example.com>\n", 5, both, "offsite news"),
		mail("X-Gmail-Labels: Spam,Unread\n"+vouched, 6, both, "offsite spam"),
		mail("X-Mozilla-Status: 0009\n"+vouched, 7, both, "offsite deleted"),
		mail(vouched, 8, "undisclosed-recipients:;", "offsite in secret"),
	}
	leftOut := map[string]int{
		"there is no Authentication-Results from mx.example.com": 1, "the sender is not authenticated": 1,
		"it is automatic: List-Id": 1, "it is spam, a draft or deleted": 2, "it does not show who received it": 1,
	}
	r := open(t, s, nil)
	r.connect()
	tally := r.load(file(t, "All mail.mbox", crlf(mbox("From 1782@xxx Thu Nov 02 09:00:00 +0000 2023", mails...))))
	wantTally(t, tally, 2, 0, leftOut)
	wantTally(t, r.load(file(t, "Inbox", mbox("From - Thu Nov  2 09:00:00 2023", mails...))), 0, 2, leftOut)

	var thread identity.Room
	for id := range tally.Rooms {
		thread, _ = r.Journal.RoomByID(id)
	}
	s.Deliver([]byte(crlf(lisbon)), time.Unix(longAgo, 0))
	s.Deliver([]byte(crlf(mail(vouched, 9, both, "Last"))), time.Unix(longAgo, 0))
	r.settle()
	var texts []string
	for _, m := range r.stored(thread.Alias) {
		texts = append(texts, m.Text)
	}
	if got := strings.Join(texts, "|"); got != "First|The offsite is in Lisbon.\nFrom Monday on.|Last" || len(s.Sent()) > 0 {
		t.Errorf("the thread holds %q, and %d mails went out", got, len(s.Sent()))
	}
	wantAll(t, r.ask(s.DM(chris), chris, "Where is the offsite?"), "Lisbon")
	wantNone(t, r.ask(s.DM(alex), alex, "Where is the offsite?"), "Lisbon")
	r.wantError(file(t, "one.mbox", lisbon), "not an mbox")
}

// BenchmarkMbox imports threads of five mails as Gmail files them: with a long
// header, a quoted history, and an HTML twin of the text.
func BenchmarkMbox(b *testing.B) {
	const words = "The offsite is in Lisbon in week %d, and Chris books the rooms.\nPlease say by Friday if you cannot come.\n\nMaya"
	var text strings.Builder
	for i := range b.N {
		fmt.Fprintf(&text, "From 1782@xxx Thu Nov 02 09:00:00 +0000 2023\nX-Gmail-Labels: Inbox,Opened\nDelivered-To: %[1]s\n"+
			"Received: by mx.example.com with SMTP id a%[2]d;\n        Thu, 2 Nov 2023 09:00:00 +0000 (UTC)\nReturn-Path: <maya@example.com>\n%[4]s"+
			"DKIM-Signature: v=1; a=rsa-sha256; d=example.com; s=mail;\n        b=%[5]s\nMIME-Version: 1.0\nReferences: <t%[3]d@example.com>\n"+
			"From: Maya <maya@example.com>\nDate: Thu, 2 Nov 2023 09:00:00 +0000\nMessage-ID: <%[2]d@example.com>\nSubject: Re: Plan %[3]d\n"+
			"To: Chris <chris@example.com>, %[1]s\nContent-Type: multipart/alternative; boundary=\"b\"\n\n"+
			"--b\nContent-Type: text/plain; charset=\"UTF-8\"\n\n%[6]s\n\nOn Wed, Nov 1, 2023 at 9:00 AM Chris <chris@example.com> wrote:\n\n%[7]s\n"+
			"--b\nContent-Type: text/html; charset=\"UTF-8\"\n\n<div dir=\"ltr\">%[6]s</div><blockquote>%[7]s</blockquote>\n--b--\n\n",
			emailtest.Address, i, i/5, vouched, strings.Repeat("0123456789abcdef", 20), fmt.Sprintf(words, i), strings.Repeat("> Where shall we go this year?\n", 8))
	}
	timeImport(b, emailtest.Start(b), file(b, "mail.mbox", text.String()))
}
