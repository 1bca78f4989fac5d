//go:build linux

package rig

import (
	"strings"

	"vikingbot/identity"
)

// speakers is how many people talk in a group. One more only asks.
const speakers = 20

// A person is a user of the bench's Telegram.
type person struct {
	// name is unique and is part of the username, so a search for it finds
	// either form in a prompt.
	name      string
	alias, dm identity.Alias
}

// person is the n-th user, who is added at first use.
func (b *bench) person(n int) person {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.people) <= n {
		p := person{name: "Vel" + letters(len(b.people), 4) + "ra"}
		p.alias = b.telegram.PersonWithUsername(p.name, strings.ToLower(p.name)+"_tg")
		p.dm = b.telegram.DM(p.alias)
		b.people = append(b.people, p)
	}
	return b.people[n]
}

// speaker is who says the i-th thing in a group.
func (b *bench) speaker(i int) person { return b.person(1 + i%speakers) }

// newGroup adds a private group of so many people, from the first-th on.
func (b *bench) newGroup(first, count int) identity.Alias {
	members := make([]identity.Alias, count)
	for i := range members {
		members[i] = b.person(first + i).alias
	}
	group := b.telegram.Group("Team", true, members...)
	b.telegram.HideHistory(group)
	return group
}

// newTeam adds a group of the speakers, and of the one who only asks.
func (b *bench) newTeam() (group identity.Alias, asker person) {
	return b.newGroup(1, speakers+1), b.person(1 + speakers)
}
