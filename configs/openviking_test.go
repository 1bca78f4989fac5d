package configs_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vikingbot/configs"
	"vikingbot/internal/standin"
)

func TestTheServerIsNamedOrInherited(t *testing.T) {
	for text, want := range map[string]string{
		`{}`: "",
		`{"server": {}, "bot": {"ovServer": {"enabled": false}}}`: "",
		`{"server": {}}`: "http://127.0.0.1:1933 key= default/default true",
		`{"server": {"host": "::", "port": 7, "workers": 2, "ports": 1}}`:                          "http://[::1]:7 key= default/default true",
		`{"server": {"host": "0.0.0.0", "auth_mode": "trusted", "root_api_key": "r"}}`:             "http://127.0.0.1:1933 key=r default/default true",
		`{"server": {"port": "${UNSET}"}}`:                                                         "",
		`{"server": {"root_api_key": "${UNSET}"}}`:                                                 "http://127.0.0.1:1933 key= default/default false",
		`{"server": {"root_api_key": "r"}, "bot": {"ovServer": {"apiKey": "u", "serverUrl": ""}}}`: "http://127.0.0.1:1933 key=u default/default true",
		`{"server": {"auth_mode": "trusted", "root_api_key": "r"}, "bot": {"ovServer": {"serverUrl": "https://ov.example/", "accountId": "a", "adminUserId": "b"}}}`: "https://ov.example key= a/b true",
	} {
		var got string
		if o := load(t, text).OpenViking; o != nil {
			got = fmt.Sprint(o.URL, " key=", o.Key, " ", o.Account, "/", o.User, " ", o.Remembers)
		}
		equal(t, text, got, want)
	}
	t.Setenv("VIKINGBOT_MANAGED_OV_SERVER_URL", "http://127.0.0.1:9/")
	equal(t, "under --with-bot", load(t, `{"bot": {"ovServer": {"serverUrl": "http://ov.example"}}}`).OpenViking.URL, "http://127.0.0.1:9")
}

func TestNoTwoAgentsShareAUserOnTheServer(t *testing.T) {
	const accounts = `"accounts": {"default": {"agents": {"scout": {}}}, "hr": {}}`
	for server, want := range map[string]string{
		`"apiKeyType": "root", "accountId": "default"`: "[default/default default/scout hr/default]",
		`"apiKeyType": "root", "accountId": "acme"`:    "[acme/default acme/scout]",
		`"apiKeyType": "root", "adminUserId": "bot"`:   "[default/bot hr/bot]",
		`"apiKeyType": "user"`:                         "[default/default]",
	} {
		c := load(t, `{"bot": {"ovServer": {"serverUrl": "http://ov.example", "apiKey": "k", `+server+`}, `+accounts+`}}`)
		var users []string
		for _, agent := range c.All() {
			if o := agent.OpenViking; o.Remembers {
				users = append(users, o.Account+"/"+o.User)
			}
		}
		equal(t, server, fmt.Sprint(users, len(users)+len(c.Notes)), want+" 3")
	}
}

func TestTheServersAddressHoldsNoCredential(t *testing.T) {
	for _, section := range []string{`"serverUrl": "http://a:5ecret@ov.example"`, `"serverUrl": "http://ov.example?key=5ecret"`,
		`"serverUrl": "http://ov.example/api/v1"`, `"serverUrl": "http://ov.example", "apiKey": "5ecret\nX: y"`, `"serverUrl": "http://ov.example", "accountId": "5ecret/.."`} {
		if _, err := configs.Load(write(t, filepath.Join(isolate(t), "ov.conf"), `{"bot": {"ovServer": {`+section+`}}}`)); err == nil || strings.Contains(err.Error(), "5ecret") {
			t.Errorf("%s gave %v", section, err)
		}
	}
}

func TestSlacksPoliciesAreKept(t *testing.T) {
	c := load(t, `{"bot": {"channels": [{"type": "slack", "groupPolicy": "allowlist", "groupAllowFrom": ["C1"]}, {"type": "slack", "dm": {"enabled": false}}]}}`)
	listed, closed := c.Channels[0], c.Channels[1]
	equal(t, "modes", fmt.Sprint([]configs.Engage{listed.EngageIn("C1"), listed.EngageIn("C2"), listed.DMs, closed.DMs}, len(c.Notes)), "[always silent helpful silent] 2")
}

// writeOriginal has the Python VikingBot write its first file, and one with every type of channel.
const writeOriginal = `
from pathlib import Path
from vikingbot.config import loader, schema
config = loader.ensure_config(Path("first.conf"))
config.channels = [kind().model_dump(mode="json") for kind in schema.BaseChannelConfig.__subclasses__()]
config.channels[0].update(groq_api_key="groq-key", ov_tools_enable=False)
config.tools.mcp_servers = {"files": schema.MCPServerConfig(command="true")}
config.sandbox.backends.direct.allow_exec = False
config.ov_server.server_url = "http://127.0.0.1:1"
config.ov_server.memory_recall_events_limit = 4
loader.save_config(config, Path("full.conf"), include_defaults=True)
`

func TestFilesThatThePythonBotWritesLoad(t *testing.T) {
	server, err := filepath.EvalSymlinks(standin.Program(t, "openviking-server"))
	if err != nil {
		t.Fatal(err)
	}
	python := exec.CommandContext(t.Context(), filepath.Join(filepath.Dir(server), "python"), "-c", writeOriginal)
	python.Dir = t.TempDir()
	python.Env = []string{"HOME=" + python.Dir, "LITELLM_LOCAL_MODEL_COST_MAP=True"}
	if out, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	isolate(t)
	first, full := mustLoad(t, filepath.Join(python.Dir, "first.conf")), mustLoad(t, filepath.Join(python.Dir, "full.conf"))
	var noted []string
	for _, note := range first.Notes {
		noted = append(noted, note[:strings.Index(note, ":")])
	}
	equal(t, "noted", noted, []string{"bot.sandbox", "bot.tools.cron.enabled"})
	equal(t, "channels", len(full.Channels), 11)
	equal(t, "tools", append(full.Policy.Disabled, full.Channels[0].DisabledTools...), []string{"cron", "exec", "openviking_*"})
	equal(t, "Groq's key", full.Transcription.APIKey, "groq-key")
	equal(t, "events", full.OpenViking.Limits.Events, 4)
}
