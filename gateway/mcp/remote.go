package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"vikingbot/gateway/access"
	"vikingbot/internal/web"
)

// A Remote is a gateway, and how to call it.
type Remote struct {
	URL string `json:"url"`
	// Key is an API key or the gateway's token. A direct local caller may need none.
	Key string `json:"key,omitzero"`
	// Agent, if set, is one of those that the key may call.
	Agent string `json:"agent,omitzero"`
}

// client follows no redirect, so that the key goes to the gateway alone.
var client = &http.Client{Timeout: 2 * patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Perform is a Performer. Its errors hold neither the URL nor the key.
func (r Remote) Perform(ctx context.Context, operation string, arguments jsontext.Value) (string, error) {
	base, err := url.Parse(strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(r.URL), "/"), Path))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" || base.User != nil || base.RawQuery != "" {
		return "", errors.New("the gateway's URL must be such as https://bot.example.com, with no login or query")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(Path, operation).String(), bytes.NewReader(arguments))
	if err != nil {
		return "", web.ErrURL
	}
	request.Header.Set("Content-Type", "application/json")
	if key := strings.TrimSpace(r.Key); key != "" {
		request.Header.Set(access.TokenHeader, key)
	}
	if r.Agent != "" {
		request.Header.Set(access.AgentHeader, r.Agent)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", fmt.Errorf("the VikingBot gateway was not reached: %w", web.Explain(ctx, err))
	}
	defer response.Body.Close()
	var o outcome
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxBodyBytes), &o); err != nil || response.StatusCode != http.StatusOK {
		return "", errors.New(cmp.Or(o.Detail, "that URL is no VikingBot gateway, or it is down: "+web.StatusError(response.StatusCode).Error()))
	}
	return o.Text, nil
}
