package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"vikingbot/identity"
	"vikingbot/memoryclient"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/tools"
)

// The limits of one result.
const (
	maxChars  = 20_000
	maxImages = 4
)

// A tool works for as long as the link that listed it.
type tool struct {
	link *link
	// name is the server's own for it.
	name    string
	spec    llm.Tool
	effect  tools.Effect
	timeout time.Duration
}

func (t tool) Spec() llm.Tool { return t.spec }

func (t tool) Effect() tools.Effect { return t.effect }

// matches reports whether an entry of enabled_tools means t, by either of its names.
func (t tool) matches(pattern string) bool {
	if start, open := strings.CutSuffix(pattern, "*"); open {
		return strings.HasPrefix(t.name, start) || strings.HasPrefix(start, "mcp_") && strings.HasPrefix(t.spec.Name, start)
	}
	return pattern == t.name || pattern == t.spec.Name
}

// Run sends the call once, whatever becomes of it.
func (t tool) Run(ctx context.Context, _ identity.Turn, call tools.Call) (tools.Result, error) {
	if t.link.ctx.Err() != nil {
		return tools.Result{}, errors.New("its server is not connected, so nothing was sent")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.timeout, errSilent)
	defer cancel()
	defer context.AfterFunc(t.link.ctx, cancel)()
	answer, err := within(ctx, func() (*sdk.CallToolResult, error) {
		return t.link.session.CallTool(ctx, &sdk.CallToolParams{Name: t.name, Arguments: call.Arguments})
	})
	if err != nil {
		t.link.recheck()
		// Codes from -32099 to -32001 include the SDK's own, for a connection that failed.
		if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && (refusal.Code < -32099 || refusal.Code > -32001) {
			return tools.Result{}, fmt.Errorf("its server refused:\n%s", quote(refusal.Message))
		}
		if t.link.ctx.Err() != nil {
			ctx = t.link.ctx
		}
		return tools.Result{}, fmt.Errorf("the call may or may not have taken effect, for its server failed: %w", t.link.explain(ctx, err))
	}
	switch result := resultOf(answer); {
	case answer.NeedsInput():
		return tools.Result{}, errors.New("its server wants input from a person, which cannot be given here")
	case answer.IsError:
		return tools.Result{}, fmt.Errorf("it failed:\n%s", result.Text)
	default:
		return result, nil
	}
}

// quote keeps a server's text from passing for a line of a transcript.
func quote(text string) string { return "  " + memoryclient.Indent(memoryclient.Clip(text, maxChars)) }

func resultOf(answer *sdk.CallToolResult) (result tools.Result) {
	var parts []string
	binary := func(data []byte) {
		kind := http.DetectContentType(data)
		if slices.Contains(llm.ImageTypes, kind) && len(data) <= tools.MaxImageBytes && len(result.Images) < maxImages {
			result.Images, parts = append(result.Images, llm.Image{Type: kind, Data: data}), append(parts, "[image]")
			return
		}
		parts = append(parts, fmt.Sprintf("[%d bytes of %s, not shown]", len(data), kind))
	}
	for _, content := range answer.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
		case *sdk.ImageContent:
			binary(c.Data)
		case *sdk.AudioContent:
			binary(c.Data)
		case *sdk.ResourceLink:
			parts = append(parts, c.Name+" "+c.URI)
		case *sdk.EmbeddedResource:
			if c.Resource != nil && len(c.Resource.Blob) > 0 {
				binary(c.Resource.Blob)
			} else if c.Resource != nil {
				parts = append(parts, c.Resource.Text)
			}
		}
	}
	if len(parts) == 0 && answer.StructuredContent != nil {
		data, _ := json.Marshal(answer.StructuredContent) // it was decoded from JSON
		parts = append(parts, string(data))
	}
	result.Text = quote(cmp.Or(strings.Join(parts, "\n"), "[no output]"))
	return result
}
