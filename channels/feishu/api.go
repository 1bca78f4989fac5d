package feishu

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	larkcore "github.com/larksuite/oapi-sdk-go/v3/core"

	"vikingbot/channels"
)

// Roots of the endpoints in use. An ID that follows one is escaped by path.
const (
	chatsPath    = "/open-apis/im/v1/chats"
	messagesPath = "/open-apis/im/v1/messages"
)

// An api calls the open platform as one app, through the SDK's core. It keeps
// its own token, because the SDK's cache is shared by the whole process and
// holds on to a token that Feishu has revoked.
type api struct {
	config *larkcore.Config
	client *http.Client

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

func newAPI(root, appID, secret string) *api {
	client := &http.Client{Transport: channels.NewTransport(), Timeout: 5 * time.Minute}
	return &api{client: client, config: &larkcore.Config{
		BaseUrl:      strings.TrimRight(root, "/"),
		AppId:        appID,
		AppSecret:    secret,
		AppType:      larkcore.AppTypeSelfBuilt,
		HttpClient:   client,
		Logger:       silence{},
		Serializable: &larkcore.DefaultSerialization{},
	}}
}

// silence drops the SDK's log lines, some of which hold payloads.
type silence struct{}

func (silence) Debug(context.Context, ...any) {}
func (silence) Info(context.Context, ...any)  {}
func (silence) Warn(context.Context, ...any)  {}
func (silence) Error(context.Context, ...any) {}

// path joins root and segments, each of which stays one segment.
func path(root string, segments ...string) string {
	for _, segment := range segments {
		root += "/" + url.QueryEscape(segment)
	}
	return root
}

// A request is one call of the API. body is sent as JSON, unless it is a form.
type request struct {
	method, path string
	query        url.Values
	body         any
}

// data is the envelope of nearly every answer.
type data[T any] struct {
	Data T `json:"data"`
}

// exchange makes one request, with token unless that is empty, and decodes a
// successful answer into out unless that is nil.
func (a *api) exchange(ctx context.Context, r request, token string, out any) error {
	req := &larkcore.ApiReq{HttpMethod: r.method, ApiPath: r.path, QueryParams: larkcore.QueryParams(r.query), Body: r.body}
	answer, err := larkcore.Request(ctx, req, a.config, larkcore.WithTenantAccessToken(token))
	if err != nil {
		return fmt.Errorf("call Feishu: %w", err)
	}
	if err := failure(answer.StatusCode, answer.Header, answer.RawBody); err != nil || out == nil {
		return err
	}
	if err := json.Unmarshal(answer.RawBody, out); err != nil {
		return fmt.Errorf("read Feishu's answer: %w", err)
	}
	return nil
}

// call makes one request as the bot.
func (a *api) call(ctx context.Context, r request, out any) error {
	return a.authorized(ctx, func(token string) error { return a.exchange(ctx, r, token, out) })
}

// authorized calls do with the tenant's token, and once more with a new one if that was revoked.
func (a *api) authorized(ctx context.Context, do func(token string) error) error {
	token, err := a.tokenOtherThan(ctx, "")
	if err != nil {
		return err
	}
	if err := do(token); !hasCode(err, revokedToken...) {
		return err
	}
	if token, err = a.tokenOtherThan(ctx, token); err != nil {
		return err
	}
	return do(token)
}

func (a *api) tokenOtherThan(ctx context.Context, revoked string) (string, error) {
	a.mu.Lock()
	token, renewAt := a.token, a.renewAt
	a.mu.Unlock()
	if token != revoked && time.Now().Before(renewAt) {
		return token, nil
	}
	var grant larkcore.TenantAccessTokenResp
	credentials := larkcore.SelfBuiltTenantAccessTokenReq{AppID: a.config.AppId, AppSecret: a.config.AppSecret}
	err := a.exchange(ctx, request{method: http.MethodPost, path: larkcore.TenantAccessTokenInternalUrlPath, body: credentials}, "", &grant)
	if err != nil {
		return "", fmt.Errorf("sign in: %w", err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.token, a.renewAt = grant.TenantAccessToken, time.Now().Add(time.Duration(grant.Expire)*time.Second-5*time.Minute)
	return a.token, nil
}

// get reads one resource. It waits out a rate limit if ctx leaves time for that.
func get[T any](ctx context.Context, a *api, path string, query url.Values) (T, error) {
	var answer data[T]
	err := channels.Patiently(ctx, func() error { return a.call(ctx, request{method: http.MethodGet, path: path, query: query}, &answer) })
	return answer.Data, err
}

type page[T any] struct {
	Items []T    `json:"items"`
	More  bool   `json:"has_more"`
	Next  string `json:"page_token"`
}

// list reads a collection, a page at a time. It changes query. An error is the last thing yielded.
func list[T any](ctx context.Context, a *api, path string, query url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for {
			p, err := get[page[T]](ctx, a, path, query)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range p.Items {
				if !yield(item, nil) {
					return
				}
			}
			if !p.More || p.Next == "" {
				return
			}
			query.Set("page_token", p.Next)
		}
	}
}
