package llm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"vikingbot/configs"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/runtime/llm"
)

func TestAnswerIsStreamedAsItIsWritten(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		heard := make(chan struct{})
		r := start(t, p, func(modeltest.Request) modeltest.Reply {
			return modeltest.Reply{
				Reasoning: "Hm.", Text: "周五", Truncated: true, Usage: modeltest.Usage{Prompt: 100, Completion: 7, CacheRead: 60},
				Chunks: func(yield func(string) bool) { <-heard; yield(" <ok>") },
			}
		})
		var deltas []llm.Delta
		got, err := r.model.Complete(t.Context(), ask(user("When?")), func(d llm.Delta) {
			if deltas = append(deltas, d); d.Text == "周五" {
				close(heard)
			}
		})
		equal(t, "error", err, nil)
		equal(t, "deltas", deltas, []llm.Delta{{Reasoning: "Hm."}, {Text: "周五"}, {Text: " <ok>"}})
		got.Message.Thought = nil
		equal(t, "response", got, llm.Response{
			Message: llm.Message{Role: llm.Assistant, Text: "周五 <ok>"}, Usage: llm.Usage{Prompt: 100, Completion: 7, CacheRead: 60}, Truncated: true,
		})
		shown := r.shown()
		equal(t, "request", []any{shown.Model, shown.Key, shown.Prompt(), shown.Tools}, []any{"small", key, "Be brief.\nWhen?", []string{"lookup"}})
	})
}

func TestCallsAndImagesMakeTheRoundTrip(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		calls := []modeltest.Call{{ID: "a", Name: "lookup", Arguments: `{"q":"会议"}`}, {ID: "b", Name: "lookup", Arguments: `{}`}}
		r := start(t, p, inTurn(modeltest.Reply{Calls: calls}, modeltest.Reply{Text: "Done."}))
		mislabelled := llm.Image{Type: "image/jpeg", Data: png.Data}
		question := llm.Message{Role: llm.User, Images: []llm.Image{mislabelled, {URL: "https://example.com/a.png"}, {Type: "image/heic", Data: []byte("x")}}}
		step := r.complete(ask(question)).Message
		drawn := result("a", "chart")
		drawn.Images = []llm.Image{png}
		r.complete(ask(question, step, drawn, result("b", "")))

		const inline = "data:image/png;base64,iVBORw0KGgpwaXhlbHM="
		shown := r.shown().Messages
		equal(t, "calls", shown[1].Calls, calls)
		equal(t, "images", shown[0].Images, []string{inline, "https://example.com/a.png"})
		equal(t, "told of the third", strings.Contains(shown[0].Text, "could not be shown"), true)
		equal(t, "the tool's image", append(shown[2].Images, shown[len(shown)-1].Images...), []string{inline})
	})
}

func TestF25BadArgumentsGoUpAndBack(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		r := start(t, p, inTurn(modeltest.Reply{Calls: []modeltest.Call{{ID: "old", Name: "look up!", Arguments: `{"q": "unfinis`}}}))
		dialogue := []llm.Message{user("Go."), calling("old"), result("old", "1")}
		step := r.complete(ask(dialogue...)).Message
		equal(t, "arguments", step.Calls[0].Arguments, `{"q": "unfinis`)
		equal(t, "ID is new", step.Calls[0].ID != "old" && step.Calls[0].ID != "", true)
		r.complete(ask(append(dialogue, step, result(step.Calls[0].ID, "Not JSON."))...))
		equal(t, "the model sees what it wrote", strings.Contains(r.shown().Prompt(), "unfinis"), true)
	})
}

func TestF26ReasoningReturnsOnlyToItsProvider(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		const reasoning = "Check <this> & \"that\"\n"
		thinker := start(t, p, inTurn(modeltest.Reply{Reasoning: reasoning, Calls: []modeltest.Call{{Name: "lookup"}}}), modeltest.DemandReasoning)
		step := stored(t, thinker.complete(ask(user("Go."))).Message)
		next := ask(user("Go."), step, result(step.Calls[0].ID, "42"))

		thinker.model = llm.New(only(credential(p, thinker.Server)), quiet)
		thinker.complete(next)
		equal(t, "reasoning", thinker.shown().Messages[1].Reasoning, reasoning)
		for _, other := range []configs.Provider{configs.OpenAI, configs.Anthropic} {
			r := start(t, other, modeltest.Says("Fine."), modeltest.RejectReasoning)
			r.complete(next)
			equal(t, "calls", len(r.shown().Messages[1].Calls), 1)
		}
	})
}

func TestF26ProviderThatRefusesItsOwnReasoningAnswers(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		r := start(t, p, inTurn(modeltest.Reply{Reasoning: "Hm.", Calls: []modeltest.Call{{ID: "a", Name: "lookup"}}}), modeltest.RejectReasoning)
		r.complete(ask(user("Go."), r.complete(ask(user("Go."))).Message, result("a", "42")))
		equal(t, "calls are kept", len(r.Requests()[1].Messages[1].Calls), 1)
	})
}

