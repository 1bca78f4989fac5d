package llm

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"vikingbot/configs"
	"vikingbot/internal/telemetry"
)

// Watched is New, with each attempt counted and traced.
func Watched(settings configs.Model, log *slog.Logger, probe *telemetry.Probe) Model {
	c := New(settings, log).(*client)
	for i, e := range c.endpoints {
		e.watch = watch{probe, settings.Credentials[i].Model, settings.Credentials[i].Provider}
	}
	return c
}

// A watch is how an endpoint's attempts are recorded.
type watch struct {
	probe    *telemetry.Probe
	model    string
	provider configs.Provider
}

// watched is complete, recorded.
func (e *endpoint) watched(ctx context.Context, req Request, out *listener) (Response, *Failure) {
	probe, model, began := e.watch.probe, e.watch.model, time.Now()
	_, span := probe.Start(ctx, telemetry.ModelCall, model)
	response, failure := e.complete(ctx, req, out)
	span.Set("gen_ai.provider.name", string(e.watch.provider))
	span.Set("gen_ai.request.model", model)
	if span.WantsText() {
		span.Text(spell(append([]Message{{Role: "system", Text: req.System}}, req.Messages...)...), spell(response.Message))
	}
	if failure != nil && ctx.Err() != nil {
		span.End(errors.New("stopped"))
		return response, failure
	}
	if probe.Count(telemetry.ModelCalls, 1, "model", model, "outcome", telemetry.Outcome(failure != nil)); failure != nil {
		span.End(failure)
		return response, failure
	}
	usage := response.Usage
	probe.Time(telemetry.ModelTime, began, "model", model)
	probe.Count(telemetry.Tokens, usage.Prompt, "model", model, "type", "input")
	probe.Count(telemetry.Tokens, usage.Completion, "model", model, "type", "output")
	probe.Count(telemetry.Tokens, usage.CacheRead, "model", model, "type", "cache_read")
	span.SetNumber("gen_ai.usage.input_tokens", int64(usage.Prompt))
	span.SetNumber("gen_ai.usage.output_tokens", int64(usage.Completion))
	span.SetNumber("gen_ai.usage.cache_read.input_tokens", int64(usage.CacheRead))
	span.End(nil)
	return response, nil
}

// spell writes messages as trace viewers show a chat, without images or thoughts.
func spell(messages ...Message) string {
	type shown struct {
		Role    Role   `json:"role"`
		Content string `json:"content"`
		Calls   []Call `json:"tool_calls,omitempty"`
	}
	all := make([]shown, len(messages))
	for i, m := range messages {
		all[i] = shown{m.Role, m.Text, m.Calls}
	}
	text, _ := json.Marshal(all) // strings always encode
	return string(text)
}
