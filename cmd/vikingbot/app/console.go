package app

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"vikingbot/configs"
	"vikingbot/gateway/access"
	"vikingbot/gateway/console"
	"vikingbot/runtime/skills"
	"vikingbot/runtime/tools"
)

func (in *Installation) console(guard *access.Guard, version string) http.Handler {
	at := func(seat *access.Seat) *App { return in.Agents[slices.Index(guard.Seats, seat)] }
	return console.New(console.Options{
		Guard: guard, Version: version, Log: in.log,
		Skills:     func(seat *access.Seat) []skills.Skill { return at(seat).Skills.List() },
		Playground: func(seat *access.Seat) (*access.Seat, error) { return in.playgrounds.of(at(seat)) },
	})
}

// playgrounds are the agents' twins. Each is made at its first visit, and from
// then on runs whenever the agents do.
type playgrounds struct {
	mu    sync.Mutex
	twins map[*App]*App
	// term is nil while the agents do not run.
	term    context.Context
	running sync.WaitGroup
}

func (p *playgrounds) of(a *App) (*access.Seat, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.twins[a] == nil {
		twin, err := a.twin()
		if err != nil {
			return nil, err
		} else if p.twins == nil {
			p.twins = map[*App]*App{}
		}
		if p.twins[a] = twin; p.term != nil {
			p.start(a)
		}
	}
	return p.twins[a].Seat(), nil
}

func (p *playgrounds) start(a *App) {
	twin, term := p.twins[a], p.term
	p.running.Go(func() {
		if err := twin.run(term); err != nil {
			twin.Log.Error("the playground has stopped; its next visit starts it again", "error", err)
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.twins, a)
		}
	})
}

// run runs the twins until term ends.
func (p *playgrounds) run(term context.Context) error {
	p.mu.Lock()
	p.term = term
	for a := range p.twins {
		p.start(a)
	}
	p.mu.Unlock()
	<-term.Done()
	p.mu.Lock()
	p.term = nil
	p.mu.Unlock()
	p.running.Wait()
	return nil
}

// twin is the agent in its playground's account. It has the same persona, skills
// and model, and nothing that reaches real data or leaves work behind.
func (a *App) twin() (*App, error) {
	config := *a.Config
	config.Account = string(a.Account.Playground(a.Agent.ID))
	config.Others, config.Channels, config.Admins, config.Teams, config.Tools.MCP = nil, nil, nil, nil, nil
	config.Mode, config.Heartbeat = configs.Normal, 0
	config.Sandbox = configs.Sandbox{Timeout: config.Sandbox.Timeout, PersonaDir: a.Config.PersonaDir()}
	config.Policy.Disabled = slices.Concat(config.Policy.Disabled, config.Policy.Approval, []string{tools.CronName, tools.SpawnName})
	twin, err := a.newApp(&config, a.Log.With("playground", true))
	if err != nil {
		return nil, err
	}
	twin.persona, twin.Agent.Character, twin.Agent.Persona = a.persona, a.Agent.Character, opening(&config, a.persona)
	return twin, nil
}
