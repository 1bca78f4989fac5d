package telemetry

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxTextBytes is the most of one text that a span holds.
const maxTextBytes = 64 << 10

// A Kind is what a span stands for, by Langfuse's name for it.
type Kind string

// The kinds of span.
const (
	Turn      Kind = "agent"
	Recall    Kind = "retriever"
	ModelCall Kind = "generation"
	ToolCall  Kind = "tool"
	Send      Kind = "span"
)

// operation is the kind's name in OpenTelemetry's GenAI conventions, if it has one.
func (k Kind) operation() string {
	switch k {
	case Turn:
		return "invoke_agent"
	case Recall:
		return "retrieval"
	case ModelCall:
		return "chat"
	case ToolCall:
		return "execute_tool"
	}
	return ""
}

// A Span is one timed step of a trace. It is for one goroutine, though others
// may start its children. A nil one is not recorded, and its methods do nothing.
type Span struct {
	probe *Probe
	// inherited are the attributes that its children get.
	inherited []attribute
	record
}

// record is a span in OTLP's JSON encoding.
type record struct {
	Trace      string      `json:"traceId"`
	ID         string      `json:"spanId"`
	Parent     string      `json:"parentSpanId,omitempty"`
	Name       string      `json:"name"`
	Role       int         `json:"kind"`
	Began      int64       `json:"startTimeUnixNano,string"`
	Ended      int64       `json:"endTimeUnixNano,string"`
	Attributes []attribute `json:"attributes"`
	Status     struct {
		Code    int    `json:"code,omitzero"`
		Message string `json:"message,omitempty"`
	} `json:"status"`
}

// OTLP's numbers for a span's kind and status.
const (
	roleInternal, roleClient = 1, 3
	statusError              = 2
)

type attribute struct {
	Key   string `json:"key"`
	Value struct {
		Text   *string `json:"stringValue,omitzero"`
		Number string  `json:"intValue,omitzero"`
	} `json:"value"`
}

func text(key, value string) (a attribute) {
	a.Key, a.Value.Text = key, new(strings.ToValidUTF8(value, "\uFFFD"))
	return a
}

type spanKey struct{}

// Start begins a span under ctx's, or else a trace. Its name is its operation
// and subject. Where nothing is traced, it costs a comparison.
func (p *Probe) Start(ctx context.Context, kind Kind, subject string) (context.Context, *Span) {
	if p == nil || p.exporters == nil {
		return ctx, nil
	}
	parent, within := ctx.Value(spanKey{}).(*Span)
	if within && parent == nil || !within && rand.Float64() >= p.settings.Sample {
		return context.WithValue(ctx, spanKey{}, (*Span)(nil)), nil
	}
	s := &Span{probe: p, inherited: p.shared}
	s.ID, s.Name, s.Role, s.Began = randomID(), strings.TrimSpace(kind.operation()+" "+subject), roleInternal, time.Now().UnixNano()
	if s.Trace = randomID() + randomID(); within {
		s.Trace, s.Parent, s.inherited = parent.Trace, parent.ID, parent.inherited
	}
	if kind == ModelCall || kind == Send {
		s.Role = roleClient
	}
	s.Set("langfuse.observation.type", string(kind))
	s.Set("gen_ai.operation.name", kind.operation())
	return context.WithValue(ctx, spanKey{}, s), s
}

func randomID() string { return fmt.Sprintf("%016x", rand.Uint64()|1) }

// Set adds an attribute, unless it is empty. It must hold nobody's words.
func (s *Span) Set(key, value string) {
	if s != nil && value != "" {
		s.Attributes = append(s.Attributes, text(key, value))
	}
}

// SetNumber adds a whole number.
func (s *Span) SetNumber(key string, value int64) {
	if s != nil {
		a := attribute{Key: key}
		a.Value.Number = strconv.FormatInt(value, 10)
		s.Attributes = append(s.Attributes, a)
	}
}

// Bequeath is Set for the span and all beneath it. Call it before any has started.
func (s *Span) Bequeath(key, value string) {
	if s != nil {
		s.inherited = append(slices.Clip(s.inherited), text(key, value))
	}
}

// WantsText reports whether Text has any effect.
func (s *Span) WantsText() bool { return s != nil && s.probe.settings.IncludeText }

// Text adds what went in and came out, if the operator has asked for that.
func (s *Span) Text(input, output string) {
	if s.WantsText() {
		s.Set("langfuse.observation.input", input[:min(len(input), maxTextBytes)])
		s.Set("langfuse.observation.output", output[:min(len(output), maxTextBytes)])
	}
}

// End hands the span over for sending, and never blocks. A failure's text is
// sent too, so it must be fit for the log.
func (s *Span) End(failure error) {
	if s == nil {
		return
	}
	s.Ended, s.Attributes = time.Now().UnixNano(), append(s.Attributes, s.inherited...)
	if failure != nil {
		s.Status.Code, s.Status.Message = statusError, strings.ToValidUTF8(failure.Error(), "\uFFFD")
	}
	for _, e := range s.probe.exporters {
		e.add(&s.record)
	}
}

// size is about how many bytes the record takes when sent.
func (r *record) size() int {
	size := 256
	for _, a := range r.Attributes {
		if size += 64; a.Value.Text != nil {
			size += len(*a.Value.Text)
		}
	}
	return size
}
