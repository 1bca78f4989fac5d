package standin

import (
	"net"
	"os"
	"os/exec"
	"testing"
)

// Program finds a real program on PATH. Without it the test is skipped, except
// in CI, where it fails.
func Program(tb testing.TB, name string) (path string) {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("VIKINGBOT_CI") != "" {
		tb.Fatal(err)
	} else if err != nil {
		tb.Skip(err)
	}
	return path
}

// FreeAddress is a loopback address that nothing listens on now.
func FreeAddress(tb testing.TB) *net.TCPAddr {
	tb.Helper()
	address, err := FindFreeAddress()
	Must(tb, err)
	return address
}

// FindFreeAddress is FreeAddress outside a test.
func FindFreeAddress() (*net.TCPAddr, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer l.Close()
	return l.Addr().(*net.TCPAddr), nil
}
