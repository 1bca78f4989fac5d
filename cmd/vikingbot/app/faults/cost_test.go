//go:build linux

package faults_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/database"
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

// BenchmarkReply is what one reply costs three replicas and their servers, with
// a model that answers at once. Run it with -benchtime 2000x.
func BenchmarkReply(b *testing.B) {
	for _, atOnce := range []int{1, 100} {
		b.Run(fmt.Sprint(atOnce, " at once"), func(b *testing.B) {
			l, postgres, redis, dir := newLedger(b, 200), databasetest.NewServer(b), redistest.New(b), b.TempDir()
			var statements, trips atomic.Int64
			relayed := databasetest.Relay(b, postgres.URL, func(sent []byte) databasetest.Fate {
				statements.Add(int64(bytes.Count(sent, []byte("E\x00\x00\x00\x09\x00")))) // the protocol's Execute
				trips.Add(int64(bytes.Count(sent, []byte("S\x00\x00\x00\x04"))))          // and its Sync
				return databasetest.Passed
			})
			path := settings(b, dir, modeltest.Start(b, answer, modeltest.Forget), apptest.Object{
				"database": at(relayed), "redis": at(redis.URL), "channels": []any{apptest.Channel(b, l.telegram, nil)},
			})
			replicas := []*process{spawn(b, path), spawn(b, path), spawn(b, path)}
			db, err := database.Connect(b.Context(), postgres.URL)
			must(b, err)
			defer db.Close()
			postmaster, err := os.ReadFile(filepath.Join(postgres.Dir, "data", "postmaster.pid"))
			must(b, err)
			read := func() map[string]float64 {
				info := func(name string) string {
					return regexp.MustCompile(name + `:(\d+)`).FindStringSubmatch(redis.Do("INFO"))[1]
				}
				commands, _ := strconv.ParseFloat(info("total_commands_processed"), 64)
				size, err := db.Size()
				must(b, err)
				figures := map[string]float64{
					"postgres-ms": cpu(string(bytes.Fields(postmaster)[0])), "redis-ms": cpu(info("process_id")), "redis-commands": commands,
					"statements": float64(statements.Load()), "round-trips": float64(trips.Load()), "stored-B": float64(size),
				}
				for _, r := range replicas {
					figures["gateway-ms"] += cpu(strconv.Itoa(r.Process.Pid))
				}
				return figures
			}
			asked := 0
			ask := func() {
				for l.unanswered() >= atOnce {
					time.Sleep(200 * time.Microsecond)
				}
				l.ask(l.chats[asked%len(l.chats)])
				asked++
			}
			for range 2 * len(l.chats) { // so that rooms exist and statements are prepared
				ask()
			}
			l.await(b)
			before := read()
			for b.Loop() {
				ask()
			}
			l.await(b)
			for name, after := range read() {
				b.ReportMetric((after-before[name])/float64(b.N), name+"/op")
			}
			l.verify(b)
		})
	}
}
