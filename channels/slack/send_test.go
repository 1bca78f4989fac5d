package slack

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/channels/markup"
	"vikingbot/channels/markup/markuptest"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/slacktest"
)

func TestFormat(t *testing.T) {
	r := newRig(t)
	var latest standin.Post
	var mu sync.Mutex
	r.OnPost(func(_ identity.Alias, post standin.Post) {
		mu.Lock()
		defer mu.Unlock()
		latest = post
	})
	markuptest.Check(t, format, func(text string) (string, error) {
		_, err := r.channel.Send(t.Context(), channels.Post{To: channels.Address{Room: r.room}, Part: markup.Part{Text: text}, Nonce: "n"})
		mu.Lock()
		defer mu.Unlock()
		if err == nil && (len(latest.Pings) > 0 || latest.Previews || strings.ContainsAny(latest.Text, marks+label)) {
			err = fmt.Errorf("pings, previews or shows a mark: %+v", latest)
		}
		return latest.Text, err
	})
}

func TestRichText(t *testing.T) {
	part := format.Split("**Ship _it_** `a*b` \\*plain\\* [the ~~plan~~](https://a.test)\n\n> said\n\n```go\n\nx := 1\n```\n- <https://b.test>")[0]
	equal(t, "block", string(must[[]byte](t)(json.Marshal(richText(part.Text)))), `{"type":"rich_text","elements":[`+
		`{"type":"rich_text_section","elements":[`+
		`{"type":"text","text":"Ship ","style":{"bold":true}},{"type":"text","text":"it","style":{"bold":true,"italic":true}},`+
		`{"type":"text","text":" "},{"type":"text","text":"a*b","style":{"code":true}},{"type":"text","text":" *plain* "},`+
		`{"type":"link","url":"https://a.test","text":"the "},{"type":"link","url":"https://a.test","text":"plan","style":{"strike":true}}]},`+
		`{"type":"rich_text_quote","elements":[{"type":"text","text":"said"}]},`+
		`{"type":"rich_text_preformatted","elements":[{"type":"text","text":"\nx := 1"}],"border":0},`+
		`{"type":"rich_text_section","elements":[{"type":"text","text":"• "},{"type":"link","url":"https://b.test","text":"https://b.test"}]}]}`)
}

func TestF3TableIsAlignedMonospace(t *testing.T) {
	r := newRig(t)
	post := r.post(channels.Address{Room: r.room}, "| Who | What |\n|---|---|\n| Maya | demo <Friday> |\n| Christopher | blocker |")
	r.send(post)
	if sections := richText(post.Part.Text).Elements; len(sections) != 1 || sections[0].RichTextElementType() != "rich_text_preformatted" {
		t.Errorf("the table is not one code block: %+v", sections)
	}
	lines := strings.Split(r.shown(r.room)[0], "\n")
	column := strings.Index(lines[0], "What")
	if column < 0 || strings.Index(lines[len(lines)-2], "demo <Friday>") != column || strings.Index(lines[len(lines)-1], "blocker") != column {
		t.Errorf("cells are lost or out of line:\n%s", strings.Join(lines, "\n"))
	}
}

func TestF4EscapedTextStaysWithinTheLimit(t *testing.T) {
	r := newRig(t)
	for _, part := range format.Split(strings.Repeat("a&b 😀 ", 2000)) {
		r.send(channels.Post{To: channels.Address{Room: r.room}, Part: part, Nonce: "n"})
	}
	equal(t, "words", strings.Count(strings.Join(r.shown(r.room), ""), "a&b"), 2000)
}

func TestF5NobodyIsNotified(t *testing.T) {
	r := newRig(t)
	text := "@here @channel <!everyone> <!subteam^S1> <@" + r.maya.ID + "> https://a.test"
	check := func(what string) {
		t.Helper()
		posts := r.Posts(r.room)
		got := posts[len(posts)-1]
		equal(t, what, got, standin.Post{Key: got.Key, Text: text})
	}
	for _, plain := range []bool{false, true} {
		post := r.post(channels.Address{Room: r.room}, strings.ReplaceAll(text, "<", `\<`))
		post.Plain = plain
		post.Draft = must[string](t)(r.channel.Draft(t.Context(), post))
		check("post")
		r.send(post)
		check("edit")
	}
}

func TestF10EachAnswerIsUnderItsQuestion(t *testing.T) {
	r := newRig(t)
	equal(t, "AnswersInThread", r.channel.Traits().AnswersInThread, true)
	var turns sync.WaitGroup
	var posts []channels.Post
	for i := range 5 {
		question := r.Say(standin.Speech{Room: r.room, From: r.Person(fmt.Sprint("P", i)), Text: "why?", Mention: true})
		posts = append(posts, r.post(under(r.room, question), string(question)))
		for range 2 {
			must[any](t)(nil, r.channel.Typing(t.Context(), posts[i].To, true))
		}
	}
	equal(t, "signs while working", r.Signs(r.room), 5)
	for _, post := range posts {
		turns.Go(func() {
			_, err := r.channel.Send(t.Context(), post)
			if err := errors.Join(err, r.channel.Typing(t.Context(), post.To, false), r.channel.Typing(t.Context(), post.To, false)); err != nil {
				t.Error(err)
			}
		})
	}
	turns.Wait()
	equal(t, "answers", len(r.Posts(r.room)), 5)
	for _, post := range r.Posts(r.room) {
		equal(t, "thread", string(post.Under), post.Text)
	}
	equal(t, "signs left", r.Signs(r.room), 0)
}

