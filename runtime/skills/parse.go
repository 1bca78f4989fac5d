package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"

	"vikingbot/configs"
	"vikingbot/internal/document"
)

const (
	maxSkillChars       = 256 << 10
	maxFrontMatterBytes = 16 << 10
	// maxDescriptionChars is the limit of the Agent Skills format.
	maxDescriptionChars = 1024
)

// frontMatter holds the keys that matter here. Others belong to other programs.
type frontMatter struct {
	Description string   `yaml:"description"`
	Always      truth    `yaml:"always"`
	Metadata    metadata `yaml:"metadata"`
}

type conditions struct {
	Always   truth `yaml:"always"`
	Requires struct {
		Bins names `yaml:"bins"`
		Env  names `yaml:"env"`
	} `yaml:"requires"`
}

// metadata is a map or a string of JSON, and may nest its keys under "vikingbot".
type metadata conditions

func (m *metadata) UnmarshalYAML(decode func(any) error) error {
	var shape any
	if err := decode(&shape); err != nil {
		return err
	}
	if text, ok := shape.(string); ok {
		decode = func(v any) error {
			if readYAML(text, v) != nil {
				return errors.New("metadata must be a map, or one written as JSON")
			}
			return nil
		}
	}
	var nested struct {
		Ours *conditions `yaml:"vikingbot"`
	}
	if err := decode(&nested); err != nil {
		return err
	} else if nested.Ours == nil {
		return decode((*conditions)(m))
	}
	*m = metadata(*nested.Ours)
	return nil
}

// A truth is a boolean in any of YAML's spellings.
type truth bool

func (t *truth) UnmarshalYAML(decode func(any) error) error {
	var word string
	err := decode(&word)
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "true", "yes", "on", "1":
		*t = true
	case "false", "no", "off", "0", "":
	default:
		return errors.New("always must be true or false")
	}
	return err
}

// names are a list, or one line of them.
type names []string

func (n *names) UnmarshalYAML(decode func(any) error) error {
	var line string
	if decode(&line) != nil {
		return decode((*[]string)(n))
	}
	*n = strings.Fields(strings.ReplaceAll(line, ",", " "))
	return nil
}

func readYAML(text string, into any) error {
	if configs.Tangled(text) {
		return errors.New("it nests too deeply, or has too many aliases")
	}
	return yaml.Unmarshal([]byte(text), into)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// parse reads a SKILL.md. One without a description is known by its first line.
func parse(data []byte) (Skill, error) {
	text, cut, err := document.Text(context.Background(), fileName, "", data, maxSkillChars)
	if err != nil {
		return Skill{}, fmt.Errorf("%s: %w", fileName, err)
	} else if cut {
		return Skill{}, fmt.Errorf("%s is longer than %d characters", fileName, maxSkillChars)
	}
	head, body, err := split(lineEnds.Replace(text))
	if err != nil {
		return Skill{}, err
	}
	if len(head) > maxFrontMatterBytes {
		return Skill{}, fmt.Errorf("%s: its front matter is longer than %d KiB", fileName, maxFrontMatterBytes>>10)
	}
	var front frontMatter
	if err := readYAML(strings.ReplaceAll(head, "\u00a0", " "), &front); err != nil {
		return Skill{}, fmt.Errorf("%s: its front matter is not valid (text with a colon needs quotes): %s", fileName, yaml.FormatError(err, false, false))
	}
	title, _, _ := strings.Cut(body, "\n")
	description := cmp.Or(strings.TrimSpace(front.Description), strings.TrimLeft(title, "# "))
	return Skill{
		Description: fmt.Sprintf("%.*s", maxDescriptionChars, strings.Join(strings.Fields(description), " ")),
		Always:      bool(front.Always || front.Metadata.Always),
		body:        body, programs: front.Metadata.Requires.Bins, variables: front.Metadata.Requires.Env,
	}, nil
}

// split parts the front matter, with its lines where they were, from the rest.
func split(text string) (head, body string, err error) {
	lines := strings.Split(text, "\n")
	opened := false
	for i, line := range lines {
		switch line = strings.TrimRight(line, " \t\u00a0"); {
		case opened && (line == "---" || line == "..."):
			return strings.Join(lines[:i], "\n") + "\n", strings.TrimSpace(strings.Join(lines[i+1:], "\n")), nil
		case opened || line == "":
		case strings.TrimSpace(line) == "---":
			opened, lines[i] = true, ""
		default:
			return "", strings.TrimSpace(text), nil
		}
	}
	return "", "", fmt.Errorf("%s: no line of --- closes its front matter", fileName)
}
