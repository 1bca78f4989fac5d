package modeltest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func readMessages(req *Request) error {
	var body struct {
		Model       string
		MaxTokens   int `json:"max_tokens"`
		Stream      bool
		Temperature *float64
		System      content
		Messages    []struct {
			Role    string
			Content content
		}
		Tools []struct {
			Name   string
			Schema struct{ Type string } `json:"input_schema"`
		}
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model = body.Model
	switch {
	case req.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case body.Temperature != nil && req.Header.Get("Anthropic-Version") != "2023-06-01":
		return errors.New("temperature: Extra inputs are not permitted")
	case body.MaxTokens < 1:
		return errors.New("max_tokens: field required")
	case !body.Stream:
		return errors.New("stream: this stand-in only streams")
	case bytes.Count(req.Body, []byte(`"cache_control":`)) > 4:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	}
	for i, t := range body.Tools {
		if !isWord(t.Name) || t.Schema.Type != "object" {
			return fmt.Errorf("tools.%d: invalid name or input_schema", i)
		}
		req.Tools = append(req.Tools, t.Name)
	}
	system, err := readBlocks("system", body.System)
	if err != nil {
		return fmt.Errorf("system: %w", err)
	} else if len(system) > 0 {
		req.System = system[0].Text
	}
	for i, in := range body.Messages {
		if len(in.Content) == 0 || in.Role != "user" && (in.Role != "assistant" || i == 0 || i == len(body.Messages)-1) {
			return fmt.Errorf("messages.%d: a message needs content, and the first and last must be the user's", i)
		}
		messages, err := readBlocks(in.Role, in.Content)
		if err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
		req.Messages = append(req.Messages, messages...)
	}
	return nil
}

// readBlocks gives a message for each tool result, and one for all other blocks.
func readBlocks(role string, blocks content) ([]Message, error) {
	var results []Message
	m := Message{Role: role}
	for i, b := range blocks {
		switch {
		case b.Type == "text" && strings.TrimSpace(b.Text) != "":
			m.addText(b.Text)
		case b.Type == "image" && role != "assistant" && b.Source.Type == "url":
			m.Images = append(m.Images, b.Source.URL)
		case b.Type == "image" && role != "assistant" && slices.Contains([]string{"image/jpeg", "image/png", "image/gif", "image/webp"}, b.Source.MediaType):
			m.Images = append(m.Images, "data:"+b.Source.MediaType+";base64,"+b.Source.Data)
		case b.Type == "thinking" && role == "assistant" && b.Signature == signature(b.Thinking):
			m.Reasoning += b.Thinking
		case b.Type == "thinking":
			return nil, errors.New("invalid `signature` in `thinking` block")
		case b.Type == "redacted_thinking" && role == "assistant":
		case b.Type == "tool_use" && role == "assistant" && isWord(b.ID):
			m.Calls = append(m.Calls, Call{b.ID, b.Name, string(b.Input)})
		case b.Type == "tool_result" && role == "user" && i == len(results):
			inner, err := readBlocks("tool", b.Content)
			if err != nil {
				return nil, err
			}
			result := append(inner, Message{Role: "tool"})[0]
			result.CallID = b.ToolUseID
			results = append(results, result)
		default:
			return nil, fmt.Errorf("content.%d: block is empty, malformed or out of place", i)
		}
	}
	if len(results) == len(blocks) {
		return results, nil
	}
	return append(results, m), nil
}

// signature shows whether thinking has come back unchanged.
func signature(thinking string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(thinking))) }

func writeMessage(w http.ResponseWriter, req Request, reply Reply) {
	w.Header().Set("Content-Type", "text/event-stream")
	index := -1
	stop := func() {
		if index >= 0 {
			writeEvent(w, "content_block_stop", object{"index": index})
		}
	}
	start := func(block object) {
		stop()
		index++
		writeEvent(w, "content_block_start", object{"index": index, "content_block": block})
	}
	send := func(delta object) { writeEvent(w, "content_block_delta", object{"index": index, "delta": delta}) }

	u := reply.cost(len(req.Body), 0)
	writeEvent(w, "message_start", object{"message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "model": req.Model, "content": []object{}, "stop_reason": nil,
		"usage": object{"input_tokens": u.Prompt - u.CacheRead, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": 0, "output_tokens": 1},
	}})
	writeEvent(w, "ping", object{})
	if reply.Reasoning != "" {
		start(object{"type": "thinking", "thinking": "", "signature": ""})
		send(object{"type": "thinking_delta", "thinking": reply.Reasoning})
		send(object{"type": "signature_delta", "signature": signature(reply.Reasoning)})
	}
	if reply.Text != "" || reply.Chunks != nil {
		start(object{"type": "text", "text": ""})
	}
	written := streamText(w, req, reply, func(text string) { send(object{"type": "text_delta", "text": text}) })
	reason := "end_turn"
	for _, c := range reply.Calls {
		reason = "tool_use"
		start(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}})
		for _, half := range halves(c.Arguments) {
			send(object{"type": "input_json_delta", "partial_json": half})
		}
	}
	stop()
	if reply.Truncated {
		reason = "max_tokens"
	}
	writeEvent(w, "message_delta", object{
		"delta": object{"stop_reason": reason, "stop_sequence": nil},
		"usage": object{"output_tokens": reply.cost(0, written).Completion},
	})
	writeEvent(w, "message_stop", object{})
}
