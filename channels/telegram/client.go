package telegram

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"vikingbot/channels"
)

const (
	// keptConnections lets thousands of chats be answered at once without a
	// handshake each, where the server does not speak HTTP/2.
	keptConnections = 2048
	// callTimeout leaves time for the largest file on a slow line.
	callTimeout = 2 * time.Minute
)

// A client makes the SDK's requests. Its errors hold no URL, since every URL
// holds the token.
type client struct{ http *http.Client }

func newClient(proxy *url.URL) client {
	transport := channels.NewTransport()
	transport.ResponseHeaderTimeout = 0 // A poll is held.
	if proxy != nil {
		transport.Proxy = http.ProxyURL(proxy)
	}
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = keptConnections, keptConnections
	return client{&http.Client{
		Transport:     transport,
		Timeout:       callTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Do implements bot.HttpClient.
func (c client) Do(request *http.Request) (*http.Response, error) {
	response, err := c.http.Do(request)
	if err != nil {
		return nil, unreachable{channels.WithoutURL(err)}
	}
	if response.StatusCode >= http.StatusInternalServerError {
		response.Body.Close()
		return nil, unreachable{fmt.Errorf("HTTP status %d", response.StatusCode)}
	}
	return response, nil
}

// unreachable is a failure to get the Bot API's answer.
type unreachable struct{ cause error }

func (e unreachable) Error() string { return "reach Telegram: " + e.cause.Error() }
func (e unreachable) Unwrap() error { return e.cause }
