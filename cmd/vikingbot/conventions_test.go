package main

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"vikingbot/configs"
)

func TestListingsPrintOnlyJSON(t *testing.T) {
	t.Parallel()
	s := newShell(t, "")
	s.pipe(configs.Morning, "import", "-")
	for line, want := range map[string]string{
		"status": `"room":"room:team"`, "channels": "[]", "outbox": "[]", "pair": "[]", "approve": "[]", "audit": "[]", "cron": "[]", "key": "[]", "feedback-stats": "[]",
		"doctor": `{"part":"store","ok":true}`, "trace team": `"speaker":"Maya"`, "recall --room team demo": "Friday",
		"memory ls": `"uri":"viking://`, "memory search nothing": "[]", "memory people": `"name":"Chris"`, "memory status": `"new":5`,
	} {
		out, _ := s.command(append(strings.Fields(line), "--json")...).Output() // doctor fails where there is no sandbox
		if s.holds(string(out), want, "!null"); !json.Valid(out) {
			t.Errorf("%s printed %s", line, out)
		}
	}
}

func TestExitStatusesAreHonest(t *testing.T) {
	t.Parallel()
	s := newShell(t, "")
	for status, lines := range map[int][]string{
		0: {"--version", "--help", "status"},
		failed: {
			"status -c nowhere", "status --agent nobody", "import nowhere", "recall --room nowhere what", "replay nowhere --as x", "eval recall nowhere",
			"trace nowhere", "feedback-stats --since never", "outbox retry 7", "approve CODE", "pair CODE", "unpair telegram:1", "key revoke 1",
			"cron add -m x", "cron remove 7", "cron enable 7", "cron run 7", "memory ls nowhere", "memory read nowhere", "memory forget nowhere", "memory add nowhere",
			"memory share nowhere", "memory distil", "memory export telegram:1", "memory erase telegram:1 --yes", "backup nowhere/b.zip", "restore nowhere", "migrate",
		},
		misused: {"", "statsu", "status --nope", "approve --deny", "audit --limit=-1", "outbox retry", "completion csh", "init --platform irc"},
	} {
		for _, line := range lines {
			var stderr bytes.Buffer
			command := s.command(strings.Fields(line)...)
			command.Stderr = &stderr
			out, _ := command.Output()
			if got := command.ProcessState.ExitCode(); got != status || (status == 0) != (len(out) > 0) || (status == 0) != (stderr.Len() == 0) {
				t.Errorf("%q exited with %d, printed %q and said %q", line, got, out, &stderr)
			}
		}
	}
}
