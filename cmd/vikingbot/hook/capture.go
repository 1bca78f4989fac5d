package hook

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"vikingbot/gateway/mcp"
)

// capture sends what the transcript has gained. Its place moves on only past
// what has been stored, so a later hook makes up for one that fails.
func (h Hook) capture(ctx context.Context, e event) error {
	file, err := os.Open(e.Transcript)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // a session that is not saved
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	} else if h.NoCapture {
		return save(h, e.Transcript, place{Offset: info.Size()})
	}
	at := load[place](h, e.Transcript)
	if at.Offset > info.Size() {
		at = place{} // it has been written afresh
	}
	batch := mcp.Capture{Session: e.Session, Agent: "Claude Code in " + e.project()}
	sent := at.Sent
	// flush stores the batch, whose last turn starts at an offset.
	flush := func(offset int64) error {
		if len(batch.Utterances) > 0 {
			if _, err := h.perform(ctx, mcp.CaptureOperation, batch); err != nil {
				return err
			}
		}
		batch.Utterances = nil
		return save(h, e.Transcript, place{offset, sent})
	}
	for t, err := range turns(ctx, file, at.Offset) {
		if err != nil {
			return err
		} else if t.open && !e.ends(t) {
			t.reply = ""
		}
		// The last turn is read again next time, since it may have gone on.
		if t.offset != at.Offset {
			sent = nil
		}
		for _, u := range t.utterances() {
			if slices.Contains(sent, u.Part) {
				continue
			}
			most := maxWords
			if u.Part == mcp.Handover {
				most = maxHandover
			}
			u.Text, sent = h.clean(u.Text, most), append(sent, u.Part)
			batch.Utterances = append(batch.Utterances, u)
		}
		if t.open || len(batch.Utterances) > mcp.MaxUtterances-2 {
			if err := flush(t.offset); err != nil {
				return err
			}
		}
	}
	return nil
}

// ends reports whether an event shows that a turn's reply is its last word. The
// transcript may be behind the event, or ahead of it.
func (e event) ends(t turn) bool {
	bare := func(text string) string { return strings.Join(strings.Fields(text), "") }
	return e.Name == "SessionEnd" || e.Name == "Stop" && strings.HasSuffix(bare(t.reply), bare(e.LastReply))
}
