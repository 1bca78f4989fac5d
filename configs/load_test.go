package configs_test

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"vikingbot/configs"
)

// isolate gives the test a home of its own, which it returns, and sets only
// the variables in env, each as NAME=value.
func isolate(t *testing.T, env ...string) string {
	t.Helper()
	home := t.TempDir()
	all := []string{"HOME=" + home, "USERPROFILE=" + home, "OPENVIKING_CONFIG_FILE="}
	for _, vendor := range []string{"OPENAI", "ANTHROPIC"} {
		all = append(all, vendor+"_API_KEY=", vendor+"_BASE_URL=", vendor+"_MODEL=")
	}
	for _, pair := range append(all, env...) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return home
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, path string) *configs.Config {
	t.Helper()
	c, err := configs.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func load(t *testing.T, text string, env ...string) *configs.Config {
	t.Helper()
	return mustLoad(t, write(t, filepath.Join(isolate(t, env...), "ov.conf"), cmp.Or(text, "{}")))
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestNoFileGivesDefaults(t *testing.T) {
	home := isolate(t)
	equal(t, "settings", *mustLoad(t, ""), configs.Config{
		Account: "default", Agent: "default", Name: "VikingBot",
		DataDir:           filepath.Join(home, ".openviking", "data", "bot"),
		Mode:              configs.Normal,
		Model:             configs.Model{Timeout: time.Minute, Failback: 10 * time.Minute},
		MaxToolIterations: 50,
		RecallChars:       4000,
		Budget:            configs.Budget{Account: 2_000_000},
		Unasked:           configs.Unasked{Wait: 8 * time.Second, Cooldown: 2 * time.Minute, PerHour: 4},
		Memory:            configs.Memory{Recall: true, Sync: true, Every: 50},
		Sandbox:           configs.Sandbox{Sharing: configs.PerSession, Timeout: time.Minute},
		Policy:            configs.Policy{ApprovalLasts: 15 * time.Minute, Subagents: true},
		Heartbeat:         10 * time.Minute,
		Gateway:           configs.Gateway{Host: "127.0.0.1", Port: 18790},
		Telemetry:         configs.Telemetry{Sample: 1},
		Location:          time.Local,
	})
	if made, _ := os.ReadDir(home); len(made) > 0 {
		t.Errorf("Load made %v", made)
	}
}

func TestWhichFileIsRead(t *testing.T) {
	home := isolate(t)
	usual := write(t, filepath.Join(home, ".openviking", "ov.conf"), "# nothing yet")
	equal(t, "by default", mustLoad(t, "").Path, usual)

	t.Setenv("OPENVIKING_CONFIG_FILE", "~/named.conf")
	if _, err := configs.Load(""); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing named file gave %v", err)
	}
	named := write(t, filepath.Join(home, "named.conf"), "{}")
	equal(t, "by variable", mustLoad(t, "").Path, named)
	equal(t, "by flag", mustLoad(t, usual).Path, usual)
}

func TestExamples(t *testing.T) {
	isolate(t, "ANTHROPIC_API_KEY=key", "TELEGRAM_TOKEN=7:secret", "GATEWAY_TOKEN=door",
		"SLACK_BOT_TOKEN=xoxb-1-2-secret", "SLACK_APP_TOKEN=xapp-1")
	minimal := mustLoad(t, "examples/minimal.json")
	equal(t, "model", minimal.Model.Credentials[0].Model, "claude-sonnet-5-5")
	equal(t, "token", minimal.Channels[0].Telegram.Token, "7:secret")

	full := mustLoad(t, "examples/full.yaml")
	equal(t, "notes", full.Notes, nil)
	equal(t, "zone", full.Location.String(), "Europe/Berlin")
	equal(t, "address", full.Gateway.Addr(), "0.0.0.0:18790")
	equal(t, "database", full.DatabaseURL, "postgres://vikingbot@localhost/vikingbot")
	equal(t, "redis", full.RedisURL, "redis://localhost:6379/0")
	equal(t, "team", full.Teams["release"], []string{"telegram:-1001234567890", "slack:C0123456789"})
	equal(t, "allowed", full.Channels[0].AllowFrom, []string{"12345"})
	equal(t, "in the room", full.Channels[0].EngageIn("-1001234567890"), configs.Mention)
	equal(t, "elsewhere", full.Channels[0].EngageIn("-5"), configs.Helpful)
}

func TestSpellingsGiveTheSameSettings(t *testing.T) {
	const json = `{
  "bot": {
    "gateway": {"port": 80, "token": "é😀/"},
    "channels": [{"type": "telegram", "allow_from": ["12"], "pacing": false}]
  }
}
`
	const yaml = `bot:
  gateway:
    port: 80
    token: é😀/
  channels:
    - type: telegram
      allow_from: [12]
      pacing: false
`
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+json)))
	replace := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	home := isolate(t, "PORT=80", "WHO=12", "PACING=false")
	path := filepath.Join(home, "ov.conf")
	want := mustLoad(t, write(t, path, json))
	equal(t, "gateway", want.Gateway, configs.Gateway{Host: "127.0.0.1", Port: 80, Token: "é😀/"})
	for name, text := range map[string]string{
		"JSON from Notepad": "\uFEFF" + replace(json, "\n", "\r\n", "  ", "\t"),
		"JSON in UTF-16":    string(wide),
		"JSON escapes":      replace(json, "é😀/", `\u00e9\ud83d\ude00\/`),
		"JSON camelCase":    replace(json, "allow_from", "allowFrom"),
		"JSON loose types":  replace(json, "80", `"80"`, `"12"`, "12", "false", `"False"`),
		"JSON variables":    replace(json, "80", "${PORT}", `"12"`, "$WHO", "false", `"${PACING}"`),
		"YAML":              yaml,
		"YAML from Notepad": "\uFEFF---\r\n# ours\r\n" + replace(yaml, "\n", "\r\n", "  ", "\t"),
		"YAML variables":    replace(yaml, "80", "$PORT", "12", "${WHO}", "false", "no"),
		"YAML anchors":      "shared: &shared {type: slack, pacing: false}\n" + replace(yaml, "pacing: false", "<<: *shared"),
	} {
		equal(t, name, mustLoad(t, write(t, path, text)), want)
	}
}

