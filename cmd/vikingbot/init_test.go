//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"vikingbot/configs"
	"vikingbot/deploy"
	"vikingbot/internal/standin"
	"vikingbot/internal/standin/discordtest"
	"vikingbot/internal/standin/emailtest"
	"vikingbot/internal/standin/feishutest"
	"vikingbot/internal/standin/modeltest"
	"vikingbot/internal/standin/slacktest"
	"vikingbot/internal/standin/telegramtest"
)

// A sitting is the command in a pseudo-terminal that is its controlling one.
type sitting struct {
	shell
	command   *exec.Cmd
	keys, tty *os.File
	cooked    *term.State

	mu     sync.Mutex
	screen bytes.Buffer
	// seen is how much of the screen has been awaited.
	seen int
}

func (s shell) sit(args ...string) *sitting {
	keys, tty, err := pty.Open()
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { keys.Close(); tty.Close() })
	w := &sitting{shell: s, command: s.command(args...), keys: keys, tty: tty}
	w.command.Env = append(w.command.Env, "TERM=xterm")
	w.command.Stdin, w.command.Stdout, w.command.Stderr, w.command.SysProcAttr = tty, tty, tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	w.cooked, err = term.GetState(int(tty.Fd()))
	if err := errors.Join(err, pty.Setsize(tty, &pty.Winsize{Cols: 200, Rows: 50}), w.command.Start()); err != nil {
		s.Fatal(err)
	}
	go io.Copy(w, keys) //nolint:errcheck // it ends with the terminal
	s.Cleanup(func() {
		if s.Failed() {
			s.Log(w.text())
		}
	})
	return w
}

func (w *sitting) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.screen.Write(p)
}

func (w *sitting) text() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.screen.String()
}

// on waits for some text to be shown, and then presses keys.
func (w *sitting) on(shown, keys string) {
	w.Helper()
	standin.Await(w, shown, func() bool { return strings.Contains(w.text()[w.seen:], shown) })
	w.seen += strings.Index(w.text()[w.seen:], shown) + len(shown)
	fmt.Fprint(w.keys, keys)
}

// ends checks the exit status, and that the terminal is as it was.
func (w *sitting) ends(status int) {
	w.Helper()
	_ = w.command.Wait() // the status says how that went
	if after, _ := term.GetState(int(w.keys.Fd())); w.command.ProcessState.ExitCode() != status || !reflect.DeepEqual(after, w.cooked) {
		w.Errorf("it ended with %v, and left the terminal as %v", w.command.ProcessState, after)
	}
}

func (s shell) usualSettings() string { return filepath.Join(s.home, ".openviking", "ov.conf") }

func (s shell) wroteNothing() {
	s.Helper()
	if _, err := os.Stat(filepath.Dir(s.usualSettings())); !errors.Is(err, fs.ErrNotExist) {
		s.Errorf("something was written: %v", err)
	}
}

func (s shell) written() string {
	s.Helper()
	text, _ := os.ReadFile(s.usualSettings())
	if info, err := os.Stat(s.usualSettings()); err != nil || info.Mode().Perm() != 0o600 {
		s.Fatalf("the settings are %v: %v", info, err)
	}
	return string(text)
}

func keyedModel(t *testing.T, key string) *modeltest.Server {
	return modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
		if req.Key != key {
			return modeltest.Reply{Status: 401, Error: "wrong key " + req.Key}
		}
		return modeltest.Reply{Text: "On Friday, says Maya."}
	})
}

func TestInitAndChatInATerminal(t *testing.T) {
	t.Parallel()
	s, model, telegram := newShell(t, ""), keyedModel(t, "sk-right"), telegramtest.Start(t)
	login := decode[map[string]string](s, telegram.Settings())
	telegram.SetPrivacyMode(true)
	w := s.sit("init", "--set", "api_base="+login["api_base"])
	w.on("Number or name [openai]: ", "9\r")
	w.on("not one of them", "")
	for _, key := range []string{"sk-wrong", " sk-right "} {
		w.on("Number or name", "Other\r")
		w.on("Its address", model.URL+"\r")
		w.on("Model: ", "scriptex\x7fd\r")
		if w.on("(hidden): ", key+"\r"); key == "sk-wrong" {
			w.on("HTTP 401", "")
			w.on("[change]: ", "\r")
		}
	}
	w.on("ok       model scripted", "")
	w.on("Number or name: ", "3\r")
	w.on("/newbot", "")
	w.on("Bot token (hidden): ", login["token"]+"\r")
	w.on("PROBLEM  channel telegram", "")
	telegram.SetPrivacyMode(false)
	w.on("[change]: ", "retest\r")
	w.on("ok       channel telegram", "")
	w.on("Use it? [y/N]: ", "\r")
	w.on("File to import", "nowhere.jsonl\r")
	s.file("our history.jsonl", configs.Morning)
	w.on("no such file", "")
	w.on("File to import", "'~/our history.jsonl' \r")
	w.on("[file]: ", "\r")
	w.on("stored 5 messages", "")
	w.on("become its admin", "")
	w.ends(0)
	s.holds(w.text(), "!sk-right", "!sk-wrong", "!"+login["token"])
	if s.holds(s.written(), `"sk-right"`, login["token"]); strings.Count(s.written(), "\n") > 18 {
		t.Errorf("the settings are not short:\n%s", s.written())
	}

	w = s.sit("chat", "--room", "team")
	w.on("> ", "When is the demo?\r")
	w.on("says Maya.", "")
	s.holds(model.Requests()[2].Prompt(), "demo moved to Friday")
	standin.Await(t, "the chat to end", func() bool {
		fmt.Fprint(w.keys, "\x04")
		return strings.Contains(w.text(), "\x1b[?2004l")
	})
	w.ends(0)
}

