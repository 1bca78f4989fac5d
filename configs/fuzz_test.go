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
