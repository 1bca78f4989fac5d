package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	modernc "modernc.org/sqlite"
)

// A connection to a SQLite file prepares each query once, and is for one goroutine
// at a time. It calls the driver itself: database/sql would add an eighth to a reply's cost.
type connection struct {
	driver.Conn
	prepared map[string]statement
	args     []driver.NamedValue
}

type statement interface {
	driver.StmtQueryContext
	driver.StmtExecContext
	io.Closer
}

// dial opens the file at an absolute path.
func dial(path string, pragmas ...string) (*connection, error) {
	query := url.Values{"_pragma": append([]string{"busy_timeout(60000)"}, pragmas...)}
	source := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	conn, err := new(modernc.Driver).Open(source.String())
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, prepared: map[string]statement{}}, nil
}

func (c *connection) close() (err error) {
	for _, stmt := range c.prepared {
		err = errors.Join(err, stmt.Close())
	}
	c.prepared = nil
	return errors.Join(err, c.Close())
}

// ready returns a query's statement, and leaves its arguments in c.args.
func (c *connection) ready(query string, args []any) (statement, error) {
	if c.args = c.args[:0]; c.prepared == nil {
		return nil, ErrClosed
	}
	for i, arg := range args {
		value, err := driver.DefaultParameterConverter.ConvertValue(arg)
		if err != nil {
			return nil, err
		}
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	if c.prepared[query] == nil {
		stmt, err := c.Prepare(query)
		if err != nil {
			return nil, err
		}
		c.prepared[query] = stmt.(statement)
	}
	return c.prepared[query], nil
}

func (c *connection) query(query string, args []any) (rows, error) {
	return c.read(query, args, nil)
}

// read is query on a connection that, with the rows, goes back to some readers.
func (c *connection) read(query string, args []any, from *readers) (rows, error) {
	stmt, err := c.ready(query, args)
	if err != nil {
		return nil, err
	}
	defer clear(c.args)
	result, err := stmt.QueryContext(context.Background(), c.args)
	if err != nil {
		return nil, err
	}
	return &sqliteRows{RowsColumnScanner: result.(driver.RowsColumnScanner), conn: c, from: from}, nil
}

func (c *connection) exec(query string, args []any) (int64, error) {
	return c.run(context.Background(), query, args...)
}

func (c *connection) do(query string, args []any) error {
	_, err := c.exec(query, args)
	return err
}

// run is exec for statements that may take long.
func (c *connection) run(ctx context.Context, query string, args ...any) (int64, error) {
	stmt, err := c.ready(query, args)
	if err != nil {
		return 0, err
	}
	defer clear(c.args)
	result, err := stmt.ExecContext(ctx, c.args)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

type sqliteRows struct {
	driver.RowsColumnScanner
	end  error
	conn *connection
	from *readers
}

func (r *sqliteRows) Next() bool {
	r.end = r.NextRow()
	return r.end == nil
}

func (r *sqliteRows) Scan(dest ...any) error {
	if len(dest) != len(r.Columns()) {
		return fmt.Errorf("%d columns are scanned into %d values", len(r.Columns()), len(dest))
	}
	for i, target := range dest {
		if err := r.ScanColumn(driver.ScanContext{}, i, target); err != nil {
			return fmt.Errorf("column %s: %w", r.Columns()[i], err)
		}
	}
	return nil
}

func (r *sqliteRows) Err() error {
	if errors.Is(r.end, io.EOF) {
		return nil
	}
	return r.end
}

func (r *sqliteRows) Close() error {
	if r.from != nil {
		defer r.from.put(r.conn)
	}
	return r.RowsColumnScanner.Close()
}
