// Package telemetry counts what an agent does, for Prometheus, and traces it,
// for OpenTelemetry collectors.
//
// A label's value comes from the settings or from a fixed list, never from
// chat. A span holds people's words only through Span.Text.
package telemetry

import (
	"log/slog"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"vikingbot/configs"
)

// A Probe watches one agent. It is safe for concurrent use, and a nil one does nothing.
type Probe struct {
	labels   string
	counted  *metrics.Set
	settings configs.Telemetry
	// shared are the attributes of every span.
	shared    []attribute
	exporters []*exporter
}

// New returns an agent's probe. It does no I/O until a span ends.
func New(settings configs.Telemetry, account, agent string, log *slog.Logger) *Probe {
	p := &Probe{
		labels: strings.Trim(series("", "", []string{"account", account, "agent", agent}), "{}"), counted: metrics.NewSet(), settings: settings,
		shared: []attribute{text("gen_ai.agent.name", agent), text("langfuse.trace.metadata.account", account), text("langfuse.trace.metadata.agent", agent)},
	}
	for _, collector := range settings.Collectors {
		p.exporters = append(p.exporters, newExporter(collector, log, func(spans int) { p.Count(DroppedSpans, spans) }))
	}
	return p
}

// Count adds to a counter. labels alternate between names and values.
func (p *Probe) Count(m Metric, n int, labels ...string) {
	if p != nil {
		p.counted.GetOrCreateCounter(series(m, p.labels, labels)).Add(n)
	}
}

// Time adds the time since a start to a histogram.
func (p *Probe) Time(m Metric, start time.Time, labels ...string) {
	if p != nil {
		p.counted.GetOrCreatePrometheusHistogramExt(series(m, p.labels, labels), seconds).Update(max(time.Since(start).Seconds(), 0))
	}
}

// Outcome is the label for how something went.
func Outcome(failed bool) string {
	if failed {
		return "error"
	}
	return "ok"
}

// Close sends the spans that wait, for a few seconds at most. Later ones are dropped.
func (p *Probe) Close() {
	for _, e := range p.exporters {
		e.close()
	}
}
