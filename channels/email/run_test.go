package email

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"vikingbot/channels"
	"vikingbot/channels/channeltest"
	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/emailtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// onEachServer runs a test of the IMAP side in memory and against Dovecot.
func onEachServer(t *testing.T, test func(*testing.T, *emailtest.Server)) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *emailtest.Server{"memory": emailtest.Start, "dovecot": emailtest.StartDovecot} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			test(t, server)
			if violations := server.Violations(); len(violations) > 0 {
				t.Errorf("violations: %q", violations)
			}
		})
	}
}

func wantTexts(t *testing.T, r *rig, want ...string) {
	t.Helper()
	if got := r.texts(); !slices.Equal(got, want) {
		t.Fatalf("heard %q, want %q", got, want)
	}
}

func TestMailIsHeardOnceFromTheFirstStartOn(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *emailtest.Server) {
		r := newRig(t, server)
		r.channel.poll = time.Hour // so that only IDLE can wake it
		r.Deliver(mailOf("before the bot"), time.Now())
		stop := r.connect()
		wantTexts(t, r)
		r.Deliver(mailOf("live"), time.Now())
		wantTexts(t, r, "live")
		stop()

		r.Deliver(mailOf("missed 1"), time.Now())
		r.Deliver(mailOf("missed 2"), time.Now())
		r.channel = newRig(t, server).channel
		r.connect()
		wantTexts(t, r, "live", "missed 1", "missed 2")
		if unseen := r.Unseen(); unseen != 1 {
			t.Errorf("%d mails are unread, want only the first", unseen)
		}
	})
}

func TestNewUIDValidityNeitherLosesNorRepeats(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *emailtest.Server) {
		r := newRig(t, server)
		dm := r.DM(r.Person("Maya"))
		say := func(text string, at time.Time) identity.MessageKey {
			return r.Say(standin.Speech{Room: dm, From: identity.Alias{Realm: realm, ID: "maya@example.com"}, Text: text, Time: at})
		}
		for range 5 {
			say("before the bot", time.Now().Add(-time.Hour))
		}
		stop := r.connect()
		stop()
		var want []identity.MessageKey
		for _, keepTimes := range []bool{true, false} {
			// The mailbox does not shrink, so only its UIDVALIDITY gives the change away.
			want = append(want, say("missed 1", time.Now()), say("missed 2", time.Now()))
			r.Rebuild(2, keepTimes)
			stop = r.connect()
			var keys []identity.MessageKey
			for _, m := range r.heard() {
				if !slices.Contains(keys, m.Key) {
					keys = append(keys, m.Key)
				}
			}
			if !slices.Equal(keys, want) {
				t.Fatalf("keepTimes %v: heard %q, want %q", keepTimes, keys, want)
			}
			stop()
		}
	})
}

func TestMailboxRestoredFromABackupIsReadAgain(t *testing.T) {
	at := resume(cursor{Validity: 7, UID: 90}.String(), 7, 40, true)
	if at.UID != 0 || at.Renumbered != 40 {
		t.Errorf("resumed at %v", at)
	}
}

func TestMailIsNotPassedOverUntilStored(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *emailtest.Server) {
		r := newRig(t, server)
		_, ended := r.sink.Connect(t, r.channel)
		full := errors.New("disk full")
		r.sink.Fail(full)
		r.Deliver(mailOf("hello"), time.Now())
		if err := <-ended; !errors.Is(err, full) || r.Unseen() != 1 {
			t.Fatalf("Run returned %v with %d unread", err, r.Unseen())
		}
		r.sink.Fail(nil)
		r.connect()
		wantTexts(t, r, "hello")
	})
}

func TestBadMailDoesNotBlockTheMailbox(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *emailtest.Server) {
		r := newRig(t, server)
		r.connect()
		r.Deliver([]byte("secret words and no header\r\n"), time.Now())
		r.Deliver(mailOf("--b\nsecret words", "Content-Type: multipart/mixed; boundary=b", "To: secret words"), time.Now())
		r.Deliver(mailOf("hello"), time.Now())
		wantTexts(t, r, "hello")
		if log := r.log.String(); strings.Count(log, "mail dropped") != 2 || strings.Contains(log, "secret") || r.Unseen() != 2 {
			t.Errorf("%d unread; log:\n%s", r.Unseen(), log)
		}
	})
}

