package databasetest

import (
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"vikingbot/internal/standin"
)

// A Fate is what a relay does with what a client has just sent.
type Fate int

// The fates. All but Passed cost the client its connection.
const (
	Passed Fate = iota
	// Lost never reaches the server.
	Lost
	// Unanswered reaches it, and the answer is lost.
	Unanswered
	// Late reaches it only after the client has had time to go on.
	Late
)

// Relay returns a URL that leads to the same database by TCP on loopback,
// with fate asked about each thing that a client sends.
func Relay(tb testing.TB, address string, fate func(client net.Addr, sent []byte) Fate) string {
	tb.Helper()
	target, err := url.Parse(address)
	standin.Must(tb, err)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	standin.Must(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	options := target.Query()
	socket := filepath.Join(options.Get("host"), ".s.PGSQL.5432")
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client, socket, fate)
		}
	}()
	options.Set("host", "127.0.0.1")
	options.Set("port", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	options.Set("sslmode", "disable")
	target.RawQuery = options.Encode()
	return target.String()
}

func relay(client net.Conn, socket string, fate func(net.Addr, []byte) Fate) {
	defer client.Close()
	server, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer server.Close()
	go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
	for buffer := make([]byte, 1<<16); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		dealt := fate(client.RemoteAddr(), buffer[:n])
		if dealt != Passed {
			_ = client.Close()
		}
		switch dealt {
		case Lost:
			return
		case Late:
			time.Sleep(200 * time.Millisecond)
		}
		if _, err := server.Write(buffer[:n]); err != nil || dealt != Passed {
			return
		}
	}
}
