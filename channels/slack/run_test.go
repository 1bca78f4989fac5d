package slack

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"vikingbot/channels"
	"vikingbot/channels/channeltest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/slacktest"
)

func TestNothingIsAcknowledgedUntilStored(t *testing.T) {
	r := connected(t)
	full := errors.New("disk full")
	r.sink.Fail(full)
	r.say(r.room, "keep this")
	if err := <-r.ended; !errors.Is(err, full) {
		t.Fatalf("Run returned %v", err)
	}
	r.kill()
	r.sink.Fail(nil)
	r.Fail("conversations.history", "channel_not_found") // Only redelivery can bring it.
	r.connect()
	equal(t, "heard", r.heard(), []string{"keep this"})
}

func TestDMWaitsUntilItsSpeakerIsKnown(t *testing.T) {
	r := connected(t)
	chris := r.Person("Chris")
	r.Fail("users.info", "internal_error")
	r.Say(standin.Speech{Room: r.DM(chris), From: chris, Text: "hello"})
	<-r.ended //nolint:errcheck // it ends by being cancelled
	r.kill()
	r.connect()
	for _, m := range channeltest.Await[channels.Message](t, r.sink, 1) {
		equal(t, "member", m.From.Member, true)
	}
}

func TestBackfillKeepsOrderAndFindsThreads(t *testing.T) {
	r := newRig(t)
	say := func(text string, age time.Duration, root identity.MessageKey) identity.MessageKey {
		return r.Say(standin.Speech{Room: r.room, From: r.maya, Text: text, Time: time.Now().Add(-age), ReplyTo: root})
	}
	ancient, recent := say("long before the bot", 90*24*time.Hour, ""), say("before the bot", time.Hour, "")
	r.connect()
	say("old thread", 0, ancient)
	r.settle()
	r.kill()

	want := []string{"old thread", "old thread grows", "new thread"}
	say(want[1], 0, ancient)
	say(want[2], 0, recent)
	for i := range 300 {
		want = append(want, fmt.Sprint("missed ", i))
		r.say(r.room, want[len(want)-1])
	}
	r.Fail("conversations.replies", slacktest.RateLimited)
	r.connect()
	r.say(r.room, "live")
	standin.Await(t, "the rate limit", func() bool { return r.Calls("conversations.replies") > 0 })
	r.Fail("conversations.replies", "")
	equal(t, "heard", r.heard(), append(want, "live"))
}

func TestChangesWhileDownAreFound(t *testing.T) {
	r := connected(t)
	other, abandoned, fresh := r.Group("other", false, r.maya), r.Group("abandoned", false, r.maya), r.Group("fresh", false, r.maya)
	r.Leave(fresh, bot)
	edited, deleted := r.hear(r.room).Key, r.hear(other).Key
	r.Say(standin.Speech{Room: other, From: r.maya, Text: "hello", ReplyTo: deleted})
	r.hear(abandoned)
	r.kill()

	r.Edit(r.room, edited, "goodbye")
	r.Delete(other, deleted)
	r.SetPrivate(r.room, true)
	r.Join(other, r.Guest("Gus"))
	r.Leave(abandoned, bot)
	r.say(fresh, "before the invitation")
	r.Invite(fresh, bot, r.maya)
	chris := r.Person("Chris")
	r.Say(standin.Speech{Room: r.DM(chris), From: chris, Text: "a first DM"})
	r.connect()

	described := map[identity.Alias]identity.Audience{}
	for _, change := range channeltest.Events[channels.RoomChange](r.sink) {
		described[change.Room.Alias] = change.Room.Audience
	}
	delete(described, fresh)
	equal(t, "audiences on connecting", described, map[identity.Alias]identity.Audience{
		r.room: audience(false, identity.MembersOnly), other: audience(true, identity.WithOutsiders), abandoned: {},
	})
	equal(t, "heard", r.heard()[4:], []string{"a first DM"})
	equal(t, "edit", last[channels.Edit](r).Text, "goodbye")
	equal(t, "deletion", last[channels.Deletion](r), channels.Deletion{Room: other, Key: deleted})
	equal(t, "invitation", last[channels.Invitation](r).Room.Alias, fresh)
}

