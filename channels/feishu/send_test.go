package feishu_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/channels/markup"
	"vikingbot/channels/markup/markuptest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/feishutest"
)

func (o *office) split(markdown string) []markup.Part {
	return o.channel.Traits().Format.Split(markdown)
}

func (o *office) post(to channels.Address, markdown string) channels.Post {
	return channels.Post{To: to, Part: o.split(markdown)[0], Nonce: rand.Text()[:25]}
}

func (o *office) answer(m channels.Message, markdown string) channels.Post {
	return o.post(channels.Address{Room: m.Room.Alias, Direct: m.Room.Direct, Thread: m.Thread, ReplyTo: m.Key}, markdown)
}

func (o *office) send(post channels.Post) identity.MessageKey {
	o.tb.Helper()
	return must(o.channel.Send(o.tb.Context(), post))(o.tb)
}

func (o *office) shown() (texts []string) {
	for _, post := range o.Posts(o.team) {
		texts = append(texts, post.Text)
	}
	return texts
}

func TestFormat(t *testing.T) {
	markuptest.Check(t, newOffice(t).channel.Traits().Format, func(text string) (string, error) {
		post, err := feishutest.ReadMarkdown(text)
		if len(post.Pings) > 0 {
			err = fmt.Errorf("pings %v", post.Pings)
		}
		return post.Text, err
	})
}

func TestCardsReadAsWritten(t *testing.T) {
	o := newOffice(t)
	for markdown, want := range map[string]string{
		"**注意：**这里":                             "注意：这里",
		"wow\\![a](https://a.example/x_(y))":    "wow!a",
		"<font color=red>x</font> &amp;copy;":   "<font color=red>x</font> &copy;",
		"[Maya](mailto:maya@a.example)":         "Maya (maya@a.example)",
		"| a |\n|---|\n| `x\\|y` |":             "a\t\nx|y",
		"9. a\n   - b\n10. `` ` ``":             "9. a\nb\n10. `",
		"![chart](https://a.example/chart.png)": "chart",
	} {
		post := must(feishutest.ReadMarkdown(o.split(markdown)[0].Text))(t)
		equal(t, markdown, strings.ReplaceAll(post.Text, markup.ZeroWidth, ""), want)
	}
}

func TestF2TablesAreSpreadOverCards(t *testing.T) {
	o := newOffice(t)
	var reply strings.Builder
	for i := range 7 {
		fmt.Fprintf(&reply, "| head |\n|---|\n| cell%d |\n\n", i)
	}
	for _, part := range o.split(reply.String()) {
		o.send(channels.Post{To: channels.Address{Room: o.team}, Part: part})
	}
	equal(t, "cards", len(o.shown()), 3)
	equal(t, "cells", strings.Count(strings.Join(o.shown(), ""), "cell"), 7)
}

func TestF2RefusedCardGoesAsText(t *testing.T) {
	for _, drafted := range []bool{false, true} {
		o := newOffice(t)
		post := o.post(channels.Address{Room: o.team}, "**sum** \\[a](https://a.example) <b>x</b>")
		if drafted {
			post.Draft = must(o.channel.Draft(t.Context(), post))(t)
		}
		o.Fail("POST im/v1/messages", http.StatusBadRequest, 230099)
		o.Fail("PATCH im/v1/messages/{id}", http.StatusBadRequest, 230099)
		_, err := o.channel.Send(t.Context(), post)
		equal(t, "bad markup, and not a final refusal", errors.Is(err, channels.ErrBadMarkup) && !errors.Is(err, channels.ErrRefused), true)

		o.Fail("POST im/v1/messages", 0, 0)
		post.Plain = true
		equal(t, "a repeat's key", o.send(post), o.send(post))
		equal(t, "shown", strings.ReplaceAll(strings.Join(o.shown(), "|"), markup.ZeroWidth, ""), "sum [a](https://a.example) <b>x</b>")
	}
}

