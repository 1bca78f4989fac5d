package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vikingbot/channels/markup"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const (
	linkCodeLasts = 10 * time.Minute
	// linkCodeLength gives 60 bits.
	linkCodeLength = 12
	noSuchLink     = "That code is wrong, used or expired, or is not for this account. Start again with `/link`."
)

// linkAccounts takes one of three steps. The first account gets a code, the
// second trades it for another, and the first sends that back. So whoever is
// talked into sending one message, or into telling one code, gives nothing away.
func (in *intake) linkAccounts(a *arrival) (string, error) {
	next := newLinkOffer(in.tx, a.speaker.ID, 0)
	if a.argument == "" {
		return in.tell(a, in.typed("From your other account, send me `/link "+next.Code+"` in private, within 10 minutes. "+
			"For a coding agent, give the code to `vikingbot mcp link`. Give it to nobody else: linked accounts read each other's private chats with me."), in.tx.OfferLink(next))
	}
	offer, err := in.tx.TakeLinkOffer(linkCodeIn(a.argument))
	switch {
	case err != nil:
		return in.typed(noSuchLink), journal.IgnoreMissing(err)
	case offer.Second == 0 && offer.First != a.speaker.ID:
		next.First, next.Second = offer.First, a.speaker.ID
		other, err := in.introduce(offer.First)
		return in.tell(a, fmt.Sprintf("Nothing is linked yet. If %s is you, send me `%slink %s` from there within 10 minutes. "+
			"If anyone asked you to do this, stop and give them nothing: with this code they could read all that you can.", other, in.prefix(), next.Code),
			errors.Join(err, in.tx.OfferLink(next)))
	case offer.Second != 0 && offer.First == a.speaker.ID:
		other, err := in.introduce(offer.Second)
		return "This account is now linked with " + other + in.typed(". `/unlink` undoes that."),
			errors.Join(err, in.tx.Link(offer.First, offer.Second), in.tellLinked(offer))
	}
	return in.typed(noSuchLink), nil
}

func newLinkOffer(tx *journal.Tx, first, second identity.PeerID) journal.LinkOffer {
	return journal.LinkOffer{First: first, Second: second, Code: rand.Text()[:linkCodeLength], Expires: tx.Now.Add(linkCodeLasts)}
}

// linkCodeIn is a code as it is stored, however it was pasted.
func linkCodeIn(text string) string {
	text = strings.Trim(text, "`. \t\r\n")
	return strings.ToUpper(text[strings.LastIndexByte(text, ' ')+1:])
}

// tell answers with a notice whose text is not kept once it is sent.
func (in *intake) tell(a *arrival, notice string, err error) (string, error) {
	if err == nil {
		_, err = in.answer(a, journal.Reply{Text: notice, Kind: identity.Notice, Given: []identity.MessageID{a.id}})
	}
	return "", err
}

// introduce names a peer by its ID, which unlike a name cannot be borrowed.
func (in *intake) introduce(peer identity.PeerID) (string, error) {
	alias, err := in.tx.Alias(peer)
	return markup.Literal(alias.String()), err
}

// tellLinked lets the second account know, in its latest DM.
func (in *intake) tellLinked(offer journal.LinkOffer) error {
	dms, err := in.tx.DMs(offer.Second, 1)
	if err != nil || len(dms) == 0 {
		return err
	}
	l := in.g.link(dms[0].Channel)
	if l == nil || l.traits.Letters {
		return nil
	}
	other, err := in.introduce(offer.First)
	alias, aliasErr := in.tx.Alias(offer.Second)
	_, queueErr := in.queue(journal.Turn{
		Conversation: identity.Conversation{Room: dms[0].ID}, Channel: l.id, Request: journal.Request{Asker: alias},
		Reply: journal.Reply{Text: "This account is now linked with " + other + l.typed(". If that is not you, send `/unlink` at once."), Kind: identity.Notice},
	})
	return errors.Join(err, aliasErr, queueErr)
}

func (in *intake) unlink(a *arrival) (string, error) {
	person, err := in.tx.Person(a.speaker.ID)
	if err != nil {
		return "", err
	}
	changed, err := in.tx.Unlink(person)
	in.after(func() {
		if err := in.g.uncache(context.Background(), changed...); err != nil {
			in.log.Warn("could not empty the caches after unlinking; they are not read again", "error", err)
		}
	})
	if !slices.ContainsFunc(person.Peers, func(p identity.PeerID) bool { return p != a.speaker.ID }) {
		return "This account is not linked with another.", err
	}
	return "Your accounts are apart again, and none reads another's private chats.", err
}
