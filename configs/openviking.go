package configs

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
)

// OpenViking is a server of the OpenViking project.
type OpenViking struct {
	// URL holds no credential.
	URL string
	// Inherited is set if it is the file's own server, and not bot.ov_server.server_url.
	Inherited bool
	// Key is the bot's own, or empty. KeySource names the setting that it is from.
	Key, KeySource string
	// Account and User are who the agent is there, unless Key decides that.
	Account, User string
	// Remembers is set if the agent's memory is kept there. If not, the server is only proxied.
	Remembers bool
	// SharesExperiences is the operator's word that experiences which the server
	// did not learn from us may be recalled wherever shared resources are.
	SharesExperiences bool
	Limits            RecallLimits

	// keyDecides is set if the server takes Account and User from Key.
	keyDecides bool
}

// RecallLimits are the most memories of some types in one prompt.
type RecallLimits struct {
	Events      int `conf:"memory_recall_events_limit"`
	Entities    int `conf:"memory_recall_entities_limit"`
	Preferences int `conf:"memory_recall_preferences_limit"`
	Experiences int `conf:"exp_recall_limit"`
	// LessonChars bounds the text of all lessons.
	LessonChars int `conf:"exp_recall_max_chars"`
}

var defaultLimits = RecallLimits{Events: 10, Entities: 10, Preferences: 3, Experiences: 5, LessonChars: 10_000}

type ovServerSection struct {
	RecallChars int `conf:"memory_recall_max_chars"`
	RecallLimits
	Enabled           bool   `conf:"enabled"`
	URL               string `conf:"server_url,url"`
	Key               string `conf:"api_key"`
	KeyType           string `conf:"api_key_type,oneof=user root"`
	Account           string `conf:"account_id"`
	User              string `conf:"admin_user_id"`
	SharesExperiences bool   `conf:"share_experiences"`

	_ unused `conf:"root_api_key,lacking"`
	_ unused `conf:"exp_write_tools,lacking=write_file edit_file"`
	_ unused `conf:"case_recall_limit trajectory_recall_limit,lacking=0"`
	_ unused `conf:"recall_exp_first_round_only,lacking=false"`
	_ unused `conf:"mode,ignored"`
}

var defaultOVServer = ovServerSection{RecallChars: 4000, RecallLimits: defaultLimits, Enabled: true}

// serverSection is what we read of the OpenViking server's own settings.
type serverSection struct {
	Host     string `conf:"host"`
	Port     int    `conf:"port"`
	AuthMode string `conf:"auth_mode"`
}

// managedURL is where `openviking-server --with-bot` tells its child that it listens.
const managedURL = "VIKINGBOT_MANAGED_OV_SERVER_URL"

func isServerID(id string) bool {
	return strings.Trim(strings.ToLower(id), "abcdefghijklmnopqrstuvwxyz0123456789_.@-") == ""
}

// openViking returns nil if there is no server. own is the file's server section.
func (d *decoder) openViking(s ovServerSection, own *node) *OpenViking {
	managed := strings.TrimRight(strings.TrimSpace(os.Getenv(managedURL)), "/")
	if !s.Enabled || s.URL == "" && managed == "" && (own == nil || own.kind == null) {
		if s.RecallLimits != defaultLimits {
			d.note("bot.ov_server", "of the recall limits, only memory_recall_max_chars applies without an OpenViking server")
		}
		return nil
	}
	// The bot may be started without the variables that the server has.
	for _, key := range []string{"host", "port", "auth_mode"} {
		if _, unset := expand(cmp.Or(own.get(key), new(node)).text); unset != "" && s.URL == "" {
			d.note(join("server", key), "needs the environment variable "+unset+", so the OpenViking server is not used")
			return nil
		}
	}
	o := &OpenViking{URL: s.URL, Account: s.Account, User: s.User, Remembers: true, SharesExperiences: s.SharesExperiences, Limits: s.RecallLimits}
	if o.Key, o.keyDecides = s.Key, s.Key != "" && s.KeyType != "root"; s.Key != "" {
		o.KeySource = "bot.ov_server.api_key"
	}
	if managed != "" && s.URL != "" && s.URL != managed {
		d.note("bot.ov_server.server_url", "has no effect, since `openviking-server --with-bot` started the bot")
	}
	if managed != "" || s.URL == "" {
		d.inherit(o, own)
		o.URL = cmp.Or(managed, o.URL)
	} else if u, err := url.Parse(o.URL); err == nil {
		d.require(u.User == nil && !strings.ContainsAny(o.URL, "?#"), "bot.ov_server.server_url", "must hold no password or query: give the key as api_key")
		d.require(!strings.HasSuffix(u.Path, "/api/v1"), "bot.ov_server.server_url", "must be the server's address, without /api/v1")
	}
	d.require(!strings.ContainsFunc(o.Key, func(r rune) bool { return r <= ' ' || r > '~' }), o.KeySource, "holds a space or a character that no key has")
	const rule = "may hold only letters, digits, and any of _ . @ -"
	d.require(isServerID(o.Account), "bot.ov_server.account_id", rule)
	d.require(isServerID(o.User), "bot.ov_server.admin_user_id", rule)
	return o
}

func (d *decoder) inherit(o *OpenViking, own *node) {
	var s serverSection
	d.decode(own.filter(true, []string{"host", "port", "auth_mode"}), "server", "", &s)
	d.require(s.Port <= 65535, "server.port", errPort.Error())
	host := strings.Trim(s.Host, "[]")
	if ip, _ := netip.ParseAddr(host); ip == netip.IPv6Unspecified() {
		host = "::1"
	} else if host == "" || host == "*" || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	o.URL, o.Inherited = "http://"+net.JoinHostPort(host, strconv.Itoa(cmp.Or(s.Port, 1933))), true
	d.require(isURL(o.URL, "http") && !strings.ContainsAny(host, "/@"), "server.host", "must be a host's name or address")
	switch mode, rootKey := strings.ToLower(s.AuthMode), own.get("root_api_key"); {
	case mode == "dev", mode == "" && rootKey.isEmpty():
		o.keyDecides = false
	case mode == "trusted":
		if o.keyDecides = false; !rootKey.isEmpty() {
			o.KeySource = "server.root_api_key"
			d.decode(rootKey, o.KeySource, "", &o.Key)
		}
	case o.Key == "":
		o.Remembers = false
		d.note("server", "wants a user's key, and bot.ov_server.api_key is empty, so memory is kept in the bot's own database")
	default:
		o.keyDecides = true
	}
}

// seatOnServer makes an agent its own user on the server, in its own account,
// unless the settings name them. earlier are the agents before it.
func seatOnServer(c *Config, earlier []*Config) {
	o := c.OpenViking
	if o == nil {
		return
	}
	// The Python VikingBot writes "default" into every file.
	if o.Account == "" || o.Account == Default {
		o.Account = c.Account
	}
	if o.User == "" || o.User == Default {
		o.User = c.Agent
	}
	i := slices.IndexFunc(earlier, func(e *Config) bool {
		p := e.OpenViking
		if p == nil || p.URL != o.URL || !p.Remembers {
			return false
		} else if o.keyDecides {
			return p.Key == o.Key
		}
		return p.Account == o.Account && (p.User == o.User || e.Account != c.Account)
	})
	if i >= 0 && o.Remembers {
		o.Remembers = false
		c.Notes = append(c.Notes, "bot.ov_server: would share "+earlier[i].ID()+"'s data on the server, so memory is kept in the bot's own database; "+
			"give this agent its own api_key, or its own account_id and admin_user_id")
	}
}
