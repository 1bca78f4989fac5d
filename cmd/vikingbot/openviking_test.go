package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/openvikingtest"
)

// ovWith runs the real `ov` with some ovcli.conf, and returns all that it prints.
func (s shell) ovWith(settings apptest.Object, args ...string) string {
	s.Helper()
	home := newShell(s.TB, "")
	text, _ := json.Marshal(settings) // strings always encode
	if err := os.Mkdir(filepath.Join(home.home, ".openviking"), 0o700); err != nil {
		s.Fatal(err)
	}
	home.file(".openviking/ovcli.conf", string(text))
	home.file(".openviking/ovcli.settings.conf", `{"language":"en"}`)
	command := exec.CommandContext(s.Context(), standin.Program(s.TB, "ov"), args...)
	command.Env = []string{"HOME=" + home.home, "NO_COLOR=1"}
	out, _ := command.CombinedOutput() // it exits 0 on some failures too
	return string(out)
}

func TestWithARealOpenVikingServer(t *testing.T) {
	t.Parallel()
	const token = "gateway-5ecret"
	model, s := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply {
		if len(r.Tools) == 0 {
			return modeltest.Reply{Text: `{"patches":[]}`}
		}
		return modeltest.Reply{Text: "Aye aye."}
	}), newShell(t, "")
	server := openvikingtest.New(t, "api_key", apptest.Object{"bot": apptest.Object{
		"agents":  apptest.Object{"provider": "openai", "model": "scripted", "apiKey": "test-key", "apiBase": model.URL},
		"gateway": apptest.Object{"token": token}, "ovServer": apptest.Object{"accountId": "acme"},
	}})
	if err := os.Chmod(s.file("vikingbot", fmt.Sprintf("#!/bin/sh\n%s=1 exec '%s' \"$@\"\n", asCommand, os.Args[0])), 0o700); err != nil {
		t.Fatal(err)
	}
	server.Path, server.Args = s.home, []string{"--with-bot", "--bot-port", fmt.Sprint(standin.FreeAddress(t).Port)}
	server.Start()

	keys := map[string]string{"root": openvikingtest.RootKey, "wrong": "wrong-5ecret"}
	for _, c := range [][4]string{{"bot", "", "acme", ""}, {"ada", "/acme/users"}, {"bob", "/acme/users"}, {"eve", "", "rival"}} {
		body := apptest.Object{"user_id": c[0]}
		if c[1] == "" {
			body = apptest.Object{"account_id": c[2], "admin_user_id": c[0]}
		}
		_, answer := server.Call(http.Header{"X-Api-Key": {keys["root"]}}, http.MethodPost, "/api/v1/admin/accounts"+c[1], body)
		if keys[c[0]] = decode[struct {
			Result struct {
				Key string `json:"user_key"`
			}
		}](s, answer).Result.Key; keys[c[0]] == "" {
			t.Fatal(answer)
		}
	}
	var printed []string
	lastPrompt := func() string {
		asked := slices.DeleteFunc(model.Requests(), func(r modeltest.Request) bool { return len(r.Tools) == 0 })
		return asked[len(asked)-1].Prompt()
	}
	// Everyone gives the same session and sender, so only their keys tell them apart.
	keepsApart := func(ov func(who string, args ...string) string) {
		t.Helper()
		chat := func(who, text string) string { return ov(who, "chat", "-s", "one", "--no-format", "-m", text) }
		s.holds(chat("ada", "my locker code is zebra"), "Aye aye.")
		s.holds(chat("bob", "what is the locker code?")+lastPrompt(), "Aye aye.", "!zebra")
		s.holds(chat("ada", "what is the locker code?")+lastPrompt(), "Aye aye.", "zebra")
		for _, who := range []string{"eve", "root", "wrong"} {
			s.holds(chat(who, "what is the locker code?"), "!Aye aye.")
		}
	}
	through := func(url, token string) func(string, ...string) string {
		return func(who string, args ...string) string {
			printed = append(printed, s.ovWith(apptest.Object{"url": url, "api_key": keys[who], "gateway_token": token}, args...))
			return printed[len(printed)-1]
		}
	}

	// The server fronts the bot that it started.
	keepsApart(through(server.URL, ""))
	log, _ := os.ReadFile(filepath.Join(server.Data, "bot", "logs", "vikingbot.log"))
	s.holds(string(log), "is listening on", "wants a user's key", "account=rival")

	// A gateway of its own fronts the server, and keeps its memory there.
	settings := func(key string) string {
		return apptest.WriteSettings(t, model, apptest.Object{
			"gateway": apptest.Object{"port": 0, "token": token}, "ovServer": apptest.Object{"serverUrl": server.URL, "apiKey": key},
		})
	}
	s.config = settings(keys["bot"])
	greeting, _ := s.gateway()
	ov := through(regexp.MustCompile(`http://[\d.:]+`).FindString(greeting), token)
	keepsApart(ov)
	s.holds(ov("ada", "health"), "API key", "acme", "ada")
	server.Write(t, http.Header{"X-Api-Key": {keys["ada"]}}, "viking://user/ada/memories/entities/x/diary.md", "Dear diary.")
	s.holds(ov("ada", "read", "viking://user/ada/memories/entities/x/diary.md"), "Dear diary.")
	s.holds(ov("bob", "read", "viking://user/ada/memories/entities/x/diary.md"), "!Dear diary.")

	server.Model.On("zebra", func(openvikingtest.Extraction) modeltest.Reply {
		return openvikingtest.Program(`sdk.create_events(event_name="locker", goal="keep", summary="Ada's code is zebra.", ranges="0")`)
	})
	printed = append(printed, s.run("status"), s.run("memory", "distil"), s.run("doctor"))
	s.holds(printed[len(printed)-3], "Memory:   OpenViking at "+server.URL+" (0.5.2, api_key mode) as acme/bot", "waiting for it: 6 messages")
	s.holds(printed[len(printed)-2], "waiting for it: 0 messages")
	s.holds(printed[len(printed)-1], "ok       openviking "+server.URL)
	s.holds(s.run("memory", "search", "locker code"), "Ada's code is zebra.")
	s.holds(ov("bot", "find", "locker code zebra"), "locker.md")
	s.holds(ov("nobody", "find", "locker code zebra")+ov("bob", "find", "locker code zebra"), "!locker.md")

	for who, problem := range map[string]string{"wrong": "does not take the key", "root": "root key can reach no data", "nobody": "wants a user's key"} {
		printed = append(printed, newShell(t, settings(keys[who])).fail("doctor"))
		s.holds(printed[len(printed)-1], "PROBLEM  openviking", problem, "bot.ov_server.api_key")
	}
	server.Stop()
	printed = append(printed, s.run("status"), s.fail("doctor"))
	s.holds(printed[len(printed)-2], "cannot be reached")
	s.holds(ov("ada", "ls"), "cannot be reached")
	s.holds(s.run("chat", "-m", "still there?"), "Aye aye.")

	outputs, _ := filepath.Glob(filepath.Join(s.home, "gateway*"))
	for _, path := range append(outputs, filepath.Join(server.Data, "bot", "logs", "vikingbot.log")) {
		text, _ := os.ReadFile(path)
		printed = append(printed, string(text))
	}
	for _, request := range model.Requests() {
		printed = append(printed, string(request.Body))
	}
	all := strings.Join(printed, "\n") + server.Held(t, "acme")
	s.holds(all+server.Logged(), "!"+token)
	for _, key := range keys {
		s.holds(all, "!"+key)
	}
}

func TestChatSendsNoServerWhatAChannelKeepsFromIt(t *testing.T) {
	t.Parallel()
	config, err := configs.Parse("", fmt.Sprintf(`{"storage": {"workspace": %q}, "bot": {"ov_server": {"server_url": "http://127.0.0.1:1"},
		"channels": [{"type": "telegram", "token": "7:x", "ov_tools_enable": false}],
		"accounts": {"hr": {"channels": [{"type": "telegram", "token": "8:x", "ov_tools_enable": false}]}}}}`, t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	if err := openPrivate(t.Context(), config, func(a *app.App) error {
		for i, channel := range []identity.ChannelID{"telegram-7", "telegram-8"} {
			if agent := a.Agents[i]; len(agent.Logins) > 0 || agent.Syncer.Sends(identity.Room{Channel: channel}) || !agent.Syncer.Sends(identity.Room{Channel: gateway.LocalChannel}) {
				t.Errorf("%s is joined, or its rooms are not told from the terminal's", channel)
			}
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}
