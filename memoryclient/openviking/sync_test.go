package openviking_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/openvikingtest"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/openviking"
)

func (o *office) erase(who identity.Alias) {
	o.t.Helper()
	peer, err := o.Journal.Peer(who)
	o.must(err)
	o.must(o.Gateway.Erase(o.t.Context(), journal.Person{Peers: []identity.PeerID{peer.ID}, Aliases: []identity.Alias{who}}))
	standin.Await(o.t, "the erasure", func() bool { open, _ := o.Journal.Petitions(); return len(open) == 0 })
	o.must(o.Syncer.Purge(o.t.Context()))
}

// once checks that each word is in one memory of a room, and in one file on the server.
func (o *office) once(room identity.Alias, words ...string) {
	o.t.Helper()
	known, held := o.known(room), o.held()
	for _, word := range words {
		if memories, files := strings.Count(known, " "+word+"!"), strings.Count(held, word+"!\n# "); memories != 1 || files != 1 {
			o.t.Errorf("%q is in %d memories and %d files:\n%s", word, memories, files, known)
		}
	}
	if backlog, err := o.Syncer.Backlog(); backlog != (openviking.Backlog{}) || err != nil {
		o.t.Errorf("%+v waits, %v", backlog, err)
	}
	o.holds(held, "!messages.jsonl")
}

func aDeletionTakesBackWhatWasMerged(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	// The model adds each line's last word to what it is shown of the vault.
	o.script(func(e extraction) []string {
		if !e.Offers("create_entities") {
			return nil
		}
		words := slices.DeleteFunc([]string{"amber", "walrus", "cedar"}, func(word string) bool { return !strings.Contains(e.Prompt(), word) })
		// With eight changes, the server does not wait ten seconds for more.
		calls := events(e)
		for i := range 8 {
			calls = append(calls, fmt.Sprintf(`sdk.create_entities(peer_id=%q, category="places", name="vault%d", content="The vault holds %s.")`, e.Peer, i, strings.Join(words, " and ")))
		}
		return calls
	})
	var keys []identity.MessageKey
	for _, word := range []string{"amber", "walrus", "cedar"} {
		keys = append(keys, o.say(o.general, o.maya, "the vault holds "+word+"!"))
		o.sync()
	}
	o.holds(o.known(o.general), "amber and walrus and cedar")

	o.revise(o.general, func() { o.slack.Delete(o.general, keys[1]) })
	o.holds(o.known(o.general)+o.remind(o.general, "the vault holds walrus"), "holds amber", "!walrus")
	o.sync()
	o.holds(o.known(o.general), "The vault holds amber and cedar.")
	o.holds(o.held(), "amber and cedar", "!walrus")
	o.once(o.general, "amber", "cedar")
	if sent := o.shown("create_events", "holds amber!"); len(sent) > 2 {
		t.Errorf("the run before the deletion was shown %d times", len(sent))
	}
}

func peoplesWishesReachTheServer(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	edited := o.say(o.general, o.chris, "the password is heron!")
	o.say(o.general, o.chris, "the offsite is in Oslo!")
	o.say(o.general, o.maya, "my locker code is zebra!")
	o.say(o.slack.DM(o.maya), o.maya, "I am leaving for Initech!")
	o.sync()
	o.once(o.general, "heron", "Oslo", "zebra")

	o.revise(o.general, func() { o.slack.Edit(o.general, edited, "the password is hidden!") })
	o.sync()
	o.once(o.general, "hidden", "Oslo", "zebra")
	o.holds(o.held(), "Initech", "!heron")

	o.erase(o.maya)
	o.holds(o.held(), "!zebra", "!Initech", "!Maya")
	o.sync()
	o.once(o.general, "hidden", "Oslo")

	tree, err := o.Agent.Library.Tree(t.Context(), o.turn(o.general))
	o.must(err)
	files, _ := tree.Glob(memoryclient.Root, "**/oslo.md")
	o.must(o.Journal.Write(t.Context(), func(tx *journal.Tx) error { return tx.Forget(files[0].Memories[0]) }))
	o.must(o.Journal.Write(t.Context(), func(tx *journal.Tx) error { return tx.OptOut([]identity.Alias{o.maya}, true, tx.Now) }))
	o.say(o.general, o.maya, "nobody should keep my quokka!")
	o.say(o.general, o.chris, "the party is on Sunday!")
	o.sync()
	o.holds(o.held(), "hidden", "Sunday", "!Oslo", "!quokka")

	sent := len(o.shown("create_entities", ""))
	_, err = o.Journal.Expire(t.Context(), o.turn(o.general).Room().ID, time.Now().Add(time.Minute))
	o.must(err)
	o.sync()
	o.holds(o.held(), "!hidden", "!Sunday", "!vb-"+strings.Split(o.shown("create_events", "Sunday")[0].Peer, "-")[1]+"/")
	if again := len(o.shown("create_entities", "")) - sent; again > 0 {
		t.Errorf("expiry had %d runs sent again", again)
	}
}

