package gateway

import (
	"context"
	"fmt"

	"vikingbot/identity"
	"vikingbot/internal/journal"
)

// AnswerLink takes the second of the three steps of linking, for a peer that
// calls with a key. It returns what to do next, or why not.
//
// A coding agent may be talked into anything. So a key can neither begin a link
// nor complete one, and once it is linked it can bring in nobody else.
func (g *Gateway) AnswerLink(ctx context.Context, peer identity.PeerID, code string) (next, refusal string, err error) {
	err = g.journal.Write(ctx, func(tx *journal.Tx) error {
		next, refusal = "", "this key is linked already; further accounts are linked from chat, where `/unlink` also parts them"
		if person, err := tx.Person(peer); err != nil || len(person.Peers) > 1 {
			return err
		}
		refusal = "that code is wrong, used or expired; send `/link` to the bot in a DM for a new one"
		offer, err := tx.TakeLinkOffer(linkCodeIn(code))
		if err != nil || offer.Second != 0 || offer.First == peer {
			return journal.IgnoreMissing(err)
		}
		other, err := tx.Alias(offer.First)
		if err != nil {
			return err
		}
		answer := newLinkOffer(tx, offer.First, peer)
		next, refusal = fmt.Sprintf("Nothing is linked yet. If %s is you, send the bot `/link %s` (on Slack, `!link`) in that DM within 10 minutes. "+
			"Give this code to nobody else: linked accounts read each other's chats and notes.", other, answer.Code), ""
		return tx.OfferLink(answer)
	})
	if err != nil {
		return "", "", err
	}
	return next, refusal, nil
}
