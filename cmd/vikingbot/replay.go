package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"vikingbot/cmd/vikingbot/eval"
	"vikingbot/identity"
	"vikingbot/runtime/engage"
)

type replayCommand struct {
	File string `arg:"" help:"A JSON Lines history; - is standard input."`
	As   string `required:"" placeholder:"NAME" help:"The speaker, by name or ID, whose messages count as the bot's own."`
	JSON bool   `help:"Print lines of {id, speak, reason}."`
}

func (c *replayCommand) Validate() error {
	if strings.TrimSpace(c.As) == "" {
		return errors.New("--as needs a name")
	}
	return nil
}

func (c *replayCommand) Run(g *globals) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	log, err := readLog(c.File, config.Location)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(log, func(p eval.Post) bool { return p.By(c.As) }) {
		fmt.Fprintf(os.Stderr, "No speaker is called %q, so the bot has that name and no messages of its own.\n", c.As)
	}
	out := bufio.NewWriter(os.Stdout)
	if c.JSON {
		err = replayLines(out, log, log.Replay(c.As))
	} else {
		replayTable(out, log, log.Replay(c.As))
	}
	return errors.Join(err, out.Flush())
}

func readLog(name string, zone *time.Location) (eval.Log, error) {
	file, err := openInput(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	log, err := eval.ReadLog(file, zone)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return log, nil
}

func replayLines(out io.Writer, log eval.Log, decisions []engage.Decision) error {
	for i, d := range decisions {
		if d.Reason == engage.Own {
			continue
		}
		if err := writeJSON(out, struct {
			ID     json.RawMessage `json:"id"`
			Speak  bool            `json:"speak"`
			Reason engage.Reason   `json:"reason"`
		}{log[i].ID, d.Verdict == engage.Speak, d.Reason}); err != nil {
			return err
		}
	}
	return nil
}

func replayTable(out io.Writer, log eval.Log, decisions []engage.Decision) {
	counts := map[engage.Verdict]int{}
	for i, d := range decisions {
		p, verdict := &log[i], ""
		if i == 0 || p.Room.Alias != log[i-1].Room.Alias {
			fmt.Fprintf(out, "## %s\n", identity.CleanName(p.Room.Name))
		}
		if d.Reason != engage.Own {
			counts[d.Verdict]++
			verdict = d.Verdict.String()
		}
		fmt.Fprintf(out, "%s  %-7s  %-28s  %s: %.80s\n", p.Time.Format("2006-01-02 15:04"), verdict, d.Reason,
			identity.CleanName(p.From.Name), printable(strings.Join(strings.Fields(p.Text), " ")))
	}
	fmt.Fprintf(out, "\nIt would speak to %s, ask a model about %d, look for evidence on %d and only observe %d.\n",
		count(counts[engage.Speak], "message"), counts[engage.Unclear], counts[engage.Offer], counts[engage.Quiet])
}
