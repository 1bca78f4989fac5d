package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/runtime/llm"
)

// checkPatience bounds the test of one part.
const checkPatience = 30 * time.Second

// A finding is how one part is doing.
type finding struct {
	// Agent is empty where there is only one, and for what they share.
	Agent   string `json:"agent,omitempty"`
	Part    string `json:"part"`
	OK      bool   `json:"ok"`
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// A checkup prints findings as they come, and counts the bad ones.
type checkup struct {
	out      io.Writer
	agent    string
	findings []finding
	problems int
}

func (c *checkup) report(part string, problems ...error) {
	label := strings.TrimSpace(c.agent + " " + part)
	if errors.Join(problems...) == nil {
		c.findings = append(c.findings, finding{Agent: c.agent, Part: part, OK: true})
		fmt.Fprintf(c.out, "ok       %s\n", label)
	}
	for _, err := range slices.DeleteFunc(problems, func(err error) bool { return err == nil }) {
		f := finding{Agent: c.agent, Part: part, Problem: err.Error()}
		if problem, ok := errors.AsType[channels.Problem](err); ok {
			f.Problem, f.Fix = problem.What, problem.Fix
		}
		c.findings, c.problems = append(c.findings, f), c.problems+1
		if fmt.Fprintf(c.out, "PROBLEM  %s: %s\n", label, printable(f.Problem)); f.Fix != "" {
			fmt.Fprintf(c.out, "         fix: %s\n", printable(f.Fix))
		}
	}
}

func (c *checkup) model(ctx context.Context, config *configs.Config) {
	for i, err := range llm.Check(ctx, config.Model) {
		c.report("model "+config.Model.Credentials[i].Model, err)
	}
}

func (c *checkup) embeddings(ctx context.Context, config *configs.Config, log *slog.Logger) {
	if config.Embedding == nil {
		return
	} else if config.Embedding.APIBase == "" {
		fmt.Fprintln(c.out, "         Loading the local model, which is fetched the first time...")
	}
	c.report("embeddings", app.CheckEmbedding(ctx, config, log))
}

func (c *checkup) channels(ctx context.Context, logins []gateway.Login) {
	for _, login := range logins {
		problems := []error{login.Err}
		if checker, ok := login.Channel.(channels.Checker); ok && login.Err == nil {
			ctx, cancel := context.WithTimeout(ctx, checkPatience)
			for _, problem := range checker.Check(ctx) {
				problems = append(problems, problem)
			}
			cancel()
		}
		c.report("channel "+login.Settings.ID, problems...)
	}
}

func (c *checkup) tools(ctx context.Context, a *app.App) {
	backend, err := a.Sandbox.Status()
	c.report(strings.TrimSpace("exec "+backend), err)
	for _, skill := range a.Skills.List() {
		if skill.Problem != nil {
			fmt.Fprintf(c.out, "hidden   skill %s: %s\n", printable(skill.Name), printable(skill.Problem.Error()))
		}
	}
	for _, status := range a.MCP.Check(ctx) {
		c.report("mcp "+status.Server+", with "+count(len(status.Tools), "tool"), status.Err)
	}
}

type doctorCommand struct{ listing }

func (d *doctorCommand) Run(ctx context.Context, g *globals) (err error) {
	c := checkup{out: os.Stdout}
	if d.JSON {
		c.out = io.Discard
		defer func() { err = errors.Join(err, printJSON(c.findings)) }()
	}
	config, err := g.load()
	if err != nil {
		c.report("settings", err)
		return errors.New("mend the settings, and run this again")
	} else if !d.JSON {
		printSetup(config)
		fmt.Println()
	}
	c.report("settings")
	agents := config.All()
	if g.Agent != "" {
		agents = agents[:1]
	}
	each := func(check func(i int)) {
		for i, agent := range agents {
			if len(config.Others) > 0 {
				c.agent = agent.ID()
			}
			check(i)
		}
		c.agent = ""
	}
	each(func(i int) {
		if !slices.ContainsFunc(agents[:i], func(other *configs.Config) bool { return reflect.DeepEqual(other.Model, agents[i].Model) }) {
			c.model(ctx, agents[i])
		}
	})
	log := g.logger(slog.LevelError)
	c.embeddings(ctx, config, log)
	if err := open(ctx, config, log, func(a *app.App) error {
		c.report("store", a.CheckStore(ctx))
		if config.RedisURL != "" {
			c.report("redis", a.CheckRedis(ctx))
		}
		each(func(i int) {
			c.server(ctx, a.Agents[i])
			c.tools(ctx, a.Agents[i])
			c.channels(ctx, a.Agents[i].Logins)
		})
		return nil
	}); err != nil {
		c.report("store", err)
	}
	if c.problems > 0 {
		return fmt.Errorf("found %s", count(c.problems, "problem"))
	}
	return nil
}
