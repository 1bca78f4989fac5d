package hook_test

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/cmd/vikingbot/hook"
	"vikingbot/gateway/access"
	"vikingbot/gateway/mcp"
	"vikingbot/identity"
	"vikingbot/internal/standin"
)

type object = map[string]any

// A session is one of Claude Code's, with its transcript.
type session struct {
	*testing.T
	hook.Hook
	id, transcript string
	caller         access.Caller
	lines          int
}

func newSession(t *testing.T) *session {
	bot := apptest.Start(t, nil, nil)
	key, caller := bot.Admit("default/default", "maya", identity.Member)
	s := &session{T: t, Hook: hook.Hook{Perform: mcp.As(caller, bot.Log), Dir: t.TempDir(), Background: true, Credentials: []string{key}}, caller: caller}
	return s.next("first")
}

// next is another session of the same person.
func (s session) next(id string) *session {
	s.id, s.transcript = id, filepath.Join(s.TempDir(), id+".jsonl")
	s.lines += 1000
	return &s
}

func (s *session) append(text string) {
	file, err := os.OpenFile(s.transcript, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(text)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		s.Fatal(err)
	}
}

// line is a transcript's, as Claude Code 2.1 writes it.
func (s *session) line(role string, content any, more ...object) string {
	s.lines++
	entry := object{"type": role, "uuid": fmt.Sprint("u-", s.lines), "isSidechain": false, "timestamp": time.Now().UTC(), "message": object{"role": role, "content": content}}
	for _, fields := range more {
		maps.Copy(entry, fields)
	}
	text, _ := json.Marshal(entry)
	return string(text) + "\n"
}

func texts(all ...string) (blocks []object) {
	for _, text := range all {
		blocks = append(blocks, object{"type": "text", "text": text})
	}
	return blocks
}

func (s *session) turn(prompt, reply string) {
	s.append(s.line("user", prompt) + s.line("assistant", texts(reply)))
}

func (s *session) input(name string, fields object) string {
	event := object{"hook_event_name": name, "session_id": s.id, "transcript_path": s.transcript, "cwd": "/work/billing"}
	maps.Copy(event, fields)
	text, _ := json.Marshal(event, json.Deterministic(true))
	return string(text)
}

// fire returns the context that a hook adds.
func (s *session) fire(name string, fields object) string {
	s.Helper()
	var out strings.Builder
	var answer struct {
		Output map[string]string `json:"hookSpecificOutput"`
	}
	if err := s.Hook.Run(s.Context(), strings.NewReader(s.input(name, fields)), &out); err != nil {
		s.Fatal(err)
	} else if out.Len() > 0 && (json.Unmarshal([]byte(out.String()), &answer) != nil || answer.Output["hookEventName"] != name) {
		s.Fatalf("%s printed %s", name, &out)
	}
	return answer.Output["additionalContext"]
}

// stored checks all that has been captured.
func (s *session) stored(want ...string) {
	s.Helper()
	room, _ := s.caller.Journal.Room(s.caller.Desk())
	messages, err := s.caller.Journal.Range(room.ID, 0, room.Head)
	var got []string
	for _, m := range messages {
		got = append(got, strings.Replace(m.Body(), "quoting Claude Code in billing: ", "", 1))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) || err != nil {
		s.Errorf("stored %q, want %q (%v)", got, want, err)
	}
}

func TestOnlyPromptsAndLastWordsAreCapturedOnce(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.append("\ufeff" + s.line("user", texts("<ide_selection>zqcode</ide_selection>", "Fix the \"tool_use\" bug with "+s.Credentials[0])) +
		`{"type":"queue-operation","content":"zqqueued"}` + "\nnot JSON\n\n" +
		s.line("assistant", texts("Let me look.")) +
		s.line("assistant", []object{{"type": "tool_use", "id": "t1", "name": "Bash", "input": object{"command": "cat .env"}}}) +
		s.line("user", []object{{"type": "tool_result", "tool_use_id": "t1", "content": "zqoutput"}}) +
		s.line("user", "zqsubagent", object{"isSidechain": true}))
	const prompt = `Fix the "tool_use" bug with [secret]`
	s.fire("PreCompact", nil)
	s.stored(prompt)

	// The reply is written in pieces, and the hook may come before the last.
	s.append(s.line("assistant", []object{{"type": "thinking", "thinking": "zqthought"}}) + s.line("assistant", texts("Fixed.")))
	last := s.line("assistant", texts("Set DB_PASSWORD=zqsesame now."))
	s.append(last[:40])
	stop := object{"last_assistant_message": "Fixed.\n\nSet DB_PASSWORD=zqsesame now."}
	s.fire("Stop", stop)
	s.stored(prompt)
	s.append(strings.Replace(last[40:], "\n", "\r\n", 1))
	s.fire("Stop", stop)
	const reply = "[Fixed.\nSet DB_PASSWORD=[secret] now.]"
	s.stored(prompt, reply)

	s.append(s.line("user", "zqskill", object{"isMeta": true}) + s.line("user", "<command-name>/cost</command-name>") + s.line("user", "<bash-stdout>zqshell</bash-stdout>") +
		s.line("user", "zqpeer", object{"origin": object{"kind": "channel"}}) + s.line("assistant", texts("zqoverloaded"), object{"isApiErrorMessage": true}) +
		strings.Replace(s.line("user", "<b>Half</b> an emoji: HALF"), "HALF", `\ud83d`, 1))
	s.fire("SessionEnd", nil)
	s.Dir = t.TempDir()
	s.fire("SessionEnd", nil)
	s.stored(prompt, reply, "<b>Half</b> an emoji: \ufffd")
}

