package app

import (
	"context"
	"path/filepath"

	"vikingbot/configs"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/telemetry"
	"vikingbot/internal/web"
	"vikingbot/memoryclient"
	"vikingbot/runtime"
	"vikingbot/runtime/budget"
	"vikingbot/runtime/distil"
	"vikingbot/runtime/llm"
	"vikingbot/runtime/schedule"
	"vikingbot/runtime/tools"
	"vikingbot/runtime/window"
)

func (a *App) newAgent(id identity.AgentID) *runtime.Agent {
	config, meter := a.Config, a.meter()
	library := a.useServer(meter)
	agent := &runtime.Agent{
		ID: id, Character: runtime.NewCharacter(a.Journal, a.persona), Persona: opening(a.Config, a.persona), Skills: a.Skills.Prompt, Zone: config.Location,
		MaxIterations: config.MaxToolIterations, RecallChars: config.RecallChars,
		Tools: a.tools(library), Sources: []tools.Source{tools.Exec(a.Sandbox), a.MCP},
		Policy: config.Policy, ReadOnly: config.Mode == configs.ReadOnly, NoRecall: !config.Memory.Recall, Pinned: config.Memory.Pinned,
		Journal: a.Journal, Window: window.New(a.Journal, a.windows), Memory: a.Memory, Library: library, Sandbox: a.Sandbox,
		Meter: meter, Probe: telemetry.New(config.Telemetry, string(a.Account), string(id), a.Log), Log: a.Log,
	}
	if len(config.Model.Credentials) > 0 {
		agent.Model = llm.Watched(config.Model, a.Log, agent.Probe)
	}
	if len(config.Unasked.Judge.Credentials) > 0 {
		agent.Judge = llm.Watched(config.Unasked.Judge, a.Log, agent.Probe)
	}
	if config.Transcription != nil {
		agent.Transcriber = llm.NewTranscriber(*config.Transcription)
	}
	return agent
}

// meter is the account's one, since its agents spend from the same purses.
func (a *App) meter() *budget.Meter {
	for _, other := range a.Agents {
		if other.Account == a.Account.Payer() {
			return other.Agent.Meter
		}
	}
	meter := budget.NewMeter(a.Journal, a.Config.Budget, a.Config.Location)
	if a.crew != nil {
		meter.ShareWith(func(purse string, own int64) int64 { return a.crew.Share(string(a.Account)+" "+purse, own) })
	}
	return meter
}

// tools are those that are always on offer, in the order that the model sees.
func (a *App) tools(library memoryclient.Library) []tools.Tool {
	config, pages := a.Config, web.New(web.Options{})
	all := append([]tools.Tool{tools.Search(a.Memory, library, config.RecallChars)}, tools.Browse(library)...)
	all = append(all, tools.AddResource(a.Resources, a.Sandbox, pages))
	if config.Memory.Sync {
		all = append(all, tools.Commit(func(ctx context.Context, upTo identity.MessageID) error {
			defer a.distilNow()
			return a.Journal.Write(ctx, func(tx *journal.Tx) error { return tx.RequestDistilling(upTo, a.Agent.ID) })
		}))
	}
	all = append(append(all, tools.Files(a.Sandbox)...), tools.Message(a.Sandbox), schedule.Book{Journal: a.Journal}.Tool(), tools.WebFetch(pages))
	if config.Tools.Search != nil {
		all = append(all, tools.WebSearch(*config.Tools.Search))
	}
	if config.Tools.Image != nil {
		all = append(all, tools.GenerateImage(*config.Tools.Image, a.Sandbox, pages))
	}
	if config.Policy.Subagents {
		all = append(all, tools.Spawn())
	}
	return all
}

// newDistiller returns nil where nothing is to be distilled.
func (a *App) newDistiller() *distil.Distiller {
	if a.Agent.Model == nil || !a.Config.Memory.Sync {
		return nil
	}
	return &distil.Distiller{
		Agent: a.Agent.ID, Model: a.Agent.Model, Journal: a.Journal, Library: a.Library, Leaves: a.sendsToServer,
		Every: a.Config.Memory.Every, OnRequest: a.Config.Memory.OnRequest, Zone: a.Config.Location, Meter: a.Agent.Meter, Log: a.Log,
	}
}

func (a *App) distilNow() {
	if a.wakeDistiller(); a.crew != nil {
		a.crew.TellAll(a.lease("distilling"), nil)
	}
}

func (a *App) wakeDistiller() {
	for _, worker := range []chan struct{}{a.distilling, a.syncing} {
		select {
		case worker <- struct{}{}:
		default:
		}
	}
}

func (a *App) newScheduler() *schedule.Scheduler {
	return &schedule.Scheduler{Journal: a.Journal, Dispatcher: a.Gateway, Serves: a.Gateway.Serves, Log: a.Log, Heartbeat: schedule.Heartbeat{
		Every: a.Config.Heartbeat,
		File:  filepath.Join(a.Config.PersonaDir(), schedule.FileName),
		Rooms: func() ([]identity.RoomID, error) {
			return a.Sandbox.RoomsWith(a.Account, a.Agent.ID, schedule.FileName)
		},
		Read: func(room identity.Room) ([]byte, error) {
			return a.Sandbox.Workspace(identity.NewTurn(identity.Origin{Agent: a.Agent.ID, Room: room}, nil, nil)).ReadFile(schedule.FileName)
		},
		Session: func(ctx context.Context) (identity.Room, error) { return a.Session(ctx, "heartbeat") },
	}}
}
