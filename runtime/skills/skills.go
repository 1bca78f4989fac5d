// Package skills tells a model of the operator's skills: folders that each
// hold a SKILL.md, and whatever it refers to.
package skills

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"vikingbot/sandbox"
)

const (
	fileName = "SKILL.md"
	// fresh is how long the folder is trusted not to have changed.
	fresh = 2 * time.Second
	// maxPromptBytes bounds what skills add to every request.
	maxPromptBytes = 64 << 10
)

// A Skill is one folder of instructions.
type Skill struct {
	// Name is the folder's.
	Name, Description string
	// Always is set when the whole skill is in every prompt.
	Always bool
	// Problem, if not nil, is why the model is not told of it.
	Problem error

	body                string
	programs, variables []string
	file                fs.FileInfo
}

// A Shelf follows the skills on disk. It is safe for concurrent use.
type Shelf struct {
	box *sandbox.Sandbox
	log *slog.Logger

	mu      sync.Mutex
	checked time.Time
	// parsed holds each skill as it is written, whatever it lacks.
	parsed map[string]Skill
	warned map[string]string
	skills []Skill
	prompt string
}

// New returns the shelf of box's skills, which logs each problem once. It does no I/O.
func New(box *sandbox.Sandbox, log *slog.Logger) *Shelf { return &Shelf{box: box, log: log} }

// Prompt returns the section of the system prompt on skills, or "" if there
// are none. It stays the same while they do.
func (s *Shelf) Prompt() string {
	_, prompt := s.current()
	return prompt
}

// List returns every skill by name, hidden ones too. The caller must not change it.
func (s *Shelf) List() []Skill {
	skills, _ := s.current()
	return skills
}

func (s *Shelf) current() ([]Skill, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.checked) >= fresh {
		s.scan()
		s.checked = time.Now()
	}
	return s.skills, s.prompt
}

func (s *Shelf) scan() {
	entries, _ := os.ReadDir(s.box.SkillsDir())
	parsed, warned := map[string]Skill{}, map[string]string{}
	lacks := map[string]error{} // by a skill's needs, which many share
	var skills []Skill
	var listed, inlined strings.Builder
	for _, entry := range entries {
		name := entry.Name()
		if entry.Type().IsRegular() || strings.HasPrefix(name, ".") {
			continue
		}
		skill := s.load(name)
		parsed[name] = skill
		if skill.Problem == nil {
			needs := fmt.Sprintf("%q %q", skill.programs, skill.variables)
			if _, known := lacks[needs]; !known {
				lacks[needs] = s.box.Lacks(skill.programs, skill.variables)
			}
			skill.Problem = lacks[needs]
		}
		part, text := &listed, fmt.Sprintf("\n- %s: %s", name, skill.Description)
		if skill.Always {
			part, text = &inlined, fmt.Sprintf("\n\n## Skill in skills/%s\n%s", name, skill.body)
		}
		if skill.Problem == nil && listed.Len()+inlined.Len()+len(text) > maxPromptBytes {
			skill.Problem = fmt.Errorf("skills would add more than %d KiB to every request", maxPromptBytes>>10)
		}
		if skill.Problem == nil {
			part.WriteString(text)
		} else if warned[name] = skill.Problem.Error(); warned[name] != s.warned[name] {
			s.log.Warn("a skill is hidden", "skill", name, "reason", skill.Problem)
		}
		skills = append(skills, skill)
	}
	prompt := inlined.String()
	if listed.Len() > 0 {
		prompt = "## Skills\nWhen one fits the task, first read skills/NAME/SKILL.md with read_file. Its files are in that folder." + listed.String() + prompt
	}
	s.parsed, s.warned, s.skills, s.prompt = parsed, warned, skills, strings.TrimSpace(prompt)
}

// load reads a skill, unless its file is as it was.
func (s *Shelf) load(name string) Skill {
	file, err := os.Stat(filepath.Join(s.box.SkillsDir(), name, fileName))
	if old := s.parsed[name]; err == nil && os.SameFile(old.file, file) && old.file.Size() == file.Size() && old.file.ModTime().Equal(file.ModTime()) {
		return old
	}
	data, err := s.box.ReadSkill(name + "/" + fileName)
	if err != nil {
		return Skill{Name: name, Problem: err}
	}
	skill, err := parse(data)
	skill.Name, skill.Problem, skill.file = name, err, file
	return skill
}
