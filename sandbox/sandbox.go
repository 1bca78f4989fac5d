// Package sandbox gives each room a workspace, and runs commands confined to it.
package sandbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"vikingbot/configs"
	"vikingbot/identity"
)

// A Sandbox holds the workspaces of one data folder. It is safe for concurrent use.
type Sandbox struct {
	settings configs.Sandbox
	dataDir  string
	secrets  []string
	limits   limits
	// writing makes one step of measuring a workspace and adding to it. Each
	// workspace has one of the locks, so that a large one holds up few others.
	writing [64]sync.Mutex
	// running has an entry for each command under way.
	running chan struct{}
	// backend is found when it is first needed.
	backend func() (backend, error)
	ready   atomic.Bool
}

// limits bound a workspace, and each command with all that it starts.
type limits struct {
	disk           usage
	memory, output int64
	// tasks are processes and threads.
	tasks int
}

// New returns the sandbox under dataDir, an absolute path. Secrets are other
// files that no command may read wherever they lie, such as the settings.
// It does no I/O.
func New(settings configs.Sandbox, dataDir string, secrets ...string) *Sandbox {
	settings.Timeout = cmp.Or(settings.Timeout, time.Minute)
	s := &Sandbox{
		settings: settings, dataDir: dataDir, secrets: secrets, running: make(chan struct{}, maxCommands),
		limits: limits{disk: usage{bytes: 256 << 20, files: 10_000}, memory: 1 << 30, output: 8 << 20, tasks: 256},
	}
	s.backend = sync.OnceValues(s.choose)
	return s
}

// Workspace returns the turn's workspace, which is made when it is first written to.
func (s *Sandbox) Workspace(turn identity.Turn) Workspace {
	room, agent := turn.Room(), folderName(turn.Agent())
	w := Workspace{box: s}
	if turn.ID() != 0 {
		w.receipt = filepath.Join(s.roomDir(room.Account, room.ID), writtenName, strconv.FormatInt(int64(turn.ID()), 10))
	}
	switch makeup := room.Audience.Makeup; {
	case room.ID == 0:
	case makeup == identity.WithOutsiders:
		w.base = filepath.Join(s.roomDir(room.Account, room.ID), agent, "outsiders")
	case s.settings.Sharing == configs.Shared:
		w.base = filepath.Join(s.accountDir(room.Account), "shared", agent)
		w.inherits = room.Account == identity.DefaultAccount
	case s.settings.Sharing == configs.PerChannel:
		w.base = filepath.Join(s.accountDir(room.Account), "channels", folderName(room.Channel), agent)
	case makeup == identity.MembersOnly && !room.Direct():
		// Apart from the next, so that a failed look-up cannot show it to outsiders.
		w.base = filepath.Join(s.roomDir(room.Account, room.ID), agent, "members")
	default:
		w.base = filepath.Join(s.roomDir(room.Account, room.ID), agent, "room")
	}
	return w
}

// RemoveRoom erases a room's workspaces. What it wrote to one that it shares
// with other rooms stays.
func (s *Sandbox) RemoveRoom(account identity.AccountID, room identity.RoomID) error {
	dir := s.roomDir(account, room)
	_ = walk(dir, func(entry) {}) // opens folders that a command has locked
	return os.RemoveAll(dir)
}

// RoomsWith lists the rooms in whose own workspaces an agent has a file of this
// name. It looks only at rooms that have ever written one.
func (s *Sandbox) RoomsWith(account identity.AccountID, agent identity.AgentID, name string) (rooms []identity.RoomID, err error) {
	paths, err := fs.Glob(os.DirFS(s.roomsDir(account)), "*/"+folderName(agent)+"/*/files/"+name)
	for _, path := range paths {
		folder, _, _ := strings.Cut(path, "/")
		if id, err := strconv.ParseInt(folder, 10, 64); err == nil {
			rooms = append(rooms, identity.RoomID(id))
		}
	}
	return slices.Compact(rooms), err
}

// SkillsDir is the folder of the skills that every workspace has as "skills".
func (s *Sandbox) SkillsDir() string { return filepath.Join(s.personaDir(), skillsName) }

func (s *Sandbox) personaDir() string {
	return cmp.Or(s.settings.PersonaDir, (&configs.Config{DataDir: s.dataDir}).PersonaDir())
}

func (s *Sandbox) accountDir(account identity.AccountID) string {
	return filepath.Join(s.dataDir, "workspace", "accounts", folderName(account))
}

func (s *Sandbox) roomsDir(account identity.AccountID) string {
	return filepath.Join(s.accountDir(account), "rooms")
}

func (s *Sandbox) roomDir(account identity.AccountID, room identity.RoomID) string {
	return filepath.Join(s.roomsDir(account), strconv.FormatInt(int64(room), 10))
}

// folderName gives distinct IDs distinct names on any file system.
func folderName[ID ~string](id ID) string {
	if id == "default" {
		return string(id)
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:12])
}