func TestVariablesStayText(t *testing.T) {
	const awkward = `a", "host": "0.0.0.0 \ # ${OTHER} {x}: 'y'`
	for _, text := range []string{
		`{"bot": {"gateway": {"token": "${AWKWARD}"}}}`,
		`{"bot": {"gateway": {"token": $AWKWARD}}}`,
		"bot:\n  gateway: {token: ${AWKWARD}}",
	} {
		equal(t, text, load(t, text, "AWKWARD="+awkward, "OTHER=x").Gateway, configs.Gateway{Host: "127.0.0.1", Port: 18790, Token: awkward})
	}
	for _, password := range []string{"pa$$word", "$ecret", "PA$WORD", "$2b$12$XYZ", "cost$", "a$_", "${", "$TR0NG!", "007", "1e3"} {
		equal(t, "password", load(t, "bot:\n  gateway:\n    token: "+password, "_=set").Gateway.Token, password)
	}
}

func TestUnusedSettingsNeedNoVariables(t *testing.T) {
	c := load(t, `{
		"server": {"port": ${UNSET}, "anything": [1]}, "storage": {"vectordb": {"name": "$UNSET"}},
		"vlm": {"model": "gpt-5", "api_key": "${UNSET}"},
		"bot": {
			"agents": {"model": "ollama/qwen3"},
			"channels": [{"type": "email", "imap_port": ${UNSET}, "enabled": false}]
		}}`)
	equal(t, "model", c.Model.Credentials[0].Model, "qwen3")
	equal(t, "enabled", c.Channels[0].Enabled, false)
}

