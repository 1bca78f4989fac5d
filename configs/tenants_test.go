package configs_test

import (
	"path/filepath"
	"strings"
	"testing"

	"vikingbot/configs"
)

const tenants = `
bot:
  agents: {provider: openai, model: large, api_key: top-key, max_tool_iterations: 9}
  admins: ["telegram:1"]
  budget: {daily_tokens: 100}
  memory: {retention_days: 30}
  tools:
    exec: {timeout: 5}
    mcp_servers: {wiki: {url: "https://wiki.example/mcp", headers: {Authorization: wiki-key}}}
  channels: [{type: telegram, token: "1:a"}]
  accounts:
    default:
      agents:
        scribe: {model: small, tools: {mcp_servers: {wiki: {url: "https://other.example/mcp"}}}}
    hr:
      layout: personal_assistants
      budget: {daily_tokens: 7}
      admins: ["telegram:2"]
      api_base: http://hr.example/v1
      model: own
      agents:
        ada: {name: Ada, channels: [{type: telegram, token: "2:b"}], memory: {recall: false}}
        bo: {model: cheap}
    legal:
`

func TestAgentsInheritWhatIsSafeTo(t *testing.T) {
	type summary struct {
		id, name, model, server string
		channels, admins, mcp   int
		tokens                  int64
		shares, recalls         bool
	}
	var got []summary
	c := load(t, tenants)
	for _, a := range c.All() {
		server := a.Model.Credentials[0]
		got = append(got, summary{
			a.ID(), a.Name, server.Model, server.APIBase + " " + server.APIKey,
			len(a.Channels), len(a.Admins), len(a.Tools.MCP), a.Budget.Account, a.SharesProfiles, a.Memory.Recall,
		})
		equal(t, a.ID()+" inherits", []int{a.MaxToolIterations, a.Memory.RetentionDays}, []int{9, 30})
		equal(t, a.ID()+"'s file", a.Path, c.Path)
	}
	const top, own = "https://api.openai.com/v1 top-key", "http://hr.example/v1 "
	equal(t, "agents", got, []summary{
		{"default/default", "VikingBot", "large", top, 1, 1, 1, 100, false, true},
		{"default/scribe", "scribe", "small", top, 0, 1, 1, 100, false, true},
		{"hr/ada", "Ada", "own", own, 1, 1, 0, 7, true, false},
		{"hr/bo", "bo", "cheap", own, 0, 1, 0, 7, true, true},
		{"legal/default", "VikingBot", "large", top, 0, 0, 0, 100, false, true},
	})
	equal(t, "another server's headers", len(c.Others[0].Tools.MCP[0].Headers), 0)
	equal(t, "persona", c.Others[1].PersonaDir(), filepath.Join(c.DataDir, "workspace", "agents", "hr", "ada"))
}

func TestAnAgentIsChosenByName(t *testing.T) {
	c := load(t, tenants)
	for name, want := range map[string]string{"hr/bo": "hr/bo", "hr": "hr/ada", "scribe": "default/scribe", "default": "default/default"} {
		chosen, err := c.As(name)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name, chosen.ID(), want)
		equal(t, name+"'s others", len(chosen.Others), 4)
	}
	if _, err := c.As("bo"); err == nil || !strings.Contains(err.Error(), "hr/bo") {
		t.Errorf("another account's agent, by its bare name: %v", err)
	}
}

func TestAnAccountIsChosenBeforeAnAgentOfItsName(t *testing.T) {
	equal(t, "hr", configs.Choose([]string{"default/default", "default/hr", "hr/ada"}, "hr", configs.Default), 2)
}

func TestMistakesAmongAccountsAreNamed(t *testing.T) {
	for accounts, want := range map[string]string{
		`[hr]`:                                   "bot.accounts: must be a section",
		`{"../hr": {}}`:                          "small letters",
		`{hr: yes}`:                              "bot.accounts.hr: must be a section",
		`{hr: {gateway: {port: 1}}}`:             "bot.accounts.hr.gateway: cannot be set here",
		`{hr: {agents: {a: {admins: ["a:1"]}}}}`: "bot.accounts.hr.agents.a.admins: cannot be set here",
		`{hr: {api_key: secret}}`:                `needs a "model" too`,
		`{hr: {model: small}}`:                   "no server to inherit",
		`{hr: {agents: {a: {chanels: []}}}}`:     `the nearest is "channels" (for the agent hr/a)`,
		`{hr: {channels: [{type: telegram, token: "1:a"}]}}`: "is the same bot as one of default/default",
	} {
		text := "bot:\n  channels: [{type: telegram, token: \"1:a\"}]\n  accounts: " + accounts
		_, err := configs.Load(write(t, filepath.Join(isolate(t), "ov.conf"), text))
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "ov.conf:3:") {
			t.Errorf("%s: %v, want %q on line 3", accounts, err, want)
		}
	}
}
