package telemetry

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"vikingbot/configs"
)

func scraped(p *Probe) string {
	var s Scrape
	var text strings.Builder
	s.Add(p)
	_ = s.Write(&text) // a builder takes everything
	return text.String()
}

func TestEveryFamilyPassesPrometheusLinter(t *testing.T) {
	var s Scrape
	for _, agent := range []string{"first", "second"} {
		p := New(configs.Telemetry{}, "acme", agent, slog.Default())
		for _, f := range families {
			switch odd := []string{"label", "a \"b\", {c} \\ \n 模型"}; {
			case !strings.HasPrefix(string(f.name), "vikingbot_"):
			case f.kind == "counter":
				p.Count(f.name, 2, odd...)
			case f.kind == "histogram":
				p.Time(f.name, time.Now(), odd...)
			default:
				s.Gauge(f.name, 1.5, append(odd, "agent", agent)...)
			}
		}
		s.Add(p)
	}
	s.Process()
	var text bytes.Buffer
	if err := s.Write(&text); err != nil {
		t.Fatal(err)
	}
	if problems, err := promlint.New(bytes.NewReader(text.Bytes())).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("%v, %v in:\n%s", problems, err, &text)
	}
	for _, f := range families {
		if n := strings.Count(text.String(), "# TYPE "+string(f.name)+" "); n != 1 && !strings.HasPrefix(string(f.name), "process_") {
			t.Errorf("%s is declared %d times", f.name, n)
		}
	}
}

func TestTheManualAndTheAlertsNameRealMetrics(t *testing.T) {
	known := map[string]bool{}
	manual, err := os.ReadFile("../../docs/operation.md")
	alerts, alertsErr := os.ReadFile("../../deploy/prometheus/alerts.yaml")
	if err := errors.Join(err, alertsErr); err != nil {
		t.Fatal(err)
	}
	for _, f := range families {
		if known[string(f.name)] = true; !bytes.Contains(manual, []byte(strings.TrimPrefix(string(f.name), "vikingbot_")+"`")) {
			t.Errorf("the manual lacks %s", f.name)
		}
	}
	for _, name := range regexp.MustCompile(`vikingbot_\w+`).FindAllString(string(alerts), -1) {
		if !known[name] {
			t.Errorf("an alert names %s", name)
		}
	}
}

// A collector answers each request with the next of its statuses, and then with 200. Zero is no answer.
type collector struct {
	mu       sync.Mutex
	statuses []int
	times    []time.Time
	taken    []record
	log      bytes.Buffer
}

func (c *collector) probe(settings configs.Telemetry) *Probe {
	settings.Collectors = []configs.Collector{{URL: "http://collector.test/secret-path/v1/traces"}}
	p := New(settings, "acme", "ada", slog.New(slog.NewTextHandler(&c.log, nil)))
	p.exporters[0].client.Transport = c
	return p
}

func (c *collector) RoundTrip(r *http.Request) (*http.Response, error) {
	c.mu.Lock()
	status := http.StatusOK
	if c.times = append(c.times, time.Now()); len(c.statuses) > 0 {
		status, c.statuses = c.statuses[0], c.statuses[1:]
	}
	var body struct {
		ResourceSpans []struct{ ScopeSpans []struct{ Spans []record } }
	}
	err := json.NewDecoder(r.Body).Decode(&body)
	if status == http.StatusOK && err == nil {
		c.taken = append(c.taken, body.ResourceSpans[0].ScopeSpans[0].Spans...)
	}
	if c.mu.Unlock(); status == 0 {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {"7"}}, Body: io.NopCloser(strings.NewReader("{}"))}, err
}

func trace(t *testing.T, p *Probe, said string) {
	ctx, turn := p.Start(t.Context(), Turn, "ada")
	_, call := p.Start(ctx, ModelCall, "small")
	call.Text(said, said)
	call.End(nil)
	turn.End(nil)
}

func TestTracesThatAreOffCostNothing(t *testing.T) {
	p := New(configs.Telemetry{Sample: 1, IncludeText: true}, "acme", "ada", slog.Default())
	if allocations := testing.AllocsPerRun(10, func() { trace(t, p, "hello") }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestPassingFailuresAreRetriedAndOthersCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := collector{statuses: []int{429, 200, 401, 401}}
		p := c.probe(configs.Telemetry{Sample: 1})
		for range 4 {
			trace(t, p, "")
			time.Sleep(time.Minute)
		}
		p.Close()
		if len(c.taken) != 4 || len(c.times) != 5 || c.times[1].Sub(c.times[0]) != 7*time.Second {
			t.Errorf("took %d spans, at %v", len(c.taken), c.times)
		}
		if log := c.log.String(); strings.Count(log, "HTTP 401") != 1 || !strings.Contains(log, "taken again") || strings.Contains(log, "secret-path") {
			t.Errorf("logged %s", log)
		}
		if text := scraped(p); !strings.Contains(text, `vikingbot_dropped_spans_total{account="acme",agent="ada"} 4`) {
			t.Error(text)
		}
	})
}

func TestAStuckCollectorHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := collector{statuses: make([]int, 1000)}
		p, began, long := c.probe(configs.Telemetry{Sample: 1, IncludeText: true}), time.Now(), strings.Repeat("é", maxTextBytes)
		for range 200 {
			trace(t, p, "x"+long)
		}
		if held := p.exporters[0].bytes; held > maxWaitingBytes+maxBatchBytes || time.Since(began) > 0 {
			t.Errorf("%d bytes wait", held)
		}
		if p.Close(); time.Since(began) > closePatience || !strings.Contains(scraped(p), "} 400") || strings.Contains(c.log.String(), "secret-path") {
			t.Errorf("closed after %v with %s%s", time.Since(began), scraped(p), &c.log)
		}
	})
}

func TestATraceIsSampledWhole(t *testing.T) {
	var c collector
	p := c.probe(configs.Telemetry{Sample: 0.5})
	for range 200 {
		trace(t, p, "")
	}
	p.Close()
	if n := len(c.taken); n < 80 || n > 320 {
		t.Fatalf("took %d of 400 spans", n)
	}
	for i := 0; i < len(c.taken); i += 2 {
		if call, turn := c.taken[i], c.taken[i+1]; call.Parent != turn.ID || call.Trace != turn.Trace || turn.Parent != "" {
			t.Fatalf("%+v is not under %+v", call, turn)
		}
	}
}

func BenchmarkCount(b *testing.B) {
	p := New(configs.Telemetry{}, "acme", "ada", slog.Default())
	for b.Loop() {
		p.Count(Decisions, 1, "speak", "false", "reason", "talk among people")
	}
}
