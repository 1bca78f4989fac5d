package database

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	postgresReaders = 8
	dialPatience    = 3 * time.Second
	// answerPatience ends a connection to a server that has gone silent.
	answerPatience = time.Minute
	// maxRewrite is the largest table that Compact rewrites, since that shuts out
	// every replica meanwhile.
	maxRewrite = 32 << 20
)

// postgres is the engine of a database on a server.
type postgres struct {
	pool
	spare pool
	// The rest is the writer's. conn is nil until it is needed.
	conn    *pgx.Conn
	id      string
	commits int64
}

// Connect creates or upgrades the tables in the PostgreSQL database at a URL.
// It refuses those of a newer release.
func Connect(ctx context.Context, url string) (*DB, error) {
	return connectFormat(ctx, url, newest)
}

// asItIs stands for whatever format a database has, which is then left unchanged.
const asItIs = 0

func connectFormat(ctx context.Context, url string, format int64) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil { // its text may quote the password
		return nil, errors.New("bot.database.url is not a PostgreSQL URL, or names a certificate or an option that cannot be used")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = postgresReaders
	}
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false } // a read tries again
	server := config.ConnConfig
	if server.ConnectTimeout == 0 {
		server.ConnectTimeout = dialPatience
	}
	for name, value := range map[string]string{
		"application_name": "vikingbot", "client_encoding": "UTF8", "jit": "off",
		// Every query has its index. A plan made while a table was small would scan it ever after.
		"enable_seqscan": "off",
		// A process that is paused or cut off inside a transaction holds up all others for this long.
		"idle_in_transaction_session_timeout": "3s", "tcp_user_timeout": "5s",
	} {
		if _, set := server.RuntimeParams[name]; !set {
			server.RuntimeParams[name] = value
		}
	}
	p := &postgres{id: rand.Text()}
	if err = upgrade(ctx, server, format); err == nil {
		p.Pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config.Copy())
	}
	if err == nil {
		config.MinConns, config.MinIdleConns, config.MaxConns, server.RuntimeParams["synchronous_commit"] = 0, 0, 1, "off"
		p.spare.Pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	}
	if err != nil && strings.Contains(server.Host+server.Database, "@") { // they hold a piece of the password
		return nil, errors.New("the database at bot.database.url cannot be opened: in its password, write @ as %40 and / as %2F")
	} else if err != nil {
		return nil, fmt.Errorf("open the database %q at %s: %w", server.Database, server.Host, err)
	}
	return &DB{p, startWriter(p)}, nil
}

// unsampled keeps people's words out of the planner's statistics, where erasing
// would not reach them. Only indexed columns need any.
const unsampled = `DO $$ DECLARE c record; BEGIN
	FOR c IN SELECT a.attrelid::regclass AS rel, a.attname FROM pg_attribute a JOIN pg_class t ON t.oid = a.attrelid
		WHERE t.relkind = 'r' AND t.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'installation'::regclass) AND pg_has_role(t.relowner, 'USAGE')
		AND a.atttypid IN ('text'::regtype, 'bytea'::regtype) AND NOT EXISTS (SELECT 1 FROM pg_index i WHERE i.indrelid = t.oid AND a.attnum = ANY (i.indkey))
	LOOP EXECUTE format('ALTER TABLE %s ALTER COLUMN %I SET STATISTICS 0', c.rel, c.attname); END LOOP; END $$`

func upgrade(ctx context.Context, server *pgx.ConnConfig, format int64) error {
	conn, err := pgx.ConnectConfig(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx)) // which frees the lock: two first starts must not both create the schema
	var encoding string
	if err := conn.QueryRow(ctx, "SELECT current_setting('server_encoding') FROM pg_advisory_lock(hashtext('vikingbot ' || current_schemas(FALSE)::text))").Scan(&encoding); err != nil {
		return err
	} else if encoding != "UTF8" {
		return fmt.Errorf("its encoding is %s: create it with ENCODING 'UTF8'", encoding)
	} else if format == asItIs {
		return nil
	}
	script, err := upgrading(patient{ctx, conn}, postgresDialect, format)
	if script != "" {
		_ = conn.PgConn().Conn().SetDeadline(time.Time{}) // a migration may take long; a closed connection fails anyway
		_, err = conn.Exec(ctx, script+unsampled)
	}
	if err == nil {
		_, err = conn.Exec(ctx, "DELETE FROM receipts WHERE time < $1", time.Now().Add(-receiptsKept).UnixMilli())
	}
	return err
}

func passingOnPostgres(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	// Connections, a read-only standby, rollbacks, resources, a lock not got, the operator, and I/O.
	return ok && slices.ContainsFunc([]string{"08", "25006", "40", "53", "55P03", "57", "58"}, func(class string) bool { return strings.HasPrefix(refusal.Code, class) })
}

func unreachable(cause error) error { return fmt.Errorf("%w: %w", ErrUnreachable, cause) }

