package main

import (
	"strings"
	"sync/atomic"
	"testing"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/internal/standin/modeltest"
)

func TestTheOperatorDistilsAndBrowsesMemory(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	model := modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
		switch {
		case strings.Contains(req.Last(), "Friday"):
			return modeltest.Reply{Text: `{"patches":[{"op":"add","type":"decision","name":"demo","abstract":"The demo is on Friday.","text":"At two.","cites":[1]}]}`}
		case mended.Load():
			return modeltest.Reply{Text: `{"patches":[{"op":"add","type":"profile","name":"pay","abstract":"Chris earns 91k.","cites":[1]}]}`}
		}
		return modeltest.Reply{Text: "I would rather not."}
	})
	s := newShell(t, apptest.WriteSettings(t, model, nil))
	s.pipe(`{"room":"team","speaker_id":"maya","speaker_name":"Maya","time":"2026-01-04T09:00:00Z","text":"Demo on Friday!"}
		{"room":"hr","speaker_id":"chris","speaker_name":"Chris","time":"2026-01-04T09:00:00Z","text":"I am on 91k."}`, "import", "-")
	s.holds(s.run("memory", "status"), "2 messages in 2 rooms")

	_, stop := s.gateway()
	s.holds(s.fail("memory", "distil"), "0 messages", "room:hr", "holds no JSON", "!room:team")
	mended.Store(true)
	s.holds(s.run("memory", "distil", "--retry"), "0 messages", "!SET ASIDE")
	if stop(); len(model.Requests()) != 4 {
		t.Errorf("the model had %d calls", len(model.Requests()))
	}

	const demo = "viking://~/memories/decisions/demo.md"
	s.holds(s.run("memory", "ls", "-r"), "decisions/demo.md", "profile.md  Chris earns", "soul.md")
	s.holds(s.run("memory", "ls", "-r", "--room", "team"), "demo.md", "!91k")
	s.holds(s.run("memory", "search", "Chris", "demo"), "profile.md#pay", "(hr, 2026-01-04)", "demo.md")
	s.holds(s.run("memory", "search", "--room", "team", "Chris"), "No memory")
	s.holds(s.run("memory", "read", demo), "At two.", "Maya: Demo on Friday!")
	s.holds(s.run("memory", "read", "--layer", "L0", demo), "is on Friday", "!At two.")
	s.holds(s.fail("memory", "read", "--layer", "L3", demo), "L0, L1 or L2")
	s.holds(s.fail("memory", "read", "~/memories"), "is a folder")
	s.holds(s.fail("memory", "forget", "--room", "hr", demo), "no file")
	s.holds(s.fail("memory", "forget", "~/memories/soul.md"), "change it there")
	s.holds(s.run("memory", "forget", demo), "Forgot")
	s.holds(s.run("memory", "ls", "-r"), "!demo.md")
}
