package replica

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"log/slog"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"vikingbot/internal/database"
	"vikingbot/internal/journal"
	"vikingbot/internal/redislink"
)

// No clocks are compared. A replica removes another once it has itself made
// deposeAfter beats in which the other made none, so an outage of the database
// deposes nobody. Each trusts its leases for less long than that can take.
const (
	beatEvery   = 500 * time.Millisecond
	deposeAfter = 10
	sureFor     = 8
	// doubtAfter is how many missed beats keep work from being passed to a replica.
	doubtAfter = 3
	// believeAfter is how many beats of a replica must be seen before its notes
	// are believed. It may be dead, or back from a silence and yet to mend them.
	believeAfter = 2
)

// Options are a Crew's parts.
type Options struct {
	DB *database.DB
	// Redis may be nil.
	Redis *redislink.Link
	// Folder is the same for replicas that share a data folder.
	Folder string
	// Guest is set for a process that serves only its own callers, such as a
	// terminal's. It leads nothing while any other replica can.
	Guest bool
	// Beat, if set, replaces the half second that all waits are multiples of.
	// It must be the same on every replica.
	Beat time.Duration
	Log  *slog.Logger
}

// A Crew is the replicas on one database, as one of them sees them.
type Crew struct {
	Options
	roll    journal.Roll
	address Address
	own     alone
	topics  sync.Map

	mu sync.Mutex
	// mates are all replicas as of the latest beat, with this one.
	mates     []mate
	sureUntil time.Time
	// changed is closed, and replaced, when a lease may have come free.
	changed chan struct{}
}

type mate struct {
	journal.Replica
	// missed counts our beats since its latest, and seen its own since either was in doubt.
	missed, seen int
}

var _ Leases = (*Crew)(nil)

// New returns a crew that this process is not yet part of. It does no I/O.
func New(o Options) *Crew {
	o.Beat = cmp.Or(o.Beat, beatEvery)
	return &Crew{Options: o, roll: journal.RollOf(o.DB), address: Address(rand.Text()[:16]), changed: make(chan struct{})}
}

// Self is this process's address.
func (c *Crew) Self() Address { return c.address }

// Serve implements Leases. It keeps the leases until work has returned.
func (c *Crew) Serve(ctx context.Context, work func(context.Context) error) error {
	listening, stop := context.WithCancel(context.WithoutCancel(ctx))
	var listener sync.WaitGroup
	defer listener.Wait()
	defer stop()
	if c.Redis != nil {
		listener.Go(func() { c.listen(listening) })
	}
	for {
		deposed, err := c.serveTerm(ctx, work)
		if !deposed || ctx.Err() != nil {
			return err
		}
		c.Log.Warn(ErrDeposed.Error() + "; joining again")
	}
}

func (c *Crew) serveTerm(ctx context.Context, work func(context.Context) error) (deposed bool, err error) {
	self := journal.Replica{ID: rand.Text(), Address: string(c.address), Folder: c.Folder, Open: !c.Guest}
	self.Host, _ = os.Hostname() // it is only shown
	for err = c.roll.Join(ctx, self); err != nil; err = c.roll.Join(ctx, self) {
		if !sleep(ctx, c.Beat) {
			return false, nil
		} else if !database.Passing(err) {
			return false, err
		}
	}
	term, end := context.WithCancelCause(database.Fenced(ctx, self.ID))
	defer end(nil)
	beating, stop := context.WithCancel(context.WithoutCancel(ctx))
	var beats sync.WaitGroup
	beat := func() {
		if self.Open = !c.Guest && ctx.Err() == nil; !c.beat(beating, self, &beats) {
			end(ErrDeposed)
		}
	}
	beat()
	beats.Go(func() {
		for sleep(beating, c.Beat) {
			beat()
		}
	})
	err = work(term)
	stop()
	beats.Wait()
	c.see(nil, time.Time{})
	c.own.releaseAll()
	// If this fails, the others remove it in a few seconds.
	_, _ = c.roll.Remove(context.WithoutCancel(ctx), journal.Replica{ID: self.ID, Beats: math.MaxInt64})
	c.TellAll(freed, nil)
	return errors.Is(context.Cause(term), ErrDeposed), err
}

// beat renews this replica's leases, and has the silent removed. It reports
// false if this one has been.
func (c *Crew) beat(ctx context.Context, self journal.Replica, removals *sync.WaitGroup) bool {
	began := time.Now()
	all, err := c.roll.Beat(self)
	if err != nil {
		return true
	} else if !slices.ContainsFunc(all, func(r journal.Replica) bool { return r.ID == self.ID }) {
		c.see(nil, time.Time{})
		return false
	}
	known, sure, mates := c.known(), c.Sure(), make([]mate, len(all))
	for i, r := range all {
		mates[i].Replica = r
		was := slices.IndexFunc(known, func(m mate) bool { return m.ID == r.ID })
		if was >= 0 && sure && known[was].missed < doubtAfter {
			if mates[i].seen = known[was].seen; known[was].Beats != r.Beats {
				mates[i].seen++
			}
		}
		switch {
		case was >= 0 && known[was].Beats == r.Beats:
			mates[i].missed = known[was].missed + 1
		case was < 0 && r.Folder != self.Folder:
			c.Log.Warn("another replica has a data folder of its own, so a conversation's files will come and go, and erasing will miss some",
				"host", r.Host, "fix", "mount one shared volume at storage.workspace on every replica")
		}
		if missed := mates[i].missed; missed >= deposeAfter && missed%2 == 0 {
			removals.Go(func() { c.depose(ctx, r) })
		}
	}
	c.see(mates, began.Add(sureFor*c.Beat))
	return true
}

func (c *Crew) depose(ctx context.Context, silent journal.Replica) {
	if removed, err := c.roll.Remove(ctx, silent); removed && err == nil { // or else a later beat tries again
		c.Log.Warn("a replica has gone silent; taking over its work", "host", silent.Host)
		c.signal()
	}
}

func (c *Crew) known() []mate {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.mates
}

func (c *Crew) see(mates []mate, sureUntil time.Time) {
	c.mu.Lock()
	same := time.Now().Before(c.sureUntil) && slices.EqualFunc(c.mates, mates, func(a, b mate) bool { return a.ID == b.ID })
	c.mates, c.sureUntil = mates, sureUntil
	c.mu.Unlock()
	if !same {
		c.signal()
	}
}

func (c *Crew) signal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.changed = make(chan struct{})
}

// Changed is closed when a lease may have come free.
func (c *Crew) Changed() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changed
}

// Sure implements Leases.
func (c *Crew) Sure() bool { return c.sureness() > 0 }

func (c *Crew) sureness() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Until(c.sureUntil)
}

// Choose picks the replica that should do the work on key. Replicas mostly agree
// on it, and one's coming or going moves only its own share.
func (c *Crew) Choose(key string) Address {
	chosen, highest := c.address, [sha256.Size]byte{}
	for _, m := range c.known() {
		if rank := sha256.Sum256([]byte(m.Address + key)); m.Open && m.missed < doubtAfter && bytes.Compare(rank[:], highest[:]) > 0 {
			chosen, highest = Address(m.Address), rank
		}
	}
	return chosen
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
