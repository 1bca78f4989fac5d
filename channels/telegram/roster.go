package telegram

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"vikingbot/channels"
	"vikingbot/identity"
)

// Readable implements channels.Roster.
func (c *Channel) Readable(ctx context.Context, person identity.Alias, rooms []identity.Alias) ([]channels.Reading, error) {
	user, _ := strconv.ParseInt(person.ID, 10, 64)
	if person.Realm != realm || user <= 0 {
		return nil, nil
	}
	readings, failures := make([]channels.Reading, len(rooms)), make([]error, len(rooms))
	inParallel(len(rooms), func(i int) {
		if in, ok := c.id.chat(rooms[i]); ok && !in.direct() {
			standing, err := c.standing(ctx, in, user)
			if _, present := member(standing); present {
				readings[i] = channels.Reading{Room: rooms[i], History: c.groups.describe(ctx, in).history}
			} else if movedTo(err) == 0 && !channels.Lasting(explain(err)) {
				failures[i] = explain(err)
			}
		}
	})
	return slices.DeleteFunc(readings, func(r channels.Reading) bool { return r == channels.Reading{} }), cmp.Or(failures...)
}

// standing is a user's place in a chat. It is empty if Telegram does not say.
func (c *Channel) standing(ctx context.Context, in chat, user int64) (*models.ChatMember, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	m, err := c.api.GetChatMember(ctx, &bot.GetChatMemberParams{ChatID: in.String(), UserID: user})
	if err != nil {
		return &models.ChatMember{}, err
	}
	return m, nil
}
