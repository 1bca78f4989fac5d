// Package conformance_test runs every adapter, on its real SDK, between its
// platform's stand-in and the whole bot. The model is scripted.
package conformance_test

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/discordtest"
	"vikingbot/internal/standin/emailtest"
	"vikingbot/internal/standin/feishutest"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/slacktest"
	"vikingbot/internal/standin/telegramtest"
)

type object = apptest.Object

// A platform is what the suite must be told of one. Whatever else it can do
// shows in the interfaces of its stand-in and its adapter.
type platform struct {
	name  string
	serve func(testing.TB) standin.Platform
	// secret is the setting that holds its credential.
	secret string
	// repeats is set if a send in flight at a crash may arrive twice.
	repeats bool
	// mail is set where a room has no ID that settings can name, and the bot
	// speaks only when it is written to.
	mail bool
}

var platforms = []platform{
	{name: "telegram", serve: serving(telegramtest.Start), secret: "token", repeats: true},
	{name: "slack", serve: serving(slacktest.Start), secret: "bot_token"},
	{name: "discord", serve: serving(discordtest.Start), secret: "token"},
	{name: "feishu", serve: serving(feishutest.Start), secret: "app_secret"},
	{name: "email", serve: serving(emailtest.Start), secret: "imap_password", repeats: true, mail: true},
	{name: "dovecot", serve: serving(emailtest.StartDovecot), secret: "imap_password", repeats: true, mail: true},
}

func platformNamed(name string) platform {
	return platforms[slices.IndexFunc(platforms, func(p platform) bool { return p.name == name })]
}

func serving[P standin.Platform](start func(testing.TB) P) func(testing.TB) standin.Platform {
	return func(tb testing.TB) standin.Platform { return start(tb) }
}

// A rig is one platform with three people in a private group, a model and a bot.
type rig struct {
	testing.TB
	standin.Platform
	platform
	model *modeltest.Server
	// scripts holds a script for each tag that has its own.
	scripts *sync.Map
	// bot, adapter and traits are set by open.
	bot     *apptest.Bot
	adapter channels.Channel
	traits  channels.Traits

	maya, chris, alex, team identity.Alias
}

// everywhere runs a case on each platform.
func everywhere(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, p := range platforms {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, p))
		})
	}
}

func newRig(tb testing.TB, p platform) *rig {
	r := &rig{TB: tb, platform: p, scripts: new(sync.Map)}
	r.model = modeltest.Start(tb, r.script)
	r.populate()
	return r
}

// populate starts the stand-in. The case fails if the bot breaks a server's rules.
func (r *rig) populate() {
	r.Platform = r.serve(r.TB)
	r.maya, r.chris, r.alex = r.Person("Maya"), r.Person("Chris"), r.Person("Alex")
	r.team = r.Group("team", true, r.maya, r.chris, r.alex)
	r.Cleanup(func() {
		if broken := append(r.Violations(), r.model.Violations()...); len(broken) > 0 {
			r.Errorf("violations: %q", broken)
		}
	})
}

// can returns v as a C, or skips the case.
func can[C any](r *rig, v any, what string) C {
	r.Helper()
	c, ok := v.(C)
	if !ok {
		r.Skip("the platform has no " + what)
	}
	return c
}

// needsChat skips a case that means nothing for mail.
func (r *rig) needsChat() {
	if r.Helper(); r.mail {
		r.Skip("the platform has no standing rooms")
	}
}

// open makes the bot without running it. channel and bot hold further settings.
// It answers only mentions unless they say otherwise, since what counts as a
// follow-up depends on whether an answer or the next message comes first.
func (r *rig) open(channel, bot object) {
	entry := apptest.Channel(r, r, object{"engage": "mention"})
	maps.Copy(entry, channel)
	section := object{"channels": []object{entry}}
	maps.Copy(section, bot)
	path := apptest.WriteSettings(r, r.model, section)
	databasetest.Furnish(r, filepath.Join(filepath.Dir(path), "bot"))
	r.bot = apptest.Open(r, path)
	if r.adapter = r.bot.Logins[0].Channel; r.bot.Logins[0].Err != nil {
		r.Fatal(r.bot.Logins[0].Err)
	}
	r.traits = r.adapter.Traits()
}

func (r *rig) startWith(channel, bot object) {
	r.open(channel, bot)
	r.bot.Run()
	r.bot.AwaitConnected()
}

// helpful is a channel in the default mode.
var helpful = object{"engage": "helpful"}

func (r *rig) start() { r.startWith(nil, nil) }

// tags name questions: each holds one, such as "Q1".
var tags = regexp.MustCompile(`\bQ\d+\b`)

func tagOf(request modeltest.Request) string {
	_, question, _ := strings.Cut(request.Prompt(), "\n# Answer this")
	return tags.FindString(question)
}

// script answers "Q1" with "Answer Q1", unless told otherwise by on.
func (r *rig) script(request modeltest.Request) modeltest.Reply {
	if request.Audio != nil {
		return modeltest.Reply{Text: "heard " + string(request.Audio.Data)}
	} else if own, ok := r.scripts.Load(tagOf(request)); ok {
		return own.(func(modeltest.Request) modeltest.Reply)(request)
	}
	return modeltest.Reply{Text: "Answer " + tagOf(request)}
}

func (r *rig) on(tag string, script func(modeltest.Request) modeltest.Reply) {
	r.scripts.Store(tag, script)
}

