package configs

import (
	"cmp"
	"encoding/base64"
	"log/slog"
	"strings"
)

// Telemetry is what the bot tells its operator about itself.
type Telemetry struct {
	// JSONLogs and LogLevel are for the gateway's log.
	JSONLogs bool
	LogLevel slog.Level
	// MetricsToken, if set, reads /metrics and nothing else.
	MetricsToken string
	// Collectors are each sent every trace. With none, nothing is traced.
	Collectors []Collector
	// Sample is the share of turns that are traced, from 0 to 1.
	Sample float64
	// IncludeText puts prompts, replies and tools' arguments and results in traces.
	IncludeText bool
}

// A Collector takes traces over OTLP/HTTP.
type Collector struct {
	// URL ends in "/v1/traces".
	URL     string
	Headers map[string]string
}

// telemetrySections are keys of the bot section.
type telemetrySections struct {
	Log struct {
		Format string `conf:"format,oneof=text json"`
		Level  string `conf:"level,oneof=debug info warn error"`
	} `conf:"log"`
	Metrics struct {
		Token string `conf:"token"`
	} `conf:"metrics"`
	Traces struct {
		Endpoint    string            `conf:"endpoint,url"`
		Headers     map[string]string `conf:"headers"`
		Sample      *float64          `conf:"sample"`
		IncludeText bool              `conf:"include_text"`
	} `conf:"traces"`
	Langfuse *node `conf:"langfuse"`
}

const tracesPath = "/v1/traces"

func (d *decoder) telemetry(s telemetrySections) Telemetry {
	t := Telemetry{JSONLogs: s.Log.Format == "json", MetricsToken: s.Metrics.Token, Sample: *cmp.Or(s.Traces.Sample, new(1.0)), IncludeText: s.Traces.IncludeText}
	_ = t.LogLevel.UnmarshalText([]byte(cmp.Or(s.Log.Level, "info"))) // it is one of slog's names
	d.require(t.Sample <= 1, "bot.traces.sample", "must be from 0 to 1")
	if s.Traces.Endpoint != "" {
		t.Collectors = append(t.Collectors, Collector{strings.TrimSuffix(s.Traces.Endpoint, tracesPath) + tracesPath, s.Traces.Headers})
	}
	if langfuse, enabled := d.langfuse(s.Langfuse); enabled {
		t.Collectors = append(t.Collectors, langfuse)
	}
	return t
}

func (d *decoder) langfuse(n *node) (_ Collector, enabled bool) {
	const path = "bot.langfuse"
	s := struct {
		Enabled   bool   `conf:"enabled"`
		PublicKey string `conf:"public_key"`
		SecretKey string `conf:"secret_key"`
		BaseURL   string `conf:"base_url,url"`
	}{BaseURL: "http://localhost:3000"}
	// Its variables need be set only if it is in use.
	d.idle = true
	d.decode(n, path, "", &s)
	if d.idle = false; !s.Enabled {
		return Collector{}, false
	}
	d.decode(n, path, "", &s)
	if s.PublicKey == "" || s.SecretKey == "" {
		d.note(path, "needs a public_key and a secret_key, so nothing is sent")
		return Collector{}, false
	}
	return Collector{s.BaseURL + "/api/public/otel" + tracesPath, map[string]string{
		"Authorization":                "Basic " + base64.StdEncoding.EncodeToString([]byte(s.PublicKey+":"+s.SecretKey)),
		"X-Langfuse-Ingestion-Version": "4",
	}}, true
}