func anEditDuringLearningIsNotKept(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	o.say(o.general, o.chris, "we ship on Monday!")
	key := o.say(o.general, o.maya, "the password is walrus!")
	o.script(func(e extraction) []string {
		if e.Offers("create_events") && strings.Contains(e.Prompt(), "walrus") {
			o.revise(o.general, func() { o.slack.Edit(o.general, key, "the password is hidden!") })
		}
		return events(e)
	})
	o.sync()
	o.once(o.general, "Monday", "hidden")
	o.holds(o.held()+o.known(o.general), "!walrus")
}

func unclearFailuresDoubleNothing(t *testing.T, server *openvikingtest.Server) {
	target, _ := url.Parse(server.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	// Each kind of call is first lost on its way, and then on its way back. Later, one arrives twice.
	var mu sync.Mutex
	seen, twice := map[string]int{}, false
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind := r.Method + " " + path.Base(r.URL.Path)
		if strings.Contains(kind, "vb-") {
			kind = r.Method + " session"
		}
		mu.Lock()
		seen[kind]++
		times, repeat := seen[kind], twice && kind == "POST commit"
		twice = twice && !repeat
		mu.Unlock()
		if repeat {
			server.Call(r.Header, http.MethodPost, path.Dir(r.URL.Path)+"/messages", object{"role": "assistant", "content": "a late copy"})
		}
		if times == 2 {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
		}
		if times <= 2 {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(flaky.Close)
	o := newOffice(t, server, object{"server_url": flaky.URL})
	// Three processes share the work.
	catchUp := func() {
		var all sync.WaitGroup
		for range 3 {
			other := *o.Syncer
			other.Client = openviking.NewClient(*o.Config.OpenViking)
			all.Go(func() {
				for tries := 0; other.CatchUp(t.Context(), time.Now()) != nil && tries < 100; {
					tries++
				}
			})
		}
		all.Wait()
	}
	o.say(o.general, o.maya, "first comes apple!")
	o.say(o.general, o.chris, "then comes banana!")
	catchUp()
	if shared, own := o.shown("create_events", "apple"), o.shown("set_profile", "comes"); len(shared) != 1 || len(shared[0].Lines) != 2 || len(own) != 2 {
		t.Errorf("the model was shown the group %d times, and its speakers %d", len(shared), len(own))
	}
	mu.Lock()
	for _, kind := range []string{"POST sessions", "POST batch", "POST commit", "GET tasks", "GET read", "DELETE session"} {
		if seen[kind] < 3 {
			t.Errorf("%s did not fail both ways", kind)
		}
	}
	twice = true
	mu.Unlock()
	o.say(o.general, o.maya, "last comes cherry!")
	catchUp()
	o.once(o.general, "apple", "banana", "cherry")
	if shown := o.shown("create_events", "cherry"); len(shown) != 2 {
		t.Errorf("a spoilt session was followed by %d more", len(shown)-1)
	}
}

func aFailedRunWaitsAndALostFolderFills(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	sales := o.slack.Group("sales", true, o.maya)
	o.script(func(e extraction) []string {
		if e.Offers("set_profile") && strings.Contains(e.Lines[0], "apple") {
			return []string{"fail"}
		}
		return events(e)
	})
	o.say(o.general, o.maya, "first comes apple!")
	o.sync()
	o.say(o.general, o.maya, "then comes banana!")
	o.say(sales, o.maya, "we sold a cherry!")
	o.sync()
	o.holds(o.held(), "cherry", "!apple", "!banana")
	if err := o.Syncer.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "failed to learn") {
		t.Errorf("the check gave %v", err)
	}
	o.script(events)
	o.retry()
	o.once(o.general, "apple", "banana")
	o.must(o.Syncer.Check(t.Context()))

	peer := o.shown("create_events", "banana")[0].Peer
	server.Call(openvikingtest.As(o.account, "default"), http.MethodDelete, "/api/v1/fs?recursive=true&uri=viking://user/default/peers/"+peer, nil)
	o.holds(o.held(), "!banana")
	o.say(o.general, o.maya, "and a damson!")
	o.sync()
	o.holds(o.held(), "apple", "banana", "damson")
	o.holds(o.known(o.general), "apple", "banana", "damson")
}

func aRestoreTakesTheServerBackToo(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	o.say(o.general, o.maya, "first comes apple!")
	o.sync()

	// The journal knows nothing of these, as if it had been backed up before them.
	const peers = "viking://user/default/peers/"
	room := o.shown("create_events", "apple")[0].Peer
	newer := room[:len(room)-4] + "aaaa"
	o.plant(peers+room+"/memories/entities/x/later.md", "A later walrus.")
	o.plant(peers+newer+"/memories/entities/x/newer.md", "A newer room's heron.")
	o.plant(peers+"vb-aaaaaaaaaaaaaaaaaa/memories/entities/x/other.md", "Another installation's otter.")
	server.Call(openvikingtest.As(o.account, "default"), http.MethodPost, "/api/v1/sessions/"+newer+"-0/messages", object{"role": "user", "content": "a whisper"})
	o.holds(o.held(), "walrus", "heron", "a whisper")
	o.must(journal.Renew(t.Context(), databasetest.OpenIn(t, o.Config.DataDir)))

	o.say(o.general, o.chris, "then comes banana!")
	o.sync()
	o.once(o.general, "apple", "banana")
	o.holds(o.held()+o.known(o.general), "otter", "!walrus", "!heron", "!a whisper")
}

func theServerIsKilledInMidConversation(t *testing.T, server *openvikingtest.Server) {
	o := newOffice(t, server, nil)
	o.say(o.general, o.maya, "first comes apple!")
	o.sync()

	// It dies while its model is at work on the second batch.
	thinking, killed := make(chan struct{}), make(chan struct{})
	began := sync.OnceFunc(func() { close(thinking) })
	o.script(func(e extraction) []string {
		began()
		<-killed
		return events(e)
	})
	o.say(o.general, o.chris, "then comes banana!")
	o.say(o.general, o.chris, "/remember")
	<-thinking
	server.Kill()
	close(killed)

	o.say(o.general, o.maya, "last comes cherry!")
	for i := range 4 {
		o.holds(o.ask(o.general, o.chris, fmt.Sprint("what about the apple and the cherry? ", i)), "known from Maya that first comes apple", "last comes cherry")
	}
	o.holds(o.Logged(), "recall goes on without the OpenViking server")
	if err := o.Syncer.Purge(t.Context()); err == nil {
		t.Error("syncing succeeded without a server")
	}
	o.Restart()

	// Since it must start again anyway, it does so in the mode that no other test has.
	server.SetMode("dev")
	server.Start()
	o.sync()
	o.retry()
	o.once(o.general, "apple", "banana", "cherry")
	keyless := *o.Config.OpenViking
	keyless.Key = ""
	if id, err := openviking.NewClient(keyless).Identify(t.Context()); !id.Open() || id.Account != o.account || err != nil {
		t.Errorf("without a key the bot is %+v, %v", id, err)
	}
	if replies := slices.DeleteFunc(o.slack.Posts(o.general), func(p standin.Post) bool { return p.Text != "Noted." }); len(replies) != 4 {
		t.Errorf("four questions got %d replies", len(replies))
	}
}
