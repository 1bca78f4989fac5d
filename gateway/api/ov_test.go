package api_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vikingbot/internal/standin"
	"vikingbot/internal/standin/modeltest"
)

// ov runs the real command against the rig, in a home of its own.
func (r *rig) ov(language, token, input string, args ...string) (output string, err error) {
	home := r.tb.TempDir()
	settings := object{"url": r.server.URL}
	if token != "" {
		settings["gateway_token"] = token
	}
	dir := filepath.Join(home, ".openviking")
	if err := os.Mkdir(dir, 0o700); err != nil {
		r.tb.Fatal(err)
	}
	for name, content := range map[string]object{"ovcli.conf": settings, "ovcli.settings.conf": {"language": language}} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(encode(content)), 0o600); err != nil {
			r.tb.Fatal(err)
		}
	}
	command := exec.CommandContext(r.tb.Context(), standin.Program(r.tb, "ov"), args...)
	command.Env, command.Stdin = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "NO_COLOR=1"}, strings.NewReader(input)
	text, err := command.CombinedOutput()
	return string(text), err
}

func TestRealOVConverses(t *testing.T) {
	standin.Program(t, "ov")
	for _, token := range []string{"", token} {
		for _, c := range []struct{ language, question, answer string }{
			{"en", "When is the demo?", "It is on Friday."},
			{"zh-CN", "演示是什么时候？", strings.Repeat("演示改到了周五🛶", 3000)},
		} {
			t.Run(c.language+" "+token, func(t *testing.T) {
				r := start(t, modeltest.Says(c.answer), object{"gateway": object{"port": 0, "token": token}, "channels": downChannel})
				out, err := r.ov(c.language, token, "", "chat", "-s", "one", "--no-format", "-m", c.question)
				if err != nil || !strings.Contains(out, c.answer) || !strings.Contains(r.prompt(), c.question) {
					t.Errorf("with -m: %v: %.500s", err, out)
				}
				out, err = r.ov(c.language, token, c.question+"\n/help\nexit\n", "chat", "-s", "two", "--no-format")
				if err != nil || !strings.Contains(out, c.answer) || !strings.Contains(out, "starts this conversation afresh") {
					t.Errorf("through a pipe: %v: %.500s", err, out)
				}
			})
		}
	}
}

func TestRealOVShowsRefusals(t *testing.T) {
	r := start(t, nil, withToken)
	if out, err := r.ov("en", "wrong", "", "chat", "-s", "s", "-m", "hi"); err == nil || !strings.Contains(out, "token") {
		t.Errorf("with a wrong token: %v: %s", err, out)
	}
}
