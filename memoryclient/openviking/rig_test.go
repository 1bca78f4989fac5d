package openviking_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/openvikingtest"
	"vikingbot/internal/standin/slacktest"
	"vikingbot/memoryclient"
)

type (
	object     = apptest.Object
	extraction = openvikingtest.Extraction
)

var accounts atomic.Int32

// An office is a whole bot on Slack, in an account of its own on a real server.
// Its people's names end in its number, by which the server's model knows its sessions.
type office struct {
	*apptest.Bot
	t       *testing.T
	server  *openvikingtest.Server
	account string
	slack   *slacktest.Server
	model   *modeltest.Server

	maya, chris, general identity.Alias

	mu sync.Mutex
	// learn answers the server, and distil the bot's own distiller.
	learn       func(extraction) []string
	distil      string
	extractions []extraction
}

// newOffice takes more of bot.ov_server.
func newOffice(t *testing.T, server *openvikingtest.Server, more object) *office {
	o := &office{t: t, server: server, account: fmt.Sprintf("office%02d", accounts.Add(1)), slack: slacktest.Start(t), learn: events}
	o.maya, o.chris = o.slack.Person("Maya "+o.account), o.slack.Person("Chris "+o.account)
	o.general = o.slack.Group("general", false, o.maya, o.chris)
	o.model = modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if len(r.Tools) > 0 {
			return modeltest.Reply{Text: "Noted."}
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		return modeltest.Reply{Text: cmp.Or(o.distil, `{"patches":[]}`)}
	})
	server.Model.On(o.account, func(e extraction) modeltest.Reply {
		o.mu.Lock()
		o.extractions = append(o.extractions, e)
		learn := o.learn
		o.mu.Unlock()
		calls := learn(e)
		if slices.Contains(calls, "fail") {
			return modeltest.Reply{Status: http.StatusBadRequest, Error: "the model is unwell"}
		}
		return openvikingtest.Program(calls...)
	})
	settings := object{"server_url": server.URL, "api_key": openvikingtest.RootKey, "api_key_type": "root", "account_id": o.account}
	maps.Copy(settings, more)
	o.Bot = apptest.Start(t, o.model, object{"ov_server": settings, "channels": []any{apptest.Channel(t, o.slack, object{"engage": "mention"})}})
	o.AwaitConnected()
	t.Cleanup(func() { o.holds(o.Logged(), "!"+openvikingtest.RootKey) })
	return o
}

// events makes an event of each line that has a "!", named by its last word.
func events(e extraction) (calls []string) {
	for i, line := range e.Lines {
		if who, said, _ := strings.Cut(line[len("15:04 "):], ": "); strings.HasSuffix(said, "!") && e.Offers("create_events") {
			calls = append(calls, fmt.Sprintf(`sdk.create_events(event_name=%q, goal="news", summary=%q, ranges="%d")`,
				strings.Trim(said[strings.LastIndex(said, " ")+1:], "!"), "It is known from "+strings.Fields(who)[0]+" that "+said, i))
		}
	}
	return calls
}

func (o *office) script(learn func(extraction) []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.learn = learn
}

// shown lists the server's requests to its model that offer a call and hold some text.
func (o *office) shown(call, text string) []extraction {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.extractions), func(e extraction) bool { return !e.Offers(call) || !strings.Contains(e.Prompt(), text) })
}

func (o *office) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o *office) holds(text string, parts ...string) {
	o.t.Helper()
	standin.Holds(o.t, text, parts...)
}

func (o *office) speak(s standin.Speech) identity.MessageKey {
	key := o.slack.Say(s)
	standin.Await(o.t, "the message to be stored", o.slack.Settled)
	o.AwaitIdle()
	return key
}

func (o *office) say(room, from identity.Alias, text string) identity.MessageKey {
	return o.speak(standin.Speech{Room: room, From: from, Text: text})
}

// ask returns the prompt of a question, which must be answered.
func (o *office) ask(room, from identity.Alias, text string) string {
	o.t.Helper()
	before := len(o.slack.Posts(room))
	o.speak(standin.Speech{Room: room, From: from, Text: text, Mention: true})
	if posts := o.slack.Posts(room); len(posts) == before || posts[len(posts)-1].Text != "Noted." {
		o.t.Errorf("%q got %+v", text, posts[before:])
	}
	requests := slices.DeleteFunc(o.model.Requests(), func(r modeltest.Request) bool { return len(r.Tools) == 0 })
	return requests[len(requests)-1].Prompt()
}

// sync sends all that waits, as if every room had gone quiet.
func (o *office) sync() {
	o.t.Helper()
	o.must(o.Syncer.CatchUp(o.t.Context(), time.Now()))
}

// retry lets any batch in flight end, and then sends what has failed.
func (o *office) retry() {
	o.t.Helper()
	o.sync()
	o.must(o.Journal.Write(o.t.Context(), (*journal.Tx).SyncNow))
	o.sync()
}

func (o *office) turn(room identity.Alias) identity.Turn {
	o.t.Helper()
	stored, err := o.Journal.Room(room)
	o.must(err)
	turn, err := o.Gateway.TurnIn(o.t.Context(), stored)
	o.must(err)
	return turn
}

// remind is the memories, without any messages, that a turn in a room is given.
func (o *office) remind(room identity.Alias, question string) string {
	o.t.Helper()
	reminder, err := o.Agent.Library.Remind(o.t.Context(), o.turn(room), memoryclient.Query{Text: question, Asked: time.Now(), Budget: 4000})
	o.must(err)
	return reminder.Text
}

// known is every file that a turn in a room may read, in full but for its evidence.
func (o *office) known(room identity.Alias) string {
	o.t.Helper()
	turn := o.turn(room)
	tree, err := o.Agent.Library.Tree(o.t.Context(), turn)
	o.must(err)
	var all []string
	for _, file := range tree.Files {
		reading, err := memoryclient.Read(o.t.Context(), o.Agent.Library, memoryclient.NewTranscript(turn, time.UTC), file, memoryclient.Overview)
		o.must(err)
		all = append(all, file.URI, reading.Text)
	}
	return strings.Join(all, "\n")
}

// held is all that the server has on disk for the office.
func (o *office) held() string { return o.server.Held(o.t, o.account) }

func (o *office) plant(uri, text string) {
	o.t.Helper()
	o.server.Write(o.t, openvikingtest.As(o.account, "default"), uri, text)
}

func (o *office) revise(room identity.Alias, change func()) {
	before := o.turn(room).Room().Revision
	change()
	standin.Await(o.t, "the change to be stored", func() bool { return o.turn(room).Room().Revision > before })
}

// together runs tests at once, however few may be parallel, since they mostly wait for the server.
func together(t *testing.T, server *openvikingtest.Server, tests map[string]func(*testing.T, *openvikingtest.Server)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, func(t *testing.T) { test(t, server) }) })
	}
	all.Wait()
}
