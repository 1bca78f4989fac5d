package configs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for machines without a zone database

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest settings file, in bytes.
const MaxSize = 256 << 10

// Load reads the file at path, else $OPENVIKING_CONFIG_FILE, else
// ~/.openviking/ov.conf. Only the last may be missing. It writes nothing.
//
// An error in the file reads "file:line:column: key: problem", and never holds
// a value.
func Load(path string) (*Config, error) {
	named := cmp.Or(path, os.Getenv(fileVariable))
	var text string
	path, err := File(path)
	if err == nil {
		text, err = read(path)
	}
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		path = ""
	} else if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	return Parse(path, text)
}

const fileVariable = "OPENVIKING_CONFIG_FILE"

// File is the absolute path of the file that Load would read.
func File(path string) (string, error) {
	return absolute(cmp.Or(path, os.Getenv(fileVariable), "~/.openviking/ov.conf"))
}

// Parse is Load for the text of the file at path.
func Parse(path, text string) (*Config, error) {
	root, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	fromEnvironment, environmentErr := environmentModel()
	config, err := installation(root, fromEnvironment)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	if len(config.Model.Credentials) == 0 && environmentErr != nil {
		return nil, environmentErr
	}
	for _, agent := range config.All() {
		agent.Path = path
	}
	return config, nil
}

func read(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxSize {
		return "", fmt.Errorf("%s is larger than %d KiB", path, MaxSize>>10)
	}
	text, _, err := transform.String(unicode.BOMOverride(encoding.UTF8Validator), string(data))
	if err != nil || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", path)
	}
	if strings.TrimSpace(text) == "" {
		return "", fmt.Errorf("%s is empty: write {} in it if the defaults are meant", path)
	}
	return text, nil
}

// absolute resolves a leading ~ and the working directory.
func absolute(path string) (string, error) {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, path[1:])
	}
	return filepath.Abs(path)
}

func (d *decoder) config(root *node, fromEnvironment []Credential) *Config {
	var doc document
	bot := &doc.Bot
	bot.Mode = Normal
	bot.Agents.MaxToolIterations = 50
	bot.OVServer = defaultOVServer
	bot.Agents.Subagents, bot.Agents.MemoryWindow = true, 50
	bot.Budget.Account = 2_000_000
	bot.Engage = engageSection{Wait: 8, Cooldown: 120, PerHour: 4}
	bot.Memory = Memory{Recall: true, Sync: true}
	bot.Heartbeat = heartbeatSection{Enabled: true, Interval: 600}
	bot.Tools.ApprovalTimeout = 900
	bot.Gateway.Port = 18790
	d.decode(root, "", "open", &doc)

	c := &Config{
		Name:              bot.Name,
		SharesProfiles:    bot.Layout == "personal_assistants",
		Mode:              bot.Mode,
		Model:             d.model(bot.Agents.modelSection, doc.VLM, fromEnvironment),
		MaxToolIterations: bot.Agents.MaxToolIterations,
		RecallChars:       bot.OVServer.RecallChars,
		Budget:            bot.Budget,
		Memory:            bot.Memory,
		Gateway:           bot.Gateway.Gateway,
		Location:          time.Local,
		DatabaseURL:       bot.Database.URL,
		RedisURL:          bot.Redis.URL,
		Channels:          d.channels(bot.Channels),
		Teams:             bot.Teams,
	}
	c.Transcription = d.transcription(bot.Transcription, cmp.Or(bot.Providers.Groq.APIKey, groqKey(c.Channels)), c.Model.Credentials)
	c.Embedding, c.Telemetry = d.embedding(doc.Embedding), d.telemetry(bot.telemetrySections)
	c.OpenViking = d.openViking(bot.OVServer, doc.Server)
	c.Unasked, c.Heartbeat, c.Memory.Every = d.unasked(bot.Engage, c.Model), d.heartbeat(bot.Heartbeat), bot.Agents.MemoryWindow
	c.Sandbox, c.Tools, c.Policy = d.sandbox(bot), d.tools(bot, c), d.policy(bot)
	d.require(c.Memory.Every > 0, "bot.agents.memory_window", "must be 1 or more")
	c.Admins = d.aliases("bot.admins", bot.Admins, c.Channels)
	for _, team := range slices.Sorted(maps.Keys(c.Teams)) {
		c.Teams[team] = d.aliases(join("bot.teams", team), c.Teams[team], c.Channels)
	}
	d.require(c.MaxToolIterations > 0, "bot.agents.max_tool_iterations", "must be 1 or more")
	d.require(c.RecallChars > 0, "bot.ov_server.memory_recall_max_chars", "must be 1 or more")
	d.require(c.DatabaseURL == "" || strings.HasPrefix(c.DatabaseURL, "postgres://") || strings.HasPrefix(c.DatabaseURL, "postgresql://"),
		"bot.database.url", "must be a URL that starts with postgres://")
	d.require(c.RedisURL == "" || isURL(c.RedisURL, "redis", "rediss", "unix"),
		"bot.redis.url", "must be a URL that starts with redis://, rediss:// or unix://")

	c.Gateway.Host = strings.Trim(cmp.Or(c.Gateway.Host, "127.0.0.1"), "[]")
	if err := c.Gateway.Validate(); errors.Is(err, errPort) {
		d.fail("bot.gateway.port", "%v", err)
	} else if err != nil {
		d.fail("bot.gateway.host", "%v", err)
	}
	var err error
	if c.DataDir, err = absolute(filepath.Join(cmp.Or(doc.Storage.Workspace, "~/.openviking/data"), "bot")); err != nil {
		d.fail("storage.workspace", "%v", err)
	}
	if bot.Timezone != "" {
		c.Location, err = time.LoadLocation(bot.Timezone)
		d.require(err == nil, "bot.timezone", `must name a time zone, such as "Europe/Berlin" or "UTC"`)
	}
	c.Notes = d.notes
	return c
}

// aliases gives each ID the form "realm:id". A bare one belongs to the only
// platform in use.
func (d *decoder) aliases(path string, ids []string, channels []Channel) []string {
	inUse := map[string]bool{}
	var only string
	for _, c := range channels {
		if c.Enabled && !c.IsAPI() {
			inUse[c.Type], only = true, c.Type
		}
	}
	for i, text := range ids {
		realm, id, qualified := strings.Cut(text, ":")
		if !qualified {
			realm, id = only, text
			d.require(len(inUse) == 1, index(path, i), `must name its platform, as in "telegram:12345"`)
		}
		realm, id = strings.ToLower(strings.TrimSpace(realm)), strings.TrimSpace(id)
		if best, slip := nearest(realm, platformTypes); slip && best != realm {
			d.fail(index(path, i), "unknown platform; the nearest is %q", best)
		}
		d.require(realm != "" && id != "" && !strings.ContainsAny(id[:1], "@#*") && !strings.Contains(id, ","),
			index(path, i), `must be one ID, as in "telegram:12345", and not a name`)
		if realm == "email" {
			id = strings.ToLower(id)
		}
		ids[i] = realm + ":" + id
	}
	return ids
}
