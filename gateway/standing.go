package gateway

import (
	"slices"
	"strings"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// A Standing is someone's role, and what it rests on.
type Standing struct {
	Role identity.Role
	Why  string
	// Grantable is set where pairing and an admin's word count, and Granted where they gave the role.
	Grantable, Granted bool
	// Stranger is set for someone who is admitted only because everyone is.
	Stranger bool
}

// standing is a person's on this channel now.
func (l *link) standing(r journal.Reader, p channels.Person) (Standing, error) {
	if l == l.g.local {
		role, err := localRole(r, p.Alias)
		return Standing{Role: role, Why: "known through HTTP, the terminal or an import"}, err
	}
	if slices.ContainsFunc(l.g.config.Admins, func(admin string) bool { return strings.EqualFold(admin, p.Alias.String()) }) {
		return Standing{Role: identity.Admin, Why: "listed in bot.admins"}, nil
	}
	member := Standing{Role: identity.Member, Why: "admitted by allow_from", Grantable: true}
	switch role, err := r.StoredRole(p.Alias, l.id); {
	case err != nil:
		return Standing{}, err
	case role == identity.Admin:
		return Standing{Role: role, Why: "by the admin code, or an admin's word", Grantable: true, Granted: true}, nil
	case role == identity.Member:
		return Standing{Role: role, Why: "paired", Grantable: true, Granted: true}, nil
	case l.door.lists(p.Alias):
		return member, nil
	case p.Member && l.admitsWorkspace():
		member.Why = "while a full member of the workspace, and otherwise a guest"
		return member, nil
	}
	if !l.door.open() || len(l.door.listed) > 1 {
		if held, err := r.Handles(l.id, p.Alias); err != nil {
			return Standing{}, err
		} else if slices.ContainsFunc(held, l.door.listsHandle) {
			return member, nil
		}
	}
	if member.Stranger = l.door.open(); member.Stranger {
		return member, nil
	}
	return Standing{Why: "heard in groups, and not admitted", Grantable: true}, nil
}

// Standing is the highest that a platform ID has on the agent's channels. It
// asks no platform, and so takes them for a member of its workspace.
func (g *Gateway) Standing(alias identity.Alias) (Standing, error) {
	links := slices.DeleteFunc(slices.Clone(g.links), func(l *link) bool { return l.settings.Type != string(alias.Realm) })
	best := Standing{Why: "on no channel of this agent"}
	if realm, _, _ := splitRealm(alias.Realm); realm == Users || realm == Keys || strings.HasPrefix(string(realm), string(journal.Imported)) {
		links = []*link{g.local}
	}
	for _, l := range links {
		if s, err := l.standing(g.journal.Reader, channels.Person{Alias: alias, Member: true}); err != nil {
			return s, err
		} else if s.Role >= best.Role {
			best = s
		}
	}
	return best, nil
}
