package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/url"
	"sync/atomic"
	"time"

	"vikingbot/configs"
)

// A dialect is one wire protocol.
type dialect interface {
	// fields are those of the JSON body for a well-formed request.
	fields(req Request) object
	// decoder reads one answer, passing on its deltas.
	decoder(send func(Delta)) decoder
}

// An object is a JSON object to send.
type object = map[string]any

// An endpoint is one model on one server.
type endpoint struct {
	server
	dialect dialect
	// origin marks the thoughts that came from here.
	origin string
	// options are the body's fields that settings decide.
	options object
	log     *slog.Logger
	watch   watch

	failedAt atomic.Pointer[time.Time]
	// conceded holds every concession that has worked here.
	conceded atomic.Uint32
}

func newEndpoint(settings configs.Model, c configs.Credential, log *slog.Logger) *endpoint {
	e := &endpoint{server: newServer(c.ID, c.APIKey, settings.Timeout), options: object{"model": c.Model}, log: log}
	var host string
	if base, err := url.Parse(c.APIBase); err == nil {
		host = base.Host
	}
	e.origin = string(c.Provider) + " " + host + " " + c.Model
	if c.Provider == configs.Anthropic {
		e.speakAnthropic(settings, c)
	} else {
		e.speakOpenAI(settings, c, host)
	}
	maps.Copy(e.options, c.ExtraBody)
	for name, value := range c.ExtraHeaders {
		e.header.Set(name, value)
	}
	return e
}

// complete is one attempt, in which it gives up what the server says it cannot take.
func (e *endpoint) complete(ctx context.Context, req Request, out *listener) (Response, *Failure) {
	made := concession(e.conceded.Load()) & lasting
	for {
		out.restart()
		shown := e.wellFormed(req, made)
		response, failure := e.ask(ctx, shown, made, out.send)
		if failure == nil {
			e.remember(made)
			nameCalls(response.Message.Calls, req.Messages)
			response.Usage = estimated(response, shown)
			return response, nil
		}
		next := e.concede(failure, shown, made)
		if next == 0 {
			return Response{}, failure
		}
		made |= next
	}
}

func (e *endpoint) ask(ctx context.Context, req Request, made concession, send func(Delta)) (Response, *Failure) {
	fields := maps.Clone(e.options)
	made.trim(fields)
	maps.Copy(fields, e.dialect.fields(req))
	fields["stream"] = true
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(fields) != nil {
		return Response{}, e.blame(&Failure{Problem: "a tool's schema or extra_request_body is not valid JSON", ofRequest: true})
	}

	var response Response
	failure := e.post(ctx, body.Bytes(), func(answer io.Reader) (err error) {
		response, err = decode(answer, e.dialect.decoder(send))
		return err
	})
	response.Message.Role = Assistant
	if thought := response.Message.Thought; thought != nil {
		thought.Provider = e.origin
	}
	return response, failure
}

// estimated is the response's usage, with a guess for what the server left out.
func estimated(response Response, req Request) Usage {
	usage := response.Usage
	if usage.Prompt == 0 {
		usage.Prompt = req.Estimate()
	}
	if usage.Completion == 0 {
		usage.Completion = tokens(response.Message)
	}
	return usage
}

const (
	bytesPerToken  = 4
	tokensPerImage = 1000
)

func tokens(m Message) int {
	size := len(m.Text)
	for _, c := range m.Calls {
		size += len(c.Name) + len(c.Arguments)
	}
	if m.Thought != nil {
		size += len(m.Thought.Fields)
	}
	return 1 + size/bytesPerToken + len(m.Images)*tokensPerImage
}

// Estimate is about how many tokens a request takes.
func (r Request) Estimate() int {
	size := len(r.System)
	for _, t := range r.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Parameters)
	}
	total := size / bytesPerToken
	for _, m := range r.Messages {
		total += tokens(m)
	}
	return total
}
