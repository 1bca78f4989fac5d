package api_test

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/gateway"
	"vikingbot/gateway/api"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/modeltest"
)

func TestChatAnswersWithEveryField(t *testing.T) {
	r := start(t, func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "Hello.", Reasoning: "Greet.", Usage: modeltest.Usage{Prompt: 10, Completion: 2, CacheRead: 4}}
	}, nil)
	got := r.call(200, chat, `{"message":"hi","stream":true,"unknown":1,"session_id":null,"user_id":null,"context":[],"images":null,"need_reply":null,"openviking_connection":null}`).
		has("events message relevant_memories response_id session_id timestamp token_usage").
		is("message", `"Hello."`).is("relevant_memories", "null").
		is("token_usage", `{"prompt_tokens":10,"completion_tokens":2,"total_tokens":12,"cache_read_input_tokens":4}`).
		is("events.*.type", `["iteration","reasoning","response"]`).is("events.1.data", `"Greet."`)
	got.at("events.-1").has("data timestamp type").is("data", encode(object{"content": "Hello.", "response_id": got.at("response_id").raw}))
	for path, form := range map[string]string{"response_id": `^[0-9a-f]{32}$`, "session_id": `^[0-9a-f-]{36}$`, "timestamp": `^[\d-]{10}T[\d:]{8}\.\d{6}$`} {
		if text := got.at(path).String(); !regexp.MustCompile(form).MatchString(text) {
			t.Errorf("%s is %q", path, text)
		}
	}
	r.call(200, chat, object{"message": "/help"}).says("message", "/new").is("response_id", "null").is("token_usage", "{}")
}

func TestStreamRelaysProgressInASCII(t *testing.T) {
	seen := make(chan struct{})
	r := start(t, func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: "你好 ", Chunks: func(yield func(string) bool) {
			select {
			case <-seen:
				yield("🛶\nbye")
			case <-t.Context().Done():
			}
		}}
	}, nil)
	e := r.send(chatStream, object{"message": "hi", "session_id": "s"}, "Accept", "text/event-stream")
	for name, want := range map[string]string{"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-VikingBot-Session-ID": "s"} {
		if got := e.header.Get(name); got != want {
			t.Errorf("%s is %q", name, got)
		}
	}
	e.until("content_delta").is("*.event", `["iteration","content_delta"]`).says("1.data", "你好").at("0").has("data event timestamp")
	close(seen)
	e.rest().says("0.data", "🛶\nbye").is("-1.data.content", `"你好 🛶\nbye"`)
}

func TestRestartedIterationVoidsEarlierDeltas(t *testing.T) {
	var calls atomic.Int32
	r := start(t, func(modeltest.Request) modeltest.Reply {
		if calls.Add(1) == 1 {
			return modeltest.Reply{Text: "A false start", Cut: true}
		}
		return modeltest.Reply{Text: "Right."}
	}, nil)
	r.send(chatStream, object{"message": "hi"}).rest().
		is("*.event", `["iteration","content_delta","iteration","content_delta","response"]`).is("-1.data.content", `"Right."`)
}

func TestRepliesWithoutAModelReachTheStream(t *testing.T) {
	r := start(t, nil, nil)
	r.send(chatStream, object{"message": "/help"}).rest().says("-1.data.content", "/stop").is("-1.data.response_id", "null")
	r.call(200, postToTeam, object{"speaker_id": "maya", "text": "The demo moved to Friday."})
	r.send(postToTeam+"/stream", object{"speaker_id": "alex", "text": "When is the demo?"}).rest().says("-1.data.content", "moved to Friday")
}

func TestModelFailureIsAnApology(t *testing.T) {
	r := start(t, func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Status: 400, Error: "no"} }, nil)
	r.call(200, chat, object{"message": "hi"}).says("message", "Sorry").is("response_id", "null")
}

func TestToolsAreReportedAndCanBeDisabled(t *testing.T) {
	r := start(t, func(r modeltest.Request) modeltest.Reply {
		if len(r.Tools) == 0 || r.Messages[len(r.Messages)-1].Role == "tool" {
			return modeltest.Reply{Text: "Done."}
		}
		return modeltest.Reply{Calls: []modeltest.Call{{Name: r.Tools[0], Arguments: `{"query":"demo"}`}}}
	}, nil)
	got := r.call(200, chat, object{"message": "hi"}).is("events.*.type", `["iteration","tool_call","tool_result","iteration","response"]`)
	tools := r.model.Requests()[0].Tools
	got.says("events.1.data", tools[0]+`({"query":"demo"})`)
	r.call(200, chat, object{"message": "hi", "disabled_tools": append(tools, "exec")}).is("events.*.type", `["iteration","response"]`)
}

