package database

import (
	"errors"
	"strconv"
	"strings"
)

// ErrNotFound is returned by One when no row matches.
var ErrNotFound = errors.New("not found")

// A Querier reads: from what is committed, or inside a transaction.
//
// Queries take no context. They are short, and watching one would cost more
// than they do.
type Querier interface {
	query(query string, args []any) (rows, error)
}

// A Row is the current row of a result.
type Row interface{ Scan(dest ...any) error }

// rows is a query's result, which must be closed.
type rows interface {
	Row
	Next() bool
	Err() error
	Close() error
}

func (db *DB) query(query string, args []any) (rows, error) { return db.engine.query(query, args) }

// Each passes every row of a query to scan, which must not make another.
func Each(q Querier, scan func(Row) error, query string, args ...any) error {
	rows, err := q.query(query, args)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// All scans every row of a query.
func All[T any](q Querier, scan func(Row) (T, error), query string, args ...any) (all []T, err error) {
	if err := Each(q, func(row Row) error {
		item, err := scan(row)
		all = append(all, item)
		return err
	}, query, args...); err != nil {
		return nil, err
	}
	return all, nil
}

// One scans the first row of a query.
func One[T any](q Querier, scan func(Row) (T, error), query string, args ...any) (T, error) {
	all, err := All(q, scan, query, args...)
	if len(all) == 0 {
		var none T
		if err == nil {
			err = ErrNotFound
		}
		return none, err
	}
	return all[0], nil
}

// Value scans a row of one column.
func Value[T any](row Row) (value T, err error) {
	err = row.Scan(&value)
	return value, err
}

// Exists reports whether a query that selects 1 has a row.
func Exists(q Querier, query string, args ...any) (bool, error) {
	rows, err := All(q, Value[int], query, args...)
	return len(rows) > 0, err
}

const listLength = 32

var listPlaceholders = func() string {
	marks := make([]string, listLength)
	for i := range marks {
		marks[i] = "$" + strconv.Itoa(i+1)
	}
	return " IN (" + strings.Join(marks, ",") + ")"
}()

// AllIn is All for a query that ends in the column that ids are to match. The
// rows come in no stated order.
func AllIn[T any, ID ~int64](q Querier, scan func(Row) (T, error), query string, ids []ID) ([]T, error) {
	query += listPlaceholders
	all := make([]T, 0, len(ids))
	args := make([]any, listLength)
	for ; len(ids) > 0; ids = ids[min(listLength, len(ids)):] {
		clear(args) // one statement serves every length, since NULL matches nothing
		for i, id := range ids[:min(listLength, len(ids))] {
			args[i] = int64(id)
		}
		some, err := All(q, scan, query, args...)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}
