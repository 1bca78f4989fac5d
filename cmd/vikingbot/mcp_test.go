package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/standin"
)

func TestTheTypeScriptSDKUsesEveryToolOverBothTransports(t *testing.T) {
	node := standin.Program(t, "node")
	if err := exec.CommandContext(t.Context(), node, "-e", `require.resolve("@modelcontextprotocol/client")`).Run(); err != nil && os.Getenv("VIKINGBOT_CI") == "" {
		t.Skip("@modelcontextprotocol/client is not on NODE_PATH")
	}
	bot := apptest.Start(t, nil, nil)
	address := bot.Listen()
	for i, c := range []struct{ name, era, target, url string }{
		{"HTTP", "2026-07-28", address + "/mcp", ""},
		{"HTTP with a handshake", "legacy", address + "/mcp", ""},
		{"stdio to a gateway", "2026-07-28", os.Args[0], address},
		{"stdio on the database with a handshake", "legacy", os.Args[0], ""},
	} {
		key, caller := bot.Admit("default/default", fmt.Sprint("coder", i), identity.Member)
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			client := exec.CommandContext(t.Context(), node, "testdata/mcp_client.cjs", c.era, c.target, "mcp")
			client.Env = append(newShell(t, bot.Path).command().Env, "NODE_PATH="+os.Getenv("NODE_PATH"), "VIKINGBOT_URL="+c.url, "VIKINGBOT_API_KEY="+key)
			out, err := client.CombinedOutput()
			if err != nil {
				t.Error(err)
			}
			const note = "Releases ship on 周五 🛶"
			standin.Holds(t, string(out), "tools: forget grep health link list read search store\n", "read-only: grep health list read search\n", "as "+caller.Peer.String(),
				"store: Stored", note+" viking://", "releases.md "+note, "releases.md:0: "+note, "): "+note+"\nforget: Forgot 1", "forget failed: there is no such file", "!"+key)
		})
	}
}

func TestLoggingInAndLinking(t *testing.T) {
	bot := apptest.Start(t, nil, apptest.Object{"gateway": apptest.Object{"token": "zq-gateway-token-1234"}})
	address := bot.Listen()
	key, _ := bot.Admit("default/default", "maya", identity.Member)
	inChat := func(text string) string {
		receipts, err := bot.Gateway.Submit(t.Context(), gateway.Submission{Event: channels.Message{
			Room: channels.Room{Alias: identity.Alias{Realm: gateway.Sessions, ID: "dm"}, Direct: true}, Key: gateway.NewKey(),
			From: channels.Person{Alias: identity.Alias{Realm: gateway.Users, ID: "maya"}}, Content: identity.Content{Text: text},
		}})
		if err != nil {
			t.Fatal(err)
		}
		return (<-receipts[0].Done).Reply.Text
	}
	inChat("The demo is on zqfriday.")

	laptop := newShell(t, "")
	wrong := laptop.command("mcp", "login", address)
	wrong.Stdin = strings.NewReader(key + "x")
	out, _ := wrong.CombinedOutput()
	standin.Holds(t, string(out), "wrong or revoked", "!"+key)
	standin.Holds(t, laptop.pipe("\ufeff"+key+"\r\n", "mcp", "login", address+"/mcp/"), "key:maya", "Linked with: nobody", "!"+key)
	if info, err := os.Stat(filepath.Join(laptop.home, ".config", "vikingbot", "login.json")); err == nil && info.Mode().Perm() != 0o600 {
		t.Errorf("the login has the mode %v", info.Mode())
	}
	code := regexp.MustCompile(`/link \w{12}`).FindString
	standin.Holds(t, inChat(code(laptop.run(append([]string{"mcp", "link"}, strings.Fields(code(inChat("/link")))...)...))), "now linked")
	standin.Holds(t, laptop.run("mcp", "health"), "Linked with: user:maya")
	standin.Holds(t, laptop.fail("mcp", "link", "AAAAAAAAAAAA"), "linked already")
	standin.Holds(t, laptop.run("mcp", "retract", "zqfriday"), "erased: 0") // it was said in chat

	// The saved key goes to no other URL, even the same gateway's.
	other := laptop.command("mcp", "health")
	other.Env = append(other.Env, "VIKINGBOT_URL="+address)
	out, _ = other.CombinedOutput()
	standin.Holds(t, string(out), "token is required")

	standin.Holds(t, laptop.run("mcp", "logout"), "gone")
	standin.Holds(t, laptop.run("mcp", "health"), "as user:user")
}

