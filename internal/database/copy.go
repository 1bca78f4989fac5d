package database

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// ErrNotEmpty means that Copy's destination holds data.
var ErrNotEmpty = errors.New("the destination database is not empty")

// uncopied are the tables that describe a database or who is using it, rather than what it holds.
var uncopied = []string{"format", "receipts", "leases", "replicas"}

// A catalogue holds the statements by which an engine describes itself.
type catalogue struct {
	// columns selects each column's table, name and type, by table.
	columns string
	// counters selects each table that generates IDs, and the last that it gave.
	counters string
	// advance are the statements that have table $1 give IDs above $2.
	advance []string
	// prepare readies a transaction for long work.
	prepare string
}

func (*sqlite) catalogue() catalogue {
	return catalogue{
		columns: `SELECT t.name, c.name, lower(c.type) FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' ORDER BY t.name, c.name`,
		counters: "SELECT name, seq FROM sqlite_sequence",
		advance: []string{
			"UPDATE sqlite_sequence SET seq = $2 WHERE name = $1 AND seq < $2",
			"INSERT INTO sqlite_sequence SELECT $1, $2 WHERE $1 NOT IN (SELECT name FROM sqlite_sequence)",
		},
		prepare: "SELECT 1",
	}
}

func (*postgres) catalogue() catalogue {
	const columns = " FROM pg_attribute a JOIN (SELECT t.oid, t.relname" + ourTables + ") t ON t.oid = a.attrelid WHERE a.attnum > 0 AND NOT a.attisdropped"
	const sequence = "pg_get_serial_sequence(t.oid::regclass::text, a.attname)::regclass"
	return catalogue{
		columns:  "SELECT t.relname::text, a.attname::text, a.atttypid::regtype::text" + columns + " ORDER BY t.relname, a.attname",
		counters: "SELECT t.relname::text, COALESCE(pg_sequence_last_value(" + sequence + "), 0)" + columns + " AND a.attidentity <> ''",
		advance:  []string{"SELECT setval(" + sequence + ", GREATEST($2, pg_sequence_last_value(" + sequence + ")))" + columns + " AND a.attidentity <> '' AND t.relname = $1"},
		prepare:  unhurried,
	}
}

// Copied says how much Copy has copied.
type Copied struct{ Tables, Rows int }

// Copy puts all that from holds at one moment into an empty database, of either
// kind, and reads it back to compare. It copies all or nothing. from may be in
// use meanwhile; to must not be.
func Copy(ctx context.Context, from, to *DB) (copied Copied, err error) {
	err = from.engine.snapshot(ctx, func(source Querier) (err error) {
		copied, err = copySnapshot(ctx, from.engine, source, to)
		return err
	})
	return copied, err
}

func copySnapshot(ctx context.Context, from engine, source Querier, to *DB) (copied Copied, err error) {
	tables, err := tablesOf(source, from)
	if err != nil {
		return copied, err
	}
	err = to.Write(ctx, func(tx Tx) (err error) {
		copied, err = copier{ctx, from, to.engine, source, tx}.run(tables)
		return err
	})
	return copied, err
}

type table struct {
	name           string
	columns, types []string
}

func tablesOf(q Querier, e engine) (tables []table, err error) {
	err = Each(q, func(row Row) error {
		var name, column, kind string
		err := row.Scan(&name, &column, &kind)
		if len(tables) == 0 || tables[len(tables)-1].name != name {
			tables = append(tables, table{name: name})
		}
		t := &tables[len(tables)-1]
		t.columns, t.types = append(t.columns, column), append(t.types, kind)
		return err
	}, e.catalogue().columns)
	return slices.DeleteFunc(tables, func(t table) bool { return slices.Contains(uncopied, t.name) }), err
}

type copier struct {
	ctx      context.Context
	from, to engine
	source   Querier
	tx       Tx
}