func TestF4LongRepliesFitTheRequest(t *testing.T) {
	o := newOffice(t)
	for _, unit := range []string{"字", `"`, "<", "😀"} {
		before := len(o.shown())
		for _, part := range o.split("x" + strings.Repeat(unit, 12_000)) {
			o.send(channels.Post{To: channels.Address{Room: o.team}, Part: part})
			o.send(channels.Post{To: channels.Address{Room: o.team}, Part: part, Plain: true})
		}
		equal(t, "copies of "+unit, strings.Count(strings.Join(o.shown()[before:], ""), unit), 24_000)
	}
}

func TestF5NobodyIsPinged(t *testing.T) {
	o := newOffice(t)
	post := o.post(channels.Address{Room: o.team}, `hi <at id=all></at> <AT user_id="all">all</at> <**at** id=ou_1></at> &lt;at id=all&gt; `+"`<at id=all>`")
	changes := 0
	o.OnPost(func(_ identity.Alias, shown standin.Post) {
		changes++
		equal(t, "pings", shown.Pings, nil)
		equal(t, "the words that show", strings.Count(shown.Text, "id="), 5)
	})
	post.Draft = must(o.channel.Draft(t.Context(), post))(t)
	o.send(post)
	post.Plain = true
	o.send(post)
	equal(t, "changes", changes, 3)
}

func TestF11QuotesStayOnTheMainLineAndTopicsInTheirs(t *testing.T) {
	o := newOffice(t)
	o.connect()
	quote := o.heard(o.Say(standin.Speech{Room: o.team, From: o.chris, Text: "really?", ReplyTo: o.say("done")}))
	equal(t, "a quotation's thread", quote.Thread, "")
	equal(t, "its answer's topic", o.Topic(o.send(o.answer(quote, "yes"))), "")
	equal(t, "what its answer quotes", o.Posts(o.team)[0].Under, quote.Key)

	root := o.say("release")
	question := o.heard(o.sayInTopic(root, "when?"))
	equal(t, "a topic's thread", question.Thread, o.Topic(root))
	first, second := o.answer(question, "Friday"), o.answer(question, "at noon")
	second.Index = 1
	unasked := o.post(channels.Address{Room: o.team, Thread: question.Thread}, "reminder")
	for _, post := range []channels.Post{first, second, unasked} {
		equal(t, "the topic of "+post.Part.Plain, o.Topic(o.send(post)), question.Thread)
	}

	o.Delete(o.team, quote.Key)
	o.Delete(o.team, question.Key)
	equal(t, "after a recall on the main line", o.Topic(o.send(o.answer(quote, "anyway"))), "")
	equal(t, "after a recall in a topic", o.Topic(o.send(o.answer(question, "anyway"))), question.Thread)
}

func TestRepeatedSendPostsOnce(t *testing.T) {
	for _, plain := range []bool{false, true} {
		o := newOffice(t)
		post := o.post(channels.Address{Room: o.team}, "once & for all")
		post.Plain = plain
		key := o.send(post)
		equal(t, "within the hour", o.send(post), key)
		o.ForgetUUIDs()
		post.MaybeSent = time.Now().Add(-2 * time.Hour)
		equal(t, "later", o.send(post), key)
		post.Part = o.split("never arrived")[0]
		o.send(post)
		equal(t, "shown", o.shown(), []string{"once & for all", "never arrived"})
	}
}