// stall has the model write "Answer", and the tag only after release.
func (r *rig) stall(tag string) (release func()) { return r.stallBetween(tag, "Answer", " "+tag) }

func (r *rig) stallBetween(tag, start, end string) (release func()) {
	released := make(chan struct{})
	r.on(tag, func(request modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: start, Chunks: func(yield func(string) bool) {
			select {
			case <-released:
				yield(end)
			case <-request.Context.Done():
			}
		}}
	})
	return func() { close(released) }
}

// requests are the model's calls for one question.
func (r *rig) requests(tag string) []modeltest.Request {
	return slices.DeleteFunc(r.model.Requests(), func(request modeltest.Request) bool { return tagOf(request) != tag })
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	standin.Await(r, what, done)
}

// stored is a message as the journal has it, or zero.
func (r *rig) stored(room identity.Alias, key identity.MessageKey) identity.Message {
	in, _ := r.bot.Journal.Room(room)
	m, _ := r.bot.Journal.MessageByKey(in.ID, key)
	return m
}

// turn is a question's turn as the journal has it, or zero.
func (r *rig) turn(room identity.Alias, question identity.MessageKey) journal.Turn {
	turn, _ := r.bot.Journal.TurnFor(r.stored(room, question).ID, identity.ChannelID(r.bot.Logins[0].Settings.ID))
	return turn
}

// hear says something, and returns once the bot has stored it.
func (r *rig) hear(s standin.Speech) identity.MessageKey {
	r.Helper()
	key := r.Say(s)
	r.awaitStored(s.Room, key)
	return key
}

func (r *rig) awaitStored(room identity.Alias, key identity.MessageKey) {
	r.Helper()
	r.await("a message to be stored", func() bool { return r.stored(room, key).ID != 0 })
}

func chatter(room, from identity.Alias, text string) standin.Speech {
	return standin.Speech{Room: room, From: from, Text: text}
}

func mention(room, from identity.Alias, text string) standin.Speech {
	return standin.Speech{Room: room, From: from, Text: text, Mention: true}
}

func (r *rig) whisper(from identity.Alias, text string) standin.Speech {
	return chatter(r.DM(from), from, text)
}

// ask is hear for a question, and returns once the bot has nothing left to do.
func (r *rig) ask(s standin.Speech) identity.MessageKey {
	r.Helper()
	key := r.hear(s)
	r.await("the question's turn", func() bool { return len(r.requests(tags.FindString(s.Text))) > 0 })
	r.bot.AwaitIdle()
	return key
}

// prompt asks a question, and returns what the model was shown.
func (r *rig) prompt(s standin.Speech) string {
	r.Helper()
	r.ask(s)
	return r.requests(tags.FindString(s.Text))[0].Prompt()
}

// settle returns once the bot has dealt with all that was said so far.
func (r *rig) settle() {
	r.Helper()
	r.hear(chatter(r.team, r.alex, "Maya: noted"))
	r.await("the platform to settle", r.Settled)
	r.bot.AwaitIdle()
}

func (r *rig) texts(room identity.Alias) (texts []string) {
	for _, post := range r.Posts(room) {
		texts = append(texts, strings.TrimSpace(post.Text))
	}
	return texts
}

// wantPosts checks all that the bot has posted in a room.
func (r *rig) wantPosts(room identity.Alias, want ...string) {
	r.Helper()
	if got := r.texts(room); !slices.Equal(got, want) || slices.ContainsFunc(r.Posts(room), func(p standin.Post) bool { return p.Draft }) {
		r.Fatalf("the bot posted %+v, want %q", r.Posts(room), want)
	}
}

// awaitPost returns the first post in a room that holds some words.
func (r *rig) awaitPost(room identity.Alias, words string) (found standin.Post) {
	r.Helper()
	r.await("a post with "+words, func() bool {
		return slices.ContainsFunc(r.Posts(room), func(p standin.Post) bool { found = p; return strings.Contains(p.Text, words) })
	})
	return found
}

// wantShown checks whether a prompt holds some words.
func (r *rig) wantShown(prompt, words string, want bool) {
	r.Helper()
	if strings.Contains(prompt, words) != want {
		r.Errorf("%q in the prompt is %v, want %v:\n%s", words, !want, want, prompt[max(len(prompt)-1500, 0):])
	}
}

// signs counts the signs of work on a question, where those do not fade by themselves.
func (r *rig) signs(room identity.Alias, question identity.MessageKey) (n int, lasting bool) {
	switch p := r.Platform.(type) {
	case interface{ Signs(identity.Alias) int }:
		return p.Signs(room), true
	case interface {
		Reactions(identity.MessageKey) []string
	}:
		return len(p.Reactions(question)), true
	}
	return 0, false
}

// awaitWork returns once the bot shows all that it can of a stalled reply, and
// has stored its draft's ID.
func (r *rig) awaitWork(room identity.Alias, question identity.MessageKey, tag string) {
	r.Helper()
	_, drafts := r.adapter.(channels.Drafter)
	r.await("the signs of work on "+tag, func() bool {
		n, lasting := r.signs(room, question)
		return len(r.requests(tag)) > 0 && (r.turn(room, question).Draft != "" || !drafts) && (n > 0 || !lasting)
	})
}

func (r *rig) awaitNoSign(room identity.Alias, question identity.MessageKey) {
	r.Helper()
	r.await("the sign of work to go", func() bool { n, _ := r.signs(room, question); return n == 0 })
}
