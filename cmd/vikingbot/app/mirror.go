package app

import (
	"context"
	"errors"
	"fmt"
	"path"

	"vikingbot/configs"
	"vikingbot/memoryclient/resource"
)

// opening is what follows the character in a prompt, with an outline for each mirrored file.
func opening(config *configs.Config, p configs.Persona) string {
	if p.AgentsMirrored {
		p.Agents = resource.Outline(mirrored(config, configs.AgentsFile), p.Agents)
	}
	if p.ToolsMirrored {
		p.Tools = resource.Outline(mirrored(config, configs.ToolsFile), p.Tools)
	}
	p.Identity, p.Soul = "", ""
	return p.String()
}

// mirrored keeps the files of an account's agents apart.
func mirrored(config *configs.Config, file string) string {
	if config.Agent == configs.Default {
		return file
	}
	return path.Join(config.Agent, file)
}

// mirror brings the persona's resources in line with the prompt's outlines.
func (a *App) mirror(ctx context.Context) error {
	follow := func(file, text string, long bool) error {
		if !long {
			text = ""
		}
		if err := a.Resources.Mirror(context.WithoutCancel(ctx), a.Agent.ID, mirrored(a.Config, file), text); err != nil {
			return fmt.Errorf("mirror %s: %w", file, err)
		}
		return nil
	}
	p := a.persona
	return errors.Join(follow(configs.AgentsFile, p.Agents, p.AgentsMirrored), follow(configs.ToolsFile, p.Tools, p.ToolsMirrored))
}
