package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vikingbot/configs"
	"vikingbot/identity"
)

func turnIn(id identity.RoomID, changes ...func(*identity.Origin)) identity.Turn {
	origin := identity.Origin{Agent: identity.DefaultAgent, Room: identity.Room{
		ID: id, Account: identity.DefaultAccount, Channel: "slack:1", Audience: identity.Audience{Makeup: identity.MembersOnly},
	}}
	for _, change := range changes {
		change(&origin)
	}
	return identity.NewTurn(origin, nil, nil)
}

func withOutsiders(o *identity.Origin) { o.Room.Audience.Makeup = identity.WithOutsiders }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func put(tb testing.TB, name, text string) {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Dir(name), 0o700))
	must(tb, os.WriteFile(name, []byte(text), 0o700))
}

func listed(t *testing.T, w Workspace, dir string) string {
	t.Helper()
	entries, err := w.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func TestWhoSharesAWorkspace(t *testing.T) {
	all := []configs.Sharing{"", configs.PerSession, configs.PerChannel, configs.Shared}
	for name, other := range map[string]struct {
		turn   identity.Turn
		shares []configs.Sharing
	}{
		"a thread":        {turnIn(1, func(o *identity.Origin) { o.Thread = "t" }), all},
		"another room":    {turnIn(2), all[2:]},
		"a failed lookup": {turnIn(1, func(o *identity.Origin) { o.Room.Audience = identity.Audience{} }), all[2:]},
		"another channel": {turnIn(2, func(o *identity.Origin) { o.Room.Channel = "slack:2" }), all[3:]},
		"another agent":   {turnIn(1, func(o *identity.Origin) { o.Agent = "Default" }), nil},
		"another account": {turnIn(1, func(o *identity.Origin) { o.Room.Account = "x/../default" }), nil},
		"with outsiders":  {turnIn(1, withOutsiders), nil},
		"no room":         {identity.Turn{}, nil},
	} {
		for _, sharing := range all {
			s := New(configs.Sandbox{Sharing: sharing}, t.TempDir())
			must(t, s.Workspace(turnIn(1)).WriteFile("plan.txt", []byte("plan")))
			if _, err := s.Workspace(other.turn).ReadFile("plan.txt"); (err == nil) != slices.Contains(other.shares, sharing) {
				t.Errorf("%s, %q: error %v", name, sharing, err)
			}
		}
	}
}

func TestReadingMakesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "bot")
	w := New(configs.Sandbox{}, dir).Workspace(turnIn(1))
	if _, err := w.ReadFile("a"); !errors.Is(err, fs.ErrNotExist) || listed(t, w, "") != "" {
		t.Errorf("error %v", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the data folder was made")
	}
}

