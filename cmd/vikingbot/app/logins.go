package app

import (
	"log/slog"

	"vikingbot/channels"
	"vikingbot/channels/discord"
	"vikingbot/channels/email"
	"vikingbot/channels/feishu"
	"vikingbot/channels/slack"
	"vikingbot/channels/telegram"
	"vikingbot/configs"
	"vikingbot/gateway"
)

// Logins makes an adapter for each enabled channel. One that cannot be made is
// listed with the reason, and stops no other.
func Logins(config *configs.Config, log *slog.Logger) (all []gateway.Login) {
	for _, settings := range config.Channels {
		if settings.Enabled && !settings.IsAPI() {
			channel, err := adapter(settings, log.With("channel", settings.ID))
			all = append(all, gateway.Login{Settings: settings, Channel: channel, Err: err})
		}
	}
	return all
}

func adapter(c configs.Channel, log *slog.Logger) (channels.Channel, error) {
	switch {
	case c.Telegram != nil:
		return telegram.New(*c.Telegram, log)
	case c.Slack != nil:
		return slack.New(*c.Slack, log)
	case c.Discord != nil:
		return discord.New(*c.Discord, log)
	case c.Feishu != nil:
		return feishu.New(*c.Feishu, log)
	case c.Email != nil:
		return email.New(*c.Email, log)
	}
	return nil, channels.Problem{State: channels.Misconfigured, What: "there is no adapter for " + c.Type, Fix: `remove the channel, or set "enabled": false`}
}