func TestAHookFailsOpen(t *testing.T) {
	const prompt = `{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"zqprompt"}`
	for _, c := range []struct{ input, setting string }{
		{"zq is not JSON", "VIKINGBOT_URL="},
		{prompt, "VIKINGBOT_URL=http://" + standin.FreeAddress(t).String()},
		{prompt, "OPENVIKING_CONFIG_FILE=" + filepath.Join(t.TempDir(), "missing")},
	} {
		var why strings.Builder
		hook := newShell(t, "").command("mcp", "hook")
		hook.Env, hook.Stdin, hook.Stderr = append(hook.Env, c.setting, "VIKINGBOT_API_KEY=vbk_zqkey"), strings.NewReader(c.input), &why
		if out, err := hook.Output(); err != nil || len(out) > 0 {
			t.Errorf("with %s: %v: %s", c.setting, err, out)
		}
		standin.Holds(t, why.String(), "vikingbot: ", "!zq")
	}
}

// Status 2 blocks a prompt, and is that of a crash or of another program named vikingbot.
func TestThePluginsCommandsRunAndNeverBlock(t *testing.T) {
	hooks, err := os.ReadFile("../../deploy/claude-code/hooks/hooks.json")
	var commands []string
	for _, found := range regexp.MustCompile(`"command": "(.*?)"`).FindAllSubmatch(hooks, -1) {
		commands = append(commands, string(found[1]))
	}
	if err != nil || len(commands) == 0 {
		t.Fatal("no commands:", err)
	}
	for _, command := range slices.Compact(slices.Sorted(slices.Values(commands))) {
		for stand, want := range map[string]string{`"$0" "$@"`: "hook events", `echo crashed; return 2`: "crashed"} {
			sh := exec.CommandContext(t.Context(), standin.Program(t, "sh"), "-c", "vikingbot() { "+stand+"; }; "+command, os.Args[0])
			sh.Env = newShell(t, "").command().Env
			if out, err := sh.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
				t.Errorf("%s: %v: %s", command, err, out)
			}
		}
	}
}

func TestClaudeCodeAcceptsThePlugin(t *testing.T) {
	claude := standin.Program(t, "claude")
	for _, dir := range []string{"../..", "../../deploy/claude-code"} {
		validate := exec.CommandContext(t.Context(), claude, "plugin", "validate", "--strict", dir)
		// It needs no network, and is given none.
		validate.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH"), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "HTTPS_PROXY=http://" + standin.FreeAddress(t).String()}
		if out, err := validate.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", dir, err, out)
		}
	}
}

// BenchmarkHook times the whole process of each hook that Claude Code waits for,
// against a gateway with 20,000 memories, beside a transcript of 200 MB.
func BenchmarkHook(b *testing.B) {
	bot := apptest.Start(b, nil, nil)
	key, caller := bot.Admit("default/default", "maya", identity.Member)
	bot.Stock(caller, 20_000)
	address, home := bot.Listen(), b.TempDir()
	var lines strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&lines, `{"type":"user","uuid":"p%[1]d","message":{"content":"w30 w700 w%[1]d"}}`+"\n"+
			`{"type":"user","uuid":"t%[1]d","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"%[2]s"}]}}`+"\n"+
			`{"type":"assistant","uuid":"r%[1]d","message":{"content":"Done with w%[1]d."}}`+"\n", i, strings.Repeat("x", 100_000))
	}
	transcript := filepath.Join(home, "session.jsonl")
	if err := os.WriteFile(transcript, []byte(lines.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	run := func(event string, flags ...string) (cpu time.Duration, missed bool) {
		hook := exec.CommandContext(b.Context(), os.Args[0], append([]string{"mcp", "hook"}, flags...)...)
		hook.Env = []string{asCommand + "=1", "HOME=" + home, "VIKINGBOT_URL=" + address, "VIKINGBOT_API_KEY=" + key}
		hook.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","transcript_path":%q,"source":"compact","prompt":"w30 w700 w4000"}`, event, transcript))
		out, err := hook.CombinedOutput()
		if err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		return hook.ProcessState.UserTime() + hook.ProcessState.SystemTime(), strings.HasPrefix(string(out), "vikingbot:")
	}
	// The first capture of so long a session may take more than one hook.
	for _, event := range []string{"Stop", "UserPromptSubmit"} {
		for tries := 0; ; tries++ {
			if _, missed := run(event, "--background"); !missed {
				break
			} else if tries == 10 {
				b.Fatal(event, "keeps failing")
			}
		}
	}
	for _, event := range []string{"UserPromptSubmit", "SessionStart", "SessionEnd"} {
		b.Run(event, func(b *testing.B) {
			var times []time.Duration
			var cpu time.Duration
			var misses float64
			for b.Loop() {
				began := time.Now()
				used, missed := run(event)
				if times, cpu = append(times, time.Since(began)), cpu+used; missed {
					misses++
				}
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
			b.ReportMetric(slices.Max(times).Seconds()*1000, "worst-ms")
			b.ReportMetric(misses/float64(b.N), "gave-up/op")
		})
	}
}
