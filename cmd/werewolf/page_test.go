package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/cmd/werewolf/page"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/browsertest"
)

func TestOnlyItsOwnPageIsServed(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	handler := page.New(r.Table, r.club, page.Players{})
	const start = `POST /api/start {"games":1,"language":"en"}`
	for _, c := range []struct {
		request, header string
		want            int
	}{
		{start, "Origin: http://elsewhere.example", http.StatusForbidden},
		{start, "Origin: http://127.0.0.1:8080", http.StatusForbidden},
		{start, "Sec-Fetch-Site: cross-site", http.StatusForbidden},
		{start, "Host: rebound.example:1995", http.StatusForbidden},
		{"GET /api/scores ", "Host: rebound.example:1995", http.StatusForbidden},
		{"GET / ", "Host: rebound.example:1995", http.StatusForbidden},
		{"GET /api/memories/1 ", "Sec-Fetch-Site: same-site", http.StatusForbidden},
		{"GET /api/scores ", "X-Forwarded-For: 192.0.2.1", http.StatusForbidden},
		{"GET / ", "Sec-Fetch-Site: cross-site", http.StatusOK},
		{"GET /api/start ", "", http.StatusMethodNotAllowed},
		{"GET /api/games/1 ", "", http.StatusNotFound},
		{"GET /api/memories/7 ", "", http.StatusNotFound},
		{`POST /api/start {"games":0,"language":"en"}`, "", http.StatusConflict},
		{`POST /api/start {"game":1}`, "", http.StatusBadRequest},
		{`POST /api/pace -1`, "", http.StatusConflict},
		{`POST /api/move {"game":1,"turn":1}`, "", http.StatusConflict},
		{start, "Origin: http://127.0.0.1:1995", http.StatusNoContent}, // so none of the others began a game
	} {
		fields := strings.SplitN(c.request, " ", 3)
		request, response := httptest.NewRequest(fields[0], "http://127.0.0.1:1995"+fields[1], strings.NewReader(fields[2])), httptest.NewRecorder()
		request.RemoteAddr = "127.0.0.1:5000"
		if name, value, ok := strings.Cut(c.header, ": "); name == "Host" {
			request.Host = value
		} else if ok {
			request.Header.Set(name, value)
		}
		if handler.ServeHTTP(response, request); response.Code != c.want {
			t.Errorf("%s with %q: %d, want %d", c.request, c.header, response.Code, c.want)
		}
	}
}

// serve runs the command with its page, until stop.
func serve(t *testing.T, c command) (url string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer stdout.Close()
		if err := c.run(ctx, stdout, t.Output()); err != nil {
			t.Error(err)
		}
	}()
	line, _ := bufio.NewReader(output).ReadString('\n')
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	return strings.TrimSpace(strings.TrimPrefix(line, "The table is at ")), stop
}

// playOut makes the person's moves until the game has a winner. first is called at their first speech.
func playOut(t *testing.T, tab *browsertest.Tab, speech string, first func()) {
	for next := ""; next != "over"; {
		standin.Await(t, "a move or the end", func() bool {
			next = browsertest.Eval[string](tab, `(move => document.querySelector(".ended") ? "over" : !move ? "" :
				(move.classList.add("seen"), move.querySelector("textarea") ? "speak" : "choose"))(document.querySelector(".move:not(.seen)"))`)
			return next != ""
		})
		switch next {
		case "choose":
			browsertest.Eval[bool](tab, `!document.querySelector(".move button").click()`)
		case "speak":
			tab.Fill(".move textarea", speech)
			if first != nil {
				first()
				first = nil
			}
			tab.Press("\r")
		}
	}
}

func TestAPersonPlaysAGameAndReplaysIt(t *testing.T) {
	t.Parallel()
	tab := browsertest.Open(t)
	c := command{Config: apptest.WriteSettings(t, nil, nil), Port: uint16(standin.FreeAddress(t).Port), Seed: new(uint64(3))}
	url, stop := serve(t, c)
	tab.Go(url)
	tab.Await(".notice", "rule-based players, not a model")
	tab.Review("empty")

	// Two games among the agents, held once on the way.
	tab.Fill(".count", "2")
	tab.Click("button", "Start")
	tab.Click("button", "Pause")
	tab.Await(".badge", "Paused")
	tab.Fill("select", "0")
	tab.Click("button", "Continue")
	tab.Await("h1", "Game 2")
	tab.Await("button", "Start")
	tab.Click(".spoke .given summary", "Recalled")
	tab.Await(".given[open]", "As a wolf in earlier games")
	tab.Review("table")

	// The person's game, which outlasts a restart.
	tab.Fill(".count", "1")
	tab.Click("label", "I play")
	tab.Await("label:has(:checked)", "I play")
	tab.Click("button", "Start")
	tab.Await(".move", "")
	stop()
	tab.Await(".notice", "cannot be reached")
	serve(t, c)
	tab.Await("button", "Continue")
	tab.Fill("select", "0")
	tab.Click("button", "Continue")
	const speech = `<img src=x onerror="alert(1)"> I am with the village.`
	playOut(t, tab, speech, func() {
		if unknown := strings.Count(tab.Text(), "Unknown"); unknown < 3 || !strings.Contains(tab.Text(), "Your role") {
			t.Errorf("the person is shown:\n%s", tab.Text())
		}
		tab.Review("human")
	})
	tab.Await(".spoke", speech)
	tab.Await("button", "Start")

	tab.Click("nav a", "Replay")
	tab.Await("h1", "Game 3 · Night 1")
	if tab.Click("button", "Play"); strings.Contains(tab.Text(), speech) {
		t.Error("the replay starts at the end")
	}
	tab.Await("h1", "Day 1")
	tab.Click("button", "Pause")
	tab.Fill("input[type=range]", "1000")
	tab.Await(".spoke", speech)
	tab.Await(".ended", "win")
	tab.Review("replay")
	tab.Click("button", "Back")
	tab.Await("h1", "Game 3 · Day")

	for _, language := range []struct{ code, memory, forgets, rate string }{
		{"en", "How each plays", "keeps nothing", "Games counted: 2."}, {"zh", "各人的打法", "不保留", "计入 2 局"},
	} {
		tab.Click(`nav a[href="#memory"]`, "")
		tab.Await("h2", language.memory)
		tab.Click("summary", "")
		tab.Await("blockquote", "as a wolf, on day")
		tab.Review("memory-" + language.code)
		tab.Click(`a[href="#memory/4"]`, "")
		tab.Await(".empty", language.forgets)
		tab.Click(`nav a[href="#scores"]`, "")
		tab.Await("section:has(svg .curve)", language.rate)
		if tab.Review("scores-" + language.code); language.code == "en" {
			tab.Click("button", "中文")
			tab.Await("nav a", "排行榜")
		}
	}

	// A game in Chinese, and one that is stopped.
	tab.Click("nav a", "牌桌")
	tab.Click("label", "我来玩")
	tab.Await("label:has(:checked)", "我来玩")
	tab.Click("button", "开始")
	tab.Await("h1", "第 4 局")
	playOut(t, tab, "我是好人。", func() { tab.Review("human-zh") })
	tab.Await(".spoke", "我怀疑")
	tab.Click("button", "开始")
	tab.Await("h1", "第 5 局")
	tab.Click("button", "停止")
	tab.Await(".badge", "已停止")
	if text := tab.Text(); strings.Contains(text, "undefined") {
		t.Errorf("the page says:\n%s", text)
	}
}
