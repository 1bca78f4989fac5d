// Package identity says who said what to whom, and who may read it.
package identity

import "strings"

// An AccountID names a tenant. Nothing crosses accounts.
type AccountID string

// An AgentID names one persona in an account.
type AgentID string

// A ChannelID names one bot login on one platform.
type ChannelID string

// The account and agent of an installation that configures no others.
const (
	DefaultAccount AccountID = "default"
	DefaultAgent   AgentID   = "default"
)

// A Realm is a space within which a platform's IDs are unique, such as
// "telegram". It holds no colon.
type Realm string

// An Alias is a platform's stable ID for a person or a room. It is never a
// name that its holder can change.
type Alias struct {
	Realm Realm
	ID    string
}

// ParseAlias reads the form that String writes.
func ParseAlias(text string) (alias Alias, ok bool) {
	realm, id, _ := strings.Cut(text, ":")
	return Alias{Realm(realm), id}, realm != "" && id != ""
}

func (a Alias) String() string { return string(a.Realm) + ":" + a.ID }

// A PeerID is our own ID for a person. Zero is nobody.
type PeerID int64

// A Peer is a person, or a bot, known by one or more aliases.
type Peer struct {
	ID PeerID
	// Name is the latest display name. It is for show and proves nothing.
	Name string
	// Namesake is set when another peer of the realm had that name first.
	Namesake bool
	Bot      bool
}

// A Role is what a peer may do. Each role includes those before it.
type Role int

const (
	// Guest is heard in an admitted group, and has no other right.
	Guest Role = iota
	// Member may also talk to the bot alone and bring it into groups.
	Member
	// Admin may also admit others.
	Admin
)

func (r Role) String() string { return [...]string{"guest", "member", "admin"}[r] }
