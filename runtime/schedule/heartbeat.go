package schedule

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/lazy"
)

// FileName is the checklist that a heartbeat works through.
const FileName = "HEARTBEAT.md"

const (
	// idleAfter is how long a heartbeat outlasts the last word from a person.
	idleAfter = 2 * day
	// maxRest bounds the wait, which doubles with each silent run.
	maxRest = 4 * time.Hour
	// maxChecklistBytes keeps a run's context small.
	maxChecklistBytes = 16 << 10

	instruction = "This is a periodic check of " + FileName + ", below. Do what it calls for now. " +
		"If nothing needs saying, reply HEARTBEAT_OK and nothing else.\n\n"
)

// A Heartbeat says where the checklists are. The zero value checks none.
type Heartbeat struct {
	Every time.Duration
	// Rooms lists the rooms whose workspace has the file, and Read returns it
	// or fs.ErrNotExist. Both may be nil.
	Rooms func() ([]identity.RoomID, error)
	Read  func(identity.Room) ([]byte, error)
	// File is the path of the operator's, if any. It runs in the room that
	// Session finds or makes.
	File    string
	Session func(context.Context) (identity.Room, error)
}

// beat checks every checklist once.
func (s *Scheduler) beat(ctx context.Context) error {
	home, err := s.beatForOperator(ctx)
	if s.Heartbeat.Rooms == nil {
		return err
	}
	rooms, unlisted := s.Heartbeat.Rooms()
	for _, id := range rooms {
		if id == home {
			continue // a room has one heartbeat
		}
		if failure := s.beatIn(ctx, id); failure != nil {
			err = errors.Join(err, fmt.Errorf("room %d: %w", id, failure))
		}
	}
	return errors.Join(err, unlisted)
}

func (s *Scheduler) beatIn(ctx context.Context, id identity.RoomID) error {
	if lively, err := s.Journal.SpokenSince(id, time.Now().Add(-idleAfter)); !lively {
		return err
	}
	room, err := s.Journal.RoomByID(id)
	if err != nil {
		return err
	}
	tasks, err := checklist(s.Heartbeat.Read(room))
	if tasks == "" {
		return err
	}
	return s.check(ctx, room, tasks, nil, true)
}

// beatForOperator returns the operator's room if their file has tasks. Nobody
// talks there, so talk in any room keeps it going.
func (s *Scheduler) beatForOperator(ctx context.Context) (identity.RoomID, error) {
	tasks, err := checklist(os.ReadFile(s.Heartbeat.File))
	if tasks == "" {
		return 0, err
	}
	room, err := s.Heartbeat.Session(ctx)
	if err != nil {
		return 0, err
	}
	lively, err := s.Journal.SpokenSince(0, time.Now().Add(-idleAfter))
	if err != nil {
		return room.ID, err
	}
	return room.ID, s.check(ctx, room, tasks, []string{tasks}, lively)
}

// check runs a room's tasks unless its heartbeat is paused or resting. Changed
// tasks start afresh, and for a while need no lively room. links vouch for URLs,
// which a file that the model can write must not.
func (s *Scheduler) check(ctx context.Context, room identity.Room, tasks string, links []string, lively bool) error {
	if !s.Serves(room.Channel) {
		return nil
	}
	sum := sha256.Sum256([]byte(tasks))
	digest := hex.EncodeToString(sum[:16])
	resting := func(beat journal.Schedule) bool {
		return beat.Pause != "" || beat.Turn != 0 || !lively && time.Since(beat.Created) > idleAfter ||
			time.Since(beat.Last) < rest(s.Heartbeat.Every, beat.Silences)
	}
	if beat, err := s.Journal.Heartbeat(room.ID); err == nil && beat.Checklist == digest && resting(beat) {
		return nil
	}
	errand := journal.Errand{Room: room.ID, Channel: room.Channel}
	return s.change(ctx, func(tx *journal.Tx) (journal.Schedule, error) {
		beat, err := tx.Heartbeat(room.ID)
		if errors.Is(err, journal.ErrNotFound) {
			beat = journal.Schedule{Name: FileName, Errand: errand, Checklist: digest, Created: tx.Now}
			beat.ID, err = tx.AddSchedule(beat)
		}
		beat.Errand = errand
		return beat, err
	}, func(st *step) error {
		if st.Checklist != digest && st.Turn == 0 {
			st.Checklist, st.Created, st.Failures, st.Silences = digest, st.tx.Now, 0, 0
			if st.Pause != journal.Disabled {
				st.Pause = ""
			}
		}
		switch {
		case resting(st.Schedule):
			return nil
		case len(tasks) > maxChecklistBytes:
			return st.pause(journal.Oversized, fmt.Sprintf("it is longer than %d KiB", maxChecklistBytes>>10))
		}
		run := errand
		run.Task, run.Links = instruction+tasks, links
		return st.dispatch(run)
	})
}

// rest is the least time between runs after a number of silent ones. It falls
// between two checks, so that a slow check does not miss its turn.
func rest(every time.Duration, silences int) time.Duration {
	wait := every
	for ; silences > 0 && wait < maxRest; silences-- {
		wait = min(2*wait, maxRest)
	}
	return wait - every/2
}

var (
	comments = lazy.Regexp(`(?s)<!--.*?(-->|$)`)
	// outline matches both kinds of heading, and the tick in a checkbox.
	outline = lazy.Regexp(`(?m)^[ \t]*#+([ \t].*)?$|^[^-*+\n].*\n(=+|-{2,})[ \t]*$|\[[xX]\]`)
)

// checklist is the text of a file that has been read, without its comments. It
// is empty if the file is missing or asks for nothing.
func checklist(file []byte, err error) (string, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	text, _, err := transform.String(encoding.BOMOverride(encoding.UTF8.NewDecoder()), string(file))
	text = comments().ReplaceAllString(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "")
	if err != nil || !strings.ContainsFunc(outline().ReplaceAllString(text, ""), unicode.IsLetter) {
		return "", err
	}
	return strings.TrimSpace(text), nil
}
