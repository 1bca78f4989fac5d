package hook

import (
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"vikingbot/gateway/mcp"
)

// keptFor outlasts the transcripts, which Claude Code keeps for 30 days by default.
const keptFor = 400 * 24 * time.Hour

// A place is how far a transcript is captured: all before Offset, and some parts
// of the turn that starts there.
type place struct {
	Offset int64
	Sent   []mcp.Part
	// Private is where the talk that was made with capture off ends, if there is any.
	Private int64
}

// given holds the digests of a session's last event that was answered, and last text.
type given struct{ Event, Text string }

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// load returns what was saved under a name, or else the zero value.
func load[T place | given](h Hook, name string) (state T) {
	if data, err := os.ReadFile(filepath.Join(h.Dir, digest(name))); err != nil || json.Unmarshal(data, &state) != nil {
		return *new(T)
	}
	return state
}

// save is safe beside other processes: one's state is kept whole.
func save[T place | given](h Hook, name string, state T) error {
	if err := os.MkdirAll(h.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(h.Dir, "new")
	if err != nil {
		return err
	} else if err := errors.Join(json.MarshalWrite(file, state), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(h.Dir, digest(name)))
}

// markPath names a turn by what every copy of its session keeps; its ID may change.
func (h Hook) markPath(t turn) string {
	return filepath.Join(h.Dir, digest(fmt.Sprint(t.opening.Time.UnixMilli(), " ", t.opening.Text)))
}

// mark keeps a private turn from being captured out of a fork of its session.
func (h Hook) mark(t turn) error { return os.WriteFile(h.markPath(t), nil, 0o600) }

func (h Hook) marked(t turn) bool {
	_, err := os.Stat(h.markPath(t))
	return err == nil
}

// sweep removes the state of sessions that are long over.
func (h Hook) sweep() (err error) {
	if !h.Background {
		return nil
	}
	entries, _ := os.ReadDir(h.Dir) // there may be none yet
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) > keptFor {
			err = errors.Join(err, os.Remove(filepath.Join(h.Dir, entry.Name())))
		}
	}
	return err
}
