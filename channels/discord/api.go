package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"vikingbot/channels"
)

// newSession returns an SDK session that keeps no state, logs nothing and retries nothing.
func newSession(token string, transport http.RoundTripper) *discordgo.Session {
	s, _ := discordgo.New("Bot " + token) // It never fails.
	s.Client = &http.Client{Transport: transport, Timeout: time.Minute}
	s.LogLevel = discordgo.LogError - 1
	s.StateEnabled, s.ShouldReconnectOnError, s.ShouldRetryOnRateLimit = false, false, false
	s.MaxRestRetries = 0
	return s
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// An api is Discord's HTTP API. It builds its own URLs, since the SDK's are
// shared by the whole process.
type api struct {
	base, token string
	transport   *http.Transport
	session     *discordgo.Session
	self        atomic.Uint64 // the bot's id, once known
}

func newAPI(base, token string) *api {
	a := &api{base: base + "/v" + discordgo.APIVersion, token: token, transport: channels.NewTransport()}
	a.session = newSession(token, roundTripper(a.roundTrip))
	return a
}

// roundTrip reads refusals before the SDK can, which loses whether a rate
// limit is global and puts whole responses in its errors.
func (a *api) roundTrip(r *http.Request) (*http.Response, error) {
	response, err := a.transport.RoundTrip(r)
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer response.Body.Close()
	refused := &refusal{status: response.StatusCode}
	isJSON := json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(refused) == nil
	if refused.status != http.StatusTooManyRequests {
		return nil, refused
	}
	// Without JSON it comes from the proxy in front of Discord, and covers everything.
	header, _ := strconv.ParseFloat(response.Header.Get("Retry-After"), 64)
	seconds := cmp.Or(refused.RetryAfter, header, 5)
	return nil, &channels.RateLimit{Wait: time.Duration(seconds * float64(time.Second)), Global: refused.Global || !isJSON}
}

// A refusal is an error response.
type refusal struct {
	status     int
	Code       int     `json:"code"`
	Message    string  `json:"message"`
	RetryAfter float64 `json:"retry_after"`
	Global     bool    `json:"global"`
}

// The codes of refusals that are acted on.
const (
	unknownMessage     = 10008
	unknownWebhook     = 10015
	missingAccess      = 50001
	missingPermissions = 50013
	expiredToken       = 50027
	archivedThread     = 50083
	replyNeedsHistory  = 160002
)

func (r *refusal) Error() string {
	return fmt.Sprintf("Discord answered %d: %s (code %d)", r.status, cmp.Or(r.Message, http.StatusText(r.status)), r.Code)
}

// Unwrap says what the refusal means to the gateway: nil if it may pass.
func (r *refusal) Unwrap() error {
	switch {
	case r.status == http.StatusUnauthorized:
		return badToken
	case r.Code == missingAccess || r.Code == missingPermissions:
		return forbidden
	case r.Code != 0 && r.status < http.StatusInternalServerError, r.status == http.StatusRequestEntityTooLarge:
		return channels.ErrRefused
	}
	return nil
}

func hasCode(err error, codes ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(codes, r.Code)
}

// outOfReach reports whether what was asked for is gone, or closed to the bot.
func outOfReach(err error) bool {
	return errors.Is(err, forbidden) || errors.Is(err, channels.ErrRefused)
}

// An encoded is a request's body that is not JSON.
type encoded struct {
	contentType string
	data        []byte
}

// do makes one request, and decodes the response into result unless that is nil.
func (a *api) do(ctx context.Context, method, path string, body, result any) error {
	payload, ok := body.(encoded)
	if !ok && body != nil {
		data, err := json.Marshal(body)
		if err != nil {
			return err
		}
		payload = encoded{"application/json", data}
	}
	// The SDK would sleep on a spent bucket, deaf to ctx.
	bucket := a.bucket(method, path)
	bucket.Lock()
	if wait := a.session.Ratelimiter.GetWaitTime(bucket, 1); wait > 0 {
		bucket.Unlock()
		return &channels.RateLimit{Wait: wait}
	}
	data, err := a.session.RequestWithLockedBucket(method, a.base+path, payload.contentType, payload.data, bucket, 0, discordgo.WithContext(ctx))
	if err != nil || result == nil {
		return channels.WithoutURL(err)
	}
	return decode(data, result)
}

// bucket is the rate limit of a route within one channel or guild. A command's
// token is used too briefly to keep one for.
func (a *api) bucket(method, path string) *discordgo.Bucket {
	path, _, _ = strings.Cut(path, "?")
	parts := strings.Split(path, "/")
	if parts[1] == "interactions" || parts[1] == "webhooks" {
		return discordgo.NewRatelimiter().GetBucket("")
	}
	if last := len(parts) - 1; last > 2 && parseID(parts[last]) != 0 {
		parts[last] = ""
	}
	return a.session.Ratelimiter.GetBucket(method + strings.Join(parts, "/"))
}

// get reads a resource, sitting out short rate limits.
func get[T any](ctx context.Context, a *api, format string, args ...any) (result T, err error) {
	waiting, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err = channels.Patiently(waiting, func() error { return a.do(ctx, http.MethodGet, fmt.Sprintf(format, args...), nil, &result) })
	return result, err
}

// me is the bot's own id.
func (a *api) me(ctx context.Context) (id, error) {
	if a.self.Load() == 0 {
		me, err := get[user](ctx, a, "/users/@me")
		if err != nil {
			return 0, err
		}
		a.self.Store(uint64(me.ID))
	}
	return id(a.self.Load()), nil
}

const pageSize = 100

// history returns the next page of a channel's messages, oldest first.
func (a *api) history(ctx context.Context, channel, after id) ([]message, error) {
	page, err := get[[]message](ctx, a, "/channels/%s/messages?after=%s&limit=%d", channel, after, pageSize)
	slices.Reverse(page)
	return page, err
}

func (a *api) member(ctx context.Context, guild, user id) (*member, error) {
	return get[*member](ctx, a, "/guilds/%s/members/%s", guild, user)
}
