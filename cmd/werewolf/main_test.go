package main

import (
	"encoding/json/v2"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"vikingbot/cmd/vikingbot/app/apptest"
	"vikingbot/cmd/werewolf/rulebot"
	"vikingbot/internal/standin/modeltest"
)

func execute(t *testing.T, stdout io.Writer, arguments ...string) error {
	var c command
	if _, err := kong.Must(&c).Parse(arguments); err != nil {
		return err
	}
	return c.run(t.Context(), stdout, t.Output())
}

func TestHeadlessReportsWithoutAModel(t *testing.T) {
	t.Parallel()
	settings := apptest.WriteSettings(t, nil, nil)
	var text strings.Builder
	if err := execute(t, &text, "-c", settings, "--headless", "--games", "2", "--json", "--language", "zh"); err != nil {
		t.Fatal(err)
	}
	var got struct {
		RuleBased bool                      `json:"rule_based"`
		Groups    map[string]any            `json:"groups"`
		Tokens    int                       `json:"tokens"`
		Games     []struct{ Winner string } `json:"games"`
	}
	if err := json.Unmarshal([]byte(text.String()), &got, json.MatchCaseInsensitiveNames(true)); err != nil || !got.RuleBased || got.Tokens == 0 ||
		got.Groups["memory"] == nil || got.Groups["no_memory"] == nil || len(got.Games) != 2 || got.Games[1].Winner == "" || strings.Count(text.String(), `"defaulted":0`) != 2 {
		t.Errorf("the report is %s: %v", text.String(), err)
	}
	if files, _ := os.ReadDir(filepath.Dir(settings)); len(files) != 1 {
		t.Errorf("it left %v", files)
	}
}

func TestItTakesOnlyTheModelAndTheBudgetFromTheBotsSettings(t *testing.T) {
	t.Parallel()
	model := modeltest.Start(t, func(r modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: rulebot.Answer(r.Prompt())} })
	platform := modeltest.Start(t, modeltest.Says("")) // any request to it is a violation
	settings, data := apptest.WriteSettings(t, model, apptest.Object{
		"channels": []apptest.Object{{"type": "telegram", "token": "123456:ABC", "api_base": platform.URL}},
		"budget":   apptest.Object{"daily_tokens": 3000, "daily_tokens_per_person": 1},
	}), t.TempDir()
	var text strings.Builder
	err := execute(t, &text, "-c", settings, "--headless", "--data", data)
	if err == nil || !strings.Contains(err.Error(), "0 of 1 games") || !strings.Contains(err.Error(), "--daily-tokens") || len(model.Requests()) == 0 {
		t.Fatalf("within 3000 tokens it ended with %v", err)
	}
	text.Reset()
	if err := execute(t, &text, "-c", settings, "--headless", "--data", data, "--daily-tokens", "0"); err != nil {
		t.Fatal(err)
	}
	games, _ := filepath.Glob(filepath.Join(data, "scripted", "games", "*"))
	own, _ := os.ReadFile(filepath.Join(data, "scripted", "ov.conf"))
	bots, _ := os.ReadDir(filepath.Dir(settings))
	if !strings.Contains(text.String(), "The players use scripted.") || !strings.Contains(text.String(), "95% interval") || len(games) != 1 {
		t.Errorf("it played %v, and reports:\n%s", games, text.String())
	}
	if first := model.Requests()[0]; platform.Connections() > 0 || len(bots) != 1 || strings.Contains(string(own), first.Key) || len(first.Tools) > 0 {
		t.Errorf("it made %d connections to the platform, left %v, offers %v, and has the settings %s", platform.Connections(), bots, first.Tools, own)
	}
}

func TestBadUseIsRefused(t *testing.T) {
	t.Parallel()
	settings, data := apptest.WriteSettings(t, nil, nil), t.TempDir()
	games := filepath.Join(data, rulebot.Name, "games")
	if err := os.MkdirAll(games, 0o700); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(filepath.Join(games, "000001.json"), []byte(`{"number":1`), 0o600); err != nil {
		t.Fatal(err)
	}
	for arguments, want := range map[string]string{
		"--json": "--headless", "--headless --games 0": "from 1 to", "--headless --language fr": "must be one of", "--headless": "000001.json is not the record",
	} {
		if err := execute(t, io.Discard, append(strings.Fields(arguments), "-c", settings, "--data", data)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", arguments, err)
		}
	}
}
