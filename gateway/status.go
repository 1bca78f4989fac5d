package gateway

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"vikingbot/channels"
	"vikingbot/identity"
)

// A ChannelStatus is how one configured channel is doing.
type ChannelStatus struct {
	ID       identity.ChannelID `json:"id"`
	Type     string             `json:"type"`
	State    channels.State     `json:"state"`
	Problems []channels.Problem `json:"problems,omitempty"`
	// LastAlive is the platform's latest keep-alive, and LastMessage the latest
	// message. A quiet channel has only the first.
	LastAlive   time.Time `json:"last_alive,omitzero"`
	LastMessage time.Time `json:"last_message,omitzero"`
}

// Channels lists every enabled channel but the local one, in the settings' order.
func (g *Gateway) Channels() []ChannelStatus {
	all := make([]ChannelStatus, len(g.links))
	for i, l := range g.links {
		all[i] = l.snapshot()
	}
	return all
}

// Healthy reports whether every one of these channels is connected.
func Healthy(all []ChannelStatus) bool {
	return !slices.ContainsFunc(all, func(c ChannelStatus) bool { return c.State != channels.Connected })
}

func (l *link) snapshot() ChannelStatus {
	status := l.connection()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fault != nil {
		status.Problems = append(slices.Clone(status.Problems), *l.fault)
		if status.State == channels.Connected {
			status.State = l.fault.State
		}
	}
	return status
}

func (l *link) own() ChannelStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status
}

// connection is the status of the channel's connection, whichever replica has it.
// One that has gone silent, as this one may have, is not believed.
func (l *link) connection() ChannelStatus {
	status, crew := l.own(), l.g.crew
	if crew == nil || l.channel == nil || status.State == channels.Connected && crew.Sure() {
		return status
	}
	var announced ChannelStatus
	if json.Unmarshal([]byte(crew.Note(l.lease())), &announced) == nil {
		return announced
	} else if status.State == channels.Connected {
		status.State = channels.Connecting
	}
	return status
}

// announceEvery is how old the times in an announced status may be.
const announceEvery = 5 * time.Second

// announce keeps the other replicas told of the connection, until ctx ends.
func (l *link) announce(ctx context.Context) {
	for told := ""; ctx.Err() == nil; {
		wait := announceEvery
		if note, _ := json.Marshal(l.own()); string(note) != told { // it always encodes
			if l.g.crew.Annotate(ctx, l.lease(), string(note)) == nil {
				told = string(note)
			} else {
				wait = askEvery
			}
		}
		select {
		case <-ctx.Done():
		case <-l.changed:
		case <-time.After(wait):
		}
	}
}
