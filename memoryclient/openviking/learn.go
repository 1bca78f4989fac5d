package openviking

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// A batch is all or nothing. It is stored before the server hears of it. Once the
// server is done, each file that changed becomes a memory in one transaction or,
// if anything went wrong, is put back as it was, and the run is sent afresh.

// maxPages bounds the listing of one folder.
const maxPages = 50

// begin stores a run as the batch.
func (s *shift) begin(ctx context.Context, run journal.Run) error {
	room, err := s.Journal.RoomByID(run.First.Room())
	if err != nil {
		return err
	}
	messages, err := s.Journal.Live(run)
	learnt, learntErr := s.Journal.Learnt(run)
	if err = errors.Join(err, learntErr); err != nil {
		return err
	}
	run, messages = shorten(run, messages)
	lessons, err := s.teaches(ctx, room, messages)
	if err != nil {
		return err
	}
	var tag string
	if err := s.write(ctx, func(tx *journal.Tx) (err error) { tag, err = tx.RoomTag(room.ID); return err }); err != nil {
		return err
	}
	b := &journal.Batch{Run: run, Revision: room.Revision, Began: time.Now(), Sessions: sessions(room, tag, messages, learnt, lessons)}
	for _, session := range b.Sessions {
		if lost, err := s.refill(ctx, folderOf(session)); lost || err != nil {
			return err
		}
	}
	return s.write(ctx, func(tx *journal.Tx) error { return tx.SetBatch(b) })
}

// teaches reports whether a run may feed the server's Agent Evolution. That merges
// all of an agent's lessons, so only public rooms feed it, and only while it has
// none of unknown source.
func (s *shift) teaches(ctx context.Context, room identity.Room, messages []identity.Message) (bool, error) {
	if !room.Audience.Public || !slices.ContainsFunc(messages, func(m identity.Message) bool { return m.Kind == identity.Answered }) {
		return false, nil
	}
	for _, id := range sources(messages) {
		if source, err := s.Journal.RoomByID(id); err != nil || !source.Audience.Public {
			return false, journal.IgnoreMissing(err)
		}
	}
	changed, _, err := s.compare(ctx, lessonsFolder)
	return !slices.ContainsFunc(changed, func(c change) bool { return c.Room == 0 }), err
}

func sources(messages []identity.Message) (rooms []identity.RoomID) {
	for _, m := range messages {
		rooms = append(rooms, m.Sources...)
	}
	return rooms
}

// refill has a folder written anew if the server has lost it, as after a move to another.
func (s *shift) refill(ctx context.Context, folder string) (lost bool, err error) {
	copies, err := s.Journal.Copies(folder)
	if err != nil || len(copies) == 0 {
		return false, err
	}
	if _, _, err := s.Client.list(ctx, s.home+folder, 1, 1); !missing(err) {
		return false, err
	}
	return true, s.write(ctx, func(tx *journal.Tx) error { return outdate(tx, copies...) })
}

// outdate has the server's files put back to what the journal says.
func outdate(tx *journal.Tx, copies ...journal.Copy) (err error) {
	for _, c := range copies {
		c.Memory = 0
		err = errors.Join(err, tx.KeepCopy(c))
	}
	return err
}

// A change is a file that is not as it was last read. Its Room is zero if it is new.
type change struct {
	journal.Copy
	text string
	gone bool
}

// compare finds what has changed in a folder. lost is set if all of it has gone.
func (s *shift) compare(ctx context.Context, folder string) (changes []change, lost bool, err error) {
	copies, err := s.Journal.Copies(folder)
	if err != nil {
		return nil, false, err
	}
	files, whole, err := s.Client.files(ctx, s.home+folder, maxPages)
	if lost = missing(err); err != nil && !lost {
		return nil, false, err
	}
	known := map[string]journal.Copy{}
	for _, c := range copies {
		known[c.Path] = c
	}
	for _, file := range files {
		path := strings.TrimPrefix(file.URI, s.home)
		c := known[path]
		m, _ := named(strings.TrimPrefix(path, folder+"/"))
		if delete(known, path); c.Stamp != file.stamp() && (folder != lessonsFolder || m.Type.Lesson()) {
			c.Path, c.Folder, c.Stamp = path, folder, file.stamp()
			changes = append(changes, change{Copy: c})
		}
	}
	for _, c := range copies {
		if _, unseen := known[c.Path]; unseen && (whole || lost) {
			changes = append(changes, change{Copy: c, gone: true})
		}
	}
	return changes, lost && len(copies) > 0, nil
}

// spoilt reports whether a batch's messages, or the files that the server merges
// them into, have changed on our side since it began.
func spoilt(r journal.Reader, b *journal.Batch) (bool, error) {
	room, roomErr := r.RoomByID(b.First.Room())
	revised, revisedErr := r.Revised(b.First.Room(), b.Revision)
	outdated, err := r.Outdated()
	return b.Spoilt || room.Head < b.Last.Seq() || slices.ContainsFunc(outdated, func(c journal.Copy) bool { return writesTo(b, c) }) ||
		slices.ContainsFunc(revised, func(id identity.MessageID) bool { return id >= b.First && id <= b.Last }), errors.Join(err, roomErr, revisedErr)
}

