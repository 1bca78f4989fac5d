package eval

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/memoryclient"
	"vikingbot/runtime/llm"
)

// mostCharsPerToken is beyond any tokenizer on a transcript. A server that
// counts fewer tokens than that has cut the prompt without saying so.
const mostCharsPerToken = 8

// A past is one room's history, in the forms that the lanes need.
type past struct {
	room channels.Room
	// dir is the data folder of an installation that has heard it.
	dir        string
	transcript string
}

func (e exam) open(ctx context.Context, dir string, use func(*app.App) error) error {
	config := e.config
	config.Apart(dir)
	a, err := app.Open(ctx, &config, e.log)
	if err != nil {
		return err
	}
	_, _ = a.Sandbox.Status() // only waits until it is known whether exec is on offer
	return errors.Join(use(a), a.Close())
}

func (e exam) prepare(ctx context.Context, dir string, messages []channels.Message, report *QAReport) (past, error) {
	p := past{room: messages[0].Room, dir: dir}
	err := e.open(ctx, dir, func(a *app.App) error {
		if err := history.StoreAll(ctx, a, messages); err != nil {
			return err
		}
		room, err := a.Journal.Room(p.room.Alias)
		if err != nil {
			return err
		}
		stored, err := a.Journal.Range(room.ID, 0, room.Head)
		p.transcript = memoryclient.NewTranscript(identity.NewTurn(identity.Origin{Room: room}, nil, nil), a.Config.Location).Write(stored)
		if err != nil || !e.Distil || !slices.Contains(e.Lanes, Recalling) {
			return err
		}
		return distil(ctx, a, room, report)
	})
	return p, err
}

func distil(ctx context.Context, a *app.App, room identity.Room, report *QAReport) error {
	if a.Distiller == nil {
		return errors.New("--distil needs bot.memory.sync")
	}
	model := &metered{Model: a.Distiller.Model}
	a.Distiller.Model = model
	if err := a.Distiller.CatchUp(ctx, time.Now().AddDate(100, 0, 0)); err != nil {
		return fmt.Errorf("distil: %w", err)
	}
	memories, shelfErr := a.Journal.Shelf(room.ID)
	setAside, err := a.Journal.SetAside(math.MaxInt32)
	if report.Distilled == nil {
		report.Distilled = new(Distilled)
	}
	report.Distilled.Memories += len(memories)
	report.Distilled.SetAside += len(setAside)
	report.Distilled.InputTokens += model.input
	return errors.Join(shelfErr, err)
}

// ask runs one turn. It sets the attempt's Result only if there is no answer to judge.
func (e exam) ask(ctx context.Context, p past, q Question, attempt *Attempt) error {
	dir, err := os.MkdirTemp("", "vikingbot-eval")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	question := channels.Message{
		Room: p.room, From: channels.Person{Alias: identity.Alias{Realm: gateway.Users, ID: "asker"}, Name: "Asker"},
		Key: gateway.NewKey(), Content: identity.Content{Text: q.Text}, ToBot: true,
	}
	if q.AskedAt != "" {
		if question.Time, err = history.ParseTime(string(q.AskedAt), e.config.Location); err != nil {
			return err
		}
	}
	submission := gateway.Submission{Event: question}
	if attempt.Lane != Recalling {
		submission.DisabledTools, e.config.Embedding = []string{"openviking_*"}, nil
	} else if err := os.CopyFS(dir, os.DirFS(p.dir)); err != nil {
		return err
	}
	return e.open(ctx, dir, func(a *app.App) error {
		model := &metered{Model: a.Agent.Model}
		if a.Agent.Model = model; attempt.Lane == WholeHistory {
			a.Agent.Persona += "\n\n# All that was said in this room\n" + p.transcript
		}
		outcome, err := takeTurn(ctx, a.Gateway, submission)
		attempt.InputTokens, attempt.Calls = model.input, model.calls
		switch answered := outcome.Reply.Kind == identity.Answered; {
		case !answered && errors.Is(model.failure, llm.ErrOverflow):
			attempt.Result = TooLong
		case !answered && model.failure != nil:
			attempt.Result, attempt.Error = Failed, model.failure.Error()
		case !answered:
			attempt.Result, attempt.Error = Failed, "the bot gave no answer"
		case attempt.Lane == WholeHistory && model.input*mostCharsPerToken < model.calls*utf8.RuneCountInString(p.transcript):
			attempt.Result, attempt.Error = TooLong, "the server counted so few tokens that it must have cut the history"
		default:
			attempt.Answer = outcome.Reply.Text
		}
		return err
	})
}

// takeTurn runs a gateway for one question, without any background work.
func takeTurn(ctx context.Context, g *gateway.Gateway, s gateway.Submission) (outcome gateway.Outcome, err error) {
	receipts, err := g.Submit(ctx, s)
	if err != nil || !receipts[0].Queued {
		return outcome, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var waiting sync.WaitGroup
	waiting.Go(func() {
		select {
		case outcome = <-receipts[0].Done:
			stop()
		case <-ctx.Done():
		}
	})
	err = g.Run(ctx)
	stop()
	waiting.Wait()
	return outcome, err
}

// A metered model counts its answered calls and their input tokens, and keeps
// the outcome of the last. Read those once nothing calls it.
type metered struct {
	llm.Model
	mu           sync.Mutex
	input, calls int
	failure      error
}

func (m *metered) Complete(ctx context.Context, req llm.Request, onDelta func(llm.Delta)) (llm.Response, error) {
	response, err := m.Model.Complete(ctx, req, onDelta)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failure = err; err == nil {
		m.input, m.calls = m.input+response.Usage.Prompt, m.calls+1
	}
	return response, err
}
