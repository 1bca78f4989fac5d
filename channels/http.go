package channels

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// NewTransport returns a transport for one login's calls. It gives up on a
// server that does not answer, and on an HTTP/2 connection that has died.
func NewTransport() *http.Transport {
	const patience = 30 * time.Second
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.ResponseHeaderTimeout = 32, patience
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: patience}
	return transport
}

// WithoutURL drops from a request's error its URL, which may hold a token or a signature.
func WithoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

// Download opens a file whose address is all that is needed to read it.
func Download(ctx context.Context, client *http.Client, address string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("download a file: its address is malformed")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("download a file: %w", WithoutURL(err))
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("download a file: HTTP status %d", response.StatusCode)
	}
	return response.Body, nil
}
