package configs

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// Default names the account and the agent of the file's top level.
	Default = "default"
	// FirstAgent is that agent's ID.
	FirstAgent = Default + "/" + Default
	// DefaultName is what an agent is called that is neither named nor listed.
	DefaultName = "VikingBot"

	maxAgents = 1000
)

// ID is "account/agent".
func (c *Config) ID() string { return cmp.Or(c.Account, Default) + "/" + cmp.Or(c.Agent, Default) }

// All lists c and then its Others.
func (c *Config) All() []*Config { return append([]*Config{c}, c.Others...) }

// Choose finds the agent that a name means among ids: "account/agent", an
// account for its first agent, or else an agent of the account within. It returns
// -1 if there is none.
func Choose(ids []string, name, within string) int {
	for _, match := range []func(id string) bool{
		func(id string) bool { return id == name || strings.HasPrefix(id, name+"/") },
		func(id string) bool { return id == within+"/"+name },
	} {
		if i := slices.IndexFunc(ids, match); i >= 0 {
			return i
		}
	}
	return -1
}

// As returns the same installation with another agent first, chosen as Choose does.
func (c *Config) As(name string) (*Config, error) {
	all := c.All()
	var ids []string
	for _, agent := range all {
		ids = append(ids, agent.ID())
	}
	i := Choose(ids, name, Default)
	if i < 0 {
		return nil, fmt.Errorf("there is no agent %q; the settings have %s", name, strings.Join(ids, ", "))
	}
	first, chosen := *c, *all[i]
	first.Others, all[0] = nil, &first
	chosen.Others = slices.Delete(all, i, i+1)
	return &chosen, nil
}

// Apart makes c the only agent of an installation in another data folder, which
// reaches none of the real one's stores and channels.
func (c *Config) Apart(dataDir string) {
	c.DataDir, c.DatabaseURL, c.RedisURL = dataDir, "", ""
	c.Others, c.OpenViking, c.Channels, c.Teams = nil, nil, nil, nil
}

// Offline returns the same installation with every agent's channels disabled.
// They stay listed, since their settings still govern their rooms.
func (c *Config) Offline() *Config {
	offline := *c
	offline.Channels, offline.Others = slices.Clone(c.Channels), nil
	for i := range offline.Channels {
		offline.Channels[i].Enabled = false
	}
	for _, other := range c.Others {
		offline.Others = append(offline.Others, other.Offline())
	}
	return &offline
}

// Keys by how far down they may be set. The rest may be set for any agent.
var (
	installationKeys = []string{"accounts", "gateway", "database", "redis", "log", "metrics", "traces", "langfuse"}
	accountKeys      = []string{"admins", "teams", "budget", "layout"}
	// serverKeys say where a model is, and so are given together or not at all.
	serverKeys = []string{"provider", "api_key", "api_base", "credentials", "extra_headers", "extra_request_body"}
)

// A tenant is one agent's bot section, with all that it inherits.
type tenant struct {
	account, agent string
	bot            *node
	// model, if set, names another model on the inherited servers.
	model *node
}

// installation decodes every agent, each as if the file held it alone.
func installation(root *node, fromEnvironment []Credential) (*Config, error) {
	var all []*Config
	owners, noted := map[string]string{}, map[string]bool{}
	outer := decoder{places: map[string]place{}}
	tenants := outer.tenants(root.get("bot"))
	for i := 0; i < len(tenants) && outer.err == nil; i++ {
		t, d := tenants[i], decoder{places: map[string]place{}}
		c := d.config(root.with("bot", t.bot), fromEnvironment)
		d.settleTenant(c, t)
		seatOnServer(c, all)
		for n, channel := range c.Channels {
			if owner := owners[channel.ID]; channel.Enabled && !channel.IsAPI() {
				d.require(owner == "", index("bot.channels", n), "is the same bot as one of "+owner+", and a channel has one agent; if it is another bot, give it its own id")
				owners[channel.ID] = c.ID()
			}
		}
		if all = append(all, c); d.err != nil && i > 0 {
			return nil, fmt.Errorf("%w (for the agent %s)", d.err, c.ID())
		} else if d.err != nil {
			return nil, d.err
		}
		for _, note := range c.Notes {
			if i > 0 && !noted[note] {
				all[0].Notes = append(all[0].Notes, c.ID()+": "+note)
			}
			noted[note] = noted[note] || i == 0
		}
	}
	if outer.err != nil {
		return nil, outer.err
	}
	all[0].Others = append(all[0].Others, all[1:]...)
	return all[0], nil
}

