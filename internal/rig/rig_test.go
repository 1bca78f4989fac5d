//go:build linux

package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/telegramtest"
)

// TestMain lets the test binary be the gateway.
func TestMain(m *testing.M) {
	if os.Getenv("RIG_DATA") != "" {
		fmt.Fprintln(os.Stderr, Echo(context.Background(), 1000))
		os.Exit(1)
	}
	m.Run()
}

// A gateway with no memory must be shown as one, and as answering all the same.
func TestEchoIsMeasuredForWhatItIs(t *testing.T) {
	o := Options{
		Run:   []string{"startup", "latency", "throughput", "observe", "privacy", "history", "rooms"},
		Chats: 3, Turns: 4, Chatter: 10, Rooms: 10, Rate: 1, Duration: 50 * time.Millisecond, Quiet: time.Minute, Timeout: 5 * time.Minute,
	}
	var out bytes.Buffer
	if err := Run(t.Context(), Subject{Command: os.Args[:1]}, o, &out); err != nil {
		t.Fatal(err, &out)
	}
	for i, wanted := range [][]string{
		{`"first_prompt_bytes":11`},
		{`"outcome":{"asked":4,"lost":0,"doubled":0}`, `"model_calls":4`},
		{`"lost":0,"doubled":0`, `"misrouted":0`},
		{`"mention_answered":true`, `"messages_in_prompt":0`, `"unasked_replies":0`},
		{`"other_in_dm":false`, `"owner_in_dm":false`},
		{`"messages":1000`},
		{`"idle_rooms":10`},
	} {
		line, _ := out.ReadString('\n')
		for _, want := range wanted {
			if !strings.Contains(line, want) {
				t.Errorf("%s: want %s in %s", o.Run[i], want, line)
			}
		}
	}
}

func TestAGatewayThatNeverPollsIsAnError(t *testing.T) {
	o := Options{Run: []string{"startup"}, Chats: 2, Turns: 1, Chatter: 10, Rooms: 1, Rate: 1, Timeout: time.Minute}
	if err := Run(t.Context(), Subject{Command: []string{"true"}}, o, io.Discard); err == nil || !strings.Contains(err.Error(), "never polled") {
		t.Fatal(err)
	}
}

func TestLedgerTellsEditsFromDuplicates(t *testing.T) {
	l := newLedger()
	one, two := identity.Alias{ID: "1"}, identity.Alias{ID: "2"}
	edited, doubled, lost := l.open(one), l.open(two), l.open(identity.Alias{ID: "3"})
	l.record(one, standin.Post{Text: string(edited.marker), Draft: true})
	l.record(one, standin.Post{Key: "10", Text: string(edited.marker)})
	l.record(one, standin.Post{Key: "10", Text: string(edited.marker)})
	l.record(two, standin.Post{Key: "11", Text: string(doubled.marker)})
	l.record(two, standin.Post{Key: "12", Text: string(doubled.marker)})
	l.record(two, standin.Post{Key: "13", Text: string(lost.marker)})
	got := l.outcome([]*question{edited, doubled, lost})
	if got != (outcome{Asked: 3, Lost: 1, Doubled: 1}) || l.misroutedCount() != 1 {
		t.Fatalf("got %+v with %d misrouted", got, l.misroutedCount())
	}
}

func post(t *testing.T, address, contentType, body string) string {
	t.Helper()
	response, err := http.Post(address, contentType, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return string(answer)
}

func TestASendCountsInEveryEncoding(t *testing.T) {
	const part = "--b\r\nContent-Disposition: form-data; name="
	b := &bench{ledger: newLedger(), telegram: telegramtest.ServeAnyBot()}
	defer b.telegram.Close()
	b.telegram.OnPost(b.ledger.record)
	for contentType, body := range map[string]string{
		"application/json; charset=utf-8":   `{"chat_id":CHAT,"text":"MARK","parse_mode":"MarkdownV2","protect_content":true}`,
		"application/x-www-form-urlencoded": url.Values{"chat_id": {"CHAT"}, "text": {"MARK"}}.Encode(),
		"multipart/form-data; boundary=b":   part + "chat_id\r\n\r\nCHAT\r\n" + part + "text\r\n\r\nMARK\r\n--b--\r\n",
	} {
		q := b.askDM(1)
		body = strings.NewReplacer("CHAT", b.person(1).alias.ID, "MARK", string(q.marker)).Replace(body)
		if answer := post(t, b.telegram.URL+"/bot"+b.telegram.Token+"/sendMessage", contentType, body); !q.isAnswered() {
			t.Errorf("%s: %s", contentType, answer)
		}
	}
}

func TestTheModelRepeatsTheNewestMarker(t *testing.T) {
	server := modeltest.Start(t, new(model).script, modeltest.Lenient)
	older, newer := string(newMarker()), string(newMarker())
	messages, _ := json.Marshal([]map[string]string{{"role": "user", "content": newer + " " + older}, {"role": "system", "content": "Be brief."}})
	for opening, want := range map[string]string{
		``:               `"message":{"content":"The answer is ` + newer,
		`"stream":true,`: `"delta":{"content":"The answer is ` + newer,
		`"response_format":{"type":"json_object"},`: `"content":"{}"`,
	} {
		if got := post(t, server.URL+"/chat/completions", "application/json", fmt.Sprintf(`{%s"messages":%s}`, opening, messages)); !strings.Contains(got, want) {
			t.Errorf("%s: want %s in %s", opening, want, got)
		}
	}
}
