package configs

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

//go:embed persona
var defaultPersona embed.FS

// A file that is sent with every request has a lower limit than one that is mirrored.
const maxPersonaBytes, maxMirroredBytes = 256 << 10, 1900 << 10

// The persona's files that may be mirrored.
const (
	AgentsFile = "AGENTS.md"
	ToolsFile  = "TOOLS.md"
)

// PersonaDir is where the agent's persona files and skills are read from. The
// first agent's is the Python VikingBot's shared workspace.
func (c *Config) PersonaDir() string {
	if c.ID() == FirstAgent {
		return filepath.Join(c.DataDir, "workspace", "shared")
	}
	return filepath.Join(c.DataDir, "workspace", "agents", c.Account, c.Agent)
}

// A Persona is the texts of IDENTITY.md, SOUL.md, AGENTS.md and TOOLS.md.
type Persona struct {
	Identity, Soul, Agents, Tools string
	// These are set for an operator's file that is longer than Memory.MirrorChars.
	AgentsMirrored, ToolsMirrored bool
}

// String is the persona as it opens a prompt.
func (p Persona) String() string {
	return strings.TrimSpace(strings.Join([]string{p.Identity, p.Soul, p.Agents, p.Tools}, "\n\n"))
}

// Persona reads each file from PersonaDir if it is there, and otherwise takes
// the one built in.
func (c *Config) Persona() (p Persona, err error) {
	mirrored := map[string]*bool{AgentsFile: &p.AgentsMirrored, ToolsFile: &p.ToolsMirrored}
	for name, text := range map[string]*string{"IDENTITY.md": &p.Identity, "SOUL.md": &p.Soul, AgentsFile: &p.Agents, ToolsFile: &p.Tools} {
		path := filepath.Join(c.PersonaDir(), name)
		data, err := os.ReadFile(path)
		mayMirror := err == nil && mirrored[name] != nil && c.Memory.MirrorChars > 0
		if errors.Is(err, fs.ErrNotExist) {
			data, err = defaultPersona.ReadFile("persona/" + name)
			data = bytes.ReplaceAll(data, []byte(DefaultName), []byte(cmp.Or(c.Name, DefaultName)))
		}
		if err != nil {
			return p, err
		}
		if data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data); err != nil {
			return p, fmt.Errorf("%s: %w", path, err)
		}
		*text = strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n"))
		if mayMirror && utf8.RuneCountInString(*text) > c.Memory.MirrorChars {
			if *mirrored[name] = true; len(*text) > maxMirroredBytes {
				return p, fmt.Errorf("%s is larger than %d KiB, which is the most that can be mirrored", path, maxMirroredBytes>>10)
			}
		} else if len(*text) > maxPersonaBytes {
			return p, fmt.Errorf("%s is larger than %d KiB, and would be sent with every request", path, maxPersonaBytes>>10)
		}
	}
	return p, nil
}
