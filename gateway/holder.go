package gateway

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// Keys is the realm of those who hold API keys.
const Keys identity.Realm = "key"

// Within is a local realm as a holder of credentials has it, apart from
// everyone else's. The zero holder is the operator.
func Within(holder identity.Alias, realm identity.Realm) identity.Realm {
	if holder == (identity.Alias{}) {
		return realm
	}
	return realm + "@" + holder.Realm + "=" + identity.Realm(url.QueryEscape(holder.ID))
}

// splitRealm is the inverse of Within.
func splitRealm(within identity.Realm) (realm identity.Realm, holder identity.Alias, held bool) {
	outer, rest, held := strings.Cut(string(within), "@")
	kind, id, _ := strings.Cut(rest, "=")
	id, _ = url.QueryUnescape(id) // Within wrote it
	return identity.Realm(outer), identity.Alias{Realm: identity.Realm(kind), ID: id}, held
}

// localRole is a key's own role for its holder, and at most Member for those
// whom the holder names.
func localRole(r journal.Reader, who identity.Alias) (identity.Role, error) {
	most := identity.Admin
	if _, holder, held := splitRealm(who.Realm); held {
		who, most = holder, identity.Member
	}
	if who.Realm != Keys {
		return identity.Member, nil
	}
	role, err := r.KeyRole(who.ID)
	return min(role, most), err
}

// guestsOwn reports whether a local room is a guest key's, which makes it a room
// with outsiders.
func (in *intake) guestsOwn(room identity.Alias) (bool, error) {
	_, holder, _ := splitRealm(room.Realm)
	role, err := localRole(in.tx.Reader, holder)
	return role == identity.Guest, err
}

// TurnWith is the turn of someone in a local session of their own, which is
// made if it is new. It reads what their question there would.
func (g *Gateway) TurnWith(ctx context.Context, person identity.Alias, role identity.Role, session identity.Alias) (identity.Turn, error) {
	peer, peerErr := g.journal.Peer(person)
	room, roomErr := g.journal.Room(session)
	if err := errors.Join(journal.IgnoreMissing(peerErr), journal.IgnoreMissing(roomErr)); err != nil {
		return identity.Turn{}, err
	}
	if outsider := room.Audience.Makeup == identity.WithOutsiders; peer.ID == 0 || room.ID == 0 || outsider != (role == identity.Guest) {
		if err := g.journal.Write(ctx, func(tx *journal.Tx) (err error) {
			if peer, err = tx.Meet(journal.Sighting{Alias: person}); err == nil {
				room, err = (&intake{link: g.local, tx: tx}).describe(channels.Room{Alias: session, Direct: true}, peer.ID)
			}
			return err
		}); err != nil {
			return identity.Turn{}, err
		}
	}
	origin := identity.Origin{Agent: g.agent.ID, Speaker: peer, Role: role, Room: room}
	return survey{Gateway: g, origin: origin, link: g.local, asker: person}.turn(ctx)
}