func TestSendErrors(t *testing.T) {
	o := newOffice(t)
	attempt := func() error {
		_, err := o.channel.Send(t.Context(), o.post(channels.Address{Room: o.team}, "hi"))
		return err
	}
	o.Fail("POST im/v1/messages", http.StatusBadRequest, 230020)
	limit, _ := errors.AsType[*channels.RateLimit](attempt())
	equal(t, "a chat's limit", limit, &channels.RateLimit{Wait: time.Second})
	for code, refused := range map[int]bool{230002: true, 230028: true, 232009: true, 230049: false, 2200: false} {
		o.Fail("POST im/v1/messages", http.StatusBadRequest, code)
		err := attempt()
		equal(t, fmt.Sprint("code ", code), []bool{err != nil, errors.Is(err, channels.ErrRefused)}, []bool{true, refused})
	}
	o.Fail("POST im/v1/messages", 0, 0)
	o.Throttle(time.Hour)
	calls := o.Calls()
	limit, _ = errors.AsType[*channels.RateLimit](attempt())
	equal(t, "the app's limit", limit != nil && limit.Global && limit.Wait > 50*time.Minute, true)
	equal(t, "attempts", o.Calls()-calls, 1)
}

func TestDraftBecomesTheReplyAfterARestart(t *testing.T) {
	o := newOffice(t)
	post := o.post(channels.Address{Room: o.team}, "Thinking")
	for _, text := range []string{"Thinking", "Something else"} {
		post.Part = o.split(text)[0]
		post.Draft = must(o.channel.Draft(t.Context(), post))(t)
		equal(t, "shown", o.shown(), []string{text})
	}
	o.restart()
	post.Part = o.split("Friday")[0]
	equal(t, "the key", string(o.send(post)), post.Draft)
	equal(t, "shown", o.shown(), []string{"Friday"})

	for range 2 {
		equal(t, "discarding", o.channel.Discard(t.Context(), post.To, post.Draft), nil)
	}
	equal(t, "shown after discarding", o.shown(), nil)
	o.send(post)
	equal(t, "shown when the draft has gone", o.shown(), []string{"Friday"})
}

func TestSignOfWorkIsAlwaysRemoved(t *testing.T) {
	const removal = "DELETE im/v1/messages/{id}/reactions/{reaction}"
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for name, end := range map[string]func(*office, channels.Address) error{
		"a stopped turn": func(o *office, to channels.Address) error { return o.channel.Typing(stopped, to, false) },
		"a restart": func(o *office, to channels.Address) error {
			o.restart()
			return o.channel.Typing(t.Context(), to, false)
		},
		"a failure": func(o *office, to channels.Address) error {
			o.Fail(removal, http.StatusInternalServerError, 2200)
			if o.channel.Typing(t.Context(), to, false) == nil {
				return errors.New("the failure is hidden")
			}
			o.Fail(removal, 0, 0)
			o.channel.RemoveStuckSigns(t.Context())
			return nil
		},
	} {
		o := newOffice(t)
		to := channels.Address{Room: o.team, ReplyTo: o.say("question")}
		o.ToggleReaction(to.ReplyTo, o.OtherBot("ci"), "Typing")
		equal(t, "showing", o.channel.Typing(t.Context(), to, true), nil)
		equal(t, "signs", o.Reactions(to.ReplyTo), []string{"Typing", "Typing"})
		equal(t, name, end(o, to), nil)
		equal(t, "signs after "+name, o.Reactions(to.ReplyTo), []string{"Typing"})
	}
}

func TestUpload(t *testing.T) {
	o := newOffice(t)
	for i, file := range []identity.File{
		{Name: "chart.png", Type: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")},
		{Name: "broken.png", Type: "image/png", Data: []byte("no picture")},
		{Name: "周报.csv", Type: "text/csv", Data: []byte("a,b")},
	} {
		post := o.post(channels.Address{Room: o.team}, "unused")
		equal(t, "a repeat's key", must(o.channel.Upload(t.Context(), post, file))(t), must(o.channel.Upload(t.Context(), post, file))(t))
		got := o.Posts(o.team)[i].Files[0]
		equal(t, "the file", []any{got.Name, got.Data}, []any{file.Name, file.Data})
	}
	_, err := o.channel.Upload(t.Context(), o.post(channels.Address{Room: o.team}, "unused"), identity.File{Name: "empty"})
	equal(t, "an empty file is refused", errors.Is(err, channels.ErrRefused), true)
}
