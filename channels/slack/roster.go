package slack

import (
	"context"
	"maps"
	"slices"

	"github.com/slack-go/slack"

	"vikingbot/channels"
	"vikingbot/identity"
)

// readScopes are what it takes to list each type of conversation.
var readScopes = map[string]string{"public_channel": "channels:read", "private_channel": "groups:read", "mpim": "mpim:read", "im": "im:read"}

// conversations are those of some types that a user is in and the bot can see, by ID.
func (c *Channel) conversations(ctx context.Context, self *login, user string, types ...string) (map[string]*slack.Channel, error) {
	found := map[string]*slack.Channel{}
	types = slices.DeleteFunc(slices.Clone(types), func(t string) bool { return !self.may(readScopes[t]) })
	if len(types) == 0 {
		return found, nil
	}
	for page := (slack.GetConversationsForUserParameters{UserID: user, Types: types, Limit: pageSize}); ; {
		listed, next, err := c.api.GetConversationsForUserContext(ctx, &page)
		if err != nil {
			return nil, explain("list conversations", err)
		}
		for i := range listed {
			found[listed[i].ID] = &listed[i]
		}
		if page.Cursor = next; next == "" {
			return found, nil
		}
	}
}

var groupTypes = []string{"public_channel", "private_channel", "mpim"}

// Readable implements channels.Roster. It asks Slack each time, in at most
// two listings however many the rooms. Slack shows newcomers all history.
func (c *Channel) Readable(ctx context.Context, person identity.Alias, rooms []identity.Alias) ([]channels.Reading, error) {
	if person.Realm != realm || len(rooms) == 0 {
		return nil, nil
	}
	self, err := c.whoami(ctx)
	if err != nil {
		return nil, err
	}
	user, err := c.api.GetUserInfoContext(ctx, person.ID)
	if err != nil || user.Deleted {
		return nil, explain("look up "+person.ID, err)
	}
	readable, err := c.conversations(ctx, self, person.ID, groupTypes...)
	if err != nil {
		return nil, err
	}
	unconfirmed := func(room identity.Alias) bool { return room.Realm != realm || readable[room.ID] == nil }
	if self.describe(user).Member && slices.ContainsFunc(rooms, unconfirmed) {
		open, err := c.conversations(ctx, self, self.UserID, "public_channel")
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(open, func(_ string, info *slack.Channel) bool { return !self.isPublic(info) })
		maps.Copy(readable, open)
	}
	var readings []channels.Reading
	for _, room := range rooms {
		if !unconfirmed(room) {
			readings = append(readings, channels.Reading{Room: room, History: true})
		}
	}
	return readings, nil
}

// Member implements channels.Registrar.
func (c *Channel) Member(ctx context.Context, person identity.Alias) (bool, error) {
	self, err := c.whoami(ctx)
	if err != nil {
		return false, err
	}
	user, err := c.api.GetUserInfoContext(ctx, person.ID)
	if err != nil {
		return false, explain("look up "+person.ID, err)
	}
	return !user.Deleted && self.describe(user).Member, nil
}