func TestMailThatTheServerWithholdsIsRetriedThenSkipped(t *testing.T) {
	r := newRig(t, emailtest.Start(t))
	r.connect()()
	r.Deliver(mailOf("one"), time.Now())
	r.DeliverUnreadable(mailOf("two"))
	r.Deliver(mailOf("three"), time.Now())
	for range maxRefusals - 1 {
		if err := r.channel.Run(t.Context(), r.sink); !isFinal(err) {
			t.Fatalf("Run returned %v", err)
		}
	}
	r.connect()
	wantTexts(t, r, "one", "three")
}

func TestOversizedMailKeepsItsTextAndNamesItsFile(t *testing.T) {
	r := newRig(t, emailtest.Start(t))
	r.Deliver(mailOf("--b\n\nSee the film.\n--b\nContent-Type: video/mp4; name=film.mp4\n\n"+strings.Repeat("frame\n", maxText/6)+"\n--b--",
		"Content-Type: multipart/mixed; boundary=b"), time.Now())
	box, err := r.channel.openMailbox(t.Context())
	check(t, err)
	defer box.close()
	batch := []entry{{uid: 1, size: maxMail + 1}}
	check(t, box.download(batch))
	m := translated(t, r.channel, batch[0].raw)
	if len(batch[0].raw) != maxText || m.Text != "See the film." || len(m.Files) != 1 || m.Files[0].Name != "film.mp4" || m.Files[0].Data != nil {
		t.Errorf("%d bytes gave %.200v", len(batch[0].raw), m.Content)
	}
}

func TestMarkSeenOffLeavesMailUnread(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *emailtest.Server) {
		r := newRig(t, server, func(s *configs.Email) { s.MarkSeen = false })
		r.Deliver(mailOf("before the bot"), time.Now())
		r.connect()()
		r.Deliver(mailOf("hello"), time.Now())
		r.connect()
		if wantTexts(t, r, "hello"); r.Unseen() != 2 {
			t.Error("the mail was marked as read")
		}
	})
}

func TestBacklogIsStoredInOrderAndInBatches(t *testing.T) {
	r := newRig(t, emailtest.Start(t))
	r.connect()()
	var want []string
	for i := range batchMails + 10 {
		want = append(want, fmt.Sprint("mail ", i))
		r.Deliver(mailOf(want[i]), time.Now())
	}
	r.connect()
	wantTexts(t, r, want...)
	if stores := len(channeltest.Events[channels.Cursor](r.sink)); stores != 4 {
		t.Errorf("%d stores, want one for each start and each batch", stores)
	}
}

func TestPollingFindsMailWithoutIdle(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *emailtest.Server) {
		server.HidesIdle.Store(true)
		r := newRig(t, server)
		r.channel.poll = 5 * time.Millisecond
		r.connect()
		standin.Await(t, "a first poll", func() bool { return r.sink.Stats().Alive > 0 })
		r.Deliver(mailOf("hello"), time.Now())
		if heard := channeltest.Await[channels.Message](t, r.sink, 1); heard[0].Text != "hello" {
			t.Errorf("heard %+v", heard)
		}
	})
}

func TestF9QuietMailboxIsLeftAlone(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *emailtest.Server) {
		r := newRig(t, server)
		r.channel.poll = time.Millisecond
		_, ended := r.sink.Connect(t, r.channel)
		standin.Await(t, "keep-alives", func() bool { return len(ended) > 0 || r.sink.Stats().Alive >= 10 })
		if len(ended) > 0 {
			t.Fatalf("Run returned %v", <-ended)
		}
	})
}

func TestF9DeadSocketIsNoticed(t *testing.T) {
	t.Parallel()
	r := newRig(t, emailtest.Start(t))
	r.channel.poll, r.channel.imap.patience = time.Millisecond, 500*time.Millisecond
	_, ended := r.sink.Run(t, r.channel)
	standin.Await(t, "a keep-alive", func() bool {
		if len(ended) > 0 { // a loaded machine outlasted the patience
			_, ended = r.sink.Run(t, r.channel)
		}
		return r.sink.Stats().Alive > 0
	})
	r.Silence()
	standin.Await(t, "Run to end", func() bool { return len(ended) > 0 })
	if err := <-ended; err == nil || channels.Lasting(err) {
		t.Errorf("Run returned %v", err)
	}
}

func TestDroppedSocketEndsRun(t *testing.T) {
	r := newRig(t, emailtest.Start(t))
	r.channel.poll = time.Hour
	_, ended := r.sink.Connect(t, r.channel)
	r.heard()
	r.Drop()
	standin.Await(t, "Run to end", func() bool { return len(ended) > 0 })
	if err := <-ended; err == nil {
		t.Error("Run returned no error")
	}
}

