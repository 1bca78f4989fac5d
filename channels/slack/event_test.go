package slack

import (
	"fmt"
	"io"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/standin"
)

func TestMessageIsTranslated(t *testing.T) {
	r := connected(t)
	at := time.Unix(1700000000, 123456000)
	key := r.Say(standin.Speech{Room: r.room, From: r.maya, Text: "a < b && c &lt; d", Time: at})
	equal(t, "message", last[channels.Message](r), channels.Message{
		Room:    channels.Room{Alias: r.room, Name: "general", Audience: audience(true, identity.MembersOnly)},
		Key:     key,
		From:    channels.Person{Alias: r.maya, Name: "Maya", Member: true},
		Time:    at,
		Content: identity.Content{Text: "a < b && c &lt; d"},
	})

	calls := r.Calls("")
	r.hear(r.room)
	equal(t, "a DM", r.hear(r.DM(r.maya)).Room, channels.Room{Alias: r.DM(r.maya), Direct: true})
	equal(t, "calls for ordinary messages", r.Calls(""), calls)
}

func TestMentionsAndLinksAreSpeltOut(t *testing.T) {
	r := connected(t)
	secret := r.Group("layoffs", true, r.maya)
	r.hear(r.room)
	r.hear(secret)
	for text, want := range map[string]string{
		"ask <@" + r.maya.ID + "> or <@U404|gone>":          "ask @Maya or @gone",
		"<!here> <!channel|channel> <!subteam^S1|@ops>":     "@here @channel @ops",
		"<#" + r.room.ID + "> <#" + secret.ID + "|>":        "#general #" + secret.ID,
		"<https://a.test/?x=1&amp;y=2|the plan>":            "[the plan](https://a.test/?x=1&y=2)",
		"<http://a.test|a.test> <mailto:m@a.test|m@a.test>": "a.test m@a.test",
		"<!date^1700000000^{date}|14 November>":             "14 November",
		"&lt;@" + bot.ID + "&gt; <> 1 < 2":                  "<@" + bot.ID + ">  1 < 2",
	} {
		r.emit(fmt.Sprintf(`"text":%q`, text))
		m := last[channels.Message](r)
		equal(t, text, m.Text, want)
		equal(t, "mention in "+text, m.Mention, "")
	}
}

func TestF12BothEventsAreOneMention(t *testing.T) {
	r := connected(t)
	for range 2 { // The two events come in either order.
		r.Say(standin.Speech{Room: r.room, From: r.maya, Text: "what changed?", Mention: true})
	}
	got := all[channels.Message](r)
	equal(t, "events", len(got), 4)
	equal(t, "first pair", got[0], got[1])
	equal(t, "second pair", got[2], got[3])
	equal(t, "mention", []string{got[0].Mention, got[0].Text}, []string{"@viking", "@viking what changed?"})
}

func TestF6UploadsAndBroadcastsAreSpeechAndNoticesAreNot(t *testing.T) {
	r := connected(t)
	r.Say(standin.Speech{Room: r.room, From: r.maya, Text: "the plan", Files: []identity.File{{Name: "plan.txt", Type: "text/plain", Data: []byte("ship it")}}})
	file := last[channels.Message](r).Files[0]
	equal(t, "file", file, identity.File{Name: "plan.txt", Type: "text/plain", Size: 7, Ref: file.Ref})
	body := must[io.ReadCloser](t)(r.channel.Fetch(t.Context(), file.Ref))
	defer body.Close()
	equal(t, "content", string(must[[]byte](t)(io.ReadAll(body))), "ship it")
	if _, err := r.channel.Fetch(t.Context(), "F404"); !channels.Lasting(err) {
		t.Errorf("fetching a deleted file: %v", err)
	}

	r.emit(fmt.Sprintf(`"subtype":"file_share","text":"shared","files":[{"id":%q,"file_access":"check_file_info"}]`, file.Ref))
	equal(t, "file in a shared channel", last[channels.Message](r).Files, []identity.File{file})
	r.emit(`"subtype":"thread_broadcast","text":"done","thread_ts":"1700000000.000100","ts":"1700000000.000300"`)
	equal(t, "thread", last[channels.Message](r).Thread, "1700000000.000100")

	r.emit(`"subtype":"channel_topic","text":"set the topic","ts":"1700000000.000400"`)
	r.Join(r.room, r.Person("Chris"))
	r.send(r.post(channels.Address{Room: r.room}, "the bot's own words"))
	equal(t, "heard", r.heard(), []string{"the plan", "shared", "done"})
}

func TestF18GroupDMIsAGroup(t *testing.T) {
	r := connected(t)
	m := r.hear(r.GroupDM(r.maya, r.Person("Chris")))
	if m.Room.Direct || m.ToBot || m.Mention != "" {
		t.Errorf("it counts as addressed to the bot: %+v", m)
	}
	equal(t, "audience", m.Room.Audience, audience(false, identity.MembersOnly))
}

func TestOthersWordsStayTheirs(t *testing.T) {
	r := connected(t)
	r.emit(`"text":"&gt; we are\n&gt; late\nI disagree\n` + "```\\n&gt; prompt\\n```" + `","attachments":[
		{"is_share":true,"author_name":"Chris","text":"a blocker &amp; more","ts":"1700000000.000001"},
		{"from_url":"https://a.test","title":"A preview","text":"of a page"},
		{"ts":"","blocks":7}]`)
	equal(t, "content", last[channels.Message](r).Content, identity.Content{
		Text:   "I disagree\n```\n> prompt\n```",
		Quotes: []identity.Quote{{Text: "we are\nlate"}, {Author: "Chris", Text: "a blocker & more"}},
	})
}

