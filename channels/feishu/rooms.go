package feishu

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"vikingbot/channels"
	"vikingbot/identity"
)

const (
	// lookupTimeout bounds a look-up that holds up a room's events.
	lookupTimeout = 15 * time.Second
	// descriptionLasts bounds the harm of a change that Feishu does not announce.
	descriptionLasts = 10 * time.Minute
)

// A room is a session's state for one chat.
type room struct {
	id string
	// queue and busy belong to session.mu.
	queue []*delivery
	busy  bool

	// mu is held from a look-up until its result is stored, so that a newer
	// description is never replaced by an older one. It guards the rest.
	mu        sync.Mutex
	direct    bool
	described channels.Room
	expires   time.Time
	// doubtful is set when the last look-up failed for a passing reason.
	doubtful bool
	// watched is set while review has work here, and reviewed is what it last stored.
	watched  bool
	reviewed channels.Room
	gap      gap
}

// A chat is a group as Feishu describes it. A bot outside it is told only the name.
type chat struct {
	ID       string `json:"chat_id"`
	Name     string `json:"name"`
	Type     string `json:"chat_type"`
	Approval string `json:"membership_approval"`
	Status   string `json:"chat_status"`
	External *bool  `json:"external"`
	Tenant   string `json:"tenant_key"`
}

func (g chat) internal() bool { return g.External != nil && !*g.External }

// audience is who can read a group. Feishu does not say whether newcomers see
// its history, so only the operator's word makes one public.
func (c *Channel) audience(g chat) identity.Audience {
	if g.External == nil || g.Tenant == "" || g.Status != "" && g.Status != "normal" {
		return identity.Audience{}
	}
	audience := identity.Audience{Workspace: alias(g.Tenant).String(), Makeup: identity.WithOutsiders}
	if g.internal() {
		audience.Makeup = identity.MembersOnly
		audience.Public = c.openHistory && g.Type == "public" && g.Approval == "no_approval_required"
	}
	return audience
}

// groups lists the groups that the bot is in.
func (c *Channel) groups(ctx context.Context) (groups []chat, err error) {
	for g, err := range list[chat](ctx, c.api, chatsPath, url.Values{"page_size": {"100"}}) {
		if err != nil {
			return nil, err
		}
		groups = append(groups, g)
	}
	return groups, nil
}

// describe returns the room as it is now, asking Feishu if the last answer has expired.
func (s *session) describe(ctx context.Context, r *room) channels.Room {
	if r.direct {
		return channels.Room{Alias: alias(r.id), Direct: true}
	}
	if time.Now().Before(r.expires) {
		return r.described
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	g, err := get[chat](ctx, s.api, path(chatsPath, r.id), nil)
	r.described = channels.Room{Alias: alias(r.id), Name: g.Name, Audience: s.audience(g)}
	r.expires, r.doubtful, r.watched = time.Now().Add(descriptionLasts), passing(err), true
	if r.doubtful {
		r.expires = time.Now().Add(upkeepEvery)
	}
	if err != nil {
		s.log.Warn("cannot describe a group", "room", r.id, "error", err)
	}
	return r.described
}

// redescribe is describe after a change, of which Feishu's events tell too little.
func (s *session) redescribe(ctx context.Context, r *room) channels.Room {
	r.expires = time.Time{}
	return s.describe(ctx, r)
}

// review stores a watched room's description, if that is news. A public room
// stays watched, because others read it even while nobody speaks there.
func (s *session) review(ctx context.Context, r *room) error {
	if !r.watched {
		return nil
	}
	now := s.describe(ctx, r)
	if r.watched = now.Audience.Public || r.doubtful; now == r.reviewed {
		return nil
	}
	r.reviewed = now
	return s.store(ctx, channels.RoomChange{Room: now})
}

type member struct {
	ID   string `json:"member_id"`
	Name string `json:"name"`
}

func (c *Channel) members(ctx context.Context, chat string) iter.Seq2[member, error] {
	return list[member](ctx, c.api, path(chatsPath, chat, "members"), url.Values{"member_id_type": {"open_id"}, "page_size": {"100"}})
}

// Readable implements channels.Roster, by each group's member list as it is now.
func (c *Channel) Readable(ctx context.Context, person identity.Alias, rooms []identity.Alias) ([]channels.Reading, error) {
	readings := make([]channels.Reading, len(rooms))
	var lookups errgroup.Group
	lookups.SetLimit(parallelLookups)
	for i, room := range rooms {
		lookups.Go(func() error {
			if person.Realm != realm || room.Realm != realm {
				return nil
			}
			present, err := c.isMember(ctx, room.ID, person.ID)
			if present {
				readings[i] = channels.Reading{Room: room, History: c.isPublic(ctx, room.ID)}
			}
			return err
		})
	}
	err := lookups.Wait()
	return slices.DeleteFunc(readings, func(r channels.Reading) bool { return r == channels.Reading{} }), err
}

func (c *Channel) isMember(ctx context.Context, chat, person string) (bool, error) {
	for m, err := range c.members(ctx, chat) {
		if passing(err) {
			return false, err
		} else if err != nil {
			c.log.Debug("cannot list a group's members", "room", chat, "error", err)
		} else if m.ID == person {
			return true, nil
		}
	}
	return false, nil
}

func (c *Channel) isPublic(ctx context.Context, id string) bool {
	if !c.openHistory {
		return false
	}
	g, err := get[chat](ctx, c.api, path(chatsPath, id), nil)
	return err == nil && c.audience(g).Public
}
