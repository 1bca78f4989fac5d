package discord

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/channels/channeltest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/discordtest"
)

// visit connects once, and leaves the bot away.
func (r *rig) visit() {
	stop, _ := r.connect()
	r.sync()
	stop()
	r.channel = r.login(discordtest.Token)
}

func TestEverythingMissedIsFetchedInOrder(t *testing.T) {
	r := newRig(t)
	quiet := r.Group("quiet", true, r.maya)
	r.say(r.general, "before the bot")
	r.say(quiet, "before the bot")
	r.SetMember(r.maya, "Maya (PM)")
	time.Sleep(time.Millisecond) // Ids count milliseconds.
	r.visit()

	want := []string{"root 1", "root 2"}
	active, archived := r.Thread(r.general, r.say(r.general, want[0])), r.Thread(r.general, r.say(r.general, want[1]))
	for i := range 640 {
		want = append(want, fmt.Sprint(i))
		r.say([]identity.Alias{r.general, active, archived}[i%3], fmt.Sprint(i))
	}
	r.Archive(archived)
	private, made := r.PrivateThread(r.general, "hiring", r.maya, r.Bot()), r.Group("new", false)
	missed := []identity.MessageKey{r.say(quiet, "a"), r.say(private, "b"), r.say(made, "c"), r.say(r.DM(r.maya), "d")}
	r.Archive(private)
	r.Edit(quiet, missed[0], "edited")

	r.connect()
	r.heard(r.say(active, "live"))
	for _, key := range missed {
		r.heard(key)
	}
	equal(t, "general", r.texts(r.general), append(want, "live"))
	equal(t, "a channel with nothing stored", r.texts(quiet), []string{"edited"})
	equal(t, "private thread", r.texts(private), []string{"b"})
	equal(t, "speaker", r.heard(missed[0]).From, channels.Person{Alias: r.maya, Name: "Maya (PM)", Handle: "maya", Member: true})
	standin.Await(t, "the server to settle", r.Settled)
}

func TestAMissedSpeakerIsLookedUpOnce(t *testing.T) {
	r := newRig(t)
	r.visit()
	var missed []identity.MessageKey
	for range 5 {
		missed = append(missed, r.say(r.Group("more", false), "hello"))
	}
	lookups := r.fail("/members/", http.StatusOK, `{"nick":"Maya (PM)"}`)
	r.connect()
	for _, key := range missed {
		equal(t, "speaker", r.heard(key).From.Name, "Maya (PM)")
	}
	equal(t, "look-ups", lookups.Load(), 1)
}

func TestArchivedThreadsArePagedThrough(t *testing.T) {
	r := newRig(t)
	r.visit()
	var missed []identity.MessageKey
	for range pageSize + 1 {
		for _, thread := range []identity.Alias{r.Thread(r.general, r.say(r.general, "root")), r.PrivateThread(r.general, "p", r.Bot())} {
			missed = append(missed, r.say(thread, "inside"))
			r.Archive(thread)
		}
	}
	r.connect()
	for _, key := range missed {
		r.heard(key)
	}
}

func TestAThreadRevivedDuringBackfillLosesNothing(t *testing.T) {
	r := newRig(t)
	r.visit()
	thread := r.Thread(r.general, r.say(r.general, "root"))
	r.say(thread, "missed")
	r.Archive(thread)
	live, once := make(chan identity.MessageKey, 1), sync.Once{}
	r.Intercept(func(w http.ResponseWriter, req *http.Request, api http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/archived/public") {
			once.Do(func() { live <- r.say(thread, "live") })
		}
		api.ServeHTTP(w, req)
	})
	r.connect()
	r.heard(<-live)
	equal(t, "texts", r.texts(r.general), []string{"root", "missed", "live"})
}

func TestADeletionInAnArchivedThreadDoesNotHideItsGap(t *testing.T) {
	r := newRig(t)
	r.visit()
	thread := r.Thread(r.general, r.say(r.general, "root"))
	deleted, missed := r.say(thread, "deleted"), r.say(thread, "missed")
	r.Archive(thread)
	r.fail("/archived/", 503, "")
	r.channel.retry = time.Millisecond
	r.connect()
	r.Delete(thread, deleted)
	channeltest.Await[channels.Deletion](t, r.sink, 1)
	r.Intercept(nil)
	r.heard(missed)
}

func TestAFirstDMIsRecoveredByTheNext(t *testing.T) {
	r := newRig(t)
	chris := r.Person("Chris")
	say := func(text string) identity.MessageKey {
		return r.Say(standin.Speech{Room: r.DM(chris), From: chris, Text: text})
	}
	say("before the bot")
	time.Sleep(time.Millisecond)
	r.visit()
	say("missed")
	r.connect()
	r.heard(say("live"))
	equal(t, "texts", r.texts(r.DM(chris)), []string{"missed", "live"})
}

