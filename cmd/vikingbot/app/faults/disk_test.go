//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
)

// ownDisk has a gateway mount a small file system that only it sees.
func ownDisk(t *testing.T, dir string) func(*exec.Cmd) {
	apart := &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	probe := exec.Command("true")
	if probe.SysProcAttr = apart; probe.Run() != nil && os.Getenv("VIKINGBOT_CI") == "" {
		t.Skip("no user namespaces")
	}
	return func(cmd *exec.Cmd) { cmd.SysProcAttr, cmd.Env = apart, append(cmd.Env, diskVariable+"="+dir) }
}

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(t *testing.T, dir, settings string) (p *process, fill, free func()){
		"no space": func(t *testing.T, dir, settings string) (*process, func(), func()) {
			p := spawn(t, settings, ownDisk(t, dir))
			filler := fmt.Sprintf("/proc/%d/root%s/filler", p.Process.Pid, dir)
			return p, func() {
				if err := os.WriteFile(filler, make([]byte, 16<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
					t.Fatalf("filling the disk gave %v", err)
				}
			}, func() { must(t, os.Remove(filler)) }
		},
		"a limit on file size": func(t *testing.T, _, settings string) (*process, func(), func()) {
			p := spawn(t, settings)
			limit := func(bytes uint64) func() {
				return func() {
					must(t, unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
				}
			}
			return p, limit(1), limit(unix.RLIM_INFINITY)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, dir, thinking, full := newLedger(t, 4), t.TempDir(), make(chan struct{}), make(chan struct{})
			began := sync.OnceFunc(func() { close(thinking) })
			model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
				began()
				select {
				case <-full:
				case <-r.Context.Done():
				}
				return answer(r)
			})
			p, fill, free := start(t, dir, settings(t, dir, model, apptest.Object{"database": at(""), "channels": []any{apptest.Channel(t, l.telegram, nil)}}))
			l.ask(l.chats[0])
			<-thinking
			standin.Await(t, "the acknowledgement", l.telegram.Settled)

			fill()
			close(full)
			for i := range 40 {
				l.ask(l.chats[i%4])
			}
			p.awaitLog("messages cannot be stored")
			p.awaitLog("cannot write to the journal")
			posted := apptest.Object{"id": "1", "speaker_id": "maya", "text": strings.Repeat("said ", 20)}
			standin.Holds(t, p.request("/bot/v1/rooms/team/messages", posted)(), "503")
			standin.Holds(t, p.request("/health", nil)(), "messages cannot be stored")
			if l.telegram.Settled() || l.unanswered() != 41 {
				t.Errorf("on a full disk, acknowledged: %v, unanswered: %d", l.telegram.Settled(), l.unanswered())
			}

			free()
			l.await(t)
			standin.Await(t, "the acknowledgements", l.telegram.Settled)
			standin.Holds(t, p.request("/bot/v1/rooms/team/messages", posted)(), `"stored":true`)
			p.awaitConnected()
			p.signal(syscall.SIGTERM)
			must(t, p.wait())
			l.verify(t)
		})
	}
}