func TestSignIsAlwaysRemoved(t *testing.T) {
	r := connected(t)
	crashed, limited, working := under(r.room, r.say(r.room, "a")), under(r.room, r.say(r.room, "b")), under(r.room, r.say(r.room, "c"))
	must[any](t)(nil, r.channel.Typing(t.Context(), crashed, true))
	r.kill()

	r.Fail("reactions.remove", slacktest.RateLimited)
	must[any](t)(nil, errors.Join(r.channel.Typing(t.Context(), limited, true), r.channel.Typing(t.Context(), working, true)))
	if r.channel.Typing(t.Context(), limited, false) == nil {
		t.Error("the failed removal was not reported")
	}
	r.connect()
	r.settle()
	r.Fail("reactions.remove", "")
	standin.Await(t, "stray signs to go", func() bool { return len(r.channel.signs.strays()) == 0 })
	equal(t, "signs left", r.Signs(r.room), 1)
}

func TestResendingLooksFirst(t *testing.T) {
	r := newRig(t)
	dm := r.DM(r.maya)
	for _, to := range []channels.Address{under(r.room, r.say(r.room, "why?")), {Room: dm, Direct: true}} {
		post := r.post(to, "because")
		post.MaybeSent = time.Now()
		r.Fail("chat.postMessage", slacktest.Lost)
		if _, err := r.channel.Send(t.Context(), post); err == nil || channels.Lasting(err) {
			t.Fatalf("a lost answer gave %v", err)
		}
		r.Fail("chat.postMessage", "")
		r.renew()
		equal(t, "key", r.send(post), r.Posts(to.Room)[0].Key)
		equal(t, "after resending", r.shown(to.Room), []string{"because"})

		post.Nonce += "again"
		r.send(post)
		equal(t, "after another reply in the same words", r.shown(to.Room), []string{"because", "because"})
	}
}

func TestDraftBecomesTheReply(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig, *channels.Post){
		"after a restart":     func(r *rig, _ *channels.Post) { r.renew() },
		"when its ID is lost": func(_ *rig, p *channels.Post) { p.Draft, p.MaybeSent = "", time.Now() },
		"when it is deleted":  func(r *rig, p *channels.Post) { r.Delete(r.room, identity.MessageKey(p.Draft)) },
		"when it is too old":  func(r *rig, _ *channels.Post) { r.Fail("chat.update", "edit_window_closed") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			question := r.say(r.room, "why?")
			post := r.post(under(r.room, question), "unused")
			for _, text := range []string{"Let me look", "Because"} {
				post.Part = format.Split(text)[0]
				post.Draft = must[string](t)(r.channel.Draft(t.Context(), post))
				equal(t, "draft", r.shown(r.room), []string{text})
			}
			meanwhile(r, &post)
			post.Part = format.Split("Because **of this**")[0]
			key := r.send(post)
			equal(t, "reply", r.Posts(r.room), []standin.Post{{Key: key, Under: question, Text: "Because of this"}})
		})
	}
}

func TestDraftsLeaveUpdatesForReplies(t *testing.T) {
	r := newRig(t)
	post := r.post(channels.Address{Room: r.room}, "thinking")
	for range 100 {
		post.Draft = must[string](t)(r.channel.Draft(t.Context(), post))
	}
	if updates := r.Calls("chat.update"); updates >= 50 {
		t.Errorf("drafts took %d of a minute's 50 updates", updates)
	}
	for range 2 {
		must[any](t)(nil, r.channel.Discard(t.Context(), post.To, post.Draft))
	}
	equal(t, "after discarding", r.shown(r.room), nil)
}

func TestUploadArrivesOnce(t *testing.T) {
	r := newRig(t)
	question := r.say(r.room, "the report, please")
	post, file := channels.Post{To: under(r.room, question)}, identity.File{Name: "report.pdf", Type: "application/pdf", Data: []byte("%PDF")}
	r.Fail("files.completeUploadExternal", slacktest.Lost)
	if _, err := r.channel.Upload(t.Context(), post, file); err == nil {
		t.Fatal("a lost answer gave no error")
	}
	r.Fail("files.completeUploadExternal", "")
	post.MaybeSent = time.Now()
	must[identity.MessageKey](t)(r.channel.Upload(t.Context(), post, file))
	posts := r.Posts(r.room)
	equal(t, "posts", posts, []standin.Post{{Key: posts[0].Key, Under: question, Files: []identity.File{file}}})

	file.Name = "appendix.pdf"
	must[identity.MessageKey](t)(r.channel.Upload(t.Context(), post, file))
	equal(t, "after another file", len(r.Posts(r.room)), 2)
	if _, err := r.channel.Upload(t.Context(), post, identity.File{Name: "empty"}); !errors.Is(err, channels.ErrRefused) {
		t.Errorf("an empty file gave %v", err)
	}
}

func TestSendErrors(t *testing.T) {
	r := newRig(t)
	post := r.post(channels.Address{Room: r.room}, "secret words")
	for fault, want := range map[slacktest.Fault]string{
		"is_archived": "refused", "invalid_blocks": "markup", "internal_error": "retry", "rate_limited": "wait 1m0s",
		slacktest.RateLimited: "wait 1s", "token_revoked": "bad credentials", "messages_tab_disabled": "misconfigured",
	} {
		r.Fail("chat.postMessage", fault)
		_, err := r.channel.Send(t.Context(), post)
		got := "retry"
		if limit, ok := errors.AsType[*channels.RateLimit](err); ok {
			got = "wait " + limit.Wait.String()
		} else if problem, ok := errors.AsType[channels.Problem](err); ok {
			got = string(problem.State)
		} else if errors.Is(err, channels.ErrRefused) {
			got = "refused"
		} else if errors.Is(err, channels.ErrBadMarkup) {
			got = "markup"
		}
		equal(t, string(fault), got, want)
		if text := err.Error(); strings.Contains(text, "secret") || strings.Contains(text, r.BotToken) {
			t.Errorf("the error says too much: %v", err)
		}
	}
}
