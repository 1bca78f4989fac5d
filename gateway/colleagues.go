package gateway

import (
	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// colleague is the gateway of one of the account's agents, or nil.
func (g *Gateway) colleague(agent identity.AgentID) *Gateway {
	if agent == g.agent.ID {
		return g
	} else if g.colleagues == nil {
		return nil
	}
	return g.colleagues(agent)
}

// eachHearer runs hear for every other agent that is in a local group. A platform
// delivers to each of its bots by itself; here the local channel has to.
func (in *intake) eachHearer(room identity.Alias, hear func(other *intake) error) error {
	if realm, _, _ := splitRealm(room.Realm); in.g.colleagues == nil || in.link != in.g.local || realm != Groups {
		return nil
	}
	agents, err := in.tx.Hearers(room)
	for i := 0; i < len(agents) && err == nil; i++ {
		if g := in.g.colleague(agents[i]); g != nil {
			err = in.tx.As(agents[i], func(tx *journal.Tx) error {
				other := &intake{link: g.local, tx: tx}
				defer func() { in.afterwards = append(in.afterwards, other.afterwards...) }()
				return journal.IgnoreMissing(hear(other))
			})
		}
	}
	return err
}

// relay has the other agents in a local group overhear a stored message, unless
// it is a command or a notice. files are its attachments, with their data.
func (in *intake) relay(room identity.Alias, id identity.MessageID, files []identity.File) error {
	if id == 0 {
		return nil
	}
	return in.eachHearer(room, func(other *intake) error {
		m, err := other.tx.Message(id)
		if err != nil || !m.Kind.Dialogue() {
			return err
		}
		m.Kind, m.Answers, m.Files = identity.Said, 0, files
		heard, err := other.tx.Append(room, m)
		if heard != 0 {
			other.after(func() { other.g.observe(heard) })
		}
		return err
	})
}

// relayChange does the same for an edit or a deletion.
func (in *intake) relayChange(event channels.Event) error {
	var room identity.Alias
	switch e := event.(type) {
	case channels.Edit:
		room = e.Room
	case channels.Deletion:
		room = e.Room
	}
	return in.eachHearer(room, func(other *intake) error { return other.change(event) })
}