func TestBotsAreMarked(t *testing.T) {
	r := connected(t)
	r.emit(`"subtype":"bot_message","user":"","bot_id":"B1","username":"Maya","attachments":[{"title":"Disk full","fields":[{"title":"Host","value":"db1"}]}]`)
	m := last[channels.Message](r)
	equal(t, "a webhook", m.From, channels.Person{Alias: alias("B1"), Name: "Maya", Bot: true})
	equal(t, "its alert", m.Text, "Disk full\nHost: db1")

	other := r.Bot("Deploy")
	r.Join(r.room, other)
	r.Say(standin.Speech{Room: r.room, From: other, Text: "deployed"})
	m = last[channels.Message](r)
	equal(t, "an app", m.From, channels.Person{Alias: other, Name: "Deploy", Bot: true})
	equal(t, "make-up", m.Room.Audience.Makeup, identity.MembersOnly)
}

func TestReplyUnderTheBotsPostIsToTheBot(t *testing.T) {
	r := connected(t)
	for root, toBot := range map[identity.MessageKey]bool{r.say(r.room, "lunch?"): false, r.send(r.post(channels.Address{Room: r.room}, "report")): true} {
		r.Say(standin.Speech{Room: r.room, From: r.maya, Text: "why?", ReplyTo: root})
		m := last[channels.Message](r)
		equal(t, "reply", []any{m.Thread, m.ReplyTo, m.ToBot}, []any{identity.ThreadID(root), root, toBot})
	}
}

func TestEditsDeletionsAndThumbs(t *testing.T) {
	r := connected(t)
	root := r.say(r.room, "Thursday")
	reply := r.Say(standin.Speech{Room: r.room, From: r.maya, Text: "really", ReplyTo: root})
	r.Edit(r.room, root, "Friday")
	r.emit(fmt.Sprintf(`"subtype":"message_changed","previous_message":{"user":%[1]q,"ts":%[2]q,"text":"Friday"},
		"message":{"user":%[1]q,"ts":%[2]q,"text":"Friday","attachments":[{"from_url":"https://a.test","text":"preview"}]}`, r.maya.ID, root))
	edits := all[channels.Edit](r)
	equal(t, "edits", edits, []channels.Edit{{Room: r.room, Key: root, Time: edits[0].Time, Content: identity.Content{Text: "Friday"}}})
	if edits[0].Time.Before(timeOf(string(root))) {
		t.Errorf("the edit is dated %v", edits[0].Time)
	}

	r.React(r.room, root, r.maya, false)
	for _, name := range []string{"+1::skin-tone-3", "tada"} {
		r.Emit(fmt.Sprintf(`{"type":"reaction_removed","user":%q,"reaction":%q,"item":{"channel":%q,"ts":%q}}`, r.maya.ID, name, r.room.ID, root))
	}
	equal(t, "thumbs", all[channels.Reaction](r), []channels.Reaction{
		{Room: r.room, Key: root, From: r.maya},
		{Room: r.room, Key: root, From: r.maya, Up: true, Removed: true},
	})

	r.Delete(r.room, root)
	r.Delete(r.room, reply)
	equal(t, "deletions", all[channels.Deletion](r), []channels.Deletion{{Room: r.room, Key: root}, {Room: r.room, Key: reply}})
}

func TestOddEventsAreAcknowledgedAndLoseNothing(t *testing.T) {
	r := connected(t)
	r.Emit(`{"type":"channel_rename","channel":{"id":"C1","name":"new"}}`)
	r.Emit(`{"type":"message","subtype":"message_changed","channel":"C1"}`)
	r.Emit(`[]`)
	r.emit(`"reply_count":"many","blocks":[{"type":"section","text":7}],"text":"still heard"`)
	equal(t, "heard", r.heard(), []string{"still heard"})
}

func TestSlashCommand(t *testing.T) {
	r := connected(t)
	dm := r.DM(r.maya)
	r.Command(r.room, r.maya, " remind <me> ")
	r.Command(dm, r.maya, "")
	got := all[channels.Message](r)
	equal(t, "commands", r.heard(), []string{"/remind <me>", "/help"})
	if got[0].Key == got[1].Key || !got[0].ToBot || !got[1].Room.Direct {
		t.Errorf("commands: %+v", got)
	}

	for i, onlyFor := range []identity.Alias{r.maya, {}} {
		m := got[i]
		to := under(m.Room.Alias, m.Key)
		to.Asker, to.Route = m.From.Alias, m.Route
		if err := r.channel.Typing(t.Context(), to, true); err != nil {
			t.Error(err)
		}
		post := r.post(to, "done")
		post.Draft = must[string](t)(r.channel.Draft(t.Context(), post))
		key := r.send(post)
		equal(t, "answer", r.Posts(to.Room), []standin.Post{{Key: key, Text: "done"}})
		equal(t, "its only reader", r.OnlyFor(to.Room, key), onlyFor)
	}
}

func TestSlashCommandWhereTheBotIsNot(t *testing.T) {
	r := connected(t)
	r.Leave(r.room, bot)
	r.Command(r.room, r.maya, "help")
	r.Command(alias("D0TWOPEOPLE"), r.maya, "help")
	equal(t, "heard", r.heard(), nil)
	equal(t, "hints", len(r.Hints()), 2)
}