func writesTo(b *journal.Batch, c journal.Copy) bool {
	return slices.ContainsFunc(b.Sessions, func(s journal.Session) bool { return folderOf(s) == c.Folder })
}

// advance moves each of a batch's sessions on, and settles it once all have ended.
func (s *shift) advance(ctx context.Context, b *journal.Batch) (outcome, error) {
	messages, err := s.Journal.Live(b.Run)
	stale, staleErr := spoilt(s.Journal.Reader, b)
	if err = errors.Join(err, staleErr); err != nil {
		return idle, err
	} else if stale {
		messages = nil
	}
	var worst progress
	var cost int
	for _, session := range b.Sessions {
		p, tokens, err := s.Client.advance(ctx, session, lines(session, shown(session, messages), s.Zone), b.Began)
		if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.final() {
			p = failed
		} else if err != nil {
			return idle, err
		}
		worst, cost = max(worst, p), cost+tokens
	}
	switch worst {
	case learning:
		return waiting, nil
	case stuck: // its files cannot be put back while it may yet write them
		return idle, errStuck
	}
	changes := make([][]change, len(b.Sessions))
	for i, session := range b.Sessions {
		var lost bool
		if changes[i], lost, err = s.compare(ctx, folderOf(session)); lost {
			worst = max(worst, unsound)
		}
		for j := 0; j < len(changes[i]) && err == nil && worst == learnt && !stale; j++ {
			if c := &changes[i][j]; !c.gone {
				c.text, err = s.Client.read(ctx, s.home+c.Path)
			}
		}
		if err != nil {
			return idle, err
		}
	}
	if worst != learnt && !stale {
		s.Log.Warn("the OpenViking server did not learn from some messages, which will be sent again; its own log says why",
			"room", b.First.Room(), "from", b.First.Seq(), "to", b.Last.Seq(), "failures", b.Failures+1)
	}
	return moved, s.write(ctx, func(tx *journal.Tx) error {
		return errors.Join(settle(tx, b, worst, messages, changes), tx.Spend(s.Meter.Today(), spender(b.First.Room()), cost))
	})
}

// settle ends a batch. Its sessions are deleted either way, since the server
// shows their transcripts to every holder of the agent's key.
func settle(tx *journal.Tx, b *journal.Batch, p progress, messages []identity.Message, changes [][]change) error {
	stale, err := spoilt(tx.Reader, b)
	for i, session := range b.Sessions {
		for _, c := range changes[i] {
			if c.Room = b.First.Room(); stale || p != learnt {
				err = errors.Join(err, outdate(tx, c.Copy))
			} else {
				err = errors.Join(err, keep(tx, b.Run, session, shown(session, messages), c))
			}
		}
		err = errors.Join(err, outdate(tx, journal.Copy{Path: sessionsFolder + session.ID}))
	}
	switch {
	case stale:
	case p == learnt:
		err = errors.Join(err, tx.MarkSynced(b.Run))
	default:
		err = errors.Join(err, tx.SyncLater(b.Run, tx.Now.Add(retryAfter(b.Failures, p))))
	}
	return errors.Join(err, tx.SetBatch(nil))
}

// retryAfter doubles from a minute to a day. A mishap on the way is mended at once, the first time.
func retryAfter(failures int, p progress) time.Duration {
	if failures == 0 && p == unsound {
		return 0
	}
	return min(time.Minute<<min(failures, 11), 24*time.Hour)
}

// keep makes a memory of a changed file.
func keep(tx *journal.Tx, run journal.Run, session journal.Session, messages []identity.Message, c change) error {
	earlier, madeUpTo, err := tx.Version(c.Path)
	if err = journal.IgnoreMissing(err); err != nil {
		return err
	}
	m, known := named(strings.TrimPrefix(c.Path, c.Folder+"/"))
	switch m = saying(m, c.text); {
	case earlier.ID != 0 && written(earlier) == written(m):
		c.Room = earlier.Room
		return tx.KeepCopy(c.Copy)
	case madeUpTo.Room() == c.Room && madeUpTo > run.Last, len(messages) == 0: // older words cannot undo a newer memory
		return outdate(tx, c.Copy)
	case c.gone || !known || m.Abstract == "":
		if earlier.ID != 0 {
			err = tx.Drop(earlier)
		}
		return errors.Join(err, outdate(tx, c.Copy))
	}
	room, err := tx.RoomByID(c.Room)
	m.Agent, m.Room = room.Agent, room.ID
	if m.Type.Lesson() {
		// With its own room among them, even that room reads it only if it may read the others.
		fed, fedErr := tx.LessonRooms()
		m.Sources, err = slices.Compact(slices.Sorted(slices.Values(slices.Concat(fed, sources(messages), []identity.RoomID{room.ID})))), errors.Join(err, fedErr)
	}
	return errors.Join(err, tx.AddVersion(c.Copy, run, attribute(m, session.Owner, evidence(c.text, messages))))
}