func TestThePythonBotsDefaultsLoadWithOneNote(t *testing.T) {
	c := load(t, `{"bot": {
		"inheritsRootVlmState": false, "storageWorkspace": null, "useLocalMemory": false, "mode": "normal",
		"agents": {"model": "openai/doubao-seed-2-0-pro-260215", "provider": "", "apiKey": "", "apiBase": "",
			"extraHeaders": {}, "credentials": [], "temperature": 0.7, "thinking": true, "timeout": null,
			"maxTokens": null, "failbackTimeoutSeconds": 600.0, "commitKeepRecentCount": 10},
		"channels": [], "providers": {"groq": {"apiKey": "", "apiBase": null}, "vllm": {"extraHeaders": {}}},
		"gateway": {"host": "127.0.0.1", "port": 18790, "token": "", "apiKey": ""},
		"tools": {"web": {"search": {"apiKey": "", "maxResults": 5}}, "exec": {"timeout": 60}, "mcpServers": {}},
		"ovServer": {"apiKeyType": "user", "serverUrl": "", "expWriteTools": ["write_file", "edit_file"]},
		"remoteSkills": {"discoveryTimeoutSeconds": 2.0, "maxFiles": 128},
		"sandbox": {"backend": "direct", "mode": "shared", "backends": {"srt": {"nodePath": "node"}}}}}`)
	equal(t, "notes", c.Notes, []string{"bot.sandbox: the defaults are in use (a workspace for each room, and confined commands); " +
		"backend: direct and the sharing modes take effect only beside allow_unsafe: true"})
	equal(t, "credentials", c.Model.Credentials, nil)
}

func TestSettingsWithoutEffectAreNoted(t *testing.T) {
	c := load(t, `{"bot": {"langfuse": {"enabled": true},
		"channels": [{"type": "qq", "appId": "1", "secret": "${UNSET}"}, {"type": "openapi", "memoryPeer": ["ada"]}]}}`)
	equal(t, "notes", c.Notes, []string{
		"bot.channels[0]: qq is not supported yet",
		"bot.channels[1].memory_peer: not supported yet, so it has no effect",
		"bot.langfuse: needs a public_key and a secret_key, so nothing is sent",
	})
}

func TestF32ChannelsHaveIDsEvenWithoutCredentials(t *testing.T) {
	c := load(t, `
bot:
  channels:
    - {type: telegram, token: "12:secret"}
    - {type: telegram, token: "13:secret", id: second}
    - {type: telegram, token: ""}
    - {type: telegram, token: secret}
    - {type: slack, bot_token: xoxb-1-2-secret}
    - {type: discord, token: MTIzNDU2.x.secret}
    - {type: feishu, app_id: cli_a}
    - {type: email, from_address: bot@example.com}
    - {type: bot_api, id: shop}
    - {type: whatsapp}
`)
	var ids []string
	for _, channel := range c.Channels {
		ids = append(ids, channel.ID)
	}
	equal(t, "IDs", ids, []string{
		"telegram-12", "second", "telegram", "telegram-entry3", "slack-1-2", "discord-123456",
		"feishu-cli_a", "email-bot@example.com", "bot_api-shop", "whatsapp",
	})
	equal(t, "API channel", c.Channels[8].APIChannel, "shop")
}

func TestRestrictionsCarryOver(t *testing.T) {
	c := load(t, `
bot:
  channels:
    - {type: slack, groupPolicy: mention, dm: {policy: allowlist, allowFrom: [U1]}}
    - {type: feishu, threadRequireMention: true}
`)
	equal(t, "Slack admits", c.Channels[0].AllowFrom, []string{"U1"})
	equal(t, "Slack engages", c.Channels[0].Engage, configs.Mention)
	equal(t, "Feishu engages", c.Channels[1].Engage, configs.Mention)
}