// blame marks an error that has cost the connection.
func blame(conn *pgx.Conn, err error) error {
	if err != nil && conn.IsClosed() && !errors.Is(err, ErrUnreachable) {
		return unreachable(err)
	}
	return err
}

// await bounds the wait for the server's next answer.
func await(conn *pgx.Conn) {
	_ = conn.PgConn().Conn().SetDeadline(time.Now().Add(answerPatience)) // a closed connection fails anyway
}

// A pool runs each query on any of its connections.
type pool struct{ *pgxpool.Pool }

func (p *postgres) urgent() Querier { return p.spare }

func (p pool) query(query string, args []any) (rows, error) {
	query, args = forPostgres(query, args)
	for again := true; ; again = false {
		held, err := p.Acquire(context.Background())
		if err != nil {
			return nil, unreachable(err)
		}
		await(held.Conn())
		result, _ := held.Query(context.Background(), query, args...) // result has the error too
		rows, err := begin(held.Conn(), result, func() error { held.Release(); return nil })
		if !again || !errors.Is(err, ErrUnreachable) {
			return rows, err
		}
		p.Reset() // after a restart, all of its connections are dead
	}
}

// postgresRows is a result whose first row has been waited for.
type postgresRows struct {
	pgx.Rows
	conn *pgx.Conn
	// first is set while the first row is yet to be handed out.
	first   bool
	read    int
	release func() error
}

// begin waits for a result's first row, by which a query has mostly failed if it will.
func begin(conn *pgx.Conn, result pgx.Rows, release func() error) (rows, error) {
	r := &postgresRows{result, conn, result.Next(), 0, release}
	if err := r.Err(); err != nil {
		_ = r.Close() // it would say the same
		return nil, err
	}
	return r, nil
}

func (r *postgresRows) Next() bool {
	if r.first {
		r.first = false
		return true
	}
	if r.read++; r.read%64 == 0 { // a long result is no silence
		await(r.conn)
	}
	return r.Rows.Next()
}

func (r *postgresRows) Err() error { return blame(r.conn, r.Rows.Err()) }

func (r *postgresRows) Close() error {
	r.Rows.Close()
	return r.release()
}

// apart runs work that may take long on a connection of its own.
func (p *postgres) apart(ctx context.Context, setup string, work func(*pgx.Conn) error) error {
	conn, err := pgx.ConnectConfig(ctx, p.Config().ConnConfig)
	if err != nil {
		return unreachable(err)
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if _, err = conn.Exec(ctx, setup); err == nil {
		err = work(conn)
	}
	return blame(conn, err)
}

func (p *postgres) snapshot(ctx context.Context, read func(Querier) error) error {
	return p.apart(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "+unhurried, func(conn *pgx.Conn) error { return read(patient{ctx, conn}) })
}

// unhurried lifts the limits that suit short transactions.
const unhurried = "SELECT set_config('idle_in_transaction_session_timeout', '0', TRUE), set_config('tcp_user_timeout', '0', TRUE), set_config('enable_seqscan', 'on', TRUE)"

// patient reads until its context ends.
type patient struct {
	ctx  context.Context
	conn *pgx.Conn
}

func (q patient) query(query string, args []any) (rows, error) {
	query, args = forPostgres(query, args)
	await(q.conn)
	result, _ := q.conn.Query(q.ctx, query, args...) // result has the error too
	return begin(q.conn, result, func() error { return nil })
}

// ourTables selects from the tables t that are beside ours and that we may change.
const ourTables = ` FROM pg_class t WHERE t.relkind = 'r' AND pg_has_role(t.relowner, 'USAGE')
	AND t.relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'installation'::regclass)`

// outlast waits, for up to five seconds, for the transactions that began earlier.
// A vacuum keeps the old rows that any of them could still see.
const outlast = `DO $$ BEGIN FOR i IN 1..250 LOOP
	PERFORM pg_stat_clear_snapshot();
	EXIT WHEN NOT EXISTS (SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'
		AND xact_start < now() AND pid <> pg_backend_pid());
	PERFORM pg_sleep(0.02);
END LOOP; END $$`

func (p *postgres) compact(ctx context.Context) error {
	commands, err := All(p, Value[string], "SELECT format('VACUUM (FULL %s, ANALYZE) %s', (pg_total_relation_size(t.oid) <= $1)::text, t.oid::regclass)"+ourTables, maxRewrite)
	if err != nil {
		return err
	}
	// Whoever needs a table waits behind our wait for it.
	return p.apart(ctx, outlast+"; SET lock_timeout = '1s'", func(conn *pgx.Conn) (err error) {
		for i := 0; i < len(commands) && err == nil; i++ {
			_, err = conn.Exec(ctx, commands[i])
		}
		return err
	})
}

func (p *postgres) size() (int64, error) {
	return One(p, Value[int64], "SELECT SUM(pg_total_relation_size(t.oid))"+ourTables)
}

func (*postgres) flush() error { return nil }

func (*postgres) check() error { return nil }

func (p *postgres) close() error {
	p.hangUp()
	p.Close()
	p.spare.Close()
	return nil
}
