package gateway

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/scratch"
)

const (
	confirmWithin = 10 * time.Minute
	// erasePatience is how long an erasure waits for a running turn before it stops it.
	erasePatience = 2 * time.Minute

	eraseWarning = "This erases for good, on all your linked accounts: your messages and files, our private chats, your memories, style and reminders, " +
		"and my replies and files that drew on any of it. To go on, send `/erase confirm` here within 10 minutes."
	erasedNotice = "It is erased. The chat platform's own copies remain, and so do other people's messages that quote you. " +
		"I keep what you say from now on, unless you have opted out."
)

func (in *intake) erase(a *arrival) (string, error) {
	warned := journal.Manner(fmt.Sprint("warned of erasing ", a.speaker.ID))
	ready, err := in.tx.Holds(a.room.ID, warned, in.tx.Now)
	if !ready || !strings.EqualFold(a.argument, "confirm") || err != nil {
		return in.typed(eraseWarning), errors.Join(err, in.tx.Hold(a.room.ID, warned, in.tx.Now.Add(confirmWithin)))
	}
	person, err := in.tx.Person(a.speaker.ID)
	if err = errors.Join(err, in.tx.Hold(a.room.ID, warned, in.tx.Now), in.tx.Withhold(person.Aliases, in.said(a))); err != nil {
		return "", err
	}
	return in.petition(a, journal.Erase)
}

// Erase stores the operator's petition to erase a person, who may have aliases
// that no peer has yet. The running gateway carries it out, or else Fulfil.
func (g *Gateway) Erase(ctx context.Context, person journal.Person) error {
	return g.journal.Write(ctx, func(tx *journal.Tx) error {
		return errors.Join(tx.Withhold(person.Aliases, tx.Now), tx.Petition(journal.Petition{Kind: journal.Erase, Peers: person.Peers}))
	})
}

// erase carries out an erasure, or goes on with one that was cut short.
func (g *Gateway) erase(ctx context.Context, p journal.Petition, patience time.Duration) error {
	rooms, err := g.journal.RoomsOf(p.Peers...)
	if err == nil {
		err = g.journal.EraseOwn(ctx, p)
	}
	overdue := map[journal.TurnID]bool{}
	for more := true; more && err == nil; {
		if patience > 0 {
			err = g.outlast(ctx, patience, overdue)
		}
		if err == nil {
			more, err = g.journal.EraseDerived(ctx, p, g.erased)
		}
	}
	if err == nil {
		err = g.eraseFiles(p)
	}
	if err != nil {
		return err
	}
	reached, err := g.journal.PurgedRooms(p)
	for _, room := range rooms {
		if reached = append(reached, room.ID); slices.Contains(p.Peers, room.With) && g.forgetRoom != nil {
			err = errors.Join(err, g.forgetRoom(room.ID))
		}
	}
	slices.Sort(reached)
	if err = errors.Join(err, g.uncache(ctx, slices.Compact(reached)...), g.eraseTerminalHistory(p.Peers)); err != nil {
		return err
	}
	scratch.Sweep(g.config.DataDir)
	return g.journal.ScrubNow(ctx)
}

// eraseFiles removes from the workspaces what the turns that an erasure has reached wrote.
func (g *Gateway) eraseFiles(p journal.Petition) error {
	erased, err := g.journal.Erased(p)
	if err != nil || g.unwrite == nil {
		return err
	}
	return g.unwrite(erased)
}

// erased tells the agent of a turn that an erasure has stopped it.
func (g *Gateway) erased(t journal.Turn) {
	if owner := g.colleague(t.Agent); owner != nil {
		owner.interrupt(t)
		owner.lanes.wake(t.Queue())
	}
}

// outlast waits for the turns that are under way, since what they were given is
// known only once they end. After patience it stops those that still think, and
// adds all that are left to overdue, which it never waits for again.
func (g *Gateway) outlast(ctx context.Context, patience time.Duration, overdue map[journal.TurnID]bool) error {
	left, err := g.journal.UnderWay()
	for deadline := time.Now().Add(patience); err == nil && time.Now().Before(deadline); {
		var still []journal.TurnID
		still, err = g.journal.UnderWay()
		if left = slices.DeleteFunc(left, func(id journal.TurnID) bool { return overdue[id] || !slices.Contains(still, id) }); len(left) == 0 {
			return err
		} else if !sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
	for i := 0; i < len(left) && err == nil; i++ {
		overdue[left[i]] = true
		var t journal.Turn
		if t, err = g.journal.Turn(left[i]); err == nil && t.State == journal.Waiting {
			t.State, t.Trace.Note = journal.Stopped, "it may have drawn on something that was erased"
			err = g.journal.Write(ctx, func(tx *journal.Tx) error { return tx.End(t) })
			g.erased(t)
		}
	}
	return journal.IgnoreMissing(err)
}

// eraseTerminalHistory removes what `vikingbot chat` keeps for its arrow keys,
// if one of peers could have typed there. The file does not say who did.
func (g *Gateway) eraseTerminalHistory(peers []identity.PeerID) error {
	for _, peer := range peers {
		alias, err := g.journal.Alias(peer)
		if err == nil && alias.Realm == Users && g.config.DataDir != "" {
			err = os.Remove(g.config.ChatHistory())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
