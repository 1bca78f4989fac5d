package console

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

// shownOfPerson is how many rooms and memories a person's page lists.
const shownOfPerson = 10

var errNotWhole = errors.New("that concerns the whole account, and your key is for one agent")

type peoplePage struct {
	Pairings []journal.Pairing
	People   []acquaintance
	Pager    pager
}

type acquaintance struct {
	journal.Acquaintance
	// Linked counts their other IDs.
	Linked          int64
	Admin, OptedOut bool
}

func people(v *visit) (string, any) {
	v.Section, v.Title = "People", "People"
	known, pager := v.paged(func(page journal.Page) ([]journal.Acquaintance, error) { return v.Journal.People(v.Field("q"), page) })
	p := peoplePage{Pairings: v.got(v.Journal.Pairings(time.Now())), Pager: pager}
	for _, a := range known {
		p.People = append(p.People, acquaintance{
			a, int64(len(v.got(v.Journal.Person(a.ID)).Peers) - 1), v.got(v.Gateway.Standing(a.Alias)).Role == identity.Admin, v.got(v.Journal.Wish(a.Alias)).OptedOut,
		})
	}
	return "people", p
}

func pair(v *visit) (outcome, error) {
	granted, err := v.Gateway.Pair(v.r.Context(), v.Field("code"))
	return outcome{Act: journal.Act{Deed: "admitted", Peer: granted.Peer.ID}, notice: "They are in, and can send their message again."}, err
}

type personPage struct {
	identity.Peer
	IDs      []personID
	Style    []facet
	Rooms    []place
	Memories []card
	// Erased is set once nothing but their ID is left.
	OptedOut, Erasing, Erased bool
}

// A personID is one of a person's, with the rights that go with it alone.
type personID struct {
	Peer  identity.PeerID
	Alias identity.Alias
	gateway.Standing
}

type facet struct {
	Facet        identity.Facet
	Label, Value string
}

// chosenPerson is the account's person whom a page or a form names.
func (v *visit) chosenPerson() (identity.Peer, journal.Person) {
	peer := v.got(v.Journal.PeerByID(v.number[identity.PeerID]("id")))
	person := v.got(v.Journal.Person(peer.ID))
	if slices.ContainsFunc(person.Aliases, func(a identity.Alias) bool { return a.Realm == "agent" || a.Realm == "deleted" }) {
		v.err = journal.ErrNotFound
	}
	return peer, person
}

func person(v *visit) (string, any) {
	peer, person := v.chosenPerson()
	v.Section, v.Title = "People", peer.Name
	first := journal.Page{Limit: shownOfPerson}
	p := personPage{Peer: peer, Rooms: v.dressAll(v.got(v.Journal.PlacesOf(peer.ID, first)))}
	for i, alias := range person.Aliases {
		p.IDs = append(p.IDs, personID{person.Peers[i], alias, v.got(v.Gateway.Standing(alias))})
		wish := v.got(v.Journal.Wish(alias))
		p.OptedOut, p.Erased = p.OptedOut || wish.OptedOut, !wish.Until.IsZero() && peer.Name == journal.Nameless
		p.Memories = append(p.Memories, v.cards(v.got(v.Journal.Excerpts(journal.Folder{Peer: person.Peers[i]}, first)), memoryclient.Abstract)...)
	}
	p.Style = facets(v.got(v.Journal.Style(peer.ID)))
	p.Erasing = slices.ContainsFunc(v.got(v.Journal.Petitions()), func(open journal.Petition) bool {
		return open.Kind == journal.Erase && slices.Contains(open.Peers, peer.ID)
	})
	return "person", p
}

func facets(style identity.Style) (all []facet) {
	for _, f := range identity.Facets {
		all = append(all, facet{f, capital(strings.ReplaceAll(string(f), "_", " ")), style[f]})
	}
	return all
}

