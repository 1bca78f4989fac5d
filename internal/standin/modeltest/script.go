package modeltest

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"strings"
)

// A Request is one call to the server, in a form that both dialects share.
type Request struct {
	// Context ends when the client hangs up or the test ends.
	Context context.Context
	// Dialect is "openai" or "anthropic", as in the provider setting.
	Dialect string
	Model   string
	Key     string
	System  string
	// Messages leave out the system prompt. Each tool result is one of its own.
	Messages []Message
	// Tools are the names of the tools on offer.
	Tools []string
	// WantsJSON is set if an OpenAI request names a JSON response_format.
	WantsJSON bool
	// Audio is set, in place of a dialogue, for a transcription.
	Audio *Audio
	// Inputs are set, in place of a dialogue, for embeddings. Dimensions is
	// zero unless a size is asked for.
	Inputs     []string
	Dimensions int
	Header     http.Header
	Body       []byte

	wantsUsage, wantsStream, wantsBase64 bool
}

// A Message is one step of the dialogue that the model is shown.
type Message struct {
	// Role is "user", "assistant" or "tool".
	Role string
	Text string
	// Images are https or data URLs.
	Images    []string
	Calls     []Call
	CallID    string
	Reasoning string
}

// A Call is a request to run a tool.
type Call struct {
	// ID may be left out of a Reply, and the server then makes one.
	ID   string
	Name string
	// Arguments are JSON text. Left out of a Reply, they are "{}".
	Arguments string
}

// Audio is a recording to transcribe.
type Audio struct {
	Name, Type string
	Data       []byte
}

// Prompt is all the text that the model is shown, but for the tools on offer.
func (r Request) Prompt() string {
	parts := []string{r.System}
	for _, m := range r.Messages {
		parts = append(parts, m.Reasoning, m.Text)
		for _, c := range m.Calls {
			parts = append(parts, c.Arguments)
		}
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n")
}

// Last is the text of the last message.
func (r Request) Last() string {
	if len(r.Messages) == 0 {
		return ""
	}
	return r.Messages[len(r.Messages)-1].Text
}

// A Reply is the model's answer, or the server's failure.
type Reply struct {
	// Text is the message, or the transcript of the request's Audio.
	Text string
	// Chunks follow Text, each sent as soon as it is yielded.
	Chunks    iter.Seq[string]
	Reasoning string
	Calls     []Call
	// Vectors answer the request's Inputs. If nil, each counts its text's words.
	Vectors [][]float32
	// Truncated says that the model stopped at its output limit.
	Truncated bool
	// Cut drops the connection after the text, before the stream's end.
	Cut bool
	// Usage, if zero, is a token for every four bytes.
	Usage Usage

	// Status, if set, is an HTTP error to answer with. Error is its message.
	Status     int
	Error      string
	RetryAfter string
	// Raw, if set, is the whole body: JSON if it starts with a bracket, and an
	// event stream otherwise.
	Raw    string
	Header http.Header
}

// Usage counts tokens. Prompt includes CacheRead.
type Usage struct{ Prompt, Completion, CacheRead int }

// Says is a script that always answers with text.
func Says(text string) func(Request) Reply {
	return func(Request) Reply { return Reply{Text: text} }
}

// Overflow is the dialect's refusal of a request that the model cannot hold.
func Overflow(r Request) Reply {
	if r.Dialect == anthropic {
		return Reply{Status: http.StatusBadRequest, Error: "prompt is too long: 208310 tokens > 200000 maximum"}
	}
	return Reply{Status: http.StatusBadRequest, Error: "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens."}
}

// pieces yields the text and then the chunks.
func (r *Reply) pieces(yield func(string) bool) {
	if r.Text != "" && !yield(r.Text) {
		return
	}
	if r.Chunks != nil {
		r.Chunks(yield)
	}
}

// cost is the usage to report for so many bytes read and written.
func (r *Reply) cost(read, written int) Usage {
	if r.Usage != (Usage{}) {
		return r.Usage
	}
	return Usage{Prompt: read / 4, Completion: written/4 + 1}
}
