//go:build linux

package rig

import (
	"net/http"
	"time"
)

const (
	crashHalf   = time.Second // how long each half of the questions takes to offer
	faultPeriod = 2 * time.Second
	faultChats  = 20 // per fault period
)

// crash offers half of the questions, kills the gateway with work in flight,
// and offers the other half while it starts again on the same data folder.
func crash(b *bench) (figures, error) {
	b.model.delay.Store(int64(300 * time.Millisecond))
	half := b.Chats / 2
	before := b.askPaced(1, half, crashHalf)
	b.gateway.kill()
	killed := time.Now()
	f := figures{
		"answered_at_kill":    half - b.ledger.outcome(before).Lost,
		"unconfirmed_at_kill": b.telegram.Unconfirmed(),
	}

	restarted := make(chan error, 1)
	go func() { restarted <- b.startGateway() }()
	after := b.askPaced(1+half, b.Chats-half, crashHalf)
	if err := <-restarted; err != nil {
		return f, err
	}
	all := append(before, after...)
	b.await(all...)
	sleep(b.ctx, b.Settle)
	f["outcome"] = b.ledger.outcome(all)
	f["oldest_doubled_ms_before_kill"] = millis(b.ledger.oldestDoubled(all, killed))
	f["lost_of_those_offered_after_kill"] = b.ledger.outcome(after).Lost
	return f, nil
}

// faults takes first the model and then Telegram's sends through a short outage.
func faults(b *bench) (figures, error) {
	model := b.outage(1, http.StatusInternalServerError, func(status int) { b.model.failWith.Store(int32(status)) })
	send := b.outage(1+2*faultChats, http.StatusBadGateway, func(status int) {
		b.telegram.Refuse("sendMessage", status, http.StatusText(status))
		b.telegram.Refuse("editMessageText", status, http.StatusText(status))
	})
	return figures{
		"model_outage":        b.ledger.outcome(model),
		"model_calls_refused": b.model.refused.Load(),
		"send_outage":         b.ledger.outcome(send),
		"sends_refused":       b.telegram.Refused(),
	}, nil
}

// outage has new people ask while a stand-in answers 429 and then serverError.
func (b *bench) outage(firstPerson, serverError int, failWith func(status int)) []*question {
	failWith(http.StatusTooManyRequests)
	questions := b.askPaced(firstPerson, faultChats, faultPeriod)
	failWith(serverError)
	questions = append(questions, b.askPaced(firstPerson+faultChats, faultChats, faultPeriod)...)
	failWith(0)
	b.await(questions...)
	sleep(b.ctx, b.Settle)
	return questions
}