func TestBareIDsBelongToTheOnlyPlatform(t *testing.T) {
	c := load(t, `{"bot": {"admins": [12345, "Slack:U1"], "teams": {"myTeam": [-1001234567890]},
		"channels": [{"type": "telegram"}, {"type": "openapi"}, {"type": "slack", "enabled": false}]}}`)
	equal(t, "admins", c.Admins, []string{"telegram:12345", "slack:U1"})
	equal(t, "teams", c.Teams, map[string][]string{"myTeam": {"telegram:-1001234567890"}})
}

func TestGatewayNeedsATokenOffLoopback(t *testing.T) {
	for host, local := range map[string]bool{"127.0.0.1": true, "::1": true, "localhost": true, "": false, "::": false, "localhost.example.com": false} {
		equal(t, host+" without a token", configs.Gateway{Host: host}.Validate() == nil, local)
		equal(t, host+" with one", configs.Gateway{Host: host, Token: "t"}.Validate(), nil)
	}
}

func TestF31BadFilesNameThePlaceAndTheProblem(t *testing.T) {
	aliases := "a: &a [1, 1]\n" + strings.Repeat("b: &a [*a, *a, *a, *a]\n", 20)
	for _, c := range []struct{ text, want string }{
		{"{\"bot\": {\n  \"admins\": [\"a:SECRET\" \"b:2\"]}}", `:2:25: not valid JSON: invalid character after array element`},
		{"{\n// SECRET\n\"bot\": {}}", `:2:1: not valid JSON`},
		{`{"bot": {"gateway": {"token": "SECRET`, `:1:37: not valid JSON: unexpected end`},
		{"bot:\n  gateway:\n    token: \"SECRET\n", `:3:12: not valid YAML`},
		{"bot:\n  gateway:\n    token: !SECRET\n", `:3:12: put quotes around`},
		{"bot:\n  gateway:\n    token: *SECRET\n", `:3:12: no such YAML anchor`},
		{"bot:\n  gateway:\n    token: &SECRET\n", `:3:12: `},
		{"bot:\n  gateway:\n\ttoken: SECRET\n", `:3:1: this line is indented with tabs`},
		{"bot: {}\n---\nbot: {}", `:3:1: a second YAML document`},
		{"SECRET", `:1:1: must be a section`},
		{`{"bot": {"gateway": {"tokn": "SECRET"}}}`, `:1:22: bot.gateway.tokn: unknown key; the nearest is "token"`},
		{"bot:\n  gateway: {sk-12SECRET}", `:2:13: bot.gateway.(this key): unknown key`},
		{`{"bto": {}}`, `:1:2: bto: unknown key; the nearest is "bot"`},
		{`{"storge": {}}`, `:1:2: storge: unknown key; the nearest is "storage"`},
		{`{"storage": {"workspce": "x"}}`, `:1:14: storage.workspce: unknown key; the nearest is "workspace"`},
		{`{"vlm": {"model": "x", "api_bse": "x"}}`, `:1:24: vlm.api_bse: unknown key; the nearest is "api_base"`},
		{"bot:\nchannels: [{type: slack}]", `:2:11: channels: belongs under bot`},
		{"bot:\n  tools: {exec: {timout: 1}}", `:2:18: bot.tools.exec.timout: unknown key; the nearest is "timeout"`},
		{"bot:\n  channels:\n  - {type: slack, enabled: false, botTokn: SECRET}", `:3:35: bot.channels[0].botTokn: unknown key; the nearest is "bot_token"`},
		{"bot:\n  agents:\n    api_key: SECRET\n    apiKey: SECRET", `:4:5: bot.agents.api_key: duplicate key; the first is on line 3`},
		{`{"bot": {"teams": {"a": [], "a": []}}}`, `:1:29: bot.teams.a: duplicate key`},
		{`{"bot": {"gateway": {"port": "SECRET"}}}`, `:1:30: bot.gateway.port: must be a whole number`},
		{`{"bot": {"gateway": {"port": 70000}}}`, `:1:30: bot.gateway.port: the port must be`},
		{`{"bot": {"gateway": {"token": ["SECRET"]}}}`, `:1:31: bot.gateway.token: must be text`},
		{`{"bot": {"gateway": {"host": "0.0.0.0"}}}`, `:1:30: bot.gateway.host: other machines can reach`},
		{`{"bot": {"gateway": {"token": "SECRET${UNSET}"}}}`, `:1:31: bot.gateway.token: the environment variable UNSET is not set`},
		{`{"bot": {"gateway": {"port": $UNSET}}}`, `:1:30: bot.gateway.port: the environment variable UNSET is not set`},
		{"bot:\n  budget: {daily_tokens: -1}", `:2:26: bot.budget.daily_tokens: must be a whole number`},
		{"bot:\n  mode: SECRET", `:2:9: bot.mode: must be one of normal, readonly, debug`},
		{"bot:\n  timezone: SECRET", `:2:13: bot.timezone: must name a time zone`},
		{"bot:\n  redis: {url: SECRET}", `:2:16: bot.redis.url: must be a URL`},
		{"bot:\n  database:\n    url: mysql://SECRET", `:3:10: bot.database.url: must be a URL`},
		{"bot:\n  admins: [1]", `:2:12: bot.admins[0]: must name its platform`},
		{"bot:\n  admins: ['telegarm:1']", `:2:12: bot.admins[0]: unknown platform; the nearest is "telegram"`},
		{"bot:\n  admins: ['telegram:@SECRET']", `:2:12: bot.admins[0]: must be one ID`},
		{"bot:\n  agents: {model: x, api_base: SECRET}", `:2:32: bot.agents.api_base: must be a URL`},
		{"bot:\n  agents: {model: x, api_key: SECRET}", `:2:12: bot.agents: needs an api_base`},
		{"bot:\n  agents: {model: gpt-5}", `:2:12: bot.agents: needs an api_key`},
		{"bot:\n  transcription: {model: x}", `:2:19: bot.transcription: needs an api_key`},
		{"bot:\n  channels: {type: slack}", `:2:14: bot.channels: must be a list`},
		{"bot:\n  channels: [{token: SECRET}]", `:2:15: bot.channels[0]: needs a "type"`},
		{"bot:\n  channels: [{type: telgram}]", `:2:21: bot.channels[0].type: must be one of telegram, `},
		{"bot:\n  channels: [{type: slack, pacing: SECRET}]", `:2:36: bot.channels[0].pacing: must be true or false`},
		{"bot:\n  channels: [{type: slack, allow_from: ['1,2']}]", `:2:41: bot.channels[0].allow_from[0]: must be one ID`},
		{"bot:\n  channels: [{type: slack, allow_from: [U1], dm: {policy: allowlist, allow_from: [U2]}}]", `:2:15: bot.channels[0]: `},
		{"bot:\n  channels:\n  - {type: telegram, token: '1:SECRET'}\n  - {type: telegram, token: '1:SECRET'}", `:4:6: bot.channels[1]: is the same bot as bot.channels[0]`},
		{"\n", ` is empty`},
		{"bot:\n  admins:\n  - @SECRET", `:3:5: not valid YAML: a reserved character`},
		{"a: " + strings.Repeat("[", 1000), `:1:104: nested too deeply`},
		{aliases, `YAML aliases repeat too many values`},
		{"bot: {mode: caf\xe9}", ` is not UTF-8 text`},
		{strings.Repeat(" ", configs.MaxSize+1), ` is larger than 256 KiB`},
	} {
		path := write(t, filepath.Join(isolate(t), "ov.conf"), c.text)
		_, err := configs.Load(path)
		if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.80q:\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}