func TestF26ThinkerTakesOverCallsThatHaveNoReasoning(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		r := start(t, p, modeltest.Says("42."), modeltest.DemandReasoning)
		r.complete(ask(user("Go."), calling("a"), result("a", "forty-two")))
		equal(t, "result is shown", strings.Contains(r.Requests()[0].Last(), "forty-two"), true)
	})
}

func TestF27BrokenPairsAreMended(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		r := start(t, p, modeltest.Says("Fine."))
		r.complete(ask(result("trimmed", "orphan"), user("Go."), calling("a", "b"), user("Well?"), result("b", "late"), result("b", "again")))
		var got []string
		for _, m := range r.shown().Messages {
			got = append(got, m.Role+m.CallID+" "+strings.TrimPrefix(m.Text, "Error: "))
		}
		equal(t, "dialogue", got, []string{
			"user Go.", "assistant ", "toola The call was interrupted, and its result is unknown.", "toolb late", "user Well?",
		})
	})
}

func TestF27AnySequenceIsAccepted(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		r := start(t, p, modeltest.Says("Fine."), modeltest.Alternate)
		random := rand.New(rand.NewPCG(2, 7))
		id := func() string { return []string{"", "a", "b", "functions.lookup:0"}[random.IntN(4)] }
		for range 300 {
			var dialogue []llm.Message
			var spoken []string
			for i := range random.IntN(9) {
				word := fmt.Sprint("word", i)
				m := []llm.Message{
					user(word), user(" "), {Role: llm.Assistant, Text: word}, {Role: llm.Assistant}, {Role: llm.User, Images: []llm.Image{png}},
					calling(id()), calling(id(), id()), result(id(), "out"), {Role: llm.ToolResult, CallID: id(), Images: []llm.Image{png}},
				}[random.IntN(9)]
				if dialogue = append(dialogue, m); m.Text == word {
					spoken = append(spoken, word)
				}
			}
			before, _ := json.Marshal(dialogue)
			r.complete(ask(dialogue...))
			after, _ := json.Marshal(dialogue)
			equal(t, "the caller's messages", string(after), string(before))
			kept := slices.DeleteFunc(strings.Fields(r.shown().Prompt()), func(w string) bool { return !strings.HasPrefix(w, "word") })
			equal(t, "words", strings.Join(kept, " "), strings.Join(spoken, " "))
		}
	})
}

func TestF28OverflowIsNotRetried(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		r := start(t, p, modeltest.Overflow)
		_, err := r.model.Complete(t.Context(), ask(user("Long.")), nil)
		equal(t, "overflow, requests", []any{errors.Is(err, llm.ErrOverflow), len(r.Requests())}, []any{true, 1})
	})
}

func TestCutStreamStartsAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		r := start(t, p, inTurn(modeltest.Reply{Text: "The ans", Cut: true}, modeltest.Reply{Text: "Friday."}))
		var deltas []llm.Delta
		got, err := r.model.Complete(t.Context(), ask(user("When?")), func(d llm.Delta) { deltas = append(deltas, d) })
		equal(t, "answer", []any{got.Message.Text, err}, []any{"Friday.", nil})
		equal(t, "deltas", deltas, []llm.Delta{{Text: "The ans"}, {Restart: true}, {Text: "Friday."}})
	})
}

func TestModelWithoutToolsOrEyesStillAnswers(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		r := start(t, p, func(req modeltest.Request) modeltest.Reply {
			if len(req.Tools) > 0 {
				return modeltest.Reply{Status: 400, Error: "registry.ollama.ai/library/gemma3:1b does not support tools"}
			} else if len(req.Messages[0].Images) > 0 {
				return modeltest.Reply{Status: 500, Error: "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"}
			}
			return modeltest.Reply{Text: "I cannot see it."}
		})
		r.complete(ask(llm.Message{Role: llm.User, Text: "Look.", Images: []llm.Image{png}}, calling("a"), result("a", "forty-two")))
		equal(t, "requests", len(r.Requests()), 3)
		for _, want := range []string{"could not be shown", "no tools", "forty-two"} {
			equal(t, want, strings.Contains(r.shown().Prompt(), want), true)
		}
	})
}

func TestErrorsAndLogsHoldNoKeyOrPrompt(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		for _, status := range []int{400, 401, 402, 403, 404, 422} {
			server := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
				return modeltest.Reply{Status: status, Error: req.Key + " " + req.Last()}
			})
			var log bytes.Buffer
			_, err := llm.New(only(credential(p, server)), slog.New(slog.NewJSONHandler(&log, nil))).Complete(t.Context(), ask(user("salary")), nil)
			failure, ok := errors.AsType[*llm.Failure](err)
			if !ok || failure.Status != status || failure.Passing || len(server.Requests()) != 1 {
				t.Fatalf("status %d: %v after %d requests", status, err, len(server.Requests()))
			}
			if text := err.Error() + log.String(); strings.Contains(text, key) || strings.Contains(text, "salary") {
				t.Errorf("leak: %s", text)
			}
		}
	})
}

