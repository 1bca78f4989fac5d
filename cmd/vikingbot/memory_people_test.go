package main

import (
	"os"
	"path/filepath"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/configs"
	"vikingbot/internal/standin/databasetest"
)

const twoRooms = `{"room":"a","speaker_id":"u1","speaker_name":"Maya","time":"2026-01-04T09:00:00Z","text":"the demo is zqfriday"}
{"room":"b","speaker_id":"u1","speaker_name":"Maya","time":"2026-01-04T09:01:00Z","text":"the venue is zqloft"}
{"room":"a","speaker_id":"u2","speaker_name":"Chris","time":"2026-01-04T09:02:00Z","text":"the demo needs keptlogin"}
{"room":"a","speaker_id":"u3","speaker_name":"Alex","time":"2026-01-04T09:03:00Z","text":"the demo is zqoptedout"}
`

func TestTheOperatorActsForAPerson(t *testing.T) {
	for name, running := range map[string]bool{"alone": false, "beside a gateway": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShell(t, apptest.WriteSettings(t, nil, nil))
			if running {
				s.gateway()
			}
			history := s.file("history.jsonl", twoRooms)
			s.run("memory", "optout", "import:u3")
			s.run("import", history)
			s.holds(s.run("memory", "people", "maya"), "import.a:u1", "import.b:u1", "!Chris")
			s.run("memory", "link", "import.a:u1", "import.b:u1")
			s.holds(s.run("memory", "export", "import.a:u1"), "zqfriday", "zqloft", "!keptlogin")
			s.run("memory", "unlink", "import.a:u1")
			s.holds(s.run("memory", "about", "import.a:u1"), "Messages: 1.")
			s.holds(s.fail("memory", "erase", "Maya", "--yes"), "nobody is known")
			s.holds(s.fail("memory", "erase", "import:u1"), "--yes", "import.b:u1")

			s.holds(s.run("memory", "erase", "import:u1", "--yes"), "Erased")
			s.run("import", history)
			s.holds(s.run("recall", "--room", "a", "the demo"), "keptlogin", "!zq")
			files, _ := filepath.Glob(filepath.Join(filepath.Dir(s.config), "bot", "*.db*"))
			var all []byte
			for _, file := range files {
				data, _ := os.ReadFile(file) // an unread one fails the test below
				all = append(all, data...)
			}
			s.holds(string(all), "keptlogin", "!zqfriday", "!zqloft", "!zqoptedout", "!Maya", "!Alex")
		})
	}
}

func TestPeopleAreListedWithTheirLinksAndWishes(t *testing.T) {
	t.Parallel()
	databasetest.Each(t, func(t *testing.T) {
		s := newShell(t, apptest.WriteSettings(t, nil, nil))
		s.pipe(configs.Morning, "import", "-")
		s.holds(s.run("status"), "room:team", "5 messages in 1 room")
		s.run("memory", "optout", "import:alex")
		s.run("memory", "link", "import:maya", "import.team:chris")
		s.holds(s.run("memory", "people", "--json"), `:alex","linked_ids":0,"opted_out":true`, `:maya","linked_ids":1,"opted_out":false`)
		s.holds(s.run("memory", "people", "CHR"), "Chris", "!Maya")
	})
}
