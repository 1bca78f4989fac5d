package runtime

import (
	"context"
	"errors"

	"vikingbot/internal/telemetry"
	"vikingbot/memoryclient"
)

// watchedRecall is Recall, traced.
func (w *work) watchedRecall(ctx context.Context, q memoryclient.Query) (Recalled, error) {
	ctx, span := w.Probe.Start(ctx, telemetry.Recall, "memory")
	found, err := w.Recall(ctx, w.Turn, q)
	span.SetNumber("vikingbot.recall.messages", int64(len(found.Messages)))
	span.SetNumber("vikingbot.recall.memories", int64(len(found.Memories)))
	span.Text(q.Text, found.Text)
	span.End(err)
	return found, err
}

// errToolFailed stands in for a tool's error, which may quote its arguments.
var errToolFailed = errors.New("the tool failed")

// watchedRun is run, counted and traced.
func (w *work) watchedRun(ctx context.Context, c *call) {
	ctx, span := w.Probe.Start(ctx, telemetry.ToolCall, c.Name)
	w.run(ctx, c)
	w.Probe.Count(telemetry.ToolCalls, 1, "tool", c.Name, "outcome", telemetry.Outcome(c.err != nil))
	span.Set("gen_ai.tool.name", c.Name)
	span.Set("gen_ai.tool.call.id", c.ID)
	if c.err != nil {
		span.Text(c.Arguments, c.err.Error())
		span.End(errToolFailed)
		return
	}
	span.Text(c.Arguments, c.result.Text)
	span.End(nil)
}
