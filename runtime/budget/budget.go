// Package budget holds model calls to a day's tokens.
package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"vikingbot/configs"
	"vikingbot/internal/journal"
	"vikingbot/runtime/llm"
)

// ErrSpent means that a call would pass a limit. The others say which.
var (
	ErrSpent           = errors.New("the day's tokens are spent")
	ErrAccountSpent    = fmt.Errorf("%w (bot.budget.daily_tokens)", ErrSpent)
	ErrRoomSpent       = fmt.Errorf("%w (bot.budget.daily_tokens_per_room)", ErrSpent)
	ErrPersonSpent     = fmt.Errorf("%w (bot.budget.daily_tokens_per_person)", ErrSpent)
	errBackgroundSpent = fmt.Errorf("%w (background work takes at most half)", ErrSpent)
)

// A Meter refuses a call whose prompt would pass a limit, counting the calls
// in flight. So a limit is passed by no more than their answers. It is safe for
// concurrent use.
type Meter struct {
	journal *journal.Journal
	limits  configs.Budget
	zone    *time.Location

	// reserving keeps a call that is about to be refused from counting against another.
	reserving sync.Mutex

	mu sync.Mutex
	// unsettled are the tokens of open tabs.
	unsettled map[journal.Purse]int64
	// share is nil unless there are other replicas.
	share func(purse string, own int64) (others int64)
}

// NewMeter returns a meter whose days end at midnight in zone.
func NewMeter(j *journal.Journal, limits configs.Budget, zone *time.Location) *Meter {
	return &Meter{journal: j, limits: limits, zone: zone, unsettled: map[journal.Purse]int64{}}
}

// ShareWith has the meter count other replicas' open tabs too. share posts this
// one's tokens in a purse, and returns theirs. It is for before the first tab.
func (m *Meter) ShareWith(share func(purse string, own int64) (others int64)) { m.share = share }

// Today is now, in the zone of the meter's days.
func (m *Meter) Today() time.Time { return time.Now().In(m.zone) }

// limit is what a spender may bring a purse to, or zero for anything. Background
// work stops at half, which keeps the rest for people who ask.
func (m *Meter) limit(s journal.Spender, purse journal.Purse) (tokens int64, exceeded error) {
	switch purse.Kind {
	case journal.AccountPurse:
		if tokens, exceeded = m.limits.Account, ErrAccountSpent; s.Background {
			exceeded = errBackgroundSpent
		}
	case journal.RoomPurse:
		tokens, exceeded = m.limits.Room, ErrRoomSpent
	case journal.PersonPurse:
		tokens, exceeded = m.limits.Person, ErrPersonSpent
	}
	if s.Background {
		tokens = (tokens + 1) / 2
	}
	return tokens, exceeded
}

// Allows reports whether any of a spender's tokens are left, for work that
// another program does and whose cost is known only afterwards.
func (m *Meter) Allows(s journal.Spender) bool {
	tab := m.Open(s)
	defer tab.Close()
	return tab.reserve(1) == nil
}

// Spare reports whether so little of the day is spent that work which can wait
// may go on: a fifth of what the spender may reach, in each of its purses.
func (m *Meter) Spare(s journal.Spender) bool {
	for _, purse := range s.Purses() {
		if limit, _ := m.limit(s, purse); limit > 0 {
			if spent, err := m.journal.Spent(m.Today(), purse); err != nil || spent*5 >= limit {
				return false
			}
		}
	}
	return true
}

// A Tab is the spending of one piece of work. It is for one goroutine.
type Tab struct {
	meter   *Meter
	spender journal.Spender
	held    int64
	// Usage is what its calls have cost.
	Usage llm.Usage
}

// Open starts a tab. Store it with Settle, and then Close it.
func (m *Meter) Open(s journal.Spender) *Tab { return &Tab{meter: m, spender: s} }

// Settle stores what the tab has spent.
func (t *Tab) Settle(tx *journal.Tx) error {
	return tx.Spend(t.meter.Today(), t.spender, t.Usage.Prompt+t.Usage.Completion)
}

// Close stops counting the tab beside what is stored.
func (t *Tab) Close() { t.hold(-t.held) }

// Finish settles the tab in a transaction of its own, even if ctx has ended, and closes it.
func (t *Tab) Finish(ctx context.Context) error {
	defer t.Close()
	if t.Usage == (llm.Usage{}) {
		return nil
	}
	return t.meter.journal.Write(context.WithoutCancel(ctx), t.Settle)
}

// hold adds to the tab, and returns the tokens of all open tabs in each of its purses.
func (t *Tab) hold(tokens int64) (open [3]int64) {
	m := t.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	t.held += tokens
	for i, purse := range t.spender.Purses() {
		if open[i] = m.unsettled[purse] + tokens; open[i] == 0 {
			delete(m.unsettled, purse)
		} else {
			m.unsettled[purse] = open[i]
		}
		if limit, _ := m.limit(t.spender, purse); limit > 0 && m.share != nil && tokens != 0 {
			open[i] += m.share(fmt.Sprint(purse), open[i])
		}
	}
	return open
}

// reserve counts the open tabs before it reads what is stored, so that one which
// is settled meanwhile is not missed.
func (t *Tab) reserve(tokens int64) error {
	m := t.meter
	m.reserving.Lock()
	defer m.reserving.Unlock()
	open := t.hold(tokens)
	for i, purse := range t.spender.Purses() {
		if limit, exceeded := m.limit(t.spender, purse); limit > 0 {
			if spent, err := m.journal.Spent(m.Today(), purse); err != nil || spent+open[i] > limit {
				t.hold(-tokens)
				return cmp.Or(err, exceeded)
			}
		}
	}
	return nil
}

// Pay makes a call unless its estimate would pass a limit, and puts what it
// reports on the tab, even if it fails.
func (t *Tab) Pay(ctx context.Context, estimate int, call func() (llm.Usage, error)) error {
	if err := t.reserve(int64(estimate)); err != nil {
		return err
	}
	usage, err := call()
	if ctx.Err() != nil && usage == (llm.Usage{}) {
		usage.Prompt = estimate // a call that was broken off is billed, but reports nothing
	}
	t.Usage = t.Usage.Plus(usage)
	t.hold(int64(usage.Prompt + usage.Completion - estimate))
	return err
}

// Charge returns model with its calls put on the tab.
func (t *Tab) Charge(model llm.Model) llm.Model { return charged{model, t} }

type charged struct {
	model llm.Model
	tab   *Tab
}

func (c charged) Complete(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (response llm.Response, err error) {
	err = c.tab.Pay(ctx, req.Estimate(), func() (llm.Usage, error) {
		response, err = c.model.Complete(ctx, req, onDelta)
		return response.Usage, err
	})
	return response, err
}