func (d *decoder) settleTenant(c *Config, t tenant) {
	if c.Account, c.Agent = t.account, t.agent; t.agent != Default {
		c.Name = cmp.Or(c.Name, t.agent)
	}
	c.Name = cmp.Or(c.Name, DefaultName)
	d.require(utf8.RuneCountInString(c.Name) <= 64 && !strings.ContainsAny(c.Name, "\r\n"), "bot.name", "must be one line of at most 64 characters")
	if c.ID() != FirstAgent {
		c.Sandbox.PersonaDir = c.PersonaDir()
	}
	var model string
	if d.decode(t.model, "bot.agents.model", "", &model); model != "" {
		d.require(len(c.Model.Credentials) > 0, "bot.agents.model", "has no server to inherit: give its provider or api_base too")
		c.Model = c.Model.named(model)
	}
}

// tenants lists the agents in the file's order, after the first agent.
func (d *decoder) tenants(bot *node) []tenant {
	all := []tenant{{account: Default, agent: Default, bot: bot}}
	for account, entry := range d.named(bot.get("accounts"), "bot.accounts") {
		path := join("bot.accounts", account)
		shared := tenant{account: account, agent: Default, bot: bot}
		if account != Default { // these name the first account's people, rooms and data
			shared.bot = bot.without("name", "channels", "admins", "teams").with("tools", bot.get("tools").without("mcp_servers"))
		}
		shared = d.overlay(shared, entry.without("agents"), path, installationKeys)
		own := len(all)
		if account == Default {
			own, all[0] = 0, shared
		} else if agents := entry.get("agents"); agents.isEmpty() || agents.get(Default) != nil || entry.get("channels") != nil {
			all = append(all, shared)
		}
		for agent, entry := range d.named(entry.get("agents"), join(path, "agents")) {
			t, refused := shared, slices.Concat(installationKeys, accountKeys)
			if t.agent = agent; agent == Default {
				all[own] = d.overlay(t, entry, join(path, "agents."+agent), refused)
				continue
			}
			t.bot = t.bot.without("name", "channels")
			all = append(all, d.overlay(t, entry, join(path, "agents."+agent), refused))
		}
	}
	d.require(len(all) <= maxAgents, "bot.accounts", fmt.Sprintf("has more than %d agents", maxAgents))
	return all
}

// named yields a section's entries, whose keys become the names of folders.
func (d *decoder) named(n *node, path string) iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		if n.isEmpty() {
			return
		} else if d.places[path] = n.at; !d.is(n, section, path) {
			return
		}
		seen := map[string]place{}
		for _, item := range n.items {
			name := item.key.text
			if d.places[path] = item.key.at; name == "" || len(name) > 32 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
				d.fail(path, "each name must be 1 to 32 small letters, digits, - or _")
				return
			}
			d.once(seen, name, item, path)
			d.places[join(path, name)] = item.at
			if !item.isEmpty() && !d.is(item, section, join(path, name)) || !yield(name, item) {
				return
			}
		}
	}
}

// overlay lays an entry over what it inherits. The keys of bot.agents stand in it directly.
func (d *decoder) overlay(t tenant, entry *node, path string, refused []string) tenant {
	if entry.isEmpty() {
		return t
	}
	for _, key := range append(slices.Clip(refused), "agents") {
		if item := entry.get(key); item != nil {
			d.places[join(path, key)] = item.key.at
			d.fail(join(path, key), "cannot be set here; docs/tenancy.md says where each key goes")
		}
	}
	var modelKeys []string
	for _, f := range fieldsOf(reflect.ValueOf(&agentsSection{}).Elem()) {
		modelKeys = append(modelKeys, f.key)
	}
	own, inherited := entry.filter(true, modelKeys), t.bot.get("agents")
	if !own.filter(true, serverKeys).isEmpty() {
		d.require(own.get("model") != nil || own.get("credentials") != nil, path, `gives its own model server or key, so it needs a "model" too`)
		inherited, t.model = inherited.without(serverKeys...).without("model"), nil
	} else {
		t.model, own = cmp.Or(own.get("model"), t.model), own.without("model")
	}
	t.bot = t.bot.with("agents", inherited.merge(own)).merge(entry.without(modelKeys...))
	return t
}
