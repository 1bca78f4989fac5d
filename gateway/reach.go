package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const (
	// maxDMs is how many of a person's DMs and sessions a turn reads, latest first.
	maxDMs = 100
	// lookupPatience is how long a turn waits to learn who can read what.
	lookupPatience = 5 * time.Second
	// absenceLasts is how long a platform's word that someone is not in a group is believed.
	absenceLasts = 5 * time.Minute
)

// A survey gathers the facts that the audience rule weighs for one turn.
type survey struct {
	*Gateway
	origin identity.Origin
	// link and asker are how a DM's reader is looked up. link may be nil.
	link  *link
	asker identity.Alias
	// member is set if the platform calls the asker a full member of its workspace.
	member bool
	// only, if not nil, limits the groups that are looked at, beside those of teams.
	only []identity.RoomID
	// offline takes stored audiences as they are, with no channel connected.
	offline bool
}

// turn makes the Turn. What a platform does not confirm in time is left out.
func (s survey) turn(ctx context.Context) (identity.Turn, error) {
	teams, candidates, err := s.teams()
	if err == nil {
		s.origin.Strangers, err = s.amongStrangers(candidates)
	}
	if err != nil {
		return identity.Turn{}, err
	}
	if s.origin.Room.Direct() {
		var person journal.Person
		if person, err = s.journal.Person(s.origin.Room.With); err == nil {
			s.origin.Linked = slices.DeleteFunc(slices.Clone(person.Peers), func(p identity.PeerID) bool { return p == s.origin.Room.With })
			candidates, err = s.forDM(ctx, person)
		}
	} else if candidates, err = s.forGroup(ctx, candidates); errors.Is(err, errUnsure) {
		s.origin.Room.Audience, err = identity.Audience{Makeup: identity.WithOutsiders}, nil
	}
	return identity.NewTurn(s.origin, candidates, teams), err
}

// amongStrangers reports whether the room is heard only because its channel is
// open to all: anyone can write to the bot there, or make a group for it.
func (s survey) amongStrangers(teamed []identity.Candidate) (bool, error) {
	l, room, who := s.link, s.origin.Room, s.asker
	if l == nil || l == s.local || !l.door.open() || room.Audience.Makeup == identity.MembersOnly || s.member && l.traits.AdmitsMembers ||
		l.door.lists(room.Alias) || slices.ContainsFunc(teamed, func(c identity.Candidate) bool { return c.Room.ID == room.ID }) {
		return false, nil
	}
	var err error
	if !room.Direct() {
		if admitted, err := s.journal.RoomAdmitted(room.Alias, l.id); admitted || err != nil {
			return false, err
		}
	} else if who.ID == "" {
		if who, err = s.journal.Alias(room.With); err != nil {
			return true, err
		}
	}
	standing, err := l.standing(s.journal.Reader, channels.Person{Alias: who})
	return standing.Stranger, err
}

// teams finds the declared teams, and the rooms in them.
func (s survey) teams() (teams []identity.Team, rooms []identity.Candidate, err error) {
	for name, aliases := range s.config.Teams {
		team := identity.Team{Name: name}
		for _, text := range aliases {
			alias, _ := identity.ParseAlias(text)
			if room, err := s.journal.Room(alias); err == nil {
				team.Rooms, rooms = append(team.Rooms, room.ID), append(rooms, identity.Candidate{Room: room})
			} else if journal.IgnoreMissing(err) != nil {
				return nil, nil, err
			}
		}
		teams = append(teams, team)
	}
	return teams, rooms, nil
}

// forDM gathers, for each of the reader's linked IDs, its DMs and the groups that
// its own platform confirms.
func (s survey) forDM(ctx context.Context, person journal.Person) (candidates []identity.Candidate, err error) {
	reader := s.origin.Room.With
	for i, peer := range person.Peers {
		dms, err := s.journal.DMs(peer, maxDMs)
		if err != nil {
			return nil, err
		}
		links, alias := []*link{s.link}, s.asker
		if peer != reader {
			links, alias = nil, person.Aliases[i]
		}
		for _, dm := range dms {
			if l := s.Gateway.link(dm.Channel); peer != reader && !slices.Contains(links, l) {
				links = append(links, l)
			}
			candidates = append(candidates, identity.Candidate{Room: dm})
		}
		if s.config.SharesProfiles {
			if dms, err = s.journal.OthersDMs(peer, maxDMs); err != nil {
				return nil, err
			}
			for _, dm := range dms {
				candidates = append(candidates, identity.Candidate{Room: dm})
			}
		}
		for _, l := range links {
			groups, err := s.confirmed(ctx, l, peer, alias)
			if candidates = append(candidates, groups...); err != nil {
				return nil, err
			}
		}
	}
	return candidates, nil
}