func useOAuth(server *emailtest.Server) func(*configs.Email) {
	return func(s *configs.Email) {
		s.IMAPPassword, s.SMTPPassword = "", ""
		s.OAuthClientID, s.OAuthRefreshToken, s.OAuthTokenURL = emailtest.ClientID, emailtest.RefreshToken, server.TokenURL
	}
}

func TestWaysOfConnecting(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *emailtest.Server) {
		for name, change := range map[string]func(*configs.Email){
			"XOAUTH2":       useOAuth(server),
			"IMAP STARTTLS": func(s *configs.Email) { s.IMAPUseSSL, s.IMAPPort = false, server.StartTLSPort },
			"SMTPS":         func(s *configs.Email) { s.SMTPUseSSL, s.SMTPPort = true, server.SMTPSPort },
		} {
			if problems := newRig(t, server, change).channel.Check(t.Context()); len(problems) > 0 {
				t.Errorf("%s: %v", name, problems)
			}
		}
	})
}

func TestCredentialsNeverLeaveTheMachineInClear(t *testing.T) {
	c := offline(t, func(s *configs.Email) {
		s.IMAPHost, s.SMTPHost, s.SMTPPassword = "imap.example.com", "smtp.example.com", "x"
		s.IMAPUseSSL, s.SMTPUseTLS = false, false
	})
	if c.imap.security != startTLS || c.smtp.security != startTLS {
		t.Errorf("IMAP has security %d, and SMTP %d", c.imap.security, c.smtp.security)
	}
}

func TestF8EachFaultIsNamedWithItsSetting(t *testing.T) {
	server := emailtest.Start(t)
	for _, test := range []struct {
		setting string
		state   channels.State
		// reads is set if mail is still read.
		reads  bool
		change func(*configs.Email)
	}{
		{"consent_granted", channels.Misconfigured, false, func(s *configs.Email) { s.ConsentGranted = false }},
		{"authserv_id", channels.Misconfigured, false, func(s *configs.Email) { s.AuthservID = "" }},
		{"imap_password", channels.BadCredentials, false, func(s *configs.Email) { s.IMAPPassword = "wrong-secret" }},
		{"imap_mailbox", channels.Misconfigured, false, func(s *configs.Email) { s.IMAPMailbox = "Nowhere" }},
		{"imap_use_ssl", channels.Misconfigured, false, func(s *configs.Email) { s.IMAPPort = server.StartTLSPort }},
		{"ca_file", channels.Misconfigured, false, func(s *configs.Email) { s.CAFile = "" }},
		{"ca_file", channels.Misconfigured, false, func(s *configs.Email) { s.CAFile = os.DevNull }},
		{"oauth_refresh_token", channels.BadCredentials, false, func(s *configs.Email) { useOAuth(server)(s); s.OAuthRefreshToken = "wrong-secret" }},
		{"oauth_token_url", channels.Misconfigured, false, func(s *configs.Email) { useOAuth(server)(s); s.OAuthTokenURL = "" }},
		{"IMAP.AccessAsUser.All", channels.BadCredentials, false, func(s *configs.Email) { useOAuth(server)(s); s.IMAPUsername = "other@example.com" }},
		{"SMTP.Send", channels.BadCredentials, true, func(s *configs.Email) { useOAuth(server)(s); s.SMTPUsername = "other@example.com" }},
		{"smtp_host", channels.Misconfigured, true, func(s *configs.Email) { s.SMTPHost = "" }},
		{"smtp_password", channels.BadCredentials, true, func(s *configs.Email) { s.SMTPPassword = "wrong-secret" }},
		{"smtp_password", channels.BadCredentials, true, func(s *configs.Email) { s.SMTPPassword = "" }},
		{"from_address", channels.MissingPermission, true, func(s *configs.Email) { s.FromAddress = "Boss <boss@example.com>" }},
	} {
		t.Run(test.setting, func(t *testing.T) {
			r := newRig(t, server, test.change)
			problems := r.channel.Check(t.Context())
			if len(problems) == 0 || strings.Contains(fmt.Sprint(problems), "wrong-secret") {
				t.Fatalf("Check found %v", problems)
			}
			wantProblem(t, problems[0], test.state, test.setting)
			if !test.reads {
				wantProblem(t, r.channel.Run(t.Context(), r.sink), test.state, test.setting)
				return
			}
			r.connect()
			if got := r.sink.Stats().Problems; !slices.Equal(got, problems) {
				t.Errorf("connected with %v, want %v", got, problems)
			}
		})
	}
	if len(server.Sent()) > 0 {
		t.Error("a check sent mail")
	}
}
