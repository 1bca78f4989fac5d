package history_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/history"
	"vikingbot/gateway"
	"vikingbot/identity"
)

var team = identity.Alias{Realm: gateway.Groups, ID: "team"}

func line(id, text string) string {
	return fmt.Sprintf(`{"id":%q,"room":"team","speaker_id":"maya","time":"2027-01-04 09:02","text":%q}`+"\n", id, text)
}

func TestLinesAreSafeToRepeat(t *testing.T) {
	r := open(t, nil, nil)
	path := file(t, "log", "\uFEFF"+line("1", "hello")+"\r\n"+line("1", "hello")+line("2", " ")+line("", "ok")+line("", "ok"))
	first := r.load(path)
	wantTally(t, first, 3, 1, map[string]int{"empty": 1})
	if first.Twins != 1 {
		t.Errorf("%d twins were counted", first.Twins)
	}
	wantTally(t, r.load(path), 0, 4, map[string]int{"empty": 1})
	r.wantSaid(team, "maya: hello", "maya: ok", "maya: ok")
}

func TestDifferentLinesWithOneIDAreAnError(t *testing.T) {
	r := open(t, nil, nil)
	path := file(t, "log.jsonl", line("1", "a")+line("1", "b")+line("2", "c")+line("2", "d"))
	wantTally(t, r.wantError(path, "line 2 ", `the id "1"`, "2 lines"), 2, 0, nil)
}

func TestBadLineIsNamedAndEarlierOnesKept(t *testing.T) {
	r := open(t, nil, nil)
	for bad, want := range map[string]string{
		`{"room":"team","text":"x"}`: `"speaker_id" is missing`,
		`{"room":["team"]}`:          `"room" must be text or a number`,
		`{"room":`:                   "bad JSON",
		"{\"text\":\"caf\xe9\"}":     "not UTF-8",
		strings.Replace(line("2", "x"), "2027-01-04", "04/01/2027", 1): "year first",
		line("2", strings.Repeat("x", history.MaxLineBytes)):           "longer than",
	} {
		r.wantError(file(t, "log.jsonl", line("1", "a")+bad), "line 2: ", want)
	}
	r.wantSaid(team, "maya: a")
}

func TestAccentsDoNotSplitARoom(t *testing.T) {
	text := strings.Replace(line("1", "a"), "team", "caf\u00e9", 1) + strings.Replace(line("2", "b"), "team", "cafe\u0301", 1)
	r := open(t, nil, nil)
	r.load(file(t, "log.jsonl", text))
	r.wantSaid(identity.Alias{Realm: gateway.Groups, ID: "caf\u00e9"}, "maya: a", "maya: b")
}

func TestParseTime(t *testing.T) {
	zone, want := time.FixedZone("", 3600), time.Date(2027, 1, 4, 9, 2, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-01-04T09:02:00Z", "2027-01-04 10:02", "2027/1/4 10:02:00", "2027-01-04 09:02:00 UTC", "2027-01-04T11:02:00+0200",
		"1799053320", "1799053320000", "Mon, 04 Jan 2027 09:02:00 +0000",
	} {
		if got, err := history.ParseTime(text, zone); err != nil || !got.Equal(want) {
			t.Errorf("%s is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "01/04/2027", "20270104", "202701040902", "46391.38", "NaN"} {
		if got, err := history.ParseTime(text, zone); err == nil {
			t.Errorf("%q is taken for %v", text, got)
		}
	}
}
