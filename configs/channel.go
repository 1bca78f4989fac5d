package configs

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A Channel is one bot login on one platform.
//
// At most one of the platform fields is set. None is for the HTTP API (see
// IsAPI), or for a type that the Python VikingBot has and we lack.
type Channel struct {
	// Type is the platform's name, such as "telegram".
	Type string `conf:"type,oneof=telegram slack discord feishu email bot_api openapi dingtalk qq whatsapp mochat"`
	// ID is unique, stable and free of secrets, such as "telegram-12345".
	ID      string `conf:"id"`
	Enabled bool   `conf:"enabled"`
	// AllowFrom lists who is admitted, by the platform's IDs; "*" is everyone.
	AllowFrom []string `conf:"allow_from"`
	// AllowBots lets other bots get a reply.
	AllowBots bool `conf:"allow_bots"`
	// Pacing spaces out sends and limits floods.
	Pacing bool   `conf:"pacing"`
	Engage Engage `conf:"engage,oneof=helpful mention always silent"`
	// DMs, if set, takes the place of Engage in DMs.
	DMs Engage
	// DisabledTools are not offered on this channel.
	DisabledTools []string `conf:"disabled_tools"`
	// OpenViking, if unset, keeps the channel from the server and from the memory tools.
	OpenViking bool `conf:"ov_tools_enable"`
	// Rooms holds exceptions, by the platform's room ID.
	Rooms map[string]Room `conf:"rooms"`

	Telegram *Telegram
	Slack    *Slack
	Discord  *Discord
	Feishu   *Feishu
	Email    *Email
	// APIChannel is the name by which HTTP callers choose a bot_api channel.
	APIChannel string
}

// IsAPI reports whether the channel is the HTTP API, which needs no adapter.
func (c Channel) IsAPI() bool { return c.Type == "bot_api" || c.Type == "openapi" }

// EngageIn returns when the bot speaks in the room with this platform ID.
func (c Channel) EngageIn(room string) Engage {
	if engage := c.Rooms[room].Engage; engage != "" {
		return engage
	}
	return c.Engage
}

// A Room overrides its channel's settings. A zero field overrides nothing.
type Room struct {
	Engage Engage `conf:"engage,oneof=helpful mention always silent"`
}

// Engage says when the bot speaks.
type Engage string

const (
	// Helpful speaks when addressed, and unasked when that helps.
	Helpful Engage = "helpful"
	// Mention speaks only when addressed.
	Mention Engage = "mention"
	// Always answers every message.
	Always Engage = "always"
	// Silent only listens.
	Silent Engage = "silent"
)

// A platform is the part of a channel's settings that its type decides. Its
// keys are its fields' conf tags, as decoder describes.
type platform interface {
	// setDefaults runs before the file is read.
	setDefaults()
	// login returns what tells this bot from others of its type: stable, not
	// secret, and empty if unknown.
	login() string
	// settle runs on an enabled channel once the file is read. It refuses bad
	// values, and may narrow c or return notes for start-up. Missing credentials
	// are for the adapter to report, so that other channels keep working.
	settle(c *Channel) (notes []string, err error)
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

var platformTypes = []string{"telegram", "slack", "discord", "feishu", "email"}

// attach gives c the settings of its type, or returns nil if we have no such adapter.
func (c *Channel) attach() platform {
	switch c.Type {
	case "telegram":
		c.Telegram = new(Telegram)
		return c.Telegram
	case "slack":
		c.Slack = new(Slack)
		return c.Slack
	case "discord":
		c.Discord = new(Discord)
		return c.Discord
	case "feishu":
		c.Feishu = new(Feishu)
		return c.Feishu
	case "email":
		c.Email = new(Email)
		return c.Email
	}
	return nil
}

func (d *decoder) channels(nodes []*node) (channels []Channel) {
	paths := map[string]string{}
	for i, n := range nodes {
		if n == nil {
			continue
		}
		path := index("bot.channels", i)
		c := d.channel(n, path)
		if c.ID == "" {
			// Without its credentials a channel cannot run, but must still be listed.
			if c.ID = c.Type; paths[c.ID] != "" {
				c.ID += "-entry" + strconv.Itoa(i)
			}
		}
		if first := paths[c.ID]; first != "" {
			d.fail(path, "is the same bot as %s: remove one, or give each its own id", first)
		}
		paths[c.ID] = path
		channels = append(channels, c)
	}
	return channels
}

// channel decodes one entry. Its ID is empty if nothing tells it from others.
func (d *decoder) channel(n *node, path string) Channel {
	c := Channel{Enabled: true, Pacing: true, OpenViking: true}
	common := reflect.ValueOf(&c).Elem()
	// These two keys decide how the rest is read.
	head := *n
	head.items = slices.DeleteFunc(slices.Clone(n.items), func(item *node) bool {
		return item.key == nil || !slices.Contains([]string{"type", "enabled"}, fold(item.key.text))
	})
	d.fields(&head, path, false, common)
	d.require(c.Type != "", path, `needs a "type", such as "telegram"`)
	d.idle = !c.Enabled
	defer func() { d.idle = false }()

	structs := []reflect.Value{common, reflect.ValueOf(everyChannel{})}
	switch p := c.attach(); {
	case p != nil:
		p.setDefaults()
		d.fields(n, path, false, append(structs, reflect.ValueOf(p).Elem())...)
		if c.ID == "" && p.login() != "" {
			c.ID = c.Type + "-" + p.login()
		}
		if c.Enabled {
			d.settle(&c, p, path)
		}
	case c.IsAPI():
		d.fields(n, path, false, append(structs, reflect.ValueOf(apiChannel{}))...)
		if c.Type == "bot_api" {
			c.APIChannel = cmp.Or(c.ID, "default")
			c.ID = c.Type + "-" + c.APIChannel
		}
		if len(c.AllowFrom) > 0 {
			d.note(join(path, "allow_from"), "has no effect on the HTTP API, which bot.gateway.token guards")
		}
	default:
		d.note(path, c.Type+" is not supported yet")
		d.idle = true
		d.fields(n, path, true, structs...)
	}
	if c.Engage = cmp.Or(c.Engage, Helpful); !c.OpenViking {
		c.DisabledTools = append(c.DisabledTools, "openviking_*")
	}
	return c
}

func (d *decoder) settle(c *Channel, p platform, path string) {
	notes, err := p.settle(c)
	if err != nil {
		d.fail(path, "%v", err)
	}
	for _, note := range notes {
		d.note(path, note)
	}
	for i, id := range c.AllowFrom {
		d.require(id != "" && !strings.Contains(id, ","), index(join(path, "allow_from"), i), "must be one ID")
	}
	if len(c.AllowFrom) == 0 && c.Slack == nil && c.Feishu == nil {
		d.note(path, `allow_from is empty, so only paired people are admitted; ["*"] admits everyone`)
	}
}
