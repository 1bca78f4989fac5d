//go:build linux

package rig

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
)

const (
	soakGroups  = 10
	soakSamples = 15
	// chore, in a question, has a working model call tools before it answers.
	chore = "Use your tools for"
)

// soak keeps up mixed traffic for Duration, and samples what could leak. It
// uses VikingBot's HTTP API, so it measures no other gateway.
func soak(b *bench) (figures, error) {
	b.model.working.Store(true)
	b.model.delay.Store(int64(50 * time.Millisecond))
	t := &traffic{bench: b, words: newTalk()}
	for range soakGroups {
		var group identity.Alias
		group, t.asker = b.newTeam()
		t.groups = append(t.groups, group)
	}
	m := b.startMeter()
	samples := []sample{b.sample(0)}
	events := int(b.Duration.Seconds() * float64(b.Rate))
	for i := 1; i <= events && sleep(b.ctx, time.Until(m.began.Add(time.Duration(i)*time.Second/time.Duration(b.Rate)))); i++ {
		if t.next(i); i*soakSamples/events >= len(samples) {
			samples = append(samples, b.sample(time.Since(m.began)))
		}
	}
	b.await(t.questions...)
	t.calls.Wait()
	sleep(b.ctx, b.Settle)
	f := m.costs("event", events)
	f["outcome"], f["http_calls_failed"] = b.ledger.outcome(t.questions), t.failed.Load()
	f["samples"] = append(samples, b.sample(time.Since(m.began)))
	return f, nil
}

// traffic is the state of a soak.
type traffic struct {
	*bench
	words     talk
	groups    []identity.Alias
	questions []*question
	// asker never chatters, or the bot would answer that too, as a follow-up.
	asker person
	// room and key name the latest chatter.
	room identity.Alias
	key  identity.MessageKey

	calls  sync.WaitGroup
	failed atomic.Int64
}

// next makes the i-th event. Of 20, 12 are chatter and 4 questions, one of them with tools.
func (t *traffic) next(i int) {
	const mix = 20
	round, text := i/mix, t.words.sentence()
	group, someone := t.groups[round%len(t.groups)], t.person(1+(i+round)%t.Chats)
	messages := fmt.Sprintf("/bot/v1/rooms/room%d/messages", round%soakGroups)
	post := fmt.Sprintf(`{"id":"m%d","speaker_id":%q,"text":%q}`, i, t.speaker(round).name, text)
	switch i % mix {
	case 3, 13:
		t.questions = append(t.questions, t.ask(someone, someone.dm, text))
	case 5:
		t.questions = append(t.questions, t.ask(t.asker, group, text))
	case 7:
		t.questions = append(t.questions, t.ask(someone, someone.dm, chore+" "+text))
	case 9:
		t.telegram.Edit(t.room, t.key, text)
	case 11:
		t.call(request{http.MethodPost, messages, post})
	case 15:
		t.call(request{http.MethodPost, messages, post}, request{http.MethodDelete, fmt.Sprint(messages, "/m", i), ""})
	case 17:
		t.call(request{http.MethodPost, "/bot/v1/chat/stream", fmt.Sprintf(`{"session_id":"s%d","message":%q}`, round%t.Chats, text)})
	default:
		t.room, t.key = group, t.telegram.Say(standin.Speech{Room: group, From: t.speaker(i + round).alias, Text: text})
	}
}

type request struct{ method, path, body string }

// call makes requests in order, in the background.
func (t *traffic) call(requests ...request) {
	t.calls.Go(func() {
		for _, r := range requests {
			if _, err := t.fetch(r); err != nil {
				t.failed.Add(1)
			}
		}
	})
}

// fetch calls the gateway's own port.
func (b *bench) fetch(r request) (string, error) {
	req, err := http.NewRequestWithContext(b.ctx, r.method, "http://127.0.0.1:"+b.gateway.vars["RIG_PORT"]+r.path, strings.NewReader(r.body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", errors.New(response.Status)
	}
	return string(body), err
}

// newMessage finds the number of the first message that is to be distilled.
var newMessage = regexp.MustCompile(`(?s)# New messages.*?\n\[(\d+)\] [^\n]*: ([^\n"\\]+)`)

// work is a working model's reply, where it differs from the usual one.
func work(req modeltest.Request, asked marker) (reply modeltest.Reply, ok bool) {
	if m := newMessage.FindStringSubmatch(req.Last()); req.WantsJSON && m != nil {
		reply.Text = fmt.Sprintf(`{"patches":[{"op":"add","type":"event","name":"Message %[1]s","abstract":%[2]q,"cites":[%[1]s]}]}`, m[1], m[2])
		return reply, true
	} else if req.WantsJSON {
		return modeltest.Reply{Text: `{"patches":[]}`}, true
	}
	line, _, _ := strings.Cut(req.Last(), string(asked))
	if _, task, found := strings.Cut(line[strings.LastIndexByte(line, '\n')+1:], chore); found && req.Messages[len(req.Messages)-1].Role == "user" {
		reply.Calls = []modeltest.Call{
			{Name: "openviking_search", Arguments: fmt.Sprintf(`{"query":%q}`, task)},
			{Name: "write_file", Arguments: fmt.Sprintf(`{"path":"notes.md","content":%q}`, task)},
			{Name: "read_file", Arguments: `{"path":"notes.md"}`},
		}
	}
	return reply, reply.Calls != nil
}
