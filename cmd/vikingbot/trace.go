package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"vikingbot/cmd/vikingbot/app"
	"vikingbot/identity"
	"vikingbot/memoryclient"
)

type traceCommand struct {
	listing
	Room  string `arg:"" help:"A room, as status lists it."`
	Limit int    `short:"n" default:"10" help:"How many of people's last messages to look at."`
}

func (c *traceCommand) Validate() error {
	if c.Limit < 1 {
		return errors.New("--limit must be 1 or more")
	}
	return nil
}

func (c *traceCommand) Run(ctx context.Context, g *globals) error {
	return g.with(ctx, func(a *app.App) error {
		room, err := a.Room(c.Room)
		if err != nil {
			return err
		}
		var messages []identity.Message
		for upTo := room.Head; upTo > 0 && len(messages) < c.Limit; upTo -= identity.Seq(c.Limit) {
			page, err := a.Journal.Range(room.ID, max(upTo-identity.Seq(c.Limit), 0), upTo)
			if err != nil {
				return err
			}
			messages = append(slices.DeleteFunc(page, func(m identity.Message) bool { return m.Kind.Ours() || m.Kind == identity.Deleted }), messages...)
		}
		type traced struct {
			Time    time.Time `json:"time"`
			Speaker string    `json:"speaker"`
			Text    string    `json:"text"`
			Steps   []string  `json:"steps"`
		}
		all := []traced{}
		for _, m := range messages[max(len(messages)-c.Limit, 0):] {
			lines, err := a.Gateway.Trace(a.Journal.Reader, m, room)
			if err != nil {
				return err
			}
			details, err := traceDetails(a, m.ID)
			if err != nil {
				return err
			}
			all = append(all, traced{m.Time, m.Speaker.Name, m.Body(), append(lines, details...)})
		}
		if c.JSON {
			return printJSON(all)
		}
		for _, t := range all {
			fmt.Printf("%s\n  %s\n", traceGist(t.Speaker+": "+t.Text), strings.Join(t.Steps, "\n  "))
		}
		return nil
	})
}

// traceDetails is what only the operator is shown of a message's turns.
func traceDetails(a *app.App, question identity.MessageID) (lines []string, err error) {
	workings, err := a.Gateway.Workings(question)
	if err != nil {
		return nil, err
	}
	for _, w := range workings {
		var room identity.Room
		for _, m := range w.Given {
			if m.ID.Room() != room.ID {
				if room, err = a.Journal.RoomByID(m.ID.Room()); err != nil {
					return nil, err
				}
			}
			lines = append(lines, fmt.Sprintf("Given from %s, %s, %s", printable(room.Alias.String()),
				m.Time.In(a.Config.Location).Format("2006-01-02 15:04"), traceGist(m.Speaker.Name+": "+cmp.Or(m.Body(), "(deleted)"))))
		}
		for _, m := range w.Memories {
			lines = append(lines, fmt.Sprintf("Given the %s %s", m.Type, traceGist(m.Name+": "+m.Abstract)))
		}
		for _, use := range w.Turn.Trace.Tools {
			if lines = append(lines, "Called "+traceGist(use.Tool)); use.Failed {
				lines[len(lines)-1] += ", which failed"
			}
		}
		if w.Turn.Failure != "" {
			lines = append(lines, "Failure: "+printable(w.Turn.Failure))
		}
	}
	return lines, nil
}

func traceGist(text string) string {
	return printable(memoryclient.Clip(strings.Join(strings.Fields(text), " "), 120))
}