// confirmed asks a channel, if there is one, which of its groups someone can read.
func (s survey) confirmed(ctx context.Context, l *link, peer identity.PeerID, alias identity.Alias) (candidates []identity.Candidate, err error) {
	if l == nil {
		return nil, nil
	}
	roster, ok := l.channel.(channels.Roster)
	if !ok {
		return nil, nil
	}
	haunts, err := s.haunts(l, peer)
	if err != nil || len(haunts) == 0 {
		return nil, err
	}
	aliases := make([]identity.Alias, len(haunts))
	for i, h := range haunts {
		aliases[i] = h.Alias
	}
	ctx, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	readings, err := roster.Readable(ctx, alias, aliases)
	if err != nil {
		l.log.Warn("could not confirm which groups someone can read; leaving those out", "error", err)
	}
	history := make(map[identity.Alias]bool, len(readings))
	for _, reading := range readings {
		history[reading.Room] = reading.History
	}
	for _, h := range haunts {
		switch whole, readable := history[h.Alias]; {
		case whole:
			candidates = append(candidates, identity.Candidate{Room: h.Room, Confirmed: true})
		case readable && !h.Since.IsZero():
			candidates = append(candidates, identity.Candidate{Room: h.Room, Confirmed: true, Since: h.Since})
		case !readable && l.traits.Lookups > 0 && cmp.Or(err, ctx.Err()) == nil:
			l.absent.Add(asker{h.ID, peer}, time.Now())
		}
	}
	return candidates, nil
}

// haunts are the groups that a channel is to be asked about. Where each costs a
// call, a no stands for a while, unless the person is seen there.
func (s survey) haunts(l *link, peer identity.PeerID) ([]journal.Haunt, error) {
	if s.only != nil {
		return s.journal.HauntsAmong(peer, l.id, s.only)
	}
	haunts, err := s.journal.Haunts(peer, l.id, l.traits.Lookups)
	return slices.DeleteFunc(haunts, func(h journal.Haunt) bool {
		denied, _ := l.absent.Get(asker{h.ID, peer})
		return h.Since.IsZero() && time.Since(denied) < absenceLasts
	}), err
}

// errUnsure means that a group may have gained readers that we know nothing of.
var errUnsure = errors.New("the audience is not current")

// forGroup adds the workspace's public rooms to candidates.
func (s survey) forGroup(ctx context.Context, candidates []identity.Candidate) ([]identity.Candidate, error) {
	room := s.origin.Room
	if !s.current(ctx, room.Channel, lookupPatience) {
		return nil, errUnsure
	}
	// The wait may have brought news of the room itself.
	if now, err := s.journal.RoomByID(room.ID); err != nil || now.Audience != room.Audience {
		return nil, cmp.Or(err, errUnsure)
	}
	if room.Audience.Makeup == identity.MembersOnly {
		public, err := s.publicRooms(room.Audience.Workspace)
		if err != nil {
			return nil, err
		}
		for _, other := range public {
			candidates = append(candidates, identity.Candidate{Room: other})
		}
	}
	for i, c := range candidates {
		if c.Room.Channel != room.Channel && !s.current(ctx, c.Room.Channel, 0) {
			candidates[i].Room.Audience = identity.Audience{}
		}
	}
	return candidates, nil
}

func (s survey) publicRooms(workspace string) ([]identity.Room, error) {
	if s.only == nil {
		return s.journal.PublicRooms(workspace)
	}
	rooms, err := s.journal.RoomsByID(s.only)
	return slices.DeleteFunc(rooms, func(r identity.Room) bool {
		return !r.Audience.Public || r.Audience.Workspace != workspace || r.Account != s.origin.Room.Account || r.Agent != s.origin.Room.Agent
	}), err
}

// current reports whether what a channel has said of its rooms can be trusted.
func (s survey) current(ctx context.Context, channel identity.ChannelID, patience time.Duration) bool {
	l := s.Gateway.link(channel)
	return s.offline || l != nil && l.awaitConnection(ctx, patience)
}

// TurnIn is the turn that a question in a room would have, going by the
// audiences last stored. It is for the operator, who needs no channel running.
func (g *Gateway) TurnIn(ctx context.Context, room identity.Room) (identity.Turn, error) {
	s := survey{Gateway: g, origin: identity.Origin{Agent: g.agent.ID, Room: room}, link: g.link(room.Channel), member: room.Direct(), offline: true}
	if room.Direct() {
		var err error
		if s.asker, err = g.journal.Alias(room.With); err != nil {
			return identity.Turn{}, err
		}
	}
	return s.turn(ctx)
}