func TestBusySessionTakesOnlyStop(t *testing.T) {
	r := start(t, held(nil), nil)
	first := r.send(chatStream, object{"message": "one", "session_id": "s"})
	first.until("iteration")
	r.call(409, chat, object{"message": "two", "session_id": "s"}).has("detail").says("detail", "/stop")
	r.call(409, chatStream, object{"message": "three", "session_id": "s"})
	r.call(409, "DELETE /bot/v1/sessions/s", nil)
	r.call(200, chat, object{"message": "a note", "session_id": "s", "need_reply": false}).is("message", `""`).is("response_id", "null")
	r.call(200, chat, object{"message": "/stop", "session_id": "s"}).is("message", `"Stopped."`)
	first.rest().is("-1.data", `{"content":"","response_id":null}`)
	r.call(200, "GET /bot/v1/sessions/s", nil).is("messages.*.content", `["one","a note","/stop","Stopped."]`)
}

func TestSlowTurnTimesOutAndStillEnds(t *testing.T) {
	release := make(chan struct{})
	r := start(t, held(release), nil)
	r.serve(api.NewWithin(r.options(), time.Hour, time.Millisecond, time.Hour))
	r.call(504, chat, object{"message": "hi", "session_id": "s"})
	r.send(chatStream, object{"message": "hi"}).rest().is("-1.data", `{"error":"timeout"}`)
	r.call(200, postToTeam, object{"speaker_id": "a", "text": "hi", "mention": true}).is("messages.0.pending", "true")
	close(release)
	r.AwaitIdle()
	r.call(200, "GET /bot/v1/sessions/s", nil).is("messages.-1.content", `"At last."`)
}

func TestQuietStreamIsKeptAlive(t *testing.T) {
	release := make(chan struct{})
	r := start(t, held(release), nil)
	r.serve(api.NewWithin(r.options(), time.Hour, time.Hour, time.Millisecond))
	e := r.send(chatStream, object{"message": "hi"})
	e.until(": keep-alive")
	e.until(": keep-alive")
	close(release)
	e.rest().is("-1.data.content", `"At last."`)
}

const png = "\x89PNG\r\n\x1a\n and the rest"

func dataURL(kind, data string) string {
	return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString([]byte(data))
}

func withImages(urls ...string) object {
	var images []object
	for _, url := range urls {
		images = append(images, object{"type": "image_url", "image_url": object{"url": url, "detail": "low"}})
	}
	return object{"images": images}
}

func TestImagesReachTheModel(t *testing.T) {
	r := start(t, modeltest.Says("A boat."), nil)
	want := []string{dataURL("image/png", png), dataURL("image/webp", "RIFF\x00\x00\x00\x00WEBPVP8 "), "https://example.com/boat.jpg"}
	r.call(200, chat, withImages(want...)).is("message", `"A boat."`)
	if got := r.model.Requests()[0].Messages; !slices.Equal(got[len(got)-1].Images, want) {
		t.Errorf("the model saw %+v", got)
	}
}

func TestF19SessionsShareOnlyWithTheirOwnUser(t *testing.T) {
	r := start(t, modeltest.Says("Noted."), nil)
	for _, c := range []struct {
		teller, asker any
		secret        string
		shared        bool
	}{
		{"ann", "ann", "heron", true}, {"bea", "cal", "otter", false}, {"dan", nil, "badger", false}, {nil, "eve", "marten", false},
		{nil, nil, "walrus", false}, {"anonymous", "anonymous", "puffin", false}, {" ", " ", "gannet", false},
	} {
		r.call(200, chat, object{"message": "My locker word is " + c.secret, "user_id": c.teller})
		got := r.call(200, chat, object{"message": "What is my locker word?", "user_id": c.asker})
		if strings.Contains(r.prompt(), c.secret) != c.shared || strings.Contains(got.String(), c.secret) != c.shared {
			t.Errorf("%+v: the prompt was\n%s", c, r.prompt())
		}
	}
}