func TestInitIsCancelledWithoutATrace(t *testing.T) {
	t.Parallel()
	for _, cancel := range []func(*sitting){
		func(w *sitting) { fmt.Fprint(w.keys, "half a secr\x03") },
		func(w *sitting) { _ = w.command.Process.Signal(syscall.SIGTERM) },
	} {
		s := newShell(t, "")
		w := s.sit("init")
		w.on("Number or name", "anthropic\r")
		w.on("Model [claude-", "\r")
		w.on("API key (hidden): ", "")
		cancel(w)
		w.on("nothing was written", "")
		w.ends(130)
		s.wroteNothing()
	}
}

func TestInitNeverShowsASecretThatLooksLikeSomethingElse(t *testing.T) {
	t.Parallel()
	s, model := newShell(t, ""), keyedModel(t, "$UMMER2027")
	w := s.sit("init", "--platform", "none", "--no-embeddings")
	w.on("Number or name", "other\r")
	w.on("Its address", model.URL+"\r")
	w.on("Model: ", "scripted\r")
	w.on("(hidden): ", "$UMMER2027\r")
	w.on("ok       model scripted", "")
	w.on("File to import", "\r")
	w.on("set: MODEL_API_KEY", "")
	w.ends(0)
	s.holds(w.text()+s.written(), `"${MODEL_API_KEY}"`, "!UMMER")

	printed := s.run("init", "--print", "--no-test", "--model", "scripted", "--api-base", strings.Replace(model.URL, "//", "//maya:hunter2@", 1))
	s.holds(printed, `"${MODEL_API_BASE}"`, "!hunter2")
}

// setFlags are those that lead to a stand-in.
func setFlags(s shell, settings string) (flags []string) {
	for key, value := range decode[map[string]any](s, settings) {
		if key == "type" {
			flags = append(flags, "--platform", fmt.Sprint(value))
		} else {
			flags = append(flags, "--set", fmt.Sprint(key, "=", value))
		}
	}
	return flags
}

func TestInitTestsEachPlatformFromFlagsAlone(t *testing.T) {
	t.Parallel()
	discord := discordtest.Start(t)
	discord.Group("general", false)
	for shown, platform := range map[string]interface{ Settings() string }{
		deploy.SlackManifest: slacktest.Start(t), "Message Content Intent": discord, "/setprivacy": telegramtest.Start(t),
		"im.message.receive_v1": feishutest.Start(t), "app password": emailtest.Start(t),
	} {
		s := newShell(t, "")
		flags := append([]string{"init"}, setFlags(s, platform.Settings())...)
		s.holds(s.run(flags...), shown, "ok       channel", "Wrote")
		s.holds(s.run("channels", "--json"), `"state":"not running"`)
	}
}

func TestInitRefersToSecretsAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	s, model := newShell(t, ""), keyedModel(t, "sk-$HOME")
	flags := func(more ...string) []string {
		return append([]string{"init", "--api-base", model.URL, "--model", "scripted"}, more...)
	}
	s.holds(s.fail(flags("--api-key", "sk-wrong")...), "HTTP 401", "nothing was written", "!sk-wrong")
	s.holds(s.fail(flags("--api-key", "${UNSET}")...), "UNSET")
	s.holds(s.fail("init"), "no terminal")
	s.holds(s.fail("init", "--provider", "opanai"), `no provider "opanai"`)
	s.holds(s.fail("init", "--platform", "slack", "--set", "app_token=xapp-1"), "--set bot_token=")
	s.holds(s.fail("init", "--platform", "telegram", "--set", "token=1:a", "--set", "engag=always", "--no-test"), `the nearest is "engage"`)
	s.holds(s.fail("init", "--provider", "none", "--import", "nowhere"), "no such file")
	s.wroteNothing()

	// This key would be misread in a file.
	s.holds(s.run(flags("--api-key", "sk-$HOME")...), "ok       model", "set: MODEL_API_KEY", "!sk-")
	first := s.written()
	s.holds(first, `"${MODEL_API_KEY}"`, "!sk-")
	s.holds(s.fail("init", "--provider", "none"), "left as it is", "--print")
	printed := s.run("init", "--print", "--no-test", "--platform", "telegram", "--set", "token=12:secret", "--embeddings")
	if s.holds(printed, `"${TELEGRAM_TOKEN}"`, `"local"`, "!secret"); !json.Valid([]byte(printed)) || s.written() != first {
		t.Errorf("printed %s, and left %s", printed, s.written())
	}
}

func TestTheFeishuChecklistHasAllThatTheManualHas(t *testing.T) {
	t.Parallel()
	s := newShell(t, "")
	manual, err := os.ReadFile("../../docs/channels/feishu.md")
	steps, _, _ := strings.Cut(string(manual), "## Settings")
	names := regexp.MustCompile(`\b(im|tenant|application|card)[.:][\w.:]*\w`).FindAllString(steps, -1)
	if err != nil || len(names) < 20 {
		t.Fatalf("found %q: %v", names, err)
	}
	s.holds(s.fail("init", "--platform", "feishu"), names...)
}
