package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"vikingbot/channels"
)

// A listener turns one connection's events into the gateway's. Run's
// goroutine owns it, which keeps every change ahead of the messages after it.
type listener struct {
	*Channel
	sink   channels.Sink
	socket *socket
	app    application
	self   id

	guilds map[id]*guild
	// stored holds the groups that the gateway may have stored.
	stored map[id]bool
	// members holds those whose roles changed or who joined, by guild and user.
	members map[[2]id]*member

	// batch is what is yet to be stored, and commands are the commands in it.
	batch    []channels.Event
	commands []*command
	progress

	// awaited holds the guilds that are yet to arrive.
	awaited   map[id]bool
	opened    time.Time
	connected bool
	// problems are the latest reported, and are checked again while unchecked is set.
	problems, standing []channels.Problem
	unchecked          bool
	// ack is the SDK's time of the last heartbeat's answer, and alive is when that was noticed.
	ack, alive time.Time
}

const (
	maxBatch = 256
	// guildWait is how long a guild that does not arrive holds up the others.
	guildWait = 10 * time.Second
)

var (
	errLost   = errors.New("the connection to Discord's gateway ended")
	errSilent = errors.New("heartbeats to Discord's gateway go unanswered")
)

// Run implements channels.Channel. It takes a second to end, which the SDK sleeps.
func (c *Channel) Run(ctx context.Context, sink channels.Sink) error {
	defer c.api.transport.CloseIdleConnections()
	l := &listener{Channel: c, sink: sink, guilds: map[id]*guild{}, stored: map[id]bool{}, members: map[[2]id]*member{}}
	c.recent.expire()
	var err error
	if l.app, err = get[application](ctx, c.api, "/applications/@me"); err != nil {
		return fmt.Errorf("look up the application: %w", err)
	}
	l.standing = append(l.app.problems(), c.register(ctx, l.app.ID)...)
	if err := l.recall(ctx); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if l.socket, err = c.open(ctx, l.app.intents()); err != nil {
		return err
	}
	l.opened, l.alive = time.Now(), time.Now()
	err = l.listen(ctx)
	cancel()
	_ = l.socket.session.Close() // It fails only if the connection already has.
	return err
}

func (l *listener) listen(ctx context.Context) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	always := make(chan struct{})
	close(always)
	for {
		var behind <-chan struct{}
		if l.connected && len(l.pending) > 0 {
			behind = always
		}
		var err error
		select {
		case event := <-l.socket.events:
			err = l.handle(ctx, event)
			for err == nil && len(l.socket.events) > 0 && len(l.batch) < maxBatch {
				err = l.handle(ctx, <-l.socket.events)
			}
		case <-behind:
			next := l.pending[0]
			l.pending = l.pending[1:]
			err = l.fill(ctx, next)
		case <-ticker.C:
			err = l.tick()
		case <-l.socket.lost:
			// What has arrived is stored first, since history shows no deletions.
			if len(l.socket.events) == 0 {
				err = errLost
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if err := l.flush(ctx); err != nil {
			return err
		}
		if err := l.report(ctx); err != nil {
			return err
		}
	}
}

func (l *listener) tick() error {
	if ack := l.socket.lastAck(); !ack.Equal(l.ack) {
		l.ack, l.alive = ack, time.Now()
		l.sink.Alive()
	} else if time.Since(l.alive) > l.silence && len(l.socket.events) == 0 {
		return errSilent
	}
	if l.self == 0 && time.Since(l.opened) > l.handshake {
		return errors.New("no session came from Discord's gateway")
	}
	l.retryDue()
	return nil
}

func (l *listener) emit(events ...channels.Event) { l.batch = append(l.batch, events...) }

// flush stores the batch, with the cursors that it moves.
func (l *listener) flush(ctx context.Context) error {
	batch := append(l.batch, l.advance()...)
	l.batch = nil
	if err := l.sink.Store(ctx, batch...); err != nil {
		return err
	}
	for _, c := range l.commands {
		close(c.stored)
	}
	l.commands = nil
	return nil
}

// report says that the channel is connected once its guilds have arrived, and
// again whenever its problems change.
func (l *listener) report(ctx context.Context) error {
	if l.connected && !l.unchecked || !l.connected && (l.self == 0 || len(l.awaited) > 0 && time.Since(l.opened) < guildWait) {
		return nil
	}
	if !l.connected {
		l.describeStrays(ctx)
		if err := l.flush(ctx); err != nil {
			return err
		}
	}
	problems := slices.Clone(l.standing)
	for _, i := range slices.Sorted(maps.Keys(l.guilds)) {
		problems = append(problems, l.guilds[i].problems()...)
	}
	if !l.connected || !slices.Equal(problems, l.problems) {
		l.sink.Connected(problems...)
	}
	l.connected, l.unchecked, l.problems = true, false, problems
	return nil
}

// describeStrays describes the stored rooms that came with no guild: archived
// private threads, and whatever is gone or out of reach.
func (l *listener) describeStrays(ctx context.Context) {
	strays := maps.Clone(l.stored)
	for _, g := range l.guilds {
		for i := range g.places {
			delete(strays, i)
		}
	}
	for i := range strays {
		room := unseen(i)
		if p, err := get[*place](ctx, l.api, "/channels/%s", i); err == nil && p.privateThread() && l.guilds[p.Guild] != nil {
			room = l.guilds[p.Guild].describe(p)
			l.noteHome(p)
		}
		l.emit(channels.RoomChange{Room: room})
	}
}