func (c copier) run(tables []table) (copied Copied, err error) {
	if err := errors.Join(c.tx.Do(c.to.catalogue().prepare), c.tx.Do("DELETE FROM installation")); err != nil {
		return copied, err
	}
	// A schema on a server may also hold tables that are not ours.
	known, err := tablesOf(c.tx, c.to)
	tables = slices.DeleteFunc(slices.Clone(tables), func(t table) bool {
		_, shared := c.from.(*postgres)
		return shared && !slices.ContainsFunc(known, func(k table) bool { return k.name == t.name })
	})
	for i := 0; i < len(tables) && err == nil; i++ {
		var used bool
		if used, err = Exists(c.tx, `SELECT 1 FROM "`+tables[i].name+`" LIMIT 1`); used {
			err = ErrNotEmpty
		}
	}
	for i := 0; i < len(tables) && err == nil; i++ {
		var rows int
		if rows, err = c.table(tables[i]); err != nil {
			err = fmt.Errorf("table %s: %w", tables[i].name, err)
		}
		copied.Tables, copied.Rows = copied.Tables+1, copied.Rows+rows
	}
	if err != nil {
		return Copied{}, err
	}
	return copied, c.counters(tables)
}

func (c copier) table(t table) (int, error) {
	marks := make([]string, len(t.columns))
	for i := range marks {
		marks[i] = "$" + strconv.Itoa(i+1)
	}
	insert := `INSERT INTO "` + t.name + `" (` + t.list() + ") VALUES (" + strings.Join(marks, ", ") + ")"
	sent, err := c.read(c.source, t, func(values []any) error { return c.tx.Do(insert, values...) })
	if err != nil {
		return 0, err
	}
	held, err := c.read(c.tx, t, func([]any) error { return nil })
	if err == nil && held != sent {
		err = fmt.Errorf("the copy's %d rows differ from the source's %d", held.rows, sent.rows)
	}
	return sent.rows, err
}

func (t table) list() string { return `"` + strings.Join(t.columns, `", "`) + `"` }

// A digest sums up rows, in any order.
type digest struct {
	rows int
	sum  uint64
}

func (c copier) read(q Querier, t table, each func(values []any) error) (d digest, err error) {
	rows, err := q.query("SELECT "+t.list()+` FROM "`+t.name+`"`, nil)
	if err != nil {
		return d, err
	}
	defer rows.Close()
	var text []byte
	for rows.Next() {
		values, err := t.scan(rows)
		if err == nil {
			err = errors.Join(each(values), c.ctx.Err())
		}
		if err != nil {
			return d, err
		}
		text = text[:0]
		for _, value := range values {
			switch value := value.(type) {
			case string:
				value = storable(value)
				text = append(fmt.Appendf(text, "t%d:", len(value)), value...)
			case []byte:
				text = append(fmt.Appendf(text, "b%d:", len(value)), value...)
			default:
				text = fmt.Appendf(text, "%v;", value)
			}
		}
		sum := sha256.Sum256(text)
		d.rows, d.sum = d.rows+1, d.sum+binary.LittleEndian.Uint64(sum[:])
	}
	return d, rows.Err()
}

// scan reads a row as plain values, with nil for NULL.
func (t table) scan(row Row) ([]any, error) {
	values := make([]any, len(t.types))
	for i, kind := range t.types {
		switch kind {
		case "integer", "bigint":
			values[i] = new(*int64)
		case "boolean":
			values[i] = new(*bool)
		case "real", "double precision":
			values[i] = new(*float64)
		case "blob", "bytea":
			values[i] = new(*[]byte)
		default:
			values[i] = new(*string)
		}
	}
	err := row.Scan(values...)
	for i, target := range values {
		if values[i] = nil; !reflect.ValueOf(target).Elem().IsNil() {
			values[i] = reflect.ValueOf(target).Elem().Elem().Interface()
		}
		if data, ok := values[i].([]byte); ok && data == nil {
			values[i] = []byte{} // empty, which is not NULL
		}
	}
	return values, err
}

// counters keeps the copy from giving an ID that the source has given, even to a row since deleted.
func (c copier) counters(tables []table) error {
	given := map[string]int64{}
	err := Each(c.source, func(row Row) error {
		var name string
		var last int64
		err := row.Scan(&name, &last)
		given[name] = last
		return err
	}, c.from.catalogue().counters)
	for _, t := range tables {
		if i := slices.Index(t.columns, "id"); i >= 0 && slices.Contains([]string{"integer", "bigint"}, t.types[i]) {
			highest, failure := One(c.tx, Value[sql.NullInt64], `SELECT MAX(id) FROM "`+t.name+`"`)
			given[t.name], err = max(given[t.name], highest.Int64), errors.Join(err, failure)
		}
		for _, statement := range c.to.catalogue().advance {
			if given[t.name] > 0 {
				err = errors.Join(err, c.tx.Do(statement, t.name, given[t.name]))
			}
		}
	}
	return err
}
