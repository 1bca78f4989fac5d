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
	}
	at := load[place](h, e.Transcript)
	if at.Offset > info.Size() {
		at = place{} // it has been written afresh
	}
	if h.NoCapture {
		// This is saved first, in case the hook runs out of time.
		at.Private = info.Size()
		if err := save(h, e.Transcript, at); err != nil {
			return err
		}
	}
	batch := mcp.Capture{Session: e.Session, Agent: "Claude Code in " + e.project()}
	for t, err := range turns(ctx, file, at.Offset) {
		if err != nil {
			return err
		} else if t.open && !e.ends(t) {
			t.reply = ""
		}
		// The last turn is read again next time, since it may have gone on.
		if t.offset != at.Offset {
			at.Offset, at.Sent = t.offset, nil
		}
		if h.NoCapture || t.offset < at.Private || h.marked(t) {
			if err := h.mark(t); err != nil {
				return err
			}
			at.Private = max(at.Private, t.offset+1)
		} else if !t.inherited {
			batch.Utterances = append(batch.Utterances, h.unsent(t, &at)...)
		}
		if !t.open && len(batch.Utterances) <= mcp.MaxUtterances-2 {
			continue
		}
		if len(batch.Utterances) > 0 {
			if _, err := h.perform(ctx, mcp.CaptureOperation, batch); err != nil {
				return err
			}
		}
		batch.Utterances = nil
		if err := save(h, e.Transcript, at); err != nil {
			return err
		}
	}
	return nil
}

// unsent is what remains to be sent of the turn at a place, and moves that past it.
func (h Hook) unsent(t turn, at *place) (all []mcp.Utterance) {
	for _, u := range t.utterances() {
		most := maxWords
		if u.Part == mcp.Handover {
			most = maxHandover
		}
		// A summary retells the private turns too.
		if !slices.Contains(at.Sent, u.Part) && (u.Part != mcp.Handover || at.Private == 0) {
			u.Text = h.clean(u.Text, most)
			all, at.Sent = append(all, u), append(at.Sent, u.Part)
		}
	}
	return all
}

// ends reports whether an event shows that a turn's reply is its last word. The
// transcript may be behind the event, or ahead of it.
func (e event) ends(t turn) bool {
	bare := func(text string) string { return strings.Join(strings.Fields(text), "") }
	return e.Name == "SessionEnd" || e.Name == "Stop" && strings.HasSuffix(bare(t.reply), bare(e.LastReply))
}