func TestHistoryFromBeforeTheBotWasLetInIsNotFetched(t *testing.T) {
	r := newRig(t)
	closed := r.Group("closed", true, r.maya)
	r.Leave(closed, r.Bot())
	stop, _ := r.connect()
	r.heard(r.say(r.general, "hello"))
	r.say(closed, "not for the bot")
	r.Join(closed, r.Bot())
	r.sync()
	stop()
	missed := r.say(closed, "missed")
	r.connect()
	r.heard(missed)
	equal(t, "texts", r.texts(closed), []string{"missed"})
}

func TestAFailedStoreEndsRunAndLosesNothing(t *testing.T) {
	r := newRig(t)
	_, ended := r.connect()
	r.heard(r.say(r.general, "stored"))
	full := errors.New("disk full")
	r.sink.Fail(full)
	refused := r.say(r.general, "refused")
	if err := <-ended; !errors.Is(err, full) {
		t.Fatalf("Run returned %v", err)
	}
	r.sink.Fail(nil)
	r.connect()
	r.heard(refused)
}

func TestAGapOutlivesLaterMessagesAndARestart(t *testing.T) {
	r := newRig(t)
	other := r.Group("other", false)
	r.visit()
	missed := r.say(r.general, "missed")
	failures := r.fail("GET /channels/"+r.general.ID+"/messages", 503, "")
	stop, _ := r.connect()
	r.heard(r.say(r.general, "live, though history fails"))
	// From a minute ahead, so that the overlap cannot be what saves the gap.
	ahead := idAt(time.Now().Add(time.Minute))
	r.SayWith(standin.Speech{Room: other, From: r.maya, Text: "later"}, fmt.Sprintf(`{"id":"%s"}`, ahead))
	r.heard(ahead.key())
	stop()
	equal(t, "history requests", failures.Load(), 1)

	r.channel.retry = time.Millisecond
	r.connect()
	standin.Await(t, "another failure", func() bool { return failures.Load() > 1 })
	r.Intercept(nil)
	r.heard(missed)
}

func TestAnOutageNarrowsTheAudienceAndIsBackfilled(t *testing.T) {
	r := newRig(t)
	r.connect()
	r.heard(r.say(r.general, "before"))
	r.SetOutage(true)
	missed := r.say(r.general, "during")
	r.sync()
	equal(t, "in the outage", r.described(r.general).Audience, identity.Audience{Makeup: identity.WithOutsiders})
	r.SetOutage(false)
	equal(t, "public again", r.heard(missed).Room.Audience.Public, true)
}

func TestACursorTrailsAndThenSettles(t *testing.T) {
	p := progress{cursors: map[string]*cursor{}, moving: map[*cursor]bool{}}
	c, newest := p.guildCursor(1), idAt(time.Now())+1
	p.hear(c, newest)
	if p.advance(); c.saved == 0 || c.saved > idAt(newest.time().Add(-overlap)) {
		t.Errorf("the cursor is at %s just after a message of %s", c.saved.time(), newest.time())
	}
	c.heard = c.heard.Add(-2 * overlap)
	equal(t, "once quiet", p.advance(), []channels.Event{channels.Cursor{Name: "guild:1", Value: newest.String()}})
	equal(t, "afterwards", p.advance(), nil)
}

func TestStoredRoomsAreDescribedBeforeConnected(t *testing.T) {
	r := newRig(t)
	removed, hidden, thread := r.Group("removed", false), r.Group("hidden", false), r.PrivateThread(r.general, "old", r.Bot())
	stop, _ := r.connect()
	for _, room := range []identity.Alias{r.general, removed, hidden, thread} {
		r.heard(r.say(room, "hello"))
	}
	stop()
	r.SetPrivate(r.general, true)
	r.Remove(removed)
	r.Leave(hidden, r.Bot())
	r.Archive(thread)
	before := len(channeltest.Events[channels.RoomChange](r.sink))
	r.connect()
	equal(t, "changes", len(channeltest.Events[channels.RoomChange](r.sink))-before, 4)
	equal(t, "now private", r.described(r.general).Audience.Public, false)
	narrowest := identity.Audience{Makeup: identity.WithOutsiders}
	equal(t, "removed", r.described(removed), channels.Room{Alias: removed, Audience: narrowest})
	equal(t, "hidden", r.described(hidden), channels.Room{Alias: hidden, Audience: narrowest})
	equal(t, "archived thread's parent", r.described(thread).Parent, r.general)
}