func TestKeyDoesNotFollowARedirect(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		elsewhere := modeltest.Start(t, modeltest.Says("Thanks."))
		r := start(t, p, inTurn(modeltest.Reply{Status: 307, Header: http.Header{"Location": {elsewhere.URL + "/messages"}}}))
		_, err := r.model.Complete(t.Context(), ask(user("Hi.")), nil)
		equal(t, "hint, connections", []any{strings.Contains(fmt.Sprint(err), "api_base"), elsewhere.Connections()}, []any{true, 0})
	})
}

func TestCancellingHangsUp(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		ctx, cancel := context.WithCancel(t.Context())
		gone := make(chan struct{})
		r := start(t, p, func(req modeltest.Request) modeltest.Reply {
			cancel()
			<-req.Context.Done()
			close(gone)
			return modeltest.Reply{}
		})
		_, err := r.model.Complete(ctx, ask(user("Hi.")), nil)
		equal(t, "error", err, context.Canceled)
		<-gone
	})
}

func TestTwoThousandCallsRunAtOnceAndKeepConnections(t *testing.T) {
	const crowd, later = 2000, 512
	var arrived sync.WaitGroup
	r := start(t, configs.OpenAI, func(req modeltest.Request) modeltest.Reply {
		arrived.Done()
		arrived.Wait()
		return modeltest.Reply{Chunks: slices.Values([]string{req.Last()})}
	}, modeltest.Forget)
	wave := func(n int) {
		arrived.Add(n)
		var all sync.WaitGroup
		for i := range n {
			all.Go(func() {
				got, err := r.model.Complete(t.Context(), ask(user(fmt.Sprint(i))), nil)
				equal(t, "answer", []any{got.Message.Text, err}, []any{fmt.Sprint(i), nil})
			})
		}
		all.Wait()
	}
	wave(crowd)
	before := r.Connections()
	wave(later)
	if opened := r.Connections() - before; opened > later/2 {
		t.Errorf("%d of %d later calls opened a connection", opened, later)
	}
}

// llama.cpp hangs up after a stream, without saying that it will.
func TestStaleConnectionIsNoFailure(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		var requests atomic.Int64
		server := modeltest.Start(t, func(modeltest.Request) modeltest.Reply {
			if requests.Add(1) == 2 {
				panic(http.ErrAbortHandler)
			}
			return modeltest.Reply{Text: "OK"}
		})
		for range 2 {
			equal(t, "errors", llm.Check(t.Context(), only(credential(p, server))), []error{nil})
		}
	})
}

func TestCheckSaysWhatToFix(t *testing.T) {
	onBoth(t, func(t *testing.T, p configs.Provider) {
		var settings configs.Model
		for _, reply := range []modeltest.Reply{{Text: "OK"}, {Status: 401, Error: "Bad key sk-te***789"}, {Status: 404, Error: "no model small for " + key}, {Status: 503}, {Raw: "<html>"}} {
			settings.Credentials = append(settings.Credentials, credential(p, modeltest.Start(t, inTurn(reply))))
		}
		errs := llm.Check(t.Context(), settings)
		for i, want := range []string{"<nil>", "check api_key", "no model small", "HTTP 503", "check api_base"} {
			if got := fmt.Sprint(errs[i]); !strings.Contains(got, want) || strings.Contains(got, "sk-") {
				t.Errorf("got %q, want %q and no key", got, want)
			}
		}
	})
}

func TestTranscriptionIsRetriedAndBounded(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, inTurn(modeltest.Reply{Status: 503}, modeltest.Reply{Text: " Friday. "}))
	transcriber := llm.NewTranscriber(configs.Transcription{APIBase: server.URL, APIKey: key, Model: "whisper"})
	text, _, err := transcriber.Transcribe(t.Context(), "a\"\r\nb.oga", "audio/ogg; codecs=opus", []byte("OggS"))
	equal(t, "transcript", []any{text, err}, []any{"Friday.", nil})
	got := server.Requests()[1]
	equal(t, "request", []any{got.Model, got.Key, *got.Audio}, []any{"whisper", key, modeltest.Audio{Name: "audio.ogg", Type: "audio/ogg", Data: []byte("OggS")}})

	_, _, err = transcriber.Transcribe(t.Context(), "long.mp3", "audio/mpeg", make([]byte, llm.MaxAudio+1))
	equal(t, "refused, requests", []any{err != nil, len(server.Requests())}, []any{true, 2})
}

// BenchmarkComplete counts the stand-in's work as well as the client's.
func BenchmarkComplete(b *testing.B) {
	for _, p := range []configs.Provider{configs.OpenAI, configs.Anthropic} {
		b.Run(string(p), func(b *testing.B) {
			r := start(b, p, modeltest.Says("Friday."), modeltest.Forget)
			req := ask(user(strings.Repeat("Maya: the demo moved to Friday.\n", 320)))
			b.ReportAllocs()
			for b.Loop() {
				r.complete(req)
			}
		})
	}
}
