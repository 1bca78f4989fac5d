package configs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"vikingbot/configs"
)

// FuzzLoad checks that a refusal names the place, and never a variable's value.
func FuzzLoad(f *testing.F) {
	for _, name := range []string{"full.yaml", "minimal.json"} {
		text, err := os.ReadFile(filepath.Join("examples", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add(`{"bot":{"gateway":{"port":${FUZZ}},"channels":[{"type":"telegram","token":"$FUZZ"}]}}`)
	f.Add("x: &a {port: 1}\nbot:\n  gateway:\n    <<: *a\n  timezone: |\n    ${FUZZ}\n")
	const secret = "hunter2hunter2"
	f.Setenv("FUZZ", secret)
	path := filepath.Join(f.TempDir(), "ov.conf")
	placed := regexp.MustCompile(`^(read settings: |` + regexp.QuoteMeta(path) + `:\d+:\d+: )`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := configs.Load(write(t, path, text))
		if err != nil && (!placed.MatchString(err.Error()) || strings.Contains(err.Error(), secret)) {
			t.Error(err)
		}
	})
}

func TestTextCopiedFromAPage(t *testing.T) {
	path := filepath.Join(isolate(t), "ov.conf")
	config, err := configs.Load(write(t, path, "bot:\u00a0\n\u00a0\u00a0gateway:\n\u00a0 \u00a0 port:\u00a01234\n"))
	if err != nil || config.Gateway.Port != 1234 {
		t.Errorf("no-break spaces: %v", err)
	}
	for text, want := range map[string]string{
		"```json\n{}\n```": "remove the lines of ```",
		"bot:\n" + strings.Repeat("  a:\n    b: 1\n", 5001): "5000 keys",
		"bot:\n" + strings.Repeat("  - a: 1\n", 5001):       "must be a section",
	} {
		if _, err := configs.Load(write(t, path, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}