func TestNamesStayInside(t *testing.T) {
	s := New(configs.Sandbox{}, t.TempDir())
	w, other := s.Workspace(turnIn(1)), s.Workspace(turnIn(2))
	must(t, errors.Join(w.WriteFile("a/b.txt", []byte("mine")), other.WriteFile("secret", []byte("theirs"))))
	secret := filepath.Join(other.dir(), "secret")
	relative, _ := filepath.Rel(w.dir(), secret)
	must(t, errors.Join(os.Symlink(secret, filepath.Join(w.dir(), "link")), os.Symlink(filepath.Dir(relative), filepath.Join(w.dir(), "folder"))))
	for _, name := range []string{secret, relative, "a/../" + relative, "skills/../" + relative, "link", "folder/secret"} {
		_, readErr := w.ReadFile(name)
		if readErr == nil || w.WriteFile(name, []byte("changed")) == nil {
			t.Errorf("%s was reached", name)
		} else if name != secret && strings.Contains(readErr.Error(), s.dataDir) {
			t.Errorf("the error shows our path: %v", readErr)
		}
	}
	if _, err := w.ReadDir("folder"); err == nil {
		t.Error("the other workspace was listed")
	}
	if data, _ := os.ReadFile(secret); string(data) != "theirs" {
		t.Errorf("the other file holds %q", data)
	}
	for _, name := range []string{"./a//b.txt", "~/a/b.txt", filepath.Join(w.dir(), "a", "b.txt")} {
		if data, err := w.ReadFile(name); string(data) != "mine" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestThePersonaFolder(t *testing.T) {
	for sharing, want := range map[configs.Sharing]string{
		configs.PerSession: "SOUL.md skills", configs.PerChannel: "SOUL.md skills", configs.Shared: "HEARTBEAT.md SOUL.md USER.md memory skills",
	} {
		s := New(configs.Sandbox{Sharing: sharing}, t.TempDir())
		for _, name := range []string{"SOUL.md", "USER.md", "HEARTBEAT.md", "memory/MEMORY.md", "skills/a/SKILL.md"} {
			put(t, filepath.Join(s.personaDir(), name), name)
		}
		must(t, os.Symlink("../../memory/MEMORY.md", filepath.Join(s.SkillsDir(), "a", "link")))
		w := s.Workspace(turnIn(1))
		if got := listed(t, w, "."); got != want {
			t.Errorf("%s lists %q", sharing, got)
		}
		for name, readable := range map[string]bool{
			"SOUL.md": true, "skills/a/SKILL.md": true, "skills/a/link": false,
			"skills/../memory/MEMORY.md": sharing == configs.Shared, filepath.Join(s.personaDir(), "USER.md"): sharing == configs.Shared,
		} {
			if _, err := w.ReadFile(name); (err == nil) != readable {
				t.Errorf("%s: %s: error %v", sharing, name, err)
			}
		}
		for _, name := range []string{"SOUL.md", "AGENTS.md", "./skills/a/SKILL.md", "x/../skills/b/SKILL.md"} {
			if err := w.WriteFile(name, nil); !errors.Is(err, ErrReadOnly) {
				t.Errorf("%s: %s: error %v", sharing, name, err)
			}
		}
		if _, err := s.Workspace(turnIn(1, withOutsiders)).ReadFile("USER.md"); err == nil {
			t.Errorf("%s: outsiders read USER.md", sharing)
		}
	}
}

func TestAFullWorkspaceRefusesAndLosesNothing(t *testing.T) {
	s := New(configs.Sandbox{}, t.TempDir())
	s.limits.disk = usage{bytes: 10, files: 4}
	w := s.Workspace(turnIn(1))
	must(t, w.WriteFile("a", []byte("12345678")))
	if err := w.WriteFile("a", []byte("12345678901")); !errors.Is(err, ErrFull) {
		t.Errorf("too many bytes: %v", err)
	}
	if data, _ := w.ReadFile("a"); string(data) != "12345678" {
		t.Errorf("the file holds %q", data)
	}
	must(t, errors.Join(w.WriteFile("a", []byte("1234567890")), w.WriteFile("b", nil)))
	if err := w.WriteFile("c", nil); !errors.Is(err, ErrFull) {
		t.Errorf("too many files: %v", err)
	}
}

func TestRemoveRoomErasesOnlyThatRoom(t *testing.T) {
	s := New(configs.Sandbox{}, t.TempDir())
	turns := []identity.Turn{turnIn(1), turnIn(1, withOutsiders), turnIn(1, func(o *identity.Origin) { o.Agent = "other" }), turnIn(11)}
	for _, turn := range turns {
		must(t, s.Workspace(turn).WriteFile("locked/a", nil))
	}
	must(t, os.Chmod(filepath.Join(s.Workspace(turns[0]).dir(), "locked"), 0))
	must(t, errors.Join(s.RemoveRoom(identity.DefaultAccount, 1), s.RemoveRoom(identity.DefaultAccount, 5)))
	for i, turn := range turns {
		if _, err := s.Workspace(turn).ReadFile("locked/a"); errors.Is(err, fs.ErrNotExist) != (i < 3) {
			t.Errorf("workspace %d: error %v", i, err)
		}
	}
}

func TestRemoveWrittenFindsAnErasedTurnsFiles(t *testing.T) {
	for _, sharing := range []configs.Sharing{configs.PerSession, configs.Shared} {
		s := New(configs.Sandbox{Sharing: sharing}, t.TempDir())
		erased := s.Workspace(turnIn(1, func(o *identity.Origin) { o.ID = 1 }))
		other := s.Workspace(turnIn(1, func(o *identity.Origin) { o.ID = 2 }))
		for _, name := range []string{"moved", "edited", "own/a \"b\"\n会", "both/a"} {
			must(t, erased.WriteFile(name, []byte("a secret in "+name)))
		}
		must(t, errors.Join(other.WriteFile("edited", []byte("a secret, and more")), other.WriteFile("both/b", nil), other.WriteFile("kept", []byte("plan")),
			os.Rename(filepath.Join(other.dir(), "moved"), filepath.Join(other.dir(), "both", "c"))))
		must(t, s.RemoveWritten(identity.DefaultAccount, func(id identity.TurnID) (bool, error) { return id == 1, nil }))
		if _, err := os.Stat(erased.receipt); listed(t, other, ".") != "both kept" || listed(t, other, "both") != "b" || err == nil {
			t.Errorf("%s keeps %q and %q, and the receipt gives %v", sharing, listed(t, other, "."), listed(t, other, "both"), err)
		}
	}
}

func TestUnsafeSettingsNeedConsent(t *testing.T) {
	for text, want := range map[string]struct {
		sharing       configs.Sharing
		direct, noted bool
	}{
		`{}`:                      {configs.PerSession, false, false},
		`{"allow_unsafe": true}`:  {configs.PerSession, false, false},
		`{"mode": "per-channel"}`: {configs.PerSession, false, true},
		`{"backend": "direct", "mode": "shared"}`:                       {configs.PerSession, false, true},
		`{"backend": "srt", "allow_unsafe": true}`:                      {configs.PerSession, false, true},
		`{"mode": "per_channel", "allowUnsafe": true}`:                  {configs.PerChannel, false, false},
		`{"backend": "direct", "mode": "shared", "allow_unsafe": true}`: {configs.Shared, true, false},
	} {
		name := filepath.Join(t.TempDir(), "ov.conf")
		put(t, name, `{"bot": {"sandbox": `+text+`}}`)
		c, err := configs.Load(name)
		must(t, err)
		if c.Sandbox.Sharing != want.sharing || c.Sandbox.Direct != want.direct || (len(c.Notes) > 0) != want.noted {
			t.Errorf("%s gives %+v and notes %q", text, c.Sandbox, c.Notes)
		}
	}
}
