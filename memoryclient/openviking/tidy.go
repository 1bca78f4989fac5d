package openviking

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"vikingbot/internal/journal"
)

const peersFolder, sessionsFolder = "peers/", "sessions/"

// rewind outdates all that the server has learnt since the backup that the journal
// was restored from. The next batch would take that for its own work, under
// numbers that now mean other people, and no erasure could find it.
func (s *shift) rewind(ctx context.Context) error {
	family, err := s.Journal.Restored()
	if family == "" || err != nil {
		return err
	}
	peers, peersErr := s.Client.names(ctx, s.home+peersFolder)
	sessions, sessionsErr := s.Client.names(ctx, s.home+sessionsFolder)
	b, err := s.Journal.Batch()
	if err = errors.Join(err, peersErr, sessionsErr); err != nil {
		return err
	}
	foreign := func(name string) bool { return !strings.HasPrefix(name, ourPrefix+family) }
	var later []journal.Copy
	for _, session := range slices.DeleteFunc(sessions, foreign) {
		later = append(later, journal.Copy{Path: sessionsFolder + session})
	}
	for _, peer := range append(slices.DeleteFunc(peers, foreign), "") {
		folder := folderOf(journal.Session{Peer: peer})
		changes, _, err := s.compare(ctx, folder)
		if err != nil {
			return err
		}
		for _, c := range changes {
			if folder != lessonsFolder || c.Room != 0 { // a new lesson may be anyone's
				later = append(later, c.Copy)
			}
		}
	}
	if b != nil {
		b.Spoilt = true
	}
	return s.write(ctx, func(tx *journal.Tx) error {
		return errors.Join(outdate(tx, later...), tx.SetBatch(b), tx.MarkRewound())
	})
}

// tidy makes the server's files say what holds in the journal, or deletes them.
// One that the server refuses holds up no other.
func (s *shift) tidy(ctx context.Context) error {
	outdated, err := s.Journal.Outdated()
	b, batchErr := s.Journal.Batch()
	if err = errors.Join(err, batchErr); err != nil {
		return err
	}
	// The server may have read such a file already, and may yet write its words back.
	if b != nil && !b.Spoilt && slices.ContainsFunc(outdated, func(c journal.Copy) bool { return writesTo(b, c) }) {
		b.Spoilt = true
		if err := s.write(ctx, func(tx *journal.Tx) error { return tx.SetBatch(b) }); err != nil {
			return err
		}
	}
	var refused error
	for _, c := range outdated {
		err := s.restore(ctx, c)
		if _, ok := errors.AsType[*Refusal](err); ok {
			refused = err
		} else if err != nil {
			return err
		}
	}
	return refused
}

func (s *shift) restore(ctx context.Context, c journal.Copy) error {
	m, _, err := s.Journal.Version(c.Path)
	if err == nil {
		if err := s.Client.write(ctx, s.home+c.Path, written(m)); err != nil {
			return err
		}
		c.Room, c.Memory, c.Stamp = m.Room, m.ID, ""
		return s.write(ctx, func(tx *journal.Tx) error { return tx.KeepCopy(c) })
	} else if errors.Is(err, journal.ErrNotFound) {
		err = s.remove(ctx, c)
	}
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *journal.Tx) error { return tx.DropCopy(c) })
}

// remove deletes a file, and with a peer's last the peer, whose folders' names may say something.
func (s *shift) remove(ctx context.Context, c journal.Copy) error {
	if session, ok := strings.CutPrefix(c.Path, sessionsFolder); ok {
		return s.Client.removeSession(ctx, session)
	}
	others, err := s.Journal.Copies(c.Folder)
	if err != nil {
		return err
	} else if len(others) == 1 && c.Folder != lessonsFolder {
		return s.Client.remove(ctx, s.home+path.Dir(c.Folder), true)
	}
	return s.Client.remove(ctx, s.home+c.Path, false)
}
