// Package web reads public pages and documents by their URL.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// The limits of one download.
const (
	// MaxBytes counts a body after it is decompressed.
	MaxBytes     = 20 << 20
	MaxRedirects = 10
	Timeout      = 30 * time.Second
)

// Why a URL is refused.
var (
	ErrURL       = errors.New("it is not an http or https URL")
	ErrPrivate   = errors.New("its address is not on the public internet")
	ErrTooLarge  = errors.New("it is too large")
	ErrRedirects = errors.New("it redirects too often")
	ErrSlow      = errors.New("the server took too long")
)

// A Client downloads from public addresses only, and uses no proxy. It is safe
// for concurrent use. Its errors are the context's, or short phrases that are
// fit to show a model or a user and never hold the URL.
type Client struct{ http *http.Client }

// Options widen what a Client may reach.
type Options struct {
	// AllowLoopback is for tests and the operator's own command line.
	AllowLoopback bool
}

// New returns a Client. It does no I/O.
func New(options Options) *Client {
	return guarded(func(to netip.AddrPort) error {
		if options.AllowLoopback && to.Addr().IsLoopback() {
			return nil
		}
		return CheckAddress(to.Addr())
	})
}

// guarded calls check on each resolved address, just before connecting to it.
func guarded(check func(netip.AddrPort) error) *Client {
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			return ErrPrivate
		}
		return check(to)
	}}
	return &Client{&http.Client{
		Timeout: Timeout,
		Transport: &http.Transport{
			DialContext: dialer.DialContext, ForceAttemptHTTP2: true,
			DisableKeepAlives: true, MaxResponseHeaderBytes: 256 << 10,
		},
		CheckRedirect: func(next *http.Request, before []*http.Request) error {
			if len(before) > MaxRedirects {
				return ErrRedirects
			}
			next.Header.Del("Referer")
			return nil
		},
	}}
}

// Azure serves a machine's own settings from an address in a public range.
var guard = sync.OnceValue(func() *ssrf.Guardian {
	return ssrf.New(ssrf.WithDeniedV4Prefixes(netip.MustParsePrefix("168.63.129.16/32")))
})

// CheckAddress returns ErrPrivate for a private, loopback, link-local or other
// special address.
func CheckAddress(address netip.Addr) error {
	if !address.IsValid() || guard().SafeAddr(address.Unmap()) != nil {
		return ErrPrivate
	}
	return nil
}

// A File is what a server sent.
type File struct {
	// URL is where it was found, after any redirects.
	URL *url.URL
	// Type is its Content-Type.
	Type string
	Data []byte
}

// Download returns what is at address, which is https if it has no scheme.
func (c *Client) Download(ctx context.Context, address string) (File, error) {
	address, _, _ = strings.Cut(strings.TrimSpace(address), "#")
	if scheme, _, found := strings.Cut(address, "://"); !found || strings.ContainsAny(scheme, "/?") {
		address = "https://" + address
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Hostname() == "" || !isHTTP(request.URL) {
		return File{}, ErrURL
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; VikingBot)")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := c.http.Do(request)
	if err != nil {
		return File{}, Explain(ctx, err)
	}
	defer response.Body.Close()
	data, err := Body(response, MaxBytes)
	if err != nil {
		return File{}, Explain(ctx, err)
	}
	return File{response.Request.URL, response.Header.Get("Content-Type"), data}, nil
}

func isHTTP(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// A StatusError is an HTTP status other than success.
type StatusError int

func (e StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e))))
}

// Body reads a successful response of at most limit bytes.
func Body(response *http.Response, limit int64) ([]byte, error) {
	if response.StatusCode/100 != 2 {
		return nil, StatusError(response.StatusCode)
	}
	if response.ContentLength > limit {
		return nil, ErrTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(data)) > limit {
		return nil, ErrTooLarge
	}
	return data, err
}

// Explain turns a request's failure into a phrase that holds no URL or address.
func Explain(ctx context.Context, err error) error {
	for _, known := range []error{ErrPrivate, ErrRedirects, ErrTooLarge} {
		if errors.Is(err, known) {
			return known
		}
	}
	var status StatusError
	var network net.Error
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &status):
		return status
	case errors.As(err, new(*net.DNSError)):
		return errors.New("its host was not found")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return errors.New("its certificate is not valid")
	case errors.As(err, &network) && network.Timeout():
		return ErrSlow
	}
	return errors.New("the connection failed")
}
