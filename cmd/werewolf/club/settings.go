package club

import (
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/words"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
)

// The files in the workspaces: each player's own, and the god's.
const notesFile, recordFile = "GAME.md", "GAME_RECORD.md"

//go:embed soul.md
var soul string

// tableRoom has every agent in it. It and each seat's corner, where the referee
// asks for private moves, are erased between games.
var tableRoom = identity.Alias{Realm: gateway.Groups, ID: "table"}

func corner(s rules.Seat) identity.Alias {
	return identity.Alias{Realm: gateway.Groups, ID: fmt.Sprint("corner-", s)}
}

// archive holds the finished games of a seat that remembers.
func archive(s rules.Seat) identity.Alias {
	return identity.Alias{Realm: gateway.Groups, ID: fmt.Sprint("past-", s)}
}

func agentID(s rules.Seat) string { return fmt.Sprint("player", s) }

// settings is the club's ov.conf. It holds no model, and so no key.
func settings(dir string) ([]byte, error) {
	type object = map[string]any
	agents, teams := object{}, object{}
	for _, s := range rules.All() {
		agents[agentID(s)] = object{"name": words.Script{}.Name(s), "memory": object{"sync": s.Remembers()}}
		if s.Remembers() { // the corner and the table read the archive, and never each other
			teams[agentID(s)+"-aloud"] = []string{tableRoom.String(), archive(s).String()}
			teams[agentID(s)+"-alone"] = []string{corner(s).String(), archive(s).String()}
		}
	}
	return json.Marshal(object{"storage": object{"workspace": dir}, "bot": object{
		"name": "God", "teams": teams, "accounts": object{configs.Default: object{"agents": agents}},
		"memory": object{"sync": false, "on_request": true, "pinned_files": []string{notesFile}},
		"agents": object{"memory_window": 100, "max_tool_iterations": 2},
		"tools":  object{"disabled": []string{"*"}}, "heartbeat": object{"enabled": false},
	}}, json.Deterministic(true), jsontext.WithIndent("  "))
}

// configure writes the club's settings and personas into dir, and loads them. Of
// the user's own it takes only what is named here, so no chat platform, shared
// database or tool of their bot comes along.
func configure(dir string, own *configs.Config) (*configs.Config, error) {
	path := filepath.Join(dir, "ov.conf")
	text, err := settings(dir)
	if err == nil {
		err = os.WriteFile(path, text, 0o600)
	}
	if err != nil {
		return nil, err
	}
	config, err := configs.Load(path)
	if err != nil {
		return nil, err
	}
	for _, c := range config.All() {
		c.Model, c.Transcription, c.RecallChars, c.Location = own.Model, nil, own.RecallChars, own.Location
		c.Budget = configs.Budget{Account: own.Budget.Account}
	}
	config.Model = configs.Model{} // the god judges by code alone
	for _, c := range config.Others {
		err = errors.Join(err, os.MkdirAll(c.PersonaDir(), 0o700))
		for name, text := range map[string]string{"SOUL.md": soul, "IDENTITY.md": "", configs.AgentsFile: "", configs.ToolsFile: ""} {
			file := filepath.Join(c.PersonaDir(), name)
			if _, missing := os.Stat(file); errors.Is(missing, fs.ErrNotExist) {
				err = errors.Join(err, os.WriteFile(file, []byte(text), 0o600))
			}
		}
	}
	return config, err
}
