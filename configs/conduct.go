package configs

import "time"

// A Budget caps a day's tokens. Zero is no cap.
type Budget struct {
	Account int64 `conf:"daily_tokens"`
	Room    int64 `conf:"daily_tokens_per_room"`
	Person  int64 `conf:"daily_tokens_per_person"`
}

// Unasked says how the bot speaks when nobody has addressed it.
type Unasked struct {
	// Wait leaves people time to answer first.
	Wait time.Duration
	// Cooldown is the least time between two such replies in a room, and
	// PerHour the most of them.
	Cooldown time.Duration
	PerHour  int
	// Names are what people call the bot, besides VikingBot and its name on the platform.
	Names []string
	// Judge, if it has credentials, is a cheaper model that decides whether to speak.
	Judge Model
}

type engageSection struct {
	Wait     float64  `conf:"wait_seconds"`
	Cooldown float64  `conf:"cooldown_seconds"`
	PerHour  int      `conf:"max_per_hour"`
	Model    string   `conf:"model"`
	Names    []string `conf:"names"`
}

func (d *decoder) unasked(s engageSection, main Model) Unasked {
	u := Unasked{Wait: seconds(s.Wait), Cooldown: seconds(s.Cooldown), PerHour: s.PerHour, Names: s.Names}
	if s.Model != "" && len(main.Credentials) > 0 {
		u.Judge = main.named(s.Model)
	}
	return u
}

// Memory says what is remembered, and for how long.
type Memory struct {
	// Recall puts evidence and memories into prompts unasked.
	Recall bool `conf:"recall"`
	// Sync has messages distilled into memories.
	Sync bool `conf:"sync"`
	// OnRequest has that done only when someone asks for it.
	OnRequest bool `conf:"on_request"`
	// Pinned are files of a conversation's workspace that each of its prompts holds.
	Pinned []string `conf:"pinned_files"`
	// RetentionDays is how long messages are kept; zero is for ever.
	RetentionDays int `conf:"retention_days"`
	// MirrorChars is the size from which a document in the persona's folder is
	// searched, and not sent with every request; zero is never.
	MirrorChars int `conf:"mirror_chars"`
	// Every is how many messages make a busy room due for distilling.
	Every int
}
