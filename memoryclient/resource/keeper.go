package resource

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
	"vikingbot/memoryclient/local"
)

// What one room may hold before chat can add no more to it.
const (
	MaxRoomDocuments = 200
	MaxRoomChars     = 5_000_000
)

// ErrRoomFull means that a document would take its room past those bounds.
var ErrRoomFull = fmt.Errorf("a room keeps at most %d documents and %d characters; forget some first", MaxRoomDocuments, MaxRoomChars)

// A Keeper puts documents in a library. It is safe for concurrent use.
type Keeper struct {
	Journal *journal.Journal
	Library *local.Library

	// mu is held from reading a catalogue until what follows from it is stored.
	mu sync.Mutex
}

// Keep stores a document from chat in the turn's room. sources are the other
// rooms that went into it.
func (k *Keeper) Keep(ctx context.Context, turn identity.Turn, d Document, sources []identity.RoomID) (identity.Memory, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	held, err := readCatalogue(k.Journal, turn.Room().ID)
	if err != nil {
		return identity.Memory{}, err
	}
	m, err := held.place(d)
	if err != nil {
		return m, err
	}
	if held[m.Name] = m; held.overfull() {
		return m, ErrRoomFull
	}
	return k.Library.Add(ctx, turn, m.Name, m.Text, sources)
}

// overfull reports whether a room's documents are past its bounds.
func (c catalogue) overfull() bool {
	chars := 0
	for _, m := range c {
		chars += utf8.RuneCountInString(m.Text)
	}
	return len(c) > MaxRoomDocuments || chars > MaxRoomChars
}

// Share gives the document at a URI, or all in that folder, a new audience, and
// returns them. from is the room that holds them, or zero for the only one that
// does. Documents that are already shared count as a room.
func (k *Keeper) Share(ctx context.Context, uri string, from identity.Room, sharing identity.Sharing) (shared []identity.Memory, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	found, err := k.find(local.ResourceName(strings.TrimPrefix(strings.TrimSpace(uri), "resources/")), from)
	if err != nil {
		return nil, err
	}
	others, err := readCatalogue(k.Journal, 0)
	if err != nil {
		return nil, err
	}
	for _, m := range found {
		if other, taken := others[m.Name]; taken && other.Text != m.Text {
			return nil, fmt.Errorf("a different document is already shared as %s; forget that one first", memoryclient.URI(m))
		}
	}
	for _, m := range found {
		stored, err := k.Library.Share(ctx, m.Name, m.Text, sharing)
		if err == nil && m.Room != 0 {
			err = k.drop(ctx, m)
		}
		if err != nil {
			return shared, err
		}
		shared = append(shared, stored)
	}
	return shared, nil
}

func (k *Keeper) drop(ctx context.Context, m identity.Memory) error {
	return k.Journal.Write(ctx, func(tx *journal.Tx) error { return tx.Drop(m) })
}

func (k *Keeper) find(name string, from identity.Room) (found []identity.Memory, err error) {
	rooms := []journal.Listing{{Room: from}}
	if from.ID == 0 {
		all, err := k.Journal.Rooms("")
		if err != nil {
			return nil, err
		}
		rooms = append(rooms, all...)
	}
	var holders []string
	for _, room := range rooms {
		held, err := readCatalogue(k.Journal, room.ID)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(held, func(other string, _ identity.Memory) bool { return !under(other, name) })
		if len(held) > 0 && room.ID == 0 {
			holders = append(holders, "the shared documents")
		} else if len(held) > 0 {
			holders = append(holders, room.Alias.String())
		}
		for _, name := range slices.Sorted(maps.Keys(held)) {
			found = append(found, held[name])
		}
	}
	if len(holders) == 0 {
		return nil, errors.New("there is no such document")
	} else if len(holders) > 1 {
		return nil, fmt.Errorf("that name is in %s; choose with --room", strings.Join(holders, " and "))
	}
	return found, nil
}
