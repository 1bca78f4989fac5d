package configs_test

import (
	"log/slog"
	"strings"
	"testing"

	"vikingbot/configs"
)

func TestNothingIsTracedUnlessTheFileSaysSo(t *testing.T) {
	c := load(t, `{"bot": {"langfuse": {"enabled": false, "secret_key": "${UNSET}"}}}`, "OTEL_EXPORTER_OTLP_ENDPOINT", "http://localhost:4317")
	equal(t, "telemetry", c.Telemetry, configs.Telemetry{LogLevel: slog.LevelInfo, Sample: 1})
}

func TestACollectorsAddressMayHaveItsPath(t *testing.T) {
	for _, path := range []string{"", "/", "/v1/traces"} {
		c := load(t, `{"bot": {"traces": {"endpoint": "http://localhost:4318`+path+`", "sample": 0}, "log": {"level": "WARN"}}}`)
		equal(t, "telemetry", c.Telemetry, configs.Telemetry{LogLevel: slog.LevelWarn, Collectors: []configs.Collector{{URL: "http://localhost:4318/v1/traces"}}})
	}
}

func TestBadTelemetryIsNamed(t *testing.T) {
	for section, cause := range map[string]string{
		`"traces": {"sample": 50}`:                              "bot.traces.sample",
		`"traces": {"endpoint": "localhost:4318"}`:              "bot.traces.endpoint",
		`"langfuse": {"enabled": true, "secret_key": "$UNSET"}`: "UNSET",
		`"accounts": {"acme": {"metrics": {"token": "x"}}}`:     "cannot be set here",
	} {
		if _, err := configs.Parse("ov.conf", `{"bot": {`+section+`}}`); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", section, err)
		}
	}
}
