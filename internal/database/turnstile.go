package database

import "sync"

// A turnstile lets a few readers in at a time, and one that has just left back
// in ahead of those that sleep. database/sql hands each freed connection to a
// sleeper instead, so that under load every query would cost a switch of goroutine.
type turnstile struct {
	mu    sync.Mutex
	freed sync.Cond
	free  int
}

func newTurnstile(places int) *turnstile {
	t := &turnstile{free: places}
	t.freed.L = &t.mu
	return t
}

func (t *turnstile) enter() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.free == 0 {
		t.freed.Wait()
	}
	t.free--
}

func (t *turnstile) leave() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.free++
	t.freed.Signal()
}

// admitted is a Querier behind a turnstile.
type admitted struct {
	Querier
	*turnstile
}

func (a admitted) query(query string, args []any) (rows, error) {
	a.enter()
	result, err := a.Querier.query(query, args)
	if err != nil {
		a.leave()
		return nil, err
	}
	return admittedRows{result, a.turnstile}, nil
}

type admittedRows struct {
	rows
	*turnstile
}

func (r admittedRows) Close() error {
	defer r.leave()
	return r.rows.Close()
}
