package slack

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/slack-go/slack"

	"vikingbot/channels"
)

// A refusal is an error code that trying again will not change.
type refusal string

func (r refusal) Error() string { return string(r) }

func (refusal) Unwrap() error { return channels.ErrRefused }

// explain turns an error of the SDK into one that the gateway can act on.
func explain(step string, err error) error {
	if err == nil {
		return nil
	}
	if limit, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		err = &channels.RateLimit{Wait: max(limit.RetryAfter, time.Second)}
	} else if status, ok := errors.AsType[slack.StatusCodeError](err); ok && status.Code == http.StatusTooManyRequests {
		err = &channels.RateLimit{Wait: time.Minute}
	} else if response, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		err = explainCode(response)
	}
	return fmt.Errorf("%s: %w", step, channels.WithoutURL(err))
}

func explainCode(response slack.SlackErrorResponse) error {
	switch code := response.Err; code {
	case "ratelimited", "rate_limited":
		return &channels.RateLimit{Wait: time.Minute}
	case "invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired", "not_allowed_token_type":
		return badBotToken("was refused (" + code + ")")
	case "missing_scope":
		return missingScope(cmp.Or(response.Needed, "a scope"))
	case "messages_tab_disabled":
		return channels.Problem{
			State: channels.Misconfigured,
			What:  "the app's Messages tab is off, so the bot cannot answer DMs",
			Fix:   "turn it on under App Home" + inSettings,
		}
	case "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long":
		return fmt.Errorf("%w (%s)", channels.ErrBadMarkup, code)
	case "internal_error", "fatal_error", "service_unavailable", "request_timeout", "update_failed",
		"team_added_to_org", "org_login_required", "external_channel_migrating":
		return errors.New(code)
	default:
		return refusal(code)
	}
}
