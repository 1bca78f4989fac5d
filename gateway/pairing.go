package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const (
	pairingLasts = 24 * time.Hour
	// maxPairings bounds the open requests, and so what strangers can make us store.
	maxPairings = 100
)

// ErrNoSuchPairing means that a pairing code is wrong, used or expired.
var ErrNoSuchPairing = errors.New("no open pairing request has that code")

// AdminCode is the code that makes whoever sends it in a DM the first admin. It
// is empty once there is one, and where nobody could send it.
func (g *Gateway) AdminCode() (string, error) {
	if taken, err := g.journal.HasAdmin(); taken || err != nil || len(g.config.Admins) > 0 || len(g.links) == 0 {
		return "", err
	}
	err := g.shareAdminCode(context.Background())
	return *g.adminCode.Load(), err
}

// shareAdminCode has all replicas use the first one's, since any may print it and any may be sent it.
func (g *Gateway) shareAdminCode(ctx context.Context) error {
	if g.crew == nil {
		return nil
	}
	const holder = "admin code" // apart from any channel's cursors
	var code string
	err := g.journal.Write(ctx, func(tx *journal.Tx) error {
		stored, err := tx.Cursors(holder)
		code = cmp.Or(stored[string(g.agent.ID)], *g.adminCode.Load())
		return errors.Join(err, tx.SetCursor(holder, string(g.agent.ID), code))
	})
	if err == nil {
		g.adminCode.Store(&code)
	}
	return err
}

func (g *Gateway) isAdminCode(text string) bool {
	const longest = 40
	if len(text) > longest {
		return false
	}
	code := strings.ToUpper(strings.TrimSpace(strings.TrimPrefix(text, "/start ")))
	return len(g.config.Admins) == 0 && subtle.ConstantTimeCompare([]byte(code), []byte(*g.adminCode.Load())) == 1
}

func (in *intake) claimAdmin(a *arrival) (string, error) {
	if taken, err := in.tx.HasAdmin(); taken || err != nil {
		return "That code has been used.", err
	}
	in.after(func() { in.log.Info("the admin code was used", "admin", a.From.Alias) })
	return "You are now this bot's admin. Add me to a group, or just ask.", in.tx.MakeAdmin(a.room.With)
}

// offerPairing refuses a stranger's DM, and tells them once how to be admitted.
func (in *intake) offerPairing(a *arrival) error {
	const what = "refused a DM from someone who is not admitted"
	fix := fmt.Sprintf("add %q to the channel's allow_from", a.From.Alias.ID)
	open, err := in.tx.Pairings(in.tx.Now)
	if err != nil {
		return err
	}
	if in.traits.IgnoresStrangers || a.From.Bot || a.Passive || in.mode(a.Room) == configs.Silent || len(open) >= maxPairings ||
		slices.ContainsFunc(open, func(p journal.Pairing) bool { return p.Alias == a.From.Alias && p.Channel == in.id }) {
		in.refuse(a.From.Alias, what, fix)
		return nil
	}
	request := journal.Pairing{Code: rand.Text()[:8], Channel: in.id, Expires: in.tx.Now.Add(pairingLasts)}
	if request.Peer, err = in.tx.Meet(sighting(a.From)); err != nil {
		return err
	}
	if a.room, err = in.describe(a.Room, request.Peer.ID); err != nil {
		return err
	}
	request.Room = a.room.ID
	in.refuse(a.From.Alias, what, fix+", or run: vikingbot pair "+request.Code)
	_, err = in.answer(a, journal.Reply{Kind: identity.Notice, Text: fmt.Sprintf("I don't know you yet, so I have not kept your message. To be let in, ask an admin to send me `%spair %s` within a day.", in.prefix(), request.Code)})
	return errors.Join(err, in.tx.RequestPairing(request))
}

// grant admits the holder of a pairing code.
func grant(tx *journal.Tx, code string) (journal.Pairing, error) {
	open, err := tx.Pairings(tx.Now)
	if err != nil {
		return journal.Pairing{}, err
	}
	i := slices.IndexFunc(open, func(p journal.Pairing) bool { return strings.EqualFold(p.Code, strings.TrimSpace(code)) })
	if i < 0 {
		return journal.Pairing{}, ErrNoSuchPairing
	}
	return open[i], tx.GrantPairing(open[i])
}

// Pair admits the holder of a pairing code, on the operator's word.
func (g *Gateway) Pair(ctx context.Context, code string) (granted journal.Pairing, err error) {
	err = g.journal.Write(ctx, func(tx *journal.Tx) error {
		granted, err = grant(tx, code)
		return err
	})
	return granted, err
}

func (in *intake) pair(a *arrival) (string, error) {
	if role, err := in.role(a.From); role != identity.Admin || err != nil {
		return "Only an admin can let someone in.", err
	}
	granted, err := grant(in.tx, a.argument)
	if errors.Is(err, ErrNoSuchPairing) {
		return "No open request has that code.", nil
	} else if err != nil {
		return "", err
	}
	_, err = in.queue(journal.Turn{
		Conversation: identity.Conversation{Room: granted.Room}, Channel: granted.Channel, Request: journal.Request{Asker: granted.Alias},
		Reply: journal.Reply{Text: "You are in. Please send your message again.", Kind: identity.Notice},
	})
	return "Admitted `" + granted.Alias.String() + "`.", err
}
