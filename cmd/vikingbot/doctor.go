package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/runtime/llm"
)

// checkPatience bounds the test of one part.
const checkPatience = 30 * time.Second

type doctorCommand struct{}

// A checkup prints findings, and counts the bad ones.
type checkup struct{ problems int }

func (c *checkup) report(part string, problems ...error) {
	if errors.Join(problems...) == nil {
		fmt.Printf("ok       %s\n", part)
	}
	for _, err := range problems {
		if problem, ok := errors.AsType[channels.Problem](err); ok && problem.Fix != "" {
			err = fmt.Errorf("%s\n         fix: %s", problem.What, problem.Fix)
		}
		if err != nil {
			c.problems++
			fmt.Printf("PROBLEM  %s: %s\n", part, printable(err.Error()))
		}
	}
}

func (doctorCommand) Run(ctx context.Context, g *globals) error {
	var c checkup
	config, err := g.load()
	if err != nil {
		c.report("settings", err)
		return errors.New("mend the settings, and run this again")
	}
	printSetup(config)
	fmt.Println()
	c.report("settings")
	for i, err := range llm.Check(ctx, config.Model) {
		c.report("model "+config.Model.Credentials[i].Model, err)
	}
	if err := open(ctx, config, g.logger(slog.LevelError), func(a *app.App) error {
		c.report("store", a.CheckStore(ctx))
		if config.RedisURL != "" {
			c.report("redis", a.CheckRedis(ctx))
		}
		backend, err := a.Sandbox.Status()
		c.report(strings.TrimSpace("exec "+backend), err)
		for _, skill := range a.Skills.List() {
			if skill.Problem != nil {
				fmt.Printf("hidden   skill %s: %s\n", printable(skill.Name), printable(skill.Problem.Error()))
			}
		}
		for _, status := range a.MCP.Check(ctx) {
			c.report("mcp "+status.Server+", with "+count(len(status.Tools), "tool"), status.Err)
		}
		for _, login := range a.Logins {
			c.report("channel "+login.Settings.ID, checkChannel(ctx, login)...)
		}
		return nil
	}); err != nil {
		c.report("store", err)
	}
	if c.problems > 0 {
		return fmt.Errorf("found %s", count(c.problems, "problem"))
	}
	return nil
}

func checkChannel(ctx context.Context, login gateway.Login) (problems []error) {
	checker, ok := login.Channel.(channels.Checker)
	if login.Err != nil || !ok {
		return []error{login.Err}
	}
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	for _, problem := range checker.Check(ctx) {
		problems = append(problems, problem)
	}
	return problems
}