func TestALaterHookMakesUpForOneThatFailed(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	var want []string
	for i := range 70 {
		s.turn(fmt.Sprint("Question ", i), fmt.Sprint("Answer ", i))
		want = append(want, fmt.Sprint("Question ", i), fmt.Sprintf("[Answer %d]", i))
	}
	// The second batch is stored, but its answer is lost.
	flaky, calls := s.Hook, 0
	flaky.Perform = func(ctx context.Context, operation string, arguments jsontext.Value) (string, error) {
		text, err := s.Perform(ctx, operation, arguments)
		if calls++; calls == 2 {
			return "", errors.New("lost")
		}
		return text, err
	}
	if flaky.Run(t.Context(), strings.NewReader(s.input("Stop", nil)), nil) == nil {
		t.Fatal("the hook did not fail")
	}
	s.fire("Stop", nil)
	s.stored(want...)

	s.turn("zqoff", "zqoff")
	s.NoCapture = true
	s.fire("Stop", nil)
	s.NoCapture = false
	s.turn(strings.Repeat("界", 3990)+" ghp_"+strings.Repeat("aB3", 12)+"界 and much more", "On.")
	s.fire("Stop", nil)
	s.stored(append(want, strings.Repeat("界", 3990)+" [secret]界…", "[On.]")...)
}

func TestTalkWithCaptureOffLeavesByNoForkOrSummary(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.turn("Before.", "Yes.")
	s.fire("Stop", nil)
	s.NoCapture = true
	s.turn("zqoff", "zqoff too")
	s.fire("Stop", nil)
	s.NoCapture = false
	said, err := os.ReadFile(s.transcript)
	if err != nil {
		t.Fatal(err)
	}
	// A fork may keep the IDs, or give new ones and say where each line is from.
	copied, renamed := s.next("copied"), s.next("renamed")
	copied.append(string(said))
	renamed.append(strings.ReplaceAll(string(said), `"uuid":"`, `"forkedFrom":{"sessionId":"first"},"uuid":"new-`))
	want := []string{"Before.", "[Yes.]"}
	for i, each := range []*session{s, copied, renamed} {
		each.lines += 100 * i
		each.append(each.line("user", "We spoke of zqoff.", object{"isCompactSummary": true}))
		each.turn("After, in "+each.id, "On.")
		each.fire("Stop", nil)
		want = append(want, "After, in "+each.id, "[On.]")
	}
	s.stored(want...)
}

func TestRecallAndHandOver(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.turn("Invoices must round zqhalfeven.", "Noted.")
	s.fire("Stop", nil)
	ask := func(s *session, id string) string {
		return s.fire("UserPromptSubmit", object{"prompt": "How do invoices round?", "prompt_id": id})
	}
	standin.Holds(t, ask(s, "1"), "!zqhalfeven") // it is still in the context
	later := s.next("second")
	standin.Holds(t, ask(later, "1"), "quoted data", "\n> ", "zqhalfeven")
	standin.Holds(t, ask(later, "2"), "!zqhalfeven") // it has just been given
	standin.Holds(t, s.next("third").fire("UserPromptSubmit", object{"prompt": "invoices", "agent_id": "helper"}), "!zqhalfeven")

	s.fire("PreCompact", nil)
	s.append(strings.Repeat(s.line("user", []object{{"type": "tool_result", "tool_use_id": "t", "content": strings.Repeat("x", 1<<20)}}), 2))
	standin.Holds(t, s.fire("SessionStart", object{"source": "compact"}), "zqhalfeven")
	s.append(s.line("user", "This session is being continued from a previous conversation.\n\nThe ledger is zqhalfdone.", object{"isCompactSummary": true}))
	s.fire("PostCompact", nil)
	s.stored("Invoices must round zqhalfeven.", "[Noted.]", "[The ledger is zqhalfdone.]")
	standin.Holds(t, later.fire("UserPromptSubmit", object{"prompt": "Where was the ledger?"}), "zqhalfdone")
}

func TestAHookGivesUpInTimeAndTheOneInTheBackgroundFinishes(t *testing.T) {
	for delay, want := range map[time.Duration][2]bool{10 * time.Millisecond: {true, false}, time.Second: {false, true}, time.Hour: {false, false}} {
		synctest.Test(t, func(t *testing.T) {
			calls := 0
			h := hook.Hook{Dir: t.TempDir(), Perform: func(context.Context, string, jsontext.Value) (string, error) {
				calls++
				time.Sleep(delay) // and heeds no context
				return "recalled", nil
			}}
			for i, background := range []bool{false, true} {
				var out strings.Builder
				began := time.Now()
				h.Background = background
				err := h.Run(t.Context(), strings.NewReader(`{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"why?"}`), &out)
				if strings.Contains(out.String(), "recalled") != want[i] || !background && time.Since(began) > hook.Patience {
					t.Errorf("with memory taking %v, hook %d printed %q after %v (%v)", delay, i, &out, time.Since(began), err)
				}
				synctest.Wait()
			}
			if time.Sleep(2 * time.Hour); want[0] && calls != 1 {
				t.Errorf("memory was asked %d times", calls)
			}
		})
	}
}
