package configs

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Telegram holds the settings of a Telegram bot.
type Telegram struct {
	Token string `conf:"token"`
	// Proxy, if set, is used in place of the environment's.
	Proxy   string `conf:"proxy"`
	APIBase string `conf:"api_base,url"`
	// GroqKey, if set, is for the agent's transcription.
	GroqKey string `conf:"groq_api_key"`
}

func (t *Telegram) setDefaults() { t.APIBase = "https://api.telegram.org" }

// login is the bot's number, with which its token starts.
func (t *Telegram) login() string {
	if number, _, ok := strings.Cut(t.Token, ":"); ok && isNumber(number) {
		return number
	}
	return ""
}

func (t *Telegram) settle(*Channel) ([]string, error) {
	_, err := t.ProxyURL()
	return nil, err
}

// ProxyURL is Proxy as a URL, or nil if there is none. A bare host and port is an HTTP proxy.
func (t *Telegram) ProxyURL() (*url.URL, error) {
	address := strings.TrimSpace(t.Proxy)
	if address == "" {
		return nil, nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	proxy, err := url.Parse(address) // Its error would show the proxy's password.
	if err != nil || proxy.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
		return nil, errors.New("proxy must be an http, https or socks5 address, such as socks5://127.0.0.1:1080")
	}
	return proxy, nil
}
