package discord

import (
	"context"
	"fmt"
	"strings"
	"time"

	"vikingbot/channels"
)

// The names of cursors. Each value is an id.
const (
	// startCursor is when the bot first connected. Nothing older is fetched.
	startCursor = "start"
	guildCursor = "guild:"
	dmCursor    = "dm:"
)

// overlap is how far a guild's cursor trails its latest message, since
// messages of different people can arrive out of the order of their ids.
const overlap = 5 * time.Second

// A cursor says that everything up to an id, in one guild or one DM, is
// stored. It stands still while it has gaps, and so is their durable record.
type cursor struct {
	name string
	// saved is the stored value, and sure is what it can be raised to.
	saved, sure id
	// newest is the latest id heard, which becomes sure after the overlap.
	newest id
	heard  time.Time
	// gaps are the open ones, and began is where each of this connection's began, by channel.
	gaps  map[id]*gap
	began map[id]id
	// speakers are the members looked up for the open gaps, each once.
	speakers map[id]*member
}

// progress is how far each guild and DM has been stored.
type progress struct {
	start   id
	cursors map[string]*cursor
	// moving holds the cursors that may be ahead of their stored values.
	moving map[*cursor]bool
	// pending gaps are filled in turn, and failed ones wait for another try.
	pending, failed []*gap
}

// recall reads what earlier connections stored, and opens a gap in each known DM.
func (l *listener) recall(ctx context.Context) error {
	values, err := l.sink.Cursors(ctx)
	if err != nil {
		return fmt.Errorf("read cursors: %w", err)
	}
	rooms, err := l.sink.Rooms(ctx)
	if err != nil {
		return fmt.Errorf("list rooms: %w", err)
	}
	l.progress = progress{start: parseID(values[startCursor]), cursors: map[string]*cursor{}, moving: map[*cursor]bool{}}
	if l.start == 0 {
		l.start = idAt(time.Now())
		l.emit(channels.Cursor{Name: startCursor, Value: l.start.String()})
	}
	for name, value := range values {
		if strings.HasPrefix(name, guildCursor) || strings.HasPrefix(name, dmCursor) {
			l.cursors[name] = &cursor{name: name, saved: parseID(value)}
		}
	}
	for _, room := range rooms {
		if room.Direct {
			l.dm(idOf(room.Alias))
		} else {
			l.stored[idOf(room.Alias)] = true
		}
	}
	return nil
}

func (p *progress) cursor(name string) *cursor {
	if p.cursors[name] == nil {
		p.cursors[name] = &cursor{name: name}
	}
	return p.cursors[name]
}

// dm returns a DM's cursor, with a gap if this connection has not met it yet.
// Bots cannot list their DMs, so a new one is met only by a live message.
func (p *progress) dm(channel id) *cursor {
	c := p.cursor(dmCursor + channel.String())
	if c.gaps == nil {
		c.gaps = map[id]*gap{}
		p.openGap(&gap{cursor: c, channel: channel, after: max(c.saved, p.start), until: map[id]id{channel: ^id(0)}})
	}
	return c
}

func (p *progress) openGap(g *gap) {
	g.cursor.gaps[g.channel] = g
	p.pending = append(p.pending, g)
}

// hear notes that a guild's messages have been passed on up to about i.
func (p *progress) hear(c *cursor, i id) {
	c.newest, c.heard = max(c.newest, i), time.Now()
	p.moving[c] = true
}

// pass notes that nothing up to i is still wanted.
func (p *progress) pass(c *cursor, i id) {
	c.sure = max(c.sure, i)
	p.moving[c] = true
}

// advance returns the cursors' new values. They must be stored with, or after,
// every event so far.
func (p *progress) advance() (moved []channels.Event) {
	for c := range p.moving {
		if len(c.gaps) > 0 {
			continue
		}
		if time.Since(c.heard) > overlap {
			c.sure = max(c.sure, c.newest)
		} else {
			c.sure = max(c.sure, idAt(c.newest.time().Add(-overlap).Truncate(time.Second)))
		}
		if c.sure > c.saved {
			c.saved = c.sure
			moved = append(moved, channels.Cursor{Name: c.name, Value: c.saved.String()})
		}
		if c.saved >= c.newest {
			delete(p.moving, c)
		}
	}
	return moved
}

// retryDue gives failed gaps another turn.
func (p *progress) retryDue() {
	for len(p.failed) > 0 && time.Now().After(p.failed[0].retry) {
		p.pending, p.failed = append(p.pending, p.failed[0]), p.failed[1:]
	}
}