func TestGapOutlivesAFailedBackfill(t *testing.T) {
	r := connected(t)
	r.kill()
	r.say(r.room, "missed")
	r.Fail("conversations.history", "internal_error")
	r.connect()
	gap := r.gap()
	r.say(r.room, "live")
	channeltest.Await[channels.Message](t, r.sink, 1)
	r.kill()

	// Hours of live events have moved the other cursor on.
	must[any](t)(nil, r.sink.Store(t.Context(), cursor(heardCursor, time.Now().Add(3*time.Hour).Unix())))
	r.connect()
	if gap == "" || r.gap() != gap {
		t.Errorf("the gap was %q and is %q", gap, r.gap())
	}
	r.Fail("conversations.history", "")
	equal(t, "heard", r.heard(), []string{"live", "missed"})
}

func TestHeardFollowsEventsFromBehind(t *testing.T) {
	r := newRig(t)
	must[any](t)(nil, r.sink.Store(t.Context(), cursor(heardCursor, 1700000000)))
	r.connect()
	began := time.Now().Unix()
	r.hear(r.room)
	heard := timeOf(must[map[string]string](t)(r.sink.Cursors(t.Context()))[heardCursor]).Unix()
	if heard < began-disorder || heard > time.Now().Unix()-disorder {
		t.Errorf("heard is %d at %d", heard, began)
	}
}

func TestRenewedSocketNeedsNoNewRun(t *testing.T) {
	r := connected(t)
	for opened := 2; opened < 4; opened++ {
		r.Disconnect("refresh_requested")
		standin.Await(t, "a new socket", func() bool { return r.sink.Stats().Alive >= opened && r.Sockets() == 2 })
		r.hear(r.room)
	}
	equal(t, "heard", len(r.heard()), 2)
	equal(t, "ended", len(r.ended), 0)

	r.Disconnect("link_disabled")
	equal[error](t, "with Socket Mode off", <-r.ended, socketModeOff)
}

func TestRunEndsWhenEventsStop(t *testing.T) {
	for want, cause := range map[string]func(*rig){
		"read the socket": func(r *rig) { r.Drop() },
		"app_uninstalled": func(r *rig) { r.Emit(`{"type":"app_uninstalled"}`) },
		"hourly limit":    func(r *rig) { r.Emit(`{"type":"app_rate_limited"}`) },
	} {
		r := connected(t)
		cause(r)
		if err := <-r.ended; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Run returned %v, want %q", err, want)
		}
	}
}

func TestF9DeadSocketEndsRun(t *testing.T) {
	r := newRig(t)
	r.channel.silence = 50 * time.Millisecond
	if _, ended := r.sink.Run(t, r.channel); !strings.Contains((<-ended).Error(), "no keep-alive") {
		t.Error("Run did not name the missed keep-alives")
	}
}

// oneConn is a listener that accepts a single connection.
type oneConn struct {
	net.Listener
	conn net.Conn
}

func (l *oneConn) Close() error { return nil }

func (l *oneConn) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func TestF9QuietSocketLastsAWeekend(t *testing.T) {
	silence := newRig(t).channel.silence
	synctest.Test(t, func(t *testing.T) {
		const pingEvery, pings = 30 * time.Second, 48 * 120
		ours, theirs := net.Pipe()
		_ = http.Serve(&oneConn{conn: theirs}, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			conn := must[*websocket.Conn](t)(new(websocket.Upgrader).Upgrade(w, req, nil))
			go conn.ReadMessage() //nolint:errcheck // It only drains pongs.
			for range pings {
				time.Sleep(pingEvery)
				_ = conn.WriteMessage(websocket.PingMessage, nil)
			}
		}))
		dialer := websocket.Dialer{NetDial: func(string, string) (net.Conn, error) { return ours, nil }}
		conn, _, err := dialer.Dial("ws://pipe", nil) //nolint:bodyclose // The connection owns it.
		k := socket{must[*websocket.Conn](t)(conn, err), silence}

		began, alive := time.Now(), 0
		err = k.read(t.Context(), func() { alive++ }, nil)
		equal(t, "keep-alives", alive, pings)
		equal(t, "lifetime", time.Since(began), pings*pingEvery+silence)
		equal(t, "error", err.Error(), "no keep-alive from Slack for 45s")
	})
}

func TestTwoLoginsAtOnce(t *testing.T) {
	a, b := connected(t), connected(t)
	a.say(a.room, "to a")
	b.say(b.room, "to b")
	equal(t, "heard", [][]string{a.heard(), b.heard()}, [][]string{{"to a"}, {"to b"}})
}
