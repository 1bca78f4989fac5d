// Package configs reads the settings: an OpenViking ov.conf, as JSON or YAML.
package configs

import (
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A Config holds one agent's settings, checked and with their defaults filled in.
type Config struct {
	// Account and Agent say whose these are. Both are Default for the file's top level.
	Account, Agent string
	// Name is what the agent is called.
	Name string
	// SharesProfiles is set where an account's agents are personal assistants.
	SharesProfiles bool
	// Others are the installation's other agents, without Others of their own.
	Others []*Config

	// Path is the file that was read, or empty if there was none.
	Path string
	// DataDir is the absolute path of the bot's data. It may not exist yet.
	DataDir string
	Mode    Mode
	Model   Model
	// Transcription is nil when nothing can turn speech into text.
	Transcription *Transcription
	// Embedding is nil when recall goes by words alone.
	Embedding *Embedding
	// MaxToolIterations bounds the model calls of one turn.
	MaxToolIterations int
	// RecallChars bounds the recalled text in one prompt.
	RecallChars int
	Budget      Budget
	Unasked     Unasked
	Memory      Memory
	Sandbox     Sandbox
	Tools       Tools
	Policy      Policy
	// Heartbeat is how often HEARTBEAT.md is looked at; zero is never.
	Heartbeat time.Duration
	Gateway   Gateway
	Telemetry Telemetry
	// Admins are people, each as "realm:id".
	Admins []string
	// Teams are named sets of rooms that share memory, each room as "realm:id".
	Teams    map[string][]string
	Location *time.Location
	// OpenViking is nil without a server.
	OpenViking *OpenViking
	// DatabaseURL is empty for SQLite in DataDir.
	DatabaseURL string
	// RedisURL is empty when the window is kept in process.
	RedisURL string
	// Channels are in the file's order, disabled ones included.
	Channels []Channel
	// Notes are lines for start-up to print, about settings that are accepted
	// but have no effect, or a stricter one than in the Python VikingBot.
	Notes []string
}

// ChatHistory is the file of the lines typed in `vikingbot chat`.
func (c *Config) ChatHistory() string { return filepath.Join(c.DataDir, "chat_history") }

// A Mode limits what the bot does.
type Mode string

const (
	// Normal limits nothing.
	Normal Mode = "normal"
	// ReadOnly keeps commands that change memory to admins.
	ReadOnly Mode = "readonly"
	// Debug records and never answers.
	Debug Mode = "debug"
)

// A Gateway is where the HTTP API listens.
type Gateway struct {
	Host string `conf:"host"`
	// Port zero is any free port.
	Port int `conf:"port"`
	// Token, if set, is required of every caller.
	Token string `conf:"token"`
}

// Addr returns the address to listen on.
func (g Gateway) Addr() string { return net.JoinHostPort(g.Host, strconv.Itoa(g.Port)) }

var errPort = errors.New("the port must be from 0 to 65535")

// Validate refuses an impossible port, and a host that other machines can
// reach without a token. Call it again after changing a field.
func (g Gateway) Validate() error {
	if g.Port < 0 || g.Port > 65535 {
		return errPort
	}
	ip, _ := netip.ParseAddr(g.Host)
	if g.Token == "" && !ip.IsLoopback() && !strings.EqualFold(g.Host, "localhost") {
		return errors.New("other machines can reach this host, so bot.gateway.token must be set")
	}
	return nil
}
