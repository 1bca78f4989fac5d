package emailtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"

	"vikingbot/internal/standin"
)

// dovecotConfig is for Dovecot 2.3. It needs no privilege and reads nothing of
// the system's own set-up.
const dovecotConfig = `
base_dir = %[1]s/run
state_dir = %[1]s/state
log_path = %[1]s/log
default_login_user = %[2]s
default_internal_user = %[2]s
default_internal_group = %[3]s
first_valid_uid = 1
protocols = imap
listen = 127.0.0.1
ssl_cert = <%[5]s
ssl_key = <%[6]s
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~/Maildir
mail_fsync = never
passdb {
  driver = static
  args = password=%[7]s
}
passdb {
  driver = static
  args = password=%[8]s
}
userdb {
  driver = static
  args = uid=%[2]s gid=%[3]s home=%[1]s/home
}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = %[4]d
  }
  inet_listener imaps {
    port = 0
  }
}
`

// StartDovecot is Start with the mailbox in a real Dovecot of the test's own.
func StartDovecot(tb testing.TB) *Server {
	program := standin.Program(tb, "dovecot")
	s := newServer(tb, "Bot") // Rebuild cannot delete an INBOX

	// Dovecot will not serve as root, and other users cannot enter tb.TempDir.
	owner, err := user.Current()
	if os.Getuid() == 0 {
		owner, err = user.Lookup("nobody")
	}
	standin.Must(tb, err)
	group, err := user.LookupGroupId(owner.Gid)
	standin.Must(tb, err)
	dir, err := os.MkdirTemp("", "dovecot") //nolint:usetesting // see above
	standin.Must(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	standin.Must(tb, exec.Command("chown", owner.Username, dir).Run())
	standin.Must(tb, os.Chmod(dir, 0o755))

	address, config := standin.FreeAddress(tb), filepath.Join(dir, "dovecot.conf")
	standin.Must(tb, os.WriteFile(config, fmt.Appendf(nil, dovecotConfig, dir, owner.Username, group.Name, address.Port,
		s.certificate.file, s.certificate.keyFile, Password, accessToken), 0o600))
	dovecot := exec.Command(program, "-F", "-c", config)
	dovecot.Stderr = os.Stderr
	standin.Must(tb, dovecot.Start())
	exited := make(chan error, 1)
	go func() { exited <- dovecot.Wait() }()
	tb.Cleanup(func() {
		_ = dovecot.Process.Signal(syscall.SIGTERM)
		<-exited //nolint:errcheck // it has been told to end
		if log, _ := os.ReadFile(filepath.Join(dir, "log")); tb.Failed() {
			tb.Logf("Dovecot's log:\n%s", log)
		}
	})
	standin.Await(tb, "Dovecot to listen", func() bool {
		if len(exited) > 0 {
			tb.Fatal("Dovecot did not start")
		}
		conn, err := net.Dial("tcp", address.String())
		return err == nil && conn.Close() == nil
	})
	s.open(address)
	return s
}
