package main

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"vikingbot/cmd/werewolf/page"
	"vikingbot/cmd/werewolf/rules"
	"vikingbot/cmd/werewolf/score"
	"vikingbot/cmd/werewolf/table"
	"vikingbot/runtime/budget"
)

// A report is the outcome of one run's games.
type report struct {
	page.Players
	Seed uint64 `json:"seed"`
	// Groups is nil if no game was finished.
	Groups *score.Rates   `json:"groups"`
	Tokens int64          `json:"tokens"`
	Games  []score.Result `json:"games"`
}

func describe(p page.Players) string {
	if p.RuleBased {
		return "The players are rule-based, not a model: their results are no evidence about memory."
	}
	return "The players use " + p.Model + "."
}

// measure plays the games and reports on them, or on those that were finished
// before an error. A game that an earlier run left comes first.
func (c *command) measure(ctx context.Context, t *table.Table, r report, stdout, stderr io.Writer) (err error) {
	if state, _ := t.Watch(); state.Busy && state.Game.Human != rules.Nobody {
		return errors.New("a person's game is under way in that folder; finish or stop it on the page")
	}
	t.Pause(false)
	before, wanted := len(t.Results()), *cmp.Or(c.Games, new(1))
	for more := false; len(r.Games) < wanted && err == nil; {
		if more, err = t.Step(ctx); !more && err == nil {
			err = t.Start(table.Order{Games: 1, Language: c.Language})
		}
		for _, game := range t.Results()[before+len(r.Games):] {
			r.Games, r.Tokens = append(r.Games, game), r.Tokens+game.Tokens
			if !c.JSON {
				fmt.Fprintf(stderr, "Game %d: the %s won on day %d.\n", game.Number, game.Winner, game.Days)
			}
		}
	}
	if state, _ := t.Watch(); err != nil && state.Game != nil && state.Game.Stage != table.Finished {
		r.Tokens += state.Game.Tokens
	}
	if curve := score.Curve(r.Games); len(curve) > 0 {
		r.Groups = &curve[len(curve)-1]
	}
	if errors.Is(err, budget.ErrSpent) {
		err = fmt.Errorf("%w; raise --daily-tokens, or go on tomorrow", err)
	}
	if err != nil {
		err = fmt.Errorf("stopped after %d of %d games: %w", len(r.Games), wanted, err)
	}
	if !c.JSON {
		r.write(stdout)
		return err
	}
	text, encoding := json.Marshal(r)
	fmt.Fprintf(stdout, "%s\n", text)
	return errors.Join(err, encoding)
}

func (r report) write(w io.Writer) {
	fmt.Fprintf(w, "%s\nSeed: %d\n", describe(r.Players), r.Seed)
	if g := r.Groups; g != nil {
		var moves, defaulted int
		for _, game := range r.Games {
			moves, defaulted = moves+game.Moves, defaulted+game.Defaulted
		}
		fmt.Fprintf(w, "Games: %d\n\n%-28s%9s  95%% interval\n", g.Games, "", "Win rate")
		fmt.Fprintf(w, "Players 1-3, with memory    %8.1f%%  %.1f%% to %.1f%%\n", 100*g.Memory.Rate, 100*g.Memory.Low, 100*g.Memory.High)
		fmt.Fprintf(w, "Players 4-6, without        %8.1f%%  %.1f%% to %.1f%%\n", 100*g.NoMemory.Rate, 100*g.NoMemory.Low, 100*g.NoMemory.High)
		fmt.Fprintf(w, "Lead, in points             %+9.1f  %+.1f to %+.1f\n\n", 100*g.Lead.Rate, 100*g.Lead.Low, 100*g.Lead.High)
		fmt.Fprintf(w, "Moves that the referee had to make: %d of %d\n", defaulted, moves)
	}
	note := ""
	if r.RuleBased {
		note = " (estimated; none were bought)"
	}
	fmt.Fprintf(w, "Tokens: %s%s\n", humanize.Comma(r.Tokens), note)
}
