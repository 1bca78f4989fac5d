package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completionScripts each ask `vikingbot complete`, and fall back on file names.
var completionScripts = map[string]string{
	"bash": `_vikingbot() {
  local IFS=$'\n'
  COMPREPLY=($(command vikingbot complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1))
}
complete -o default -F _vikingbot vikingbot
`,
	"zsh": `#compdef vikingbot
_vikingbot() {
  local -a found
  found=(${(f)"$(command vikingbot complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("${(@)found/$'\t'/:}")
  if (( $#found )); then _describe vikingbot found; else _files; fi
}
if [[ $funcstack[1] == _vikingbot ]]; then _vikingbot "$@"; else compdef _vikingbot vikingbot; fi
`,
	"fish": `function __vikingbot_words
  set -l word (commandline -ct)
  command vikingbot complete -- (commandline -opc)[2..] "$word" 2>/dev/null
end
complete -c vikingbot -f -n '__vikingbot_words | string length -q' -a '(__vikingbot_words)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run() error {
	_, err := fmt.Print(completionScripts[c.Shell])
	return err
}

type completeCommand struct {
	Typed []string `arg:""`
}

// Run prints each word that the last typed one could become, with a tab and its help.
func (c *completeCommand) Run(parsed *kong.Context) error { //nolint:unparam // kong wants an error
	last := len(c.Typed) - 1
	for _, line := range candidates(parsed.Model.Node, c.Typed[:last], strings.HasPrefix(c.Typed[last], "-")) {
		if strings.HasPrefix(line, c.Typed[last]) {
			fmt.Println(strings.TrimSpace(line))
		}
	}
	return nil
}

// candidates are the flags, or else the commands or values, that may follow some words.
func candidates(node *kong.Node, words []string, wantFlags bool) (lines []string) {
	var open *kong.Flag // awaits its value
	for _, word := range words {
		if open != nil && word != "=" { // bash makes a word of it
			open = nil
		} else if i := slices.IndexFunc(node.Children, func(c *kong.Node) bool { return c.Name == word }); i >= 0 {
			node = node.Children[i]
		} else {
			for _, f := range flagsAt(node) {
				if (word == "--"+f.Name || word == "-"+string(f.Short)) && !f.IsBool() {
					open = f
				}
			}
		}
	}
	switch {
	case open != nil:
		return choicesOf(open.Value)
	case wantFlags:
		for _, f := range flagsAt(node) {
			if lines = append(lines, "--"+f.Name+"\t"+f.Help); f.Tag.Negatable != "" {
				lines = append(lines, "--no-"+f.Name)
			}
		}
		return lines
	}
	for _, child := range node.Children {
		if !child.Hidden {
			lines = append(lines, child.Name+"\t"+child.Help)
		}
	}
	if node.DefaultCmd != nil {
		node = node.DefaultCmd
	}
	for _, argument := range node.Positional {
		lines = append(lines, choicesOf(argument)...)
	}
	return lines
}

func flagsAt(node *kong.Node) []*kong.Flag {
	if node.DefaultCmd != nil {
		node = node.DefaultCmd
	}
	return slices.Concat(node.AllFlags(true)...)
}

func choicesOf(v *kong.Value) []string {
	return slices.DeleteFunc(v.EnumSlice(), func(choice string) bool { return choice == "" })
}
