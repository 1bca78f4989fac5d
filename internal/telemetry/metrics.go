package telemetry

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/VictoriaMetrics/metrics"
)

// A Metric is the name of a family of series.
type Metric string

// The metrics. Each has the labels account and agent, and those named in families.
const (
	Decisions    Metric = "vikingbot_engage_decisions_total"
	Turns        Metric = "vikingbot_turns_total"
	ReplyTime    Metric = "vikingbot_reply_duration_seconds"
	ModelCalls   Metric = "vikingbot_model_calls_total"
	ModelTime    Metric = "vikingbot_model_duration_seconds"
	Tokens       Metric = "vikingbot_tokens_total"
	ToolCalls    Metric = "vikingbot_tool_calls_total"
	Sends        Metric = "vikingbot_sends_total"
	DroppedSpans Metric = "vikingbot_dropped_spans_total"

	ChannelUp     Metric = "vikingbot_channel_up"
	QueuedTurns   Metric = "vikingbot_queued_turns"
	QueueAge      Metric = "vikingbot_queue_age_seconds"
	FailedSends   Metric = "vikingbot_failed_sends"
	Undistilled   Metric = "vikingbot_undistilled_messages"
	DistillingLag Metric = "vikingbot_distilling_lag_seconds"
	TokensToday   Metric = "vikingbot_account_tokens_today"
	TokenLimit    Metric = "vikingbot_account_tokens_limit"

	// These are the process's, and have no account or agent.
	BuildInfo  Metric = "vikingbot_build_info"
	DatabaseUp Metric = "vikingbot_database_up"
	SettingsOK Metric = "vikingbot_last_reload_successful"
	goroutines Metric = "go_goroutines"
)

// families are all that is exposed.
var families = []struct {
	name       Metric
	kind, help string
}{
	{Decisions, "counter", "Messages heard, by whether the bot took them up, and why."},
	{Turns, "counter", "Turns that ran to an end, by channel and outcome."},
	{ReplyTime, "histogram", "From storing a message that is addressed to the bot to delivering its reply, by channel."},
	{ModelCalls, "counter", "Attempts to call a model, by model and outcome."},
	{ModelTime, "histogram", "How long successful model calls took, by model."},
	{Tokens, "counter", "Tokens, by model and type. Input includes cache_read."},
	{ToolCalls, "counter", "Tool calls, by tool and outcome."},
	{Sends, "counter", "Attempts to post a part of a reply, by channel and outcome."},
	{DroppedSpans, "counter", "Spans that no collector took."},
	{ChannelUp, "gauge", "Whether a channel is connected."},
	{QueuedTurns, "gauge", "Unfinished turns that are due."},
	{QueueAge, "gauge", "How long the oldest of the queued turns has been due."},
	{FailedSends, "gauge", "Replies that were given up on, as vikingbot outbox lists them."},
	{Undistilled, "gauge", "New messages that wait to be distilled."},
	{DistillingLag, "gauge", "How long ago the oldest of those was stored."},
	{TokensToday, "gauge", "Tokens that an account has spent today."},
	{TokenLimit, "gauge", "The daily limit on those, or 0 for none."},
	{BuildInfo, "gauge", "Always 1, with the version."},
	{DatabaseUp, "gauge", "Whether the database could be read for this scrape."},
	{SettingsOK, "gauge", "Whether the latest reload of the settings worked, or there has been none."},
	{goroutines, "gauge", "Goroutines that exist."},
	{"process_cpu_seconds_total", "counter", "User and system CPU time."},
	{"process_resident_memory_bytes", "gauge", "Resident memory."},
	{"process_start_time_seconds", "gauge", "When the process started, since the Unix epoch."},
}

// seconds are the upper bounds of every histogram's buckets.
var seconds = []float64{0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// series names one. labels alternate between names and values.
func series(m Metric, prefix string, labels []string) string {
	var b strings.Builder
	b.Grow(192)
	b.WriteString(string(m))
	b.WriteByte('{')
	b.WriteString(prefix)
	for i := 0; i < len(labels); i += 2 {
		if i > 0 || prefix != "" {
			b.WriteByte(',')
		}
		b.WriteString(labels[i])
		b.WriteString(`="`)
		b.WriteString(labelEscaper.Replace(labels[i+1]))
		b.WriteByte('"')
	}
	b.WriteByte('}')
	return b.String()
}

// A Scrape gathers one answer to Prometheus. It is for one goroutine.
type Scrape struct{ lines bytes.Buffer }

// Gauge adds a reading. labels alternate between names and values.
func (s *Scrape) Gauge(m Metric, value float64, labels ...string) {
	metrics.WriteGaugeFloat64(&s.lines, strings.TrimSuffix(series(m, "", labels), "{}"), value)
}

// Flag adds a reading of 1 or 0.
func (s *Scrape) Flag(m Metric, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.Gauge(m, value, labels...)
}

// Add adds all that a probe has counted.
func (s *Scrape) Add(p *Probe) { p.counted.WritePrometheus(&s.lines) }

// Process adds the process's own readings.
func (s *Scrape) Process() {
	s.Gauge(goroutines, float64(runtime.NumGoroutine()))
	metrics.WriteProcMetrics(&s.lines)
}

// ContentType is that of what Write writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Write writes Prometheus' text format, in which a family's lines stand together.
func (s *Scrape) Write(w io.Writer) error {
	byName := map[Metric][]byte{}
	for line := range bytes.Lines(s.lines.Bytes()) {
		name := string(line[:bytes.IndexAny(line, "{ ")])
		for _, part := range []string{"_bucket", "_sum", "_count"} {
			name = strings.TrimSuffix(name, part)
		}
		byName[Metric(name)] = append(byName[Metric(name)], line...)
	}
	for _, f := range families {
		if lines := byName[f.name]; lines != nil {
			if _, err := fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n%s", f.name, f.help, f.kind, lines); err != nil {
				return err
			}
		}
	}
	return nil
}
