// Package channels is the boundary between the gateway and chat platforms.
//
// An adapter only translates. Admission, de-duplication, ordering, retries,
// reconnecting, pacing and splitting belong to the gateway.
package channels

import (
	"context"
	"io"
	"time"

	"vikingbot/channels/markup"
	"vikingbot/identity"
)

// A Channel connects one bot login to one platform. Making one does no I/O.
// Its methods are called concurrently, and all but Run whether or not Run is
// connected. No error holds a credential or a message's text.
type Channel interface {
	// Run connects and passes events to sink until ctx ends or the connection
	// fails; the gateway then calls it again, with back-off. It acknowledges
	// an event only after sink has stored it, and leaves no goroutine behind.
	Run(ctx context.Context, sink Sink) error
	// Send makes one attempt to post one part, and returns its key.
	Send(ctx context.Context, post Post) (identity.MessageKey, error)
	Traits() Traits
}

// A Sink is the gateway's side of a channel. It is safe for concurrent use.
type Sink interface {
	// Store makes events durable, in order, all or none. It blocks while the
	// journal is behind. Repeats are ignored, so delivering twice is safe.
	// To store no events costs nothing.
	Store(ctx context.Context, events ...Event) error
	// Cursors returns the values of this channel's stored Cursor events, by name.
	Cursors(ctx context.Context) (map[string]string, error)
	// Rooms lists the rooms stored for this channel, so that Run can describe
	// them afresh and fetch what it missed in them.
	Rooms(ctx context.Context) ([]KnownRoom, error)
	// Connected reports that events are flowing and that every stored room's
	// audience has been described afresh. Until then, and after Run returns,
	// the gateway trusts no claim that a room is public or members-only.
	// Problems are what works less well than it should.
	Connected(problems ...Problem)
	// Alive reports a keep-alive from the platform.
	Alive()
}

// A KnownRoom is a room as the gateway has stored it.
type KnownRoom struct {
	Alias  identity.Alias
	Direct bool
	// Threads are those with a stored message in the last 30 days.
	Threads []identity.ThreadID
}

// Traits are a platform's limits and customs, as data.
type Traits struct {
	// Format renders and splits replies.
	Format markup.Format
	// Overall, PerGroup and PerDM pace sends and drafts. A zero Pace is no limit.
	Overall, PerGroup, PerDM Pace
	// AdmitsMembers admits the workspace's full members, and every group that
	// the bot is in, while allow_from is empty.
	AdmitsMembers bool
	// IgnoresStrangers withholds even the pairing code from people who are not admitted.
	IgnoresStrangers bool
	// Uninvited is set where no event says that the bot has joined a group. It
	// then greets one on being admitted there.
	Uninvited bool
	// Letters is set where each message is whole, and nothing is sent but answers.
	Letters bool
	// AnswersInThread makes a question on a group's main line the root of a
	// thread, whose ID is the question's key.
	AnswersInThread bool
	// CommandPrefix starts a command, such as "!" where the platform swallows
	// a slash. A slash is always understood too.
	CommandPrefix string
	// Lookups is the most rooms that one Roster call may be asked about; zero
	// is no limit.
	Lookups int
	// TypingLasts is how long a Typist's sign shows; zero is until it is ended.
	TypingLasts time.Duration
	// DraftEvery is the least time between two calls of Drafter.Draft for one reply.
	DraftEvery time.Duration
}

// A Pace allows Burst sends at once, and then one in each interval of Every.
type Pace struct {
	Every time.Duration
	Burst int
}

// An Address is where a reply goes.
type Address struct {
	Room   identity.Alias
	Direct bool
	Thread identity.ThreadID
	// ReplyTo and Asker are the message being answered and its speaker, if any.
	ReplyTo identity.MessageKey
	Asker   identity.Alias
	// Route is that message's Route.
	Route string
}

// A Post is one part of a reply.
type Post struct {
	To Address
	// Index counts the reply's parts from zero.
	Index int
	Part  markup.Part
	// Plain asks for Part.Plain without markup, after ErrBadMarkup.
	Plain bool
	// Nonce is the same for every attempt at this part, across restarts, and
	// differs for every other. It is at most 25 letters and digits.
	Nonce string
	// MaybeSent is the time from which an earlier attempt may have arrived, or
	// zero. Where the platform takes no idempotency key, look before sending.
	MaybeSent time.Time
	// Choices are buttons to show under it, where the platform has them. The
	// text says how to choose without.
	Choices []Choice
	// Draft, if set, is a Drafter's draft, which becomes this post.
	Draft string
}

// A Typist can show that the bot is working on a reply.
type Typist interface {
	// Typing shows the sign, or ends it.
	Typing(ctx context.Context, to Address, on bool) error
}

// A Drafter can show a reply while it is being written. Without it, a reply
// appears once, whole.
type Drafter interface {
	// Draft shows post as the reply so far, which need not extend what was
	// shown before. post.Draft is empty at first, and then what the last call
	// returned. That value is stored, and must serve after a restart.
	Draft(ctx context.Context, post Post) (draft string, err error)
	// Discard removes a draft that will not become a reply.
	Discard(ctx context.Context, to Address, draft string) error
}

// A Roster can confirm who reads what. Without it, a DM reads no group.
type Roster interface {
	// Readable returns those of rooms that person can read now. A room that
	// cannot be confirmed is left out, with an error if asking again might confirm it.
	Readable(ctx context.Context, person identity.Alias, rooms []identity.Alias) ([]Reading, error)
}

// A Reading is a room that a person can read.
type Reading struct {
	Room identity.Alias
	// History is set when they can also read what was said before they joined.
	History bool
}

// A Registrar can say whether someone is still a full member, where that can change.
type Registrar interface {
	Member(ctx context.Context, person identity.Alias) (bool, error)
}

// A Fetcher can download attachments.
type Fetcher interface {
	// Fetch opens the file with this identity.File.Ref.
	Fetch(ctx context.Context, ref string) (io.ReadCloser, error)
}

// An Uploader can post files.
type Uploader interface {
	// Upload is Send for a file, whose Name, Type and Data are set. post has no Part.
	Upload(ctx context.Context, post Post, file identity.File) (identity.MessageKey, error)
}

// A Checker can test its set-up without disturbing a running gateway.
type Checker interface {
	// Check lists bad credentials and each missing scope, intent or setting.
	Check(ctx context.Context) []Problem
}
