package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// An Endpoint is how commands on this machine reach the running gateway.
type Endpoint struct {
	URL   string `json:"url"`
	Token string `json:"token,omitempty"`
}

// Serve is Run for a process that may, with handler served at the
// configured address. ready is called once requests are taken.
func (a *App) Serve(ctx context.Context, handler http.Handler, ready func(Endpoint)) error {
	return a.listen(ctx, handler, func(ctx context.Context, url string) error { return a.runAt(ctx, url, ready) })
}

// runAt is Run, where commands can find it.
func (a *App) runAt(ctx context.Context, url string, ready func(Endpoint)) error {
	endpoint := Endpoint{URL: url, Token: a.Config.Gateway.Token}
	withdraw, err := a.advertise(ctx, endpoint)
	if err != nil {
		return err
	}
	defer withdraw()
	ready(endpoint)
	a.reportReady()
	return a.Run(ctx)
}

// listen holds the data folder and serves handler, for as long as run takes.
func (a *App) listen(ctx context.Context, handler http.Handler, run func(ctx context.Context, url string) error) error {
	leave, err := a.occupy(ctx)
	if err != nil {
		return err
	}
	defer leave() //nolint:errcheck // the lock goes with the process
	listener, err := net.Listen("tcp", a.Config.Gateway.Addr())
	if err != nil {
		return fmt.Errorf("%w (choose another with --port or bot.gateway.port)", err)
	}
	defer listener.Close()
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}

	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(a.Log.Handler(), slog.LevelWarn)}
	running, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener); stop() }()
	err = run(running, "http://"+address.String())

	// Every waiting request has been told its outcome by now.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if server.Shutdown(closing) != nil {
		_ = server.Close() // a caller who is this slow is cut off
	}
	if failure := <-served; !errors.Is(failure, http.ErrServerClosed) {
		return errors.Join(err, failure)
	}
	return err
}