func TestSessionsLastUntilErased(t *testing.T) {
	r := start(t, modeltest.Says("Noted."), nil)
	r.call(200, "GET /bot/v1/sessions", nil).is("", `{"sessions":[],"total":0}`)
	empty := r.call(200, "POST /bot/v1/sessions", object{"user_id": "ann", "metadata": object{"a": 1}}).has("created_at session_id").at("session_id").String()
	r.call(200, "GET /bot/v1/sessions/"+empty, nil).is("messages", "[]").at("session").has("created_at id last_active message_count")
	r.call(200, "POST /bot/v1/sessions", nil)
	r.call(200, postToTeam, object{"speaker_id": "ann", "text": "This is no session."})
	r.call(200, chat, object{"message": "My locker word is heron", "session_id": "a/b 会", "user_id": "ann"})
	r.restart()

	const path = " /bot/v1/sessions/a%2Fb%20%E4%BC%9A"
	r.call(200, "GET /bot/v1/sessions", nil).is("total", "3").is("sessions.0.id", `"a/b 会"`).is("sessions.0.message_count", "2")
	r.call(200, "GET"+path, nil).is("messages.*.role", `["user","assistant"]`).at("messages.1").has("content role timestamp").is("content", `"Noted."`)
	r.call(200, "DELETE"+path, nil).is("", `{"deleted":true}`)
	r.call(404, "GET"+path, nil)
	r.call(404, "DELETE"+path, nil)
	r.call(200, chat, object{"message": "What is my locker word?", "session_id": "a/b 会", "user_id": "ann"})
	if strings.Contains(r.prompt(), "heron") {
		t.Errorf("an erased message is in the prompt:\n%s", r.prompt())
	}
}

func TestChannelsHaveTheirOwnSessions(t *testing.T) {
	r := start(t, modeltest.Says("Noted."), object{"channels": []object{
		{"type": "bot_api", "id": "shop:eu"}, {"type": "bot_api", "id": "off", "enabled": false}, {"type": "bot_api", "id": "mute", "engage": "silent"},
	}})
	r.call(400, chat+"/channel", object{"message": "hi"})
	r.call(404, chat+"/channel", object{"message": "hi", "channel_id": "off"})
	r.call(404, chat+"/channel/stream", object{"message": "hi", "channel_id": "other"})
	r.call(200, chat+"/channel", object{"message": "hi", "channel_id": "mute"}).is("message", `""`)
	id := r.send(chat+"/channel/stream", object{"message": "hi", "session_id": "s", "channel_id": "shop:eu"}).rest().at("-1.data.response_id").raw
	r.call(200, "GET /bot/v1/sessions", nil).is("total", "0")
	r.call(200, "GET /bot/v1/sessions?channel_id=shop:eu", nil).is("sessions.*.id", `["s"]`)
	feedback := object{"session_id": "s", "response_id": id, "feedback_type": "thumb_up"}
	r.call(404, "POST /bot/v1/feedback", feedback)
	feedback["channel_id"] = "shop:eu"
	r.call(200, "POST /bot/v1/feedback", feedback)
	r.call(404, "DELETE /bot/v1/sessions/s", nil)
	r.call(200, "DELETE /bot/v1/sessions/s?channel_id=shop:eu", nil)
}

func TestFeedbackIsStoredWithItsReply(t *testing.T) {
	r := start(t, modeltest.Says("Noted."), nil)
	id := r.call(200, chat, object{"message": "hi", "session_id": "s"}).at("response_id").String()
	r.call(200, chat, object{"message": "hi", "session_id": "other"})
	feedback := object{"session_id": "other", "response_id": id, "feedback_type": "rating", "feedback_score": 4.5, "feedback_text": "Good", "user_id": "ann"}
	r.call(404, "POST /bot/v1/feedback", feedback)
	feedback["session_id"] = "s"
	r.call(200, "POST /bot/v1/feedback", feedback).has("accepted feedback_delay_sec feedback_type response_id session_id timestamp").is("accepted", "true")
	room, _ := r.Journal.Room(identity.Alias{Realm: gateway.Sessions, ID: "s"})
	want := journal.Feedback{Reply: room.ID.At(2), Giver: identity.Alias{Realm: gateway.Users, ID: "ann"}, Verdict: journal.Rating, Score: 4.5, Comment: "Good"}
	if got, err := r.Journal.FeedbackOn(want.Reply); err != nil || !slices.Equal(got, []journal.Feedback{want}) {
		t.Errorf("stored %+v, %v", got, err)
	}
}

func TestTimestampsAreInTheAgentsOwnZone(t *testing.T) {
	r := start(t, nil, object{"accounts": object{"tokyo": object{"timezone": "Asia/Tokyo"}}})
	for agent, hours := range map[string]time.Duration{"default": 0, "tokyo": 9} {
		before := time.Now().Truncate(time.Second)
		stamp, err := time.Parse("2006-01-02T15:04:05", r.call(200, chat, object{"message": "Hello"}, "X-VikingBot-Agent", agent).at("timestamp").String())
		if at := stamp.Add(-hours * time.Hour); err != nil || at.Before(before) || at.After(time.Now()) {
			t.Errorf("%s has the time %v, %v", agent, stamp, err)
		}
	}
}
