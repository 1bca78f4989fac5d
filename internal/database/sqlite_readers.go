package database

import (
	"errors"
	"sync"
)

const sqliteReaders = 4

// readers are a few connections, opened as they are needed. A goroutine that has
// just put one back gets it again ahead of those that sleep. If it were handed to
// one of them, then under load every query would cost a switch of goroutine.
type readers struct {
	path string

	mu    sync.Mutex
	freed sync.Cond
	// idle holds nil for each that is yet to be opened.
	idle   []*connection
	closed bool
}

func newReaders(path string) *readers {
	r := &readers{path: path, idle: make([]*connection, sqliteReaders)}
	r.freed.L = &r.mu
	return r
}

func (r *readers) take() (*connection, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.idle) == 0 && !r.closed {
		r.freed.Wait()
	}
	if r.closed {
		return nil, ErrClosed
	}
	c := r.idle[len(r.idle)-1]
	r.idle = r.idle[:len(r.idle)-1]
	return c, nil
}

func (r *readers) put(c *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, c)
	r.freed.Signal()
}

func (r *readers) query(query string, args []any) (result rows, err error) {
	c, err := r.take()
	if err != nil {
		return nil, err
	} else if c == nil {
		c, err = dial(r.path, "cache_size(-256)") // KiB; each commit empties it anyway
	}
	if err == nil {
		result, err = c.read(query, args, r)
	}
	if err != nil {
		r.put(c)
	}
	return result, err
}

// close waits for the queries that have begun.
func (r *readers) close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for r.freed.Broadcast(); len(r.idle) < sqliteReaders; {
		r.freed.Wait()
	}
	for _, c := range r.idle {
		if c != nil {
			err = errors.Join(err, c.close())
		}
	}
	return err
}
