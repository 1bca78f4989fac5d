package configs

import (
	"cmp"
	"errors"
	"maps"
	"strings"
)

// Slack holds the settings of a Slack app in Socket Mode.
type Slack struct {
	BotToken string `conf:"bot_token"`
	AppToken string `conf:"app_token"`
	APIBase  string `conf:"api_base,url"`

	// The Python VikingBot's policies, which are folded into the Channel.
	GroupPolicy    string   `conf:"group_policy,oneof=mention open allowlist"`
	GroupAllowFrom []string `conf:"group_allow_from"`
	DM             struct {
		Enabled   bool     `conf:"enabled"`
		Policy    string   `conf:"policy,oneof=open allowlist"`
		AllowFrom []string `conf:"allow_from"`
	} `conf:"dm"`

	_ struct{} `conf:"mode,lacking=socket"`
	_ struct{} `conf:"webhook_path user_token_read_only,ignored"`
}

func (s *Slack) setDefaults() {
	s.APIBase = "https://slack.com/api"
	s.DM.Enabled = true
}

// login is the two numbers in a token of the form xoxb-NUMBER-NUMBER-SECRET.
func (s *Slack) login() string {
	if parts := strings.Split(s.BotToken, "-"); len(parts) > 3 && isNumber(parts[1]) && isNumber(parts[2]) {
		return parts[1] + "-" + parts[2]
	}
	return ""
}

func (s *Slack) settle(c *Channel) (notes []string, err error) {
	switch s.GroupPolicy {
	case "mention":
		c.Engage = cmp.Or(c.Engage, Mention)
	case "open":
		c.Engage = cmp.Or(c.Engage, Always)
	case "allowlist":
		c.Engage, c.DMs, c.Rooms = cmp.Or(c.Engage, Silent), Helpful, maps.Collect(maps.All(c.Rooms))
		for _, id := range s.GroupAllowFrom {
			c.Rooms[id] = Room{cmp.Or(c.Rooms[id].Engage, Always)}
		}
		notes = []string{"in groups outside group_allow_from the bot never speaks, but it listens wherever it is invited"}
	}
	switch {
	case !s.DM.Enabled, s.DM.Policy == "allowlist" && len(s.DM.AllowFrom) == 0:
		c.DMs = Silent
		return append(notes, "in DMs the bot never speaks, but it stores what it is told"), nil
	case s.DM.Policy != "allowlist":
		return notes, nil
	case len(c.AllowFrom) > 0:
		return nil, errors.New("both dm.allow_from and allow_from say who is admitted: keep one")
	}
	c.AllowFrom = s.DM.AllowFrom
	return append(notes, "dm.allow_from also decides who can bring the bot into a group"), nil
}
