package modeltest

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode"
)

// isWord reports whether s has the form of a tool's name and, for Anthropic, of a call's ID.
func isWord(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

// A breach is a broken rule in a request that could still be read to its end.
type breach string

func (b breach) Error() string { return string(b) }

type completionRequest struct {
	Model         string `json:"model"`
	Stream        bool   `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Format struct {
		Type string `json:"type"`
	} `json:"response_format"`
	Messages []struct {
		Role      string  `json:"role"`
		Content   content `json:"content"`
		Reasoning string  `json:"reasoning_content"`
		CallID    string  `json:"tool_call_id"`
		Calls     []tool  `json:"tool_calls"`
	} `json:"messages"`
	Tools []tool `json:"tools"`
}

// A tool is a function on offer, or a call of one.
type tool struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name       string         `json:"name"`
		Parameters jsontext.Value `json:"parameters"`
		Arguments  string         `json:"arguments"`
	} `json:"function"`
}

func (t *tool) valid() bool { return t.Type == "function" && isWord(t.Function.Name) }

func readCompletion(req *Request) (first error) {
	var body completionRequest
	if err := json.Unmarshal(req.Body, &body, jsontext.AllowDuplicateNames(true)); err != nil {
		return err
	}
	note := func(format string, args ...any) { first = cmp.Or[error](first, breach(fmt.Sprintf(format, args...))) }
	req.Model, req.WantsJSON = body.Model, strings.HasPrefix(body.Format.Type, "json")
	req.wantsUsage, req.wantsStream = body.StreamOptions.IncludeUsage, body.Stream
	if !body.Stream {
		note("stream: this stand-in only streams")
	}
	if body.Tools != nil && len(body.Tools) == 0 {
		note("tools: empty array")
	}
	for i, t := range body.Tools {
		if !t.valid() || t.Function.Parameters.Kind() != '{' {
			note("tools.%d: invalid function", i)
		}
		req.Tools = append(req.Tools, t.Function.Name)
	}
	req.Messages = make([]Message, 0, len(body.Messages))
	for i, in := range body.Messages {
		m := Message{Role: in.Role, CallID: in.CallID, Reasoning: in.Reasoning}
		for _, p := range in.Content {
			switch {
			case p.Type == "text":
				m.addText(p.Text)
			case p.Type == "image_url" && p.ImageURL.URL != "" && in.Role == "user":
				m.Images = append(m.Images, p.ImageURL.URL)
			default:
				note("messages.%d: invalid part for role %q", i, in.Role)
			}
		}
		for _, c := range in.Calls {
			if !c.valid() || in.Role != "assistant" {
				note("messages.%d: invalid tool call", i)
			}
			m.Calls = append(m.Calls, Call{c.ID, c.Function.Name, c.Function.Arguments})
		}
		switch {
		case len(in.Content) == 0 && len(in.Calls) == 0:
			note("messages.%d: content is required", i)
		case in.Role == "system" && i == 0:
			req.System = m.Text
		case in.Role == "user" || in.Role == "assistant" || in.Role == "tool":
			req.Messages = append(req.Messages, m)
		default:
			note("messages.%d: unexpected role %q", i, in.Role)
		}
	}
	return first
}

// writeWhole answers a request that is not streamed.
func writeWhole(w http.ResponseWriter, req Request, reply Reply) {
	text := strings.Join(slices.Collect(reply.pieces), "")
	said, finish := object{"role": "assistant", "content": text}, "stop"
	var calls []object
	for _, c := range reply.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": c.Arguments}})
		said["tool_calls"], finish = calls, "tool_calls"
	}
	writeJSON(w, http.StatusOK, object{
		"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": req.Model,
		"choices": []object{{"index": 0, "message": said, "finish_reason": finish}}, "usage": reply.cost(len(req.Body), len(text)).openAI(),
	})
}

func (u Usage) openAI() jsontext.Value {
	return fmt.Appendf(nil, `{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		u.Prompt, u.Completion, u.Prompt+u.Completion, u.CacheRead)
}

func writeCompletion(w http.ResponseWriter, req Request, reply Reply) {
	if !req.wantsStream {
		writeWhole(w, req, reply)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	// The frame of a chunk is put together as text, since a load rig shares its cores with the bot.
	frame, _ := jsontext.AppendQuote([]byte(`data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":`), req.Model)
	chunk := func(choice, usage string) {
		fmt.Fprintf(w, `%s,"choices":[%s],"usage":%s}`+"\n\n", frame, choice, usage)
	}
	send := func(delta object) {
		text, _ := json.Marshal(delta, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		chunk(`{"index":0,"delta":`+string(text)+`,"finish_reason":null}`, "null")
	}

	if reply.Reasoning != "" {
		send(object{"role": "assistant", "content": nil, "reasoning_content": reply.Reasoning})
	}
	written := streamText(w, req, reply, func(text string) { send(object{"role": "assistant", "content": text}) })
	finish := "stop"
	for i, c := range reply.Calls {
		finish = "tool_calls"
		send(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": ""}}}})
		for _, half := range halves(c.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}})
		}
	}
	if reply.Truncated {
		finish = "length"
	}
	chunk(`{"index":0,"delta":{},"finish_reason":"`+finish+`"}`, "null")
	if req.wantsUsage {
		chunk("", string(reply.cost(len(req.Body), written).openAI()))
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func readAudio(req *Request) error {
	form := &http.Request{Method: http.MethodPost, Header: req.Header, Body: io.NopCloser(bytes.NewReader(req.Body))}
	file, header, err := form.FormFile("file")
	if err != nil {
		return err
	}
	defer file.Close()
	req.Model = form.FormValue("model")
	req.Audio = &Audio{Name: header.Filename, Type: header.Header.Get("Content-Type")}
	req.Audio.Data, err = io.ReadAll(file)
	return err
}

func writeTranscript(w http.ResponseWriter, _ Request, reply Reply) {
	writeJSON(w, http.StatusOK, object{"text": reply.Text})
}
