//go:build linux

package faults_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/database"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/databasetest"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/redistest"
)

// cpu is the milliseconds that a process and its children have used.
func cpu(pid string) (total float64) {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		text, _ := os.ReadFile(path) // it may have ended
		if fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])); len(fields) > 14 && (fields[1] == pid || path == "/proc/"+pid+"/stat") {
			for _, ticks := range fields[11:15] { // its own and its reaped children's, as user and as system
				n, _ := strconv.ParseFloat(ticks, 64)
				total += n * 10
			}
		}
	}
	return total
}

// traffic counts what clients send to PostgreSQL. locked are the round trips of
// transactions, during which no other can run.
type traffic struct {
	statements, trips, locked atomic.Int64
	writers                   sync.Map
}

func (t *traffic) count(client net.Addr, sent []byte) databasetest.Fate {
	const execute, roundTrip = "E\x00\x00\x00\x09\x00", "S\x00\x00\x00\x04" // the protocol's Execute and Sync
	if bytes.Contains(sent, []byte("pg_advisory_xact_lock")) {
		t.writers.Store(client.String(), true)
	}
	trips := int64(bytes.Count(sent, []byte(roundTrip)))
	t.statements.Add(int64(bytes.Count(sent, []byte(execute))))
	t.trips.Add(trips)
	if _, writes := t.writers.Load(client.String()); writes {
		t.locked.Add(trips)
	}
	return databasetest.Passed
}

// measure reports what each step costs three replicas and their servers, with a
// model that answers at once.
func measure(b *testing.B, step func(l *ledger, i int)) {
	l, postgres, redis, sent := newLedger(b, 200), databasetest.NewServer(b), redistest.New(b), new(traffic)
	path := settings(b, b.TempDir(), modeltest.Start(b, answer, modeltest.Forget), apptest.Object{
		"database": at(databasetest.Relay(b, postgres.URL, sent.count)), "redis": at(redis.URL), "channels": []any{apptest.Channel(b, l.telegram, nil)},
	})
	replicas := []*process{spawn(b, path), spawn(b, path), spawn(b, path)}
	db, err := database.Connect(b.Context(), postgres.URL)
	must(b, err)
	defer db.Close()
	postmaster, err := os.ReadFile(filepath.Join(postgres.Dir, "data", "postmaster.pid"))
	must(b, err)
	info := func(name string) string {
		return regexp.MustCompile(name + `:(\d+)`).FindStringSubmatch(redis.Do("INFO"))[1]
	}
	read := func() map[string]float64 {
		l.await(b)
		standin.Await(b, "the acknowledgements", l.telegram.Settled)
		commands, _ := strconv.ParseFloat(info("total_commands_processed"), 64)
		size, err := db.Size()
		must(b, err)
		figures := map[string]float64{
			"postgres-ms": cpu(string(bytes.Fields(postmaster)[0])), "redis-ms": cpu(info("process_id")), "redis-commands": commands, "stored-B": float64(size),
			"statements": float64(sent.statements.Load()), "round-trips": float64(sent.trips.Load()), "locked-trips": float64(sent.locked.Load()),
		}
		for _, r := range replicas {
			figures["gateway-ms"] += cpu(strconv.Itoa(r.Process.Pid))
		}
		return figures
	}
	i := 0
	for ; i < len(l.chats); i++ { // so that rooms exist and statements are prepared
		step(l, i)
	}
	before := read()
	for ; b.Loop(); i++ {
		step(l, i)
	}
	for name, after := range read() {
		b.ReportMetric((after-before[name])/float64(b.N), name+"/op")
	}
	l.verify(b)
}

// BenchmarkCost is for -benchtime 2000x.
func BenchmarkCost(b *testing.B) {
	wait := func(busy func() bool) {
		for busy() {
			time.Sleep(200 * time.Microsecond)
		}
	}
	for _, atOnce := range []int{1, 50} {
		b.Run(fmt.Sprint("reply, ", atOnce, " at once"), func(b *testing.B) {
			measure(b, func(l *ledger, i int) {
				wait(func() bool { return l.unanswered() >= atOnce })
				l.ask(l.chats[i%len(l.chats)])
			})
		})
	}
	b.Run("message, 50 at once", func(b *testing.B) {
		measure(b, func(l *ledger, i int) {
			wait(func() bool { return i%50 == 0 && !l.telegram.Settled() })
			group := l.chats[(4*i+3)%len(l.chats)]
			l.telegram.Say(standin.Speech{Room: group.room, From: group.person, Text: "I have pushed the fix for build " + strconv.Itoa(i) + "."})
		})
	})
}
