package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/standin/modeltest"
)

// talk is a history in 40 rooms of 25 people each, with words as uneven as a language's.
func talk(messages int) string {
	var lines strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	words := rand.NewZipf(random, 1.1, 2, 40_000)
	for i := range messages {
		fmt.Fprintf(&lines, `{"id":%d,"room":"r%d","speaker_id":"p%d","time":%d,"text":"`, i, random.IntN(40), random.IntN(25), 1_700_000_000+60*i)
		for range 14 {
			fmt.Fprintf(&lines, "w%d ", words.Uint64())
		}
		lines.WriteString("\"}\n")
	}
	return lines.String()
}

// BenchmarkCommands times whole processes, on an installation of so many messages.
func BenchmarkCommands(b *testing.B) {
	for _, messages := range []int{500, 50_000, 500_000} {
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			s := newShell(b, apptest.WriteSettings(b, modeltest.Start(b, modeltest.Says("Noted.")), nil))
			history, backup := s.file("talk.jsonl", talk(messages)), filepath.Join(s.home, "backup.zip")
			questions := s.file("questions.jsonl", strings.Repeat(`{"room":"r1","question":"w30 w700 w4000"}`+"\n", 100))
			s.run("import", history)
			s.run("backup", backup)
			// measure runs prepare before each command, outside the time.
			measure := func(name string, prepare func(), args ...string) {
				b.Run(name, func(b *testing.B) {
					var took time.Duration
					for b.Loop() {
						prepare()
						command, began := s.command(args...), time.Now()
						// doctor fails where there is no sandbox.
						if out, err := command.CombinedOutput(); err != nil && name != "doctor" {
							b.Fatalf("%v: %s", err, out)
						}
						took += time.Since(began)
					}
					b.ReportMetric(float64(took)/float64(b.N), "ns/op")
				})
			}
			empty := func() { _ = os.RemoveAll(s.dataDir()) } // if that fails, so does the restore
			nothing, restore := func() {}, func() { empty(); s.run("restore", backup) }
			measure("import", empty, "import", history)
			measure("import again", nothing, "import", history)
			measure("restore", empty, "restore", backup)
			measure("backup", nothing, "backup", "--force", backup)
			measure("status", nothing, "status")
			measure("doctor", nothing, "doctor")
			measure("recall", nothing, "recall", "--room", "r1", "w30 w700 w4000")
			measure("100 questions", nothing, "recall", "--questions", questions)
			measure("people", nothing, "memory", "people")
			measure("export", nothing, "memory", "export", "import:p1")
			measure("erase", restore, "memory", "erase", "--yes", "import:p1")
			measure("chat", nothing, "chat", "--room", "r1", "-m", "w30 w700 w4000")
			s.gateway()
			measure("chat joined", nothing, "chat", "--room", "r1", "-m", "w30 w700 w4000")
		})
	}
}
