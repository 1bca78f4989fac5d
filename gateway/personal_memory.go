package gateway

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

const noSuchMemory = "You have no memory with that number. `/memory` lists yours."

// ownMemory finds one of the speaker's memories by its number, as it was typed.
// Another's is as missing as one that never was.
func (in *intake) ownMemory(a *arrival, number string) (identity.Memory, error) {
	id, _ := strconv.ParseInt(strings.Trim(number, "#.:[]"), 10, 64)
	found, err := in.tx.Memories([]identity.MemoryID{identity.MemoryID(id)})
	person, personErr := in.tx.Person(a.speaker.ID)
	if err = errors.Join(err, personErr); err != nil {
		return identity.Memory{}, err
	} else if len(found) == 0 || found[0].SupersededBy != 0 || !slices.Contains(person.Peers, found[0].Peer.ID) {
		return identity.Memory{}, journal.ErrNotFound
	}
	return found[0], nil
}

func (in *intake) forgetMemory(a *arrival) (string, error) {
	m, err := in.ownMemory(a, a.argument)
	if err != nil {
		return in.typed(noSuchMemory), journal.IgnoreMissing(err)
	}
	return "Forgotten, and I will not conclude it again. The messages that it came from are still stored.", in.tx.Forget(m)
}

// cutWord parts a text at its first space of any kind.
func cutWord(text string) (first, rest string) {
	if words := strings.Fields(text); len(words) > 0 {
		return words[0], strings.Join(words[1:], " ")
	}
	return "", ""
}

// correct keeps the correction in the DM. Where the old memory was learnt, it
// only stops holding.
func (in *intake) correct(a *arrival) (string, error) {
	const longest = 300
	number, words := cutWord(a.argument)
	old, err := in.ownMemory(a, number)
	switch {
	case words == "":
		return in.typed("Give the memory's number from `/memory`, and then what is true, such as `/correct 12 I work in Lisbon`."), journal.IgnoreMissing(err)
	case err != nil || old.Type == identity.Resource:
		return in.typed(noSuchMemory), journal.IgnoreMissing(err)
	}
	m := identity.Memory{
		Agent: in.g.agent.ID, Type: old.Type, Name: memoryclient.Slug(words), Abstract: memoryclient.Clip(words, longest),
		Room: a.room.ID, Peer: a.speaker, Cites: []identity.MessageID{a.id}, Time: a.Time,
	}
	if m.Abstract != words {
		m.Text = words
	}
	id, err := in.tx.Correct(old, m)
	return fmt.Sprintf("Corrected. The old memory no longer holds anywhere. The new one is number %d, and stays between us.", id), err
}

func (in *intake) style(a *arrival) (string, error) {
	name, value := cutWord(a.argument)
	facet := identity.Facet(strings.ToLower(strings.TrimSuffix(name, ":")))
	if i := slices.IndexFunc(facet.Values(), func(v string) bool { return strings.EqualFold(v, value) }); i >= 0 {
		value = facet.Values()[i]
	}
	text := "How I answer you, here and in groups:\n"
	if slices.Contains(identity.Facets, facet) && (facet.Allows(value) || strings.EqualFold(value, "off")) {
		person, err := in.tx.Person(a.speaker.ID)
		for _, peer := range person.Peers {
			err = errors.Join(err, in.tx.SetStyle(peer, facet, value, 0))
		}
		if err != nil {
			return "", err
		}
	} else if name != "" {
		text = "That is not on the list, so nothing has changed.\n"
	}
	style, err := in.tx.Style(a.speaker.ID)
	for _, facet := range identity.Facets {
		values := strings.Join(facet.Values(), ", ")
		if facet == identity.TimeZone {
			values = "such as Asia/Tokyo"
		}
		if text += "\n- `" + string(facet) + "`"; style[facet] != "" {
			text += " is **" + style[facet] + "**"
		}
		text += " (" + values + ")"
	}
	return in.typed(text + "\n\nSet one like `/style length brief`, or clear it like `/style length off`."), err
}
