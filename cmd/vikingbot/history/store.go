package history

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/identity"
)

// A batch is one commit. It is small enough not to hold up a running gateway.
const batchMessages, batchBytes = 5000, 4 << 20

// A Tally counts what an import did with each message.
type Tally struct {
	Stored int
	// Repeats were stored before.
	Repeats int
	// Twins are among those stored. They have no id, and equal an earlier line.
	Twins int
	// LeftOut counts the others, by the reason.
	LeftOut map[string]int
	Rooms   map[identity.RoomID]bool
}

// An entry is a message or a deletion that was read.
type entry struct {
	event channels.Event
	// line and room are set for JSON Lines, where people choose the ids and may mix the rooms.
	line int
	room string
	twin bool
}

func entries[E channels.Event](events iter.Seq2[E, error]) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for event, err := range events {
			if !yield(entry{event: event}, err) {
				return
			}
		}
	}
}

// Store observes messages on the local channel, and indexes them. At an error
// it keeps all that came before, and a second run skips those.
func Store(ctx context.Context, a *app.App, messages iter.Seq2[channels.Message, error]) (Tally, error) {
	s := newStoring(a)
	err := s.run(ctx, entries(messages))
	return s.Tally, err
}

// StoreAll is Store for messages at hand.
func StoreAll(ctx context.Context, a *app.App, messages []channels.Message) error {
	_, err := Store(ctx, a, func(yield func(channels.Message, error) bool) {
		for _, m := range messages {
			if !yield(m, nil) {
				return
			}
		}
	})
	return err
}

// A storing is one import. The goroutine that reads owns LeftOut, and the one
// that writes owns the rest.
type storing struct {
	Tally
	app     *app.App
	channel identity.ChannelID
	// clash is about the first of so many lines whose id another message has.
	clash   error
	clashes int
}

func newStoring(a *app.App) *storing {
	return &storing{Tally: Tally{LeftOut: map[string]int{}, Rooms: map[identity.RoomID]bool{}}, app: a, channel: gateway.LocalChannel}
}

func (s *storing) leaveOut(reason string) { s.LeftOut[reason]++ }

func (s *storing) run(ctx context.Context, all iter.Seq2[entry, error]) error {
	batches := make(chan []entry, 1)
	writing, writingCtx := errgroup.WithContext(ctx)
	writing.Go(func() error { s.app.Memory.Run(writingCtx); return nil })
	done := errors.New("all stored")
	writing.Go(func() error {
		for batch := range batches {
			if err := s.write(ctx, batch); err != nil {
				return err
			}
		}
		return done
	})
	unread := s.split(writingCtx, all, batches)
	if err := writing.Wait(); !errors.Is(err, done) {
		return err
	}
	for room := range s.Rooms {
		if err := s.app.Memory.Index(ctx, room); err != nil {
			return err
		}
	}
	if s.clashes > 1 {
		s.clash = fmt.Errorf("%w (%d lines are like that)", s.clash, s.clashes)
	}
	return errors.Join(s.clash, unread, s.app.Memory.Embed(ctx))
}

// split sends entries in batches, up to the first error, and closes batches.
func (s *storing) split(ctx context.Context, all iter.Seq2[entry, error], batches chan<- []entry) error {
	defer close(batches)
	var batch []entry
	size := 0
	send := func() error {
		// A room's rows lie together, so in this order a commit writes each page once.
		slices.SortStableFunc(batch, func(a, b entry) int { return strings.Compare(a.room, b.room) })
		select {
		case batches <- batch:
			batch, size = nil, 0
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	for e, err := range all {
		if err != nil {
			return errors.Join(err, send())
		}
		m, isMessage := e.event.(channels.Message)
		if isMessage && (identity.Content{Text: storable(m.Text), Quotes: m.Quotes, Files: m.Files}).Empty() {
			s.leaveOut("empty")
			continue
		}
		batch, size = append(batch, e), size+len(m.Body())
		if (len(batch) == batchMessages || size >= batchBytes) && send() != nil {
			break
		}
	}
	return send()
}

func storable(text string) string { return strings.ReplaceAll(text, "\x00", "") }

func (s *storing) write(ctx context.Context, batch []entry) (err error) {
	submissions := make([]gateway.Submission, len(batch))
	for i, e := range batch {
		submissions[i].Event = e.event
	}
	var receipts []gateway.Receipt
	if s.channel == gateway.LocalChannel {
		receipts, err = s.app.Gateway.Submit(ctx, submissions...)
	} else {
		receipts, err = s.app.Gateway.Import(ctx, s.channel, submissions...)
	}
	rooms, speakers := memo(s.app.Journal.Room), memo(s.app.Journal.Peer)
	for i := 0; i < len(receipts) && err == nil; i++ {
		m, isMessage := batch[i].event.(channels.Message)
		switch id := receipts[i].ID; {
		case id != 0:
			if s.Stored, s.Rooms[id.Room()] = s.Stored+1, true; batch[i].twin {
				s.Twins++
			}
		case batch[i].line != 0:
			err = s.compare(m, batch[i].line, rooms, speakers)
		case isMessage:
			s.Repeats++
		}
	}
	return err
}

// A lookup finds a room or a peer.
type lookup[T any] func(identity.Alias) (T, error)

// memo asks find only once for what it has found.
func memo[T any](find lookup[T]) lookup[T] {
	found := map[identity.Alias]T{}
	return func(alias identity.Alias) (value T, err error) {
		value, ok := found[alias]
		if !ok {
			if value, err = find(alias); err == nil {
				found[alias] = value
			}
		}
		return value, err
	}
}

// compare counts a line whose id is taken, as a repeat or as a clash.
func (s *storing) compare(m channels.Message, line int, rooms lookup[identity.Room], speakers lookup[identity.Peer]) error {
	room, err := rooms(m.Room.Alias)
	if err != nil {
		return err
	}
	first, err := s.app.Journal.MessageByKey(room.ID, m.Key)
	if err != nil {
		return err
	}
	speaker, err := speakers(m.From.Alias)
	if first.Kind == identity.Deleted || first.Speaker.ID == speaker.ID && first.Time.UnixMilli() == m.Time.UnixMilli() && first.Text == storable(m.Text) {
		s.Repeats++
	} else if s.clashes++; s.clash == nil {
		s.clash = fmt.Errorf("line %d is not stored: a different message in room %.60q has the id %.60q; give it another id, or none", line, m.Room.Alias.ID, m.Key)
	}
	return err
}
