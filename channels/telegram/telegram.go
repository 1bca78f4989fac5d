// Package telegram connects a bot to Telegram's Bot API, by long polling.
package telegram

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/internal/lazy"
)

// lookups is how many rooms are asked about at once.
const lookups = 16

// A Channel is one Telegram bot.
type Channel struct {
	id      botID
	apiBase string
	client  client
	api     *bot.Bot
	groups  *directory
	log     *slog.Logger
}

var (
	_ channels.Channel  = (*Channel)(nil)
	_ channels.Typist   = (*Channel)(nil)
	_ channels.Drafter  = (*Channel)(nil)
	_ channels.Roster   = (*Channel)(nil)
	_ channels.Fetcher  = (*Channel)(nil)
	_ channels.Uploader = (*Channel)(nil)
	_ channels.Checker  = (*Channel)(nil)
)

var tokenForm = lazy.Regexp(`^(\d{1,18}):[\w-]+$`)

// New makes a channel. It returns a channels.Problem for settings that cannot work.
func New(settings configs.Telegram, log *slog.Logger) (*Channel, error) {
	token := tokenForm().FindStringSubmatch(strings.TrimSpace(settings.Token))
	if token == nil {
		return nil, channels.Problem{
			State: channels.BadCredentials,
			What:  "the Telegram token is missing, or is not of the form 123456:ABC-DEF",
			Fix:   fixToken,
		}
	}
	proxy, err := settings.ProxyURL()
	if err != nil {
		return nil, channels.Problem{State: channels.Misconfigured, What: err.Error()}
	}
	id, _ := strconv.ParseInt(token[1], 10, 64) // tokenForm has checked it.
	c := &Channel{id: botID(id), apiBase: strings.TrimRight(settings.APIBase, "/"), client: newClient(proxy), log: log}
	if c.api, err = c.sdk(token[0], bot.WithHTTPClient(pollWait, c.client)); err != nil {
		return nil, err
	}
	c.groups = &directory{api: c.api, log: log, known: map[chat]group{}}
	return c, nil
}

// sdk makes a client of the Bot API that logs nothing.
func (c *Channel) sdk(token string, options ...bot.Option) (*bot.Bot, error) {
	api, err := bot.New(token, append([]bot.Option{
		bot.WithServerURL(c.apiBase),
		bot.WithSkipGetMe(),
		bot.WithErrorsHandler(func(error) {}),
		bot.WithDefaultHandler(func(context.Context, *bot.Bot, *models.Update) {}),
	}, options...)...)
	if err != nil {
		return nil, fmt.Errorf("set up the Telegram client: %w", err)
	}
	return api, nil
}

// Traits implements channels.Channel. Telegram allows 30 messages a second, 20
// a minute in a group, and about one a second in a DM.
func (*Channel) Traits() channels.Traits {
	return channels.Traits{
		Format:      format,
		Overall:     channels.Pace{Every: 40 * time.Millisecond, Burst: 5},
		PerGroup:    channels.Pace{Every: 3500 * time.Millisecond, Burst: 3},
		PerDM:       channels.Pace{Every: time.Second, Burst: 3},
		Lookups:     lookups,
		TypingLasts: 5 * time.Second,
		DraftEvery:  time.Second,
	}
}

// Check implements channels.Checker.
func (c *Channel) Check(ctx context.Context) []channels.Problem {
	me, err := c.api.GetMe(ctx)
	if err != nil {
		return []channels.Problem{channels.AsProblem(explain(err))}
	}
	var problems []channels.Problem
	if !me.CanJoinGroups {
		problems = append(problems, noGroups)
	}
	if !me.CanReadAllGroupMessages {
		problems = append(problems, privacyMode)
	}
	if webhook, err := c.api.GetWebhookInfo(ctx); err != nil {
		problems = append(problems, channels.AsProblem(explain(err)))
	} else if webhook.URL != "" {
		problems = append(problems, webhookSet)
	}
	return problems
}
