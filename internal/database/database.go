// Package database opens a SQLite file or a PostgreSQL database, and commits
// writes in groups.
//
// Queries are written once, in the SQL that the two share. Migrations are
// written once, in SQLite's spelling, and translated.
package database

import (
	"context"
	"errors"
)

// A DB has one writer and a few readers. Other processes may use the same database.
type DB struct {
	engine engine
	writer *writer
}

// An engine is all that differs between SQLite and PostgreSQL.
type engine interface {
	Querier
	// transact commits what change does, unless it fails. It is for one
	// goroutine, and may run change again.
	transact(change func(session) error) error
	// snapshot has read see the database as of one moment, without holding up writes.
	snapshot(ctx context.Context, read func(Querier) error) error
	urgent() Querier
	catalogue() catalogue
	flush() error
	compact(ctx context.Context) error
	size() (int64, error)
	check() error
	close() error
}

// OpenAt is Connect if there is a URL, and otherwise Open.
func OpenAt(ctx context.Context, dir, url string) (*DB, error) {
	if url != "" {
		return Connect(ctx, url)
	}
	return Open(ctx, dir)
}

// ErrUnreachable means that the server did not answer. The write that it fails
// was not made, unless the server stayed away for a minute after its commit.
var ErrUnreachable = errors.New("the database is unreachable")

// Passing reports whether an error is the storage's, such as a full disk or a
// restart, so that the same step may succeed later or on another replica.
func Passing(err error) bool {
	return errors.Is(err, ErrUnreachable) || errors.Is(err, ErrFenced) || passingOnSQLite(err) || passingOnPostgres(err)
}

// Shared reports whether the database is on a server, which replicas can share.
func (db *DB) Shared() bool {
	_, shared := db.engine.(*postgres)
	return shared
}

// Urgent runs single statements that wait behind no others, in or out of this
// process. They are outside the order of transactions, may be run twice, and may
// be lost if the server crashes.
func (db *DB) Urgent() Querier { return db.engine.urgent() }

// Close finishes the writes that were accepted, and refuses later ones.
func (db *DB) Close() error {
	if !db.writer.stop() {
		return nil
	}
	return db.engine.close()
}

// Size is what the tables and indexes take, in bytes.
func (db *DB) Size() (int64, error) { return db.engine.size() }

// Flush moves SQLite's write-ahead log into the database file and empties it, so
// that overwritten pages are gone from both. PostgreSQL's log is the server's.
func (db *DB) Flush() error { return db.engine.flush() }

// Compact rewrites the database without its unused space, and writes wait
// meanwhile. On PostgreSQL, a large table is only vacuumed.
func (db *DB) Compact(ctx context.Context) error { return db.engine.compact(ctx) }

// Ping reports why the database cannot be read, if it cannot.
func (db *DB) Ping() error {
	_, err := Exists(db, "SELECT 1 FROM installation")
	return err
}

// Check reads a SQLite file whole for damage, and makes one write.
func (db *DB) Check(ctx context.Context) error {
	if err := db.engine.check(); err != nil {
		return err
	}
	return db.Write(ctx, func(tx Tx) error { return tx.Do("UPDATE installation SET id = id") })
}
