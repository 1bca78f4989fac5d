package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/secret"
	"vikingbot/memoryclient"
)

const maxNoteChars, maxAbstractChars = 20_000, 300

// A note is a memory that its owner's coding agent wrote. It cites no message,
// so nothing of it is left once it is forgotten.
type note struct {
	Text string              `json:"text"`
	Name string              `json:"name"`
	Type identity.MemoryType `json:"type"`
}

func (d *desk) store(ctx context.Context, n note) (string, error) {
	m, err := n.memory(d.turn)
	if err = cmp.Or(d.failed(d.MayKeep()), err); err != nil {
		return "", err
	}
	var did, uri string
	err = d.Journal.Write(ctx, func(tx *journal.Tx) error {
		earlier, err := tx.Namesake(m)
		if err == nil && earlier.Abstract == m.Abstract && earlier.Text == m.Text {
			did, uri = "Already stored", memoryclient.Address(earlier)
			return nil
		} else if journal.IgnoreMissing(err) != nil {
			return err
		}
		did, uri = "Stored", memoryclient.Address(m)
		id, err := tx.Remember(m)
		if earlier.ID == 0 || err != nil {
			return err
		}
		did = "Replaced the earlier note, and stored"
		return tx.Supersede(earlier, id)
	})
	if strings.Count(m.Abstract+m.Text, secret.Mark) > strings.Count(n.Text, secret.Mark) {
		did += ", without what looked like a credential,"
	}
	return did + " as " + uri, d.failed(err)
}

func (n note) memory(turn identity.Turn) (identity.Memory, error) {
	m := identity.Memory{Agent: turn.Agent(), Room: turn.Room().ID, Peer: turn.Speaker(), Type: cmp.Or(n.Type, identity.Entity), Time: time.Now()}
	text := strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "", "\ufeff", "").Replace(n.Text))
	if text == "" || utf8.RuneCountInString(text) > maxNoteChars || len(n.Name) > maxNoteChars {
		return m, fmt.Errorf(`"text" must have from 1 to %d characters`, maxNoteChars)
	} else if !slices.Contains([]identity.MemoryType{identity.Entity, identity.Event, identity.Preference, identity.Profile}, m.Type) {
		return m, errors.New(`"type" must be entity, event, preference or profile`)
	}
	text = secret.Redact(text)
	if m.Abstract, m.Text, _ = strings.Cut(text, "\n"); utf8.RuneCountInString(m.Abstract) > maxAbstractChars {
		m.Abstract, m.Text = fmt.Sprintf("%.*s…", maxAbstractChars, m.Abstract), text
	}
	// Only a name that was chosen replaces another note.
	if m.Name = fmt.Sprintf("%.40s-%.3x", memoryclient.Slug(m.Abstract), sha256.Sum256([]byte(text))); strings.TrimSpace(n.Name) != "" {
		m.Name = memoryclient.Slug(strings.TrimSuffix(secret.Redact(n.Name), ".md"))
	}
	return m, nil
}
