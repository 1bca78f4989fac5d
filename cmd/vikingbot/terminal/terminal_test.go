package terminal_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/cmd/vikingbot/terminal"
	"vikingbot/internal/standin/modeltest"
)

// hostile is "abcd" among things that a terminal would obey.
const hostile = "a\x1b[31m\x1b[2Jb\x1b]0;title\ac\u009b\x7f\b\rd\x1b"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// gateway is a real one, on a scripted model.
func gateway(t *testing.T, script func(modeltest.Request) modeltest.Reply) terminal.Options {
	b := apptest.Start(t, modeltest.Start(t, script), apptest.Object{"gateway": apptest.Object{"token": "secret"}})
	o := scripted(t, b.Handler("").ServeHTTP)
	o.Token = "secret"
	return o
}

func scripted(t *testing.T, handler http.HandlerFunc) terminal.Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return terminal.Options{URL: server.URL, Session: "cli", Sender: "user", Markdown: true}
}

// listener answers every message with reply.
func listener(t *testing.T, reply string) (terminal.Options, chan string) {
	heard := make(chan string, 10)
	return scripted(t, func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Message string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		heard <- body.Message
		_, _ = io.WriteString(w, ": comment\n\n"+frame("unknown", 1)+response(reply))
	}), heard
}

func frame(event string, data any) string {
	text, _ := json.Marshal(map[string]any{"event": event, "data": data})
	return "data: " + string(text) + "\n\n"
}

func response(content string) string { return frame("response", map[string]string{"content": content}) }

func ask(t *testing.T, o terminal.Options, message string) (string, error) {
	var out strings.Builder
	o.Out, o.Err = &out, &out
	err := terminal.Ask(t.Context(), o, message)
	return out.String(), err
}

func pipe(t *testing.T, o terminal.Options, input string) (string, error) {
	path := filepath.Join(t.TempDir(), "input")
	must(t, os.WriteFile(path, []byte(input), 0o600))
	in, err := os.Open(path)
	must(t, err)
	defer in.Close()
	var out strings.Builder
	o.In, o.Out, o.Err = in, &out, &out
	err = terminal.Converse(t.Context(), o)
	return out.String(), err
}

func TestPipeSendsEachLineAndPrintsOnlyReplies(t *testing.T) {
	long := strings.Repeat("长", 100_000)
	for name, c := range map[string]struct{ input, want string }{
		"clean":   {"one\n二\n", "one|二|"},
		"Windows": {"\ufeffone\r\n \r\n\r\n二", "one|二|"},
		"UTF-16":  {"\xff\xfeo\x00\r\x00\n\x00\x8c\x4e", "o|二|"},
		"long":    {long + "\ntwo", long + "|two|"},
		"exit":    {"one\ntwo\n Exit \nthree\n", "one|two|"},
	} {
		t.Run(name, func(t *testing.T) {
			o, heard := listener(t, "**"+long+hostile+"**\n")
			out, err := pipe(t, o, c.input)
			must(t, err)
			close(heard)
			var got string
			for message := range heard {
				got += message + "|"
			}
			if got != c.want || out != strings.Repeat("**"+long+"abcd**\n", 2) {
				t.Errorf("sent %.40q and printed %.40q", got, out)
			}
		})
	}
}

func TestPipeNamesALineThatIsNotUTF8(t *testing.T) {
	o, _ := listener(t, "")
	if out, err := pipe(t, o, "one\ncaf\xe9\n"); out != "" || err == nil || err.Error() != "line 2 is not UTF-8" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestSessionsAndRoomsAnswerInJSON(t *testing.T) {
	o := gateway(t, modeltest.Says("好 "+hostile+"."))
	o.JSON = true
	for room, id := range map[string]string{"": "cli", "#运维/ops 1?": "#运维/ops 1?"} {
		o.Room = room
		out, err := ask(t, o, "hello")
		must(t, err)
		var got struct {
			Message    string
			ResponseID string `json:"response_id"`
			SessionID  string `json:"session_id"`
		}
		must(t, json.Unmarshal([]byte(out), &got))
		if got.Message != "好 abcd." || len(got.ResponseID) != 32 || got.SessionID != id {
			t.Errorf("in room %q, got %s", room, out)
		}
	}
}

func TestSilenceIsAnObjectInJSONWithItsUsage(t *testing.T) {
	o := scripted(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, frame("response", json.RawMessage(`{"content":"","token_usage":{"total_tokens":9}}`)))
	})
	o.JSON = true
	out, err := ask(t, o, "hello")
	must(t, err)
	same(t, out, `{"message":"","response_id":null,"session_id":"cli","token_usage":{"total_tokens":9}}`+"\n")
}

func TestGatewaysRefusalsAreErrors(t *testing.T) {
	thinking := make(chan struct{})
	o := gateway(t, func(r modeltest.Request) modeltest.Reply {
		close(thinking)
		<-r.Context.Done()
		return modeltest.Reply{}
	})
	stranger := o
	stranger.Token = ""
	fails(t, stranger, "hi", "(401)")
	fails(t, o, " ", "(422)")

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- terminal.Ask(ctx, o, "slow") }()
	<-thinking
	fails(t, o, "hi", "still answering")
	if cancel(); <-ended == nil {
		t.Error("an interrupted message was no failure")
	}
	out, err := ask(t, o, "/stop")
	must(t, err)
	same(t, out, "Nothing to stop.\n")
}

func TestBrokenStreamsAreErrors(t *testing.T) {
	for want, stream := range map[string]string{
		"without a reply":    frame("content_delta", "half"),
		"no reply: abcd":     frame("response", map[string]string{"error": hostile}),
		"gateway's stream: ": "data: {\n\n",
	} {
		fails(t, scripted(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, stream) }), "hi", want)
	}
	fails(t, scripted(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "hi", "cannot reach the gateway")
	fails(t, scripted(t, func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}), "hi", "lost the gateway")
}

func fails(t *testing.T, o terminal.Options, message, want string) {
	t.Helper()
	if out, err := ask(t, o, message); out != "" || err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %q and error %v, want an error with %q", out, err, want)
	}
}
