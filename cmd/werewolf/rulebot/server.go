// Package rulebot stands in for a model where none is configured. It plays by a
// few fixed rules and knows only what its prompt says, so the gateway does all
// that it would for a model. How it fares is no evidence of how a model would.
package rulebot

import (
	"crypto/rand"
	"encoding/json/v2"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"vikingbot/configs"
)

// Name is the model's name that it goes by.
const Name = "rule-based"

// Answer is the reply to a dialogue, which is the text of its messages.
func Answer(dialogue string) string {
	if strings.Contains(dialogue, "\n# New messages\n") {
		return distil(dialogue)
	}
	return read(dialogue).answer()
}

// Serve answers chat completions on loopback until stop is called, and returns
// the settings that reach it.
func Serve() (model configs.Model, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return model, nil, err
	}
	secret, mux := rand.Text(), http.NewServeMux()
	mux.HandleFunc("POST /"+secret+"/chat/completions", complete)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // the gateway reports a model that is away
	return configs.Model{Timeout: time.Minute, Credentials: []configs.Credential{
		{ID: Name, Model: Name, Provider: configs.OpenAI, APIBase: fmt.Sprintf("http://%s/%s", listener.Addr(), secret)},
	}}, func() { server.Close() }, nil
}

func complete(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []struct {
			Role    string `json:"role"`
			Content string `json:"content"`
		} `json:"messages"`
	}
	if err := json.UnmarshalRead(r.Body, &request); err != nil {
		http.Error(w, "not a dialogue of text", http.StatusBadRequest)
		return
	}
	var dialogue []string
	for _, m := range request.Messages {
		if m.Role != "system" {
			dialogue = append(dialogue, m.Content)
		}
	}
	answer, _ := json.Marshal(Answer(strings.Join(dialogue, "\n"))) // it is made of valid text
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n", answer)
}
