package main

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
)

func TestConsoleLinks(t *testing.T) {
	t.Parallel()
	s := newShell(t, apptest.WriteSettings(t, nil, apptest.Object{"accounts": apptest.Object{"legal": apptest.Object{"name": "Counsel"}}}))
	signIn := func(link string) string {
		address, code, _ := strings.Cut(strings.TrimSpace(link), "?code=")
		jar, _ := cookiejar.New(nil)
		resp, err := (&http.Client{Jar: jar}).PostForm(address, url.Values{"code": {code}})
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		page, _ := io.ReadAll(resp.Body)
		return string(page)
	}
	s.holds(s.fail("console"), "no gateway is running")
	s.holds(s.fail("console", "--url", "bot.example.com"), "a scheme and a host")
	s.holds(s.run("console", "--url", "https://bot.example.com/"), "https://bot.example.com/console/login?code=")

	greeting, _ := s.gateway()
	link := regexp.MustCompile(`http://\S+code=\w+`).FindString(greeting)
	s.holds(signIn(link), "Account default", "!Counsel")
	s.holds(signIn(link), "has been used")
	s.holds(signIn(s.run("console", "--agent", "legal")), "Account legal", "Counsel")
}
