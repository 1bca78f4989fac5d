package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vikingbot/internal/standin"
)

// completers print what a shell would offer for $LINE.
var completers = map[string]string{
	"bash": `source <(vikingbot completion bash); read -ra COMP_WORDS <<<"$LINE"; [[ $LINE == *" " ]] && COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _vikingbot; printf '%s\n' "${COMPREPLY[@]}"`,
	"zsh": `compdef() { :; }; _files() { :; }; _describe() { print -l -- ${${(P)2}%%:*}; }; source <(vikingbot completion zsh)
		words=("${(@s: :)LINE}"); CURRENT=$#words; _vikingbot`,
	"fish": `vikingbot completion fish | source; complete -C "$LINE" | cut -f1`,
}

func TestCompletionInEachShell(t *testing.T) {
	t.Parallel()
	for name, script := range completers {
		t.Run(name, func(t *testing.T) {
			program, s := standin.Program(t, name), newShell(t, "")
			self, _ := os.Executable()
			if err := os.Symlink(self, filepath.Join(s.home, "vikingbot")); err != nil {
				t.Skip(err)
			}
			for line, want := range map[string]string{
				"vikingbot -c x cron r":       "remove run",
				"vikingbot outbox --j":        "--json",
				"vikingbot init --platform d": "discord",
				"vikingbot completion ":       "bash fish zsh",
				"vikingbot import nofile":     "",
			} {
				command := exec.CommandContext(t.Context(), program, "-c", script)
				command.Env = append(s.command().Env, "LINE="+line, "PATH="+s.home+":"+os.Getenv("PATH"))
				out, err := command.CombinedOutput()
				if got := strings.Join(slices.Sorted(strings.FieldsSeq(string(out))), " "); got != want {
					t.Errorf("%q offers %q: %v", line, got, err)
				}
			}
		})
	}
}
