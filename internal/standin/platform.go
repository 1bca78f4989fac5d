// Package standin describes local servers that speak a platform's wire
// protocol, so that tests can drive the real SDKs. Each is strict: it refuses
// what its platform documents that it refuses. One subpackage holds each.
package standin

import (
	"time"

	"vikingbot/identity"
)

// A Platform is a chat platform on loopback, with one bot login. People and
// rooms are named by the aliases that the adapter gives them. It is safe for
// concurrent use, and keeps working while the bot is away: what was said
// meanwhile can be had only in the ways that the real platform offers.
type Platform interface {
	// Settings is the JSON object for an entry of bot.channels that connects to
	// this server. It sets neither allow_from nor pacing.
	Settings() string
	// Person adds a full member of the workspace.
	Person(name string) identity.Alias
	// Group adds a group that holds the bot and members.
	Group(name string, private bool, members ...identity.Alias) identity.Alias
	// DM is the person's private chat with the bot.
	DM(person identity.Alias) identity.Alias
	// Say posts a message and returns at once.
	Say(s Speech) identity.MessageKey
	// Posts are the bot's messages in a room as they read now, oldest first.
	Posts(room identity.Alias) []Post
	// OnPost calls f after each new or changed post. f must not block, or call the Platform.
	OnPost(f func(room identity.Alias, post Post))
	// Settled reports whether the bot is connected and has taken, and where
	// the platform has acknowledgements acknowledged, every event so far.
	Settled() bool
	// Redeliver sends the latest message's event again.
	Redeliver()
	// Drop cuts the bot's connections without warning.
	Drop()
	// Throttle refuses sends for a time, with the platform's own "slow down".
	Throttle(wait time.Duration)
	// Violations lists the bot's requests that broke the platform's rules.
	Violations() []string
}

// Speech is a person's message.
type Speech struct {
	Room, From identity.Alias
	Text       string
	// Mention puts a mention of the bot before Text.
	Mention bool
	// ReplyTo answers a message in the platform's usual way.
	ReplyTo identity.MessageKey
	// Time is zero for now.
	Time time.Time
	// Files have a Name, a Type and Data.
	Files []identity.File
}

// A Post is one of the bot's messages.
type Post struct {
	Key identity.MessageKey
	// Under is the message that it replies to, or whose thread it is in.
	Under identity.MessageKey
	// Text is what a reader sees, without markup.
	Text string
	// Pings lists whom it notifies, such as "everyone" or a user's ID.
	Pings []string
	// Previews is set if the platform would unfurl a link in it.
	Previews bool
	// Draft is set while the platform shows it as still being written.
	Draft   bool
	Files   []identity.File
	Buttons []Button
}

// A Button gives the bot its Value when it is pressed.
type Button struct{ Label, Value string }

// A Presser is a Platform with buttons.
type Presser interface {
	// Press reports a press on a message, and returns at once. Like a person's
	// own program, it need not name a value that the message offers.
	Press(room identity.Alias, key identity.MessageKey, from identity.Alias, value string) (acknowledged func() bool)
}

// An Editor is a Platform that reports edits.
type Editor interface {
	Edit(room identity.Alias, key identity.MessageKey, text string)
}

// A Deleter is a Platform that reports deletions.
type Deleter interface {
	Delete(room identity.Alias, key identity.MessageKey)
}

// A Reactor is a Platform with thumbs up and down.
type Reactor interface {
	React(room identity.Alias, key identity.MessageKey, from identity.Alias, up bool)
}

// A Doorkeeper is a Platform whose groups gain and lose members.
type Doorkeeper interface {
	Join(room, person identity.Alias)
	Leave(room, person identity.Alias)
}

// A Workspace is a Platform on which full members read all public groups.
type Workspace interface {
	// Guest adds someone who is no full member, and reads only the groups they join.
	Guest(name string) identity.Alias
	// SetPrivate changes who can read a group.
	SetPrivate(room identity.Alias, private bool)
}
