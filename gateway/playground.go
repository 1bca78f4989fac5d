package gateway

import (
	"context"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
)

// playground reports whether the gateway is one's.
func (g *Gateway) playground() bool { return identity.AccountID(g.config.Account).IsPlayground() }

// playgroundLogin is the local channel of a playground, which acts as a chat platform would.
var playgroundLogin = Login{
	Settings: configs.Channel{Type: "api", ID: string(LocalChannel), AllowFrom: []string{"*"}, Engage: configs.Helpful},
	Channel:  playgroundChannel{},
}

type playgroundChannel struct{ localChannel }

// Readable implements channels.Roster: everyone is in every group.
func (playgroundChannel) Readable(_ context.Context, _ identity.Alias, rooms []identity.Alias) ([]channels.Reading, error) {
	readings := make([]channels.Reading, len(rooms))
	for i, room := range rooms {
		readings[i] = channels.Reading{Room: room, History: true}
	}
	return readings, nil
}
