package budget_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/llm"
)

var request = llm.Request{System: strings.Repeat("word ", 100)}

// exact is a model that costs what was estimated.
type exact struct{}

func (exact) Complete(_ context.Context, req llm.Request, _ func(llm.Delta)) (llm.Response, error) {
	return llm.Response{Usage: llm.Usage{Prompt: req.Estimate()}}, nil
}

func TestLimitsHoldForCallsAtOnce(t *testing.T) {
	ten := int64(10 * request.Estimate())
	for name, c := range map[string]struct {
		limits     configs.Budget
		background bool
		calls      int32
		refusal    error
	}{
		"account":    {configs.Budget{Account: ten}, false, 10, budget.ErrAccountSpent},
		"room":       {configs.Budget{Room: ten}, false, 10, budget.ErrRoomSpent},
		"person":     {configs.Budget{Person: ten}, false, 10, budget.ErrPersonSpent},
		"background": {configs.Budget{Account: ten}, true, 5, budget.ErrSpent},
		"none":       {configs.Budget{}, true, 40, nil},
	} {
		t.Run(name, func(t *testing.T) {
			db := databasetest.Open(t)
			j := journal.New(db, identity.DefaultAccount)
			meter := budget.NewMeter(j, c.limits, middayZone())
			var calls atomic.Int32
			call := func() {
				tab := meter.Open(journal.Spender{Room: 1, Peer: 1, Background: c.background})
				defer tab.Close()
				if _, err := tab.Charge(exact{}).Complete(t.Context(), request, nil); err == nil {
					calls.Add(1)
				} else if !errors.Is(err, c.refusal) {
					t.Error(err)
				}
				if err := j.Write(t.Context(), tab.Settle); err != nil {
					t.Error(err)
				}
			}
			var all sync.WaitGroup
			for range 30 {
				all.Go(call)
			}
			all.Wait()
			for range 10 { // a tab counts twice between Settle and Close, which may have refused some
				call()
			}
			spent, err := j.Spent(meter.Today(), journal.Purse{Kind: journal.AccountPurse})
			if calls.Load() != c.calls || spent != int64(c.calls)*ten/10 || err != nil {
				t.Errorf("%d calls cost %d tokens, want %d calls: %v", calls.Load(), spent, c.calls, err)
			}
		})
	}
}

// middayZone is one whose day will not end during the test.
func middayZone() *time.Location { return time.FixedZone("", (12-time.Now().UTC().Hour())*3600) }

func TestOtherReplicasOpenTabsCount(t *testing.T) {
	j, posted := journal.New(databasetest.Open(t), identity.DefaultAccount), [2]int64{}
	var tabs [2]*budget.Tab
	for i := range tabs {
		meter := budget.NewMeter(j, configs.Budget{Account: int64(request.Estimate())}, middayZone())
		meter.ShareWith(func(_ string, own int64) int64 { posted[i] = own; return posted[1-i] })
		tabs[i] = meter.Open(journal.Spender{Room: 1})
	}
	call := func(tab *budget.Tab) error {
		_, err := tab.Charge(exact{}).Complete(t.Context(), request, nil)
		return err
	}
	first, second := call(tabs[0]), call(tabs[1])
	if tabs[0].Close(); first != nil || !errors.Is(second, budget.ErrAccountSpent) || posted != [2]int64{} {
		t.Errorf("the calls gave %v and %v, and %v stays posted", first, second, posted)
	}
}
