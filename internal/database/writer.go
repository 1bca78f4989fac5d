package database

import (
	"cmp"
	"context"
	"errors"
	"sync"
)

// queueLength bounds both the writes that wait and those that share a commit.
const queueLength = 256

// ErrClosed is returned by writes after Close.
var ErrClosed = errors.New("the database is closed")

// A Tx is an open transaction. It is valid only inside the function given to
// Write. A statement that fails, fails all of it, whether or not anyone looks.
type Tx struct{ *transaction }

type transaction struct {
	session session
	failure error
	// passed is the fence that has been checked.
	passed string
}

// A session runs the statements of a transaction.
type session interface {
	Querier
	exec(query string, args []any) (int64, error)
	// do may put off running the statement until a result is needed.
	do(query string, args []any) error
}

func (t *transaction) note(err error) error {
	t.failure = cmp.Or(t.failure, err)
	return err
}

func (t *transaction) query(query string, args []any) (rows, error) {
	if t.failure != nil {
		return nil, t.failure
	}
	rows, err := t.session.query(query, args)
	return rows, t.note(err)
}

// Exec runs a statement, and returns the number of rows that it changed.
func (tx Tx) Exec(query string, args ...any) (int64, error) {
	if tx.failure != nil {
		return 0, tx.failure
	}
	changed, err := tx.session.exec(query, args)
	return changed, tx.note(err)
}

// Do is Exec without a wait for the server. Later queries see the statement's
// effect, and its failure may be reported by one of them, or by Write.
func (tx Tx) Do(query string, args ...any) error {
	if tx.failure != nil {
		return tx.failure
	}
	return tx.note(tx.session.do(query, args))
}

// Write runs change in a transaction, and returns once that is on disk. No other
// transaction runs meanwhile, in any process. Writes that wait together share one
// commit; if one fails, the others run again, so change must have no effect
// outside tx that a second run would not replace.
// Write blocks while the queue is full. Once queued, ctx no longer stops it.
func (db *DB) Write(ctx context.Context, change func(tx Tx) error) error {
	return db.writer.submit(ctx, write{change: change, fence: Fence(ctx)})
}

type write struct {
	change func(Tx) error
	fence  string
	done   chan error
}

// The writer's goroutine makes all of a process's transactions.
type writer struct {
	engine  engine
	mu      sync.RWMutex // guards closing queue
	closed  bool
	queue   chan write
	stopped chan struct{}
}

func startWriter(e engine) *writer {
	w := &writer{engine: e, queue: make(chan write, queueLength), stopped: make(chan struct{})}
	go w.run()
	return w
}

func (w *writer) submit(ctx context.Context, job write) error {
	job.done = make(chan error, 1)
	if err := w.enqueue(ctx, job); err != nil {
		return err
	}
	return <-job.done
}

func (w *writer) enqueue(ctx context.Context, job write) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.closed {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case w.queue <- job:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// stop reports whether the writer was running.
func (w *writer) stop() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return false
	}
	w.closed = true
	close(w.queue)
	<-w.stopped
	return true
}

func (w *writer) run() {
	defer close(w.stopped)
	var group []write
	for job := range w.queue {
		if group = append(group, job); len(group) == queueLength || len(w.queue) == 0 {
			w.settle(group)
			clear(group)
			group = group[:0]
		}
	}
}

// settle commits a group, or failing that each of its writes alone.
func (w *writer) settle(group []write) {
	err := w.commit(group)
	for i, job := range group {
		if err != nil && len(group) > 1 && !errors.Is(err, ErrUnreachable) {
			job.done <- w.commit(group[i : i+1])
		} else {
			job.done <- err
		}
	}
}

func (w *writer) commit(group []write) error {
	return w.engine.transact(func(s session) error {
		tx := Tx{&transaction{session: s}}
		for _, job := range group {
			if err := tx.pass(job.fence); err != nil {
				return err
			}
			if err := job.change(tx); err != nil || tx.failure != nil {
				return cmp.Or(err, tx.failure)
			}
		}
		return nil
	})
}
