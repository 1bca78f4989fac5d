package configs

import (
	"slices"
	"time"
)

// Sandbox is where tools keep files and run commands. Its zero value is safe.
type Sandbox struct {
	// Sharing is empty for the default, PerSession.
	Sharing Sharing
	// Direct runs commands unconfined, with the bot's rights and environment.
	Direct bool
	// Timeout bounds one command. Zero is a minute.
	Timeout time.Duration
	// PersonaDir holds the skills. Empty is the first agent's.
	PersonaDir string
}

// A Sharing says which conversations have a workspace in common.
type Sharing string

const (
	// PerSession gives each room its own workspace.
	PerSession Sharing = "per-session"
	// PerChannel gives one to all the rooms of a bot login.
	PerChannel Sharing = "per-channel"
	// Shared gives one to all the rooms of an account.
	Shared Sharing = "shared"
)

type sandboxSection struct {
	Backend     string  `conf:"backend,oneof=auto direct srt docker opensandbox aiosandbox"`
	Mode        Sharing `conf:"mode,oneof=per-session per-channel shared"`
	AllowUnsafe bool    `conf:"allow_unsafe"`
	_           unused  `conf:"restrict_workspaces,lacking"`
	Backends    struct {
		Direct struct {
			AllowExec *bool  `conf:"allow_exec"`
			_         unused `conf:"restrict_to_workspace allow_compile_exec,ignored"`
		} `conf:"direct"`
		_ unused `conf:"srt docker opensandbox aiosandbox,ignored"`
	} `conf:"backends"`
}

type execSection struct {
	Timeout *int32 `conf:"timeout"`
}

// originalSkills are those that the Python VikingBot lists in every file that it writes.
var originalSkills = []string{"github-proxy", "github", "memory", "cron", "weather", "tmux", "skill-creator", "summarize"}

func (d *decoder) sandbox(bot *botSection) Sandbox {
	asked := bot.Sandbox
	s := Sandbox{Sharing: PerSession, Timeout: time.Minute}
	if seconds := bot.Tools.Exec.Timeout; seconds != nil {
		d.require(*seconds > 0, "bot.tools.exec.timeout", "must be 1 or more")
		s.Timeout = time.Duration(*seconds) * time.Second
	}
	direct, shares := asked.Backend == "direct", asked.Mode == PerChannel || asked.Mode == Shared
	switch {
	case asked.AllowUnsafe && shares:
		s.Direct, s.Sharing = direct, asked.Mode
	case asked.AllowUnsafe:
		s.Direct = direct
	case direct || shares:
		d.note("bot.sandbox", "the defaults are in use (a workspace for each room, and confined commands); "+
			"backend: direct and the sharing modes take effect only beside allow_unsafe: true")
	}
	if !direct && asked.Backend != "" && asked.Backend != "auto" {
		d.note("bot.sandbox.backend", "not supported, so commands are confined on this machine")
	}
	if len(bot.Skills) > 0 && !slices.Equal(bot.Skills, originalSkills) {
		d.note("bot.skills", "has no effect: no skill is built in, and every one in workspace/shared/skills is used")
	}
	return s
}