// changePerson makes a change to the form's person, who is the whole account's.
func (v *visit) changePerson(deed, notice string, change func(*journal.Tx, identity.PeerID, journal.Person) error) (outcome, error) {
	peer, person := v.chosenPerson()
	if err := v.checkWhole(); err != nil {
		return outcome{}, err
	}
	return outcome{Act: journal.Act{Deed: deed, Peer: peer.ID}, notice: notice}, v.write(func(tx *journal.Tx) error { return change(tx, peer.ID, person) })
}

func setRole(v *visit) (outcome, error) {
	if v.Field("role") == "admin" {
		return v.changePerson("made an admin of", "They are an admin in chat now.", func(tx *journal.Tx, peer identity.PeerID, _ journal.Person) error {
			return tx.MakeAdmin(peer)
		})
	}
	return v.changePerson("took back the rights of", "They now have only the rights that the settings give.", func(tx *journal.Tx, peer identity.PeerID, _ journal.Person) error {
		return tx.Unpair(peer)
	})
}

func setStyle(v *visit) (outcome, error) {
	for _, f := range identity.Facets {
		if value := v.Field(string(f)); value != "" && !f.Allows(value) {
			return outcome{}, fmt.Errorf("%q is not a known %s", value, strings.ReplaceAll(string(f), "_", " "))
		}
	}
	return v.changePerson("set the style of", "Saved.", func(tx *journal.Tx, peer identity.PeerID, person journal.Person) error {
		was, err := tx.Style(peer)
		for _, f := range identity.Facets {
			// One that stays keeps the message that asked for it.
			for i := 0; i < len(person.Peers) && was[f] != v.Field(string(f)); i++ {
				err = errors.Join(err, tx.SetStyle(person.Peers[i], f, v.Field(string(f)), 0))
			}
		}
		return err
	})
}

func unlink(v *visit) (outcome, error) {
	return v.changePerson("unlinked the IDs of", "Each ID stands alone.", func(tx *journal.Tx, _ identity.PeerID, person journal.Person) error {
		_, err := tx.Unlink(person)
		return err
	})
}

func opt(v *visit) (outcome, error) {
	out, deed, notice := v.Field("opt") == "out", "opted in", "What they say from now on is stored."
	if out {
		deed, notice = "opted out", "Their messages are no longer stored."
	}
	return v.changePerson(deed, notice, func(tx *journal.Tx, _ identity.PeerID, person journal.Person) error {
		return tx.OptOut(person.Aliases, out, tx.Now)
	})
}

func erase(v *visit) (outcome, error) {
	peer, person := v.chosenPerson()
	if err := v.checkWhole(); err != nil {
		return outcome{}, err
	}
	return outcome{Act: journal.Act{Deed: "erased", Peer: peer.ID}}, v.Gateway.Erase(v.r.Context(), person)
}

// checkWhole refuses what reaches all of an account's agents to the admin of one.
func (v *visit) checkWhole() error {
	if v.err == nil && !v.Whole {
		return errNotWhole
	}
	return v.err
}

// export reveals the person's private chats, so it is on record before it begins.
func export(v *visit) {
	peer, person := v.chosenPerson()
	err := v.checkWhole()
	var held gateway.Holding
	if err == nil {
		held, err = v.Gateway.Holding(person, func(identity.Memory) bool { return true })
	}
	if err == nil {
		err = v.record(journal.Act{Deed: "exported, with private chats,", Peer: peer.ID})
	}
	if err != nil {
		v.conclude(outcome{}, err)
		return
	}
	v.w.Header().Set("Content-Type", "application/jsonl")
	v.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="person-%d.jsonl"`, peer.ID))
	out := bufio.NewWriter(v.w)
	if err := errors.Join(held.Export(out), out.Flush()); err != nil {
		v.server.Log.Warn("an export was cut short", "error", err)
		panic(http.ErrAbortHandler) // so that the browser does not take it for whole
	}
}
