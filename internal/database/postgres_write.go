package database

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// doubtPatience is how long the outcome of a cut-off commit is asked after.
	doubtPatience = time.Minute
	receiptsKept  = 24 * time.Hour
	// maxPending and maxPendingBytes bound what one round trip carries.
	maxPending      = 512
	maxPendingBytes = 4 << 20
)

// transact makes transactions serial, as they are on SQLite, by one lock that
// each takes first. Each later statement then sees all earlier commits.
func (p *postgres) transact(change func(session) error) error {
	for again := p.conn != nil; ; again = false { // a connection may have died while idle
		s, err := p.begin()
		if err != nil {
			return err
		}
		if err = change(s); err == nil {
			if err = p.commit(s); errors.Is(err, ErrUnreachable) {
				made, doubt := p.committed()
				if made || doubt != nil {
					return doubt
				}
			}
		}
		if err == nil {
			return nil
		}
		if p.rollBack(err); !again || !errors.Is(err, ErrUnreachable) {
			return err
		}
	}
}

func (p *postgres) begin() (*pipeline, error) {
	if p.conn == nil {
		conn, err := pgx.ConnectConfig(context.Background(), p.Config().ConnConfig)
		if err != nil {
			return nil, unreachable(err)
		}
		p.conn = conn
	}
	s := &pipeline{conn: p.conn}
	s.queue("BEGIN ISOLATION LEVEL READ COMMITTED", nil)
	s.queue("SELECT pg_advisory_xact_lock(1, 'installation'::regclass::oid::int4)", nil)
	return s, nil
}

// commit leaves a receipt in a transaction that has changed anything. It fails,
// on a NULL, if a later transaction of ours has left one.
func (p *postgres) commit(s *pipeline) error {
	p.commits++
	s.queue(`INSERT INTO receipts SELECT $1, $2, $3 WHERE pg_current_xact_id_if_assigned() IS NOT NULL
		ON CONFLICT (writer) DO UPDATE SET serial = CASE WHEN receipts.serial < $2 THEN $2 END, time = $3`, []any{p.id, p.commits, time.Now().UnixMilli()})
	_, err := s.exec("COMMIT", nil)
	return err
}

// committed finds out whether the latest commit, whose answer was lost, was made.
// Once the lock is got, its transaction is over one way or the other, or is still
// on its way to the server. A later receipt keeps that from being made.
func (p *postgres) committed() (made bool, err error) {
	serial := p.commits
	for began := time.Now(); time.Since(began) < doubtPatience; time.Sleep(100 * time.Millisecond) {
		p.hangUp()
		var s *pipeline
		if s, err = p.begin(); err != nil {
			continue
		}
		if !made {
			made, err = Exists(s, "SELECT 1 FROM receipts WHERE writer = $1 AND serial = $2", p.id, serial)
		}
		if s.queue("SELECT pg_current_xact_id()", nil); err == nil {
			if err = p.commit(s); err == nil {
				return made, nil
			}
		}
	}
	p.hangUp()
	return false, unreachable(err)
}

// rollBack ends a transaction, and also the connection if cause is the server's
// trouble: another server may have taken its place.
func (p *postgres) rollBack(cause error) {
	if p.conn == nil {
		return
	}
	await(p.conn)
	if _, err := p.conn.Exec(context.Background(), "ROLLBACK"); err != nil || Passing(cause) {
		p.hangUp()
	}
}

func (p *postgres) hangUp() {
	if p.conn != nil {
		_ = p.conn.Close(context.Background()) // the server ends what was open either way
		p.conn = nil
	}
}

// A pipeline is a session that sends statements together, when a result is needed.
type pipeline struct {
	conn    *pgx.Conn
	pending *pgx.Batch
	bytes   int
}

func (s *pipeline) queue(query string, args []any) {
	if s.pending == nil {
		s.pending, s.bytes = &pgx.Batch{}, 0
	}
	query, args = forPostgres(query, args)
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			s.bytes += len(arg)
		case []byte:
			s.bytes += len(arg)
		}
	}
	s.pending.Queue(query, args...)
}

// send sends what is pending and one statement more, whose result is then next.
// A failure shows in that result.
func (s *pipeline) send(query string, args []any) pgx.BatchResults {
	s.queue(query, args)
	batch := s.pending
	s.pending = nil
	await(s.conn)
	results := s.conn.SendBatch(context.Background(), batch)
	for range batch.Len() - 1 {
		_, _ = results.Exec()
	}
	return results
}

func (s *pipeline) do(query string, args []any) (err error) {
	if s.pending != nil && (s.pending.Len() >= maxPending || s.bytes >= maxPendingBytes) {
		_, err = s.exec(query, args)
	} else {
		s.queue(query, args)
	}
	return err
}

func (s *pipeline) exec(query string, args []any) (int64, error) {
	results := s.send(query, args)
	tag, err := results.Exec()
	if closed := results.Close(); err == nil {
		err = closed
	}
	return tag.RowsAffected(), blame(s.conn, err)
}

func (s *pipeline) query(query string, args []any) (rows, error) {
	results := s.send(query, args)
	result, _ := results.Query() // result has the error too
	return begin(s.conn, result, results.Close)
}
