package discord

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"vikingbot/channels"
	"vikingbot/channels/channeltest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
)

func TestASlashCommandBecomesAMessageAndItsReplyTheResponse(t *testing.T) {
	r := newRig(t)
	r.connect()
	equal(t, "registered", r.Commands(), []string{"viking"})
	for i, c := range []struct {
		words, text string
		direct      bool
	}{{"", "/help", false}, {" /quiet 2 days", "/quiet 2 days", false}, {"pair K7Q2", "/pair K7Q2", true}} {
		room := r.general
		if c.direct {
			room = r.DM(r.maya)
		}
		answers := r.Command(room, r.maya, c.words)
		m := channeltest.Await[channels.Message](t, r.sink, i+1)[i]
		equal(t, "message", []any{m.Text, m.ToBot, m.From.Alias, m.Room.Alias, m.Room.Direct}, []any{c.text, true, r.maya, room, c.direct})

		texts := []string{"Done, @everyone.", "And more."}
		for _, text := range texts {
			p := post(room, text)
			p.To.ReplyTo, p.To.Route, p.To.Direct, p.Nonce = m.Key, m.Route, c.direct, text[:3]
			must(r.channel.Send(t.Context(), p))
		}
		equal(t, "answers", len(answers()), len(texts))
		for n, a := range answers() {
			equal(t, "answer", []any{a.Text, a.Private, len(a.Pings)}, []any{texts[n], !c.direct, 0})
		}
	}
	equal(t, "what others see", len(r.posts(r.general)), 0)
}

func TestAFileAloneAnswersASlashCommand(t *testing.T) {
	r := newRig(t)
	r.connect()
	answers, p := r.Command(r.general, r.maya, "export"), post(r.general, "unused")
	p.To.Route = channeltest.Await[channels.Message](t, r.sink, 1)[0].Route
	must(r.channel.Upload(t.Context(), p, identity.File{Name: "mine.json", Type: "application/json", Data: []byte("{}")}))
	got := answers()
	equal(t, "answer", []any{len(got), got[0].Text, got[0].Private, len(got[0].Files)}, []any{1, "", true, 1})
}

func TestALateReplyToACommandIsAnOrdinaryPost(t *testing.T) {
	r := newRig(t)
	r.connect()
	answers := r.Command(r.general, r.maya, "help")
	p := post(r.general, "Late.")
	p.To.Route = channeltest.Await[channels.Message](t, r.sink, 1)[0].Route
	standin.Await(t, "the response", func() bool { return len(answers()) > 0 })

	r.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	_, token, _ := strings.Cut(p.To.Route, "/")
	if _, err := r.channel.Send(t.Context(), p); err == nil || strings.Contains(err.Error(), token) {
		t.Errorf("a broken connection gave %v", err)
	}
	r.Intercept(nil)
	r.ExpireCommands()
	must(r.channel.Send(t.Context(), p))
	equal(t, "posts", r.posts(r.general), []string{"Late."})
}

// A stuckSink never finishes storing a message.
type stuckSink struct{ channeltest.Sink }

func (*stuckSink) Store(ctx context.Context, events ...channels.Event) error {
	for _, event := range events {
		if _, ok := event.(channels.Message); ok {
			<-ctx.Done()
		}
	}
	return ctx.Err()
}

func TestACommandIsAnsweredWhileTheJournalIsBehind(t *testing.T) {
	r, sink := newRig(t), &stuckSink{}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- r.channel.Run(ctx, sink) }()
	defer func() { cancel(); <-ended }() //nolint:errcheck // it ends by being cancelled
	standin.Await(t, "a connection", func() bool { return sink.Stats().Connected > 0 })
	answers := r.fail("/callback", http.StatusNoContent, "")
	r.say(r.general, "stuck")
	r.Command(r.general, r.maya, "stop")
	standin.Await(t, "the response", func() bool { return answers.Load() == 1 })
}
